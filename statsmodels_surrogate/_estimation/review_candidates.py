"""The terms that might join the review model, found with at most one pass over the cohort."""

from collections.abc import Iterator

import numpy as np
from scipy.special import kl_div

from .._matrix.design_matrix import DesignMatrix
from .._study.study import Study
from .._typing import Array
from .entry import NO_VARIANCE, SPANNED
from .review_regression import ReviewRegression, Term

SHORTLIST = 4  # covariates that get exact score tests in each round
#: An exact test costs passes over the cohort, so the rough z must reach this share of its bar.
NEARLY = 0.9
#: A rare code may have no variance on the charts, so it gets this share of a typical column's.
LEAST_VARIANCE = 0.5
NORMAL_SQUARE_VARIANCE = 2.0  # Var(z^2) for a normal z
SLIVER = 3.0  # expected reviews: a smaller tail beyond a range may be empty by luck, so it joins
EDGES = 100  # quantiles of the charts at which a range may end, so it misplaces 1% of them at most


def surrogate_cuts(study: Study, regression: ReviewRegression) -> Iterator[Term]:
    """The most promising indicator of "S > c" for each surrogate that is not binary."""
    for i, (codes, distinct) in study.surrogates.ranks.items():
        edges = _quantiles(codes[regression.picked])
        cuts = np.union1d(edges - 1, edges)
        bins = np.searchsorted(cuts, np.arange(len(distinct))).take(codes)
        ends = np.arange(1, len(cuts) + 1)
        best = _best_range(regression, bins, np.zeros_like(ends), ends)
        if cuts[best] >= 0:
            name = f"{study.surrogates.names[i]} > {distinct[cuts[best]]:.6g}"
            yield Term(name=name, values=1.0 * (codes > cuts[best]), binary=True, is_flag=True)


def covariate_terms(
    study: Study, regression: ReviewRegression, threshold: float, tried: set[str]
) -> Iterator[Term]:
    """For the likeliest covariates x: x, flag * x, |x - mean| and the best range of x."""
    exog = study.exog
    flags = [term for term in regression.terms if term.is_flag]
    rough = rough_statistics(study, regression, flags)
    likeliest = np.argsort(-rough)[: np.count_nonzero(rough > NEARLY * threshold)]
    # A covariate that has joined may have done so in the wrong shape.
    joined = [term.covariate for term in regression.terms if term.covariate is not None]
    smooth = [j for j in joined if not exog.scaling.binary[j]]
    shortlist = list(dict.fromkeys([*likeliest[: SHORTLIST + len(tried)].tolist(), *smooth]))
    if not shortlist:
        return
    for j, z in zip(shortlist, exog.columns(shortlist), strict=True):
        name = study.names[j]
        binary = bool(exog.scaling.binary[j])
        values = 1.0 * (z > z.min()) if binary else z
        yield Term(name=name, values=values, binary=binary, covariate=j)
        for flag in flags:
            product = flag.values * values
            yield Term(name=f"{flag.name}:{name}", values=product, binary=binary, covariate=j)
        if not binary:
            # Planned reviews favour both ends of a continuous exposure.
            yield Term(name=f"|{name} - mean|", values=np.abs(z), binary=False, covariate=j)
            yield _covariate_range(study, regression, j, z)


def rough_statistics(study: Study, regression: ReviewRegression, flags: list[Term]) -> Array:
    """Each covariate's largest |score z|, over z, each flag * z and z^2 (p).

    The score of f z is sum_charts f z - sum_cohort pi f z, and its second sum is the one pass.
    The variance needs only the charts, as sum_charts (1 - pi) a estimates sum_cohort pi (1 - pi) a.
    """
    exog = study.exog
    is_reviewed = regression.picked is study.reviewed
    charts = study.charts if is_reviewed else exog.take(regression.picked)
    rows = study.rows if is_reviewed else np.flatnonzero(regression.picked)
    prob = regression.prob[rows]
    constant = np.ones(len(rows))
    factors = np.array([constant, *(flag.values[rows] for flag in flags)])  # f x n
    terms = np.array([constant, *(term.values[rows] for term in regression.terms)])  # k x n

    scores = charts.column_sums(factors) - _expected_sums(exog, regression, flags)  # f x p

    weights = factors * (1 - prob)
    products = (weights[:, None] * terms).reshape(-1, len(rows))
    cross = charts.column_sums(products).reshape(len(factors), len(terms), exog.p)
    information = (terms * (1 - prob)) @ terms.T + NO_VARIANCE * np.eye(len(terms))
    explained = (cross * np.linalg.solve(information, cross)).sum(axis=1)
    variances = charts.column_sums_of(np.square, weights) - explained
    least = LEAST_VARIANCE * weights.sum(axis=1, keepdims=True) + NO_VARIANCE
    linear = np.abs(scores) / np.sqrt(np.maximum(variances, least))
    spread = _spread_statistics(charts, prob) * ~exog.scaling.binary
    return np.maximum(linear.max(axis=0), spread) * ~exog.scaling.flat


