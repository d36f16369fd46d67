"""Finding a group that had no chance of review, as opposed to one that chance left out."""

from collections.abc import Sequence

import numpy as np

from .._study.study import Study
from .._typing import Array
from .review_regression import ReviewRegression, Term, phrase

#: Expected reviews above which luck cannot explain a group that has none: e^-10 is 1 in 22,000.
UNLIKELY = 10.0
#: The same beyond the last chart on a smooth term, where the expectation is an extrapolation.
UNLIKELY_BEYOND = 15.0
FALSE_REFUSALS = 0.001  # allowed over all the 0/1 columns, as among many one is bound to be unlucky
NEVER = 1e-8  # a fitted probability this close to 0 or 1 is on its way there


def expected_reviews(prob: Array, group: Array, picked: Array, clusters: Array | None) -> float:
    """Minus the logarithm of the chance that no row of the group is picked.

    For independent rows that is about sum pi. But if clusters are drawn, and then a share q of
    their rows, a cluster's k rows in the group are missed with chance 1 - (pi / q)(1 - (1 - q)^k).
    So six visits count once when patients are reviewed whole, and six times when they are not.
    """
    if clusters is None:
        return float(prob[group].sum())
    drawn = np.bincount(clusters, picked) > 0
    rows = np.bincount(clusters[group])
    mean_prob = np.bincount(clusters[group], prob[group])[rows > 0] / rows[rows > 0]
    share = np.maximum(picked.sum() / drawn[clusters].sum(), mean_prob)
    reached = mean_prob / share * (1 - (1 - share) ** rows[rows > 0])
    return float(-np.log1p(-np.minimum(reached, 1 - NEVER)).sum())


def describe(terms: Sequence[Term], rows: Array) -> str:
    """Name the first group among ``rows`` by the terms that define it."""
    first = np.argmax(rows)
    binary = [term for term in terms if term.binary]
    shared = [term for term in binary if np.all(term.values[rows] == term.values[first])]
    if not terms[-1].binary and not shared:
        return f"{terms[-1].name} is extreme"
    group = np.ones(len(rows), bool)
    phrases = []
    for term in sorted(shared or binary, key=lambda t: np.sum(t.values == t.values[first])):
        alike = term.values == term.values[first]
        if np.any(group & ~rows & ~alike):
            group &= alike
            phrases.append(term.where(bool(term.values[first])))
    return " and ".join(phrases)


def beyond_the_charts(study: Study, regression: ReviewRegression) -> str | None:
    """Name a hard limit, such as "only patients over 65", which a smooth term would paper over."""
    for term in regression.terms:
        if term.binary:
            continue
        on_charts = term.values[regression.picked]
        tails = {"below": term.values < on_charts.min(), "above": term.values > on_charts.max()}
        for side, tail in tails.items():
            expected = expected_reviews(regression.prob, tail, regression.picked, study.groups)
            if expected >= UNLIKELY_BEYOND:
                return f"{term.name} is {side} its range on the reviewed rows"
    return None


def unreviewed_level(study: Study, prob: Array) -> str | None:
    """Name a 0/1 column's value, or a factor's reference level, that has no chart."""
    binary = np.flatnonzero(study.exog.scaling.binary)
    if not len(binary):
        return None
    references = study.design.baselines

    def totals(ones: Array, everyone: float) -> Array:
        others = [everyone - ones[columns].sum() for _, columns in references]
        return np.concatenate([ones[binary], everyone - ones[binary], others])

    charts = totals(study.charts.sum(lambda x: np.ones(x.shape[0]) @ x), len(study.rows))
    empty = charts.round() == 0
    if not empty.any():
        return None
    # Each level, as the columns that mark it or else mark everyone outside it.
    levels = [
        (phrase(study.names[j], value), [j], value) for value in (True, False) for j in binary
    ]
    levels += [(name, list(columns), False) for name, columns in references]
    expected = empty * totals(study.exog.sum(lambda x, w: w @ x, prob), prob.sum())
    limit = max(UNLIKELY, np.log(len(binary) / FALSE_REFUSALS))
    for i in np.argsort(-expected)[: np.count_nonzero(expected >= limit)]:
        name, columns, value = levels[i]
        rows = np.any([study.exog.raw_column(j) for j in columns], axis=0) == value
        if expected_reviews(prob, rows, study.reviewed, study.groups) >= limit:
            return name
    return None
