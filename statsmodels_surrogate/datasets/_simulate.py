"""Simulated cohorts whose true coefficients are known."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import special

from ..exceptions import InputError
from ._checks import check_count, check_number, check_sizes, check_switch
from ._survival import Timing, draw_histories


@dataclass(frozen=True, eq=False)
class Simulation:
    """A simulated cohort and the truth behind it.

    Attributes
    ----------
    data : DataFrame
        What an analyst sees: the outcome ``y`` (NaN where the chart was not reviewed), the
        surrogate ``flag`` and the covariates ``x1``, ``x2``, ... A survival study also has
        ``time`` (NaN where ``y`` is) and ``flag_time``.
    params : Series
        The true coefficients, indexed ``Intercept``, ``x1``, ``x2``, ... In a survival study
        they are log hazard ratios, with no intercept.
    outcome : Series
        The true outcome on every row.
    time : Series or None
        In a survival study, the true time to the event or to censoring on every row.
    """

    data: pd.DataFrame
    params: pd.Series
    outcome: pd.Series
    time: pd.Series | None = None


def simulate(
    nobs: int = 10_000,
    covariates: int = 50,
    reviewed: int = 100,
    *,
    effects: ArrayLike | None = None,
    intercept: float = 0.0,
    beta6: float = 0.0,
    rho: float = 0.5,
    sensitivity: float = 0.8,
    specificity: float = 0.8,
    differential: float = 0.0,
    rare_codes: bool = False,
    survival: bool = False,
    follow_up: float = Timing.follow_up,
    dropout: float = Timing.dropout,
    lag: float = Timing.lag,
    seed: Any = None,
) -> Simulation:
    """Simulate a binary or time-to-event outcome, an error-prone flag and a random review.

    Parameters
    ----------
    nobs : int
        Number of patients.
    covariates : int
        Number of covariates. They are standard normal, and ``xi`` and ``xj`` have
        correlation ``rho ** abs(i - j)``.
    reviewed : int
        Number of charts reviewed, a simple random sample.
    effects : array_like, optional
        Coefficients of ``x1``, ``x2``, ...; later covariates have none. By default the first
        five are drawn from a normal distribution with mean 0 and variance ``1 / sqrt(5)``.
    intercept : float
        Log odds of the outcome when every covariate is 0.
    beta6 : float
        Coefficient of ``x6``, the one to vary in a study of size or power. When it is not 0,
        ``effects`` must stop before ``x6`` or hold 0 in its place.
    rho : float
        Correlation of neighbouring covariates.
    sensitivity, specificity : float
        Chance that a case is flagged and that a non-case is not, at ``x6 = 0``.
    differential : float
        Effect of ``x6`` on the log odds of being flagged, for cases and non-cases alike.
        Any value but 0 makes the misclassification differential.
    rare_codes : bool
        Cut ``x4`` and later covariates into 0/1 codes, like diagnoses in a health record.
        Their prevalence falls geometrically from 30% to 1%.
    survival : bool
        Draw the time to the outcome from a proportional hazards model; see the notes.
    follow_up : float
        With ``survival``, the years after which every patient is censored.
    dropout : float
        With ``survival``, the yearly rate of earlier censoring, the same for every patient.
    lag : float
        With ``survival``, the mean years from an event to its code, which are exponential.
    seed : optional
        Anything ``numpy.random.default_rng`` takes. With the same seed, changing ``reviewed``
        leaves the cohort as it is, and a larger review contains a smaller one.

    Returns
    -------
    Simulation
        The ``data``, the true ``params`` and the true ``outcome`` of every patient.

    Notes
    -----
    With ``survival=True`` the hazard is constant in time and the coefficients are log hazard
    ratios. ``time`` runs to the event if ``y`` is 1, and ``flag_time`` to the first code if
    ``flag`` is 1; otherwise each runs to censoring. Four arguments then read as follows.

    ================ =======================================================================
    ``intercept``    Log odds of an event within ``follow_up`` when every covariate is 0
    ``sensitivity``  Chance that an event is ever coded; the code may come after censoring
    ``specificity``  Chance of no false code within ``follow_up``, at ``x6 = 0``
    ``differential`` Effect of ``x6`` on the log rate of false codes, which anyone can get
    ================ =======================================================================

    References
    ----------
    The logistic design follows Wang, Chen, Ning and Chen, "Robust and Efficient High-dimensional
    Inference With Surrogate Outcomes", ICSA 2024.

    Examples
    --------
    >>> from statsmodels_surrogate import datasets
    >>> study = datasets.simulate(1000, covariates=2, effects=[1.0, -0.5], seed=0)
    >>> list(study.data)
    ['y', 'flag', 'x1', 'x2']
    >>> list(datasets.simulate(1000, covariates=2, survival=True, seed=0).data)
    ['time', 'y', 'flag', 'flag_time', 'x1', 'x2']
    """
    check_sizes(nobs, reviewed)
    check_count("covariates", covariates, 1)
    check_number("rho", rho, -1, 1)
    check_number("sensitivity", sensitivity, 0, 1)
    check_number("specificity", specificity, 0, 1)
    check_number("intercept", intercept)
    for name, value in {"beta6": beta6, "differential": differential}.items():
        check_number(name, value)
        if value and covariates < 6:
            raise InputError(f"{name} acts on x6, so it needs covariates >= 6, not {covariates}.")
    check_switch("survival", survival)
    timing = Timing(follow_up=follow_up, dropout=dropout, lag=lag)
    if not survival and timing != Timing():
        raise InputError("follow_up, dropout and lag describe times, so they need survival=True.")
    if survival and specificity == 0:
        raise InputError("With survival=True, specificity must be above 0: codes take time.")

    rng = np.random.default_rng(seed)
    if effects is None:
        effects = rng.normal(scale=5**-0.25, size=min(5, covariates))
    slopes = _slopes(effects, beta6, covariates)

    # One covariate per row keeps the recursion contiguous and lets pandas adopt the array.
    x = rng.standard_normal((covariates, nobs))
    for j in range(1, covariates):
        x[j] = rho * x[j - 1] + np.sqrt(1 - rho**2) * x[j]
    if rare_codes:
        codes = x[3:]
        codes[:] = codes < special.ndtri(np.geomspace(0.3, 0.01, len(codes)))[:, None]

    names = [f"x{j + 1}" for j in range(covariates)]
    data = pd.DataFrame(x.T, columns=names, copy=False)
    params = pd.Series([intercept, *slopes], index=["Intercept", *names], dtype=float)
    misfire = differential * x[5] if differential else np.zeros(nobs)

    if survival:
        # A risk r over the follow-up takes a cumulative hazard of -log(1 - r).
        histories = draw_histories(
            rng,
            timing,
            event_hazard=-special.log_expit(-intercept) * np.exp(slopes @ x),
            false_code_hazard=np.log(1 / specificity) * np.exp(misfire),
            sensitivity=sensitivity,
        )
        y = histories.event
        flag = histories.flag
    else:
        y = rng.random(nobs) < special.expit(intercept + slopes @ x)
        log_odds = np.where(y, special.logit(sensitivity), -special.logit(specificity))
        flag = rng.random(nobs) < special.expit(log_odds + misfire)

    read = rng.permutation(nobs) < reviewed
    data.insert(0, "y", np.where(read, y, np.nan))
    data.insert(1, "flag", flag.astype(int))
    outcome = pd.Series(y.astype(int), name="y")
    if not survival:
        return Simulation(data=data, params=params, outcome=outcome)
    data.insert(0, "time", np.where(read, histories.time, np.nan))
    data.insert(3, "flag_time", histories.flag_time)
    time = pd.Series(histories.time, name="time")
    return Simulation(data=data, params=params.drop("Intercept"), outcome=outcome, time=time)


def _slopes(effects: ArrayLike, beta6: float, covariates: int) -> NDArray[np.float64]:
    given = np.asarray(effects)
    if given.ndim != 1 or given.dtype.kind not in "iuf" or not np.isfinite(given).all():
        raise InputError(f"effects must be a list of finite numbers, not {effects!r}.")
    if len(given) > covariates:
        raise InputError(f"effects has {len(given)} values but covariates is {covariates}.")
    slopes = np.pad(given.astype(float), (0, covariates - len(given)))
    if beta6:
        if slopes[5]:
            raise InputError("effects and beta6 both set the coefficient of x6; use one of them.")
        slopes[5] = beta6
    return slopes
