"""When each row was at risk, for a time-to-event outcome."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from .._typing import Array

#: Of the average cumulative hazard: added before its logarithm, as 0.5 is added to a count.
HAZARD_SHIFT = 0.05


@dataclass(frozen=True, kw_only=True)
class FollowUp:
    """Every array has one entry for each of the cohort's N rows."""

    time: Array  # of the event or of censoring; NaN on unreviewed rows if there is a surrogate time
    surrogate_time: Array | None = None
    entry: Array | None = None  # a row is at risk from this time on, inclusive, as in PHReg
    strata: Array | None = None  # codes 0, 1, ...

    @property
    def recorded(self) -> Array:
        """The exit time that is known without a review."""
        return self.time if self.surrogate_time is None else self.surrogate_time

    @property
    def duration(self) -> Array:
        """The recorded time at risk."""
        return self.recorded if self.entry is None else self.recorded - self.entry

    @property
    def has_uneven_risk_sets(self) -> bool:
        """Whether rows are compared within strata or ages, not with one cohort that thins out."""
        return self.strata is not None or self.entry is not None

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline.of(self)

    def take(self, keep: Array) -> FollowUp:
        columns = {field.name: getattr(self, field.name) for field in fields(self)}
        return FollowUp(**{name: v[keep] for name, v in columns.items() if v is not None})

    def log_exposure(self, flagged: Array | None) -> Array:
        """The logarithm of each row's time at risk, on the clock of the flag's cumulative hazard.

        That clock runs faster in the strata, and at the ages, where codes are common.
        """
        exposure = self.duration
        if flagged is not None and flagged.any():
            line = self.timeline
            at_risk = line.at_risk(line.start, line.recorded, np.ones(len(flagged)))
            hazard = np.bincount(line.recorded, flagged, line.size) / np.maximum(at_risk, 1)
            exposure = line.accumulated(hazard, line.start, line.recorded)
        return np.log(exposure + (HAZARD_SHIFT * exposure.mean() or 1))


@dataclass(frozen=True, kw_only=True)
class Timeline:
    """The distinct exit times of every stratum, laid end to end. Times become positions on it.

    A row is at risk at the positions from its start to its stop, both included.
    """

    times: Array  # the distinct times, whatever the stratum
    keys: Array  # of each position: stratum * len(times) + the rank of its time
    strata: Array  # N
    start: Array  # N
    recorded: Array  # N: the stop without a review
    verified: Array  # N: the stop after a review, and the recorded one where there was none

    @classmethod
    def of(cls, follow_up: FollowUp) -> Timeline:
        n = len(follow_up.time)
        strata = np.zeros(n, np.int64) if follow_up.strata is None else follow_up.strata
        corrected = np.flatnonzero(np.abs(follow_up.time - follow_up.recorded) > 0)
        exits = np.concatenate([follow_up.recorded, follow_up.time[corrected]])
        times, stops = np.unique(exits, return_inverse=True)
        origin = strata.astype(np.int64) * len(times)
        keys = np.arange(len(times))
        if follow_up.strata is not None:
            keys = np.concatenate([origin, origin[corrected]]) + stops
            keys, stops = np.unique(keys, return_inverse=True)
        verified = stops[:n].copy()
        verified[corrected] = stops[n:]
        entered = 0 if follow_up.entry is None else np.searchsorted(times, follow_up.entry)
        return cls(
            times=times,
            keys=keys,
            strata=strata,
            start=np.searchsorted(keys, origin + entered),
            recorded=stops[:n],
            verified=verified,
        )

    @property
    def size(self) -> int:
        return len(self.keys)

    @cached_property
    def stratum_at(self) -> Array:
        return self.keys // len(self.times)

    @cached_property
    def time_at(self) -> Array:
        return self.times[self.keys % len(self.times)]

    @cached_property
    def edges(self) -> Array:
        """Each stratum's first position, and then the end of the line."""
        return np.searchsorted(self.stratum_at, np.arange(self.stratum_at[-1] + 2))

    def near(self, times: Array) -> Array:
        """For a time on each row, a close position at which that row could have left."""
        rank = np.searchsorted((self.times[1:] + self.times[:-1]) / 2, times)
        position = np.searchsorted(self.keys, self.strata * len(self.times) + rank)
        return position.clip(self.start, self.edges[self.strata + 1] - 1)

    def at_risk(self, start: Array, stop: Array, values: Array) -> Array:
        """At each position, the sum of the values of the spells that cover it."""
        leaving = np.bincount(stop + 1, values, self.size + 1)
        entering = np.bincount(start, values, self.size + 1)
        # Summed from the end, the small risk sets of late times are not differences of large ones.
        return np.cumsum((leaving - entering)[:0:-1])[::-1]

    def accumulated(self, steps: Array, start: Array, stop: Array) -> Array:
        """For each spell, the sum of the steps at the positions that it covers."""
        before = np.concatenate([[0], np.cumsum(steps)])
        return before[stop + 1] - before[start]
