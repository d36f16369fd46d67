"""The volcano plot of a screen."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..._equations.effects import Effect
from ..._typing import Array
from . import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_LABELS = 10


def volcano(
    frame: pd.DataFrame,
    effect: Effect,
    rejected: Array,
    threshold: float,
    threshold_label: str,
    ax: Axes | None = None,
) -> Figure:
    """Plot each term's effect against the strength of the evidence for it.

    Parameters
    ----------
    frame : DataFrame
        Indexed by term, with ``effect.columns`` and ``pvalue``. The ten smallest p-values are
        labelled. Points off the scale, such as p = 0, are triangles at its edge.
        Terms that are not estimable are counted in the legend, and not drawn.
    effect : Effect
        Names the axis, which is logarithmic for a ratio.
    rejected : ndarray of bool
        The terms to highlight.
    threshold : float
        The p-value at which to draw a line.
    threshold_label : str
        The name of that line in the legend.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Figure
    """
    unknown = canvas.not_estimable(frame, effect)
    known = frame[[effect.columns[0], "pvalue"]].notna().all(axis=1).to_numpy() & ~unknown
    frame, rejected = frame[known], np.asarray(rejected, bool)[known]
    scale = canvas.Scale(effect)
    coef = scale.forward(frame[effect.columns[0]].to_numpy(float))
    p = frame["pvalue"].to_numpy(float)
    ax = canvas.axes(ax, 8.5, 5.5)

    low, high = _limits(coef, rejected, effect)
    floor = min(p[p > 0].min(initial=0.01), threshold or 1)
    x = scale.back(np.clip(coef, low, high))
    y = np.where(p > 0, -np.log10(np.maximum(p, floor)), -1.1 * np.log10(floor))
    markers = np.select([p == 0, coef < low, coef > high], ["^", "<", ">"], "o")
    handles = []
    for chosen, colour, size in [(~rejected, "0.65", 3.5), (rejected, canvas.COLOURS[0], 5.5)]:
        for marker in "^<>o":
            at = chosen & (markers == marker)
            (points,) = ax.plot(x[at], y[at], marker, color=colour, ms=size, **canvas.UNCLIPPED)
        handles.append(points)
    names = [f"Not significant ({(~rejected).sum():,})", f"Significant ({rejected.sum():,})"]
    if threshold > 0:
        handles.append(ax.axhline(-np.log10(threshold), linestyle="--", **canvas.GUIDE))
        names.append(threshold_label)
    if unknown.any():
        handles += ax.plot([], [], linestyle="")
        names.append(f"Not estimable ({unknown.sum():,})")
    top = 1.06 * y.max(initial=-np.log10(floor))
    ax.set(ylim=(0, top), xlabel=effect.name, ylabel=r"$-\log_{10}$ p-value")

    # Labels stack in a margin on either side, where they cover neither points nor each other.
    best = np.argsort(p, kind="stable")[:MOST_LABELS]
    wide, tall = np.array(ax.bbox.size) * 72 / canvas.figure(ax).dpi
    margins = []
    for side, chosen in [(-1, best[coef[best] < 0]), (1, best[coef[best] >= 0])]:
        edge = scale.back(low if side < 0 else high)
        labels = [canvas.label(name, 24, 2) for name in frame.index[chosen]]
        longest = max((len(line) for label in labels for line in label.split("\n")), default=-4)
        margins.append(min(0.3, (20 + 5 * longest) / wide))
        step = (22 if "\n" in "".join(labels) else 13) / tall
        for i, label, level in zip(chosen, labels, _stack(y[chosen] / top, step), strict=True):
            ax.plot([x[i], edge], [y[i], level * top], color="0.7", linewidth=0.5, zorder=1)
            ax.annotate(
                label, (edge, level * top), (3 * side, 0), textcoords="offset points", fontsize=8,
                ha="left" if side > 0 else "right", va="center", parse_math=False,
                bbox={"color": ax.get_facecolor(), "pad": 0},
            )  # fmt: skip
    left, right = (high - low) * np.array(margins) / (1 - sum(margins))
    scale.draw(ax, low - left, high + right)
    canvas.legend(ax, handles, names)
    return canvas.figure(ax)


def _limits(coef: Array, rejected: Array, effect: Effect) -> tuple[float, float]:
    """The ends of the axis, as coefficients."""
    if not effect.is_ratio:
        return canvas.padded(coef[np.isfinite(coef)])
    # A wild estimate with no evidence behind it must not set the scale.
    sane = coef[(abs(coef) < np.log(100)) | (rejected & (abs(coef) < np.log(1e6)))]
    return sane.min(initial=-0.1) - 0.05, sane.max(initial=0.1) + 0.05


def _stack(levels: Array, step: float) -> Array:
    """Spread descending heights between 0 and 1 until they are `step` apart."""
    offsets = step * np.arange(len(levels))
    lowered = np.minimum.accumulate(np.minimum(levels, 1 - step / 2) + offsets) - offsets
    return np.maximum(lowered, offsets[::-1] + step / 2)
