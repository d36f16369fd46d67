"""What the summary of a fit says."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._analyses.estimates import Estimates
from .._analyses.record import Level, Record
from .._equations.effects import Effect
from .._inputs.labels import Labels
from . import coefficients, phrases
from . import review_facts as facts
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
EQUIVALENT = (
    " eq. rev. (equivalent reviews) is the number of random charts that would be as precise "
    "without a surrogate."
)
#: A reader who divides sees that z is not coef / std err if it is off by both of these.
VISIBLE_GAP, VISIBLE_SHARE = 0.05, 0.02
MOST_LEVELS = 30  # beyond this the table of levels is left to review_summary()
FEW = 5  # charts of one kind in a level, below which a reader should be told
NOTABLE = 0.05  # a test of the errors above this says too little to earn its lines


@dataclass(frozen=True, kw_only=True)
class Display:
    """The arguments of ``summary`` that only change how it reads."""

    alpha: float
    exponentiate: bool
    adjust: str | None
    outcome: str
    names: list[str]  # of every coefficient
    title: str | None


def fit_summary(
    labels: Labels,
    effect: Effect,
    record: Record,
    estimates: Estimates,
    table: pd.DataFrame,
    display: Display,
) -> Report:
    position = {name: j for j, name in enumerate(labels.design.names)}
    which = [position[name] for name in table.index]
    shown = set(which)
    terms = {term for term, columns in labels.design.terms.items() if shown.intersection(columns)}
    levels = [row for row in record.levels if row[0] in terms or row[0] in table.index]
    dropped = facts.dropped(labels, record)
    pairs = [
        *facts.heading(labels, record, display.outcome),
        ("No. Observations", f"{record.nobs:,}"),
        ("Reviewed", f"{record.reviewed:,}"),
        *[("Reviewed cases", f"{record.cases:,}")] * record.is_binary,
        ("Rows dropped", f"{dropped:,}"),
        *[("Rows outside subset", f"{labels.excluded:,}")] * (labels.excluded > 0),
        *facts.design(record),
    ]
    notes = [
        *facts.notes(labels, record),
        "z is the augmented decorrelated score statistic." + EQUIVALENT * ("weight" not in table),
        *coefficients.adjustment_note(table, display.adjust),
    ]
    if dropped:
        worst = sorted(labels.missing.items(), key=lambda item: -item[1])
        counts = [f"{name} ({n:,})" for name, n in worst]
        notes.append(f"Dropped for missing values: {facts.some(counts)}.")
    notes += _thin_levels(levels, record.is_binary)
    printed = coefficient_table(table, effect, display.alpha, display.exponentiate)
    printed = printed.set_axis([display.names[j] for j in which])
    notes += estimate_notes(display.names, estimates, shown, printed)
    if record.error_test[0] < NOTABLE:
        notes += error_note(*record.error_test)

    tables = [Table(printed, "", coefficients.FORMATS)]
    factors = [row for row in levels if row[1] is not None]
    if len(factors) <= MOST_LEVELS:
        tables += facts.level_table(record, factors)
    heading = title(effect, display.exponentiate) if display.title is None else display.title
    return Report(heading, pairs, tables, notes)


def coefficient_table(
    table: pd.DataFrame, effect: Effect, alpha: float, exponentiate: bool
) -> pd.DataFrame:
    """With the weights of a guided adjustment, equivalent reviews would not fit on the line."""
    crowded = ["equivalent_reviews"] * ("weight" in table)
    kept = table.drop(columns=crowded, errors="ignore")
    return coefficients.printed(kept, effect, alpha, exponentiate)


def z_note(printed: pd.DataFrame) -> list[str]:
    """Name the rows of a printed table whose z is not their first column over the second."""
    if "std err" not in printed:
        return []
    known = printed[printed["z"].notna()]
    coef, std_err, z = known[[known.columns[0], "std err", "z"]].to_numpy(float).T
    is_off = np.abs(z * std_err - coef) > std_err * np.maximum(VISIBLE_GAP, VISIBLE_SHARE * abs(z))
    if not is_off.any():
        return []
    names = list(dict.fromkeys(map(str, known.index.get_level_values(0)[is_off])))
    return [
        f"z is not {known.columns[0]} / std err for {facts.some(names)}. It is the level at which "
        "the interval reaches 0, while std err describes only the width at 95%."
    ]


def title(effect: Effect, exponentiate: bool) -> str:
    scale = "Log " if effect.is_ratio and not exponentiate else ""
    effects = phrases.plural(effect).title().replace(" Of ", " of ")
    return f"{scale}{effects}, Corrected by Chart Review"


def _thin_levels(levels: list[Level], is_binary: bool) -> list[str]:
    thin = [
        term if level is None else f"{term} = {level}"
        for term, level, _, charts, cases in levels
        if (min(cases, charts - cases) if is_binary else charts) < FEW
    ]
    kind = "cases or non-cases" if is_binary else "charts"
    return [f"Fewer than {FEW} reviewed {kind}: {facts.some(thin)}."] if thin else []


def estimate_notes(
    names: list[str], estimates: Estimates, shown: set[int], printed: pd.DataFrame
) -> list[str]:
    """What the charts could not tell, for the coefficients shown."""
    curves = estimates.inference.coefficients
    thin = estimates.inference.thin & curves.estimable
    kinds = {
        "Not estimable, as no reviewed chart is like the rows that decide it (a rare level, or "
        "an extreme value): {}.": ~curves.estimable,
        "A few charts decide these, so their intervals are lopsided and z is not coef / std err; "
        "a limit of 0 or inf means that the charts set none: {}.": thin,
        "Saved by release 0.1, which moved these estimates to the middle of a lopsided interval "
        "and so biased them. Refit the model before you publish: {}.": estimates.moved,
    }
    notes = [SEPARATED] * estimates.separated + [NOT_CONVERGED] * (not estimates.converged)
    for note, marks in kinds.items():
        if marks is not None and (marked := [names[j] for j in marks.nonzero()[0] if j in shown]):
            notes.append(note.format(facts.some(marked)))
    return notes + z_note(printed[~printed.index.isin([names[j] for j in thin.nonzero()[0]])])
