"""The table of effects for a paper, and its footnotes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._equations.effects import Effect
from . import coefficients, phrases
from .manuscript import Line, ManuscriptTable
from .outline import CURVE, TIMES, Outline, Row


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """One column of estimates."""

    name: str
    frame: pd.DataFrame  # as from summary_frame, indexed by column of the design
    note: str = ""


def effect_table(
    outline: Outline,
    effect: Effect,
    alpha: float,
    analyses: Sequence[Analysis],
    joint_pvalue: Callable[[Row], float],
    notes: Sequence[str],
) -> ManuscriptTable:
    """The last analysis is the headline, and the p-values are its own."""
    rows, headline = outline.rows(), analyses[-1].frame
    columns: dict[str, list[str]] = {}
    for analysis in analyses:
        heading = phrases.heading(effect, alpha, analysis.name)
        cells = _cells(analysis.frame, effect)
        columns[heading] = [cells.get(row.column, row.note) for row in rows]
    known = headline[~coefficients.not_estimable(headline)]
    pvalues = known["pvalue"].to_dict()
    columns["P value"] = [
        phrases.pvalue(joint_pvalue(row) if row.joint else pvalues.get(row.column, np.nan))
        for row in rows
    ]
    if "pvalue_adjusted" in headline:
        pvalues = known["pvalue_adjusted"].to_dict()
        columns["Adjusted P value"] = [phrases.pvalue(pvalues.get(r.column, np.nan)) for r in rows]
    lines = [
        Line(row.variable, row.level, cells)
        for row, *cells in zip(rows, *columns.values(), strict=True)
    ]
    outcome = outline.captions.expression(outline.labels.outcome)
    notes = [
        _scope(outline, effect, len(analyses) > 1),
        " ".join(analysis.note for analysis in analyses).strip(),
        *_reading(outline, effect, [cell for line in lines for cell in line.cells]),
        *notes,
    ]
    title = f"{phrases.plural(effect)} for {outcome}"
    return ManuscriptTable(title, list(columns), lines, filter(None, notes))


def _cells(frame: pd.DataFrame, effect: Effect) -> Mapping[int | None, str]:
    texts = phrases.intervals(frame, effect, coefficients.not_estimable(frame))
    return dict(zip(frame.index, texts, strict=True))


def _scope(outline: Outline, effect: Effect, abbreviated: bool) -> str:
    terms = (
        "CI, confidence interval" + f"; {effect.abbreviation}, {effect.name.lower()}" * abbreviated
    )
    shown, hidden = len(set(map(outline.variable, outline.terms))), outline.hidden()
    others = ["the other variables shown"] * (shown > 1) + hidden
    scope = (
        f"adjusts each estimate for {phrases.listed(others)}" if others else "has no other variable"
    )
    units = "A row without levels is for one unit more, or for yes against no."
    return f"{terms}. The model {scope}. {units}"


def _reading(outline: Outline, effect: Effect, cells: Sequence[str]) -> list[str]:
    """What a reader needs in order to understand the unusual rows."""
    uncoded, split = outline.without_reference(), outline.split()
    nested = outline.nested()
    notes = {
        f"{CURVE}: fitted as a curve, which no one number describes. The P value tests whether "
        "the term has any effect.": CURVE in cells,
        f"A variable that is part of an interaction ({TIMES.strip()}) has its own row for the "
        "reference level, or zero, of the others in it. A P value beside an interaction's name "
        "tests it as a whole.": outline.interacting(),
        f"The model lacks a lower term of {phrases.listed(nested)}, whose rows are therefore "
        "effects within levels, and do not test for interaction.": bool(nested),
        "The intercept is the baseline, with every variable at zero or its reference, and is not "
        "a comparison.": outline.labels.constant in outline.columns.tolist(),
        f"The rows of {phrases.listed(uncoded)} follow the formula's coding, and are not "
        f"{phrases.plural(effect).lower()} against a reference level.": bool(uncoded),
        f"The rows that are made from {phrases.listed(split)} must be read together: none is an "
        "effect on its own.": bool(split),
        "An interval with one limit: too few reviewed charts bear on the estimate to set the "
        "other.": any(cell.endswith(("or more)", "or less)")) for cell in cells),
        "Not estimable: the reviewed charts say too little about this term to bound "
        "it.": coefficients.NOT_ESTIMABLE in cells,
    }
    return [note for note, needed in notes.items() if needed]
