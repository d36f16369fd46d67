"""Tables, and their cells as every output format prints them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from ..exceptions import InputError
from .layout import prose, visible


@dataclass(frozen=True)
class Table:
    """One table of a report.

    Attributes
    ----------
    frame : DataFrame
        Each level of the index becomes a column of row names.
    title : str
        Printed above the table.
    formats : mapping
        Column name to "number" (the default), "fixed" or "fine" (4 or 6 decimals, however small
        the number), "z", "pvalue", "count", "percent" (0.8 prints as 80.0%) or "text".
    """

    frame: pd.DataFrame
    title: str = ""
    formats: Mapping[str, str] = field(default_factory=dict)


def _number(value: float) -> str:
    size = abs(value)
    if size == 0 or 0.001 <= size < 100:
        return f"{value:z.4f}"
    return f"{value:.1f}" if 100 <= size < 1e5 else f"{value:.2e}"


def _pvalue(value: float) -> str:
    if value < 1e-300:
        return "<1e-300"
    return f"{value:.1e}" if value < 0.001 else f"{value:.4f}"


def _percent(value: float) -> str:
    return f"{100 * value:.1g}%" if 0 < abs(value) < 0.001 else f"{value:z.1%}"


_FORMATS: dict[str, Callable[[Any], str]] = {
    "number": _number,
    "fixed": lambda value: f"{value:z.4f}" if abs(value) < 1 else _number(value),
    "fine": lambda value: f"{value:z.6f}" if abs(value) < 0.1 else _number(value),
    "z": lambda value: f"{value:z.2f}" if abs(value) < 1000 else _number(value),
    "pvalue": _pvalue,
    "count": "{:z,.0f}".format,
    "percent": _percent,
    "text": str,
}
_INFINITIES = {"inf": "∞", "-inf": "-∞", "inf%": "∞", "-inf%": "-∞"}


@dataclass(frozen=True)
class Grid:
    """A table as plain lists, one per column. The first `stubs` columns name the rows."""

    title: str
    header: list[str]
    values: list[list[Any]]
    kinds: list[str]
    stubs: int

    @classmethod
    def from_table(cls, table: Table) -> Grid:
        frame, stubs = table.frame, table.frame.index.nlevels
        kinds = ["text"] * stubs + [table.formats.get(name, "number") for name in frame]
        if unknown := set(kinds) - set(_FORMATS):
            raise InputError(f"Unknown formats {sorted(unknown)}; choose from {list(_FORMATS)}.")
        names = [[str(name) for name in frame.index.get_level_values(j)] for j in range(stubs)]
        data = [c.astype(object).where(c.notna(), None).tolist() for _, c in frame.items()]
        header = ["" if name is None else str(name) for name in [*frame.index.names, *frame]]
        return cls(table.title, header, names + data, kinds, stubs)

    @cached_property
    def headings(self) -> list[str]:
        return [prose(name) for name in self.header]

    @cached_property
    def cells(self) -> list[list[str]]:
        """The columns as printed."""
        return [
            ["" if v is None else visible(v if isinstance(v, str) else show(v)) for v in column]
            for column, show in zip(self.values, map(_FORMATS.__getitem__, self.kinds), strict=True)
        ]

    @cached_property
    def typeset(self) -> list[list[str]]:
        """The columns for a page, which unlike a console is sure to have a sign for infinity."""
        return [
            column if kind == "text" else [_INFINITIES.get(cell, cell) for cell in column]
            for column, kind in zip(self.cells, self.kinds, strict=True)
        ]

    def rows(self, start: int = 0, stop: int | None = None, page: bool = False) -> list[list[str]]:
        """Return printed rows, with outer names blank where they repeat the row above."""
        columns = self.typeset if page else self.cells
        rows = [list(row) for row in zip(*(c[start:stop] for c in columns), strict=True)]
        for above, row in zip(rows[-2::-1], rows[:0:-1], strict=True):
            for j in range(self.stubs - 1):
                if row[j] != above[j]:
                    break
                row[j] = ""
        return rows


@dataclass(frozen=True)
class Facts:
    """The labels and values at the top of a report."""

    title: str
    pairs: list[tuple[str, str]]

    @cached_property
    def printed(self) -> list[tuple[str, str]]:
        return [(prose(label).rstrip(":") + ":", prose(value)) for label, value in self.pairs]
