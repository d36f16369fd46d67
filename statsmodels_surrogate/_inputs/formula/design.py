"""The recipe that turns a frame's rows into design-matrix rows. Patsy picks the coding."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from itertools import product
from math import prod
from typing import Any

import numpy as np
import pandas as pd
import patsy

from ..._matrix import blocks
from ..._typing import Array, Block
from ...exceptions import InputError
from .. import checks
from ..wording import unknown
from .factor import Factor

#: Factors multiplied together, each with its contrast matrix (None if it is numeric).
Product = list[tuple[str, Array | None]]


@dataclass(frozen=True)
class Design:
    factors: dict[str, Factor]
    products: list[Product]
    names: list[str]
    terms: dict[str, list[int]]  # each term's columns

    @classmethod
    def of_columns(cls, columns: Sequence[str]) -> Design:
        factors = {c: Factor(c, {c: True}) for c in columns}
        terms = {c: [j] for j, c in enumerate(columns)}
        return cls(factors, [[(c, None)] for c in columns], list(columns), terms)

    @classmethod
    def of(
        cls, terms: list[tuple[str, ...]], factors: dict[str, Factor], contrasts: Mapping[str, Any]
    ) -> Design:
        """Terms that share their numeric factors are coded together, and ordered as by patsy."""
        buckets: dict[frozenset[str], list[tuple[str, ...]]] = {frozenset(): []}
        for term in terms:
            numeric = frozenset(f for f in term if factors[f].levels is None)
            buckets.setdefault(numeric, []).append(term)
        design = cls(factors, [], [], {})
        for bucket in buckets.values():
            for term, products, names in _code(bucket, factors, contrasts):
                start = len(design.names)
                design.terms[":".join(term) or "Intercept"] = list(range(start, start + len(names)))
                design.products.extend(products)
                design.names.extend(names)
        return design

    @property
    def sources(self) -> list[str]:
        return list({c: None for factor in self.factors.values() for c in factor.sources})

    def codings(self) -> dict[str, tuple[list[Any], Array]]:
        """For each term that is one factor: its levels, and each level's row of its columns."""
        singles = (parts[0] for parts in self.products if len(parts) == 1)
        return {
            name: (self.factors[name].levels or [], matrix)
            for name, matrix in singles
            if matrix is not None and name in self.terms
        }

    def references(self) -> list[tuple[str, Any]]:
        """Each treatment-coded factor of three or more levels, with its reference level."""
        return [
            (term, levels[i])
            for term, (levels, matrix) in self.codings().items()
            if len(levels) > 2 and np.all((matrix == 0) | (matrix == 1))
            for i in np.flatnonzero(~matrix.any(axis=1))
        ]

    def build(self, frame: pd.DataFrame) -> Block:
        """The matrix, with NaN in rows that lack a value. Sparse columns keep it sparse."""
        dtypes, sources = dict(zip(frame.columns, frame.dtypes, strict=True)), self.sources
        for column in sources:
            if column not in dtypes:
                raise unknown(column, "in the data, and the model needs it", dtypes)
        if not frame.columns.is_unique:
            checks.distinct_names(list(frame.columns[frame.columns.isin(sources)]), "The data")
        as_sparse = any(isinstance(dtypes[c], pd.SparseDtype) for c in sources)
        shape = len(frame), len(self.names)
        with np.errstate(invalid="ignore"):  # infinity times a dummy's 0 is reported by column
            return blocks.assemble(self._columns(frame, dtypes), shape, as_sparse)

    def _columns(self, frame: pd.DataFrame, dtypes: Mapping[str, Any]) -> Iterator[Any]:
        values = lru_cache(8)(lambda name: self.factors[name].values(frame))
        for parts in self.products:
            if len(parts) == 1 and parts[0][1] is None:
                factor = self.factors[parts[0][0]]
                source = next(iter(factor.sources), "")
                if factor.expression is None and getattr(dtypes[source], "fill_value", 1) == 0:
                    stored = frame[source].array
                    yield stored.sp_index.indices, stored.sp_values
                    continue
            widths = [self.factors[f].width if m is None else m.shape[1] for f, m in parts]
            for picks in product(*map(range, reversed(widths))):  # the first factor runs fastest
                columns = [
                    values(f)[k] if m is None else np.append(m[:, k], np.nan)[values(f)]
                    for (f, m), k in zip(parts, reversed(picks), strict=True)
                ]
                yield reduce(np.multiply, columns) if columns else np.ones(len(frame))


def least_width(term: tuple[str, ...], factors: Mapping[str, Factor]) -> int:
    """A term's columns under reduced coding: known before any contrast matrix is allocated."""
    each = (factors[f] for f in term)
    return prod(f.width if f.levels is None else len(f.levels) - 1 for f in each)


def _code(
    bucket: list[tuple[str, ...]], factors: Mapping[str, Factor], contrasts: Mapping[str, Any]
) -> Iterator[tuple[tuple[str, ...], list[Product], list[str]]]:
    used = {name: factors[name] for term in bucket for name in term}
    if all(f.levels is None and f.width == 1 for f in used.values()):
        for term in bucket:
            yield term, [[(f, None) for f in term]], [":".join(term) or "Intercept"]
        return
    # One stand-in row tells patsy all that it needs.
    row = {
        name: np.zeros((1, f.width))
        if f.levels is None
        else patsy.builtins.C(f.levels[:1], contrasts.get(name), f.levels)
        for name, f in used.items()
    }
    terms = [patsy.Term([patsy.LookupFactor(f) for f in term]) for term in bucket]
    try:
        (info,) = patsy.design_matrix_builders(
            [terms], lambda: iter([row]), patsy.EvalEnvironment([])
        )
    except patsy.PatsyError as error:
        coded = ", ".join(name for name in used if contrasts.get(name) is not None)
        raise InputError(f"Cannot code {coded}: {error.message}.") from None
    names = info.column_names
    for term, subterms in info.term_codings.items():
        products: list[Product] = [
            [(f.name(), getattr(s.contrast_matrices.get(f), "matrix", None)) for f in s.factors]
            for s in subterms
        ]
        yield tuple(f.name() for f in term.factors), products, names[info.term_slices[term]]
