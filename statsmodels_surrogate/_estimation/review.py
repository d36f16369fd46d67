"""Each row's chance of having a verdict: being picked for review, and then being read."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .._study.study import Study
from .._typing import Array
from . import selection


@dataclass(frozen=True)
class ReviewModel:
    picked: Array
    picking: selection.Selection
    response: selection.Selection | None  # fitted on the picked rows, if some have no verdict
    prob: Array  # of a verdict
    gap: str | None  # a group that has no chance of one

    @classmethod
    def of(cls, study: Study) -> ReviewModel:
        design = study.design
        picked = study.reviewed if design.selected is None else design.selected
        if design.prob is not None:
            picking = selection.Selection(design.prob)
        elif design.terms is not None:
            picking = selection.declared(study, picked, *design.terms)
        else:
            picking = selection.discovered(study, picked)
        response, prob, gap = None, picking.prob, picking.gap
        if study.reviewed.any() and not study.reviewed[picked].all():
            requested = study.take(picked)
            response = selection.discovered(requested, requested.reviewed)
            # Rows never requested enter only the model variance, where the average rate will do.
            rate = np.full(len(prob), requested.reviewed.mean())
            rate[picked] = response.prob
            prob, gap = prob * rate, gap or response.gap
        if gap is None and 0 < len(study.rows) < len(prob):
            gap = _unreviewed_level(study, prob, design.baselines)
        return cls(picked, picking, response, prob, gap)


def _unreviewed_level(study: Study, prob: Array, baselines: list[tuple[str, Array]]) -> str | None:
    """Name a 0/1 column's value, or a factor's level, that has too few reviews for chance."""
    scaling = study.exog.scaling
    binary = np.flatnonzero(scaling.binary)
    if not len(binary):
        return None
    names = [selection.phrase(study.names[j], value) for value in (True, False) for j in binary]
    names += [name for name, _ in baselines]

    def totals(ones: Array, everyone: float) -> Array:
        others = [everyone - ones[columns].sum() for _, columns in baselines]
        return np.r_[ones[binary], everyone - ones[binary], others]

    n = len(study.rows)
    seen = totals(study.charts.sum(lambda x: np.ones(x.shape[0]) @ x), n)
    if seen.min() > 0.5:
        return None
    expected = totals(study.exog.sum(lambda x, w: w @ x, prob), prob.sum()) * (seen < 0.5)
    if study.groups is not None:  # whole clusters are missed at once
        expected *= len(np.unique(study.groups[study.rows])) / n
    # Among many rare codes, one is bound to be unlucky.
    limit = max(selection.UNLIKELY, np.log(1000 * len(binary)))
    return names[np.argmax(expected)] if expected.max() >= limit else None
