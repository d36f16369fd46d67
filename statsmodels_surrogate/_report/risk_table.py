"""The table of standardised risks for a paper."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._analyses.standardisation import Means
from .._inputs.captions import Captions
from .._typing import Array
from . import phrases
from .coefficients import NOT_ESTIMABLE
from .manuscript import Line, ManuscriptTable
from .outline import REFERENCE


@dataclass(frozen=True)
class Units:
    """What the means and their differences are multiplied by, and how a heading says so."""

    factor: float = 1
    suffix: str = ""

    @classmethod
    def of(cls, means: Means, per: float | None) -> Units:
        if per is None:
            return cls(100, ", %") if means.title == "Risk" else cls()
        if means.title == "Mean":
            return cls(per, f" \N{MULTIPLICATION SIGN} {per:,.10g}")
        return cls(per, f" per {per:,.10g}")


def risk_table(
    title: str,
    frame: pd.DataFrame,
    means: Means,
    units: Units,
    alpha: float,
    interaction: Sequence[float] | None,
    captions: Captions,
    notes: Sequence[str],
) -> ManuscriptTable:
    """`frame` has the rows of `Means.table`, and `interaction` the p-values of its two tests."""
    count = len(means.values)
    variable = captions.column(means.variable)
    levels = [captions.level([means.variable], value) for value in means.values]
    by = ", ".join(map(captions.column, means.by))
    blocks = frame.to_numpy().reshape(len(means.groups), -1, frame.shape[1])
    lines = []
    for group, block, estimable in zip(means.groups, blocks, means.estimable, strict=True):
        heading = f"{by}: {captions.level(means.by, group)}" if by else variable
        for level, cells in zip(levels, _cells(block, estimable, count, units), strict=True):
            lines.append(Line(heading, f"{variable}: {level}" if by else level, cells))
    if interaction is not None and not np.isnan(interaction).all():
        tests = ["" if np.isnan(p) else phrases.tested("", p) for p in interaction]
        lines.append(Line("Interaction", "", ["", *tests, ""]))

    difference = "Difference" + units.suffix.replace("%", "% points")
    names = [means.title + units.suffix, difference, "Ratio"]
    headings = [*(f"{name} ({100 * (1 - alpha):g}% CI)" for name in names), "P value"]
    first, *rest = notes
    notes = [f"CI, confidence interval. {first}", *rest]
    return ManuscriptTable(title, headings if count > 1 else headings[:1], lines, notes)


def _cells(block: Array, estimable: Array, count: int, units: Units) -> list[list[str]]:
    """One group's cells, a row for each value."""

    def cell(row: int, is_ratio: bool = False) -> str:
        if not estimable[row]:
            return NOT_ESTIMABLE
        estimate, lower, upper = (block[row, :3] * (1 if is_ratio else units.factor)).tolist()
        return phrases.interval(estimate, lower, upper, is_ratio, least=2 if is_ratio else 1)

    rows = [[cell(0), *[REFERENCE, REFERENCE, ""] * (count > 1)]]
    for value in range(1, count):
        difference = count + value - 1
        ratio = difference + count - 1
        pvalue = phrases.pvalue(block[difference, 3]) if estimable[difference] else ""
        rows.append([cell(value), cell(difference), cell(ratio, is_ratio=True), pvalue])
    return rows
