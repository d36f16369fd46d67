"""Hazard ratios and standardised risks, when codes come late and a drug draws false ones."""

import numpy as np

from ..survival import Cohort
from .runner import main, rate, replicate

DESIGNS = {
    "30% exposed": {},
    "30% exposed, events checked but not dates": {"dates": False},
    "60 covariates, 150 charts": {"rows": 5000, "covariates": 60, "charts": 150, "effect": 0},
    "5% exposed, many false codes": {"share": 0.05, "misfire": 2.5, "effect": 0},
    "5% exposed, many false codes, protective": {"share": 0.05, "misfire": 2.5, "effect": -0.7},
    "Sites as strata, and late entry": {"sites": 8, "late": True},
    "Common event": {"rate": 0.25},
}
TIMES = 1, 3, 5


def weighted_charts(cohort):
    """Cox's model on the charts alone, weighted by the inverse of their chance of review."""
    data = cohort.data
    prob = data["event"].notna().groupby(data["flag"]).transform("mean")
    charts = data.assign(w=1 / prob, read=1)[data["event"].notna()]
    if not charts["event"][charts["drug"] == 1].any():
        return np.nan
    model = cohort.model(charts, surrogate_time=None, weights="w", selected="read")
    return model.fit(disp=0).params["drug"]


def hazard_ratio(rng, **design):
    cohort = Cohort.draw(rng, **design)
    results = cohort.model().fit(disp=0)
    lower, upper = results.conf_int().loc["drug"]
    few = len(results.params) < 10
    return {
        "error": results.params["drug"] - cohort.effect,
        "covers": lower <= cohort.effect <= upper,
        "width": upper - lower,
        "codes": cohort.coded_log_ratio() - cohort.effect,
        "charts": weighted_charts(cohort) - cohort.effect if few else np.nan,
    }


def hazard_ratios(reps=1000):
    for name, design in DESIGNS.items():
        runs = replicate(hazard_ratio, reps, **design)
        relative = (runs.dropna()["error"] ** 2).mean() / (runs["charts"] ** 2).mean()
        yield {
            "Design": name,
            "Bias of codes as truth": f"{runs['codes'].mean():.2f}",
            "Bias": f"{runs['error'].mean():.2f}",
            "Coverage": rate(runs["covers"]),
            "Median width": f"{runs['width'].median():.2f}",
            "Squared error / charts alone": "" if np.isnan(relative) else f"{relative:.2f}",
        }


def risks(rng, **design):
    cohort = Cohort.draw(rng, **design)
    results = cohort.model().fit(disp=0)
    covers = {}
    for time in TIMES:
        frame = results.standardize("drug", time=time).summary_frame()
        off, on = cohort.risks(time)
        truth = np.array([off, on, on - off, on / off])
        inside = (frame["ci_lower"] <= truth) & (truth <= frame["ci_upper"])
        covers |= {(time, j): hit for j, hit in enumerate(inside)}
    return covers


def hazard_risks(reps=1000):
    runs = replicate(risks, reps)
    for time in TIMES:
        names = "Risk unexposed", "Risk exposed", "Difference", "Ratio"
        yield {"Years": time} | {name: rate(runs[time, j]) for j, name in enumerate(names)}


if __name__ == "__main__":
    main(hazard_ratios, hazard_risks)
