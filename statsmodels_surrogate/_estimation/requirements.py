"""The least that a review must hold for a fit to mean anything."""

from __future__ import annotations

import numpy as np

from ..exceptions import ReviewError
from .sample import Sample

MIN_REVIEWS, MIN_OF_EACH, MIN_CLUSTERS = 20, 5, 20


def enough_reviews(sample: Sample, outcome: str) -> None:
    n, cases = len(sample.rows), int(np.nansum(sample.y))
    if n < MIN_REVIEWS or min(cases, n - cases) < MIN_OF_EACH:
        raise ReviewError(
            f"{outcome!r} is known on {n:,} rows ({cases:,} cases, {n - cases:,} non-cases), but a "
            f"fit needs at least {MIN_REVIEWS} reviews, with {MIN_OF_EACH} of each outcome. Review "
            "more charts: model.plan_review(n, sensitivity=..., specificity=...) picks them."
        )
    if sample.groups is not None:
        clusters = len(np.unique(sample.groups[sample.rows]))
        if clusters < MIN_CLUSTERS:
            raise ReviewError(
                f"The reviewed rows come from {clusters} clusters, and groups= needs at least "
                f"{MIN_CLUSTERS}. With so few sites, put the site in the formula instead."
            )


def gap_error(group: str) -> ReviewError:
    return ReviewError(
        f"No chart was reviewed where {group}, so that group had no chance of review and nothing "
        "says how the surrogate errs in it. Review some of those charts: model.plan_review(n, "
        "sensitivity=..., specificity=...) picks them. Or, if it is a group of patients that the "
        "study can do without, leave it out with subset=."
    )
