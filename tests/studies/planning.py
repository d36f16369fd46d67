"""What a planned review gains, and whether predicted power comes true."""

import numpy as np
from ppi_py import ppi_logistic_ci

from .. import cohorts
from . import rivals
from .runner import main, rate, replicate

BUDGET = 600
RIGHT_GUESS = {"sensitivity": 0.85, "specificity": 0.92}
DIABETES = {"outcome": "high_hba1c", "surrogate": "says_diabetes"}
STUDIES = {
    "Simulated, 4% exposed": {"share": 0.04},
    "Simulated, 10% exposed": {"share": 0.1},
    "Simulated, 15% exposed": {"share": 0.15},
    "Simulated, 50% exposed": {"share": 0.5},
    "Simulated, continuous": {"share": None},
    "NHANES HbA1c, uninsured (15%)": {**DIABETES, "term": "insured"},
    "NHANES HbA1c, veteran (10%)": {**DIABETES, "term": "veteran"},
    "NHANES obesity, uninsured (15%)": {
        "outcome": "obese",
        "surrogate": "says_obese",
        "term": "insured",
    },
    "NHANES HbA1c, female (52%)": {**DIABETES, "term": "female"},
}


def _draw(rng, design):
    if "term" in design:
        return cohorts.nhanes(rng, **design)
    return cohorts.exposure(rng, **{"effect": 0.5, "misfire": 0.5, "intercept": -2.0} | design)


def _second_wave(rng, truth, first, pilot, total):
    plan = pilot.plan_review(total - len(first), truth.target, seed=rng)
    return np.r_[first, plan.selected], plan.prob.to_numpy()


def _ppi_on_whole_cohort(truth, rows, prob):
    """The charts stay among ppi_py's unlabelled rows, which then need no weights."""
    data = truth.x[rows], truth.y[rows], truth.flag[rows], truth.x, truth.flag

    def analysis():
        return np.mean(ppi_logistic_ci(*data, alpha=0.05, w=1 / prob[rows]), axis=0)[None]

    return rivals.or_nothing(analysis, len(truth.beta))


