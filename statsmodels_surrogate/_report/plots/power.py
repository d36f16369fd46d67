"""Power against the size of the review."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from . import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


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
    ax = canvas.axes(ax, 7, 4.5)
    handles = []
    for i, (_, power) in enumerate(curves.sort_index().items()):
        rank = curves.shape[1] - 1 - i
        handles += ax.plot(
            power.index, power.to_numpy(float), "--" if rank else "-", linewidth=2, clip_on=False,
            color=canvas.COLOURS[rank % len(canvas.COLOURS)], marker="o" if len(power) < 10 else "",
        )  # fmt: skip
    ax.axhline(0.8, **canvas.GUIDE)
    handles.append(ax.axvline(reviewed, linestyle=":", color="0.3"))
    ax.set(ylim=(0, 1), xlabel="Charts reviewed", ylabel="Power")
    ax.locator_params(axis="x", integer=True)
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.yaxis.set_major_formatter("{x:.0%}")
    ax.set_title(canvas.label(title, 64, 3), parse_math=False, pad=30, fontsize=11)
    canvas.legend(ax, handles, [*curves, f"Reviewed so far ({reviewed:,})"])
    return canvas.figure(ax)
