"""A finished table for a paper, which prints, and saves in five formats."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from ..exceptions import InputError
from . import phrases, to_csv, to_html, to_latex, to_office, to_text
from .layout import INDENT, prose
from .table import Grid


@dataclass(frozen=True)
class Line:
    variable: str
    level: str
    cells: Sequence[str]


class ManuscriptTable:
    """A table as a journal prints it. Returned by ``results.table`` and ``characteristics``.

    Attributes
    ----------
    title : str
        Printed above the table. Assign to it to change it.
    notes : list of str
        The footnotes, which may be changed too.
    """

    def __init__(
        self, title: str, headings: Sequence[str], lines: Iterable[Line], notes: Iterable[str]
    ) -> None:
        self.title = title
        self.notes = list(notes)
        self._headings = list(headings)
        self._lines = list(lines)

    def to_frame(self) -> pd.DataFrame:
        """Return the cells as text, indexed by variable and level."""
        names = [(line.variable, line.level) for line in self._lines]
        index = pd.MultiIndex.from_tuples(names, names=["variable", "level"])
        return pd.DataFrame([line.cells for line in self._lines], index, self._headings)

    def as_text(self) -> str:
        """Return the table as text at most 80 columns wide."""
        return to_text.render([self._grid()], self.notes)

    def as_html(self) -> str:
        """Return the table as a fragment of HTML."""
        return to_html.render([self._typeset()], self.notes)

    def as_latex(self) -> str:
        """Return the table as LaTeX, which needs booktabs, longtable and two compilations."""
        return to_latex.render([self._typeset()], self.notes)

    def as_csv(self) -> str:
        """Return the table as CSV, with the cells as printed."""
        return to_csv.render([self._typeset()], list(map(prose, self.notes)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the table, replacing any file of that name.

        Parameters
        ----------
        path : str or path
            Its ending chooses the format: ``.docx``, ``.xlsx``, ``.html``, ``.tex`` or ``.csv``.
            The first two need the ``office`` extra.
        """
        writers = {
            ".docx": lambda: to_office.word(self._typeset(), self.notes),
            ".xlsx": lambda: to_office.excel(self._typeset(), self.notes),
            ".html": lambda: to_html.page(self.title, self.as_html()).encode(),
            ".tex": lambda: self.as_latex().encode(),
            # Excel takes a CSV file for UTF-8 only if it starts with the mark.
            ".csv": lambda: self.as_csv().encode("utf-8-sig"),
        }
        file = Path(path).expanduser()
        if file.suffix.lower() not in writers:
            raise InputError(
                f"Cannot tell the format of {file.name!r}. End it in one of {', '.join(writers)}."
            )
        file.write_bytes(writers[file.suffix.lower()]())

    def __repr__(self) -> str:
        return self.as_text()

    def _repr_html_(self) -> str:
        return self.as_html()

    def _grid(self) -> Grid:
        """A level is indented, under a heading for its variable."""
        rows: list[list[str]] = []
        above = None
        for line in self._lines:
            if line.level and line.variable != above:
                rows.append([prose(line.variable), *[""] * len(line.cells)])
            name = INDENT + prose(line.level) if line.level else prose(line.variable)
            rows.append([name, *line.cells])
            above = line.variable
        columns = [list(column) for column in zip(*rows, strict=True)]
        kinds = ["text"] + ["number"] * len(self._headings)
        return Grid(prose(self.title), ["Variable", *self._headings], columns, kinds, stubs=1)

    def _typeset(self) -> Grid:
        """With true minus signs, which also keep a spreadsheet from seeing a formula."""
        grid = self._grid()
        numbers = [list(map(phrases.with_minus, column)) for column in grid.values[1:]]
        return replace(grid, values=[grid.values[0], *numbers])
