"""The two analyses that the augmented fit replaces."""

from dataclasses import replace

import numpy as np

from .._equations.cox import Cox
from .._estimation.fit import Fit, fit
from .._inference.curves import Curves
from .._study.surrogates import Surrogates
from .estimates import Estimates

#: With no surrogate time, each unread chart is spread over this many of the times that reviews
#: found, so that the pilot's risk sets thin out as the true ones do.
BLIND_QUANTILES = 6


def taken_as_truth(augmented: Fit) -> tuple[str, Curves] | None:
    """The ordinary fit to the first surrogate that could be the outcome, and its name."""
    study = augmented.study
    columns = range(len(study.surrogates.given))
    candidates = [j for j in columns if (j in study.surrogates.flags) == study.is_binary]
    if not candidates:
        return None
    coef, cov = augmented.equation.naive(study, study.surrogates.given[candidates[0]])
    return study.surrogates.given_names[candidates[0]], Curves.wald(coef, np.sqrt(np.diag(cov)))


def charts_alone(augmented: Fit) -> Curves:
    """The same estimator and review probabilities, with no surrogate to predict from."""
    study = augmented.study
    equation = augmented.equation
    none = Surrogates.none(study.exog.n)
    follow_up = study.follow_up
    if follow_up is None:
        # The columns as given stay, since an assumed sensitivity refers to one of them.
        none = replace(none, given=study.surrogates.given)
    elif follow_up.surrogate_time is not None:
        # The time of the code would give the flag away.
        latest = max(follow_up.surrogate_time.max(), np.nanmax(follow_up.time))
        follow_up = replace(follow_up, surrogate_time=np.full(study.exog.n, latest))
        equation = Cox(quantiles=BLIND_QUANTILES)
    blind = replace(study, surrogates=none, follow_up=follow_up)
    alone = fit(blind, equation, augmented.nuisance.prob)
    return Estimates.of(alone).inference.coefficients
