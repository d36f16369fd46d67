"""Noticing that the covariates decide the outcome."""

import numpy as np

from .._equations.families import BINOMIAL
from .._typing import Array
from .fit import Fit

STRONGEST = 3  # covariates that are tried on their own


def charts_are_separated(fit: Fit) -> bool:
    """Whether the pilot, or one of its strongest covariates, ranks every case above every non-case.

    With more covariates than charts some combination always does, so the question is asked only of
    directions that the whole cohort picked.
    """
    study = fit.study
    if fit.equation.family is not BINOMIAL:
        return False
    slopes = fit.pilot.coef * ~study.exog.scaling.flat
    strongest = np.argsort(-np.abs(slopes))[:STRONGEST]
    directions = np.vstack([slopes, np.equal.outer(strongest, np.arange(len(slopes))) * slopes])
    scores: Array = study.charts.dot(directions)
    is_case = study.verdicts == 1
    return bool(np.any(scores[:, is_case].min(axis=1) > scores[:, ~is_case].max(axis=1)))
