"""statsmodels' second kind of summary, whose tables are frames."""

import pandas as pd
from statsmodels.iolib.summary2 import Summary

from . import coefficients
from .report import Report
from .table import Table


class FrameSummary(Summary):
    """``tables[1]`` has statsmodels' headings. It prints as a `Report`, so names stay text."""

    def __init__(
        self, title: str, facts: dict[str, str], frame: pd.DataFrame, alpha: float
    ) -> None:
        super().__init__()
        headings = {"coef": "Coef.", "std_err": "Std.Err.", "z": "z", "pvalue": "P>|z|"}
        headings |= zip(["ci_lower", "ci_upper"], coefficients.limits(alpha), strict=True)
        self.add_title(title)
        self.add_df(pd.DataFrame(list(facts.items())), index=False, header=False)
        self.add_df(frame[list(headings)].rename(columns=headings))

    def _report(self) -> Report:
        facts, *frames = self.tables
        pairs = [(str(label), str(value)) for label, value in facts.to_numpy()]
        tables = [Table(frame, "", coefficients.FORMATS) for frame in frames]
        return Report(self.title, pairs, tables, self.extra_txt)

    def as_text(self) -> str:
        return self._report().as_text()

    def as_html(self) -> str:
        return self._report().as_html()

    def as_latex(self, label: str = "") -> str:
        return self._report().as_latex()

    __repr__ = as_text
