"""The augmented decorrelated score test, for any choice of h."""

from dataclasses import dataclass

import numpy as np

from .._estimation.clusters import small_sample_factor, sum_of_squares
from .._inference.curves import two_sided
from .._study.study import Study
from .._typing import Array, Block
from .augmentation import Augmentation
from .nulls import Nulls, default_penalty, lasso_on_charts, null_models

CLUSTERED_CELLS = 2**24  # clusters need every row's contribution: this many (128 MB) at once
REDUNDANT = 1e-10  # an eigenvalue of h's correlations below this share of the largest is rounding


@dataclass(frozen=True, kw_only=True)
class ScoreTests:
    """Mean scores over the cohort, and their variances without and with h."""

    score: Array
    variance_before: Array
    variance_after: Array
    penalty: float

    @property
    def z(self) -> Array:
        with np.errstate(invalid="ignore", divide="ignore"):
            return self.score / np.sqrt(self.variance_after)

    @property
    def pvalues(self) -> Array:
        return two_sided(self.z)

    @property
    def variance_saved(self) -> Array:
        with np.errstate(invalid="ignore", divide="ignore"):
            return 1 - self.variance_after / self.variance_before


def score_tests(
    study: Study, prob: Array, which: Array, h: Augmentation, penalty: float | None
) -> ScoreTests:
    """Test each of the coefficients ``which``, by augmented inverse-probability weighting.

    1. Fit a lasso to the charts, and set the tested coefficient to 0. The means are then mu.
    2. Decorrelate its covariate from the others, giving r. A chart's score is U = (Y - mu) r.
    3. Regress U on h, centred at the cohort's mean. The fitted value a is known on every row.
    4. The statistic is the cohort's mean of a + R (U - a) / pi, over its standard error.
    """
    exog = study.exog
    weights = 1 / prob[study.rows]
    if penalty is None:
        penalty = default_penalty(study, weights)
    coef = lasso_on_charts(study, weights, penalty)
    batch = len(which) if study.groups is None else max(CLUSTERED_CELLS // exog.n, 1)
    sums = np.empty((3, exog.p))
    for nulls in null_models(exog, coef, which, batch):
        sums[:, nulls.which] = _sum_and_variances(study, prob[study.rows], nulls, h)
    return ScoreTests(
        score=sums[0, which] / exog.n,
        variance_before=sums[1, which] / exog.n**2,
        variance_after=sums[2, which] / exog.n**2,
        penalty=penalty,
    )


def _sum_and_variances(study: Study, prob: Array, nulls: Nulls, h: Augmentation) -> Array:
    """The summed score, and its variance without and with h (3 x k). ``prob`` is of the charts."""
    exog = study.exog
    width = len(nulls.which) * (len(h.values) + 1)

    def entries(x: Block, values: Array) -> Array:
        return h.form(nulls.rows(x), values)

    def moments(x: Block, values: Array) -> tuple[Array, Array]:
        block = entries(x, values)
        return block.sum(axis=2), np.einsum("kan,kbn->kab", block, block, optimize=False)

    def scores(x: Block, y: Array) -> Array:
        rows = nulls.rows(x)
        return (y - rows.mean()) * rows.decorrelated

    total, products = exog.sum(moments, h.values, width=width)
    mean = total[:, :, None] / exog.n  # k x entries x 1
    gram = products - mean * total[:, None, :]  # k x entries x entries, of the centred h
    weighted = study.charts.apply(scores, study.verdicts, width=width) / prob  # k x n: U / pi
    on_charts = study.charts.apply(entries, h.values[:, study.rows], width=width) - mean
    slopes = _pseudo_inverse(gram) @ (on_charts @ weighted[:, :, None])
    slopes = slopes.transpose(0, 2, 1)  # k x 1 x entries
    fitted = (slopes @ on_charts)[:, 0]  # k x n: a
    correction = weighted - fitted / prob  # k x n: (U - a) / pi

    if study.groups is None:
        before = np.square(weighted).sum(axis=1)
        of_cohort = (slopes @ gram @ slopes.transpose(0, 2, 1))[:, 0, 0]  # the sum of a^2
        after = of_cohort + (correction * (correction + 2 * fitted)).sum(axis=1)
    else:

        def fitted_values(x: Block, values: Array) -> Array:
            return (slopes @ (entries(x, values) - mean))[:, 0]

        contributions = exog.apply(fitted_values, h.values, width=width)  # k x N
        contributions[:, study.rows] += correction
        factor = small_sample_factor(study)
        before = factor * np.array([sum_of_squares(u, study.groups[study.rows]) for u in weighted])
        after = factor * np.array([sum_of_squares(u, study.groups) for u in contributions])
    # The centred a sums to 0 over the cohort, which leaves the corrections.
    return np.array([correction.sum(axis=1), before, after])


def _pseudo_inverse(gram: Array) -> Array:
    """On the correlation scale, so that the units of h do not decide what is redundant."""
    sd = np.sqrt(np.einsum("kaa->ka", gram).clip(0))
    sd[sd == 0] = np.inf
    scales = sd[:, :, None] * sd[:, None, :]
    return np.linalg.pinv(gram / scales, REDUNDANT, hermitian=True) / scales
