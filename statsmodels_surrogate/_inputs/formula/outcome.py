"""The left side of a formula, which must leave every unreviewed row unreviewed."""

import ast
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from ..._typing import Array
from ...exceptions import InputError
from .. import binary, cells
from ..wording import in_formula, listing
from . import rewriting
from .factor import Factor

TRIAL_VALUES = 7  # of a blank cell, spread over its column's range
MAX_TRIALS = 128  # combinations of them
#: Losing this share of the charts, all on one side, moves a log odds by about as much.
MAX_UNDECIDED = 0.05

Read = Callable[[pd.Series], Array]


def outcome_values(factor: Factor, rows: pd.DataFrame, read: Read) -> Array:
    """The outcome on each row, NaN where it is unknown."""
    if factor.expression is None:
        (column,) = factor.sources  # so that advice names the column, and not Q(...)
        return read(factor.series(rows).rename(column))
    rows = rows[list(factor.sources)].reset_index(drop=True)
    factor = factor.learn(rows)[0]
    rows = _with_inner_gaps(factor, rows)
    y = read(factor.series(rows))
    if len(factor.sources) > 1 and factor.required:
        y = _with_decided_rows(y, factor, rows, read)
    if cells.is_zero_one(y):
        _check_codes(factor, rows[~np.isnan(y)])
    return y


def _tree(factor: Factor) -> ast.AST:
    assert factor.expression is not None
    return ast.parse(factor.expression.code, mode="eval")


def _with_inner_gaps(factor: Factor, rows: pd.DataFrame) -> pd.DataFrame:
    """Blank the cells that the code itself blanks, as in ``y.replace(-9, np.nan) == 1``."""
    assert factor.expression is not None
    for part in rewriting.recoded_operands(_tree(factor)):
        (source,) = rewriting.sources(part)
        if source in factor.required:
            inner = replace(factor.expression, code=ast.unparse(part), transforms=None)
            recoded = Factor(factor.name, {source: factor.sources[source]}, inner).series(rows)
            rows = rows.assign(**{source: rows[source].mask(cells.missing(recoded))})
    return rows


def _check_codes(factor: Factor, rows: pd.DataFrame) -> None:
    """Refuse to make a verdict of a cell that says there is none, unless the code recodes it."""
    tree = _tree(factor)
    recoded = rewriting.passed_to(tree, {"map", "replace"})
    for source in factor.sources:
        meant = rewriting.constants(tree) if source in recoded else []
        if codes := [v for v in binary.gap_codes(rows[source]) if v not in meant]:
            raise InputError(
                f"{source!r} holds {listing(codes)}, which seems to mark rows that were not "
                f"reviewed, but {factor.name!r} would give them a verdict. Make those cells NaN, "
                "or read the file with na_values=. If they really are verdicts, compute the "
                "outcome as a 0/1 column first."
            )


def _with_decided_rows(y: Array, factor: Factor, rows: pd.DataFrame, read: Read) -> Array:
    """Three-valued logic: ``(a == 1) | (b == 1)`` is true where a is 1, even if b is blank."""
    blank = pd.DataFrame({c: cells.missing(rows[c]) for c in factor.sources})
    partly = (blank[factor.required].any(axis=1) & ~blank.all(axis=1)).to_numpy()
    if not partly.any():
        return y
    filled = y.copy()
    filled[partly] = _decided(factor, rows, blank, np.flatnonzero(partly), read)
    if not np.isnan(filled[partly]).any():
        return filled
    # A column that the whole cohort has, such as age, does not make a row a reviewed one.
    gaps = blank.sum()
    charts = ~blank.loc[:, gaps > gaps.max() / 2].all(axis=1).to_numpy()
    undecided = charts & partly & np.isnan(filled)
    decided = charts & partly & ~undecided
    if decided.any() and undecided.sum() > MAX_UNDECIDED * charts.sum():
        source = blank.loc[undecided, factor.required].sum().idxmax()
        raise InputError(
            f"{source!r} is blank on {blank[source][undecided].sum():,} reviewed rows where it "
            f"would decide {factor.name!r}. Leaving out just those would bias the fit. If a blank "
            f"means no, write {in_formula(source)}.fillna(0) or the like; otherwise compute the "
            "outcome as a column, with NaN for every incomplete chart."
        )
    return np.where(charts, filled, y)


def _decided(
    factor: Factor, rows: pd.DataFrame, blank: pd.DataFrame, which: Array, read: Read
) -> Array:
    """The outcome where it is the same whatever the blank cells hold, and NaN elsewhere."""
    sources = [c for c in factor.required if blank[c].iloc[which].any()]
    constants = rewriting.constants(_tree(factor))
    choices = [_trial_values(rows[c], factor.sources[c], constants) for c in sources]
    result, agreed = np.full(len(which), np.nan), np.arange(len(which))
    for i, trial in enumerate(_combinations(choices)):
        part = rows.iloc[which[agreed]].copy()
        for source, value in zip(sources, trial, strict=True):
            part[source] = _filled(part[source], value)
        try:
            found = read(factor.series(part))
        except InputError:  # no outcome at all, as a + b is when both are 1
            return np.full(len(which), np.nan)
        if i == 0:
            result[:] = found
        result[agreed[found != result[agreed]]] = np.nan
        if not len(agreed := np.flatnonzero(~np.isnan(result))):
            break
    return result


def _filled(column: pd.Series, value: Any) -> pd.Series:
    if isinstance(column.dtype, pd.CategoricalDtype) or column.dtype.kind in "Mm":
        return column.mask(cells.missing(column), value)
    filled = column.to_numpy(object, copy=True)
    filled[cells.missing(column)] = value
    return pd.Series(filled, column.index, name=column.name).infer_objects()


def _trial_values(column: pd.Series, as_number: bool, constants: list[Any]) -> list[Any]:
    """What a blank cell might have held: values of its column, and those that the code names."""
    known = column[~cells.missing(column)].drop_duplicates()
    if column.dtype.kind == "b" or all(isinstance(v, bool) for v in known.iloc[:2]):
        return [False, True]
    if isinstance(column.dtype, pd.CategoricalDtype):
        return cells.in_order(column, list(column.cat.categories))
    if as_number or cells.is_numeric(column.dtype):
        seen = sorted(cells.numbers(known))
        if set(seen) <= {0, 1}:
            return [0, 1]
        named = [v + step for v in constants if isinstance(v, int | float) for step in (-1, 0, 1)]
    else:
        seen = cells.in_order(column, known.tolist())
        named = [v for v in constants if type(v) is type(seen[0])]
    spread = np.linspace(0, len(seen) - 1, TRIAL_VALUES).round().astype(int)
    return list(dict.fromkeys([*(seen[i] for i in spread), *named]))


def _combinations(choices: list[list[Any]]) -> Iterator[tuple[Any, ...]]:
    """Every one or, of too many, the two extremes and then a fixed random sample."""
    if prod(map(len, choices)) <= MAX_TRIALS:
        yield from product(*choices)
        return
    yield from (tuple(values[end] for values in choices) for end in (0, -1))
    rng = np.random.default_rng(0)
    for _ in range(MAX_TRIALS):
        yield tuple(values[rng.integers(len(values))] for values in choices)
