"""The summary of a fit, and what lies behind it: the review, the surrogate, the alternatives."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from numbers import Integral
from typing import Any

from .._analyses import comparison
from .._analyses.record import Record
from .._matrix.partitions import is_dask
from .._report import summaries
from .._report.accuracy import SurrogateAccuracy
from .._report.comparison import Comparison
from .._report.report import Report
from .._report.review_summary import review_summary
from ..exceptions import InputError
from .describing import Describing


class Diagnostics(Describing):
    """What a reader needs in order to judge the estimates."""

    @cached_property
    def _record(self) -> Record:
        """With what only the user's input knows: its row labels."""
        data = self.model._data
        # Each partition of a Dask frame may number its rows from 0.
        can_repeat = not data.index.is_unique and not is_dask(self.model.exog)
        repeats = int(data.used_index.duplicated().sum()) if can_repeat else 0
        return replace(super()._record, repeats=repeats)

    def summary(
        self,
        alpha: float = 0.05,
        exponentiate: bool = False,
        adjust: str | None = None,
        terms: Any = None,
        *,
        yname: str | None = None,
        xname: Sequence[str] | None = None,
        title: str | None = None,
    ) -> Report:
        """Return the table to publish, with the facts of the cohort and the review.

        Parameters
        ----------
        alpha, adjust, terms
            See `summary_frame`.
        exponentiate : bool
            Whether to show ratios, such as odds ratios, rather than their logarithms.
        yname : str, optional
            The name to show for the outcome.
        xname : list of str, optional
            The names to show, for every coefficient or for those that `terms` picks.
        title : str, optional
            Replaces the title.

        Returns
        -------
        statsmodels.iolib.summary.Summary
            Print it, or call its ``as_html``, ``as_latex`` or ``as_csv``.
        """
        table = self.summary_frame(alpha, adjust, terms)
        display = summaries.Display(
            alpha=alpha,
            exponentiate=exponentiate,
            adjust=adjust,
            outcome=self._labels.outcome if yname is None else str(yname),
            names=self._renamed(xname, list(table.index)),
            title=title,
        )
        facts = self._labels, self._effect, self._record, self._estimates
        return summaries.fit_summary(*facts, table, display)

    def _renamed(self, xname: Sequence[str] | None, shown: list[str]) -> list[str]:
        names = self._labels.design.names
        if xname is None:
            return names
        given = [xname] if isinstance(xname, str) else list(map(str, xname))
        if len(given) not in (len(names), len(shown)):
            raise InputError(
                f"xname has {len(given):,} names, but there are {len(names):,} coefficients. Give "
                "one for each, in the order of params, or one for each that terms= picks."
            )
        new = dict(zip(shown if len(given) == len(shown) else names, given, strict=True))
        return [new.get(name, name) for name in names]

    def review_summary(self, min_count: int = 0) -> Report:
        """Return what STROBE and RECORD ask about the cohort and the review.

        Parameters
        ----------
        min_count : int
            Counts from 1 to ``min_count - 1`` are suppressed, with those that would reveal them by
            a subtraction within this summary. Other output may still reveal them.

        Returns
        -------
        statsmodels.iolib.summary.Summary
            The flow of rows, missing counts by variable, the review design, and the reviewed
            cases in each level of each factor and 0/1 covariate.
        """
        if not isinstance(min_count, Integral) or min_count < 0:
            raise InputError(f"min_count must be a whole number, such as 11, not {min_count!r}.")
        return review_summary(self._labels, self._record, min_count)

    def surrogate_accuracy(
        self, surrogate: str | int | None = None, by: Any = None, alpha: float = 0.05
    ) -> SurrogateAccuracy:
        """Estimate how well a surrogate matches the outcome in the cohort.

        A binary outcome gives the sensitivity and its like, and any other the agreement.

        Parameters
        ----------
        surrogate : str or int, optional
            Which surrogate column; by default the first.
        by : str, list of str or array_like, optional
            Columns of the data, or a label for each row, that define up to 100 groups. Loaded
            results have only the columns that were analysed, so give any other by its values.
        alpha : float
            The intervals have level ``1 - alpha``.

        Returns
        -------
        SurrogateAccuracy
        """
        return SurrogateAccuracy(self.model._data, self.model._review.prob, surrogate, by, alpha)

    def compare(self) -> Comparison:
        """Set this fit beside the surrogate taken as truth, and the reviewed charts alone.

        Returns
        -------
        Comparison
        """
        fit = self.model._fit
        flag, naive = comparison.taken_as_truth(fit) or (None, None)
        analyses = {} if naive is None else {"surrogate": naive}
        analyses |= {"charts": comparison.charts_alone(fit), "augmented": self._curves}
        guide = self._required_guide()
        return Comparison(self._labels, self._effect, self._record, analyses, flag, guide)
