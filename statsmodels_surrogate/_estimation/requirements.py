"""The least that a review must hold for a fit to mean anything."""

from __future__ import annotations

import numpy as np

from .._study.study import Study
from ..exceptions import ReviewError
from .review import ReviewModel

MIN_REVIEWS, MIN_OF_EACH, MIN_CLUSTERS = 20, 5, 20


def check(study: Study, review: ReviewModel) -> None:
    """Refuse a review that is too small, or that gave some group no chance."""
    _check_size(study)
    if review.gap is not None:
        raise ReviewError(
            f"No chart was reviewed where {review.gap}, so that group had no chance of review and "
            "nothing says how the surrogate errs in it. Review some of those charts: "
            "model.plan_review(n, sensitivity=..., specificity=...) picks them. Or, if it is a "
            "group of patients that the study can do without, leave it out with subset=."
        )


def _check_size(study: Study) -> None:
    y, n = study.verdicts, len(study.rows)
    if study.is_binary:
        cases = int(y.sum())
        fewest = min(cases, n - cases)
        found = f"{cases:,} cases, {n - cases:,} non-cases"
        need = f"{MIN_OF_EACH} of each outcome"
    else:
        fewest = n - int(np.unique(y, return_counts=True)[1].max())
        found = f"all but {fewest:,} with the same value"
        need = f"{MIN_OF_EACH} that differ from the commonest value"
    if n < MIN_REVIEWS or fewest < MIN_OF_EACH:
        raise ReviewError(
            f"{study.outcome!r} is known on {n:,} rows ({found}), but a fit needs at least "
            f"{MIN_REVIEWS} reviews, with {need}. Review more charts: model.plan_review(n, "
            "sensitivity=..., specificity=...) picks them."
        )
    if study.groups is not None:
        clusters = len(np.unique(study.groups[study.rows]))
        if clusters < MIN_CLUSTERS:
            raise ReviewError(
                f"The reviewed rows come from {clusters} clusters, and groups= needs at least "
                f"{MIN_CLUSTERS}. With so few sites, put the site in the formula instead."
            )