def two_waves(rng, **design):
    truth = _draw(rng, design)
    random, first = truth.random(rng, BUDGET), truth.random(rng, BUDGET // 4)
    rows, prob = _second_wave(rng, truth, first, truth.model(first).fit(disp=0), BUDGET)
    planned = truth.judge(truth.model(rows, sampling_prob=prob).fit(disp=0))
    try:
        forgotten = truth.judge(truth.model(rows).fit(disp=0))["covers"]
    except ValueError:
        forgotten = None
    j = truth.target
    return {
        "ppi": rivals.ppi(truth, random)[0, j] - truth.beta[j],
        "random": rivals.ours(truth, random)[0, j] - truth.beta[j],
        "ppi_planned": rivals.ppi(truth, rows, prob)[0, j] - truth.beta[j],
        "ppi_whole": _ppi_on_whole_cohort(truth, rows, prob)[0, j] - truth.beta[j],
        "planned": planned["error"],
        "full": truth.judge(truth.model(slice(None)).fit(disp=0))["error"],
        "covers": planned["covers"],
        "forgotten": forgotten,
    }


def planned_review(reps=200):
    for name, design in STUDIES.items():
        runs = replicate(two_waves, reps, **design)
        answered = runs.dropna(subset=["ppi", "ppi_planned", "ppi_whole"])
        squared = (answered[["ppi", "random", "ppi_planned", "ppi_whole", "planned"]] ** 2).mean()
        beyond = (answered[["ppi", "planned"]].sub(answered["full"], axis=0) ** 2).mean()
        yield {
            "Study": name,
            "Ours, random": f"{squared['random'] / squared['ppi']:.2f}",
            "ppi_py, planned": f"{squared['ppi_planned'] / squared['ppi']:.2f}",
            "ppi_py, planned, whole cohort": f"{squared['ppi_whole'] / squared['ppi']:.2f}",
            "Ours, planned": f"{squared['planned'] / squared['ppi']:.2f}",
            "Against a full review": f"{beyond['planned'] / beyond['ppi']:.2f}",
            "Coverage": rate(runs["covers"]),
            "Without sampling_prob": rate(runs["forgotten"].dropna().astype(bool)),
            "Refused": runs["forgotten"].isna().sum(),
        }


def forecast(rng, total, planned, **design):
    truth = _draw(rng, design)
    first = truth.random(rng, 200)
    pilot, prob = truth.model(first).fit(disp=0), None
    if planned:
        rows, prob = _second_wave(rng, truth, first, pilot, total)
    else:
        rest = np.setdiff1d(np.arange(len(truth.y)), first)
        rows = np.r_[first, rng.choice(rest, total - 200, replace=False)]
    return {
        "predicted": pilot.power(1, np.exp(truth.beta[1]), total, planned=planned),
        "rejects": truth.judge(truth.model(rows, sampling_prob=prob).fit(disp=0))["p"] < 0.05,
    }


def predicted_power(reps=500):
    for name, design in {
        "Continuous, OR 1.25, 500 charts": {"share": None, "effect": np.log(1.25), "total": 500},
        "50% exposed, OR 1.4, 800 charts": {"share": 0.5, "effect": np.log(1.4), "total": 800},
        "20% exposed, OR 0.6, 700 charts": {"share": 0.2, "effect": np.log(0.6), "total": 700},
        "10% exposed, OR 1.7, 600 charts": {"share": 0.1, "effect": np.log(1.7), "total": 600},
        "5% exposed, OR 2.5, 400 charts": {"share": 0.05, "effect": np.log(2.5), "total": 400},
    }.items():
        for planned in False, True:
            runs = replicate(forecast, reps, planned=planned, **design)
            yield {
                "Design": name,
                "Review": "planned" if planned else "random",
                "Predicted": f"{runs['predicted'].mean():.3f}",
                "SD over pilots": f"{runs['predicted'].std():.3f}",
                "Simulated": rate(runs["rejects"]),
            }


def _one_wave(rng, truth, total, planned):
    if not planned:
        return truth.model(truth.random(rng, total)).fit(disp=0)
    plan = truth.model([]).plan_review(total, 1, seed=rng, **RIGHT_GUESS)
    return truth.model(plan.selected, sampling_prob=plan.prob.to_numpy()).fit(disp=0)


def _described(design):
    outcome = _draw(np.random.default_rng(0), design).y.mean()
    return {"Exposed": f"{design['share']:.0%}", "Outcome": f"{outcome:.0%}"}


def before_review(rng, total, planned, **design):
    truth = _draw(rng, design)
    odds_ratio = np.exp(truth.beta[1])
    return {
        "predicted": truth.model([]).power(1, odds_ratio, total, planned=planned, **RIGHT_GUESS),
        "rejects": truth.judge(_one_wave(rng, truth, total, planned))["p"] < 0.05,
    }


def power_before_review(reps=1000):
    for share, odds_ratio, total, intercept in [
        (0.1, 2.0, 400, -2.0),
        (0.1, 0.5, 600, -2.0),
        (0.1, 2.5, 400, -3.2),
        (0.5, 1.6, 400, -2.0),
        (0.5, 0.6, 600, -2.0),
        (0.5, 2.0, 400, -3.2),
    ]:
        design = {"share": share, "effect": np.log(odds_ratio), "intercept": intercept}
        row = {**_described(design), "Odds ratio": odds_ratio, "Charts": total}
        for review, planned in ("Random", False), ("Planned", True):
            runs = replicate(before_review, reps, total=total, planned=planned, misfire=0, **design)
            row[f"{review}: predicted"] = f"{runs['predicted'].mean():.3f}"
            row[f"{review}: simulated"] = rate(runs["rejects"])
        yield row


def for_a_width(rng, width, planned, **design):
    truth = _draw(rng, design)
    total = truth.model([]).sample_size(1, width=width, planned=planned, **RIGHT_GUESS)
    fit = _one_wave(rng, truth, total, planned)
    return {"charts": total, "width": np.ptp(fit.conf_int()[1])}


def width_before_review(reps=400):
    for share, intercept, planned, width in [
        (0.04, -2.0, False, 2.5),
        (0.04, -2.0, True, 1.0),
        (0.1, -2.0, False, 1.5),
        (0.1, -3.2, False, 2.0),
        (0.1, -2.0, True, 0.9),
        (0.5, -2.0, False, 1.0),
    ]:
        design = {"share": share, "intercept": intercept, "misfire": 0}
        runs = replicate(for_a_width, reps, width=width, planned=planned, **design)
        yield {
            **_described(design),
            "Review": "planned" if planned else "random",
            "Width asked for": width,
            "Charts": f"{runs['charts'].median():.0f}",
            "Median width": f"{runs['width'].median():.2f}",
        }


def from_assumptions(rng, rescue):
    truth = cohorts.exposure(rng, 0.3, 0.5, rows=20_000, intercept=-3.9)
    first = rng.choice(np.flatnonzero(truth.flag), 150 * rescue, replace=False)
    plan = truth.model(first).plan_review(300, sensitivity=0.8, specificity=0.93, seed=rng)
    rows = np.r_[first, plan.selected]
    fit = truth.model(rows, sampling_prob=plan.prob.to_numpy()).fit(disp=0)
    return truth.judge(fit) | {
        "cases": truth.y[plan.selected].sum(),
        "random": truth.y.mean() * 300,
    }


def first_wave(reps=500):
    for name, rescue in ("First wave", False), ("After 150 flagged charts only", True):
        runs = replicate(from_assumptions, reps, rescue=rescue)
        yield {
            "300 planned charts": name,
            "Cases found": f"{runs['cases'].mean():.0f}",
            "At random": f"{runs['random'].mean():.0f}",
            "Coverage": rate(runs["covers"]),
        }


if __name__ == "__main__":
    main(planned_review, predicted_power, power_before_review, width_before_review, first_wave)
