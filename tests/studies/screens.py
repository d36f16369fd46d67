"""Screens of many covariates, plain and guided by the cohort, and joint tests."""

from dataclasses import replace
from functools import cache

import numpy as np
import statsmodels.api as sm
from scipy.special import expit, logit

from statsmodels_surrogate import SurrogateGLM, SurrogateLogit, SurrogatePHReg

from .. import cohorts
from .runner import main, rate, replicate

FIVE = {"effects": (0.5, -0.5, 0.4, -0.4, 0.45)}
CODES = {
    "covariates": 100,
    "rare_codes": True,
    "intercept": -1.5,
    "effects": (0.8, -0.8, 0.6, 0.9, -0.7),
    "specificity": 0.92,
}
# What the fifth factor adds to the flag's log odds, so that it just undoes what the outcome adds.
CANCELS = -0.37
SCREENS = {
    "50 covariates": (200, FIVE),
    "250 covariates": (200, FIVE | {"covariates": 250}),
    "100 mostly rare codes": (400, CODES),
    "50 covariates, 20 of them decoys": (
        200,
        FIVE | {"rho": 0.2, "shifts": (0,) * 5 + (0.15,) * 20},
    ),
    "A useless flag": (400, FIVE | {"sensitivity": 0.5, "specificity": 0.5}),
    "One factor leaves no trace": (200, FIVE | {"shifts": (0, 0, 0, 0, CANCELS)}),
}


def cohort(rng, shifts=(), **design):
    """The first covariates add ``shifts`` to the flag's log odds, whatever the outcome."""
    truth = cohorts.talk(rng, **design)
    if not shifts:
        return truth
    odds = logit(np.where(truth.y == 1, 0.8, 0.2)) + truth.x[:, 1 : len(shifts) + 1] @ shifts
    return replace(truth, flag=1.0 * (rng.random(len(odds)) < expit(odds)))


def found(fit, rule):
    return (fit.summary_frame(adjust=rule)["pvalue_adjusted"] <= 0.1).to_numpy()


def screen(rng, n, **design):
    truth = cohort(rng, **design)
    fit = truth.model(truth.random(rng, n)).fit(disp=0)
    counts = {}
    for rule in "fdr_bh", "fdr_guided":
        hits = found(fit, rule)
        counts[f"{rule} false"] = (hits & (truth.beta == 0)).sum() / max(hits.sum(), 1)
        counts[f"{rule} all"] = (hits & (truth.beta != 0)).sum()
        counts[f"{rule} fifth"] = 1.0 * hits[5]
    return counts


@cache
def _runs(name, n, reps):
    return replicate(screen, reps, n=n, **SCREENS[name][1])


def _plain_charts(name, counted, reps):
    """Step the review by factors of 1.5 until the plain rule passes the guided, and interpolate."""
    n = SCREENS[name][0]
    goal = _runs(name, n, reps)[f"fdr_guided {counted}"].mean()
    finds = {n: _runs(name, n, reps)[f"fdr_bh {counted}"].mean()}
    sign = np.sign(goal - finds[n])
    while sign * (goal - finds[n]) > 0 and 60 < n < 3000:
        n = round(n * 1.5**sign)
        finds[n] = _runs(name, n, reps)[f"fdr_bh {counted}"].mean()
    sizes = sorted(finds)
    return np.exp(np.interp(goal, np.maximum.accumulate([finds[n] for n in sizes]), np.log(sizes)))


def _mean(values, decimals):
    return f"{values.mean():.{decimals}f} ({values.sem():.{decimals}f})"


def screens(reps=150):
    rows = [(name, name, "all") for name in SCREENS]
    rows.append(("That factor alone (of 1)", "One factor leaves no trace", "fifth"))
    for label, name, counted in rows:
        runs = _runs(name, SCREENS[name][0], reps)
        yield {
            "Design": label,
            "Charts": SCREENS[name][0],
            "Found, plain": _mean(runs[f"fdr_bh {counted}"], 2),
            "Found, guided": _mean(runs[f"fdr_guided {counted}"], 2),
            "Charts for plain to match": f"{round(_plain_charts(name, counted, reps), -1):.0f}",
            "FDR, plain": _mean(runs["fdr_bh false"], 3) * (counted == "all"),
            "FDR, guided": _mean(runs["fdr_guided false"], 3) * (counted == "all"),
        }


