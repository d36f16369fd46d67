"""Polars and Arrow tables and columns, as pandas ones."""

from collections.abc import Mapping
from typing import Any

import pandas as pd


def is_foreign(data: Any) -> bool:
    return type(data).__module__.partition(".")[0] in ("polars", "pyarrow")


def to_pandas(data: Any) -> Any:
    """A DataFrame or Series with its rows numbered from 0; anything else passes through."""
    if not is_foreign(data):
        return data
    import narwhals as nw

    wrapped = nw.from_native(data, allow_series=True, pass_through=True)
    if isinstance(wrapped, nw.LazyFrame):
        wrapped = wrapped.collect()
    converted = wrapped.to_pandas()  # a plain Arrow array, which narwhals passes, has this too
    if isinstance(converted, pd.Series):
        converted = converted.rename(converted.name or None)
    if not isinstance(wrapped, nw.DataFrame | nw.Series) or not wrapped.implementation.is_polars():
        return converted
    # Polars lists a Categorical's levels as it met them, so the first row would be the reference.
    if isinstance(wrapped, nw.Series):
        return _sorted_levels(converted) if wrapped.dtype == nw.Categorical else converted
    unordered = [name for name, dtype in wrapped.schema.items() if dtype == nw.Categorical]
    return converted.assign(**{name: _sorted_levels(converted[name]) for name in unordered})


def _sorted_levels(column: pd.Series) -> pd.Series:
    return column.cat.reorder_categories(column.cat.categories.sort_values())


def by_position(values: Any, index: pd.Index) -> Any:
    """These libraries have no row labels, so their columns take the data's."""
    if isinstance(values, Mapping):
        return {name: by_position(column, index) for name, column in values.items()}
    if not is_foreign(values):
        return values
    converted = to_pandas(values)
    return converted.set_axis(index) if len(converted) == len(index) else converted.to_numpy()
