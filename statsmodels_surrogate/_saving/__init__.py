"""Models and results as versioned plain values, so that a saved file outlives these classes."""

from __future__ import annotations

from types import ModuleType
from typing import Any

from ..exceptions import InputError
from . import format1, format2
from .format2 import FORMAT, State, read_guide, write_model, write_results

__all__ = [
    "FORMAT",
    "State",
    "read_guide",
    "read_model",
    "read_results",
    "write_model",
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
    return _reader(state).read_model(state)


def read_results(state: State) -> Any:
    return _reader(state).read_results(state)
