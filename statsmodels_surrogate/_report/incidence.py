"""Standardised risks by a stated time, and the curves that lead up to it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .._analyses.standardisation import Means
from .._inputs.captions import Captions
from .._typing import Array
from .footnotes import Basis
from .plots import standardised
from .standardised import StandardizedMeans

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

COLUMNS = ["estimate", "ci_lower", "ci_upper"]


class StandardizedIncidence(StandardizedMeans):
    """Adjusted risks by a stated time. Returned by `SurrogatePHRegResults.standardize`.

    It is a `StandardizedMeans` that can also give the cumulative incidence up to that time.

    Attributes
    ----------
    time : float
        The time by which the risks are taken.
    """

    def __init__(
        self,
        means: Means,
        outcome: str,
        alpha: float,
        basis: Callable[[], Basis],
        time: float,
        curve: Callable[[], tuple[Array, Array]],
    ) -> None:
        super().__init__(means, outcome, alpha, basis)
        self.time = time
        self._curve = curve

    @cached_property
    def _incidence(self) -> pd.DataFrame:
        """Indexed by group, value and time."""
        means = self._means
        times, risks = self._curve()
        index = pd.MultiIndex(
            [pd.Index(means.groups, tupleize_cols=False), means.values, times],
            np.indices(risks.shape[:3]).reshape(3, -1),
            names=[", ".join(means.by) or None, means.variable, "time"],
        )
        return pd.DataFrame(risks.reshape(-1, 3), index, COLUMNS)

    def incidence_frame(self) -> pd.DataFrame:
        """Return the adjusted cumulative incidence at about 20 times, with pointwise limits.

        Returns
        -------
        DataFrame
            The rows are ``(value, time)``, after the group if there is a ``by``. Each is what
            ``standardize`` gives for that time, so chance can make a curve dip. There is no
            time between the origin and the fifth reviewed event.
        """
        return (self._incidence if self._means.by else self._incidence.droplevel(0)).copy()

    def plot(
        self,
        which: str | None = None,
        ax: Axes | None = None,
        *,
        labels: Any = None,
    ) -> Figure:
        """Plot the adjusted cumulative incidence for each value, with a pointwise band.

        Parameters
        ----------
        which : {"incidence", "risk", "difference", "ratio"}, optional
            The last three plot the estimates at `time`, as `StandardizedMeans.plot` does. That is
            the default for three or more values of an amount, or with ``by``.
        ax : matplotlib.axes.Axes, optional
            Where to draw; by default a new figure.
        labels : mapping, optional
            As for `StandardizedMeans.plot`. The key ``"time"`` names the horizontal axis.

        Returns
        -------
        matplotlib.figure.Figure
        """
        means = self._means
        is_crowded = bool(means.by) or (means.is_amount and len(means.values) > 2)
        if which != "incidence" and (which is not None or is_crowded):
            return super().plot(which, ax, labels=labels)
        captions = Captions(labels)
        names = [captions.level([means.variable], value) for value in means.values]
        if means.by:
            groups = [captions.level(means.by, group) for group in means.groups]
            names = [f"{group}, {name}" for group in groups for name in names]
        # Each value's curve over time is drawn as a subgroup's curve over an amount would be.
        over_time = replace(
            means,
            variable="time",
            values=self._incidence.index.levels[2].tolist(),
            by=[*means.by, means.variable],
            groups=names,
            title="Cumulative incidence",
        )
        return standardised.curves(
            self._incidence, over_time, means.kind, np.nan, self._alpha, captions, ax
        )

    def _title(self, captions: Captions) -> str:
        return f"{super()._title(captions)}, by time {self.time:g}"

    def __getstate__(self) -> dict[str, Any]:
        """The curve is saved as numbers, since the function that makes it holds the rows."""
        return super().__getstate__() | {"_incidence": self._incidence, "_curve": None}
