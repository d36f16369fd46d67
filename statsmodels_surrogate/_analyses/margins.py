"""Marginal effects: how the mean outcome moves with each column of the design matrix."""

from dataclasses import dataclass

import numpy as np

from .._equations.families import BINOMIAL, POISSON, Family
from .._matrix import blocks
from .._study.study import Study
from .._typing import Array, Block
from .standardisation import averaging


@dataclass(frozen=True, kw_only=True)
class Margins:
    """A request for marginal effects, at the coefficients b in the user's units.

    Let f be the mean, or for an elasticity its logarithm, as a function of eta = x'b. The effect
    of column j is b_j f'(eta), times x_j for an elasticity in x. For a dummy it is f with the
    column at 1, less f with it at 0.
    """

    family: Family
    coef: Array
    log_y: bool
    log_x: bool
    dummies: Array  # the columns that change from 0 to 1
    fixed: dict[int, float]  # columns that are given one value on every row

    def averaged(self, study: Study) -> tuple[Array, Array]:
        """Each column's effect (p) and its gradient (p x p), averaged over the cohort."""
        share, offset = _shares_and_offset(study, self.family)
        width = study.exog.p if self._needs_dense else 1
        return self._finished(study.exog.sum(self._sums, share, offset, width=width))

    def at_centre(self, study: Study, zero: bool) -> tuple[Array, Array]:
        """The same for one row: the columns' means, or zeros but for the constant."""
        share, offset = _shares_and_offset(study, self.family)
        scaling = study.exog.scaling
        row = scaling.mean * scaling.flat if zero else study.exog.sum(lambda x, w: w @ x, share)
        return self._finished(self._sums(row[None], np.ones(1), share @ offset[:, None]))

    @property
    def _needs_dense(self) -> bool:
        return bool(self.log_x or self.fixed or len(self.dummies))

    def _response(self, eta: Array) -> tuple[Array, Array, Array]:
        """Return f, f' and f''."""
        mean = self.family.mean(eta)
        slope = self.family.variance(mean)
        # Under a canonical link the inverse link's slope is V, and so its curvature is V'V.
        variance_slope = 1 - 2 * mean if self.family is BINOMIAL else self.family is POISSON
        curvature = variance_slope * slope
        if not self.log_y:
            return mean, slope, curvature
        with np.errstate(invalid="ignore"):  # only a dummy's effect needs the logarithm itself
            return np.log(mean), slope / mean, curvature / mean - (slope / mean) ** 2

    def _sums(self, x: Block, share: Array, offset: Array) -> tuple[Array, ...]:
        """With a = x_j or 1: the sums of f'a and f''a x, then the dummies' effects and gradient."""
        if self._needs_dense:
            x = np.array(blocks.dense(x))
            x[:, list(self.fixed)] = list(self.fixed.values())
        eta = x @ self.coef + offset
        _, slope, curvature = self._response(eta)
        if self.log_x:
            sums = (share * slope) @ x, (x.T * (share * curvature)) @ x
        else:
            sums = np.array([share @ slope]), ((share * curvature) @ x)[None]
        if not len(self.dummies):
            return sums
        step = self.coef[self.dummies, None]
        without = eta - step * x[:, self.dummies].T  # dummies x rows
        low, low_slope, _ = self._response(without)
        high, high_slope, _ = self._response(without + step)
        gradient = ((high_slope - low_slope) * share) @ x
        gradient[np.arange(len(step)), self.dummies] = high_slope @ share
        return *sums, (high - low) @ share, gradient

    def _finished(self, sums: tuple[Array, ...]) -> tuple[Array, Array]:
        slope, curvature, *discrete = sums
        effects = self.coef * slope
        gradient = np.eye(len(self.coef)) * slope + self.coef[:, None] * curvature
        if discrete:
            effects[self.dummies], gradient[self.dummies] = discrete
        return effects, gradient


def _shares_and_offset(study: Study, family: Family) -> tuple[Array, Array]:
    weight, offset = averaging(study, family, study.weighted(np.ones(study.exog.n)))
    return weight / weight.sum(), np.zeros(len(weight)) if offset is None else offset
