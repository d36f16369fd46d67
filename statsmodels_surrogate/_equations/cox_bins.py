"""The risk sets' means xbar(t) as a table, for the sums that are quadratic in them.

A table for every time would be as large as a dense design matrix. So time is cut into bins, and
xbar is averaged over each bin's events. Many strata are taken a batch at a time.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse

from .._matrix.design_matrix import DesignMatrix
from .._typing import Array
from .cox_baseline import Baseline
from .cox_spells import Spells

#: Bins with equal shares of the events. The information's error falls with their square.
BINS, BINS_PER_STRATUM = 64, 16
TABLE_CELLS = 2**22  # 32 MB: an exact table is used up to this size


@dataclass(frozen=True, kw_only=True)
class Table:
    """A run of K bins that holds whole strata."""

    bins: slice
    events: Array  # K
    means: Array  # K x p: xbar in the bin, less its average over all events
    integrals: Array  # K x p: the integral of those means against dLambda, up to the bin


@dataclass(frozen=True, kw_only=True)
class Loadings:
    """Row i's integral of xbar(t), as at[:, i] @ means + before[:, i] @ integrals."""

    at: sparse.csc_array  # bins x N
    before: sparse.csc_array

    def on(self, table: Table) -> tuple[sparse.csc_array, Array]:
        """The table's rows of both matrices (2K x N), and what they multiply (2K x p)."""
        both = sparse.vstack([self.at[table.bins], self.before[table.bins]], format="csc")
        return sparse.csc_array(both), np.vstack([table.means, table.integrals])


@dataclass(frozen=True, kw_only=True)
class Bins:
    exog: DesignMatrix
    baseline: Baseline
    centre: Array  # p: the average of xbar(t) over all events
    exact: bool  # whether each time of an event gets a bin of its own, if there is room

    @cached_property
    def of_position(self) -> Array:
        line = self.baseline.spells.line
        strata = len(line.edges) - 1
        room = TABLE_CELLS // self.exog.p
        mass = 1.0 * (self.baseline.events > 0) if self.exact else self.baseline.events
        width = np.bincount(line.stratum_at, mass).max() / room
        if self.exact:
            width = np.ceil(width)
        else:
            width = max(width, mass.sum() / max(BINS, BINS_PER_STRATUM * strata))
        # The nudge keeps rounding from deciding an edge when events come in whole numbers.
        passed = np.floor((np.cumsum(mass) - mass) / (width or 1) + 1e-7)
        opens = (np.diff(passed) != 0) | (np.diff(line.stratum_at) != 0)
        return np.concatenate([[0], np.cumsum(opens)])

    @property
    def count(self) -> int:
        return int(self.of_position[-1]) + 1

    def loadings(self, spells: Spells, events: Array, risk: Array) -> Loadings:
        """Each row's sum over its spells of events * xbar(stop) + risk * integral xbar dLambda."""
        bins = self.of_position
        hazard = self.baseline.hazard
        earlier = np.cumsum(hazard) - hazard
        into_bin = earlier - earlier[np.searchsorted(bins, np.arange(self.count))][bins]
        by_row = spells.by_row(risk)
        start = spells.line.start
        cells = (
            np.concatenate([bins[spells.stop], bins[start]]),
            np.concatenate([spells.rows, np.arange(len(start))]),
        )
        at_stop = events + risk * (into_bin + hazard)[spells.stop]
        at = np.concatenate([at_stop, -by_row * into_bin[start]])
        before = np.concatenate([risk, -by_row])
        shape = self.count, len(start)
        return Loadings(at=_by_column(at, cells, shape), before=_by_column(before, cells, shape))

    def tables(self) -> Iterator[Table]:
        if len(self._batches) == 1:
            yield self._only_table
        else:
            yield from map(self._table, self._batches)

    @cached_property
    def _batches(self) -> list[slice]:
        firsts = self.of_position[self.baseline.spells.line.edges[:-1].clip(max=self._last)]
        batch = firsts // (TABLE_CELLS // self.exog.p)
        edges = [*firsts[np.flatnonzero(np.diff(batch, prepend=-1))], self.count]
        return [slice(int(a), int(b)) for a, b in pairwise(edges)]

    @property
    def _last(self) -> int:
        return len(self.of_position) - 1

    @cached_property
    def _only_table(self) -> Table:
        return self._table(self._batches[0])

    @cached_property
    def _exposure(self) -> Loadings:
        spells = self.baseline.spells
        risk = spells.share * self.baseline.risk[spells.rows]
        return self.loadings(spells, np.zeros(len(risk)), risk)

    def _table(self, bins: slice) -> Table:
        """A bin's mean is that of z over its expected events, which add up to its events."""
        events = np.bincount(self.of_position, self.baseline.events)[bins]
        hazard = np.bincount(self.of_position, self.baseline.hazard)[bins, None]
        leaving = self.exog.column_sums(self._exposure.before[bins])
        throughout = np.cumsum(leaving[::-1], axis=0)[::-1] - leaving
        sums = hazard * throughout + self.exog.column_sums(self._exposure.at[bins])
        # Where there is all but no event, the sums are rounding error.
        filled = events > 1e-9
        means = np.zeros_like(sums)
        means[filled] = sums[filled] / events[filled, None] - self.centre
        steps = hazard * means
        integrals = np.cumsum(steps, axis=0) - steps
        return Table(bins=bins, events=events, means=means, integrals=integrals)


def _by_column(
    values: Array, cells: tuple[Array, Array], shape: tuple[int, int]
) -> sparse.csc_array:
    """Stored so, a product reads the design's rows in order, not scattered bin by bin."""
    matrix = sparse.csc_array((values, cells), shape)
    matrix.eliminate_zeros()  # without late entry, half of the cells
    return matrix
