"""One surrogate beside the reviewed outcome, as the measures of accuracy and agreement take it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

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
