"""Scenarios that need no chart: the imputation that an assumed accuracy implies."""

import numpy as np

from .._equations.equation import Equation
from .._equations.families import BINOMIAL, GAUSSIAN, POISSON, Family
from .._equations.regression import INDEX_RIDGE, Regression
from .._estimation.imputation import Imputation
from .._estimation.nuisance import Nuisance
from .._estimation.review import ReviewModel
from .._inputs.guesses import Correlation, FlagAccuracy
from .._study.study import Study
from .._typing import Array
from .scenario import LEAST_RISK, Scenario

BEST_ACCURACY = 0.999  # it is a guess, so no row is taken to be beyond doubt
GUESS_TOL = 0.02  # logits left in the flag's regression: far less than the guess is wrong by
LEAST_MEAN = 0.05  # of the average: keeps a linear imputation of a count above zero


def assumed(
    study: Study, equation: Equation, review: ReviewModel, guess: FlagAccuracy | Correlation
) -> Scenario:
    """Impute from the guess alone, and solve the model's equation with that imputation."""
    if isinstance(guess, FlagAccuracy):
        imputation = _from_accuracy(study, equation.family, guess)
    else:
        imputation = _from_correlation(study, equation.family, guess)
    return Scenario.of(
        nuisance=Nuisance(study=study, prob=review.prob, imputation=imputation),
        pilot=equation.pilot(study, study.scaled_up(imputation.mean)),
        family=equation.family,
        review=review,
    )


def _from_accuracy(study: Study, family: Family, guess: FlagAccuracy) -> Imputation:
    """Bayes' rule, with the risk (P(S = 1 | x) - (1 - Sp)) / (Se + Sp - 1) as the prior."""
    flag = study.surrogates.given[study.surrogates.flags[0]]
    missing = np.isnan(flag)
    share = flag[~missing].mean()
    offset = None if family is GAUSSIAN else study.offset
    regression = Regression(study.exog, BINOMIAL, offset=offset)
    index = regression.solve(np.where(missing, share, flag), GUESS_TOL, INDEX_RIDGE).coef

    false_rate = 1 - guess.specificity
    youden = guess.sensitivity - false_rate
    prevalence = (share - false_rate) / youden
    risk = (regression.mean(index) - false_rate) / youden
    risk = risk.clip(LEAST_RISK * prevalence, 1 - LEAST_RISK * (1 - prevalence))

    sensitivity = min(guess.sensitivity, BEST_ACCURACY)
    specificity = min(guess.specificity, BEST_ACCURACY)
    ratio = np.where(flag == 1, sensitivity / (1 - specificity), (1 - sensitivity) / specificity)
    ratio[missing] = 1
    cases = risk * ratio
    return _unfitted(study, cases / (cases + 1 - risk), BINOMIAL)


def _from_correlation(study: Study, family: Family, guess: Correlation) -> Imputation:
    """The line m = mean + r sd (S - mean(S)) / sd(S), which leaves a variance of sd^2 (1 - r^2).

    The covariates can only lower that variance, so the forecast errs towards more charts.
    """
    values = study.surrogates.given[0]
    scores = np.nan_to_num((values - np.nanmean(values)) / np.nanstd(values))
    mean = guess.mean + guess.correlation * guess.sd * scores
    unexplained = guess.sd**2 * (1 - np.mean(scores**2) * guess.correlation**2)
    if family is POISSON:
        mean = np.maximum(mean, LEAST_MEAN * guess.mean)
    dispersion = float(unexplained / family.variance(mean).mean())
    return _unfitted(study, mean, family, dispersion)


def _unfitted(study: Study, mean: Array, family: Family, dispersion: float = 1.0) -> Imputation:
    zeros = np.zeros(study.exog.p)
    return Imputation(
        mean=mean, family=family, dispersion=dispersion, noise=zeros[None], chosen=zeros
    )