def _expected_sums(exog: DesignMatrix, regression: ReviewRegression, flags: list[Term]) -> Array:
    """The cohort's sums of pi z, and of pi f z for each flag f."""
    prob = regression.prob
    only_a_flag = len(regression.terms) == len(flags) == 1 and not regression.has_offset
    if only_a_flag and (flagged := flags[0].sums) is not None:  # pi has two values, so no pass
        on_flagged = prob[flags[0].values.argmax()] * flagged
        on_others = prob[flags[0].values.argmin()] * (exog.totals - flagged)
        return np.array([on_flagged + on_others, on_flagged])
    return exog.column_sums(np.array([prob, *(prob * flag.values for flag in flags)]))


def _spread_statistics(charts: DesignMatrix, prob: Array) -> Array:
    """Compare the weighted charts' mean of z^2 with the cohort's, which is 1 and needs no pass."""
    weights = 1 / prob
    variance_weights = weights * (weights - 1)
    total = variance_weights.sum()
    squares = charts.column_sums_of(np.square, np.array([weights, variance_weights]))
    fourths = charts.column_sums_of(_fourth_power, variance_weights)
    variances = np.maximum(fourths - 2 * squares[1] + total, NORMAL_SQUARE_VARIANCE * total)
    return np.abs(squares[0] - weights.sum()) / np.sqrt(variances + NO_VARIANCE)


def _fourth_power(values: Array, out: Array | None = None) -> Array:
    return np.square(np.square(values, out=out), out=out)


def _covariate_range(study: Study, regression: ReviewRegression, j: int, z: Array) -> Term:
    """The range of a covariate, such as two calendar years, whose review stands out most."""
    edges = _quantiles(z[regression.picked])
    # Bin 2 i + 1 holds the rows at edge i, and the even bins those between the edges.
    cuts = np.column_stack([edges, np.nextafter(edges, np.inf)]).ravel()
    bins = np.searchsorted(cuts, z, side="right")
    starts, ends = np.triu_indices(len(cuts) + 2, 1)
    best = _best_range(regression, bins, starts, ends)
    inside = np.ones(len(z), bool)
    for tail in bins < starts[best], bins >= ends[best]:
        if regression.prob[tail].sum() >= SLIVER:
            inside &= ~tail
    if inside[np.argmin(z)]:  # a cut is named by its upper side
        inside = ~inside
    scaling, name = study.exog.scaling, study.names[j]
    values = z[inside] if inside.any() else z
    low, high = np.array([values.min(), values.max()]) * scaling.scale[j] + scaling.center[j]
    if inside[np.argmax(z)]:
        within, outside = f"{low:.6g} or more", f"below {low:.6g}"
    else:
        within, outside = f"{low:.6g} to {high:.6g}", f"outside {low:.6g} to {high:.6g}"
    return Term(
        name=f"{name} is {within}",
        values=1.0 * inside,
        binary=True,
        covariate=j,
        opposite=f"{name} is {outside}",
    )


def _quantiles(values: Array) -> Array:
    """Up to `EDGES` of the values, with the smallest and the largest."""
    positions = np.linspace(0, len(values) - 1, EDGES).round().astype(int)
    return np.unique(np.sort(values)[positions])


def _best_range(regression: ReviewRegression, bins: Array, starts: Array, ends: Array) -> int:
    """Which of the indicators of start <= bin < end would improve the fit most.

    Each is judged by the Poisson deviance of the charts inside and outside it, since by a score
    statistic one lucky review can look like a pattern. That is divided by the share of the
    indicator's variance which the present terms leave unexplained.
    """
    weighted = regression.x * regression.curvature  # its first row is the curvature
    inverse = np.linalg.pinv(weighted @ regression.x.T, hermitian=True)
    parts = regression.picked, regression.prob, *weighted
    totals = np.array([np.bincount(bins, part, minlength=ends.max()) for part in parts])
    running = np.pad(np.cumsum(totals, axis=1), ((0, 0), (1, 0)))
    inside = running[:, ends] - running[:, starts]
    outside = running[:, -1:] - inside
    deviance = sum(kl_div(side[0], side[1].clip(NO_VARIANCE)) for side in (inside, outside))
    variance = inside[2] * outside[2] / running[2, -1]
    projected = inside[2] - (inside[2:] * (inverse @ inside[2:])).sum(axis=0)
    gain = deviance * variance / np.maximum(projected, SPANNED)
    return int(np.argmax(gain * (projected > SPANNED)))
