"""Tables of coefficients."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from .._analyses.coefficients import columns, method
from .._equations.effects import Effect
from .._inference.curves import Curves
from .._inference.multiplicity import GUIDED, METHODS
from .._typing import Array

FORMATS = {"z": "z", "P>|z|": "pvalue", "P adj.": "pvalue", "weight": "z", "eq. rev.": "count"}
NOT_ESTIMABLE = "not estimable"
GUIDED_NOTE = (
    "weight: the term's share of the error budget, against 1 for an even share. It comes from "
    "the surrogates' regression on the whole cohort; the test itself still rests on the charts."
)


def frame(
    names: Sequence[str], curves: Curves, effect: Effect, alpha: float, **more: Array
) -> pd.DataFrame:
    found = columns(curves, effect, alpha) | more
    return pd.DataFrame(np.array(list(found.values())).T, list(names), list(found))


def not_estimable(table: pd.DataFrame) -> Array:
    """The rows whose interval is open at both ends."""
    limits = table[["ci_lower", "ci_upper"]].to_numpy()
    return np.isinf(limits).all(axis=1) & (table["pvalue"].to_numpy() == 1)


def adjustment_note(table: pd.DataFrame, adjust: str | None) -> list[str]:
    if adjust is None:
        return []
    name = method(adjust)
    tests = int(table["pvalue_adjusted"].notna().sum())
    note = f"P adj.: {METHODS[name]}, over {tests:,} tests."
    note += " The intercept is not one of them." * (tests < len(table))
    return [note, GUIDED_NOTE] if name == GUIDED else [note]


def rule(adjust: str, alpha: float) -> str:
    return f"{METHODS[method(adjust)]} at {100 * alpha:g}%"


def limits(alpha: float) -> tuple[str, str]:
    return f"[{alpha / 2:.6g}", f"{1 - alpha / 2:.6g}]"


def printed(table: pd.DataFrame, effect: Effect, alpha: float, exponentiate: bool) -> pd.DataFrame:
    """The columns that a summary shows, under statsmodels' headings."""
    exponentiate = exponentiate and effect.is_ratio
    if exponentiate:
        headings = dict(zip(effect.columns, [effect.abbreviation, *limits(alpha)], strict=True))
    else:
        headings = {"coef": "coef", "std_err": "std err"}
    headings |= {"z": "z", "pvalue": "P>|z|", "pvalue_adjusted": "P adj.", "weight": "weight"}
    if not exponentiate:
        headings |= zip(["ci_lower", "ci_upper"], limits(alpha), strict=True)
    headings |= {"equivalent_reviews": "eq. rev."}
    shown = table[[c for c in headings if c in table]].rename(columns=headings)
    if (unknown_rows := not_estimable(table)).any():
        shown = shown.astype(object)
        shown.iloc[unknown_rows] = None
        shown.iloc[unknown_rows, 0] = NOT_ESTIMABLE
    return shown
