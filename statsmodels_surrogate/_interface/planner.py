"""The questions about a future review, which a model and its results answer alike."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .._analyses.allocation import plan_wave
from .._analyses.assumptions import assumed
from .._analyses.power import Forecast, PowerCurve
from .._analyses.scenario import Scenario
from .._equations import effects
from .._equations.effects import Effect
from .._estimation.requirements import MIN_REVIEWS
from .._inference.curves import critical
from .._inputs import guesses, options
from .._inputs.guesses import Correlation, FlagAccuracy
from .._report import plots
from .._report.plan import ReviewPlan
from ..exceptions import InputError
from .model_core import ModelCore

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

USUAL_POWER = 0.8
PLOTTED_POWER = 0.9  # a plot runs until random review has this
PLOTTED_POINTS = 30


@dataclass(frozen=True)
class Planner:
    """Checks the arguments, and works from a guess or, without one, from the model's fit."""

    model: ModelCore
    named: dict[str, Any]  # keywords that should name the model's effect
    guess: FlagAccuracy | Correlation | None = None

    @classmethod
    def guessing(cls, model: ModelCore, keywords: dict[str, Any]) -> Planner:
        named = dict(keywords)
        given = {k: named.pop(k, None) for k in (*guesses.OF_A_FLAG, *guesses.OF_AN_AMOUNT)}
        return cls(model, named, guesses.read(model._study, model._equation.family, given))

    def plan(self, n: Any, terms: Any, seed: Any) -> ReviewPlan:
        data = self.model._data
        which = data.labels.slopes(terms)
        if not data.has_unique_labels:
            raise InputError(
                "The data's index repeats labels, so a plan could not say which rows it means. "
                "Give each row its own label, as with data.reset_index(drop=True)."
            )
        left = int(self._scenario.left.sum())
        if not left:
            raise InputError(
                f"All the {self._rows} have been reviewed or requested, so none is left to plan."
            )
        n = options.count(n, "n", 1, left, f"the {self._rows} not yet reviewed or requested")
        wave = plan_wave(self._scenario, which, n, np.random.default_rng(seed))
        basis = "the fit so far" if self.guess is None else self.guess.wording
        return ReviewPlan(data, wave, [data.study.names[j] for j in which], basis)

    def power(self, term: Any, effect: Any, n: Any, alpha: Any, planned: bool) -> Any:
        z = critical(options.fraction(alpha, "alpha"))
        forecast = self._forecast(term, *self._effect(effect))
        sizes = self._sizes(n)
        curve = forecast.curve(planned)
        powers = [curve.power(size, z) for size in sizes]
        return np.reshape(powers, np.shape(n)) if np.ndim(n) else powers[0]

    def sample_size(
        self, term: Any, effect: Any, power: Any, width: Any, alpha: Any, planned: bool
    ) -> int:
        z = critical(options.fraction(alpha, "alpha"))
        if power is None and width is None:
            power = USUAL_POWER
        least = 0 if power is None else options.fraction(power, "power")
        widest = np.inf if width is None else options.positive(width, "width")
        kind, size = self._effect(effect, required=power is not None)
        curve = self._forecast(term, kind, size).curve(planned)

        everything = f"Even a review of all {curve.most:,} {self._rows} gives"
        if (best := curve.power(curve.most, z)) < least:
            raise InputError(
                f"{everything} a power of only {best:.0%}, short of {least:.0%}. This cohort is "
                f"too small to detect that {kind.name.lower()}: ask for a stronger effect or a "
                "lower power."
            )
        if (best := curve.width(curve.most, z)) > widest:
            scale = " on the log scale" if kind.is_ratio else ""
            raise InputError(
                f"{everything} an interval {best:.3g} wide{scale}. Ask for a width above that, "
                f"not {widest:.3g}."
            )

        def suffices(n: int) -> bool:
            narrow = width is None or curve.width(n, z) <= widest
            return narrow and (power is None or curve.power(n, z) >= least)

        return curve.fewest(suffices, MIN_REVIEWS)

    def plot(self, term: Any, effect: Any, n: Any, alpha: Any, ax: Axes | None) -> Figure:
        z = critical(options.fraction(alpha, "alpha"))
        kind, size = self._effect(effect)
        forecast = self._forecast(term, kind, size)
        random = forecast.curve(planned=False)
        curves = {"Random review": random, "Planned review": forecast.curve(planned=True)}
        sizes = self._sizes(n) if np.ndim(n) else self._span(random, n, z)
        powers = {name: [curve.power(k, z) for k in sizes] for name, curve in curves.items()}
        title = f"{term}: {kind.name.lower()} {size:g}"
        return plots.power_curve(pd.DataFrame(powers, sizes), title, random.done, ax)

    @cached_property
    def _scenario(self) -> Scenario:
        model = self.model
        if self.guess is None:
            fit = model._fit
            return Scenario.of(fit.nuisance, fit.pilot, fit.equation.family, model._review)
        return assumed(model._study, model._equation, model._review, self.guess)

    @property
    def _rows(self) -> str:
        return "rows" if self.model._study.sensitivity is None else "flagged rows"

    def _effect(self, size: Any, required: bool = True) -> tuple[Effect, float | None]:
        """What the effect measures and how large it is, given by position or under its name."""
        kinds = [self.model._effect]
        if isinstance(self.guess, Correlation):  # with no verdict, the model cannot know
            ratios = [effects.RATE_RATIO, effects.MEAN_RATIO]
            kinds = ratios if kinds[0].is_ratio else [effects.MEAN_DIFFERENCE]
        kind = kinds[0]
        for key, value in self.named.items():
            if key not in effects.EFFECTS:
                raise TypeError(f"Unexpected keyword argument {key!r}.")
            if effects.EFFECTS[key] not in kinds:
                raise InputError(f"This model's effect is {kind.key}=, not {key}=.")
            if size is not None:
                raise InputError(f"The effect was given twice. Give {key}= alone, and n= by name.")
            kind = effects.EFFECTS[key]
            size = value
        if size is None and not required:
            return kind, None
        if size is None:
            raise InputError(f"Give {kind.key}=, the smallest effect that would matter.")
        if kind is effects.RISK_DIFFERENCE:
            return kind, options.number(size, kind.key, -1, 1, "between -1 and 1, such as 0.05")
        return kind, (options.positive if kind.is_ratio else options.finite)(size, kind.key)

    def _forecast(self, term: Any, kind: Effect, size: float | None) -> Forecast:
        labels = self.model._labels
        which = labels.columns(term)
        if len(which) != 1:
            example = labels.design.names[which[0]]
            raise InputError(f"{term!r} has {len(which)} coefficients. Name one, as {example!r}.")
        coefficient = np.log(size) if kind.is_ratio and size is not None else size
        return Forecast(self._scenario, which[0], coefficient)

    def _sizes(self, n: Any) -> list[int]:
        limits = MIN_REVIEWS, int(self._scenario.eligible.sum()), f"the {self._rows} in the cohort"
        return [options.count(size, "n", *limits) for size in np.ravel(n).tolist()]

    def _span(self, curve: PowerCurve, most: Any, z: float) -> list[int]:
        """Numbers of charts for a plot: up to ``most``, or until the power is ample."""
        least = max(curve.done, MIN_REVIEWS)
        if most is None:
            enough = curve.fewest(lambda n: curve.power(n, z) >= PLOTTED_POWER, least)
            most = min(max(enough, 2 * least), curve.most)
        (most,) = self._sizes(most)
        points = np.linspace(min(least, most), most, PLOTTED_POINTS)
        return np.unique(points.round().astype(int)).tolist()
