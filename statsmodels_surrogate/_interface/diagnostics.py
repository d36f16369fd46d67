"""The summary of a fit, and what lies behind it: the review, the surrogate, the alternatives."""

from __future__ import annotations

from typing import Any

from .._analyses import comparison
from .._report import summaries
from .._report.accuracy import SurrogateAccuracy
from .._report.comparison import Comparison
from .._report.report import Report
from .describing import Describing


class Diagnostics(Describing):
    """What a reader needs in order to judge the estimates."""

    def summary(
        self,
        alpha: float = 0.05,
        exponentiate: bool = False,
        adjust: str | None = None,
        terms: Any = None,
    ) -> Report:
        """Return the table to publish, with the facts of the cohort and the review.

        Parameters
        ----------
        alpha, adjust, terms
            See `summary_frame`.
        exponentiate : bool
            Whether to show ratios, such as odds ratios, rather than their logarithms.

        Returns
        -------
        statsmodels.iolib.summary.Summary
            Print it, or call its ``as_html``, ``as_latex`` or ``as_csv``.
        """
        table = self.summary_frame(alpha, adjust, terms)
        facts = self._labels, self._effect, self._record, self._estimates
        return summaries.fit_summary(*facts, table, alpha, exponentiate, adjust)

    def review_summary(self) -> Report:
        """Return what STROBE and RECORD ask about the cohort and the review.

        Returns
        -------
        statsmodels.iolib.summary.Summary
            The flow of rows, missing counts by variable, the review design, and the reviewed
            cases in each level of each factor and 0/1 covariate.
        """
        return summaries.review_summary(self._labels, self._record)

    def surrogate_accuracy(
        self, surrogate: str | int | None = None, by: Any = None, alpha: float = 0.05
    ) -> SurrogateAccuracy:
        """Estimate how well a surrogate matches the outcome in the cohort.

        Parameters
        ----------
        surrogate : str or int, optional
            Which surrogate column; by default the first.
        by : str, list of str or array_like, optional
            Columns of the data, or a label for each row, that define up to 100 groups.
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
