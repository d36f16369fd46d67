"""The warnings that a fit gives."""

from __future__ import annotations

import warnings

from .._analyses.estimates import Estimates
from .._report.summaries import NOT_CONVERGED, SEPARATED
from .._study.study import Study
from ..exceptions import ConvergenceWarning, SeparationWarning

CALLER = 4  # the frame that called ``fit``


def about_fit(study: Study, estimates: Estimates) -> None:
    if estimates.separated:
        warnings.warn(SEPARATED, SeparationWarning, stacklevel=CALLER)
    elif not estimates.converged:
        warnings.warn(NOT_CONVERGED, ConvergenceWarning, stacklevel=CALLER)
