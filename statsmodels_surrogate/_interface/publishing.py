"""Tables and figures for a manuscript."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .._inference.curves import Curves
from .._report import coefficients, footnotes, phrases, plots
from .._report.comparison import LEGEND
from .._report.effect_table import Analysis, effect_table
from .._report.manuscript import ManuscriptTable
from .._report.outline import Outline, Row
from .._report.summary2 import FrameSummary
from .tables import TabledResults

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Publishing(TabledResults):
    """Needs only the inference, so it serves pooled results too."""

    def compare(self) -> Any:
        """Defined for a single fit alone."""
        raise NotImplementedError(
            "The comparison needs a single fit. Use one of them, as in results_list[0].compare()."
        )

    def _crude(self, columns: Sequence[int]) -> Curves:
        raise NotImplementedError(
            "crude=True needs a single fit. Fit each data set with the one term, and pool those."
        )

    def _basis(self) -> footnotes.Basis:
        """What the estimates rest on."""
        raise NotImplementedError

    def table(
        self,
        terms: Any = None,
        labels: Any = None,
        *,
        alpha: float = 0.05,
        crude: bool = False,
        compare: bool = False,
        adjust: str | None = None,
    ) -> ManuscriptTable:
        """Return the table for a paper: effects in plain words, with the assumptions beneath.

        Levels are indented under their variable, with the reference. A spline has one row, with
        its joint p-value.

        Parameters
        ----------
        terms : str or list of str, optional
            The rows, in order; by default all but the intercept, in the order of the formula.
        labels : mapping, optional
            The text to show for a variable, a term or a level, as in ``{"egfr": "eGFR", "Never":
            "Never smoked"}``. A key such as ``("site", 1)`` is a level of one variable. Keys that
            match nothing are ignored.
        alpha, adjust
            See `summary_frame`.
        crude : bool
            Whether to add each variable's estimate from a corrected model with no other. This
            costs a fit for each, and needs the rows of data.
        compare : bool
            Whether to add the other analyses of `compare`.

        Returns
        -------
        ManuscriptTable
            Print it, or call its ``save`` for Word, Excel, HTML, LaTeX or CSV.
        """
        outline = Outline(self._labels, terms, labels)
        which = outline.columns
        frame = self.summary_frame(alpha, adjust, which).set_axis(which)
        analyses = []
        if crude:
            alone = self._crude_frame(outline, alpha)
            analyses.append(Analysis(name="Crude", frame=alone, note=footnotes.CRUDE))
        if compare:
            for key, other in self._rivals(outline, alpha).items():
                note = footnotes.RIVALS.get(key, "")
                analyses.append(Analysis(name=LEGEND[key], frame=other.set_axis(which), note=note))
        name = LEGEND["augmented"] if compare else "Adjusted" if crude else ""
        note = f"P values are those of the {name.lower()} estimates." if name else ""
        analyses.append(Analysis(name=name, frame=frame, note=note))
        notes = [*footnotes.adjustment(frame, adjust), *self._basis().notes(outline.captions)]
        return effect_table(outline, self._effect, alpha, analyses, self._joint_pvalue, notes)

    def plot_forest(
        self,
        terms: Any = None,
        alpha: float = 0.05,
        compare: bool = False,
        ax: Axes | None = None,
        *,
        labels: Any = None,
    ) -> Figure:
        """Plot the rows of `table`, with the numbers alongside. Plots need the ``plot`` extra.

        An interval that runs off the axis ends in an arrow, which is hollow if it has no limit.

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
        labels : mapping, optional
            As for `table`.

        Returns
        -------
        matplotlib.figure.Figure
        """
        outline, effect = Outline(self._labels, terms, labels), self._effect
        rivals = self._rivals(outline, alpha) if compare else {}
        frames = {LEGEND[key]: frame for key, frame in rivals.items()}
        tests = {
            row: phrases.tested(row.note, self._joint_pvalue(row))
            for row in outline.rows()
            if row.joint
        }
        frames[LEGEND["augmented"]] = self.summary_frame(alpha, terms=outline.columns)
        return plots.forest(outline.for_plot(frames, effect, tests), effect, alpha, ax)

    def summary2(self, alpha: float = 0.05, title: str | None = None) -> FrameSummary:
        """Return the coefficients as statsmodels' ``summary2`` does: ``tables[1]`` is a frame."""
        facts = {"Dependent Variable": self._labels.outcome, "Effect": self._effect.name}
        title = title or f"Results: {type(self.model).__name__}"
        return FrameSummary(title, facts, self.summary_frame(alpha), alpha)

    def _joint_pvalue(self, row: Row) -> float:
        matrix = 1.0 * np.equal.outer(row.joint, np.arange(len(self._curves)))
        return float(self.wald_test(matrix).pvalue)

    def _rivals(self, outline: Outline, alpha: float) -> dict[str, pd.DataFrame]:
        frames = self.compare().summary_frame(alpha, terms=outline.columns)
        return {key: frames[key] for key in frames.columns.unique(0) if key != "augmented"}

    def _crude_frame(self, outline: Outline, alpha: float) -> pd.DataFrame:
        """An interaction has no crude estimate, and so no row here."""
        groups = outline.alone()
        columns = [j for group in groups for j in group]
        curves = Curves.joined([self._curves[:0], *map(self._crude, groups)])
        names = [self._labels.design.names[j] for j in columns]
        return coefficients.frame(names, curves, self._effect, alpha).set_axis(columns)
