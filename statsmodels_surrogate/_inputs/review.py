"""What the user says about how the charts were picked, checked against the data."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from .._estimation.requirements import MIN_REVIEWS
from .._matrix.design_matrix import DesignMatrix
from .._study.study import ReviewDesign
from .._typing import Array
from ..exceptions import InputError
from . import binary, cells, checks
from .labels import Labels
from .wording import listing

#: Stands for sampling_prob among the row-wise arguments when a sensitivity is assumed.
AMONG_FLAGGED = "sampling_prob among the flagged"
#: Probabilities are taken to be those of some other review when the number of charts is off by
#: this factor and by this many standard deviations. A smaller shortfall is fitted as lost charts.
WRONG_FACTOR = 1.5
WRONG_SDS = 5.0


def probabilities(column: pd.Series, picked: Array, clusters: Any = None) -> Array:
    prob = cells.numbers(column)
    bad = prob[~((prob > 0) & (prob <= 1))]
    if len(bad):
        hint = " For weights, pass 1 / weight." if np.all(bad > 1) else ""
        raise InputError(
            f"sampling_prob {column.name!r} must lie in (0, 1] on every row, reviewed or not, but "
            f"{len(bad):,} rows have {listing(np.unique(bad), 4)}.{hint} If a group had no chance "
            "of review, leave it out or use model.plan_review to add charts from it. If that "
            "group is the unflagged, you can instead assume the flag's sensitivity=."
        )
    expected = prob.sum()
    actual = np.count_nonzero(picked)
    is_far = actual > 0 and not 1 / WRONG_FACTOR < actual / expected < WRONG_FACTOR
    if is_far and abs(actual - expected) > WRONG_SDS * _largest_sd(prob, clusters):
        hint = " Leave the outcome blank where the chart was not reviewed." * bool(picked.all())
        raise InputError(
            f"sampling_prob {column.name!r} adds up to {expected:,.0f} charts, but {actual:,} were "
            "picked. Give each row's overall probability across all waves, and mark charts that "
            f"were requested but have no verdict with selected=.{hint}"
        )
    return prob.copy()


def _largest_sd(prob: Array, clusters: Any) -> float:
    """A bound on the SD of the number picked, even if clusters were drawn whole."""
    if clusters is None:
        return float(np.sqrt(prob.sum()))
    codes = pd.factorize(clusters, use_na_sentinel=False)[0]
    return float(np.linalg.norm(np.bincount(codes, np.sqrt(prob))))


def sensitivity(column: pd.Series | None) -> Array | None:
    """As given for each row. It is checked once the flag has been read."""
    return None if column is None else cells.numbers(column)


def requested(column: pd.Series, reviewed: Array) -> Array:
    selected = binary.verdicts(column, "selected column") == 1
    if stray := int((reviewed & ~selected).sum()):
        raise InputError(
            f"{stray:,} rows have an outcome but are not marked in selected ({column.name!r}). "
            "Mark every chart that was requested, in any wave."
        )
    return selected


def review_markers(cohort: DesignMatrix, names: list[str], picked: Array, prob: Array) -> None:
    """Refuse a 0/1 covariate that is 1 on picked rows alone, when the design says otherwise."""
    if cohort.scaling.binary.any():
        seen, expected = cohort.sum(lambda x, w: w @ x, np.array([~picked, 1 - prob]))
        for j in np.flatnonzero(cohort.scaling.binary & (seen == 0) & (expected > MIN_REVIEWS)):
            raise InputError(
                f"{names[j]!r} is true only on rows picked for review, so it describes the review "
                "and not the patient. Leave it out of the covariates."
            )


def design(
    exog: DesignMatrix,
    labels: Labels,
    reviewed: Array,
    sampling: tuple[list[str], Array] | None,
    sides: Mapping[str, pd.Series],
) -> ReviewDesign:
    selected = prob = None
    if "selected" in sides:
        selected = requested(sides["selected"], reviewed)
    if sampling is not None and sides.keys() & {"sampling_prob", AMONG_FLAGGED}:
        raise InputError("Pass sampling or sampling_prob, not both.")
    if AMONG_FLAGGED in sides:
        prob = cells.numbers(sides[AMONG_FLAGGED])
    if "sampling_prob" in sides:
        picked = reviewed if selected is None else selected
        prob = probabilities(sides["sampling_prob"], picked, sides.get("groups"))
        review_markers(exog, labels.design.names, picked, prob)
    if sampling is not None:
        checks.finite(sampling[0], ~np.isinf(sampling[1]).any(axis=1))
    terms, references = labels.design.terms, labels.design.references()
    baselines = [(f"{term} is {level!r}", np.array(terms[term])) for term, level in references]
    return ReviewDesign(selected=selected, prob=prob, terms=sampling, baselines=baselines)
