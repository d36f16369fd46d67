"""A bias analysis, as tables and a plot."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from .._analyses.bias import Point, Variation
from .._equations.effects import Effect
from .._inference.curves import Curves
from .._inputs import options
from . import coefficients, phrases
from .plots import bias_plot
from .printable import Printable
from .report import Report
from .table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

QUANTITIES = {"sensitivity": "sensitivity", "verdicts": "share of cases"}
TITLES = {"sensitivity": "the Flag's Sensitivity", "verdicts": "Charts Without a Verdict"}
COUNTED = {"sensitivity": "Flagged", "verdicts": "No verdict"}
EXPLANATIONS = {
    "sensitivity": "exposed and unexposed give the flag's sensitivity in each group.",
    "verdicts": "exposed and unexposed give the share of cases among each group's charts without "
    "a verdict, weighted by the rows that each stands for. The fit takes these to be like "
    "similar charts that have one.",
}
CROSSINGS = {"ci_lower": "lower limit", "coef": "estimate", "ci_upper": "upper limit"}
GROUPS = ["exposed", "unexposed"]


class BiasAnalysis(Printable):
    """One term's estimate as an assumption is varied. Returned by ``results.bias_analysis``.

    The scenarios are ``"overall"``, ``"exposed"`` and ``"unexposed"``, which say whose value
    changes. Charts without a verdict add ``"opposite"``: as the share of cases among the exposed
    goes to 1, that among the unexposed goes to 0, and the reverse. Its ends are the extremes.

    Attributes
    ----------
    tipping_points : DataFrame
        A row wherever the estimate or a limit first reaches no effect, the nearest to the assumed
        values first. It has ``scenario``, ``crossing`` (``"ci_lower"``, ``"coef"`` or
        ``"ci_upper"``), ``value``, ``exposed`` and ``unexposed``.
    tipping_point : Series or None
        The first of those rows at which a limit does, so that significance is lost or gained.
        None if the conclusion holds for every value tried.
    """

    def __init__(
        self,
        variation: Variation,
        outcome: str,
        term: str,
        exposed: str,
        effect: Effect,
        alpha: float,
    ) -> None:
        self._variation = variation
        self._outcome = outcome
        self._term = term
        self._exposed = exposed
        self._effect = effect
        self._alpha = alpha
        self._quantity = QUANTITIES[variation.assumption]
        self.tipping_points = _attributes(
            variation.tipping, ["scenario", "crossing", "value", *GROUPS]
        )
        of_limits = self._of_limits()
        self.tipping_point = of_limits.iloc[0] if len(of_limits) else None

    def _of_limits(self) -> pd.DataFrame:
        return self.tipping_points[self.tipping_points["crossing"] != "coef"]

    def summary_frame(self) -> pd.DataFrame:
        """Return a row for each scenario and value.

        Returns
        -------
        DataFrame
            Indexed by ``scenario`` and ``value``, the sensitivity or share of cases in the group
            that the scenario names (the exposed, for ``"opposite"``). ``exposed`` and
            ``unexposed`` give it for each group, and ``is_assumed`` marks the fit itself. The
            other columns are those of the results' ``summary_frame``.
        """
        points = self._variation.points
        settings = _attributes(points, ["scenario", "value", *GROUPS, "is_assumed"])
        curves = Curves.joined([point.curve for point in points])
        estimates = coefficients.frame(settings.index, curves, self._effect, self._alpha)
        # Categories keep the scenarios in their order, and the index still sorted.
        settings["scenario"] = pd.Categorical(settings["scenario"], settings["scenario"].unique())
        return settings.join(estimates).set_index(["scenario", "value"])

    def summary(self) -> Report:
        """Return a printable summary, with the tipping points first."""
        variation = self._variation
        frame = self.summary_frame()
        own = frame[frame["is_assumed"]]
        fitted = own.iloc[0]
        as_fitted = phrases.intervals(own, self._effect, coefficients.not_estimable(own))[0]
        facts = [
            ("Dep. Variable", self._outcome),
            ("Term", self._term),
            ("Exposed", self._exposed),
            (COUNTED[variation.assumption], "{:,} exposed, {:,} not".format(*variation.counts)),
            (f"Assumed {self._quantity}", _in_groups(fitted)),
            (phrases.heading(self._effect, self._alpha), as_fitted),
        ]
        percents = dict.fromkeys(GROUPS, "percent")
        tables = []
        if len(self.tipping_points):
            tipping = self.tipping_points.replace({"crossing": CROSSINGS})
            tipping = tipping.set_index(["scenario", "crossing"]).rename_axis([None, None])
            tables.append(Table(tipping[GROUPS], "Where no effect is reached", percents))
        estimates = coefficients.printed(frame, self._effect, self._alpha, exponentiate=True)
        shown = frame[GROUPS].join(estimates.drop(columns=["z", "std err"], errors="ignore"))
        marks = frame["is_assumed"].map({True: "as fitted", False: ""})
        shown.index = pd.MultiIndex.from_arrays([frame.index.get_level_values(0), marks])
        shown = shown.rename_axis([None, None])
        tables.append(Table(shown, "Estimates", coefficients.FORMATS | percents))
        notes = [self._conclusion(fitted), EXPLANATIONS[variation.assumption]]
        if variation.cut_short:
            notes.append("Lower values are left out, as they imply more cases than patients.")
        return Report(f"Bias Analysis: {TITLES[variation.assumption]}", facts, tables, notes)

    def _conclusion(self, fitted: pd.Series) -> str:
        excludes = fitted["pvalue"] < self._alpha
        null = "a ratio of 1" if self._effect.is_ratio else "a difference of 0"
        if self.tipping_point is None:
            verb = "excludes" if excludes else "includes"
            return f"No tipping point: the interval {verb} {null} at every value tried."
        return (
            f"Tipping point: the interval comes to {'include' if excludes else 'exclude'} {null} "
            f"at a {self._quantity} of {_in_groups(self.tipping_point)}."
        )

    def plot(self, scenario: str | None = None, ax: Axes | None = None) -> Figure:
        """Plot the estimate and its interval against the value, with the tipping points.

        Parameters
        ----------
        scenario : str, optional
            The one to draw. By default each has a panel.
        ax : matplotlib.axes.Axes, optional
            Where to draw one scenario: by default that of the tipping point, or else the first.

        Returns
        -------
        matplotlib.figure.Figure
        """
        frame = self.summary_frame()
        names = list(frame.index.unique("scenario"))
        if scenario is not None:
            names = [options.choice(scenario, "scenario", names)]
        elif ax is not None:
            names = [names[0] if self.tipping_point is None else self.tipping_point["scenario"]]
        panels = {name: frame.loc[name] for name in names}
        tipping = self._of_limits()
        across = self._quantity.capitalize()
        if self._variation.assumption == "verdicts":
            across += " among charts without a verdict"
        return bias_plot.panels(panels, tipping, self._effect, self._alpha, self._term, across, ax)


def _attributes(points: Sequence[Point], names: list[str]) -> pd.DataFrame:
    return pd.DataFrame([[getattr(point, name) for name in names] for point in points], None, names)


def _in_groups(row: pd.Series) -> str:
    return ", ".join(f"{row[group]:.1%} ({group})" for group in GROUPS if pd.notna(row[group]))
