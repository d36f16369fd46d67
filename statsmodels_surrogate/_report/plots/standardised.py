"""Dose-response curves, and forests of standardised risks."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..._analyses.standardisation import Means
from ..._equations.effects import Effect
from ..._inputs.captions import Captions
from ...exceptions import InputError
from .. import phrases
from . import canvas
from .forest_plot import subgroups

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

LINES = ("-", "--", ":")


def _effect(means: Means, which: str) -> Effect:
    if which == means.kind:
        return Effect(which, f"Standardized {means.title.lower()}", "", is_ratio=False)
    return Effect(which, f"{means.title} {which}", "R", is_ratio=which == "ratio")


def _names(captions: Captions, variables: list[str]) -> str:
    return ", ".join(map(captions.column, variables))


def _add_test(ax: Axes, pvalue: float, lift: float) -> None:
    if not np.isnan(pvalue):
        text = phrases.tested("", pvalue).replace("P", "P for interaction")
        ax.set_title(text, loc="left", fontsize=9, pad=lift)


def forest(
    frame: pd.DataFrame,
    means: Means,
    which: str,
    pvalue: float,
    alpha: float,
    captions: Captions,
    ax: Axes | None,
) -> Figure:
    """Plot one kind of row; `frame` is indexed by group and value."""
    variable = captions.column(means.variable)
    against = f" vs {captions.level([means.variable], means.values[0])}" * (which != means.kind)
    rows = []
    for group, value in frame.index:
        level = captions.level([means.variable], value) + against
        subgroup = captions.level(means.by, group)
        if not means.by:
            rows.append((variable, level))
        elif len(frame) == len(means.groups):
            rows.append((_names(captions, means.by), subgroup))
        else:
            rows.append((f"{_names(captions, means.by)}: {subgroup}", f"{variable}: {level}"))
    shown = frame.set_axis(pd.MultiIndex.from_tuples(rows))
    ax = canvas.axes(ax, 8, 1.4 + 0.26 * (len(rows) + len({name for name, _ in rows})))
    _add_test(ax, pvalue, 6)
    return subgroups(shown, _effect(means, which), alpha, ax)


def curves(
    frame: pd.DataFrame,
    means: Means,
    which: str,
    pvalue: float,
    alpha: float,
    captions: Captions,
    ax: Axes | None,
) -> Figure:
    """Plot a line and a band for each group. An open band runs to the edge of the axes."""
    if len(means.groups) > (most := len(LINES) * len(canvas.COLOURS)):
        raise InputError(f"At most {most} curves can be told apart. Merge some groups of by=.")
    effect = _effect(means, which)
    scale = canvas.Scale(effect)
    block = frame[["estimate", "ci_lower", "ci_upper"]].to_numpy(float)
    block = scale.forward(block).reshape(len(means.groups), -1, 3)
    if which != means.kind:  # the reference, compared with itself
        block = np.concatenate([np.zeros((len(block), 1, 3)), block], axis=1)
    low, high = scale.span(block)
    if which == means.kind and not ((finite := block[np.isfinite(block)]) < 0).any():
        low = 0 if np.isfinite(means.bounds[0]) else 2 * finite.min() - high
    order = np.argsort(means.values)
    x = np.array(means.values, float)[order]
    ax = canvas.axes(ax, 7, 4.5)
    handles = []
    for i, rows in enumerate(block):
        estimate, lower, upper = scale.back(rows[order].clip(low, high)).T
        line, colour = divmod(i, len(canvas.COLOURS))
        ax.fill_between(x, lower, upper, color=canvas.COLOURS[colour], alpha=0.18, linewidth=0)
        handles += ax.plot(x, estimate, LINES[line], color=canvas.COLOURS[colour], linewidth=2)
    if which == means.kind:
        ax.set_ylim(low, high)
    else:
        scale.draw_upright(ax, low, high)
    ax.set_xlim(x[0], x[-1])
    ax.set_xlabel(canvas.label(captions.column(means.variable), 70, 2), parse_math=False)
    ax.set_ylabel(phrases.heading(effect, alpha), parse_math=False)
    if means.by:
        by = _names(captions, means.by)
        canvas.legend(ax, handles, [f"{by}: {captions.level(means.by, g)}" for g in means.groups])
        _add_test(ax, pvalue, 8 + 14 * np.ceil(len(handles) / 3))
    return canvas.figure(ax)
