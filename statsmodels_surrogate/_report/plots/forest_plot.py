"""Forest plots, with the numbers alongside."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..._equations.effects import Effect
from ..._typing import Array
from ...exceptions import InputError
from .. import phrases
from . import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_TERMS = 150
OPEN_END = 0.2  # of the axis
INDENT = "    "
#: A variable, its level or "", and the number of earlier rows of that name.
Key = tuple[str, str, Hashable]


def forest(
    analyses: Mapping[str, pd.DataFrame], effect: Effect, alpha: float, ax: Axes | None = None
) -> Figure:
    """Plot effects with their confidence intervals, one row per term.

    An interval that runs off the axis ends in an arrow, which is hollow if it has no limit.

    Parameters
    ----------
    analyses : mapping of str to DataFrame
        Frames with ``effect.columns`` and ``pvalue``. The last is drawn most prominently. They
        are indexed by name, or by variable and level, and then a level other than "" is indented
        under its variable. Text in a column ``note`` is printed in place of a row's numbers.
    effect : Effect
        Names the axis, which is logarithmic for a ratio.
    alpha : float
        One minus the level of the intervals.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Figure
    """
    keys = [_keys(frame) for frame in analyses.values()]
    terms = list(dict.fromkeys(key for some in reversed(keys) for key in some))
    if not terms:
        raise InputError("There are no terms to plot.")
    if len(terms) > MOST_TERMS:
        raise InputError(
            f"A forest plot of {len(terms):,} terms would be unreadable. Pass terms= to choose "
            f"at most {MOST_TERMS}, or use plot_volcano()."
        )
    labels, rows = _lines(terms)
    depth = max(label.count("\n") + 1 for label in labels)
    pitch = max(0.09 + 0.15 * len(analyses), 0.06 + 0.16 * depth)
    ax = canvas.axes(ax, 8, 1.3 + pitch * len(labels))

    scale = canvas.Scale(effect)
    blocks = [_coefficients(frame, scale) for frame in analyses.values()]
    low, high = _limits(np.vstack(blocks), effect)
    handles = []
    for i, (frame, some, block) in enumerate(zip(analyses.values(), keys, blocks, strict=True)):
        rank = len(analyses) - 1 - i
        # A note, such as "Reference", speaks for every analysis, and so is centred.
        shift = 0.85 * ((i + 0.5) / len(analyses) - 0.5) * (_notes(frame) == "")
        y = np.array([rows[key] for key in some]) + shift
        handles.append(_intervals(ax, scale, y, block, (low, high), rank))
        for height, text in zip(y, _numbers(frame, effect), strict=True):
            _alongside(ax, text, height, size=8 if rank else 9, color="0.35" if rank else "black")

    _shade(ax, labels)
    scale.draw(ax, low, high)
    ax.set_xlabel(f"{effect.name} ({100 * (1 - alpha):g}% confidence interval)", parse_math=False)
    ax.set_ylim(len(labels) - 0.5, -0.5)
    _name_rows(ax, labels)
    tall = len(labels) > 30
    ax.tick_params(axis="x", top=tall, labeltop=tall)
    if len(analyses) > 1:
        canvas.legend(ax, handles, list(analyses), lift=18 * tall)
    return canvas.figure(ax)


def subgroups(frame: pd.DataFrame, effect: Effect, alpha: float, ax: Axes | None = None) -> Figure:
    """Plot one effect in each subgroup.

    `frame` is indexed as for `forest`, such as ``("Sex", "Female")`` and ``("All", "")``. It has
    ``estimate``, ``ci_lower``, ``ci_upper`` and ``pvalue``; ratios are given as ratios.
    """
    names = dict(zip(["estimate", "ci_lower", "ci_upper"], effect.columns, strict=True))
    return forest({"": frame.rename(columns=names)}, effect, alpha, ax)


def _keys(frame: pd.DataFrame) -> list[Key]:
    names = frame.index if frame.index.nlevels == 2 else [(name, "") for name in frame.index]
    # Numbering repeats of a name gives each of them its own row.
    repeats = frame.groupby(frame.index.factorize()[0]).cumcount()
    return [(str(name), str(level), k) for (name, level), k in zip(names, repeats, strict=True)]


def _lines(terms: Sequence[Key]) -> tuple[list[str], dict[Key, int]]:
    """The label of every line, headings included, and the line of each term."""
    labels: list[str] = []
    rows = {}
    above = None
    for key in terms:
        name, level, _ = key
        if not level or name != above:
            labels.append(canvas.label(name, 34, 4))
        if level:
            labels.append(INDENT + canvas.label(level, 30, 4).replace("\n", "\n" + INDENT))
        rows[key] = len(labels) - 1
        above = name
    return labels, rows


def _coefficients(frame: pd.DataFrame, scale: canvas.Scale) -> Array:
    """Each estimate and its limits; NaN where there is nothing to draw."""
    block = scale.forward(frame[scale.effect.columns].to_numpy(float))
    return np.where(canvas.not_estimable(frame, scale.effect)[:, None], np.nan, block)


def _notes(frame: pd.DataFrame) -> Array:
    return frame["note"].fillna("").to_numpy(str) if "note" in frame else np.full(len(frame), "")


def _numbers(frame: pd.DataFrame, effect: Effect) -> list[str]:
    notes = _notes(frame).tolist()
    texts = phrases.intervals(frame, effect, canvas.not_estimable(frame, effect))
    return [note or phrases.with_minus(text) for note, text in zip(notes, texts, strict=True)]


def _intervals(
    ax: Axes, scale: canvas.Scale, y: Array, block: Array, span: tuple[float, float], rank: int
) -> Any:
    """Draw one analysis, and return its handle for the legend."""
    low, high = span
    coef, lower, upper = block.T
    colour = canvas.COLOURS[rank % len(canvas.COLOURS)]
    known = ~np.isnan(block).any(axis=1)
    ends = scale.back(np.clip([lower, upper], low, high))
    ax.hlines(y[known], *ends[:, known], color=colour, linewidth=1.2 if rank else 2.2)
    style: dict[str, Any] = {"color": colour, "linestyle": "", "markersize": 4.5 if rank else 6}
    for end, limit, off, arrow in [(0, lower, lower < low, "<"), (1, upper, upper > high, ">")]:
        for at, face in [(off & np.isfinite(limit), colour), (off & np.isinf(limit), "white")]:
            ax.plot(ends[end, at], y[at], marker=arrow, mfc=face, **canvas.UNCLIPPED, **style)
    shown = (low <= coef) & (coef <= high)
    marker = canvas.MARKERS[rank % len(canvas.MARKERS)]
    # An estimate without an interval is a reference level.
    fixed = shown & ~known
    ax.plot(scale.back(coef[fixed]), y[fixed], marker=marker, mfc="white", **style)
    return ax.plot(scale.back(coef[shown & known]), y[shown & known], marker=marker, **style)[0]


def _alongside(ax: Axes, text: str, height: float, **style: Any) -> None:
    if text:
        ax.annotate(
            text, (1, height), (10, 0), xycoords=("axes fraction", "data"), va="center",
            textcoords="offset points", annotation_clip=False, parse_math=False, **style,
        )  # fmt: skip


def _shade(ax: Axes, labels: Sequence[str]) -> None:
    """Shade every other variable, with its levels."""
    starts = [row for row, label in enumerate(labels) if not label.startswith(INDENT)]
    for start, stop in zip(starts[1::2], [*starts, len(labels)][2::2], strict=False):
        ax.axhspan(start - 0.5, stop - 0.5, color="0.5", alpha=0.08, linewidth=0, zorder=0)


def _name_rows(ax: Axes, labels: Sequence[str]) -> None:
    """Align the labels on the left, so that indents show."""
    ax.set_yticks(range(len(labels)), labels, parse_math=False, fontsize=9, ha="left")
    widest = max(label.get_window_extent().width for label in ax.get_yticklabels())
    ax.tick_params(axis="y", length=0, pad=10 + 1.04 * 72 * widest / canvas.figure(ax).dpi)


def _limits(block: Array, effect: Effect) -> tuple[float, float]:
    """Span no effect and every interval, except those far wider than the rest."""
    finite = np.where(np.isfinite(block), block, np.nan)
    # An open interval is measured by the side that it has.
    spans = np.fmax.reduce(finite, axis=1) - np.fmin.reduce(finite, axis=1)
    sane = spans > 0
    if effect.is_ratio:
        sane &= (spans < np.log(1e4)) & ~(abs(finite) > np.log(1e8)).any(axis=1)
        if not sane.any():
            return np.log(0.01), np.log(100)
        sane &= spans <= max(np.log(20), 5 * np.median(spans[sane]))
    near = abs(finite[:, 0]) < (np.log(100) if effect.is_ratio else np.inf)
    shown = np.r_[finite[sane].ravel(), finite[near, 0]]
    low, high = canvas.padded(shown[~np.isnan(shown)])
    # An open end needs room to run, or it would pass for a short one.
    room = OPEN_END * (high - low)
    return low - room * np.isinf(block[:, 1]).any(), high + room * np.isinf(block[:, 2]).any()
