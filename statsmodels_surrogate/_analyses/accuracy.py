"""How well a surrogate matches the charts, weighted back to the cohort."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._equations.families import expit, logit
from .._estimation.clusters import design_effect, effective_size, sum_of_squares
from .._inference.curves import critical
from .._study.study import Study, pick
from .._typing import Array
from .agreement import agreement
from .dates import date_agreement
from .validation import Validation, gradients

FLAG_MEASURES = ["sensitivity", "specificity", "ppv", "npv", "prevalence"]
ASSUMED = "assumed_sensitivity"
HALF_COUNT = 0.5  # added to each side of a proportion, so that 0 of n still has an interval


@dataclass(frozen=True, kw_only=True)
class _Proportion:
    estimate: float
    smoothed: float  # away from 0 and 1
    variance: float  # of the smoothed one

    @classmethod
    def of(cls, y: Array, weights: Array, groups: Array | None) -> _Proportion:
        """The weighted mean of 0/1 values, as if from a binomial sample of the effective size."""
        if not len(y):
            return cls(estimate=np.nan, smoothed=np.nan, variance=np.nan)
        share = float(weights @ y / weights.sum())
        influence = weights * (y - share) / weights.sum()
        size = effective_size(weights)
        if 0 < share < 1:
            size = min(size, share * (1 - share) / sum_of_squares(influence, None))
        size /= design_effect(influence if influence.any() else weights, groups)
        padded = size + 2 * HALF_COUNT
        smoothed = (share * size + HALF_COUNT) / padded
        return cls(estimate=share, smoothed=smoothed, variance=smoothed * (1 - smoothed) / padded)

    def with_limits(self, alpha: float) -> Array:
        """The estimate and Wald limits on the logit scale, which stay inside [0, 1]."""
        half = critical(alpha) * np.sqrt(self.variance) / (self.smoothed * (1 - self.smoothed))
        lower, upper = expit(logit(np.array(self.smoothed)) + np.array([-half, half]))
        estimate = np.minimum(self.estimate, 1)  # against rounding
        return np.array([estimate, np.minimum(lower, estimate), np.maximum(upper, estimate)])


def measure(
    study: Study, prob: Array, column: int, alpha: float, among: Array | None = None
) -> dict[str, Array]:
    """Each measure's (estimate, lower, upper), on the rows where the surrogate is known."""
    sample = _validation(study, prob, column, among)
    is_flag = column in study.surrogates.flags
    if not study.is_binary:
        return agreement(sample, alpha, is_flag)
    if study.sensitivity is not None:
        return _among_the_flagged(sample, study.sensitivity[sample.rows], alpha)
    found = _flag_accuracy(sample, alpha) if is_flag else _score_accuracy(sample, alpha)
    return found | date_agreement(study, prob, alpha, among)


def _validation(study: Study, prob: Array, column: int, among: Array | None) -> Validation:
    values = study.surrogates.given[column]
    counted = ~np.isnan(values)
    if among is not None:
        counted &= among
    if study.weights is not None:
        counted &= study.weights > 0
    weights = np.ones(len(values)) if study.weights is None else study.weights
    rows = study.rows[counted[study.rows]]
    cohort: Any = slice(None) if counted.all() else counted
    return Validation(
        rows=rows,
        y=study.y[rows],
        surrogate=values[rows],
        weights=weights[rows] / prob[rows],
        groups=pick(study.groups, rows),
        cohort_surrogate=values[cohort],
        cohort_weights=weights[cohort],
        cohort_groups=pick(study.groups, cohort),
    )


def _risk_at(sample: Validation, flag: int) -> _Proportion:
    cell = sample.surrogate == flag
    return _Proportion.of(sample.y[cell], sample.weights[cell], pick(sample.groups, cell))


def _bayes_rule(flagged_risk: Array, other_risk: Array, share_flagged: Array) -> Array:
    """The `FLAG_MEASURES`, from P(Y = 1 | S = 1), P(Y = 1 | S = 0) and P(S = 1)."""
    true_positives = share_flagged * flagged_risk
    true_negatives = (1 - share_flagged) * (1 - other_risk)
    prevalence = true_positives + (1 - share_flagged) * other_risk
    sensitivity = true_positives / prevalence
    specificity = true_negatives / (1 - prevalence)
    return np.array([sensitivity, specificity, flagged_risk, 1 - other_risk, prevalence])


def _flag_accuracy(sample: Validation, alpha: float) -> dict[str, Array]:
    """The charts give the risk at each value of the flag, and the cohort the share flagged."""
    flagged = _Proportion.of(sample.cohort_surrogate, sample.cohort_weights, sample.cohort_groups)
    parts = [_risk_at(sample, 1), _risk_at(sample, 0), flagged]
    smoothed = np.array([part.smoothed for part in parts])
    found = {}
    with np.errstate(invalid="ignore", divide="ignore"):  # a group may have no reviewed case
        estimates = _bayes_rule(*np.array([part.estimate for part in parts]))
        centres = _bayes_rule(*smoothed)
        slopes = gradients(_bayes_rule, smoothed)
        # The PPV needs no unflagged chart, so an unknown part must not count where it has no slope.
        terms = np.where(slopes == 0, 0, slopes**2 * [part.variance for part in parts])
        for i, name in enumerate(FLAG_MEASURES):
            one = _Proportion(estimate=estimates[i], smoothed=centres[i], variance=terms[i].sum())
            found[name] = one.with_limits(alpha)
    return found


def _among_the_flagged(sample: Validation, sensitivity: Array, alpha: float) -> dict[str, Array]:
    """Flagged charts give the PPV and no more. The sensitivity is the assumed one, over cases."""
    found_cases = sample.weights * sample.y
    assumed = found_cases.sum() / (found_cases / sensitivity).sum() if sample.y.any() else np.nan
    return {
        "ppv": _risk_at(sample, 1).with_limits(alpha),
        ASSUMED: np.array([assumed, np.nan, np.nan]),
    }


def _score_accuracy(sample: Validation, alpha: float) -> dict[str, Array]:
    """The area under the ROC curve, P(a case outscores a non-case), with DeLong's variance."""
    y = sample.y
    prevalence = _Proportion.of(y, sample.weights, sample.groups).with_limits(alpha)
    if not 0 < y.sum() < len(y):
        return {"auc": np.full(3, np.nan), "prevalence": prevalence}
    codes = np.unique(sample.surrogate, return_inverse=True)[1]
    cases = sample.weights * y / (sample.weights @ y)
    others = sample.weights * (1 - y) / (sample.weights @ (1 - y))

    def share_below(mass: Array) -> Array:
        totals = np.bincount(codes, mass)
        return (np.cumsum(totals) - totals / 2)[codes]

    area = float(cases @ share_below(others))
    influence = cases * (share_below(others) - area) + others * (1 - share_below(cases) - area)
    pairs = min(effective_size(cases), effective_size(others)) ** 2
    smoothed = (area * pairs + HALF_COUNT) / (pairs + 2 * HALF_COUNT)
    variance = sum_of_squares(influence, sample.groups) + (smoothed - area) ** 2
    auc = _Proportion(estimate=area, smoothed=smoothed, variance=variance)
    return {"auc": auc.with_limits(alpha), "prevalence": prevalence}
