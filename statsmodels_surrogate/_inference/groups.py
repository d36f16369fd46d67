"""Contrasts that compare a group with everyone else, and what its charts cannot bound.

The rows of an indicator, in any coding, are a clump at one end of the influence u. Its risk can
go to 0 or to 1 with no other row moving. So if none of its charts is a case, no ratio is too
small to fit them; and if it has no chart at all, nothing is known. An amount has rows all the way
out, and those that are less extreme still speak for those that are more.
"""

from dataclasses import dataclass

import numpy as np

from .._equations.families import BINOMIAL, GAUSSIAN
from .._estimation.fit import Fit
from .._typing import Array
from .influence import Moments
from .tilt import Influential

INSIDE = 0.4  # of the influence of a row that matters: from here on, a row is in the clump
LEAST_SHARE = 0.15  # of the sum of u^2: a smaller clump does not decide the contrast
MOST_BETWEEN = 0.1  # of the clump's share: with more between it and the rest, it is only a tail


@dataclass(frozen=True, kw_only=True)
class Unbounded:
    below: Array
    above: Array
    uninformed: Array


def unbounded(fit: Fit, cohort: Influential, charts: Influential, moments: Moments) -> Unbounded:
    """Sums are k x 2: for the rows with a negative influence, and for those with a positive one."""

    def sums(rows: Influential, values: Array) -> Array:
        side = 2 * rows.pairs.contrast + (rows.pairs.u > 0)
        return np.bincount(side, values, 2 * rows.pairs.contrasts).reshape(-1, 2)

    def inside(rows: Influential) -> Array:
        return np.abs(rows.pairs.u) > INSIDE * unit[rows.pairs.contrast]

    unit = moments.u_unit
    squares = cohort.times(cohort.rows.count) * cohort.pairs.u
    clump = sums(cohort, squares * inside(cohort))
    between = sums(cohort, squares) - clump
    is_group = (clump > LEAST_SHARE * moments.plain_u2[:, None]) & (between < MOST_BETWEEN * clump)

    members = inside(charts) * (charts.rows.gain > 0)[charts.pairs.row]
    reviewed = sums(charts, members)
    outcomes = sums(charts, members * fit.study.verdicts[charts.pairs.row])
    to_zero = is_group & (outcomes == 0) & (fit.equation.family is not GAUSSIAN)
    to_one = is_group & (outcomes == reviewed) & (fit.equation.family is BINOMIAL)
    to_one &= fit.study.sensitivity is None  # then the share flagged bounds the risk
    return Unbounded(
        below=to_zero[:, 1] | to_one[:, 0],
        above=to_zero[:, 0] | to_one[:, 1],
        uninformed=(is_group & (reviewed == 0)).any(axis=1),
    )
