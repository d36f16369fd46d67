"""Sums of the form f(t) = sum a [mean(link(m) + t g) - m], for many contrasts and many t at once.

Row by row they would cost more than the fit. So rows with a small g are taken to move linearly,
and the rest are pooled into cells of similar g and m. A cell keeps its rows' slope at t = 0, and
their limits as t grows either way.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._equations.families import GAUSSIAN, Family
from .._typing import Array

BINS_PER_DOUBLING = 2
SIZE_BINS = 22  # of |g|, from 1 / 256 to 8
SMALLEST_BIN = -8 * BINS_PER_DOUBLING
REACH = 7  # bins of link(m), each 1 wide, on either side of the average
LOCATION_BINS = 2 * REACH + 1


@dataclass(frozen=True, kw_only=True)
class Pairs:
    """The (row, contrast) pairs that are far enough out to move non-linearly."""

    row: Array
    contrast: Array
    u: Array
    contrasts: int


@dataclass(frozen=True, kw_only=True)
class Cells:
    family: Family
    contrasts: int
    contrast: Array  # of each cell
    mass: Array  # the sum of a
    slope: Array  # g
    mean: Array  # m
    outcome: Array | None  # the average Y, for charts

    @classmethod
    def of(
        cls,
        family: Family,
        pairs: Pairs,
        *,
        mass: Array,
        slope: Array,
        mean: Array,
        outcome: Array | None = None,
    ) -> Cells:
        """``mass`` and ``slope`` are by pair, and of one sign; ``mean`` and ``outcome`` by row."""
        location = np.zeros(len(mean), np.intp)
        if family is not GAUSSIAN:
            eta = family.link(mean)
            location += np.rint(eta - eta.mean()).clip(-REACH, REACH).astype(np.intp) + REACH
        size = np.log2(np.abs(slope, dtype=np.float32) + np.float32(1e-20))
        size = (BINS_PER_DOUBLING * size - SMALLEST_BIN).clip(0, SIZE_BINS - 1).astype(np.intp)
        key = (2 * pairs.contrast + (slope > 0)) * SIZE_BINS + size
        key = key * LOCATION_BINS + location[pairs.row]

        masses = np.bincount(key, mass)
        cells = np.flatnonzero(masses)

        def average(values: Array) -> Array:
            return np.bincount(key, mass * values)[cells] / masses[cells]

        cell_mean = average(mean[pairs.row])
        variance = family.variance(mean)[pairs.row]
        return cls(
            family=family,
            contrasts=pairs.contrasts,
            contrast=cells // (2 * SIZE_BINS * LOCATION_BINS),
            mass=masses[cells],
            slope=average(variance * slope) / np.maximum(family.variance(cell_mean), 1e-300),
            mean=cell_mean,
            outcome=None if outcome is None else average(outcome[pairs.row]),
        )

    @cached_property
    def _link(self) -> Array:
        return self.family.link(self.mean)[:, None]

    def eta(self, t: Array) -> Array:
        """Each cell's linear predictor (cells x points), for t by contrast (k x points)."""
        return self._link + t[self.contrast] * self.slope[:, None]

    @cached_property
    def _bounds(self) -> tuple[Array, Array]:
        starts = np.flatnonzero(np.diff(self.contrast, prepend=-1))
        return starts, self.contrast[starts]

    def total(self, values: Array) -> Array:
        """Add the cells of each contrast."""
        starts, present = self._bounds
        totals = np.zeros((self.contrasts, *values.shape[1:]))
        if len(starts):
            totals[present] = np.add.reduceat(values, starts)
        return totals

    def change(self, t: Array) -> tuple[Array, Array]:
        """Return f(t) and its derivative, over the cells alone."""
        moved = self.family.mean(self.eta(t))
        value = self.total(self.mass[:, None] * (moved - self.mean[:, None]))
        return value, self.total((self.mass * self.slope)[:, None] * self.family.variance(moved))

    @cached_property
    def derivative(self) -> Array:
        """Return f'(0)."""
        return self.total(self.mass * self.slope * self.family.variance(self.mean))
