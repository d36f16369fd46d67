"""Tables of coefficients."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from .._equations.effects import Effect
from .._inference import multiplicity
from .._inference.curves import Curves, two_sided
from .._inputs import options
from .._inputs.wording import unknown
from .._typing import Array

FORMATS = {"z": "z", "P>|z|": "pvalue", "P adj.": "pvalue", "eq. rev.": "count"}
NOT_ESTIMABLE = "not estimable"


def frame(
    names: Sequence[str], curves: Curves, effect: Effect, alpha: float, **more: Array
) -> pd.DataFrame:
    lower, upper = curves.limits(options.fraction(alpha, "alpha")).T
    z = curves.z()
    columns = {"coef": curves.estimate, "std_err": curves.bse, "z": z, "pvalue": two_sided(z)}
    columns |= {"ci_lower": lower, "ci_upper": upper}
    if effect.is_ratio:
        with np.errstate(over="ignore"):
            columns |= zip(effect.columns, np.exp([curves.estimate, lower, upper]), strict=True)
    columns |= more
    return pd.DataFrame(np.array(list(columns.values())).T, list(names), list(columns))


def not_estimable(table: pd.DataFrame) -> Array:
    """The rows whose interval is open at both ends."""
    limits = table[["ci_lower", "ci_upper"]].to_numpy()
    return np.isinf(limits).all(axis=1) & (table["pvalue"].to_numpy() == 1)


def method_name(adjust: str) -> str:
    if not isinstance(adjust, str) or adjust.lower() not in multiplicity.METHODS:
        raise unknown(adjust, "a method of multipletests", multiplicity.METHODS)
    return str(multiplicity.METHODS[adjust.lower()])


def adjusted(table: pd.DataFrame, family: Array, adjust: str | None, alpha: float) -> pd.DataFrame:
    """Add ``pvalue_adjusted``, which is NaN outside the family."""
    if adjust is None:
        return table
    method_name(adjust)
    values = multiplicity.adjusted(table["pvalue"].to_numpy(), family, adjust, alpha)
    return table.assign(pvalue_adjusted=values)


def adjustment_note(table: pd.DataFrame, adjust: str | None) -> list[str]:
    if adjust is None:
        return []
    tests = table["pvalue_adjusted"].notna().sum()
    return [
        f"P adj.: {method_name(adjust)}, over {tests:,} tests. The intercept is not one of them."
    ]


def discoveries(table: pd.DataFrame, adjust: str, alpha: float) -> tuple[Array, float, str]:
    """Which rows are rejected, a raw p-value that parts them from the rest, and its label."""
    rejected = (table["pvalue_adjusted"] <= alpha).to_numpy()
    threshold = multiplicity.threshold(table["pvalue"].to_numpy(), rejected, adjust, alpha)
    return rejected, threshold, f"{method_name(adjust)} at {100 * alpha:g}%"


def limits(alpha: float) -> tuple[str, str]:
    return f"[{alpha / 2:.6g}", f"{1 - alpha / 2:.6g}]"


def printed(table: pd.DataFrame, effect: Effect, alpha: float, exponentiate: bool) -> pd.DataFrame:
    """The columns that a summary shows, under statsmodels' headings."""
    exponentiate = exponentiate and effect.is_ratio
    if exponentiate:
        headings = dict(zip(effect.columns, [effect.abbreviation, *limits(alpha)], strict=True))
    else:
        headings = {"coef": "coef", "std_err": "std err"}
    headings |= {"z": "z", "pvalue": "P>|z|", "pvalue_adjusted": "P adj."}
    if not exponentiate:
        headings |= zip(["ci_lower", "ci_upper"], limits(alpha), strict=True)
    headings |= {"equivalent_reviews": "eq. rev."}
    shown = table[[c for c in headings if c in table]].rename(columns=headings)
    if (unknown_rows := not_estimable(table)).any():
        shown = shown.astype(object)
        shown.iloc[unknown_rows] = None
        shown.iloc[unknown_rows, 0] = NOT_ESTIMABLE
    return shown
