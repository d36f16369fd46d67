"""The change of variables between the user's columns x and standardised columns z."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from .._typing import Array, Block
from . import blocks
from .partitions import Partitions


@dataclass(frozen=True)
class Scaling:
    """z = (x - center) / scale. Without a constant column nothing is centred."""

    mean: Array
    sd: Array

    @classmethod
    def of(cls, parts: Partitions) -> Scaling:
        """Measure the columns; one that holds NaN or infinity gets a non-finite ``sd``."""
        found = [m for m in chain(*parts.map(_moments, threaded=True)) if m[0]]
        n, means, squares = map(np.array, zip(*found, strict=True))
        with np.errstate(invalid="ignore", over="ignore"):
            mean = means[0] + n @ (means - means[0]) / n.sum()
            variance = (squares.sum(axis=0) + n @ (means - mean) ** 2) / n.sum()
            return cls(mean, np.sqrt(np.maximum(variance, 0)))

    @cached_property
    def flat(self) -> Array:
        return self.sd <= 1e-11 * np.abs(self.mean)

    @cached_property
    def constant(self) -> int | None:
        """Position of the intercept's column."""
        found = np.flatnonzero(self.flat & (self.mean != 0))
        return int(found[0]) if len(found) else None

    @cached_property
    def binary(self) -> Array:
        """Columns whose moments are those of a 0/1 indicator."""
        bernoulli = self.mean * (1 - self.mean)
        return ~self.flat & (np.abs(self.sd**2 - bernoulli) <= 1e-9 * bernoulli)

    @cached_property
    def center(self) -> Array:
        return np.where(self.flat | (self.constant is None), 0, self.mean)

    @cached_property
    def scale(self) -> Array:
        spread = np.hypot(self.sd, self.mean - self.center)
        return np.where(self.flat, np.where(self.mean == 0, 1, self.mean), spread)

    @cached_property
    def _shift(self) -> Array:
        """The centres, in units of the constant column."""
        return self.center if self.constant is None else self.center / self.scale[self.constant]

    def to_raw(self, coef: Array) -> Array:
        """Coefficients of z (on the last axis) as coefficients of x."""
        raw = coef / self.scale
        if self.constant is not None:
            raw[..., self.constant] -= raw @ self._shift
        return raw

    def from_raw(self, raw: Array) -> Array:
        coef = raw * self.scale
        if self.constant is not None:
            coef[..., self.constant] += raw @ self.center
        return coef

    def contrasts(self, which: Array) -> Array:
        """Rows c such that ``c @ coef`` gives the chosen coefficients of x."""
        rows = np.zeros((len(which), len(self.mean)))
        if self.constant is not None:
            rows[which == self.constant] = -self.center / self.scale / self.scale[self.constant]
        rows[np.arange(len(which)), which] = 1 / self.scale[which]
        return rows

    def covariance_to_raw(self, covariance: Array) -> Array:
        raw = self.to_raw(self.to_raw(covariance).T)
        return (raw + raw.T) / 2

    def sums_from_raw(self, sums: Array) -> Array:
        """Weighted sums of x (on the last axis) as the same sums of z."""
        if self.constant is not None:
            sums = sums - sums[..., self.constant, None] * self._shift
        return sums / self.scale

    def products_from_raw(self, products: Array) -> Array:
        """Weighted sums of xx' as the same sums of zz', in place."""
        self._shift_products(products, self._shift)
        products /= self.scale
        products /= self.scale[:, None]
        return products

    def products_to_raw(self, products: Array) -> Array:
        raw = products * self.scale
        raw *= self.scale[:, None]
        self._shift_products(raw, -self._shift)
        return raw

    def _shift_products(self, products: Array, shift: Array) -> None:
        """Take ``shift`` times the constant from each column, by one update of rank two."""
        if self.constant is not None:
            sums = products[self.constant]
            pair = np.array([shift, sums - sums[self.constant] / 2 * shift])
            products -= pair.T @ pair[::-1].copy()

    def sums_to_raw(self, sums: Array) -> Array:
        raw = sums * self.scale
        return raw if self.constant is None else raw + sums[..., [self.constant]] * self.center


def _moments(piece: Block) -> list[tuple[int, Array, Array]]:
    return blocks.run(lambda x: [blocks.moments(x)], piece, (), lambda each: list(chain(*each)))
