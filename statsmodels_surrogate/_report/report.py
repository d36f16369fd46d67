"""The summary object, which prints as text, HTML, LaTeX or CSV."""

from collections.abc import Sequence
from functools import cached_property
from itertools import zip_longest

from statsmodels.iolib.summary import Summary
from statsmodels.iolib.table import SimpleTable

from . import to_csv, to_html, to_latex, to_text
from .table import Facts, Grid, Table


class ReportTable(SimpleTable):
    """One of a report's ``tables``: a ``SimpleTable`` whose output is escaped."""

    def __init__(self, block: Facts | Grid) -> None:
        self.block = block
        if isinstance(block, Facts):
            super().__init__(block.printed, title=block.title)
        else:
            super().__init__([block.headings, *zip(*block.cells, strict=True)], title=block.title)

    def as_text(self) -> str:
        """Return the table as text."""
        return to_text.render([self.block])

    def as_html(self) -> str:
        """Return the table as HTML."""
        return to_html.render([self.block])

    def as_csv(self) -> str:
        """Return the table as CSV, with numbers at full precision."""
        return to_csv.render([self.block])

    def as_latex_tabular(self, center: bool = True) -> str:
        """Return the table as a ``longtable``. It spans the line, so `center` has no effect."""
        return to_latex.render([self.block])

    __repr__ = as_text


class Report(Summary):
    """A statsmodels ``Summary`` in which names from the data stay text in every format.

    Parameters
    ----------
    title : str
        Printed at the top.
    facts : sequence of (str, str)
        Labels and values, printed under the title in two columns that read downwards.
    tables : sequence of Table
        Printed in order after the facts.
    notes : sequence of str
        Paragraphs printed at the end. Text from ``add_extra_txt`` follows them.
    """

    def __init__(
        self,
        title: str,
        facts: Sequence[tuple[str, str]],
        tables: Sequence[Table],
        notes: Sequence[str] = (),
    ) -> None:
        # Summary.__init__ is skipped because it would overwrite the lazy `tables`.
        self.extra_txt: str | None = None
        self.notes = list(notes)
        self._blocks: list[Facts | Grid] = [Facts(title, list(facts))]
        self._blocks += map(Grid.from_table, tables)

    @cached_property
    def tables(self) -> list[SimpleTable]:
        """The facts and then each table, as a list of ``SimpleTable``."""
        return [ReportTable(block) for block in self._blocks]

    def as_text(self) -> str:
        """Return the report as text at most 80 columns wide."""
        return to_text.render(*self._content())

    def as_html(self) -> str:
        """Return the report as HTML."""
        return to_html.render(*self._content())

    def as_latex(self) -> str:
        """Return the report as LaTeX, which needs booktabs, longtable and two compilations."""
        return to_latex.render(*self._content())

    def as_csv(self) -> str:
        """Return the report as CSV, with numbers at full precision.

        Text that a spreadsheet would run as a formula gets a leading apostrophe.
        """
        return to_csv.render(*self._content())

    __repr__ = as_text

    def _content(self) -> tuple[list[Facts | Grid], list[str]]:
        # As with any Summary, tables that the user adds to or drops from the list count.
        blocks = list(map(_block, self.tables)) if "tables" in vars(self) else self._blocks
        return blocks, self.notes + (self.extra_txt or "").splitlines()


def _block(table: SimpleTable) -> Facts | Grid:
    if isinstance(table, ReportTable):
        return table.block
    columns = [[str(v).strip() for v in c] for c in zip_longest(*table.data, fillvalue="")]
    return Grid(table.title or "", [""] * len(columns), columns, ["text"] * len(columns), 1)
