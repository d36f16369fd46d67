"""Forest, volcano and power plots. matplotlib is imported only when one is drawn."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .._typing import Array
from ..exceptions import InputError
from .layout import visible, wrap

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_TERMS = 150
MOST_LABELS = 10
# Safe for colour blindness and distinct in greyscale; the headline comes first.
_COLOURS = ("#004a77", "#e69f00", "#8c8c8c", "#009e73")
_MARKERS = ("o", "s", "D", "v")
_GUIDE: dict[str, Any] = {"color": "0.45", "linewidth": 0.8, "zorder": 1}
# An unclipped line with no points would otherwise pull the layout towards the figure's corner.
_UNCLIPPED: dict[str, Any] = {"clip_on": False, "in_layout": False}


def forest(analyses: Mapping[str, pd.DataFrame], alpha: float, ax: Axes | None = None) -> Figure:
    """Plot odds ratios with their confidence intervals, one row per term.

    Parameters
    ----------
    analyses : mapping of str to DataFrame
        Frames indexed by term, with ``odds_ratio``, ``or_lower`` and ``or_upper``. The last
        is drawn most prominently. An interval that runs off the axis ends in an arrow.
    alpha : float
        One minus the level of the intervals.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Figure
    """
    # Numbering repeats of a name gives each of them its own row.
    keys = [
        list(zip(frame.index, frame.groupby(frame.index.factorize()[0]).cumcount(), strict=True))
        for frame in analyses.values()
    ]
    terms = dict.fromkeys(key for some in reversed(keys) for key in some)
    rows = {key: row for row, key in enumerate(terms)}
    if not rows:
        raise InputError("There are no terms to plot.")
    if len(rows) > MOST_TERMS:
        raise InputError(
            f"A forest plot of {len(rows):,} terms would be unreadable. Pass terms= to choose "
            f"at most {MOST_TERMS}, or use plot_volcano()."
        )
    labels = [_label(name, 30, 4) for name, _ in rows]
    depth = max(label.count("\n") + 1 for label in labels)
    pitch = max(0.12 + 0.11 * len(analyses), 0.06 + 0.16 * depth)
    ax = _axes(ax, 7.5, 1.3 + pitch * len(rows))

    columns = ["odds_ratio", "or_lower", "or_upper"]
    values = [frame[columns].to_numpy(float) for frame in analyses.values()]
    low, high = _forest_limits(np.vstack(values))
    handles = []
    for i, (some, block) in enumerate(zip(keys, values, strict=True)):
        rank = len(analyses) - 1 - i
        colour = _COLOURS[rank % len(_COLOURS)]
        y = np.array([rows[key] for key in some]) + 0.75 * ((i + 0.5) / len(analyses) - 0.5)
        known = ~np.isnan(block[:, 0])
        y, (ratio, lower, upper) = y[known], block[known].T
        ends = np.clip([lower, upper], low, high)
        ax.hlines(y, *ends, color=colour, linewidth=1.2 if rank else 2.2)
        style: dict[str, Any] = {"color": colour, "linestyle": "", "markersize": 4.5 if rank else 6}
        ax.plot(ends[0][lower < low], y[lower < low], marker="<", **_UNCLIPPED, **style)
        ax.plot(ends[1][upper > high], y[upper > high], marker=">", **_UNCLIPPED, **style)
        shown = (low <= ratio) & (ratio <= high)
        handles += ax.plot(ratio[shown], y[shown], marker=_MARKERS[rank % len(_MARKERS)], **style)

    for row in range(1, len(rows), 2):
        ax.axhspan(row - 0.5, row + 0.5, color="0.5", alpha=0.08, linewidth=0, zorder=0)
    _odds_axis(ax, low, high)
    ax.set_xlabel(f"Odds ratio ({100 * (1 - alpha):g}% confidence interval)")
    ax.set_yticks(range(len(rows)), labels, parse_math=False, fontsize=9)
    ax.set_ylim(len(rows) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0, pad=6)
    ax.tick_params(axis="x", top=len(rows) > 30, labeltop=len(rows) > 30)
    if len(analyses) > 1:
        _legend(ax, handles, list(analyses), lift=18 * (len(rows) > 30))
    return _figure(ax)


def volcano(
    frame: pd.DataFrame,
    rejected: Array,
    threshold: float,
    threshold_label: str,
    ax: Axes | None = None,
) -> Figure:
    """Plot each term's odds ratio against the strength of the evidence for it.

    Parameters
    ----------
    frame : DataFrame
        Indexed by term, with ``odds_ratio`` and ``pvalue``. The ten smallest p-values are
        labelled. Points off the scale, such as p = 0, are triangles at its edge.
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
    known = frame[["odds_ratio", "pvalue"]].notna().all(axis=1).to_numpy()
    frame, rejected = frame[known], np.asarray(rejected, bool)[known]
    ratio, p = frame["odds_ratio"].to_numpy(float), frame["pvalue"].to_numpy(float)
    ax = _axes(ax, 8.5, 5.5)

    # A wild estimate with no evidence behind it must not set the scale.
    sane = ratio[(abs(_log(ratio)) < np.log(100)) | (rejected & (abs(_log(ratio)) < np.log(1e6)))]
    low, high = sane.min(initial=0.9) / 1.05, sane.max(initial=1.1) * 1.05
    floor = min(p[p > 0].min(initial=0.01), threshold or 1)
    x = np.clip(ratio, low, high)
    y = np.where(p > 0, -np.log10(np.maximum(p, floor)), -1.1 * np.log10(floor))
    markers = np.select([p == 0, ratio < low, ratio > high], ["^", "<", ">"], "o")
    handles = []
    for chosen, colour, size in [(~rejected, "0.65", 3.5), (rejected, _COLOURS[0], 5.5)]:
        for marker in "^<>o":
            at = chosen & (markers == marker)
            (points,) = ax.plot(x[at], y[at], marker, color=colour, ms=size, **_UNCLIPPED)
        handles.append(points)
    names = [f"Not significant ({(~rejected).sum():,})", f"Significant ({rejected.sum():,})"]
    if threshold > 0:
        handles.append(ax.axhline(-np.log10(threshold), linestyle="--", **_GUIDE))
        names.append(threshold_label)
    top = 1.06 * y.max(initial=-np.log10(floor))
    ax.set(ylim=(0, top), xlabel="Odds ratio", ylabel=r"$-\log_{10}$ p-value")

    # Labels stack in a margin on either side, where they cover neither points nor each other.
    best = np.argsort(p, kind="stable")[:MOST_LABELS]
    wide, tall = np.array(ax.bbox.size) * 72 / _figure(ax).dpi
    margins = []
    for side, edge, chosen in [(-1, low, best[x[best] < 1]), (1, high, best[x[best] >= 1])]:
        labels = [_label(name, 24, 2) for name in frame.index[chosen]]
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
    left, right = (high / low) ** (np.array(margins) / (1 - sum(margins)))
    _odds_axis(ax, low / left, high * right)
    _legend(ax, handles, names)
    return _figure(ax)


