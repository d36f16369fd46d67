"""Arguments with one value for each row, lined up with the data and checked."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from .._matrix.partitions import in_memory
from .._typing import Array
from ..exceptions import InputError
from . import binary, cells, identifiers
from .wording import listing

MAX_STRATA = 20


def aligned(values: Any, argument: str, index: pd.Index, labelled: bool = True) -> pd.DataFrame:
    """In the data's row order: by label if both sides have labels, else by position."""
    values = pd.DataFrame(dict(values)) if isinstance(values, Mapping) else in_memory(values)
    if np.ndim(values) not in (1, 2):
        hint = " Column names work only with from_formula." * isinstance(values, str)
        raise InputError(f"{argument} must have one value for each row, not {values!r:.60}.{hint}")
    if not isinstance(values, pd.Series | pd.DataFrame):
        if isinstance(values, np.ma.MaskedArray):
            values = np.ma.filled(values.astype(float), np.nan)
        labelled, values = False, pd.DataFrame(values, copy=False)
        many = values.shape[1] > 1
        values.columns = [
            f"{argument}{j + 1}" if many else argument for j in range(values.shape[1])
        ]
    elif isinstance(values, pd.Series):
        values = values.to_frame(argument if values.name is None else values.name)
    # Rows numbered from 0 on both sides are positions, and one side must have been renumbered.
    if (
        labelled
        and not values.index.equals(index)
        and not (_counts(index) and _counts(values.index))
    ):
        comparable = values.index.is_unique and index.is_unique
        comparable &= values.index.nlevels == index.nlevels
        shared = comparable and index.isin(values.index).sum()
        if shared < min(len(index), len(values)):
            raise InputError(
                f"The row labels of {argument} do not match those of the data. Give them the same "
                "index, or pass its .to_numpy() if the rows are in the same order."
            )
        values = values.reindex(index)
    if len(values) != len(index):
        raise InputError(f"{argument} has {len(values):,} rows, but the data has {len(index):,}.")
    return values.rename(columns=str).set_axis(index)


def _counts(index: pd.Index) -> bool:
    return index.equals(pd.RangeIndex(len(index)))


def blank_rows(frame: pd.DataFrame, columns: Iterable[str], among: Array) -> int:
    """How many of the marked rows have nothing in any of the columns."""
    for name in columns:
        among = among & cells.missing(frame[name])
    return int(among.sum())


def single(values: Any, argument: str, index: pd.Index, labelled: bool = True) -> pd.Series:
    if type(values) is np.ndarray and values.shape == index.shape:  # spares small fits a frame
        return pd.Series(values, index, name=argument, copy=False)
    frame = aligned(values, argument, index, labelled)
    if frame.shape[1] != 1:
        raise InputError(f"{argument} must be one column, not {frame.shape[1]}.")
    return frame.iloc[:, 0]


def subset_mask(subset: Any, index: pd.Index) -> Array:
    """The rows picked by labels, or by a mask, which may be 0/1."""
    if not (mask := _mask(subset, index)).any():
        raise InputError("subset leaves no rows." if len(index) else "The data has no rows.")
    return mask


def _mask(subset: Any, index: pd.Index) -> Array:
    if subset is None:
        return np.ones(len(index), bool)
    if isinstance(subset, slice):
        mask = np.zeros(len(index), bool)
        mask[index.slice_indexer(subset.start, subset.stop, subset.step)] = True
        return mask
    if not pd.api.types.is_list_like(subset := in_memory(subset)):
        raise InputError(
            f"subset must be a mask, such as data['age'] >= 65, or row labels, not {subset!r:.60}."
        )
    column = pd.Series(subset if isinstance(subset, pd.Series | np.ndarray) else list(subset))
    if column.dtype.kind == "b" or (len(column) > 2 and column.dropna().isin([0, 1]).all()):
        return binary.verdicts(single(subset, "subset", index), "subset") == 1
    if len(absent := column[~column.isin(index)]):
        raise InputError(f"subset names rows that are not in the data: {listing(absent)}.")
    return np.asarray(index.isin(column))


def cluster_codes(column: pd.Series) -> Array:
    cells.check_spelling(column)
    codes = cells.distinct(column)[0]
    if gaps := int((codes < 0).sum()):
        raise InputError(f"groups {column.name!r} is missing on {gaps:,} rows. Fill or drop them.")
    return codes.astype(np.intp)


def dummies(column: pd.Series) -> tuple[list[str], list[Array]]:
    """A 0/1 column for every level, with NaN where the value is missing."""
    if column.dtype.kind in "Mm":
        raise cells.date_error(column.name)
    cells.check_spelling(column)
    codes, values = cells.distinct(column)
    identifiers.check_levels(str(column.name), len(values), len(column))
    position, levels = {v: i for i, v in enumerate(values)}, cells.in_order(column, values)
    names = [f"{column.name} = {level}" for level in levels]
    return names, [np.where(codes < 0, np.nan, codes == position[level]) for level in levels]


def strata(frame: pd.DataFrame) -> tuple[list[str], Array]:
    """Terms of a review model from arrays: text, or one column of a few integers, marks strata."""
    names, columns = list[str](), list[Array]()
    for name, given in frame.items():
        column = binary.if_binary(given)
        if column.dtype.kind in "fiub" or cells.all_numbers(column):
            column = pd.Series(cells.numbers(column), name=name)
            values = column.dropna().unique() if frame.shape[1] == 1 else None
            if values is None or len(values) > MAX_STRATA or np.any(values != values.round()):
                names.append(str(name))
                columns.append(column.to_numpy())
                continue
            column = column.astype("Int64") if np.isfinite(values).all() else column
        levels, marks = dummies(column)
        names += levels
        columns += marks
    return names, np.array(columns).reshape(len(names), len(frame))
