"""Tables and figures for a manuscript."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .._report import plots
from .tables import TabledResults

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Publishing(TabledResults):
    """Needs only the inference, so it serves pooled results too."""

    def compare(self) -> Any:
        """Defined for a single fit alone."""
        raise NotImplementedError("compare() needs a single fit.")

    def plot_forest(
        self, terms: Any = None, alpha: float = 0.05, compare: bool = False, ax: Axes | None = None
    ) -> Figure:
        """Plot odds ratios with their intervals. Plots need the ``plot`` extra.

        Parameters
        ----------
        terms : str or list of str, optional
            By default all but the intercept; 150 at most.
        alpha : float
            The intervals have level ``1 - alpha``.
        compare : bool
            Whether to show the three analyses of `compare`.
        ax : matplotlib.axes.Axes, optional
            Where to draw; by default a new figure.

        Returns
        -------
        matplotlib.figure.Figure
        """
        if compare:
            return self.compare().plot_forest(terms, alpha, ax)
        frame = self.summary_frame(alpha, terms=self._labels.slopes(terms))
        return plots.forest({"Augmented": frame}, self._effect, alpha, ax)
