"""NumPy's and pandas' values, in a form that every release of them on every platform can open.

An encoded value is a built-in, an array of a fixed width and byte order, or a tuple whose first
item names its kind. Any other object is the user's own, and is left to pickle. These kinds are part
of format 2: add to them, but never change one.
"""

import datetime
import pickle
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from .._typing import Array

State = dict[str, Any]
BUFFERED = "biufMmSU"  # the kinds of array that are nothing but their bytes
ATOMS = frozenset({str, int, float, bool, bytes, type(None)})


class _Portable(np.ndarray):
    """Pickled as a call to ``numpy.ndarray``. NumPy's own pickles name its private modules."""

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        order: Any = "F" if self.flags.f_contiguous else "C"
        raw = np.asarray(self).ravel(order).view(np.uint8).data
        buffer = pickle.PickleBuffer(raw) if protocol >= 5 else bytearray(raw)  # 5 needs no copy
        return np.ndarray, (self.shape, self.dtype.str, buffer, 0, None, order)


def array(values: Array) -> Array:
    if values.dtype.type is np.longdouble:  # which Windows and Apple silicon lack
        values = values.astype(float)
    return values.view(_Portable)


def encode(value: Any) -> Any:
    kind = type(value)
    if kind in ATOMS:
        return value
    if kind is dict:
        return {encode(k): encode(v) for k, v in value.items()}
    if kind in (list, set, frozenset):
        return kind(map(encode, value))
    tagged = _tagged(value)
    if tagged is not None:
        return tagged[0], *map(encode, tagged[1:])
    if kind is np.ndarray:
        return array(value)
    if isinstance(value, np.generic):
        return float(value) if isinstance(value, np.floating) else value.item()
    return value


def decode(value: Any) -> Any:
    kind = type(value)
    if kind is dict:
        return {decode(k): decode(v) for k, v in value.items()}
    if kind in (list, set, frozenset):
        return kind(map(decode, value))
    if kind is tuple:
        return BUILDERS[value[0]](*map(decode, value[1:]))
    return np.asarray(value) if kind is _Portable else value  # copy.copy does not pickle


def _tagged(value: Any) -> tuple[Any, ...] | None:
    """The kind of a value and the arguments of its builder, if it needs one."""
    if type(value) is tuple:
        return "tuple", *value
    if type(value) is np.ndarray and value.dtype.kind not in BUFFERED + "cV":
        return "objects", value.ravel().tolist(), value.shape
    if value is pd.NA or value is pd.NaT:
        return ("NA" if value is pd.NA else "NaT",)
    if isinstance(value, np.datetime64 | np.timedelta64):
        return "ticks", int(value.astype(np.int64)), value.dtype.str
    if isinstance(value, pd.Timestamp) or (isinstance(value, datetime.datetime) and value.tzinfo):
        return "timestamp", pd.Timestamp(value).to_datetime64(), _zone(value.tzinfo)
    if isinstance(value, pd.Timedelta):
        return "timedelta", value.to_timedelta64()
    if isinstance(value, pd.Interval):
        return "interval", value.left, value.right, value.closed
    if isinstance(value, pd.Period):
        return "period", value.ordinal, value.freqstr
    if isinstance(value, pd.RangeIndex):
        return "range", value.start, value.stop, value.step, value.name
    if isinstance(value, pd.MultiIndex):
        return "levels", [value.get_level_values(i) for i in range(value.nlevels)]
    if isinstance(value, pd.Index):
        return "index", value.array, value.name
    if isinstance(value, pd.Series):
        return "series", value.array, value.index, value.name
    if isinstance(value, pd.DataFrame):
        return "frame", [column.array for _, column in value.items()], value.index, value.columns
    return _column(value) if isinstance(value, pd.api.extensions.ExtensionArray) else None


def _column(values: Any) -> tuple[Any, ...]:
    if isinstance(values, pd.Categorical):
        return "categorical", values.codes, values.categories, values.ordered
    if isinstance(values.dtype, pd.DatetimeTZDtype):
        return "instants", np.asarray(values.tz_convert(None)), _zone(values.tz)
    dtype = getattr(values.dtype, "numpy_dtype", values.dtype)
    holds_gaps = dtype.kind in "fMm" and not isinstance(values.dtype, pd.ArrowDtype)
    if isinstance(dtype, np.dtype) and (
        holds_gaps or (dtype.kind in "biuf" and not values.isna().any())
    ):
        gaps = {"na_value": np.nan} if dtype.kind == "f" else {}
        return "column", values.to_numpy(dtype, **gaps)
    codes, distinct = values.factorize()
    return "coded", codes.astype(np.min_scalar_type(-len(distinct) - 1)), list(distinct)


def _zone(zone: Any) -> str | datetime.timezone | None:
    """Its name or else its offset, as the library behind it may be missing where the file opens."""
    if zone is None:
        return None
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    return name or datetime.timezone(zone.utcoffset(None) or datetime.timedelta())


def _in_zone(times: Any, zone: Any) -> Any:
    return times if zone is None else times.tz_localize("UTC").tz_convert(zone)


def _frame(columns: list[Any], index: pd.Index, names: pd.Index) -> pd.DataFrame:
    return pd.DataFrame(dict(enumerate(columns)), index).set_axis(names, axis=1)


def _coded(codes: Array, distinct: list[Any]) -> Any:
    """A code of -1 is a missing value."""
    return pd.Series(distinct).reindex(codes.astype(np.intp)).array


BUILDERS: dict[str, Callable[..., Any]] = {
    "tuple": lambda *items: items,
    "objects": lambda items, shape: np.fromiter(items, object, len(items)).reshape(shape),
    "NA": lambda: pd.NA,
    "NaT": lambda: pd.NaT,
    "ticks": lambda ticks, dtype: np.int64(ticks).astype(dtype),
    "timestamp": lambda time, zone: _in_zone(pd.Timestamp(time), zone),
    "timedelta": pd.Timedelta,
    "interval": pd.Interval,
    "period": lambda ordinal, frequency: pd.Period(ordinal=ordinal, freq=frequency),
    "range": lambda start, stop, step, name: pd.RangeIndex(start, stop, step, name=name),
    "levels": pd.MultiIndex.from_arrays,
    "index": lambda values, name: pd.Index(values, name=name, tupleize_cols=False),
    "series": lambda values, index, name: pd.Series(values, index, name=name),
    "frame": _frame,
    "categorical": pd.Categorical.from_codes,
    "instants": lambda times, zone: _in_zone(pd.DatetimeIndex(times), zone).array,
    "column": lambda values: values,
    "coded": _coded,
}
