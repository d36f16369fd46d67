"""Hiding small counts, and those from which a subtraction would recover them."""

import numpy as np

from .._typing import Array

HIDDEN = "*"


def note(min_count: int) -> str:
    return f"{HIDDEN} Suppressed: a count below {min_count}, or one that would reveal it."


def small(counts: Array, min_count: int) -> Array:
    return (counts > 0) & (counts < min_count)


def suppressed(counts: Array, min_count: int) -> Array:
    """Which counts to hide, of levels x columns, where each column's total is known.

    Each column counts a part of the one before it (rows, reviewed, cases), so the rest is a count
    too. Further levels are hidden, smallest first, until the totals leave no single count and no
    small sum to be found. Neither the levels' order nor a third column affects the first two, so
    two tables of one variable hide the same cells, and neither gives away the other's.
    """
    hidden = np.zeros(counts.shape, bool)
    marks = np.zeros(len(counts), bool)
    for j, column in enumerate(counts.T):
        parts = np.column_stack([column, counts[:, j - 1] - column] if j else [column])
        marks |= small(parts, min_count).any(axis=1)
        # A sum of zero is no safer than a small one: it shows that each hidden count is zero.
        enough = np.minimum(parts.sum(axis=0), min_count)
        for size in np.unique(counts[:, :2], axis=0) if marks.any() else ():
            if marks.sum() > 1 and (parts[marks].sum(axis=0) >= enough).all():
                break
            marks |= (counts[:, :2] == size).all(axis=1)
        hidden[:, j] = marks
    return hidden