KINDS = {
    "logit": "Odds ratios",
    "half": "Half of the cohort reviewed",
    "sites": "40 sites, with covariates of the site",
    "several": "Eight continuous surrogates",
    "rate": "Rate ratios, with weights",
    "amount": "A continuous outcome",
    "cox": "Cox's model",
}


def misled_model(rng, kind, effect=0.0, rows=4000):
    """Of 20 covariates the first has this effect, and the next four only mislead the surrogate."""
    site = np.arange(rows) % 40
    x = rng.standard_normal((rows, 20))
    risk = np.zeros(rows)
    if kind == "sites":
        x[:, 5:10] = rng.standard_normal((40, 5))[site]
        risk = rng.standard_normal(40)[site]
    risk += effect * x[:, 0]
    years = rng.uniform(0.2, 2, rows)
    onset = rng.exponential(2.5 * np.exp(-risk))
    y = 1.0 * (rng.random(rows) < expit(risk - 0.8))
    if kind in ("rate", "cox"):
        y = 1.0 * (onset < years)
    decoy = 0.3 * x[:, 1:5].sum(axis=1)
    surrogate = 1.0 * (rng.random(rows) < expit(3.5 * y - 2 + decoy))
    if kind == "several":
        surrogate = y[:, None] + 0.3 * x[:, 1:5].repeat(2, axis=1) + rng.normal(0, 1.5, (rows, 8))
    if kind == "amount":
        y = risk + rng.normal(0, 2, rows)
        surrogate = y + decoy + rng.normal(0, 2, rows)
    seen = np.where(rng.random(rows) < (0.5 if kind == "half" else 300 / rows), y, np.nan)
    if kind == "cox":
        return SurrogatePHReg(np.minimum(onset, years), x, surrogate, status=seen)
    x = sm.add_constant(x)
    if kind == "rate":
        options = {"exposure": np.minimum(onset, years), "weights": rng.uniform(0.5, 2, rows)}
        return SurrogateGLM(seen, x, surrogate, family=sm.families.Poisson(), **options)
    if kind == "amount":
        return SurrogateGLM(seen, x, surrogate, family=sm.families.Gaussian())
    return SurrogateLogit(seen, x, surrogate, groups=site if kind == "sites" else None)


def misled(rng, kind):
    fit = misled_model(rng, kind).fit(disp=0)
    return {rule: found(fit, rule).any() for rule in ("fdr_bh", "fdr_guided")}


def misled_screens(reps=1000):
    for kind, name in KINDS.items():
        runs = replicate(misled, reps, kind=kind)
        yield {"Design": name, "Plain": rate(runs["fdr_bh"]), "Guided": rate(runs["fdr_guided"])}


def joint(rng, n, **design):
    truth = cohorts.talk(rng, **design)
    fit = truth.model(truth.random(rng, n)).fit(disp=0)
    nulls = np.eye(len(truth.beta))[rng.permutation(np.arange(6, len(truth.beta)))]
    return {k: fit.wald_test(nulls[:k]).pvalue < 0.05 for k in (3, 10, 30)}


def joint_tests(reps=500):
    for name, design in {
        "50 covariates, 100 charts": {"n": 100},
        "250 covariates, 150 charts": {"n": 150, "covariates": 250},
        "100 mostly rare codes, 400 charts": {"n": 400, **CODES},
    }.items():
        runs = replicate(joint, reps, **design)
        yield {"Design": name, **{f"Size, {k} at once": rate(runs[k]) for k in runs}}


if __name__ == "__main__":
    main(screens, misled_screens, joint_tests)
