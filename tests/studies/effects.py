"""Ratios, differences and weights on real data, beside ppi_py."""

from functools import cache

import numpy as np
import patsy
import statsmodels.api as sm
from ppi_py import ppi_logistic_ci, ppi_ols_ci, ppi_poisson_ci

from statsmodels_surrogate import SurrogateGLM, datasets

from . import rivals
from .runner import main, replicate

COVARIATES = "I(age / 10 - 5) + female + race + insured"
STUDIES = {
    "Risk ratios for high HbA1c": ("high_hba1c", "says_diabetes", "Poisson", False),
    "Differences in measured BMI": ("bmi", "bmi_self_report", "Gaussian", False),
    "The same, weighted": ("bmi", "bmi_self_report", "Gaussian", True),
    "Odds ratios for obesity, weighted": ("obese", "says_obese", "Binomial", True),
}
PPI = {"Poisson": ppi_poisson_ci, "Gaussian": ppi_ols_ci, "Binomial": ppi_logistic_ci}
# The extract has no survey weights. These undo an oversampling of minorities and the elderly by
# about as much as a survey's do.
WEIGHTS = {"White": 3.0, "Other": 1.5}


@cache
def extract(outcome, surrogate, family, weighted):
    data = datasets.load_nhanes().dropna(subset=[surrogate, "insured"])
    x = np.asarray(patsy.dmatrix(COVARIATES, data))
    y, s = data[[outcome, surrogate]].to_numpy(float).T
    w = data["race"].astype(str).map(WEIGHTS).fillna(1).to_numpy() * np.where(
        data["age"] < 60, 2, 1
    )
    w = w if weighted else np.ones(len(y))
    return x, y, s, w, sm.GLM(y, x, getattr(sm.families, family)(), var_weights=w).fit().params


def resample(rng, name):
    *columns, truth = extract(*STUDIES[name])
    drawn = rng.integers(len(columns[0]), size=len(columns[0]))
    x, y, s, w = (column[drawn] for column in columns)
    family, rows = STUDIES[name][2], np.arange(400)
    seen = np.where(np.arange(len(y)) < 400, y, np.nan)
    fit = SurrogateGLM(seen, x, s, family=family, weights=w).fit(disp=0)
    theirs = rivals.ppi_limits(PPI[family], x, y, s, rows, weights=w)
    ours = np.vstack([fit.params, fit.conf_int().T])
    return {"ours": (ours - truth)[:, 1:], "ppi": (theirs - truth)[:, 1:]}


def nhanes_effects(reps=1000):
    for name in STUDIES:
        runs = replicate(resample, reps, name=name)
        ours, theirs = (np.stack(runs[method], axis=1) for method in ("ours", "ppi"))
        both = rivals.answered(*theirs).all(axis=1)
        covers = [(lower <= 0) & (upper >= 0) for _, lower, upper in (ours, theirs[:, both])]
        ratios = np.mean(ours[0, both] ** 2, axis=0) / np.mean(theirs[0, both] ** 2, axis=0)
        yield {
            "Fit": name,
            "Coverage": f"{covers[0].mean():.3f}",
            "Worst slope": f"{covers[0].mean(axis=0).min():.3f}",
            "ppi_py answers": f"{both.mean():.0%}",
            "Its coverage": f"{covers[1].mean():.3f}",
            "Squared error, ours / ppi_py": f"{np.exp(np.log(ratios).mean()):.2f}",
            "Worst ratio": f"{ratios.max():.2f}",
        }


if __name__ == "__main__":
    main(nhanes_effects)
