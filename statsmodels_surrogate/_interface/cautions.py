"""The warnings that a fit gives."""

import warnings

from .._analyses.estimates import Estimates
from .._report.summaries import NOT_CONVERGED, SEPARATED
from .._study.study import Study
from ..exceptions import ConvergenceWarning, FullReviewWarning, SeparationWarning

CALLER = 4  # the frame that called ``fit``


def about_fit(study: Study, estimates: Estimates) -> None:
    if study.fully_reviewed and study.design.selected is None and study.design.prob is None:
        warnings.warn(
            f"{study.outcome!r} has no blanks, so all {len(study.y):,} charts are taken as "
            "reviewed. If unreviewed rows were filled in, as by fillna(0), these results are "
            "wrong: leave the outcome blank where the chart was not reviewed. If every chart was "
            "reviewed, say so with selected=np.ones(len(data)).",
            FullReviewWarning,
            stacklevel=CALLER,
        )
    if estimates.separated:
        warnings.warn(SEPARATED, SeparationWarning, stacklevel=CALLER)
    elif not estimates.converged:
        warnings.warn(NOT_CONVERGED, ConvergenceWarning, stacklevel=CALLER)
