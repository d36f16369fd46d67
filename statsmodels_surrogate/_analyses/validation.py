"""What the measures of accuracy and agreement share: their sample, and the delta method."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from .._estimation.clusters import design_effect, effective_size, sum_of_squares
from .._typing import Array

COMPLEX_STEP = 1e-20  # nothing is subtracted, so it can be tiny and the derivative exact


@dataclass(frozen=True, kw_only=True)
class Validation:
    """The first five arrays are of the charts, and the others of the cohort that they stand for."""

    rows: Array  # positions in the study
    y: Array
    surrogate: Array
    weights: Array  # w / pi
    groups: Array | None
    cohort_surrogate: Array
    cohort_weights: Array  # w
    cohort_groups: Array | None


def gradients(function: Callable[..., Array], point: Array) -> Array:
    """The slopes of an analytic function's results (rows) in its arguments, by a complex step."""
    steps = 1j * COMPLEX_STEP * np.eye(len(point))
    return function(*(point[:, None] + steps)).imag / COMPLEX_STEP


def clustered_variance(influence: Array, groups: Array | None) -> float:
    """The variance of a sum of influences, which clusters may only raise."""
    return sum_of_squares(influence, None) * design_effect(influence, groups)


def critical_t(weights: Array, alpha: float) -> float:
    """Student's quantile on the effective charts, times the root of Bessel's correction."""
    if len(weights) < 2:
        return np.nan
    df = max(effective_size(weights) - 1, 1)
    return float(stdtrit(df, 1 - alpha / 2) * np.sqrt((df + 1) / df))
