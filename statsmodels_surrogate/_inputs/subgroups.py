"""The groups of rows that ``by=`` names."""

from typing import Any

import numpy as np
import pandas as pd

from .._typing import Array
from ..exceptions import InputError
from . import cells

MAX_GROUPS = 100  # with more, a column is an amount or an identifier


def masks(frame: pd.DataFrame) -> dict[Any, Array]:
    """A row mask for each value, or each combination of values, that occurs."""
    groups: dict[tuple[Any, ...], Array] = {(): np.ones(len(frame), bool)}
    for name, column in frame.items():
        cells.check_spelling(column)
        codes, values = cells.distinct(column)
        if len(groups) * len(values) > MAX_GROUPS:
            raise InputError(
                f"by={name!r} gives more than {MAX_GROUPS} groups. Band it first, with pd.cut."
            )
        levels = {v: codes == values.index(v) for v in cells.in_order(column, values)}
        levels["(missing)"] = codes < 0
        pairs = (((*key, v), a & b) for key, a in groups.items() for v, b in levels.items())
        groups = {key: rows for key, rows in pairs if rows.any()}
    return {k[0] if len(k) == 1 else ", ".join(map(str, k)): rows for k, rows in groups.items()}
