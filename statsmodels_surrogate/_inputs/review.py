"""What the user says about how the charts were picked, checked against the data."""

from __future__ import annotations

from collections.abc import Mapping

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


def probabilities(column: pd.Series, picked: Array) -> Array:
    prob = cells.numbers(column)
    if len(bad := prob[~((prob > 0) & (prob <= 1))]):
        hint = " For weights, pass 1 / weight." if np.all(bad > 1) else ""
        raise InputError(
            f"sampling_prob {column.name!r} must lie in (0, 1] on every row, reviewed or not, but "
            f"{len(bad):,} rows have {listing(np.unique(bad), 4)}.{hint} If a group had no chance "
            "of review, leave it out or use model.plan_review to add charts from it."
        )
    expected, actual = prob.sum(), picked.sum()
    if (
        actual
        and not 2 / 3 < actual / expected < 1.5
        and abs(actual - expected) > 5 * expected**0.5
    ):
        raise InputError(
            f"sampling_prob {column.name!r} adds up to {expected:,.0f} charts, but {actual:,} were "
            "picked. Give each row's overall probability across all waves, and mark charts that "
            "were requested but have no verdict with selected=."
        )
    return prob.copy()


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
    if "sampling_prob" in sides:
        if sampling is not None:
            raise InputError("Pass sampling or sampling_prob, not both.")
        picked = reviewed if selected is None else selected
        prob = probabilities(sides["sampling_prob"], picked)
        review_markers(exog, labels.design.names, picked, prob)
    if sampling is not None:
        checks.finite(sampling[0], ~np.isinf(sampling[1]).any(axis=1))
    terms, references = labels.design.terms, labels.design.references()
    baselines = [(f"{term} is {level!r}", np.array(terms[term])) for term, level in references]
    return ReviewDesign(selected=selected, prob=prob, terms=sampling, baselines=baselines)
