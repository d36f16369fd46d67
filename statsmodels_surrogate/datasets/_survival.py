"""Simulated times to an event, and to the first code for it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..exceptions import InputError
from ._checks import check_number


@dataclass(frozen=True, kw_only=True)
class Timing:
    """How long patients are followed and how late their codes come, as in ``simulate``."""

    follow_up: float = 5.0
    dropout: float = 0.1
    lag: float = 0.25

    def __post_init__(self) -> None:
        check_number("follow_up", self.follow_up)
        if self.follow_up <= 0:
            raise InputError(f"follow_up must be above 0, not {self.follow_up!r}.")
        check_number("dropout", self.dropout, 0)
        check_number("lag", self.lag, 0)


@dataclass(frozen=True, eq=False, kw_only=True)
class Histories:
    """Each patient's true and coded event, each with its time or the end of follow-up."""

    event: NDArray[np.bool_]
    time: NDArray[np.float64]
    flag: NDArray[np.bool_]
    flag_time: NDArray[np.float64]


def draw_histories(
    rng: np.random.Generator,
    timing: Timing,
    *,
    event_hazard: NDArray[np.float64],
    false_code_hazard: NDArray[np.float64],
    sensitivity: float,
) -> Histories:
    """Draw exponential times, given each patient's cumulative hazards over a full follow-up."""
    nobs = len(event_hazard)

    def waiting_time(rate: NDArray[np.float64] | float) -> NDArray[np.float64]:
        with np.errstate(divide="ignore"):  # at a rate of 0 the wait is endless
            return rng.standard_exponential(nobs) / rate

    onset = waiting_time(event_hazard / timing.follow_up)
    end = np.minimum(waiting_time(timing.dropout), timing.follow_up)
    delay = timing.lag * rng.standard_exponential(nobs)
    true_code = np.where(rng.random(nobs) < sensitivity, onset + delay, np.inf)
    false_code = waiting_time(false_code_hazard / timing.follow_up)
    first_code = np.minimum(true_code, false_code)
    return Histories(
        event=onset < end,
        time=np.minimum(onset, end),
        flag=first_code < end,
        flag_time=np.minimum(first_code, end),
    )
