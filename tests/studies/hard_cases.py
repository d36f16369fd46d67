"""Clusters, non-response and richer surrogates."""

import numpy as np
from scipy.special import expit
from sklearn.tree import DecisionTreeClassifier

from .. import cohorts
from .runner import main, rate, replicate

CODES = {"intercept": -1.5, "effects": [0.8, -0.8, 0.6, 0.9, -0.7], "specificity": 0.92}


def cluster(rng, whole, declared, **design):
    truth, groups = cohorts.clustered(rng, **design)
    rows = truth.random(rng, 400)
    if whole:
        rows = np.flatnonzero(np.isin(groups, rng.choice(groups.max() + 1, 100, replace=False)))
    return truth.judge(truth.model(rows, groups=groups if declared else None).fit(disp=0))


def clusters(reps=1000):
    for name, design in {
        "1,500 patients, all rows of 100 reviewed": {"whole": True},
        "1,500 patients, 400 random rows": {"whole": False},
        "40 sites, 400 random rows": {"whole": False, "clusters": 40, "mean_size": 150},
    }.items():
        runs = [replicate(cluster, reps, declared=d, **design)["covers"] for d in (True, False)]
        yield {"Design": name, "With groups": rate(runs[0]), "Without": rate(runs[1])}


def enrich(rng):
    truth = cohorts.exposure(rng, None, misfire=0.5, intercept=-1.5)
    rows, y, noise = truth.random(rng, 300), truth.y, rng.standard_normal((len(truth.y), 30))
    drift = 0.5 * truth.x[:, 1] + noise[:, 0]
    surrogates = {
        "One flag": truth.flag,
        "The flag twice": np.column_stack([truth.flag, truth.flag]),
        "The flag and 30 noise columns": np.column_stack([truth.flag, noise]),
        "30 weak proxies, no flag": 1.0 * (noise + 0.6 * y[:, None] > 1),
        "A skewed count of codes": rng.poisson(np.exp(3 * y - 1.5 + drift)),
        "A model's probability": expit(4 * (2.2 * y - 2 + drift)),
    }
    models = {name: truth.model(rows, s) for name, s in surrogates.items()}
    models["The flag and an unpruned tree"] = truth.model(
        rows, imputer=DecisionTreeClassifier(random_state=0)
    )
    return {name: truth.judge(model.fit(disp=0)) for name, model in models.items()}


def surrogates(reps=1000):
    runs = replicate(enrich, reps)
    se = runs.map(lambda run: run["se"]).mean()
    for name in runs:
        size = rate([run["p"] < 0.05 for run in runs[name]])
        yield {"Surrogates": name, "Size": size, "Relative SE": f"{se[name] / se.iloc[0]:.2f}"}


def unanswered(rng):
    truth = cohorts.exposure(rng, 0.3, 0.5, misfire=1.0, intercept=-1.5)
    asked = truth.by_flag(rng, 600)
    chance = expit(2 - 1.5 * truth.x[asked, 1] - truth.flag[asked])
    selected = np.isin(np.arange(len(truth.y)), asked)
    fit = truth.model(asked[rng.random(600) < chance], selected=selected).fit(disp=0)
    accuracy = fit.surrogate_accuracy().summary_frame()
    flagged, case = truth.flag == 1, truth.y == 1
    pairs = (flagged, case), (~flagged, ~case), (case, flagged), (~case, ~flagged)
    actual = [a[b].mean() for a, b in pairs] + [case.mean()]
    inside = (accuracy["ci_lower"] <= actual) & (actual <= accuracy["ci_upper"])
    return {"coefficient": truth.judge(fit)["covers"], **inside}


def non_response(reps=1000):
    return [replicate(unanswered, reps).apply(rate)]


def errors(rng, n, **design):
    truth = cohorts.talk(rng, **design)
    fit = truth.model(truth.by_flag(rng, n)).fit(disp=0)
    return {"rejects": fit.surrogate_accuracy().differential_pvalue < 0.05}


def error_test(reps=1000):
    for name, design in {
        "10 normal covariates": {"covariates": 10},
        "50 mostly rare codes": {"rare_codes": True, **CODES},
    }.items():
        runs = [replicate(errors, reps, n=400, differential=d, **design) for d in (0.0, 1.0)]
        size, power = (rate(r["rejects"]) for r in runs)
        yield {"Design": name, "Size": size, "Power": power}


if __name__ == "__main__":
    main(clusters, surrogates, non_response, error_test)
