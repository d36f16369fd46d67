"""Fading a rule in, so that a small change in the data makes a small change in the result."""

import numpy as np

from .._typing import Array


def ramp(values: Array, start: float, end: float) -> Array:
    """0 at ``start``, 1 at ``end``, and linear between them."""
    return np.minimum(np.maximum((values - start) / (end - start), 0), 1)
