"""Checks on the simulators' arguments, whose limits are themselves allowed."""

from numbers import Integral, Real

import numpy as np

from ..exceptions import InputError


def check_count(name: str, value: int, least: int) -> None:
    """Refuse anything but a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or value < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def check_number(name: str, value: float, low: float = -np.inf, high: float = np.inf) -> None:
    """Refuse anything but a finite number from `low` to `high`."""
    if not isinstance(value, Real) or not np.isfinite(value):
        raise InputError(f"{name} must be a finite number, not {value!r}.")
    if not low <= value <= high:
        limits = f"at least {low}" if high == np.inf else f"between {low} and {high}"
        raise InputError(f"{name} must be {limits}, not {value!r}.")


def check_switch(name: str, value: bool) -> None:
    """Refuse anything but True or False."""
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {value!r}.")


def check_sizes(nobs: int, reviewed: int) -> None:
    """Refuse an empty cohort, and a review larger than the cohort."""
    check_count("nobs", nobs, 1)
    check_count("reviewed", reviewed, 0)
    if reviewed > nobs:
        raise InputError(f"reviewed ({reviewed:,}) cannot exceed nobs ({nobs:,}).")
