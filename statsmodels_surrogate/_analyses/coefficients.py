"""The numbers in a table of coefficients, and the discoveries among them."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from .._equations.effects import Effect
from .._inference import multiplicity
from .._inference.curves import Curves, two_sided
from .._inference.multiplicity import GUIDED, METHODS, Guide
from .._inputs import options
from .._inputs.wording import unknown
from .._typing import Array


def columns(curves: Curves, effect: Effect, alpha: float) -> dict[str, Array]:
    """Each estimate with its test and limits, and again as a ratio if it is the log of one."""
    limits = curves.limits(options.fraction(alpha, "alpha"))
    z = curves.z()
    found = {
        "coef": curves.estimate,
        "std_err": curves.bse,
        "z": z,
        "pvalue": two_sided(z),
        "ci_lower": limits[:, 0],
        "ci_upper": limits[:, 1],
    }
    if effect.is_ratio:
        with np.errstate(over="ignore"):
            found |= zip(effect.columns, np.exp([curves.estimate, *limits.T]), strict=True)
    return found


def method(adjust: str) -> str:
    """The user's name for a correction, checked."""
    if not isinstance(adjust, str) or adjust.lower() not in METHODS:
        raise unknown(adjust, f"{GUIDED!r} or a method of multipletests", METHODS)
    return adjust.lower()


def adjusted(
    table: pd.DataFrame, family: Array, adjust: str | None, alpha: float, guide: Callable[[], Guide]
) -> pd.DataFrame:
    """Add ``pvalue_adjusted``, and the guided rule's ``weight``; both are NaN outside the family.

    ``guide`` gives the guide to the table's rows, and is called only if the method needs it.
    """
    alpha = options.fraction(alpha, "alpha")
    if adjust is None:
        return table
    name = method(adjust)
    pvalues = table["pvalue"].to_numpy()
    tested = family & ~np.isnan(pvalues)
    corrected = np.full(len(table), np.nan)
    if name != GUIDED:
        if tested.any():
            corrected[tested] = multiplicity.adjusted(pvalues[tested], name, alpha)
        return table.assign(pvalue_adjusted=corrected)
    weight = np.full(len(table), np.nan)
    z = table["z"].to_numpy()
    corrected[tested], weight[tested] = multiplicity.guided(z[tested], guide()[tested])
    return table.assign(pvalue_adjusted=corrected, weight=weight)


def discoveries(table: pd.DataFrame, adjust: str, alpha: float) -> tuple[Array, float]:
    """Which rows are rejected, and a raw p-value that parts them from the rest (0 if none does)."""
    name = method(adjust)
    rejected = (table["pvalue_adjusted"] <= alpha).to_numpy()
    return rejected, multiplicity.threshold(table["pvalue"].to_numpy(), rejected, name, alpha)
