"""Coverage, failures and squared error, beside the analyses that users would otherwise run."""

import numpy as np

from .. import cohorts
from . import rivals
from .runner import main, replicate

METHODS = {
    "SurrogateLogit": rivals.ours,
    "Logit on the surrogate": rivals.surrogate_as_truth,
    "Logit on the charts": rivals.reviewed_rows,
    "ppi_py": rivals.ppi,
}
FIXED = {"nobs": 5000, "effects": [0.8, -0.6, 0.4]}
FEW = {**FIXED, "covariates": 8}
DESIGNS = {
    "8 covariates, 400 charts": {**FEW, "n": 400},
    "The same, differential error": {**FEW, "n": 400, "differential": 1.0},
    "The same, charts picked by flag": {
        **FEW,
        "n": 400,
        "by_flag": True,
        "intercept": -2,
        "specificity": 0.9,
    },
    "A useless flag": {**FEW, "n": 400, "sensitivity": 0.5, "specificity": 0.5},
    "A near-perfect flag": {**FEW, "n": 400, "sensitivity": 0.99, "specificity": 0.99},
    "50 covariates, 100 charts": {**FIXED, "n": 100},
    "150 covariates, 100 charts": {**FIXED, "n": 100, "covariates": 150},
    "30 mostly rare codes, 400 charts": {
        **FIXED,
        "n": 400,
        "covariates": 30,
        "rare_codes": True,
        "intercept": -2,
        "specificity": 0.95,
    },
    "NHANES obesity, 400 charts": {"n": 400, "outcome": "obese", "surrogate": "says_obese"},
    "NHANES HbA1c, 400 charts": {"n": 400, "outcome": "high_hba1c", "surrogate": "says_diabetes"},
}


def compare(rng, n, by_flag=False, **design):
    real = "outcome" in design
    truth = cohorts.nhanes(rng, term="age", **design) if real else cohorts.talk(rng, **design)
    rows = truth.by_flag(rng, n) if by_flag else truth.random(rng, n)
    prob = None
    if by_flag:
        prob = n / 2 / np.where(truth.flag == 1, truth.flag.sum(), (1 - truth.flag).sum())
    return {name: (fit(truth, rows, prob) - truth.beta)[:, 1:] for name, fit in METHODS.items()}


def evidence(reps=200):
    for name, design in DESIGNS.items():
        runs = replicate(compare, reps, **design)
        for method in METHODS:
            error, lower, upper = np.stack(runs[method], axis=1)
            worked = rivals.answered(error, lower, upper).all(axis=1)
            row = {"Design": name * (method == "SurrogateLogit"), "Method": method}
            row["Failed"] = f"{1 - worked.mean():.0%}"
            if worked.mean() > 0.05:
                covers = ((lower <= 0) & (upper >= 0))[worked].mean(axis=0)
                row["Coverage"], row["Worst slope"] = f"{covers.mean():.3f}", f"{covers.min():.3f}"
                row["Squared error"] = f"{np.mean(error[worked] ** 2):.4f}"
            yield row


if __name__ == "__main__":
    main(evidence)
