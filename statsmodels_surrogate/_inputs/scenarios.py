"""The cohort as it would be if one variable were set to each of some values."""

import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from math import prod
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from .._matrix import blocks
from .._typing import Array
from ..exceptions import DataRemovedError, InputError, PredictionWarning
from . import cells, checks
from .dataset import Dataset
from .formula.design import Design, Product
from .labels import Labels
from .wording import listing, unknown

MOST_VALUES = 200  # more than any curve needs; each costs a pass over the cohort
FEW_VALUES = 10  # a number with no more than these is shown at each of them by default
GRID_STEPS = 20  # at most, and so at least 8: enough for a smooth curve
GRID_QUANTILES = 0.05, 0.95  # the tails have too few charts to be worth a default
OVERSHOOT = 0.1  # of a variable's range: a round grid may end this far outside it


@dataclass(frozen=True, kw_only=True)
class Scenarios:
    """Only the columns that read the variable are rebuilt, once for each distinct pattern."""

    variable: str
    values: list[Any]
    is_amount: bool  # whether there are values in between, so that a curve can join them
    columns: Array  # the q columns of the design matrix that change
    design: Design  # of those columns alone
    patterns: pd.DataFrame  # the distinct rows of the other variables that they read
    pattern: Array  # N: which of those each row has

    @classmethod
    def of(cls, data: Dataset, variable: Any, values: Any) -> Scenarios:
        whole = data.labels.design
        variable = _source(data.labels, variable)
        columns = columns_reading(whole, variable)
        design = _part(whole, variable, columns)
        for factor in design.factors.values():
            if not factor.row_wise:
                raise checks.other_rows_error(factor.name, "when everyone is given one value")
        values, is_amount = _values(_column(data, variable), design, values)
        others = {name: _column(data, name) for name in design.sources if name != variable}
        pattern = np.zeros(data.study.exog.n, np.intp)
        for column in others.values():
            codes = cells.distinct(column)[0] + 1
            pattern = pd.factorize(pattern * (codes.max() + 1) + codes)[0]
        example = np.zeros(pattern.max() + 1, np.intp)
        example[pattern] = np.arange(len(pattern))
        patterns = {name: column.array[example] for name, column in others.items()}
        return cls(
            variable=variable,
            values=values,
            is_amount=is_amount,
            columns=columns,
            design=design,
            patterns=pd.DataFrame(patterns, pd.RangeIndex(len(example))),
            pattern=pattern,
        )

    def rebuilt(self, values: list[Any]) -> Array:
        """The changed columns with the variable at each value: values x patterns x q."""
        count = len(self.patterns)
        frame = self.patterns.take(np.tile(np.arange(count), len(values))).reset_index(drop=True)
        frame[self.variable] = pd.Series(values).repeat(count).array
        advice = "Choose values within the range of the data."
        try:
            block = blocks.dense(self.design.build(frame)).reshape(len(values), count, -1)
        except InputError as error:
            raise InputError(
                f"The model does not reach all of {self.variable} = {listing(values)}. {advice} "
                f"({error})"
            ) from None
        for value, column in np.argwhere(~np.isfinite(block).all(axis=1)):
            raise InputError(
                f"{self.design.names[column]!r} has no finite value at {self.variable} = "
                f"{listing([values[value]])}. {advice}"
            )
        return block


def columns_reading(design: Design, variable: str) -> Array:
    """The columns of the design matrix that depend on a variable."""
    reads = [_reads(design, parts, variable) for parts in design.products]
    widths = [
        prod(design.factors[name].width if m is None else m.shape[1] for name, m in parts)
        for parts in design.products
    ]
    return np.flatnonzero(np.repeat(reads, widths))


def _reads(design: Design, parts: Product, variable: str) -> bool:
    return any(variable in design.factors[name].sources for name, _ in parts)


def _part(design: Design, variable: str, columns: Array) -> Design:
    products = [parts for parts in design.products if _reads(design, parts, variable)]
    factors = {name: design.factors[name] for parts in products for name, _ in parts}
    terms: dict[str, list[int]] = {name: [] for name in factors if name in design.terms}
    return Design(factors, products, [design.names[j] for j in columns], terms)


def _source(labels: Labels, variable: Any) -> str:
    """The column of the data that is meant; a term such as ``C(race)`` will do."""
    design = labels.design
    if not isinstance(variable, str):
        raise InputError(f"variable must be the name of one covariate, not {variable!r:.60}.")
    factor = design.factors.get(variable)
    if variable not in design.sources and factor is not None and len(factor.sources) == 1:
        (variable,) = factor.sources
    constant = None if labels.constant is None else design.names[labels.constant]
    known = [name for name in design.sources if name != constant]
    if variable not in known:
        raise unknown(variable, "a covariate of the model", known)
    if labels.formula is None:
        _check_alone(variable, design.names)
    return variable


