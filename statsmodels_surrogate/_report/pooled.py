"""What the summary of pooled fits says."""

import math
from dataclasses import replace

import pandas as pd

from .._analyses.estimates import Estimates
from .._analyses.record import Record
from .._equations.effects import Effect
from .._inference.pooling import imputations_needed
from .._inputs.labels import Labels
from . import coefficients, footnotes, review_facts
from .report import Report
from .summaries import estimate_notes, title
from .table import Table


def pooled_summary(
    labels: Labels,
    effect: Effect,
    record: Record,
    imputations: int,
    estimates: Estimates,
    table: pd.DataFrame,
    alpha: float,
    exponentiate: bool,
    adjust: str | None,
) -> Report:
    facts = [
        *review_facts.heading(labels, record, labels.outcome),
        ("No. Observations", f"{record.nobs:,}"),
        ("Reviewed", f"{record.reviewed:,}"),
        ("Imputations", f"{imputations:,}"),
        ("Rows dropped", f"{review_facts.dropped(labels, record):,}"),
        *review_facts.clusters(record),
    ]
    fmi = table["fmi"].mask(coefficients.not_estimable(table))
    shown = coefficients.printed(table, effect, alpha, exponentiate).assign(FMI=fmi)
    which = set(labels.columns(list(table.index)))
    notes = [
        *review_facts.notes(labels, replace(record, accuracy={})),
        f"{footnotes.imputed(imputations)} FMI is the fraction of missing information: the part "
        "of a coefficient's uncertainty that is due to them.",
        *coefficients.adjustment_note(table, adjust),
        *estimate_notes(labels.design.names, estimates, which, shown),
    ]
    if (needed := imputations_needed(fmi.fillna(0).max())) > imputations:
        notes.append(f"About {5 * math.ceil(needed / 5)} imputations would steady these numbers.")
    formats = coefficients.FORMATS | {"FMI": "percent"}
    heading = f"{title(effect, exponentiate)} and Pooled"
    return Report(heading, facts, [Table(shown, "", formats)], notes)