def power_curve(curves: pd.DataFrame, title: str, reviewed: int, ax: Axes | None = None) -> Figure:
    """Plot power against the number of charts reviewed.

    Parameters
    ----------
    curves : DataFrame
        Power from 0 to 1, indexed by charts reviewed, with one column per design.
    title : str
        Printed above the plot.
    reviewed : int
        Charts read so far, marked by a vertical line.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Figure
    """
    ax = _axes(ax, 7, 4.5)
    handles = []
    for i, (_, power) in enumerate(curves.sort_index().items()):
        rank = curves.shape[1] - 1 - i
        handles += ax.plot(
            power.index, power.to_numpy(float), "--" if rank else "-", linewidth=2, clip_on=False,
            color=_COLOURS[rank % len(_COLOURS)], marker="o" if len(power) < 10 else "",
        )  # fmt: skip
    ax.axhline(0.8, **_GUIDE)
    handles.append(ax.axvline(reviewed, linestyle=":", color="0.3"))
    ax.set(ylim=(0, 1), xlabel="Charts reviewed", ylabel="Power")
    ax.locator_params(axis="x", integer=True)
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.yaxis.set_major_formatter("{x:.0%}")
    ax.set_title(_label(title, 64, 3), parse_math=False, pad=30, fontsize=11)
    _legend(ax, handles, [*curves, f"Reviewed so far ({reviewed:,})"])
    return _figure(ax)


