"""Rare exposures that change how the flag errs."""

import numpy as np

from .. import cohorts
from . import rivals
from .runner import main, replicate


def rare(rng, **design):
    truth = cohorts.exposure(rng, **design)
    rows = truth.random(rng, 300)
    fit = truth.model(rows).fit(disp=0)
    theirs = rivals.ppi(truth, rows)[:, 1] - truth.beta[1]
    return truth.judge(fit) | {
        "open": np.isinf(fit.conf_int()[1]).any(),
        "ppi": theirs[0] if rivals.answered(*theirs) else np.nan,
    }


def rare_exposures(reps=1000):
    for share in 0.02, 0.05, 0.1:
        for misfire in 1.0, 2.5:
            for effect in -1.5, -0.7, 0, 1, 2:
                runs = replicate(rare, reps, share=share, effect=effect, misfire=misfire)
                both = runs.dropna(subset="ppi")
                yield {
                    "Exposed": f"{share:.0%}",
                    "Misfire": misfire,
                    "log OR": effect,
                    "Coverage": f"{runs['covers'].mean():.3f}",
                    "Open": f"{runs['open'].mean():.0%}",
                    "Coverage of params ± 1.96 bse": (
                        f"{(runs['error'].abs() < 1.96 * runs['se']).mean():.3f}"
                    ),
                    "Bias": f"{runs['error'].mean():+z.2f}",
                    "Squared error": f"{(runs['error'] ** 2).mean():.2f}",
                    "ppi_py answers": f"{len(both) / len(runs):.0%}",
                    "Ours / ppi_py": f"{(both['error'] ** 2).sum() / (both['ppi'] ** 2).sum():.2f}",
                }


if __name__ == "__main__":
    main(rare_exposures)
