"""What the estimates in a paper's table rest on, in a reader's words."""

from __future__ import annotations

import pandas as pd

from .._analyses.estimates import Estimates
from .._analyses.record import Record
from .._inputs.captions import Captions
from .._inputs.labels import Labels
from . import coefficients, phrases

ASSUMPTIONS = (
    "The analysis assumes that the chart review is correct, and that whether a chart was reviewed "
    "did not depend on the true outcome, given the surrogates and covariates."
)
CRUDE = "Crude: corrected in the same way, from a model with that variable alone."
RIVALS = {
    "surrogate": "Surrogate as truth: the usual analysis, which ignores the surrogate's errors.",
    "charts": "Charts alone: the reviewed outcomes, weighted by their chance of review.",
}


def method(labels: Labels, captions: Captions) -> str:
    # A categorical surrogate has a column for each level.
    names = dict.fromkeys(captions.expression(name.split("[T.")[0]) for name in labels.surrogates)
    return (
        f"Estimates combine the reviewed charts with the surrogate{'s' * (len(names) > 1)} "
        f"({phrases.listed(list(names))}) by augmented inverse-probability weighting."
    )


def adjustment(frame: pd.DataFrame, adjust: str | None) -> list[str]:
    notes = coefficients.adjustment_note(frame, adjust)
    return [note.replace("P adj.", "Adjusted P value") for note in notes]


def of_fit(labels: Labels, captions: Captions, record: Record, estimates: Estimates) -> list[str]:
    dropped = labels.supplied - labels.excluded - record.nobs
    basis = [
        f"Of {record.nobs:,} records analysed, {record.reviewed:,} had the outcome verified by "
        "chart review.",
        *[f"Another {dropped:,} were left out for a missing covariate."] * (dropped > 0),
        method(labels, captions),
    ]
    if record.clusters is not None:
        basis.append(f"Intervals allow for {record.clusters[0]:,} clusters.")
    assumptions = [ASSUMPTIONS]
    cautions = {
        "Caution: the covariates separate cases from non-cases, so some effect has no finite "
        "size.": estimates.separated,
        "Caution: a solver did not converge.": not estimates.converged,
        "Caution: these results were saved by release 0.1, which biased estimates that rest on "
        "few charts. Refit the model.": estimates.moved is not None and estimates.moved.any(),
    }
    return [" ".join(basis), " ".join(assumptions), *(n for n, due in cautions.items() if due)]
