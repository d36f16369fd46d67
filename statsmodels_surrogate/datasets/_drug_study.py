"""A simulated drug-safety cohort, with confounding by indication and a biased code."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from ._checks import check_number, check_sizes, check_switch
from ._simulate import Simulation

# The mean daily dose, in mg, so that a model which ignores the dose finds nearly `effect`.
_USUAL_DOSE = 20
_DOSE_TERM = f"I(dose - {_USUAL_DOSE} * drug)"
_FORMULA = (
    f"stroke ~ drug + {_DOSE_TERM} + age + female + smoking + diabetes + egfr + np.log(years)"
)
# The share of patients at each level. A formula takes the first as its reference.
_SMOKING = {"Never": 0.5, "Former": 0.32, "Current": 0.18}
# Invented log odds ratios of plausible size. About one patient in eleven has a stroke, so that a
# few hundred charts hold enough cases to learn from.
_RISK_FACTORS = {
    "Intercept": -5.4,
    "smoking[T.Former]": 0.2,
    "smoking[T.Current]": 0.6,
    "age": 0.04,
    "female": -0.2,
    "diabetes": 0.5,
    "egfr": -0.015,
    "np.log(years)": 1.0,
}


@dataclass(frozen=True, eq=False, kw_only=True)
class DrugStudy(Simulation):
    """A simulated drug-safety cohort and the truth behind it.

    Attributes
    ----------
    data : DataFrame
        What an analyst sees; see :func:`simulate_drug_study`.
    complete : DataFrame
        The same table with no blanks: every patient's ``stroke`` and ``egfr``.
    outcome : Series
        ``complete["stroke"]``.
    formula : str
        The logistic model that the strokes were drawn from.
    params : Series
        Its coefficients. ``params["drug"]`` is the log odds ratio at 20 mg.
    risk_treated, risk_untreated : Series
        Each patient's true risk of a stroke with the drug, at the dose that they took or would
        have taken, and without it. The ratio of their means is the true marginal risk ratio.
    sampling_prob : Series
        Each chart's chance of being reviewed.
    """

    complete: pd.DataFrame
    formula: str
    risk_treated: pd.Series
    risk_untreated: pd.Series
    sampling_prob: pd.Series


def simulate_drug_study(
    nobs: int = 20_000,
    reviewed: int = 500,
    *,
    effect: float = 0.4,
    dose_response: bool = True,
    treated: float = 0.3,
    missing_egfr: float = 0.0,
    sensitivity: float = 0.85,
    specificity: float = 0.97,
    differential: float = 1.0,
    flagged_share: float | None = 0.5,
    seed: Any = None,
) -> DrugStudy:
    """Simulate a health-record study of whether a drug causes strokes.

    Two biases inflate the drug's apparent harm. It goes to older patients, and to those with
    diabetes or poor kidney function, who have more strokes anyway. Its users are also watched
    more closely, so they collect more false stroke codes. The patients and effects are invented.

    Parameters
    ----------
    nobs : int
        Number of patients.
    reviewed : int
        Number of charts reviewed.
    effect : float
        Log odds ratio of a stroke at 20 mg, the mean dose, given the covariates.
    dose_response : bool
        Whether the log odds ratio is proportional to the dose, or the same at every dose.
    treated : float
        Share of patients who take the drug.
    missing_egfr : float
        Share of patients with no ``egfr``. It is missing at random: more often for the young,
        the untreated and those without diabetes.
    sensitivity : float
        Chance that a stroke is coded.
    specificity : float
        Chance that an untreated patient with no stroke has no code.
    differential : float
        Effect of the drug on the log odds of a false code.
    flagged_share : float or None
        Share of the reviews that go to patients with a code, as far as there are enough
        patients with and without one. None reviews a simple random sample.
    seed : optional
        Anything ``numpy.random.default_rng`` takes. With the same seed, changing ``reviewed``,
        ``flagged_share`` or ``missing_egfr`` changes only which values are blank.

    Returns
    -------
    DrugStudy
        The ``data``, with the columns listed in the notes, and the truth to check a fit against.

    Notes
    -----
    ============== =======================================================================
    Column         Meaning
    ============== =======================================================================
    ``patient_id`` 1, 2, ...
    ``drug``       1 for patients who take the drug, else 0
    ``dose``       Mean daily dose, from 5 to 35 mg; 0 without the drug
    ``age``        Years, from 40 to 90
    ``female``     1 or 0
    ``smoking``    Never, Former or Current; categorical, with Never as the reference
    ``diabetes``   1 or 0
    ``egfr``       Estimated glomerular filtration rate, mL/min/1.73 m²; lower is worse
    ``years``      Time covered by the record, from 1 to 5; a stroke does not cut it short
    ``stroke``     1 if the chart shows a stroke in that time, 0 if not, NaN if unreviewed
    ``code``       1 if the record has a stroke code, else 0
    ============== =======================================================================

    Adjusting for ``age``, ``diabetes`` and ``egfr`` removes all confounding.

    Examples
    --------
    >>> from statsmodels_surrogate import datasets
    >>> study = datasets.simulate_drug_study(seed=0)
    >>> study.data.groupby("code")["stroke"].count().tolist()
    [250, 250]
    >>> print(f"{study.risk_treated.mean() / study.risk_untreated.mean():.1f}")
    1.4
    """
    check_sizes(nobs, reviewed)
    check_number("effect", effect)
    check_switch("dose_response", dose_response)
    check_number("treated", treated, 0, 1)
    check_number("missing_egfr", missing_egfr, 0, 1)
    check_number("sensitivity", sensitivity, 0, 1)
    check_number("specificity", specificity, 0, 1)
    check_number("differential", differential)
    if flagged_share is not None:
        check_number("flagged_share", flagged_share, 0, 1)

    rng = np.random.default_rng(seed)
    patients = _draw_patients(rng, nobs)
    indication = 0.03 * patients.age + 0.7 * patients.diabetes - 0.02 * patients.egfr
    drug = _choose(rng, indication, treated)
    dose_if_treated = np.rint(_USUAL_DOSE + 30 * (rng.beta(1.5, 1.5, nobs) - 0.5)).astype(int)

    dose_slope = effect / _USUAL_DOSE if dose_response else 0.0
    log_odds = _untreated_log_odds(patients)
    log_odds_ratio = effect + dose_slope * (dose_if_treated - _USUAL_DOSE)
    risk_untreated = special.expit(log_odds)
    risk_treated = special.expit(log_odds + log_odds_ratio)
    stroke = rng.random(nobs) < np.where(drug, risk_treated, risk_untreated)

    false_code_prob = special.expit(differential * drug - special.logit(specificity))
    code = rng.random(nobs) < np.where(stroke, sensitivity, false_code_prob)
    untested = _choose(rng, -0.03 * patients.age - patients.diabetes - 0.5 * drug, missing_egfr)
    read, sampling_prob = _draw_review(rng, code, reviewed, flagged_share)

    exposure = {"patient_id": np.arange(1, nobs + 1), "drug": drug, "dose": drug * dose_if_treated}
    complete = pd.DataFrame({**exposure, **patients, "stroke": stroke, "code": code})
    complete = complete.astype({"drug": int, "stroke": int, "code": int})
    data = complete.assign(
        egfr=np.where(untested, np.nan, patients.egfr), stroke=np.where(read, stroke, np.nan)
    )
    return DrugStudy(
        data=data,
        params=_true_params(effect, dose_slope),
        outcome=complete["stroke"].copy(),
        complete=complete,
        formula=_FORMULA,
        risk_treated=pd.Series(risk_treated, name="risk_treated"),
        risk_untreated=pd.Series(risk_untreated, name="risk_untreated"),
        sampling_prob=pd.Series(sampling_prob, name="sampling_prob"),
    )


def _draw_patients(rng: np.random.Generator, nobs: int) -> pd.DataFrame:
    """Baseline covariates. Diabetes grows commoner with age, and both lower the eGFR."""
    age = np.rint(40 + 50 * rng.beta(2.5, 2.5, nobs)).astype(int)
    female = rng.random(nobs) < 0.52
    smoking = rng.choice(len(_SMOKING), nobs, p=list(_SMOKING.values()))
    diabetes = rng.random(nobs) < special.expit(-1.3 + 0.03 * (age - 65))
    egfr = rng.normal(78 - 0.7 * (age - 65) - 7 * diabetes, 15)
    return pd.DataFrame(
        {
            "age": age,
            "female": female.astype(int),
            "smoking": pd.Categorical.from_codes(smoking, list(_SMOKING)),
            "diabetes": diabetes.astype(int),
            "egfr": egfr.clip(5, 150).round(1),
            "years": rng.uniform(1, 5, nobs).round(2),
        }
    )


def _untreated_log_odds(patients: pd.DataFrame) -> NDArray[np.float64]:
    terms = {
        **patients,
        "Intercept": 1.0,
        "smoking[T.Former]": patients.smoking == "Former",
        "smoking[T.Current]": patients.smoking == "Current",
        "np.log(years)": np.log(patients.years),
    }
    return np.asarray(sum(slope * terms[name] for name, slope in _RISK_FACTORS.items()))


def _true_params(effect: float, dose_slope: float) -> pd.Series:
    """The coefficients in the order of a fit: the intercept, factors, then numbers."""
    items = list(_RISK_FACTORS.items())
    items[len(_SMOKING) : len(_SMOKING)] = [("drug", effect), (_DOSE_TERM, dose_slope)]
    return pd.Series(dict(items), dtype=float)


def _choose(rng: np.random.Generator, log_odds: pd.Series, share: float) -> NDArray[np.bool_]:
    """A logistic draw, whose intercept is whatever picks exactly this share of the rows."""
    latent = log_odds.to_numpy() + rng.logistic(size=len(log_odds))
    chosen = np.zeros(len(latent), dtype=bool)
    chosen[np.argsort(-latent)[: round(share * len(latent))]] = True
    return chosen


def _draw_review(
    rng: np.random.Generator, code: NDArray[np.bool_], reviewed: int, flagged_share: float | None
) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
    """Which charts are read, and the chance that each had."""
    nobs = len(code)
    queue = rng.permutation(nobs)
    if flagged_share is None:
        strata = [(queue, reviewed)]
    else:
        flagged = queue[code[queue]]
        unflagged = queue[~code[queue]]
        wanted = round(flagged_share * reviewed)
        from_flagged = min(max(wanted, reviewed - len(unflagged)), len(flagged))
        strata = [(flagged, from_flagged), (unflagged, reviewed - from_flagged)]
    read = np.zeros(nobs, dtype=bool)
    prob = np.zeros(nobs)
    for rows, size in strata:
        read[rows[:size]] = True
        prob[rows] = size / max(len(rows), 1)
    return read, prob
