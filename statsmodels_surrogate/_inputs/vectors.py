"""Arguments with one value for each row, lined up with the data and checked."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from .._cohort.partitions import in_memory
from .._typing import Array
from . import cells
from .wording import listing

MAX_STRATA = 20


def aligned(values: Any, argument: str, index: pd.Index, labelled: bool = True) -> pd.DataFrame:
    """In the data's row order: by label if both sides have labels, else by position."""
    values = in_memory(values)
    if isinstance(values, str) or np.ndim(values) not in (1, 2):
        raise ValueError(
            f"{argument} must have one value for each row, not {values!r:.60}. Column names work "
            "only with from_formula."
        )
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
    if labelled and not values.index.equals(index):
        shared = values.index.is_unique and index.is_unique and index.isin(values.index).sum()
        if shared < min(len(index), len(values)):
            raise ValueError(
                f"The row labels of {argument} do not match those of the data. Give them the same "
                "index, or pass its .to_numpy() if the rows are in the same order."
            )
        values = values.reindex(index)
    if len(values) != len(index):
        raise ValueError(f"{argument} has {len(values):,} rows, but the data has {len(index):,}.")
    return values.rename(columns=str).set_axis(index)


def single(values: Any, argument: str, index: pd.Index, labelled: bool = True) -> pd.Series:
    frame = aligned(values, argument, index, labelled)
    if frame.shape[1] != 1:
        raise ValueError(f"{argument} must be one column, not {frame.shape[1]}.")
    return frame.iloc[:, 0]


def subset_mask(subset: Any, index: pd.Index) -> Array:
    """Row labels, or a mask, which may be 0/1."""
    if subset is None:
        return np.ones(len(index), bool)
    if isinstance(subset, slice):
        return np.isin(
            np.arange(len(index)),
            np.arange(len(index))[index.slice_indexer(subset.start, subset.stop, subset.step)],
        )
    subset = in_memory(subset)
    column = pd.Series(subset)
    if column.dtype.kind == "b" or (len(column) > 2 and column.dropna().isin([0, 1]).all()):
        return cells.verdicts(single(subset, "subset", index), "subset") == 1
    if len(absent := column[~column.isin(index)]):
        raise ValueError(f"subset names rows that are not in the data: {listing(absent)}.")
    return np.asarray(index.isin(column))


def probabilities(column: pd.Series, picked: Array) -> Array:
    prob = cells.numbers(column)
    if len(bad := prob[~((prob > 0) & (prob <= 1))]):
        hint = " For weights, pass 1 / weight." if np.all(bad > 1) else ""
        raise ValueError(
            f"sampling_prob {column.name!r} must lie in (0, 1] on every row, reviewed or not, but "
            f"{len(bad):,} rows have {listing(np.unique(bad), 4)}.{hint} If a group had no chance "
            "of review, leave it out or use model.plan_review to add charts from it."
        )
    expected, actual = prob.sum(), picked.sum()
    if (
        actual
        and not 2 / 3 < actual / expected < 1.5
        and abs(actual - expected) > 5 * expected**0.5
    ):
        raise ValueError(
            f"sampling_prob {column.name!r} adds up to {expected:,.0f} charts, but {actual:,} were "
            "picked. Give each row's overall probability across all waves, and mark charts that "
            "were requested but have no verdict with selected=."
        )
    return prob


def requested(column: pd.Series, reviewed: Array) -> Array:
    selected = cells.verdicts(column, "selected column") == 1
    if stray := int((reviewed & ~selected).sum()):
        raise ValueError(
            f"{stray:,} rows have an outcome but are not marked in selected ({column.name!r}). "
            "Mark every chart that was requested, in any wave."
        )
    return selected


def cluster_codes(column: pd.Series) -> Array:
    cells.check_spelling(column)
    codes = cells.distinct(column)[0]
    if gaps := int((codes < 0).sum()):
        raise ValueError(f"groups {column.name!r} is missing on {gaps:,} rows. Fill or drop them.")
    return codes.astype(np.intp)


def strata(frame: pd.DataFrame) -> tuple[list[str], Array]:
    """Terms of a review model from arrays: text, or one column of a few integers, marks strata."""
    names, columns = [], []
    for name, column in frame.items():
        codes, values = cells.distinct(column)
        integers = cells.is_numeric(column.dtype) and all(v % 1 == 0 for v in values)
        few = frame.shape[1] == 1 and integers and len(values) <= MAX_STRATA
        if few or not (cells.is_numeric(column.dtype) or cells.all_numbers(column)):
            cells.check_spelling(column)
            for code, value in enumerate(values):
                names.append(f"{name} = {value}")
                columns.append(np.where(codes < 0, np.nan, codes == code))
        else:
            names.append(str(name))
            columns.append(cells.numbers(column))
    return names, np.array(columns)
