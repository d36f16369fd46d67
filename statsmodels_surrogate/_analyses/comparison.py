"""The two analyses that the augmented fit replaces."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .._estimation.fit import Fit, fit
from .._inference.curves import Curves
from .._study.surrogates import Surrogates
from .estimates import Estimates


def taken_as_truth(augmented: Fit) -> tuple[str, Curves] | None:
    """The ordinary fit to the first surrogate that could be the outcome, and its name."""
    study = augmented.study
    candidates = study.surrogates.flags if study.is_binary else [0]
    if not candidates:
        return None
    coef, cov = augmented.equation.naive(study, study.surrogates.given[candidates[0]])
    return study.surrogates.given_names[candidates[0]], Curves.wald(coef, np.sqrt(np.diag(cov)))


def charts_alone(augmented: Fit) -> Curves:
    """The same estimator and review probabilities, with no surrogate to predict from."""
    study = augmented.study
    none = Surrogates.none(study.exog.n)
    # The columns as given stay, since an assumed sensitivity refers to one of them.
    blind = replace(study, surrogates=replace(none, given=study.surrogates.given))
    alone = fit(blind, augmented.equation, augmented.nuisance.prob)
    return Estimates.of(alone).inference.coefficients
