"""The two assumptions that no chart can test, and the fit when one of them is changed."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from .._equations.equation import Pilot
from .._estimation import requirements
from .._estimation.fit import Fit, fit
from .._estimation.review import ReviewModel
from .._inference.curves import Curves
from .._typing import Array
from ..exceptions import ReviewError
from .estimates import Estimates

#: The term's curve after a share of the way along, from 0 to 1; None if the data rule that out.
Path = Callable[[float], Curves | None]


@dataclass(frozen=True, kw_only=True)
class Assumption(ABC):
    """A probability for each of some rows, which the fit takes on trust."""

    name: ClassVar[str]
    scenarios: ClassVar[tuple[str, ...]]
    lowest: ClassVar[float]  # the least value that is tried by default, as a share of the assumed

    fit: Fit
    review: ReviewModel
    imputer: Any
    column: int  # of the term
    curve: Curves  # the term's, as fitted

    @property
    @abstractmethod
    def rows(self) -> Array:
        """Marks the rows that it is about."""

    @property
    @abstractmethod
    def assumed(self) -> Array:
        """The probability on every row."""

    @property
    def weights(self) -> Array:
        """How much each of those rows counts in a group's mean probability."""
        return np.ones(self.fit.study.exog.n)

    @abstractmethod
    def path(self, direction: Array) -> Path:
        """Move each row's probability towards 1 or 0, or not at all, as its direction's sign."""

    def moved(self, direction: Array, share: float) -> Array:
        """The probabilities after a share of the way."""
        return self.assumed + share * np.abs(direction) * ((direction > 0) - self.assumed)

    def _curve_of(self, refit: Fit) -> Curves:
        return Estimates.of(refit).inference.coefficients[[self.column]]


class Sensitivity(Assumption):
    """The chance that a case is flagged, when only flagged charts were read."""

    name = "sensitivity"
    scenarios = ("overall", "exposed", "unexposed")
    lowest = 0.5  # a flag that finds under half as many cases as was thought is another study

    @property
    def rows(self) -> Array:
        return self.fit.study.flagged

    @property
    def assumed(self) -> Array:
        assert self.fit.study.sensitivity is not None
        return self.fit.study.sensitivity

    def path(self, direction: Array) -> Path:
        """Every point is a refit."""

        def at(share: float) -> Curves | None:
            if share == 1 and (direction < 0).any():  # a flag that finds no case
                return None
            study = replace(self.fit.study, sensitivity=self.moved(direction, share))
            try:
                requirements.check(study, self.review)
            except ReviewError:  # it implies a risk above 1
                return None
            refit = fit(study, self.fit.equation, self.review.prob, self.imputer)
            return self._curve_of(refit) if refit.pilot.converged else None

        return at


class Verdicts(Assumption):
    """The chance that a requested chart without a verdict is a case. The fit takes it to be m."""

    name = "verdicts"
    scenarios = ("overall", "exposed", "unexposed", "opposite")
    lowest = 0.0

    @property
    def rows(self) -> Array:
        return self.review.picked & ~self.fit.study.reviewed

    @property
    def assumed(self) -> Array:
        return self.fit.nuisance.imputation.mean

    @property
    def weights(self) -> Array:
        """The rows that a chart stands for. A group's risk then depends on its mean alone."""
        return self.fit.nuisance.gain() / self.review.picking.prob

    def path(self, direction: Array) -> Path:
        """The far end is a refit, with the verdicts filled in. On the way, the two are mixed."""
        study = self.fit.study
        moves = direction != 0
        filled = replace(study, y=np.where(self.rows & moves, 1.0 * (direction > 0), study.y))
        # In a group whose charts all have a verdict, none stands in for another any more.
        prob = np.where(moves, self.review.picking.prob, self.review.prob)
        refit = fit(filled, self.fit.equation, prob, self.imputer)
        far = self._curve_of(refit)
        return lambda share: far if share == 1 else self._mixed(refit, far, share)

    def _mixed(self, refit: Fit, far: Curves, share: float) -> Curves:
        """The curve if this share of the charts is as in the refit, and the rest as assumed.

        The score is then the same mixture of the two fits' scores, and gets its own pilot and one
        step. A sum's standard deviation is at most the sum of its parts', so mixing the arms, on
        the scale of the score, errs on the wide side.
        """
        equation = self.fit.equation
        shares = np.array([1 - share, share])
        fits = [self.fit, refit]
        curves = Curves.joined([self.curve, far])

        pilot = equation.pilot(self.fit.study, shares @ [_expected(end) for end in fits])
        score = shares @ [_score(end, pilot) for end in fits]
        scaling = self.fit.study.exog.scaling
        one_step = scaling.to_raw(pilot.coef + pilot.inverse @ score)[[self.column]]

        contrast = scaling.contrasts(np.array([self.column]))[0]
        per_score = np.array([contrast @ end.pilot.inverse @ contrast for end in fits])
        weights = shares * (contrast @ pilot.inverse @ contrast) / per_score
        return Curves(
            estimate=one_step + weights @ (curves.estimate - curves.one_step),
            below=_mixed_arm(curves.below, weights, shares),
            above=_mixed_arm(curves.above, weights, shares),
            one_step=one_step,
            se=np.array([weights @ curves.se]),
            thinness=np.array([shares @ curves.thinness]),
        )


def _expected(end: Fit) -> Array:
    return end.study.filled(end.nuisance.imputation.mean)


def _score(end: Fit, pilot: Pilot) -> Array:
    nuisance = end.nuisance
    return end.equation.scores(end.study, pilot, nuisance.imputation.mean, nuisance.prob).total()


def _mixed_arm(arms: Array, weights: Array, shares: Array) -> Array:
    """Mix two arms (2 x levels). If one is infinite, the other grows without bound towards it."""
    closed = np.isfinite(arms)
    closed_share = shares @ closed
    with np.errstate(invalid="ignore"):
        mixed = weights @ np.where(closed, arms, 0) / closed_share**2
    return np.maximum.accumulate(np.where(closed_share > 0, mixed, np.inf))[None]
