"""Columns of numbers that have rules of their own: outcomes, weights, offsets and follow-up."""

from typing import Any

import numpy as np
import pandas as pd

from .._equations.families import BINOMIAL, POISSON, Family
from .._typing import Array
from ..exceptions import InputError
from . import binary, cells, vectors
from .wording import bad_numbers

#: Codes for "not known", which are refused when they are the outcome's commonest value.
FILLERS = {-1, -7, -8, -9, -99, -999, -9999, 99, 999, 9999, 99999}


def outcome(column: pd.Series, family: Family) -> Array:
    """The outcome as numbers, with NaN where the chart was not reviewed."""
    if family is BINOMIAL or binary.says_yes_and_no(column):
        return binary.verdicts(column)
    y = cells.numbers(binary.if_binary(column))
    known = y[~np.isnan(y)]
    label = f"The outcome {column.name!r}"
    _refuse(label, known[np.isinf(known)], "must be finite")
    if len(known) == len(y) and (middle := np.median(known)) in FILLERS:
        filled = known[known == middle]
        if len(filled) > len(y) / 2:
            _refuse(label, filled, "must be blank where the chart was not reviewed")
    if family is POISSON:
        need = "must be 0 or more for the Poisson family, and blank if the chart was not reviewed"
        _refuse(label, known[known < 0], need)
    return y


def weights(column: pd.Series | None) -> Array | None:
    """Scaled to a mean of 1, as only their ratios matter."""
    if column is None:
        return None
    values = cells.numbers(column)
    usable = np.isfinite(values) & (values >= 0)
    _refuse(f"weights {column.name!r}", values[~usable], "must be 0 or more on every row")
    if not values.any():
        raise InputError(f"weights {column.name!r} is 0 on every row.")
    return values / values.mean()


def offset(column: pd.Series | None, exposure: pd.Series | None) -> Array | None:
    """The offset plus the logarithm of the exposure, as in statsmodels."""
    parts = []
    if column is not None:
        values = cells.numbers(column)
        _refuse(f"offset {column.name!r}", values[~np.isfinite(values)], "must be finite")
        parts.append(values)
    if exposure is not None:
        time = cells.numbers(exposure)
        usable = np.isfinite(time) & (time > 0)
        need = "is the follow-up, which must be above 0 on every row"
        _refuse(f"exposure {exposure.name!r}", time[~usable], need)
        parts.append(np.log(time))
    return np.sum(parts, axis=0) if parts else None


def _refuse(label: str, bad: Array, need: str) -> None:
    if len(bad):
        shown = bad_numbers(bad)
        raise InputError(
            f"{label} {need}, but {len(bad):,} rows have {shown}. Correct those rows, or leave "
            "them out with subset=."
        )


def given_offset(shift: Any, exposure: Any, rows: int) -> Array | None:
    """`offset` for rows to predict at, from one number for all of them or one for each."""

    def column(values: Any, name: str) -> pd.Series | None:
        if values is None:
            return None
        values = values if np.ndim(values) else np.full(rows, values)
        return vectors.single(values, name, pd.RangeIndex(rows), False)

    return offset(column(shift, "offset"), column(exposure, "exposure"))