def _axes(ax: Axes | None, width: float, height: float) -> Axes:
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


def _figure(ax: Axes) -> Figure:
    # The second step leads from a subfigure to the whole.
    return ax.figure.figure


def _label(name: object, room: int, most: int) -> str:
    lines = wrap(visible(str(name)), room)
    if len(lines) > most:
        # The end is kept because that is where the levels of one factor differ.
        lines[most - 1 :] = ["…" + visible(str(name))[1 - room :]]
    return "\n".join(lines)


def _legend(ax: Axes, handles: Sequence[Any], names: Sequence[str], lift: float = 0) -> None:
    """Put the legend `lift` points above the axes, clear of the data."""
    from matplotlib.transforms import offset_copy

    legend = ax.legend(
        handles, ["?"] * len(names), loc="lower right", ncols=3, frameon=False, fontsize=9,
        bbox_to_anchor=(1, 1), columnspacing=1.2, handletextpad=0.4, borderaxespad=0.2,
        bbox_transform=offset_copy(ax.transAxes, _figure(ax), y=lift, units="points"),
    )  # fmt: skip
    # Named afterwards, because legend() can drop a name that starts with an underscore.
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=_label(name, 30, 2), parse_math=False)


def _log(ratio: Array) -> Array:
    return np.log(np.clip(ratio, 1e-300, 1e300))


def _forest_limits(values: Array) -> tuple[float, float]:
    """Span 1 and every interval except those far wider than the rest."""
    logs = _log(values)
    spans = logs[:, 2] - logs[:, 1]
    sane = (spans < np.log(1e4)) & (abs(logs) < np.log(1e8)).all(axis=1)
    if not sane.any():
        return 0.01, 100
    sane &= spans <= max(np.log(20), 5 * np.median(spans[sane]))
    shown = np.r_[0, logs[sane].ravel(), logs[abs(logs[:, 0]) < np.log(100), 0]]
    pad = max(0.05 * np.ptp(shown), 1e-4)
    return np.exp(shown.min() - pad), np.exp(shown.max() + pad)


def _odds_axis(ax: Axes, low: float, high: float) -> None:
    from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

    ax.set(xscale="log", xlim=(low, high))
    decades = np.log10(high / low)
    if decades < 0.8:
        ticks = MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(low, high)
    elif decades < 3:
        ticks = LogLocator(subs=(1, 2, 5), numticks=99).tick_values(low, high)
    else:
        ticks = 10.0 ** (np.ceil(decades / 6) * np.arange(-6, 7))
    inside = [tick for tick in ticks if low <= tick <= high]
    ax.set_xticks(inside, [f"{tick:,g}" for tick in inside])
    ax.xaxis.set_minor_locator(NullLocator())
    ax.axvline(1, **_GUIDE)


def _stack(levels: Array, step: float) -> Array:
    """Spread descending heights between 0 and 1 until they are `step` apart."""
    offsets = step * np.arange(len(levels))
    lowered = np.minimum.accumulate(np.minimum(levels, 1 - step / 2) + offsets) - offsets
    return np.maximum(lowered, offsets[::-1] + step / 2)
