"""Rubin's rules, applied to whole confidence curves."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr
from scipy.stats import t as student

from .._typing import Array
from .curves import LEVELS, Curves
from .functions import rescaled
from .inference import Inference

#: With FMI / M above this, another set of imputations would move an estimate by over a tenth of
#: its standard error.
NOISY = 0.01
NORMAL_DF = 1e9  # beyond this, t's quantiles are the normal's to seven digits at every level


@dataclass(frozen=True, kw_only=True)
class Rubin:
    """The parts of the variance of k contrasts, over M completed data sets."""

    imputations: int
    within: Array  # W, the mean of the fits' variances
    between: Array  # (1 + 1 / M) B, where B is the variance of their estimates

    @classmethod
    def of(cls, fits: Sequence[Curves]) -> Rubin:
        estimates = np.array([fit.estimate for fit in fits])
        return cls(
            imputations=len(fits),
            within=np.mean([fit.bse**2 for fit in fits], axis=0),
            between=(1 + 1 / len(fits)) * np.var(estimates - estimates[0], axis=0, ddof=1),
        )

    @property
    def share(self) -> Array:
        """The share of the total variance that is due to the missing values, lambda."""
        return self.between / np.maximum(self.within + self.between, np.finfo(float).tiny)

    @property
    def df(self) -> Array:
        """Return (M - 1) / lambda^2."""
        with np.errstate(divide="ignore"):
            return (self.imputations - 1) / self.share**2

    @property
    def missing_information(self) -> Array:
        """Return lambda + (1 - lambda) 2 / (df + 3)."""
        return self.share + (1 - self.share) * 2 / (self.df + 3)


def imputations_needed(missing_information: float) -> float:
    """How many would make the estimates steady from one set of imputations to the next."""
    return missing_information / NOISY


def pooled_curves(fits: Sequence[Curves]) -> Curves:
    """Pool each arm on its own: (t / z) sqrt(mean(arm^2) + z^2 (1 + 1 / M) B) at the level z.

    t is Student's quantile for that level, on Rubin's degrees of freedom. For Wald curves this is
    his interval. A lopsided interval stays lopsided, and an arm that is open in any fit stays open.
    """
    rubin = Rubin.of(fits)
    levels = LEVELS[1:]
    quantiles = student.isf(ndtr(-levels), np.minimum(rubin.df, NORMAL_DF)[:, None])
    quantiles = np.where(rubin.df[:, None] < NORMAL_DF, np.fmax(quantiles, levels), levels)

    def arm(arms: list[Array]) -> Array:
        within = np.mean(np.square(np.array(arms)[:, :, 1:] / levels), axis=0)
        lengths = quantiles * np.sqrt(within + rubin.between[:, None])
        return np.maximum.accumulate(np.pad(lengths, [(0, 0), (1, 0)]), axis=1)

    return Curves(
        estimate=np.mean([fit.estimate for fit in fits], axis=0),
        below=arm([fit.below for fit in fits]),
        above=arm([fit.above for fit in fits]),
        one_step=np.mean([fit.one_step for fit in fits], axis=0),
        se=np.sqrt(np.mean([fit.se**2 for fit in fits], axis=0) + rubin.between),
        thinness=np.mean([fit.thinness for fit in fits], axis=0),
    )


def pooled(fits: Sequence[Inference]) -> Inference:
    """Any contrast is evaluated in each fit and then pooled, as a coefficient is."""
    curves = pooled_curves([fit.coefficients for fit in fits])
    estimates = np.array([fit.coefficients.estimate for fit in fits])
    total = sum(fit.cov for fit in fits) / len(fits)
    total = total + (1 + 1 / len(fits)) * np.cov(estimates, rowvar=False)

    def evaluate(matrix: Array) -> Curves:
        return pooled_curves([fit.contrasts(matrix) for fit in fits])

    return Inference(
        coefficients=curves,
        cov=rescaled(total, curves.bse),
        evaluate=evaluate if all(fit.evaluate for fit in fits) else None,
    )
