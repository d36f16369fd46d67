"""Models and results as versioned plain values, so that a saved file outlives these classes."""

from types import ModuleType
from typing import Any

from ..exceptions import InputError
from . import format1, format2
from .files import load, save
from .values import State
from .writer import FORMAT, write_model, write_pooled, write_results

__all__ = [
    "FORMAT",
    "State",
    "load",
    "read_model",
    "read_pooled",
    "read_results",
    "save",
    "write_model",
    "write_pooled",
    "write_results",
]
READERS = {1: format1, 2: format2}


def _reader(state: State) -> ModuleType:
    if state["format"] not in READERS:
        raise InputError(
            f"This file has format {state['format']}, and this release reads up to {max(READERS)}. "
            "Upgrade statsmodels-surrogate to open it."
        )
    return READERS[state["format"]]


def read_model(state: State) -> Any:
    """The labels, the equation, the effect and any rows."""
    return _reader(state).read_model(state)


def read_results(state: State) -> Any:
    """The model, the estimates, the record and any guide."""
    return _reader(state).read_results(state)


def read_pooled(state: State) -> Any:
    """The fits."""
    return _reader(state).read_pooled(state)
