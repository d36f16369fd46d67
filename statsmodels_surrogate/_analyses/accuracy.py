"""How well a surrogate matches the charts, weighted back to the cohort."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.special import ndtr

from .._equations.families import expit, logit
from .._estimation.clusters import design_effect, effective_size, sum_of_squares
from .._inference.curves import critical
from .._study.study import Study, pick
from .._typing import Array

FLAG_MEASURES = ["sensitivity", "specificity", "ppv", "npv", "prevalence"]
SCORE_MEASURES = ["auc", "prevalence"]

#: A proportion, the same with half a count added to each side, and the variance of that one.
Proportion = tuple[float, float, float]


def _proportion(y: Array, weights: Array, groups: Array | None) -> Proportion:
    if not len(y):
        return np.nan, np.nan, np.nan
    share, size = float(weights @ y / weights.sum()), effective_size(weights)
    influence = weights * (y - share) / weights.sum()
    if 0 < share < 1:
        size = min(size, share * (1 - share) / sum_of_squares(influence, None))
    size /= design_effect(influence if influence.any() else weights, groups)
    smooth = (share * size + 0.5) / (size + 1)
    return share, smooth, smooth * (1 - smooth) / (size + 1)


def _interval(estimate: float, smooth: float, variance: float, z: float) -> list[float]:
    """On the logit scale, so that it stays inside [0, 1]."""
    half = z * np.sqrt(variance) / (smooth * (1 - smooth))
    lower, upper = expit(logit(np.array(smooth)) + np.array([-half, half]))
    estimate = np.minimum(estimate, 1)  # against rounding
    return [estimate, np.minimum(lower, estimate), np.maximum(upper, estimate)]


def flag_accuracy(flag: Array, y: Array, prob: Array, groups: Array | None, z: float) -> Array:
    """Sensitivity, specificity, PPV, NPV and prevalence, each as (estimate, lower, upper).

    The charts give the risk at each value of the flag, and the whole cohort the share flagged.
    """
    cells = [np.flatnonzero(~np.isnan(y) & (flag == value)) for value in (1, 0)]
    parts = [_proportion(y[c], 1 / prob[c], pick(groups, c)) for c in cells]
    estimates, smooth, variances = np.array([*parts, _proportion(flag, 0 * flag + 1, groups)]).T

    def measures(flagged_risk: Array, other_risk: Array, share: Array) -> Array:
        prevalence = share * flagged_risk + (1 - share) * other_risk
        sensitivity = share * flagged_risk / prevalence
        specificity = (1 - share) * (1 - other_risk) / (1 - prevalence)
        return np.array([sensitivity, specificity, flagged_risk, 1 - other_risk, prevalence])

    with np.errstate(invalid="ignore", divide="ignore"):  # a group may have no reviewed case
        slopes = measures(*(smooth[:, None] + 1e-20j * np.eye(3))).imag * 1e20  # complex step
        spread = np.where(slopes == 0, 0, slopes**2 * variances).sum(axis=1)
        rows = zip(measures(*estimates), measures(*smooth), spread, strict=True)
        return np.array([_interval(a, b, c, z) for a, b, c in rows])


def score_accuracy(score: Array, y: Array, prob: Array, groups: Array | None, z: float) -> Array:
    """The area under the ROC curve and the prevalence, each as (estimate, lower, upper)."""
    rows = np.flatnonzero(~np.isnan(y))
    y, weights, groups = y[rows], 1 / prob[rows], pick(groups, rows)
    prevalence = _interval(*_proportion(y, weights, groups), z)
    if not 0 < y.sum() < len(y):
        return np.array([[np.nan] * 3, prevalence])
    codes = np.unique(score[rows], return_inverse=True)[1]
    cases, others = (weights * side / (weights @ side) for side in (y, 1 - y))

    def share_below(mass: Array) -> Array:
        totals = np.bincount(codes, mass)
        return (np.cumsum(totals) - totals / 2)[codes]

    area = float(cases @ share_below(others))
    influence = cases * (share_below(others) - area) + others * (1 - share_below(cases) - area)
    fewest = min(effective_size(cases), effective_size(others))
    smooth = (area * fewest**2 + 0.5) / (fewest**2 + 1)
    variance = sum_of_squares(influence, groups) + (smooth - area) ** 2
    return np.array([_interval(area, smooth, variance, z), prevalence])


def differential_error(study: Study, values: Array, prob: Array) -> tuple[float, int | None]:
    """Test that, given the outcome, no covariate predicts the surrogate.

    Returns Simes' combination of the score tests, and the covariate with the strongest one.
    """
    charts, rows = study.charts, study.rows
    values, pvalues = values[rows], np.full((2, charts.p), np.nan)
    for outcome in 0, 1:
        inside = (study.verdicts == outcome) & ~np.isnan(values)
        if inside.sum() < 2 or np.ptp(values[inside]) == 0:
            continue
        weights = inside / prob[rows]
        error = np.where(inside, values - np.average(values[inside], weights=weights[inside]), 0)
        scores = weights * error
        model = weights * (scores @ scores) / weights.sum()
        both = np.array([scores**2, model])
        mean, score, *first = charts.column_sums(np.vstack([weights / weights.sum(), scores, both]))
        second = charts.column_sums_of(np.square, both)
        # The sandwich collapses for a rare code, and the model ignores unequal variances.
        variance = (second - 2 * mean * np.array(first) + mean**2 * model.sum()).max(axis=0)
        variance *= design_effect(scores, pick(study.groups, rows))
        varies = variance > 1e-9 * model.sum()
        pvalues[outcome, varies] = 2 * ndtr(-np.abs(score[varies]) / np.sqrt(variance[varies]))
    if not len(ranked := np.sort(pvalues[~np.isnan(pvalues)])):
        return np.nan, None
    simes = (ranked * len(ranked) / np.arange(1, len(ranked) + 1)).min()
    return float(simes), int(np.nanargmin(pvalues) % charts.p)


def measure(
    study: Study, prob: Array, column: int, alpha: float, among: Array | None = None
) -> dict[str, Array]:
    """Each measure's estimate and limits, on the rows where the surrogate is known."""
    values = study.surrogates.given[column]
    known = ~np.isnan(values) if among is None else among & ~np.isnan(values)
    rows: Any = slice(None) if known.all() else known
    if not study.is_binary:
        return {}
    is_flag = column in study.surrogates.flags
    accuracy = flag_accuracy if is_flag else score_accuracy
    found = accuracy(
        values[rows], study.y[rows], prob[rows], pick(study.groups, rows), critical(alpha)
    )
    return dict(zip(FLAG_MEASURES if is_flag else SCORE_MEASURES, found, strict=True))


def error_test(study: Study, prob: Array, column: int) -> tuple[float, str | None]:
    surrogates = study.surrogates
    values = surrogates.given[column]
    if (name := surrogates.given_names[column]) in surrogates.names:
        values = np.where(np.isnan(values), np.nan, surrogates.scores[surrogates.names.index(name)])
    pvalue, strongest = differential_error(study, values, prob)
    return pvalue, None if strongest is None else study.names[strongest]
