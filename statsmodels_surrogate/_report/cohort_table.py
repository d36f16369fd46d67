"""The table of the cohort's characteristics, with small counts suppressed on request."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from .._analyses.balance import Balance, Characteristic
from .._analyses.record import Record
from .._inputs.captions import Captions
from .._typing import Array
from . import phrases
from .manuscript import Line, ManuscriptTable

HIDDEN = "*"
GROUPS = "All", "Reviewed", "Not reviewed"


def cohort_table(
    found: Sequence[Characteristic],
    record: Record,
    captions: Captions,
    min_count: int,
    chance: float,
) -> ManuscriptTable:
    sizes = np.array([record.nobs, record.reviewed, record.nobs - record.reviewed])
    lines = [line for each in found for line in _lines(each, captions, min_count)]
    headings = [f"{group} (n = {size:,})" for group, size in zip(GROUPS, sizes, strict=True)]
    headings += ["Std. diff.", "Weighted std. diff."]
    notes = ["Cells are mean (SD) or number (%), and are not weighted."]
    if sizes[1:].min() < max(min_count, 1):
        headings = headings[:1]
        lines = [Line(line.variable, line.level, line.cells[:1]) for line in lines]
        notes.append("There are too few reviewed or unreviewed patients to compare the two.")
    else:
        notes.append(
            "Std. diff.: the standardised difference, reviewed minus not reviewed. Weighted: the "
            "reviewed patients, weighted by the inverse of their chance of review, minus all "
            f"{'flagged ' * (record.sensitivity is not None)}patients. By chance alone, about one "
            f"weighted difference in 20 would exceed {chance:.2f}."
        )
    if any(HIDDEN in line.cells for line in lines):
        notes.append(
            f"{HIDDEN} Suppressed: a count below {min_count}, or one that would reveal it."
        )
    return ManuscriptTable("Characteristics of the cohort, by chart review", headings, lines, notes)


def suppressed(counts: Array, min_count: int) -> Array:
    """Which counts to hide, of levels x (all, reviewed, not reviewed), where totals are known.

    A level's two parts are hidden together, as either gives the other. Further levels follow,
    smallest first, until no column's total leaves a single count, or a small sum, to be found.
    """

    def small(values: Array) -> Array:
        return (values > 0) & (values < min_count)

    def widened(marks: Array, columns: Array) -> Array:
        needed = small(columns).any(axis=0)
        for level in np.argsort(counts[:, 0], kind="stable"):
            sums = columns[marks].sum(axis=0)
            # A sum of zero would show that every hidden count in its column is zero.
            safe = marks.sum() > 1 and (sums >= np.where(needed, min_count, 1)).all()
            if not marks.any() or (safe and not small(sums).any()):
                break
            marks[level] = True
        return marks

    whole = widened(small(counts[:, 0]), counts[:, :1])
    parts = widened(whole | small(counts).any(axis=1), counts[:, 1:])
    return np.column_stack([whole, parts, parts])


def _lines(found: Characteristic, captions: Captions, min_count: int) -> Iterator[Line]:
    name, names = captions.expression(found.name), [found.name]
    counts = np.array([np.nan_to_num(share.mean) * share.count for share in found.shares]).round()
    hidden = suppressed(counts, min_count)
    rows = [
        _cells(share, [_count(n, p) for n, p in zip(row, share.mean, strict=True)], hide)
        for share, row, hide in zip(found.shares, counts, hidden, strict=True)
    ]
    first = 0  # the first level that has a row of its own
    if (amount := found.amount) is not None:
        few = (amount.count > 0) & (amount.count < min_count)
        means = [
            phrases.mean_sd(m, s, amount.sd[0]) for m, s in zip(amount.mean, amount.sd, strict=True)
        ]
        yield Line(name, "", _cells(amount, means, np.array([few[0], few.any(), few.any()])))
        first = 1
    elif found.is_switch and not captions.given_level(names, found.levels[1]):
        yield Line(name, "", rows[1])
        first = 2
    for level, cells in zip(found.levels[first:], rows[first:], strict=True):
        yield Line(name, captions.level(names, level), cells)


def _count(count: float, share: float) -> str:
    return "" if np.isnan(share) else f"{count:,.0f} ({100 * share:.1f}%)"


def _cells(balance: Balance, texts: list[str], hide: Array) -> list[str]:
    differences = [balance.difference, balance.weighted_difference]
    texts = texts + ["" if np.isnan(d) else f"{d:z.2f}" for d in differences]
    # A difference would give a hidden share away.
    marks = [*hide, hide[1], hide[1]]
    return [HIDDEN if mark else text for text, mark in zip(texts, marks, strict=True)]
