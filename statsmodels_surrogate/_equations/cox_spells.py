"""Each row's history as a mixture of spells at risk: the imputed ones, and the reviewed one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._study.follow_up import FollowUp, Timeline
from .._study.study import Study
from .._typing import Array

MIN_CHARTS = 10  # to learn from, in one cell of the flag by the verdict, how the times differ


def follow_up_of(study: Study) -> FollowUp:
    assert study.follow_up is not None, "Cox's model is always built with follow-up times"
    return study.follow_up


@dataclass(frozen=True, kw_only=True)
class Spells:
    """Every array has one entry for each spell. Analysis weights are not included."""

    line: Timeline
    rows: Array  # whose spell it is
    stop: Array  # its last position on the timeline
    share: Array  # of its row; a row's shares add up to 1, though some may be negative
    events: Array  # the part of that share which ends in an event

    @cached_property
    def start(self) -> Array:
        return self.line.start[self.rows]

    def by_row(self, values: Array) -> Array:
        return np.bincount(self.rows, values, len(self.line.start))

    def event_sums(self, weights: Array) -> Array:
        """At each position, the sum of a value for each row over the events."""
        return np.bincount(self.stop, self.events * weights[self.rows], self.line.size)

    def risk_sums(self, weights: Array) -> Array:
        """At each position, the sum of a value for each row over the risk set."""
        return self.line.at_risk(self.start, self.stop, self.share * weights[self.rows])

    def at_events(self, values: Array) -> Array:
        """For each row, the integral of a function of time against its events, dN(t)."""
        return self.by_row(self.events * values[self.stop])

    def while_at_risk(self, steps: Array) -> Array:
        """For each row, the sum of a function of time over its time at risk."""
        return self.by_row(self.share * self.line.accumulated(steps, self.start, self.stop))


@dataclass(frozen=True, kw_only=True)
class Exits:
    """Where each row would leave the risk set, by its verdict: equally likely stops (k x N)."""

    with_event: Array
    without: Array

    @classmethod
    def of(cls, study: Study, quantiles: int) -> Exits | None:
        """None if a review cannot change any time that is still unknown."""
        if follow_up_of(study).surrogate_time is None or study.fully_reviewed:
            return None
        return cls(
            with_event=_imputed_stops(study, 1, quantiles),
            without=_imputed_stops(study, 0, quantiles),
        )


def _imputed_stops(study: Study, verdict: int, quantiles: int) -> Array:
    """Regress T - T* on the recorded time at risk, within each value of the flag.

    A true code comes late, a false one cuts the follow-up short, and a missed event lies anywhere
    in it. Any guess is valid, since the charts correct it; a good one is more precise.
    """
    follow_up = follow_up_of(study)
    duration = follow_up.duration
    has_flag = bool(study.surrogates.flags)
    flagged = study.flagged if has_flag else np.zeros(len(duration), bool)
    levels = (np.arange(quantiles) + 0.5) / quantiles
    times = np.tile(follow_up.recorded, (quantiles, 1))
    for value in (False, True):
        side = flagged == value
        charts = np.flatnonzero(side & (study.y == verdict))
        if len(charts) >= MIN_CHARTS or (len(charts) and not has_flag):
            shift = follow_up.time[charts] - follow_up.recorded[charts]
            centred = duration[charts] - duration[charts].mean()
            slope = centred @ shift / (centred @ centred) if np.ptp(centred) else 0.0
            intercepts = np.quantile(shift - slope * duration[charts], levels)
            times[:, side] += intercepts[:, None] + slope * duration[side]
        elif verdict and not value:
            times[:, side] -= duration[side] / 2
    return follow_up.timeline.near(times)


def mixed(study: Study, exits: Exits | None, imputed: Array, verified: Array | float) -> Spells:
    """Each row's imputed history, with a share of each chart's replaced by what the review found.

    That share, ``verified``, is 1 for the pilot and 1 / pi for the augmented score.
    """
    line = follow_up_of(study).timeline
    everyone = np.arange(len(imputed))
    charts = study.rows
    found = np.zeros(len(charts)) + verified
    guessed = np.ones(len(imputed))
    guessed[charts] -= found
    events = guessed * imputed
    if exits is None:
        events[charts] += found * study.verdicts
        share = np.ones(len(events))
        return Spells(line=line, rows=everyone, stop=line.verified, share=share, events=events)
    early = len(exits.with_event)
    late = len(exits.without)
    ending = np.tile(events / early, early)
    censored = np.tile((guessed - events) / late, late)
    return Spells(
        line=line,
        rows=np.concatenate([np.tile(everyone, early + late), charts]),
        stop=np.concatenate([*exits.with_event, *exits.without, line.verified[charts]]),
        share=np.concatenate([ending, censored, found]),
        events=np.concatenate([ending, 0 * censored, found * study.verdicts]),
    )
