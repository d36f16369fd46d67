"""Multiple imputation of a confounder, by the manual's recipe."""

import numpy as np
import statsmodels.formula.api as smf

from statsmodels_surrogate import SurrogateLogit, datasets, pool

from .runner import main, rate, replicate

COMPLETE = "drug + age + female + smoking + diabetes + np.log(years)"
FORMULA = f"stroke ~ {COMPLETE} + egfr"
IMPUTATION = f"egfr ~ {COMPLETE} + code + surprise"
IMPUTATIONS = 5  # few, so that Rubin's degrees of freedom matter


def completed(cohort, imputations, rng):
    """Copies of the cohort with egfr filled in, as docs/howto/missing.rst does it."""
    expected = cohort.groupby("code")["stroke"].transform("mean")
    cohort = cohort.assign(surprise=(cohort["stroke"] - expected).fillna(0))
    known = cohort.dropna(subset="egfr")
    copies = []
    for _ in range(imputations):
        model = smf.ols(IMPUTATION, known.sample(frac=1, replace=True, random_state=rng)).fit()
        draws = model.predict(cohort) + rng.normal(0, model.scale**0.5, len(cohort))
        copies.append(cohort.assign(egfr=cohort["egfr"].fillna(draws)))
    return copies


def imputed_confounder(rng, treated):
    study = datasets.simulate_drug_study(
        6000, 500, treated=treated, dose_response=False, missing_egfr=0.3, seed=rng
    )
    results = pool(
        SurrogateLogit.from_formula(FORMULA, data, "code").fit(disp=False)
        for data in completed(study.data, IMPUTATIONS, rng)
    )
    table = results.summary_frame()[["coef", "ci_lower", "ci_upper"]]
    risks = results.standardize("drug").summary_frame()
    difference = study.risk_treated.mean() - study.risk_untreated.mean()
    return {
        "Drug, log odds ratio": table.loc["drug"].to_numpy() - study.params["drug"],
        "eGFR, log odds ratio per 10": 10 * (table.loc["egfr"].to_numpy() - study.params["egfr"]),
        "Drug, risk difference": risks.loc[("difference", 1)].to_numpy()[:3] - difference,
    }


def pooling(reps=500):
    for treated in 0.3, 0.05:
        for quantity, runs in replicate(imputed_confounder, reps, treated=treated).items():
            error, lower, upper = np.array(runs.tolist()).T
            yield {
                "Treated": f"{treated:.0%}",
                "Quantity": quantity,
                "Replicates": reps,
                "Bias": f"{error.mean():z.3f}",
                "SD": f"{error.std():.3f}",
                "Median width": f"{np.median(upper - lower):.3f}",
                "Coverage (MC error)": rate((lower <= 0) & (upper >= 0)),
            }


if __name__ == "__main__":
    main(pooling)
