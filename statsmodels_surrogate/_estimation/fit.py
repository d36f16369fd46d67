"""The default estimator: one Newton step on the augmented inverse-probability-weighted score."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._equations.equation import Equation, Pilot, Subsample
from .._equations.families import Family
from .._study.study import Study
from .._typing import Array
from .covariance import Covariance, covariance
from .imputation import Imputation, imputation_family, impute, residual_shape
from .nuisance import Nuisance
from .subsample import subsample


@dataclass(frozen=True, kw_only=True)
class Fit:
    """Coefficients are those of the standardised columns z."""

    study: Study
    equation: Equation
    nuisance: Nuisance
    pilot: Pilot
    step: Array  # from the pilot to the one-step estimate
    covariance: Covariance
    subsample: Subsample

    @property
    def converged(self) -> bool:
        return self.pilot.converged and self.nuisance.imputation.converged


def fit(study: Study, equation: Equation, prob: Array, imputer: Any = None) -> Fit:
    """Estimate the coefficients, given each row's probability of review, pi.

    1. Impute m = E(Y | x, S) by cross-fitting, so that no chart predicts itself.
    2. Solve the equation with m in place of each unknown Y. This pilot b has means mu and
       information H. It is precise, but biased wherever m is wrong.
    3. Correct it with the charts: b + H^-1 sum [h + R (psi - h) / pi], where psi is a row's score
       and h is that score with m for Y. For a GLM the summand is w x (m + R (Y - m) / pi - mu).
       Its mean is that of psi whatever m is, so a poor imputation costs only precision.

    There is one step and no more, since with p near n the corrected equation has no root.
    """
    family = imputation_family(study, equation.family)
    if study.fully_reviewed:
        pilot = equation.pilot(study, study.y)
        imputation = _without_imputing(study, pilot, family)
    else:
        imputation = impute(study, prob, family, imputer)
        pilot = equation.pilot(study, study.filled(imputation.mean))
    nuisance = Nuisance(
        study=study,
        prob=prob,
        imputation=imputation,
        jump=pilot.jump(),
        timing=pilot.timing_variance(study, imputation.mean),
    )
    scores = equation.scores(study, pilot, imputation.mean, prob)
    some_rows = subsample(nuisance, pilot)
    return Fit(
        study=study,
        equation=equation,
        nuisance=nuisance,
        pilot=pilot,
        step=pilot.inverse @ scores.total(),
        covariance=covariance(nuisance, pilot, scores, some_rows),
        subsample=some_rows,
    )


def _without_imputing(study: Study, pilot: Pilot, family: Family) -> Imputation:
    """With every outcome known, the model's own means describe its spread."""
    mean = pilot.mean.clip(0, 1) if study.is_binary else pilot.mean
    return Imputation(
        mean=mean,
        family=family,
        **residual_shape(study.y, mean, family, np.ones(len(mean))),
        noise=np.zeros((1, study.exog.p)),
        chosen=np.zeros(study.exog.p),
    )
