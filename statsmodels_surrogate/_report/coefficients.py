"""Tables of coefficients, and corrections for testing many at once."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri
from statsmodels.stats.multitest import multipletests, multitest_alias, multitest_methods_names

from .._inputs import options
from .._inputs.wording import unknown
from .._typing import Array

FORMATS = {"z": "z", "P>|z|": "pvalue", "P adj.": "pvalue", "eq. rev.": "count"}


def critical(alpha: float) -> float:
    return float(-ndtri(options.fraction(alpha, "alpha") / 2))


def two_sided(z: Array) -> Array:
    return 2 * ndtr(-np.abs(z))


def frame(names: Sequence[str], coef: Array, se: Array, alpha: float) -> pd.DataFrame:
    z, half = coef / se, critical(alpha) * se
    logs = np.array([coef, coef - half, coef + half])
    with np.errstate(over="ignore"):
        values = np.array([coef, se, z, two_sided(z), *logs[1:], *np.exp(logs)])
    columns = ["coef", "std_err", "z", "pvalue", "ci_lower", "ci_upper"]
    columns += ["odds_ratio", "or_lower", "or_upper"]
    return pd.DataFrame(values.T, list(names), columns)


def method_name(adjust: str) -> str:
    if not isinstance(adjust, str) or adjust.lower() not in multitest_alias:
        raise unknown(adjust, "a method of multipletests", multitest_methods_names)
    return str(multitest_methods_names[multitest_alias[adjust.lower()]])


def adjusted(table: pd.DataFrame, family: Array, adjust: str | None, alpha: float) -> pd.DataFrame:
    """Add ``pvalue_adjusted``, which is NaN outside the family."""
    if adjust is None:
        return table
    method_name(adjust)
    values, pvalues = np.full(len(table), np.nan), table["pvalue"].to_numpy()
    if (family := family & ~np.isnan(pvalues)).any():
        with np.errstate(divide="ignore"):  # Sidak's methods take log(1 - p)
            values[family] = multipletests(pvalues[family], alpha, adjust)[1]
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
    rejected, pvalues = (table["pvalue_adjusted"] <= alpha).to_numpy(), table["pvalue"].to_numpy()
    step_up = multitest_alias[adjust.lower()] == "fdr_bh"
    threshold = alpha * (max(rejected.sum(), 1) if step_up else 1) / len(table)
    lowest, highest = pvalues[rejected].max(initial=0), pvalues[~rejected].min(initial=1)
    label = f"{method_name(adjust)} at {100 * alpha:g}%"
    return rejected, float(np.clip(threshold, lowest, highest)), label


def limits(alpha: float) -> tuple[str, str]:
    return f"[{alpha / 2:.6g}", f"{1 - alpha / 2:.6g}]"


def printed(table: pd.DataFrame, alpha: float, exponentiate: bool) -> pd.DataFrame:
    """The columns that a summary shows, under statsmodels' headings."""
    lower, upper = limits(alpha)
    if exponentiate:
        headings = {"odds_ratio": "OR", "or_lower": lower, "or_upper": upper, "z": "z"}
    else:
        headings = {"coef": "coef", "std_err": "std err", "z": "z"}
    headings |= {"pvalue": "P>|z|", "pvalue_adjusted": "P adj."}
    headings |= {} if exponentiate else {"ci_lower": lower, "ci_upper": upper}
    headings |= {"equivalent_reviews": "eq. rev."}
    return table[[c for c in headings if c in table]].rename(columns=headings)
