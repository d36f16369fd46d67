"""How far the coded date of an event is from the date in the chart."""

import numpy as np

from .._estimation.clusters import design_effect, effective_size
from .._study.study import Study, pick
from .._typing import Array
from .validation import clustered_variance, critical_t

MEASURES = ["mean_delay", "median_delay", "median_date_error"]


def date_agreement(
    study: Study, prob: Array, alpha: float, among: Array | None
) -> dict[str, Array]:
    """The delay T* - T of the code, over the true events that have one, in the units of time.

    Each of the `MEASURES` is (estimate, lower, upper), weighted back to the cohort or to the rows
    marked in ``among``. The date error is the delay's absolute value. The result is empty unless
    dates were reviewed.
    """
    follow_up = study.follow_up
    if follow_up is None or follow_up.surrogate_time is None:
        return {}
    weights = study.weighted(1 / prob)
    events = (study.y == 1) & (weights > 0)
    if study.surrogates.flags:
        events &= study.flagged
    rows = np.flatnonzero(events if among is None else events & among)
    if not len(rows):
        return {name: np.full(3, np.nan) for name in MEASURES}
    delay = follow_up.surrogate_time[rows] - follow_up.time[rows]
    weights = weights[rows] / weights[rows].sum()
    groups = pick(study.groups, rows)
    found = [
        _mean(delay, weights, groups, alpha),
        _median(delay, weights, groups, alpha),
        _median(np.abs(delay), weights, groups, alpha),
    ]
    return dict(zip(MEASURES, found, strict=True))


def _mean(values: Array, weights: Array, groups: Array | None, alpha: float) -> Array:
    mean = weights @ values
    influence = weights * (values - mean)
    variance = clustered_variance(influence, groups)
    half = critical_t(weights, alpha) * np.sqrt(variance)
    return np.array([mean, mean - half, mean + half])


def _median(values: Array, weights: Array, groups: Array | None, alpha: float) -> Array:
    """Woodruff's interval: that of the share below the median, read off the distribution."""
    order = np.argsort(values)
    below = np.cumsum(weights[order])

    def quantile(share: float) -> float:
        # Where the distribution is flat at this share, take the middle of the gap.
        ends = np.searchsorted(below, [share - 1e-9, share + 1e-9]).clip(max=len(values) - 1)
        return float(values[order][ends].mean())

    median = quantile(0.5)
    effect = design_effect(weights * np.sign(values - median), groups)
    half = critical_t(weights, alpha) * np.sqrt(effect / effective_size(weights)) / 2
    if not half < 0.5:  # too few charts to bound it
        return np.array([median, np.nan, np.nan])
    return np.array([median, quantile(0.5 - half), quantile(0.5 + half)])
