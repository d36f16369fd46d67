"""The facts about a fit that its summaries print. They outlive ``remove_data``."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .._estimation.review import effective_size
from .._estimation.sample import IS_MISSING
from .._inputs.dataset import Dataset
from .._typing import Array
from . import accuracy


@dataclass(frozen=True)
class Record:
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
    def of(cls, study: Dataset) -> Record:
        sample, review, groups = study.sample, study.review, study.sample.groups
        weights = 1 / review.prob[sample.rows]
        measures = accuracy.FLAG_MEASURES if 0 in study.flags else accuracy.SCORE_MEASURES
        response = review.response
        gaps = zip(
            study.labels.surrogates, np.isnan(study.surrogates).sum(axis=1).tolist(), strict=True
        )
        return cls(
            int(sample.y[sample.rows].sum()),
            int(review.picked.sum()),
            None if groups is None else (len(np.unique(groups)), len(set(groups[sample.rows]))),
            _review_model(study),
            None
            if response is None
            else ", ".join(response.terms + response.added) or "a constant",
            (float(weights.min()), float(weights.max())),
            effective_size(weights),
            None if study.imputer is None else type(study.imputer).__name__,
            {name: count for name, count in gaps if count},
            dict(zip(measures, accuracy.measure(study, 0, 0.05)[:, 0].tolist(), strict=True)),
            accuracy.error_test(study, 0),
            _levels(study),
        )


def _review_model(study: Dataset) -> str:
    picking, protocol = study.review.picking, study.protocol
    if study.review.picked.all():
        return "every row"
    if protocol.prob is not None:
        return "known probabilities"
    terms = ", ".join(picking.terms).replace(IS_MISSING, " (missing or not)")
    if protocol.terms is not None:
        return f"declared, by {terms}" if terms else "simple random sample"
    if not terms + "".join(picking.added):
        return "estimated; nothing predicts review"
    found = f"; added, as they predict review: {', '.join(picking.added)}"
    return f"estimated, by {terms or 'a constant'}{found if picking.added else ''}"


def _levels(study: Dataset) -> list[tuple[str, str | None, int, int, int]]:
    """Counts recovered from the sums of the design's columns, whatever the contrasts."""
    sample, design = study.sample, study.labels.design
    scaling, y = sample.cohort.scaling, sample.y[sample.rows]
    on_charts = sample.charts.sum(lambda x, w: w @ x, np.array([np.ones(len(y)), y]))
    sums = np.vstack([scaling.mean * sample.cohort.n, on_charts]).T
    totals, codings = np.array([sample.cohort.n, len(y), y.sum()]), design.codings()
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
