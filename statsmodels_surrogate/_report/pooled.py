"""What the summary of pooled fits says."""

from __future__ import annotations

import math

import pandas as pd

from .._analyses.estimates import Estimates
from .._analyses.record import Record
from .._equations.effects import Effect
from .._inputs.labels import Labels
from . import coefficients
from .report import Report
from .summaries import estimate_notes
from .table import Table

#: With FMI / M above this, another set of imputations would move an estimate by over a tenth of
#: its standard error.
NOISY = 0.01


def method_note(imputations: int) -> str:
    return f"Missing covariates were imputed {imputations} times, and pooled by Rubin's rules."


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
        ("Dep. Variable", labels.outcome),
        ("Surrogate", ", ".join(labels.surrogates)),
        ("No. Observations", f"{record.nobs:,}"),
        ("Reviewed", f"{record.reviewed:,}"),
        ("Imputations", f"{imputations:,}"),
        ("Rows dropped", f"{labels.supplied - labels.excluded - record.nobs:,}"),
    ]
    shown = coefficients.printed(table, effect, alpha, exponentiate).assign(FMI=table["fmi"])
    notes = [
        f"{method_note(imputations)} FMI is the fraction of missing information: the part of a "
        "coefficient's uncertainty that is due to them.",
        *coefficients.adjustment_note(table, adjust),
        *estimate_notes(labels.design.names, estimates, set(labels.columns(list(table.index)))),
    ]
    if (worst := table["fmi"].max()) > NOISY * imputations:
        needed = 5 * math.ceil(worst / NOISY / 5)
        notes.append(f"About {needed} imputations would steady these numbers.")
    formats = coefficients.FORMATS | {"FMI": "percent"}
    return Report(
        f"{effect.name.title()}: Pooled over Imputations", facts, [Table(shown, "", formats)], notes
    )
