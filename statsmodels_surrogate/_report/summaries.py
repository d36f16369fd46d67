"""What the summary of a fit, and the summary of its review, say."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd

from .._analyses.estimates import Estimates
from .._analyses.record import Record
from .._equations.effects import ODDS_RATIO, Effect
from .._inputs.labels import Labels
from . import coefficients
from .accuracy import error_note
from .report import Report
from .table import Table

SEPARATED = (
    "Separation: the covariates tell the reviewed cases from the non-cases perfectly, so some "
    "effect has no finite size. Merge levels, or leave out a covariate that defines the outcome."
)
NOT_CONVERGED = (
    "A solver did not converge, so these numbers may be off. Look for extreme values, and for "
    "covariates that nearly repeat each other."
)
MOST_LEVELS = 30  # beyond this the table of levels is left to review_summary()
FEW = 5


def _some(names: Sequence[str], most: int = 6) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


def _design_facts(record: Record, reviewed: int) -> list[tuple[str, str]]:
    facts = [
        ("Review weights", " to ".join(dict.fromkeys(f"{w:,.1f}" for w in record.weights))),
        ("Effective reviews", f"{record.effective_reviews:,.0f}"),
    ]
    if record.response is not None:
        facts.append(("Requested, no verdict", f"{record.requested - reviewed:,}"))
    if record.clusters is not None:
        facts.append(("Clusters (reviewed)", "{:,} ({:,})".format(*record.clusters)))
    for measure in "sensitivity", "specificity", "auc", "prevalence":
        if measure in record.accuracy:
            label = "AUC" if measure == "auc" else measure.capitalize()
            facts.append((label, f"{record.accuracy[measure]:.3f}"))
    if record.imputer is not None:
        facts.append(("Imputer", record.imputer))
    facts.append(("Review model", record.review))
    if record.response is not None:
        facts.append(("Non-response model", f"by {record.response}"))
    return facts


def _accuracy_note(labels: Labels) -> list[str]:
    return [f"The accuracy shown is that of {labels.surrogates[0]}."] * (len(labels.surrogates) > 1)


def _level_table(levels: Sequence[tuple[str, str | None, int, int, int]]) -> list[Table]:
    if not levels:
        return []
    index = pd.MultiIndex.from_tuples([(term, level or "1") for term, level, *_ in levels])
    frame = pd.DataFrame([row[2:] for row in levels], index, ["rows", "reviewed", "cases"])
    return [Table(frame, "Reviewed charts by level", dict.fromkeys(frame, "count"))]


def _estimate_notes(names: list[str], estimates: Estimates, table: pd.DataFrame) -> list[str]:
    """What the charts could not tell, for the coefficients shown."""
    curves = estimates.inference.coefficients
    kinds = {
        "Not estimable, as no reviewed chart is like the rows that decide it (a rare level, or "
        "an extreme value): {}.": ~curves.estimable,
        "A few charts decide these, so their intervals are lopsided and z is not coef / std err; "
        "a limit of 0 or inf means that the charts set none: {}.": estimates.inference.thin
        & curves.estimable,
        "Saved by release 0.1, which moved these estimates to the middle of a lopsided interval "
        "and so biased them. Refit the model before you publish: {}.": estimates.moved,
    }
    notes = [SEPARATED] * estimates.separated + [NOT_CONVERGED] * (not estimates.converged)
    for note, marks in kinds.items():
        marked = [] if marks is None else [names[j] for j in marks.nonzero()[0]]
        if shown := [name for name in marked if name in table.index]:
            notes.append(note.format(_some(shown)))
    return notes


def fit_summary(
    labels: Labels,
    effect: Effect,
    record: Record,
    estimates: Estimates,
    table: pd.DataFrame,
    alpha: float,
    exponentiate: bool,
    adjust: str | None,
) -> Report:
    nobs, reviewed = record.nobs, record.reviewed
    names, shown = labels.design.names, set(table.index)
    dropped = labels.supplied - labels.excluded - nobs
    facts = [
        ("Dep. Variable", labels.outcome),
        ("Surrogate", _some(labels.surrogates)),
        ("No. Observations", f"{nobs:,}"),
        ("Reviewed", f"{reviewed:,}"),
        ("Reviewed cases", f"{record.cases:,}"),
        ("Rows dropped", f"{dropped:,}"),
        *[("Rows outside subset", f"{labels.excluded:,}")] * (labels.excluded > 0),
        *_design_facts(record, reviewed),
    ]
    notes = [
        "z is the augmented decorrelated score statistic. eq. rev. (equivalent reviews) is the "
        "number of random charts that Logit would need for the same precision.",
        *coefficients.adjustment_note(table, adjust),
        *_accuracy_note(labels),
    ]
    if dropped:
        worst = sorted(labels.missing.items(), key=lambda item: -item[1])
        notes.append(f"Dropped for missing values: {_some([f'{k} ({n:,})' for k, n in worst])}.")
    terms = {
        t for t, columns in labels.design.terms.items() if any(names[j] in shown for j in columns)
    }
    levels = [row for row in record.levels if row[0] in terms or row[0] in shown]
    thin = [t if v is None else f"{t} = {v}" for t, v, _, n, c in levels if min(c, n - c) < FEW]
    if thin:
        notes.append(f"Fewer than {FEW} reviewed cases or non-cases: {_some(thin)}.")
    notes += _estimate_notes(names, estimates, table)
    if record.error_test[0] < 0.05:
        notes += error_note(*record.error_test)
    factors = [row for row in levels if row[1] is not None]
    tables = [
        Table(coefficients.printed(table, effect, alpha, exponentiate), "", coefficients.FORMATS)
    ]
    tables += _level_table(factors if len(factors) <= MOST_LEVELS else [])
    model = "Logit" if effect is ODDS_RATIO else effect.name.title()
    return Report(f"Surrogate {model}: Augmented Decorrelated Score Tests", facts, tables, notes)


def review_summary(labels: Labels, record: Record) -> Report:
    nobs, reviewed = record.nobs, record.reviewed
    steps = {
        "In the data": labels.supplied,
        "Outside the subset": labels.excluded,
        "Dropped for a missing covariate": labels.supplied - labels.excluded - nobs,
        "Analysed": nobs,
        "Requested for review": record.requested,
        "Reviewed, with a verdict": reviewed,
        "Reviewed cases": record.cases,
    }
    tables = [
        Table(pd.DataFrame({"rows": pd.Series(rows)}), title, {"rows": "count"})
        for title, rows in (
            ("Flow of rows", steps),
            ("Missing covariates (rows dropped)", labels.missing),
            ("Missing surrogates (rows kept)", record.missing_surrogates),
        )
        if rows
    ]
    facts = [
        ("Dep. Variable", labels.outcome),
        ("Surrogate", _some(labels.surrogates)),
        *_design_facts(record, reviewed),
    ]
    notes = [
        "A weight is the number of rows that a chart stands for. Effective reviews is Kish's "
        "number of equally weighted charts.",
        *_accuracy_note(labels),
        *error_note(*record.error_test),
    ]
    return Report("Cohort and Chart Review", facts, tables + _level_table(record.levels), notes)
