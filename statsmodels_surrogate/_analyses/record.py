"""The facts about a fit that its summaries print. They outlive ``remove_data``."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .._estimation.clusters import effective_size
from .._estimation.review import ReviewModel
from .._inputs.labels import Labels
from .._study.study import Study
from .._study.surrogates import IS_MISSING
from .._typing import Array
from . import accuracy


@dataclass(frozen=True, kw_only=True)
class Record:
    nobs: int
    reviewed: int
    cases: int
    requested: int
    clusters: tuple[int, int] | None  # in the cohort, and with a review
    review: str
    response: str | None
    weights: tuple[float, float]
    effective_reviews: float
    imputer: str | None
    missing_surrogates: dict[str, int]
    accuracy: dict[str, float]  # of the first surrogate
    error_test: tuple[float, str | None]
    #: Term, level (None for a 0/1 column), and its rows, reviewed rows and reviewed cases.
    levels: list[tuple[str, str | None, int, int, int]]

    @classmethod
    def of(cls, study: Study, labels: Labels, review: ReviewModel, imputer: object) -> Record:
        groups, response = study.groups, review.response
        weights = 1 / review.prob[study.rows]
        gaps = zip(labels.surrogates, np.isnan(study.surrogates.given).sum(axis=1), strict=True)
        measures = accuracy.measure(study, review.prob, 0, 0.05)
        return cls(
            nobs=study.exog.n,
            reviewed=len(study.rows),
            cases=int(np.count_nonzero(study.verdicts)),
            requested=int(review.picked.sum()),
            clusters=None
            if groups is None
            else (len(np.unique(groups)), len(set(groups[study.rows]))),
            review=_review_model(study, review),
            response=None
            if response is None
            else ", ".join(response.terms + response.added) or "a constant",
            weights=(float(weights.min()), float(weights.max())),
            effective_reviews=effective_size(weights),
            imputer=None if imputer is None else type(imputer).__name__,
            missing_surrogates={name: int(count) for name, count in gaps if count},
            accuracy={name: float(found[0]) for name, found in measures.items()},
            error_test=accuracy.error_test(study, review.prob, 0),
            levels=_levels(study, labels),
        )


def _review_model(study: Study, review: ReviewModel) -> str:
    picking, design = review.picking, study.design
    if review.picked.all():
        return "every row"
    if design.prob is not None:
        return "known probabilities"
    terms = ", ".join(picking.terms).replace(IS_MISSING, " (missing or not)")
    if design.terms is not None:
        return f"declared, by {terms}" if terms else "simple random sample"
    if not terms + "".join(picking.added):
        return "estimated; nothing predicts review"
    found = f"; added, as they predict review: {', '.join(picking.added)}"
    return f"estimated, by {terms or 'a constant'}{found if picking.added else ''}"


def _levels(study: Study, labels: Labels) -> list[tuple[str, str | None, int, int, int]]:
    """Counts recovered from the sums of the design's columns, whatever the contrasts."""
    design = labels.design
    scaling, y = study.exog.scaling, 1.0 * (study.verdicts != 0)
    on_charts = study.charts.sum(lambda x, w: w @ x, np.array([np.ones(len(y)), y]))
    sums = np.vstack([scaling.mean * study.exog.n, on_charts]).T
    totals, codings = np.array([study.exog.n, len(y), y.sum()]), design.codings()
    found: list[tuple[str, str | None, Array]] = []
    for term, columns in design.terms.items():
        if term in codings:
            levels, matrix = codings[term]
            known, equations = sums[columns], matrix.T
            if len(columns) < len(levels):
                known, equations = (
                    np.vstack([known, totals]),
                    np.vstack([equations, [1] * len(levels)]),
                )
            if len(known) == len(levels):
                counts = np.linalg.solve(equations, known)
                found += [(term, str(v), c) for v, c in zip(levels, counts, strict=True)]
        else:
            found += [(design.names[j], None, sums[j]) for j in columns if scaling.binary[j]]
    return [(term, level, round(n), round(r), round(c)) for term, level, (n, r, c) in found]