def _check_alone(variable: str, names: list[str]) -> None:
    """Without a formula, only the names can show that other columns should change too."""
    stem = re.escape(variable.partition("[")[0] or variable)
    related = [
        n for n in names if n != variable and re.search(rf"(^|[:*(]) ?{stem} ?($|[:*^,)[])", n)
    ]
    if related:
        raise InputError(
            f"{listing(related)} would have to change with {variable!r}, but a matrix does not say "
            "how. Build the model with from_formula."
        )


def _column(data: Dataset, name: str) -> pd.Series:
    if name not in data.study.names and name not in getattr(data.frame, "columns", ()):
        raise DataRemovedError(
            f"This needs the column {name!r}, which was not saved with these results. Fit the "
            "model again."
        )
    return data.vector(name, name).iloc[:, 0]


def _values(column: pd.Series, design: Design, given: Any) -> tuple[list[Any], bool]:
    """The values, checked or chosen, and whether the variable is an amount."""
    name = str(column.name)
    readers = [factor for factor in design.factors.values() if name in factor.sources]
    if column.dtype.kind != "b" and all(factor.sources[name] for factor in readers):
        column = pd.Series(cells.numbers(column), name=name)
    given = None if given is None else _listed(given)
    if not cells.is_numeric(column.dtype):
        levels = cells.in_order(column, cells.distinct(column)[1])
        return _levels(name, levels, design, given), False
    seen = np.sort(column.dropna().unique().astype(float))
    coded = any(set(seen) <= set(factor.levels or ()) for factor in readers if factor.levels)
    if coded or len(seen) <= 2:
        return _levels(name, _tidy(seen), design, given), False
    if given is not None:
        return _amounts(name, seen, given), True
    if len(seen) <= FEW_VALUES:
        return _tidy(seen), True
    low, high = np.nanquantile(cells.numbers(column), GRID_QUANTILES)
    if low == high:
        low, high = seen[0], seen[-1]
    return _tidy(_round_numbers(low, high, whole=not np.any(seen % 1))), True


def _round_numbers(low: float, high: float, whole: bool) -> Array:
    """The multiples of 1, 2 or 5 times a power of ten that lie between the limits."""
    least_step = max((high - low) / GRID_STEPS, whole)
    power = int(np.floor(np.log10(least_step)))
    step = next(k * 10.0**power for k in (1, 2, 5, 10) if k * 10.0**power >= least_step)
    grid = np.round(step * np.arange(np.ceil(low / step), np.floor(high / step) + 1), -power)
    return grid.clip(low, high) if len(grid) > 1 else np.array([low, high])


def _listed(given: Any) -> list[Any]:
    if isinstance(given, set | frozenset | Mapping):
        raise InputError("values must be a list, as the others are compared with the first.")
    values = list(given) if pd.api.types.is_list_like(given) else [given]
    if not 0 < len(values) <= MOST_VALUES:
        raise InputError(f"values must have from 1 to {MOST_VALUES} values, not {len(values):,}.")
    if any(map(pd.api.types.is_list_like, values)) or pd.isna(np.array(values, object)).any():
        raise InputError(f"values must be single values with none missing, not {given!r:.60}.")
    if len(set(values)) < len(values):
        raise InputError(f"values has repeats: {listing(values)}. Give each once.")
    return values


def _levels(name: str, levels: list[Any], design: Design, given: list[Any] | None) -> list[Any]:
    if given is None:
        # The formula's reference level comes first, so that the ratios face as the table's do.
        references = [
            coded[i]
            for term, (coded, matrix) in design.codings().items()
            if name in design.factors[term].sources and set(coded) == set(levels)
            for i in np.flatnonzero(~matrix.any(axis=1))
        ]
        return _listed(sorted(levels, key=lambda level: level not in references[:1]))
    for value in given:
        if value not in levels:
            if isinstance(value, str) and all(isinstance(level, str) for level in levels):
                raise unknown(value, f"a level of {name!r}", levels)
            raise InputError(
                f"{listing([value])} is not a level of {name!r}. Choose from {listing(levels)}."
            )
    return [levels[levels.index(value)] for value in given]


def _amounts(name: str, seen: Array, given: list[Any]) -> list[Any]:
    if bad := [v for v in given if not isinstance(v, Real) or not np.isfinite(float(v))]:
        raise InputError(f"{name!r} is a number, so values must be numbers, not {listing(bad)}.")
    margin = OVERSHOOT * (seen[-1] - seen[0])
    if far := [v for v in given if not seen[0] - margin <= v <= seen[-1] + margin]:
        warnings.warn(
            f"{name!r} runs from {seen[0]:g} to {seen[-1]:g} in the cohort, so the result at "
            f"{listing(far)} rests on the model's form alone.",
            PredictionWarning,
            stacklevel=5,
        )
    return _tidy(np.array(given, float))


def _tidy(numbers: Array) -> list[Any]:
    """Whole numbers as integers, which print as the user would write them."""
    return [int(v) for v in numbers] if np.all(numbers % 1 == 0) else numbers.tolist()
