"""The augmented decorrelated score test, for any choice of h."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from .._equations.families import BINOMIAL, expit
from .._equations.regression import TINY_RIDGE, Regression
from .._estimation.clusters import effective_size, small_sample_factor, sum_of_squares
from .._matrix.design_matrix import DesignMatrix
from .._numerics.lasso import lasso
from .._numerics.newton import newton
from .._study.study import Study
from .._typing import Array, Block
from .augmentation import Augmentation, Rows

CLUSTERED_CELLS = 2**24  # per-row contributions held at once


@dataclass(frozen=True)
class ScoreTests:
    """Mean scores over the cohort, and their variances without and with h."""

    score: Array
    variance_before: Array
    variance_after: Array
    penalty: float


@dataclass(frozen=True)
class _Nulls:
    """Raw coefficients of the null logits (one row if shared) and the decorrelated covariates."""

    which: Array
    logits: Array
    covariates: Array

    def rows(self, x: Block) -> Rows:
        return Rows(x, self.which, self.covariates @ x.T, lambda: expit(self.logits @ x.T))


def score_tests(
    study: Study, prob: Array, which: Array, h: Augmentation, penalty: float | None
) -> ScoreTests:
    coef, penalty = _lasso(study, 1 / prob[study.rows], penalty)
    results = np.empty((3, study.exog.p))
    batch = len(which) if study.groups is None else max(CLUSTERED_CELLS // study.exog.n, 1)
    for nulls in _decorrelate(study.exog, coef, which, batch):
        results[:, nulls.which] = _test(study, prob, nulls, h)
    score, before, after = results[:, which]
    return ScoreTests(score, before, after, penalty)


def _lasso(study: Study, weights: Array, penalty: float | None) -> tuple[Array, float]:
    charts, y, size = study.charts, study.verdicts, effective_size(weights)
    scaling, weights = charts.scaling, weights * size / weights.sum()
    if penalty is None:
        spread = np.sqrt(BINOMIAL.variance(weights @ y / size) / size)
        penalty = float(spread * -ndtri(0.25 / charts.p) / 2)
    each = np.where(scaling.flat, np.inf, max(penalty, 1e-9) * size * scaling.sd / scaling.scale)
    free = np.ones((scaling.flat.sum(), len(y)))
    start = newton(BINOMIAL, free, y, 0, weights=weights)
    ridge = np.zeros(len(free))
    solution = lasso(
        BINOMIAL, charts, y, weights=weights, penalty=each, free=free, ridge=ridge, start=start
    )
    constant, coef = np.split(solution.coef, [len(free)])
    coef[scaling.flat] = constant
    return coef, penalty


def _decorrelate(exog: DesignMatrix, coef: Array, which: Array, batch: int) -> Iterator[_Nulls]:
    """Coefficients that the lasso zeroes share one Gram matrix, which preconditions the rest."""
    scaling, base = exog.scaling, Regression(exog).linearised(coef)
    moved = (coef[which] != 0) | scaling.flat[which]
    for shared, group in (True, which[~moved]), (False, which[moved]):
        for start in range(0, len(group), batch):
            tested = group[start : start + batch]
            contrasts = scaling.contrasts(tested)
            if shared:
                nulls, solved = coef[None], contrasts @ base.inverse
            else:
                nulls = coef * (contrasts == 0)
                for i in np.flatnonzero(scaling.flat[tested]):  # not a coordinate once centred
                    nulls[i] = base.moved(contrasts[i], 0)
                solved = _solve(exog, nulls, contrasts, base.inverse)
            solved /= (solved * contrasts).sum(axis=1, keepdims=True)
            yield _Nulls(tested, scaling.to_raw(nulls), scaling.to_raw(solved))


def _solve(exog: DesignMatrix, nulls: Array, targets: Array, preconditioner: Array) -> Array:
    """Solve H(null) d = target for each row at once, by conjugate gradients."""

    def curvature(both: Array) -> tuple[float, Array]:
        eta, change = np.split(both, 2)
        return 0.0, BINOMIAL.variance(expit(eta)) * change

    solution, residual = np.zeros_like(targets), targets.copy()
    direction = residual @ preconditioner
    size = (direction * residual).sum(axis=1)
    goal = 1e-7 * size
    for _ in range(100):
        if not len(todo := np.flatnonzero(size > goal)):
            break
        d = direction[todo]
        image = exog.sweep(np.vstack([nulls[todo], d]), curvature)[1] + TINY_RIDGE / 4 * d
        length = (size[todo] / (d * image).sum(axis=1))[:, None]
        solution[todo] += length * d
        residual[todo] -= length * image
        smoothed = residual[todo] @ preconditioner
        new_size = (smoothed * residual[todo]).sum(axis=1)
        direction[todo], size[todo] = smoothed + (new_size / size[todo])[:, None] * d, new_size
    return solution


def _test(study: Study, prob: Array, nulls: _Nulls, h: Augmentation) -> Array:
    exog, rows, width = study.exog, study.rows, len(nulls.which) * (len(h.values) + 1)

    def moments(x: Block, values: Array) -> tuple[Array, Array]:
        entries = h.form(nulls.rows(x), values)
        return entries.sum(axis=2), np.einsum("kan,kbn->kab", entries, entries, optimize=False)

    def scores(x: Block, y: Array) -> Array:
        block = nulls.rows(x)
        return (y - block.mean()) * block.r

    def entries(x: Block, values: Array) -> Array:
        return h.form(nulls.rows(x), values)

    total, products = exog.sum(moments, h.values, width=width)
    mean = total[:, :, None] / exog.n
    gram = products - mean * total[:, None, :]
    weighted = study.charts.apply(scores, study.verdicts, width=width) / prob[rows]
    on_charts = study.charts.apply(entries, h.values[:, rows], width=width) - mean
    slopes = (_pseudo_inverse(gram) @ (on_charts @ weighted[:, :, None])).transpose(0, 2, 1)
    explained = (slopes @ on_charts)[:, 0]
    extra = weighted - explained / prob[rows]  # what a review adds to its row's contribution
    if study.groups is None:
        before = np.square(weighted).sum(axis=1)
        after = (slopes @ gram @ slopes.transpose(0, 2, 1))[:, 0, 0]
        after = after + (extra * (extra + 2 * explained)).sum(axis=1)
    else:
        each = exog.apply(
            lambda x, v: (slopes @ (entries(x, v) - mean))[:, 0], h.values, width=width
        )
        each[:, rows] += extra
        factor = small_sample_factor(study)
        before = factor * np.array([sum_of_squares(c, study.groups[rows]) for c in weighted])
        after = factor * np.array([sum_of_squares(c, study.groups) for c in each])
    return np.array([extra.sum(axis=1) / exog.n, before / exog.n**2, after / exog.n**2])


def _pseudo_inverse(gram: Array) -> Array:
    """On the correlation scale, so that the units of h do not decide what is redundant."""
    sd = np.sqrt(np.einsum("kaa->ka", gram).clip(0))
    sd[sd == 0] = np.inf
    scales = sd[:, :, None] * sd[:, None, :]
    return np.linalg.pinv(gram / scales, 1e-10, hermitian=True) / scales
