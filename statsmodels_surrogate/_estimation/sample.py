"""What is observed: the input of every estimator."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from .._matrix.design_matrix import DesignMatrix
from .._typing import Array

IS_MISSING = " is missing"


@dataclass(frozen=True)
class Surrogates:
    """Surrogate columns as the models use them: 0/1 or normal scores, with no gaps."""

    names: list[str]
    scores: Array  # q x N
    binary: list[bool]
    ranks: dict[int, tuple[Array, Array]]  # of a non-binary column: row codes, distinct values

    @classmethod
    def of(cls, names: list[str], values: Array) -> Surrogates:
        """Score raw columns (NaN where missing); those that never vary are left out."""
        columns: list[tuple[str, Array, bool]] = []
        ranks, gaps = {}, list[Array]()
        for name, column in zip(names, values, strict=True):
            missing = np.isnan(column)
            known = column[~missing] if missing.any() else column
            if len(known) and (low := known.min()) < (high := known.max()):
                if np.all((known == low) | (known == high)):
                    columns.append((name, 1.0 * (column == high), True))
                else:
                    distinct, codes, counts = np.unique(known, False, True, True)
                    normal = ndtri((np.cumsum(counts) - counts / 2) / len(known))
                    scores, row_codes = np.zeros(len(column)), np.zeros(len(column), np.int32)
                    scores[~missing], row_codes[~missing] = normal[codes], codes
                    ranks[len(columns)] = row_codes, distinct
                    columns.append((name, scores, False))
            if 0 < len(known) < len(column) and not any(np.array_equal(missing, g) for g in gaps):
                gaps.append(missing)
                columns.append((name + IS_MISSING, 1.0 * missing, True))
        matrix = np.array([c[1] for c in columns]).reshape(len(columns), values.shape[1])
        return cls([c[0] for c in columns], matrix, [c[2] for c in columns], ranks)

    def take(self, keep: Array) -> Surrogates:
        ranks = {i: (codes[keep], distinct) for i, (codes, distinct) in self.ranks.items()}
        return Surrogates(self.names, self.scores[:, keep], self.binary, ranks)


@dataclass(frozen=True)
class Sample:
    cohort: DesignMatrix
    names: list[str]
    y: Array  # NaN where the chart has no verdict
    surrogates: Surrogates
    groups: Array | None = None  # cluster codes 0, 1, ...

    @cached_property
    def reviewed(self) -> Array:
        return ~np.isnan(self.y)

    @cached_property
    def rows(self) -> Array:
        """Positions of the reviewed rows."""
        return np.flatnonzero(self.reviewed)

    @cached_property
    def charts(self) -> DesignMatrix:
        """The reviewed rows of the design, in local memory."""
        return self.cohort.take(self.reviewed)

    def take(self, keep: Array) -> Sample:
        groups = None if self.groups is None else self.groups[keep]
        cohort, surrogates = self.cohort.take(keep), self.surrogates.take(keep)
        return Sample(cohort, self.names, self.y[keep], surrogates, groups)
