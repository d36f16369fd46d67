"""The surrogate columns, as given and as the working models use them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from .._typing import Array

IS_MISSING = " is missing"


@dataclass(frozen=True)
class Surrogates:
    """A 0/1 column is used as it is, and any other through its normal scores.

    A missing value scores 0 and gets an indicator of its own. Columns that never vary are left out.
    """

    given_names: list[str]
    given: Array  # columns x N, NaN where missing
    names: list[str]
    scores: Array  # q x N
    binary: list[bool]
    ranks: dict[int, tuple[Array, Array]]  # of a non-binary score: row codes, distinct values

    @classmethod
    def of(cls, given_names: list[str], given: Array) -> Surrogates:
        columns: list[tuple[str, Array, bool]] = []
        ranks = {}
        gaps: list[Array] = []
        for name, column in zip(given_names, given, strict=True):
            missing = np.isnan(column)
            known = column[~missing] if missing.any() else column
            if len(known) and (low := known.min()) < (high := known.max()):
                if np.all((known == low) | (known == high)):
                    columns.append((name, 1.0 * (column == high), True))
                else:
                    distinct, codes, counts = np.unique(known, False, True, True)
                    normal = ndtri((np.cumsum(counts) - counts / 2) / len(known))
                    scores = np.zeros(len(column))
                    scores[~missing] = normal[codes]
                    row_codes = np.zeros(len(column), np.int32)
                    row_codes[~missing] = codes
                    ranks[len(columns)] = row_codes, distinct
                    columns.append((name, scores, False))
            if 0 < len(known) < len(column) and not any(np.array_equal(missing, g) for g in gaps):
                gaps.append(missing)
                columns.append((name + IS_MISSING, 1.0 * missing, True))
        return cls(
            given_names=given_names,
            given=given,
            names=[name for name, _, _ in columns],
            scores=np.array([c for _, c, _ in columns]).reshape(len(columns), given.shape[1]),
            binary=[binary for _, _, binary in columns],
            ranks=ranks,
        )

    @classmethod
    def none(cls, rows: int) -> Surrogates:
        return cls.of([], np.zeros((0, rows)))

    @cached_property
    def flags(self) -> list[int]:
        """Which of the given columns are 0/1."""
        return [i for i, s in enumerate(self.given) if np.all((s == 0) | (s == 1) | np.isnan(s))]

    def take(self, keep: Array) -> Surrogates:
        ranks = {i: (codes[keep], distinct) for i, (codes, distinct) in self.ranks.items()}
        return replace(self, given=self.given[:, keep], scores=self.scores[:, keep], ranks=ranks)
