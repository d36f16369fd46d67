"""The talk's simulation: size and power for each choice of h, and for the default fit."""

import numpy as np
from matplotlib.figure import Figure

from .. import cohorts
from .runner import RESULTS, main, rate, replicate

TESTS = {
    "none": "none (baseline)",
    "linear": "linear (h1)",
    "residual": "residual (h2)",
    "corrected": "corrected (h3)",
    "imputation": "imputation (h*)",
}
SIGNALS = [0, 0.1, 0.25, 0.5, 0.75, 1.0, 1.2]
PUBLISHED = 500


def pvalues(rng, n=100, by_flag=False, **design):
    truth = cohorts.talk(rng, **design)
    fit = truth.model(truth.by_flag(rng, n) if by_flag else truth.random(rng, n)).fit(disp=0)
    found = {}
    for h, label in TESTS.items():
        accuracy = {"sensitivity": 0.8, "specificity": 0.8} if h == "corrected" else {}
        found[label] = fit.decorrelated_score_test("x6", h, **accuracy).pvalues.iloc[0]
    return found | {"fit()": fit.pvalues[6]}


def talk_power(reps=PUBLISHED):
    rejected = [replicate(pvalues, reps, beta6=signal) < 0.05 for signal in SIGNALS]
    if reps == PUBLISHED:
        figure = Figure(figsize=(6.5, 4), layout="constrained")
        ax = figure.subplots()
        for label, marker in zip(rejected[0], "v^sDxo", strict=True):
            power = np.array([r[label].mean() for r in rejected])
            error = 1.96 * np.sqrt(power * (1 - power) / reps)
            ax.errorbar(SIGNALS, power, error, marker=marker, markersize=4, label=label)
        ax.axhline(0.05, color="grey", linewidth=0.8, linestyle=":")
        ax.set(xlabel="True coefficient of x6", ylabel="Rejection rate at 5%", ylim=(0, 1))
        ax.legend(frameon=False)
        figure.savefig(RESULTS / "talk_power.png", dpi=110)
    pairs = zip(SIGNALS, rejected, strict=True)
    return [{"beta6": signal, **r.apply(rate)} for signal, r in pairs]


def talk_size(reps=PUBLISHED):
    designs = {
        "Half of 2,000 rows reviewed": {"nobs": 2000, "covariates": 10, "n": 1000},
        "200 charts by flag, differential error": {"n": 200, "by_flag": True, "differential": 1.0},
        "200 charts by a rare flag, differential error": {
            "n": 200,
            "by_flag": True,
            "differential": 1.0,
            "intercept": -2.5,
            "specificity": 0.95,
        },
    }
    return [
        {"Design": name, **(replicate(pvalues, reps, **design) < 0.05).apply(rate)}
        for name, design in designs.items()
    ]


if __name__ == "__main__":
    main(talk_power, talk_size)
