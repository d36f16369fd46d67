"""Checks on single-valued arguments."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from ..exceptions import InputError
from .wording import listing


def number(value: Any, name: str, low: float, high: float, need: str) -> float:
    """A real number strictly between the limits."""
    if isinstance(value, bool) or not isinstance(value, Real) or not low < float(value) < high:
        raise InputError(f"{name} must be {need}, not {value!r}.")
    return float(value)


def fraction(value: Any, name: str) -> float:
    return number(value, name, 0, 1, "between 0 and 1")


def rate(value: Any, name: str) -> float:
    return number(value, name, 0, np.nextafter(1, 2), "above 0 and at most 1, such as 0.85")


def positive(value: Any, name: str) -> float:
    return number(value, name, 0, np.inf, "a positive number")


def finite(value: Any, name: str) -> float:
    return number(value, name, -np.inf, np.inf, "a number")


def count(value: Any, name: str, low: int, high: int, limit: str) -> int:
    need = f"a whole number from {low:,} to {high:,} ({limit})"
    if number(value, name, low - 1, high + 1, need) % 1:
        raise InputError(f"{name} must be {need}, not {value!r}.")
    return int(value)


def choice(value: Any, name: str, allowed: Sequence[str]) -> str:
    if value not in allowed:
        raise InputError(f"{name} must be one of {listing(allowed)}, not {value!r}.")
    return str(value)


def accuracy(sensitivity: Any, specificity: Any) -> tuple[float, float]:
    sens = rate(sensitivity, "sensitivity")
    spec = rate(specificity, "specificity")
    if sens + spec <= 1 + 1e-9:
        raise InputError(
            f"sensitivity + specificity must exceed 1, but {sens:g} + {spec:g} describes a flag "
            "that is no better than a coin."
        )
    return sens, spec
