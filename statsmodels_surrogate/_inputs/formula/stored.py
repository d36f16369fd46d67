"""What a saved formula may keep of the values that it took from the caller's scope."""

import datetime
import pkgutil
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from numbers import Number
from types import BuiltinMethodType, FunctionType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

from ...exceptions import InputError

#: Cut points, knots and scores by level are fewer. More numbers may be a column of measurements.
MAX_NUMBERS = 100
AMOUNTS = Number, Decimal, np.bool_, np.datetime64, datetime.date, datetime.timedelta, pd.Interval
CONTAINERS = list, tuple, set, frozenset


@dataclass(frozen=True)
class Reference:
    """A module, function or table of a saved formula, imported only when it is needed."""

    path: str

    def resolve(self) -> Any:
        try:
            return pkgutil.resolve_name(self.path)
        except ImportError, AttributeError, ValueError:
            raise InputError(
                f"The formula uses {self.path.removeprefix('__main__:')}, which is not defined in "
                "this process. A saved file holds no functions, and nothing that may describe "
                "patients whose rows it lacks. Define or install it under that name before "
                "predicting, or compute the term as a column and refit."
            ) from None


@dataclass(frozen=True)
class Transform:
    """A saved stateful transform, whose class is imported only when it is needed."""

    path: str
    attributes: dict[str, Any] | None  # None if they went with the rows

    def transform(self, *args: Any, **kwargs: Any) -> Any:
        if self.attributes is None:
            raise InputError(
                f"What {self.path} learnt may describe patients, so it was removed with the rows. "
                "Predict from results that were saved with their data."
            )
        instance = object.__new__(Reference(self.path).resolve())
        vars(instance).update(self.attributes)
        return instance.transform(*args, **kwargs)


def transform_state(transform: Any, with_rows: bool) -> tuple[str, dict[str, Any] | None]:
    if not isinstance(transform, Transform):
        transform = Transform(str(path(type(transform))), vars(transform))
    # Patsy's own hold only moments and knots.
    keep = with_rows or transform.path.startswith("patsy.") or is_setting(transform.attributes)
    return transform.path, portable(transform.attributes) if keep else None


def path(value: Any) -> str | None:
    """Where a module, class or function can be imported from."""
    if isinstance(value, Reference):
        return value.path
    if isinstance(value, ModuleType):
        return value.__name__
    if not callable(value):
        return None
    if getattr(np, name := getattr(value, "__name__", ""), None) is value:
        return f"numpy:{name}"
    if not isinstance(value, FunctionType | type):
        return None
    # A lambda is found again under the variable that holds it.
    members = vars(sys.modules[value.__module__]) if value.__module__ in sys.modules else {}
    name = next((k for k, v in members.items() if v is value), value.__qualname__)
    return f"{value.__module__}:{name}"


def portable(value: Any) -> Any:
    """The same value in types that every platform and every NumPy can read, where there are any."""
    if isinstance(value, np.floating):
        return float(value)
    if isinstance(value, np.integer | np.bool_ | np.str_ | np.bytes_):
        return value if isinstance(value, np.timedelta64) else value.item()
    if isinstance(value, pd.Timestamp) and not value.nanosecond:
        return value.to_pydatetime()
    if isinstance(value, pd.api.extensions.ExtensionArray | pd.Index):
        return value if isinstance(value.dtype, pd.IntervalDtype) else portable(np.asarray(value))
    if isinstance(value, np.ndarray):
        return value.astype(float) if value.dtype.kind == "f" else value
    if type(value) is dict:
        return {portable(k): portable(v) for k, v in value.items()}
    if isinstance(value, type({}.keys()) | type({}.values())):
        return list(map(portable, value))
    return type(value)(map(portable, value)) if type(value) in CONTAINERS else value


def is_setting(value: Any, by_patient: bool = False) -> bool:
    """Whether a value is certainly no patient's data: an amount, a few of them, or named codes.

    With ``by_patient``, the term reads an identifier, so that any text or table is about patients.
    An object that cannot be looked into, such as an ECDF or a fitted model, is never a setting.
    """
    if isinstance(value, (*AMOUNTS, np.ufunc)) or value is None:
        return True
    if by_patient:
        return False
    numbers = 0
    for leaf in _leaves(value):
        if isinstance(leaf, AMOUNTS):
            numbers += 1
        elif not (leaf is None or isinstance(leaf, str | bytes | re.Pattern | np.ufunc)):
            return False
        if numbers > MAX_NUMBERS:
            return False
    return True


def _leaves(value: Any) -> Iterator[Any]:
    parts: Any
    if isinstance(value, Mapping | pd.Series):
        # A code's one score is as harmless as the code.
        named = [k for k, v in value.items() if isinstance(k, str) and isinstance(v, AMOUNTS)]
        parts = named if len(named) == len(value) else value.items()
    elif isinstance(value, np.ndarray):
        parts = value.flat
    elif isinstance(value, (*CONTAINERS, range, pd.Index)):
        parts = value
    elif isinstance(value, partial) and path(value.func) and "<" not in str(path(value.func)):
        parts = value.args, value.keywords
    elif isinstance(value, BuiltinMethodType):  # such as a dict's get, or math.log
        parts = () if isinstance(value.__self__, ModuleType) else [value.__self__]
    else:
        yield value
        return
    for part in parts:
        yield from _leaves(part)
