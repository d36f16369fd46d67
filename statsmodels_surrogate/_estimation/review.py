"""Each row's chance of having a verdict: being picked for review, and then being read."""

from dataclasses import dataclass, replace

import numpy as np

from .._matrix.design_matrix import DesignMatrix
from .._matrix.scaling import Scaling
from .._study.study import Study
from .._typing import Array
from . import positivity, selection
from .selection import Selection


@dataclass(frozen=True, kw_only=True)
class ReviewModel:
    """pi = P(picked | x, S) P(verdict | picked, x, S)."""

    picked: Array  # N, bool
    picking: Selection
    response: Selection | None  # fitted on the picked rows, if some have no verdict
    prob: Array  # N: pi
    unreachable: str | None  # a group that had no chance of a verdict

    @classmethod
    def of(cls, study: Study) -> ReviewModel:
        if study.sensitivity is None:
            return cls._on_every_row(study)
        # No chart stands for an unflagged row, so its probability is 1 and takes no part.
        flagged = study.flagged
        among = cls._on_every_row(_subset(study, flagged))
        return replace(
            among,
            picked=_expand(among.picked, flagged, False),
            picking=replace(among.picking, prob=_expand(among.picking.prob, flagged, 1.0)),
            prob=_expand(among.prob, flagged, 1.0),
        )

    @classmethod
    def _on_every_row(cls, study: Study) -> ReviewModel:
        selected = study.design.selected
        picked = study.reviewed if selected is None else selected
        picking = _picking(study, picked)
        prob = picking.prob
        unreachable = picking.unreachable
        response = None
        if 0 < len(study.rows) < np.count_nonzero(picked):
            requested = _subset(study, picked)
            response = selection.discovered(requested, requested.reviewed)
            # Rows never requested enter only the model variance, where the average rate will do.
            prob = prob * _expand(response.prob, picked, requested.reviewed.mean())
            unreachable = unreachable or response.unreachable
        if unreachable is None and 0 < len(study.rows) < len(prob):
            unreachable = positivity.unreviewed_level(study, prob)
        return cls(
            picked=picked, picking=picking, response=response, prob=prob, unreachable=unreachable
        )


def _picking(study: Study, picked: Array) -> Selection:
    design = study.design
    if design.terms is not None:
        return selection.declared(study, picked, *design.terms)
    if design.prob is None:
        return selection.discovered(study, picked)
    if design.selected is None:
        return selection.calibrated(study, design.prob)
    return Selection(prob=design.prob)


def _subset(study: Study, keep: Array) -> Study:
    """Some rows, standardised afresh: the search takes every column's mean square to be 1."""
    subset = study.take(keep)
    parts = subset.exog.parts
    return replace(subset, exog=DesignMatrix(parts, Scaling.of(parts)))


def _expand(values: Array, rows: Array, elsewhere: float) -> Array:
    expanded = np.full(len(rows), elsewhere)
    expanded[rows] = values
    return expanded
