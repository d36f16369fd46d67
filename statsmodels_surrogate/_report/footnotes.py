"""What the estimates in a paper's table rest on, in a reader's words."""

from __future__ import annotations

import pandas as pd

from .._analyses.estimates import Estimates
from .._analyses.record import Record, variables
from .._inputs.captions import Captions
from .._inputs.labels import Labels
from . import coefficients, phrases

ASSUMPTIONS = (
    "The analysis assumes that the chart review is correct, and that whether a chart was reviewed "
    "did not depend on the true outcome, given the surrogates and covariates."
)
ARGUMENTS = {
    "weights": "Every estimate uses the analysis weights{}, which are taken as known.",
    "exposure": "Rates are per unit of follow-up time{}.",
    "offset": "The model has an offset{}.",
}
CRUDE = "Crude: corrected in the same way, from a model with that variable alone."
RIVALS = {
    "surrogate": "Surrogate as truth: the usual analysis, which ignores the surrogate's errors.",
    "charts": "Charts alone: the reviewed outcomes, weighted by their chance of review.",
}


def _method(labels: Labels, captions: Captions) -> str:
    names = list(map(captions.expression, variables(labels.surrogates)))
    return (
        f"Estimates combine the reviewed charts with the surrogate{'s' * (len(names) > 1)} "
        f"({phrases.listed(names)}) by augmented inverse-probability weighting."
    )


def _assumed_sensitivity(low: float, high: float) -> str:
    shares = " to ".join(dict.fromkeys(f"{100 * share:.4g}%" for share in (low, high)))
    whom = "in every group of patients" if low == high else "as given for each patient"
    return (
        f"Only the charts of flagged patients are used, and the flag is assumed to find {shares} "
        f"of true cases, {whom}. The intervals take that sensitivity as exact."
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
        *[_method(labels, captions)] * (record.reviewed < record.nobs),
    ]
    if record.clusters is not None:
        basis.append(f"Intervals allow for {record.clusters[0]:,} clusters.")
    for argument, sentence in ARGUMENTS.items():
        if (name := record.arguments.get(argument)) is not None:
            basis.append(sentence.format(f" ({captions.column(name)})" if name else ""))
    assumptions = [ASSUMPTIONS]
    if record.sensitivity is not None:
        assumptions.append(_assumed_sensitivity(*record.sensitivity))
    cautions = {
        "Caution: the covariates separate cases from non-cases, so some effect has no finite "
        "size.": estimates.separated,
        "Caution: a solver did not converge.": not estimates.converged,
        "Caution: these results were saved by release 0.1, which biased estimates that rest on "
        "few charts. Refit the model.": estimates.moved is not None and estimates.moved.any(),
    }
    return [" ".join(basis), " ".join(assumptions), *(n for n, due in cautions.items() if due)]
