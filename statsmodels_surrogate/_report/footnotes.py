"""What the estimates in a paper's table rest on, in a reader's words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from .._analyses.estimates import Estimates
from .._analyses.record import Record, variables
from .._equations.effects import HAZARD_RATIO, Effect
from .._inputs.captions import Captions
from .._inputs.labels import Labels
from . import coefficients, phrases, review_facts

ASSUMPTIONS = (
    "The analysis assumes that the chart review is correct, and that whether a chart was reviewed "
    "did not depend on the true outcome, given the surrogates and covariates."
)
CENSORING = "It also assumes that censoring is independent of the event, given the covariates."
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


def assumed_sensitivity(record: Record) -> list[str]:
    if record.sensitivity is None:
        return []
    low, high = record.sensitivity
    shares = " to ".join(dict.fromkeys(f"{100 * share:.4g}%" for share in (low, high)))
    whom = "in every group of patients" if low == high else "as given for each patient"
    return [
        f"Only the charts of flagged patients are used, and the flag is assumed to find {shares} "
        f"of true cases, {whom}. The intervals take that sensitivity as exact."
    ]


def adjustment(frame: pd.DataFrame, adjust: str | None) -> list[str]:
    notes = coefficients.adjustment_note(frame, adjust)
    return [note.replace("P adj.", "Adjusted P value") for note in notes]


def imputed(times: int) -> str:
    return f"Missing covariates were imputed {times} times, and pooled by Rubin's rules."


@dataclass(frozen=True, kw_only=True)
class Basis:
    """Plain values, so that whatever is derived from a fit can keep them without its rows."""

    surrogates: list[str]
    record: Record
    dropped: int
    cautions: tuple[str, ...]
    is_cox: bool
    imputations: int = 0

    @classmethod
    def of(cls, labels: Labels, effect: Effect, record: Record, estimates: Estimates) -> Basis:
        cautions = {
            "Caution: the covariates separate cases from non-cases, so some effect has no finite "
            "size.": estimates.separated,
            "Caution: a solver did not converge.": not estimates.converged,
            "Caution: these results were saved by release 0.1, which biased estimates that rest on "
            "few charts. Refit the model.": estimates.moved is not None and estimates.moved.any(),
        }
        return cls(
            surrogates=variables(labels.surrogates),
            record=replace(record, levels=[]),
            dropped=review_facts.dropped(labels, record),
            cautions=tuple(note for note, due in cautions.items() if due),
            is_cox=effect == HAZARD_RATIO,
        )

    @classmethod
    def pooled(cls, fits: Sequence[Basis]) -> Basis:
        """The fits share a review, but a caution may be about just one of them."""
        cautions = dict.fromkeys(note for fit in fits for note in fit.cautions)
        return replace(fits[0], cautions=tuple(cautions), imputations=len(fits))

    def notes(self, captions: Captions) -> list[str]:
        """For a table that has to stand alone in a paper."""
        assumptions = [ASSUMPTIONS, *[CENSORING] * self.is_cox, *assumed_sensitivity(self.record)]
        return [self._data(captions), " ".join(assumptions), *self._qualifications()]

    def caveats(self) -> list[str]:
        """The part of the notes that must follow an estimate wherever it is printed."""
        return [*assumed_sensitivity(self.record), *self._qualifications()]

    def _qualifications(self) -> list[str]:
        return [*self.cautions, *[imputed(self.imputations)] * (self.imputations > 0)]

    def _data(self, captions: Captions) -> str:
        record = self.record
        sentences = [
            f"Of {record.nobs:,} records analysed, {record.reviewed:,} had the outcome verified by "
            "chart review."
        ]
        if self.dropped:
            sentences.append(f"Another {self.dropped:,} were left out for a missing covariate.")
        if unanswered := record.requested - record.reviewed:
            sentences.append(
                f"Requested charts without a verdict ({unanswered:,}) are taken to be like similar "
                "charts that have one."
            )
        if record.reviewed < record.nobs:
            names = list(map(captions.expression, self.surrogates))
            sentences.append(
                f"Estimates combine the reviewed charts with the surrogate{'s' * (len(names) > 1)} "
                f"({phrases.listed(names)}) by augmented inverse-probability weighting."
            )
        if record.clusters is not None:
            sentences.append(f"Intervals allow for {record.clusters[0]:,} clusters.")
        for argument, sentence in ARGUMENTS.items():
            if (name := record.arguments.get(argument)) is not None:
                sentences.append(sentence.format(f" ({captions.column(name)})" if name else ""))
        return " ".join(sentences)
