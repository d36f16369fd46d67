"""One variable of a formula: how to get its numbers, or its level codes, from a frame."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..._typing import Array
from ...exceptions import InputError
from .. import cells, checks, identifiers
from ..wording import listing
from .empty_levels import without_empty_levels
from .expression import Coded, Expression


class Learnt(NamedTuple):
    factor: Factor
    contrast: Any = None
    values: Array | None = None  # None if the column did not have to be read

    @property
    def gaps(self) -> Array | None:
        """The rows that have no value, if there are any."""
        if self.values is None:
            return None
        rows = np.isnan(self.values).any(axis=0) if self.factor.levels is None else self.values < 0
        return np.asarray(rows) if rows.any() else None


@dataclass(frozen=True)
class Factor:
    name: str
    sources: dict[str, bool]  # each column read, and whether its text means numbers
    expression: Expression | None = None
    levels: list[Any] | None = None
    width: int = 1
    row_wise: bool = True  # false if a row's value depends on other rows, as a rank does

    @property
    def required(self) -> list[str]:
        """The sources without which a row has no value."""
        return [c for c in self.sources if not (self.expression and c in self.expression.optional)]

    def raw(self, frame: pd.DataFrame) -> tuple[Coded, Array | None]:
        """The factor on the rows where its sources are known, and those rows if not all."""
        if self.expression is None:
            ((source, as_number),) = self.sources.items()
            column = frame[source]
            return Coded(cells.numbers(column) if as_number else column), None
        known, data = np.ones(len(frame), bool), {c: frame[c] for c in self.sources}
        # Otherwise I(x > 0) would call a missing x false, and one NaN would spoil a spline.
        for source in self.required:
            known &= ~cells.missing(data[source])
        if not known.any():
            return Coded(np.zeros((0, self.width))), known
        rows = None if known.all() else known
        data = {c: v if rows is None else v[rows] for c, v in data.items()}
        data = {c: self._prepared(v) for c, v in data.items()}
        if "**" in self.expression.code and not self.expression.is_coded:  # integers would overflow
            data = {c: v.astype(float) if v.dtype.kind == "i" else v for c, v in data.items()}
        result = self.expression(data)
        result = result if isinstance(result, Coded) else Coded(result)
        if np.shape(result.data)[:1] != (known.sum(),):
            raise InputError(
                f"{self.name!r} does not give one value for each row. Put the variables that it "
                "uses into the data, as columns."
            )
        return result, rows

    def _prepared(self, column: pd.Series) -> pd.Series:
        """A source as the expression first met it, whatever dtype these rows came in."""
        assert self.expression is not None
        name = str(column.name)
        if name in self.expression.categories:
            levels, ordered = self.expression.categories[name]
            coded = pd.Categorical.from_codes(_codes(column, levels), levels, ordered)
            return pd.Series(coded, column.index, name=name)
        decode = name in self.expression.textual and not self.expression.reads_bytes
        return cells.plain(column, self.sources[name], decode)

    def series(self, frame: pd.DataFrame) -> pd.Series:
        """A one-column factor as it is, with NaN where a source is missing."""
        result, known = self.raw(frame)
        column = _series(result.data, self.name)
        return (
            column
            if known is None
            else column.set_axis(np.flatnonzero(known)).reindex(range(len(known)))
        )

    def values(self, frame: pd.DataFrame) -> Array:
        """Numbers as width x rows, NaN where missing; or level codes, -1 where missing."""
        return self.encode(*self.raw(frame))

    def encode(self, result: Coded, known: Array | None) -> Array:
        data = result.data
        if self.levels is not None:
            values = _codes(_series(data, self.name), self.levels)
        elif np.ndim(data) == 2 or (isinstance(data, np.ndarray) and data.dtype == float):
            values = np.asarray(data, float).reshape(len(data), self.width).T
        else:
            values = cells.numbers(_series(data, self.name))[None]
        if known is None:
            return values
        full = np.full((*values.shape[:-1], len(known)), np.nan if self.levels is None else -1)
        full[..., known] = values
        return full

    def learn(self, frame: pd.DataFrame) -> Learnt:
        """Settle the types, levels and width."""
        factor = replace(self, sources={c: self._means_numbers(frame[c]) for c in self.sources})
        if self.expression is not None:
            factor = replace(factor, expression=_untaught(self.expression, frame))
            for source in factor.required:  # center() would turn one infinity into NaN everywhere
                if frame[source].dtype.kind == "f":
                    checks.finite([source], ~np.isinf(cells.numbers(frame[source])).any())
        result, known = factor.raw(frame)
        coded, contrast = self.expression is not None and self.expression.is_coded, result.contrast
        if np.ndim(result.data) == 2 and not coded:
            factor = replace(factor, width=result.data.shape[1])
        elif (column := _series(result.data, self.name)).dtype.kind in "Mm":
            raise cells.date_error(self.name)
        elif coded or not cells.is_numeric(column.infer_objects().dtype):
            declared = _declared(column, result.levels)
            levels = _levels(column, declared)
            if declared is not None and levels:
                contrast = without_empty_levels(self.name, contrast, declared, levels)
            factor = replace(factor, levels=levels)
        return Learnt(factor, contrast, factor.encode(result, known))

    def _means_numbers(self, column: pd.Series) -> bool:
        if self.expression is None:
            cells.check_value_labels(column)
            numeric = cells.is_text(column.dtype) and cells.holds_numbers(column)
            numeric = numeric or cells.is_numeric(column.dtype)
        else:
            numeric = column.name not in self.expression.textual and cells.all_numbers(column)
        if not numeric and not (self.expression and column.name in self.expression.cleaned):
            cells.check_spelling(column)
            if self.expression and column.name in self.expression.textual:
                cells.check_padding(column)
        return numeric


def _series(data: Any, name: str) -> pd.Series:
    if np.ndim(data) == 2 and data.shape[1] == 1:
        data = np.asarray(data)[:, 0]
    return pd.Series(data, name=name, copy=False)


def _untaught(expression: Expression, frame: pd.DataFrame) -> Expression:
    """A copy that will learn from this frame, and knows what its columns are."""
    categories = {}
    for source in expression.sources:
        dtype = frame[source].dtype
        if isinstance(dtype, pd.CategoricalDtype) and expression.uses_order(dtype.ordered):
            categories[source] = list(map(_builtin, dtype.categories)), bool(dtype.ordered)
    keys = [*expression.looked_up, *categories]
    personal = any(identifiers.is_personal(frame[c]) for c in keys)
    return replace(expression, personal=personal, transforms=None, categories=categories)


def _codes(column: pd.Series, levels: list[Any]) -> Array:
    """Each row's position among the levels, and -1 where it is missing."""
    codes, found = cells.distinct(column)
    position = {cells.decoded(level): i for i, level in enumerate(levels)}
    if new := [v for v in found if v not in position]:
        raise InputError(
            f"{column.name!r} has {listing(new)}, but the model knows only {listing(levels)}. "
            "Recode those rows or leave them out."
        )
    return np.array([*(position[v] for v in found), -1])[codes]


def _declared(column: pd.Series, levels: Any) -> list[Any] | None:
    """The levels that were listed, in ``C()`` or as categories, whether or not they occur."""
    if levels is None and isinstance(column.dtype, pd.CategoricalDtype):
        levels = column.cat.categories
    return None if levels is None else list(map(_builtin, levels))


def _levels(column: pd.Series, declared: list[Any] | None) -> list[Any]:
    """The levels that occur, in patsy's order, as plain values."""
    found = cells.distinct(column)[1]
    if declared is not None:
        return list(filter(set(found).__contains__, dict.fromkeys(declared)))
    if found and all(isinstance(v, bool | np.bool_) for v in found):
        return [False, True]
    return list(map(_builtin, cells.in_order(column, found)))


def _builtin(level: Any) -> Any:
    return cells.decoded(level.item() if isinstance(level, np.generic) else level)
