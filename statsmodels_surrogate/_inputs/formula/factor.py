"""One variable of a formula: how to get its numbers, or its level codes, from a frame."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..._typing import Array
from ...exceptions import InputError
from .. import cells, checks, identifiers
from ..wording import listing
from .expression import Coded, Expression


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
        data = {c: cells.plain(v, self.sources[c]) for c, v in data.items()}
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
        return self._encode(*self.raw(frame))

    def _encode(self, result: Coded, known: Array | None) -> Array:
        data = result.data
        if self.levels is not None:
            codes, found = cells.distinct(_series(data, self.name))
            position = {level: i for i, level in enumerate(self.levels)}
            if new := [v for v in found if v not in position]:
                raise InputError(
                    f"{self.name!r} has {listing(new)}, but the model knows only "
                    f"{listing(self.levels)}. Recode those rows or leave them out."
                )
            values = np.array([*(position[v] for v in found), -1])[codes]
        elif np.ndim(data) == 2 or (isinstance(data, np.ndarray) and data.dtype == float):
            values = np.asarray(data, float).reshape(len(data), self.width).T
        else:
            values = cells.numbers(_series(data, self.name))[None]
        if known is None:
            return values
        full = np.full((*values.shape[:-1], len(known)), np.nan if self.levels is None else -1)
        full[..., known] = values
        return full

    def learn(self, frame: pd.DataFrame) -> tuple[Factor, Any, Array | None]:
        """Settle the types, levels and width. Also gives the contrast, and the rows it misses."""
        factor = replace(self, sources={c: self._means_numbers(frame[c]) for c in self.sources})
        if self.expression is not None:
            keys = self.expression.looked_up
            personal = any(identifiers.is_personal(frame[c]) for c in keys)
            expression = replace(self.expression, personal=personal, transforms=None)
            factor = replace(factor, expression=expression)
            for source in factor.required:  # center() would turn one infinity into NaN everywhere
                if frame[source].dtype.kind == "f":
                    checks.finite([source], ~np.isinf(cells.numbers(frame[source])).any())
        result, known = factor.raw(frame)
        coded = self.expression is not None and self.expression.is_coded
        if np.ndim(result.data) == 2 and not coded:
            factor = replace(factor, width=result.data.shape[1])
        elif (column := _series(result.data, self.name)).dtype.kind in "Mm":
            raise cells.date_error(self.name)
        elif coded or not cells.is_numeric(column.infer_objects().dtype):
            factor = replace(factor, levels=_levels(column, result.levels))
        values = factor._encode(result, known)
        gaps = np.asarray(np.isnan(values).any(axis=0) if factor.levels is None else values < 0)
        return factor, result.contrast, gaps if gaps.any() else None

    def _means_numbers(self, column: pd.Series) -> bool:
        if self.expression is None:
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


def _levels(column: pd.Series, declared: Any) -> list[Any]:
    """The levels that occur, in patsy's order, as plain values."""
    found = cells.distinct(column)[1]
    if declared is not None:
        return [_builtin(level) for level in declared if level in found]
    if found and all(isinstance(v, bool | np.bool_) for v in found):
        return [False, True]
    return list(map(_builtin, cells.in_order(column, found)))


def _builtin(level: Any) -> Any:
    return level.item() if isinstance(level, np.generic) else level
