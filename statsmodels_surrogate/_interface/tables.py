"""The table of coefficients, and its plots."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from .._analyses.coefficients import adjusted, discoveries
from .._inference.multiplicity import Guide
from .._report import coefficients, plots
from .._report.outline import Outline
from .._typing import Array
from ..exceptions import DataRemovedError
from .standard import StandardResults

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class TabledResults(StandardResults):
    """A frame of the coefficients, with corrections for multiple tests, for any results."""

    @cached_property
    def _guide(self) -> Guide | None:
        """For ``adjust="fdr_guided"``; None if it went with the rows."""
        return None

    def _required_guide(self) -> Guide:
        if self._guide is None:
            raise DataRemovedError(
                "adjust='fdr_guided' needs the surrogates' regression on the cohort, and these "
                "results were saved without it or their rows. Fit the model again, or use "
                "adjust='fdr_bh'."
            )
        return self._guide

    def _more_columns(self) -> dict[str, Array]:
        return {}

    def summary_frame(
        self, alpha: float = 0.05, adjust: str | None = None, terms: Any = None
    ) -> pd.DataFrame:
        """Return a row for each coefficient.

        Parameters
        ----------
        alpha : float
            The intervals have level ``1 - alpha``.
        adjust : str, optional
            ``"fdr_guided"``, or a method of statsmodels' ``multipletests``, such as ``"fdr_bh"``
            or ``"holm"``. The first controls the false discovery rate with more of the error
            budget on the terms that the surrogates point to, and so usually finds more. The
            intercept is not in the family, and the intervals are not adjusted.
        terms : str or list of str, optional
            Limits both the rows and the family that `adjust` corrects for.

        Returns
        -------
        DataFrame
            ``coef``, ``std_err``, ``z``, ``pvalue``, ``ci_lower`` and ``ci_upper``. A ratio
            follows under its own name with its limits, as in ``odds_ratio``, ``or_lower`` and
            ``or_upper``. Then come ``equivalent_reviews`` (the random charts that an ordinary fit
            would need for the same precision), and ``pvalue_adjusted`` if asked.
            ``"fdr_guided"`` adds each term's ``weight``, whose mean over the family is 1.
        """
        which = self._labels.columns(terms)
        names = [self._labels.design.names[j] for j in which]
        more = {name: values[which] for name, values in self._more_columns().items()}
        frame = coefficients.frame(names, self._curves[which], self._effect, alpha, **more)
        family = which != self._labels.constant
        return adjusted(frame, family, adjust, alpha, lambda: self._required_guide()[which])

    def plot_volcano(
        self,
        terms: Any = None,
        alpha: float = 0.05,
        adjust: str = "fdr_bh",
        ax: Axes | None = None,
        *,
        labels: Any = None,
    ) -> Figure:
        """Plot effects against p-values, with the threshold for discoveries.

        Parameters
        ----------
        terms, alpha, adjust
            The family, the level and the method, as in `summary_frame`. Under ``"fdr_guided"``
            each term has its own threshold, so the discoveries are marked but no line is drawn.
        ax : matplotlib.axes.Axes, optional
            Where to draw; by default a new figure.
        labels : mapping, optional
            As for `table`.

        Returns
        -------
        matplotlib.figure.Figure
        """
        outline = Outline(self._labels, terms, labels)
        frame = self.summary_frame(alpha, adjust, outline.columns).set_axis(outline.names())
        rejected, threshold = discoveries(frame, adjust, alpha)
        rule = coefficients.rule(adjust, alpha)
        return plots.volcano(frame, self._effect, rejected, threshold, rule, ax)
