"""Each row's chance of having a verdict: being picked for review, and then being read."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from .._typing import Array
from . import selection
from .sample import Sample


@dataclass(frozen=True)
class Protocol:
    """What the user has said about how the charts were picked."""

    selected: Array | None = None
    prob: Array | None = None
    terms: tuple[list[str], Array] | None = None
    #: Reference levels of factors, each with the dummy columns of its other levels.
    baselines: list[tuple[str, Array]] = field(default_factory=list)


@dataclass(frozen=True)
class Review:
    picked: Array
    picking: selection.Selection
    response: selection.Selection | None  # fitted on the picked rows, if some have no verdict
    prob: Array  # of a verdict
    gap: str | None  # a group that has no chance of one

    @classmethod
    def of(cls, sample: Sample, protocol: Protocol) -> Review:
        picked = sample.reviewed if protocol.selected is None else protocol.selected
        if protocol.prob is not None:
            picking = selection.Selection(protocol.prob)
        elif protocol.terms is not None:
            picking = selection.declared(sample, picked, *protocol.terms)
        else:
            picking = selection.discovered(sample, picked)
        response, prob, gap = None, picking.prob, picking.gap
        if sample.reviewed.any() and not sample.reviewed[picked].all():
            requested = sample.take(picked)
            response = selection.discovered(requested, requested.reviewed)
            # Rows never requested enter only the model variance, where the average rate will do.
            rate = np.full(len(prob), requested.reviewed.mean())
            rate[picked] = response.prob
            prob, gap = prob * rate, gap or response.gap
        if gap is None and 0 < len(sample.rows) < len(prob):
            gap = _unreviewed_level(sample, prob, protocol.baselines)
        return cls(picked, picking, response, prob, gap)


def effective_size(weights: Array) -> float:
    """Kish's number of equally weighted rows that would be as informative."""
    return float(weights.sum() ** 2 / (weights @ weights))


def _unreviewed_level(
    sample: Sample, prob: Array, baselines: list[tuple[str, Array]]
) -> str | None:
    """Name a 0/1 column's value, or a factor's level, that has too few reviews for chance."""
    scaling = sample.cohort.scaling
    binary = np.flatnonzero(scaling.binary)
    if not len(binary):
        return None
    names = [selection.phrase(sample.names[j], value) for value in (True, False) for j in binary]
    names += [name for name, _ in baselines]

    def totals(ones: Array, everyone: float) -> Array:
        others = [everyone - ones[columns].sum() for _, columns in baselines]
        return np.r_[ones[binary], everyone - ones[binary], others]

    n = len(sample.rows)
    seen = totals(sample.charts.sum(lambda x: np.ones(x.shape[0]) @ x), n)
    if seen.min() > 0.5:
        return None
    expected = totals(sample.cohort.sum(lambda x, w: w @ x, prob), prob.sum()) * (seen < 0.5)
    if sample.groups is not None:  # whole clusters are missed at once
        expected *= len(np.unique(sample.groups[sample.rows])) / n
    # Among many rare codes, one is bound to be unlucky.
    limit = max(selection.UNLIKELY, np.log(1000 * len(binary)))
    return names[np.argmax(expected)] if expected.max() >= limit else None
