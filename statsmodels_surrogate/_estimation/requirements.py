"""The least that a review must hold for a fit to mean anything."""

import numpy as np

from .._matrix.design_matrix import DesignMatrix
from .._study.study import Study
from .._typing import Array
from ..exceptions import ReviewError
from .review import ReviewModel
from .review_regression import phrase

MIN_REVIEWS = 20  # four in each fold of the imputation
MIN_OF_EACH = 5  # one in each fold
MIN_CLUSTERS = 20  # below this a clustered variance is too noisy for its small-sample correction


def check(study: Study, review: ReviewModel) -> None:
    """Refuse a review that is too small or too narrow, and an impossible sensitivity."""
    _check_size(study)
    if review.unreachable is not None:
        raise ReviewError(
            f"No chart was reviewed where {review.unreachable}, so that group had no chance of "
            "review and nothing says how the surrogate errs in it. Review some of those charts: "
            "model.plan_review(n, sensitivity=..., specificity=...) picks them. "
            + _other_way(study)
        )
    if study.sensitivity is not None:
        _check_implied_risks(study, review.prob)


def _other_way(study: Study) -> str:
    has_flag = study.is_binary and study.surrogates.flags and study.sensitivity is None
    if has_flag and study.follow_up is None and study.flagged[study.rows].all():
        return (
            "Or, as only flagged charts were read, assume the share of true cases that the flag "
            "finds: give SurrogateLogit or SurrogateGLM sensitivity=0.8, say."
        )
    return (
        "Or, if it is a group of patients that the study can do without, leave it out with subset=."
    )


def _check_implied_risks(study: Study, prob: Array) -> None:
    """Refuse a sensitivity under which the cohort, or a 0/1 column's group, has too many cases.

    A group's risk is its mean of S / Se, times the share of cases among its weighted charts.
    """
    flagged = study.scaled_up(np.ones(len(prob)))
    weights = (flagged / prob)[study.rows]
    on_cohort = np.array([np.ones(len(prob)), flagged])
    on_charts = np.array([np.ones(len(weights)), weights, weights * study.verdicts])
    binary = np.flatnonzero(study.exog.scaling.binary)

    def by_group(exog: DesignMatrix, values: Array) -> Array:
        everyone = values.sum(axis=1, keepdims=True)
        ones = exog.sum(lambda x, w: w @ x, values)[:, binary]
        return np.hstack([everyone, ones, everyone - ones])

    rows, scaled_flags = by_group(study.exog, on_cohort)
    charts, total, cases = by_group(study.charts, on_charts)
    enough = charts >= MIN_REVIEWS  # with fewer, the share of cases may be high by luck
    risks = np.divide(scaled_flags * cases, rows * total, out=np.zeros(len(rows)), where=enough)
    if risks.max() > 1:
        groups = [phrase(study.names[j], value) for value in (True, False) for j in binary]
        worst = 0 if risks[0] > 1 else int(np.argmax(risks))
        where = f"where {groups[worst - 1]}" if worst else "in the cohort"
        raise ReviewError(
            f"The assumed sensitivity is too low: it implies a risk of {risks[worst]:.0%} {where}. "
            "It cannot be less than the share of patients who are flagged and truly cases. Raise "
            f"sensitivity= by a factor of more than {risks.max():.2f}."
        )


def _check_size(study: Study) -> None:
    y = study.verdicts
    n = len(y)
    if study.is_binary:
        cases = int(y.sum())
        fewest = min(cases, n - cases)
        found = f"{cases:,} cases, {n - cases:,} non-cases"
        need = f"{MIN_OF_EACH} of each outcome"
        if study.follow_up is not None and study.fully_reviewed:  # nobody need be censored
            fewest = cases
            need = f"{MIN_OF_EACH} events"
        # A good flag has few false alarms, and here the cohort has non-cases without them.
        if study.sensitivity is not None:
            fewest = cases if cases < n else 0
            need = f"{MIN_OF_EACH} cases and a false flag, from which to judge how the flag errs"
    else:
        fewest = n - int(np.unique(y, return_counts=True)[1].max())
        found = f"all but {fewest:,} with the same value"
        need = f"{MIN_OF_EACH} that differ from the commonest value"
    if n < MIN_REVIEWS or fewest < MIN_OF_EACH:
        raise ReviewError(
            f"{study.outcome!r} is known on {n:,} rows ({found}), but a fit needs at least "
            f"{MIN_REVIEWS} reviews, with {need}. Review more charts: model.plan_review(n, "
            "sensitivity=..., specificity=...) picks them."
        )
    if study.groups is not None:
        clusters = len(np.unique(study.groups[study.rows]))
        if clusters < MIN_CLUSTERS:
            raise ReviewError(
                f"The reviewed rows come from {clusters} clusters, and groups= needs at least "
                f"{MIN_CLUSTERS}. With so few sites, put the site in the formula instead."
            )
