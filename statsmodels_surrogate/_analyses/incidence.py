"""The risk by a stated time, were everyone given one value of a variable."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._equations.cox_spells import follow_up_of
from .._equations.families import POISSON
from .._estimation.fit import Fit
from .._estimation.requirements import MIN_OF_EACH
from .._inference.baseline import BaselineInference
from .._inference.combining import Scale
from .._inference.evaluation import evaluate
from .._inputs.scenarios import Scenarios
from .._typing import Array
from ..exceptions import InputError, ReviewError
from .estimates import Estimates
from .standardisation import Means, Population, averages, with_changes

POINTS = 20  # of a curve
#: A stratum's follow-up reaches a time if it covers this share of the way there.
NEARLY = 0.95
MOST_SHORT = 0.01  # of a group, in strata that fall short: their hazard is taken to stop early


def _risk(log_hazard: Array) -> Array:
    return -np.expm1(-np.exp(log_hazard))


def _log_hazard(risk: Array) -> Array:
    return np.log(-np.log1p(-risk))


def _slope(risk: Array) -> Array:
    return -(1 - risk) * np.log1p(-risk)


#: On this scale, a change in a risk is close to a log hazard ratio.
COMPLEMENTARY_LOG_LOG = Scale(link=_log_hazard, mean=_risk, slope=_slope)


def baseline_inference(fit: Fit) -> BaselineInference:
    """The fit's inference, with the hidden constant as one more coefficient."""
    study = replace(fit.study, names=[*fit.study.names, "baseline"])
    stored = Estimates.of(replace(fit, study=study)).inference
    inference = replace(stored, evaluate=lambda matrix: evaluate(fit, matrix).curves)
    return BaselineInference(fit=fit, coefficients=inference)


@dataclass(frozen=True, kw_only=True)
class Incidence:
    """The average over rows of 1 - exp(-Lambda_s(tau) exp(x(a)'b)), at any time tau."""

    inference: BaselineInference
    scenarios: Scenarios
    population: Population

    @cached_property
    def _event_times(self) -> Array:
        study = self.inference.fit.study
        return np.sort(follow_up_of(study).time[study.y == 1])

    def check(self, time: float) -> None:
        """Refuse a time that the follow-up, or the review, says too little about."""
        line = follow_up_of(self.inference.fit.study).timeline
        if time > line.times[-1]:
            raise InputError(
                f"time={time:g} is after the end of follow-up, which is {line.times[-1]:g}. Choose "
                "an earlier time, in the units of the model's."
            )
        last = line.time_at[line.edges[1:] - 1][line.strata]
        short = last < line.times[0] + NEARLY * (time - line.times[0])
        if np.bincount(self.population.group, self.population.shares() * short).max() > MOST_SHORT:
            raise InputError(
                f"In some strata follow-up ends well before time={time:g}, the earliest at "
                f"{last[short].min():g}. Choose an earlier time, or leave them out with over=."
            )
        if (events := np.searchsorted(self._event_times, time, "right")) < MIN_OF_EACH:
            raise ReviewError(
                f"The review found {events} events by time={time:g}, and a risk needs at least "
                f"{MIN_OF_EACH}. Choose a time of {self._event_times[MIN_OF_EACH - 1]:g} or later."
            )

    @property
    def origin(self) -> float:
        """The time from which risks are counted."""
        entry = follow_up_of(self.inference.fit.study).entry
        return 0.0 if entry is None else float(entry.min())

    def times_until(self, time: float) -> Array:
        """Where to draw a curve: evenly, from when the review has enough events."""
        observed = follow_up_of(self.inference.fit.study).timeline.times
        first = self._event_times[MIN_OF_EACH - 1]
        first = max(first, self.origin + (time - self.origin) / POINTS)
        observed = observed[(observed >= first) & (observed < time)]
        if len(observed) < POINTS:
            return np.append(observed, time)
        return np.unique(np.linspace(first, time, POINTS))

    def curve(self, time: float, alpha: float) -> tuple[Array, Array]:
        """Times from the origin on, and groups x values x times x (risk, lower, upper)."""
        times = self.times_until(time)
        count = len(self.scenarios.values)
        risks = [self.at(t).table(alpha)[:, :count, :3] for t in times]
        if times[0] == self.origin:
            return times, np.stack(risks, axis=2)
        return np.append(self.origin, times), np.stack([0 * risks[0], *risks], axis=2)

    def at(self, time: float) -> Means:
        study = self.inference.fit.study
        population = self.population
        strata = follow_up_of(study).timeline.strata
        cumulative = self.inference.cumulative_hazard(time)
        groups = len(population.labels)
        share = population.shares()
        cell = population.group * len(cumulative) + strata
        by_stratum = []

        def response(eta: Array) -> tuple[Array, Array]:
            """It is called once for each value, and notes the slopes by stratum as it goes."""
            hazard = cumulative[strata] * POISSON.mean(eta)
            slope = hazard * np.exp(-hazard)
            sums = np.bincount(cell, share * slope, groups * len(cumulative))
            by_stratum.append(sums.reshape(groups, -1))
            return -np.expm1(-hazard), slope

        coef = study.exog.scaling.to_raw(self.inference.pilot.coef)
        risks, gradient = averages(study.exog, coef, response, self.scenarios, population)
        if not np.all((risks > 0) & (risks < 1)):
            raise InputError(
                f"By time={time:g} some risk is 0 or 1, which leaves nothing to estimate. Choose "
                "another time, larger groups, or values nearer to the data's."
            )
        scale = COMPLEMENTARY_LOG_LOG
        slope = scale.slope(risks)[..., None]
        inference = self.inference.of(
            time,
            values=with_changes(scale.link(risks)),
            gradient=with_changes(gradient / slope),
            by_stratum=with_changes(np.stack(by_stratum, axis=1) / slope),
        )
        note = f"Risks are by time {time:g}, were nobody censored, by death or by anything else."
        description = {"kind": "risk", "title": "Risk", "bounds": (0.0, 1.0), "notes": (note,)}
        return Means.of(inference, scale, self.scenarios, population, **description)
