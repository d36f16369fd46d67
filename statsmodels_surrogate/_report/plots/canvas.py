"""What the plots share: colours, axes, labels, legends and the scale of an effect."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..._equations.effects import Effect
from ..._typing import Array
from .. import coefficients
from ..layout import visible, wrap

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

# Safe for colour blindness and distinct in greyscale; the headline comes first.
COLOURS = ("#004a77", "#e69f00", "#8c8c8c", "#009e73")
CLEAR_OF_ONE = 0.8  # a ratio whose tick has room beside that of 1
WIDEST_RATIO = 1e3  # a limit beyond this, or its reciprocal, runs off a band's axis
MARKERS = ("o", "s", "D", "v")
GUIDE: dict[str, Any] = {"color": "0.45", "linewidth": 0.8, "zorder": 1}
# An unclipped line with no points would otherwise pull the layout towards the figure's corner.
UNCLIPPED: dict[str, Any] = {"clip_on": False, "in_layout": False}


def axes(ax: Axes | None, width: float, height: float) -> Axes:
    if ax is None:
        try:
            import matplotlib.pyplot as plt
        except ImportError as error:
            raise ImportError(
                'Plots need matplotlib: pip install "statsmodels-surrogate[plot]"'
            ) from error
        ax = plt.subplots(figsize=(width, height), layout="constrained")[1]
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def figure(ax: Axes) -> Figure:
    # The second step leads from a subfigure to the whole.
    return ax.figure.figure


def label(name: object, room: int, most: int) -> str:
    """Wrap a name to `most` lines of `room` characters. Draw it with ``parse_math=False``."""
    lines = wrap(visible(str(name)), room)
    if len(lines) > most:
        # The end is kept because that is where the levels of one factor differ.
        lines[most - 1 :] = ["…" + visible(str(name))[1 - room :]]
    return "\n".join(lines)


def legend(ax: Axes, handles: Sequence[Any], names: Sequence[str], lift: float = 0) -> None:
    """Put the legend `lift` points above the axes, clear of the data."""
    from matplotlib.transforms import offset_copy

    box = ax.legend(
        handles, ["?"] * len(names), loc="lower right", ncols=3, frameon=False, fontsize=9,
        bbox_to_anchor=(1, 1), columnspacing=1.2, handletextpad=0.4, borderaxespad=0.2,
        bbox_transform=offset_copy(ax.transAxes, figure(ax), y=lift, units="points"),
    )  # fmt: skip
    # Named afterwards, because legend() can drop a name that starts with an underscore.
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set(text=label(name, 30, 2), parse_math=False)


def padded(values: Array) -> tuple[float, float]:
    """The ends of an axis that shows the values and zero."""
    shown = np.r_[0, values]
    pad = 0.05 * (np.ptp(shown) or 1)
    return shown.min() - pad, shown.max() + pad


def not_estimable(frame: pd.DataFrame, effect: Effect) -> Array:
    """As `coefficients.not_estimable`, for limits on the scale that is published."""
    lower, upper = Scale(effect).forward(frame[effect.columns[1:]].to_numpy(float)).T
    pvalue = frame["pvalue"].to_numpy(float) if "pvalue" in frame else np.nan
    limits = pd.DataFrame({"ci_lower": lower, "ci_upper": upper, "pvalue": pvalue})
    return coefficients.not_estimable(limits)


@dataclass(frozen=True)
class Scale:
    """An axis on which coefficients are evenly spaced, and effects are printed."""

    effect: Effect

    def forward(self, effects: Any) -> Any:
        with np.errstate(divide="ignore"):
            return np.log(effects) if self.effect.is_ratio else effects

    def back(self, coef: Any) -> Any:
        return np.exp(coef) if self.effect.is_ratio else coef

    def span(self, coef: Array) -> tuple[float, float]:
        """The ends of an axis for a band: zero, and every coefficient that is not extreme."""
        widest = np.log(WIDEST_RATIO) if self.effect.is_ratio else np.inf
        return padded(coef[np.abs(coef) < widest])

    def draw(self, ax: Axes, low: float, high: float) -> None:
        """Span the coefficients from `low` to `high`, with a line at no effect."""
        low, high = self.back(low), self.back(high)
        ax.set(xscale="log" if self.effect.is_ratio else "linear", xlim=(low, high))
        self._mark(ax.xaxis, low, high)
        ax.axvline(self.back(0), **GUIDE)

    def draw_upright(self, ax: Axes, low: float, high: float) -> None:
        """As `draw`, on the vertical axis."""
        low, high = self.back(low), self.back(high)
        ax.set(yscale="log" if self.effect.is_ratio else "linear", ylim=(low, high))
        self._mark(ax.yaxis, low, high)
        ax.axhline(self.back(0), **GUIDE)

    def _mark(self, axis: Axis, low: float, high: float) -> None:
        """Plain numbers for ticks, between two effects."""
        from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

        decades = np.log10(high) - np.log10(low) if self.effect.is_ratio else 0
        ticks: Iterable[float]
        if decades < 0.8:
            ticks = MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(low, high)
        elif decades < 2.5:
            ticks = LogLocator(subs=(1, 2, 5), numticks=99).tick_values(low, high)
        else:
            ticks = 10.0 ** (np.ceil(decades / 6) * np.arange(-6, 7))
        inside = [tick for tick in ticks if low <= tick <= high]
        if self.effect.is_ratio and low < CLEAR_OF_ONE and min(inside, default=1) >= 1:
            # Even steps are far apart below 1 on a logarithmic axis, and may all miss that side.
            inside.insert(0, np.ceil(10 * low) / 10)
        axis.set_ticks(inside, [f"{tick:z,.8g}" for tick in inside])
        axis.set_minor_locator(NullLocator())
