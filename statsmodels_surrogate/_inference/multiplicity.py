"""Corrections for testing many coefficients at once."""

from __future__ import annotations

import numpy as np
from statsmodels.stats.multitest import multipletests, multitest_alias, multitest_methods_names

from .._typing import Array

#: Every name that ``adjust=`` takes, with the name to print.
METHODS = {alias: multitest_methods_names[method] for alias, method in multitest_alias.items()}


def adjusted(pvalues: Array, family: Array, method: str, alpha: float) -> Array:
    """Adjusted p-values, which are NaN outside the family."""
    values = np.full(len(pvalues), np.nan)
    if (family := family & ~np.isnan(pvalues)).any():
        with np.errstate(divide="ignore"):  # Sidak's methods take log(1 - p)
            values[family] = multipletests(pvalues[family], alpha, method)[1]
    return values


def threshold(pvalues: Array, rejected: Array, method: str, alpha: float) -> float:
    """A raw p-value that parts the rejected from the rest."""
    step_up = multitest_alias[method.lower()] == "fdr_bh"
    nominal = alpha * (max(rejected.sum(), 1) if step_up else 1) / len(pvalues)
    lowest, highest = pvalues[rejected].max(initial=0), pvalues[~rejected].min(initial=1)
    return float(np.clip(nominal, lowest, highest))
