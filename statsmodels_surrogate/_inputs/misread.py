"""Recognising a frame that was read from its file with the wrong separator or header line."""

import re
from typing import Any

import pandas as pd

from .._matrix.partitions import is_dask
from ..exceptions import InputError
from . import cells

SEPARATOR = re.compile("[;\t|]")
#: What pandas and Polars call a column whose header cell is empty.
NAMELESS = re.compile(r"Unnamed: \d+|_duplicated_\d+|__UNNAMED__\d+|")
TITLE_ROWS = 10  # searched for the real header


def check(data: Any) -> None:
    names = list(data.columns)
    if names and (hint := re.fullmatch(r'\W*sep=(.?)"?', names[0])):
        # If the separator is missing from the name, the reader has already split on it.
        separator = f" and sep={hint[1]!r}" if hint[1] else ""
        raise InputError(
            "The file starts with Excel's 'sep=' line, which was read as the column names. Have "
            f"pandas read it with skiprows=1{separator}."
        )
    if _may_be_title(data) and (found := _header(data)):
        row, separator = found
        raise InputError(
            f"The file has a title above its column names, and {names[0]!r:.60} was read as a "
            f"column. Have pandas read it with skiprows={row + 1}{separator}"
            + (", adding one for each blank line above the names." if row else ".")
        )
    if len(names) == 1 and (inside := SEPARATOR.search(names[0])):
        raise InputError(
            f"The data has just one column, {names[0]!r:.60}. Read the file with sep={inside[0]!r}."
        )


def _may_be_title(data: Any) -> bool:
    """A title fills few cells. Given too few names, pandas puts the other columns in the index."""
    nameless = sum(NAMELESS.fullmatch(name) is not None for name in data.columns)
    overflowed = isinstance(data.index, pd.MultiIndex) and not any(data.index.names)
    few = len(data.columns) - nameless <= max(2, nameless)
    return (few or overflowed) and all(cells.is_text(t) or nameless for t in data.dtypes)


def _header(data: Any) -> tuple[int, str] | None:
    """The first row of distinct words over a column of numbers, and any sep= that it needs."""
    top = (data.partitions[0].compute() if is_dask(data) else data).head(2 * TITLE_ROWS)
    if top.index.dtype.kind == "O":
        top = top.reset_index(allow_duplicates=True)
    rows = [["" if pd.isna(v) is True else str(v) for v in row] for row in top.to_numpy(object)]
    for i, row in enumerate(rows[:TITLE_ROWS]):
        below, separator = rows[i + 1 :], ""
        if row and not any(row[1:]) and (inside := SEPARATOR.search(row[0])):
            row, separator = row[0].split(inside[0]), f" and sep={inside[0]!r}"
            below = [line[0].split(inside[0]) for line in below]
        words = {cell for cell in row if cell and not cells.is_number(cell)}
        numbers = any(cells.is_number(cell) for line in below for cell in line)
        if len(words) >= max(3, len(row) - 1) and numbers and not any(map(cells.is_number, row)):
            return i, separator
    return None
