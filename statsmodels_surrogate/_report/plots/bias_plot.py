"""An estimate and its interval against the value of an assumption."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..._equations.effects import Effect
from .. import phrases
from . import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

TITLES = {
    "overall": "In both groups",
    "exposed": "In the exposed",
    "unexposed": "In the unexposed",
    "opposite": "In the exposed; the reverse in the rest",
}


def panels(
    frames: Mapping[str, pd.DataFrame],
    tipping: pd.DataFrame,
    effect: Effect,
    alpha: float,
    term: str,
    across: str,
    ax: Axes | None,
) -> Figure:
    """Draw each scenario's frame, which is indexed by value, on one scale for the effect."""
    columns = 2 if len(frames) == 4 else len(frames)
    rows = len(frames) // columns
    first = canvas.axes(ax, 3.5 + 2 * columns, 1.5 + 2.4 * rows)
    figure = canvas.figure(first)
    grid = [first]
    if len(frames) > 1:
        first.remove()
        grid = list(figure.subplots(rows, columns, sharey=True).flat)

    scale = canvas.Scale(effect)
    low, high = scale.span(scale.forward(pd.concat(frames)[effect.columns].to_numpy(float)))
    keys: dict[str, Any] = {}
    for panel, (name, frame) in zip(grid, frames.items(), strict=True):
        scale.draw_upright(panel, low, high)
        keys |= _band(panel, frame, effect, scale.back(low), scale.back(high))
        for rank, value in enumerate(sorted(tipping.loc[tipping["scenario"] == name, "value"])):
            keys["Tipping point"] = _tipping_mark(panel, value, scale.back(0), rank)
        panel.set_title(TITLES[name], fontsize=10)
        panel.xaxis.set_major_formatter("{x:.0%}")
    first = grid[0]
    up = f"{canvas.label(term, 40, 2)}\n{phrases.heading(effect, alpha)}"
    if len(grid) == 1:
        first.set_xlabel(across)
        first.set_ylabel(up, parse_math=False)
    else:
        figure.supxlabel(across, fontsize=10)
        figure.supylabel(up, fontsize=10, parse_math=False, multialignment="center")
        for panel in grid:
            panel.spines[["top", "right"]].set_visible(False)
    canvas.legend(grid[columns - 1], list(keys.values()), list(keys), lift=18)
    return figure


def _band(ax: Axes, frame: pd.DataFrame, effect: Effect, low: float, high: float) -> dict[str, Any]:
    values = frame.index.to_numpy(float)
    estimate, lower, upper = frame[effect.columns].to_numpy(float).T
    colour = canvas.COLOURS[0]
    ax.fill_between(values, *np.clip([lower, upper], low, high), color=colour, alpha=0.15, lw=0)
    ax.plot(values, np.where(canvas.not_estimable(frame, effect), np.nan, estimate), color=colour)
    assumed = frame["is_assumed"].to_numpy()
    return {"As fitted": ax.plot(values[assumed], estimate[assumed], "o", color=colour)[0]}


def _tipping_mark(ax: Axes, value: float, null: float, rank: int) -> Any:
    """Neighbours may be close, so their labels go above and below the line in turn."""
    ax.axvline(value, linestyle=":", color=canvas.COLOURS[1])
    lift = -13 if rank % 2 else 6
    ax.annotate(f"{value:.0%}", (value, null), (5, lift), textcoords="offset points", fontsize=9)
    return ax.plot([value], [null], "D", color=canvas.COLOURS[1])[0]
