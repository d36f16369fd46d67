"""The table of the cohort's characteristics, with small counts suppressed on request."""

from collections.abc import Iterator, Sequence

import numpy as np

from .._analyses.balance import Balance, Characteristic
from .._analyses.record import Record
from .._inputs.captions import Captions
from .._typing import Array
from . import phrases, suppression
from .manuscript import Line, ManuscriptTable
from .suppression import HIDDEN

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
        notes.append(suppression.note(min_count))
    return ManuscriptTable("Characteristics of the cohort, by chart review", headings, lines, notes)


def _lines(found: Characteristic, captions: Captions, min_count: int) -> Iterator[Line]:
    name, names = captions.expression(found.name), [found.name]
    counts = np.array([np.nan_to_num(share.mean) * share.count for share in found.shares]).round()
    # The unreviewed are hidden with the reviewed, as either gives the other.
    hidden = suppression.suppressed(counts[:, :2], min_count)[:, [0, 1, 1]]
    rows = [
        _cells(share, [_count(n, p) for n, p in zip(row, share.mean, strict=True)], hide)
        for share, row, hide in zip(found.shares, counts, hidden, strict=True)
    ]
    first = 0  # the first level that has a row of its own
    if (amount := found.amount) is not None:
        few = suppression.small(amount.count, min_count)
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
