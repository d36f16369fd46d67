"""The rows and the subgroups that ``standardize`` is asked to average over."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._analyses.record import variables
from .._analyses.standardisation import Population
from .._inputs import binary, subgroups
from .._inputs.dataset import Dataset
from ..exceptions import InputError


def population(data: Dataset, by: Any, over: Any) -> Population:
    """The rows that ``over`` marks, with their analysis weights, in the groups of ``by``."""
    weight = data.study.weighted(np.ones(data.study.exog.n))
    if over is not None:
        if not isinstance(over, str) and not hasattr(over, "__len__"):
            raise InputError(f"over must be a mask, such as data['drug'] == 1, not {over!r:.60}.")
        marks = data.vector(over, "over") if len(over) else None
        if marks is not None and marks.shape[1] != 1:
            raise InputError(f"over must be one mask, not {marks.shape[1]}. Join them with &.")
        weight = weight * (marks is not None and binary.verdicts(marks.iloc[:, 0], "over") == 1)
        if not weight.any():
            raise InputError("over marks none of the rows that were fitted. Check the mask.")
    group = np.zeros(len(weight), np.intp)
    if by is None:
        return Population(weight=weight, group=group, labels=[""], restricted=over is not None)
    if not hasattr(by, "__len__") or not len(by):
        raise InputError(f"by must name a column, or give each row's group, not {by!r:.60}.")
    columns = data.vector(by, "by")
    _check_not_outcome(data, list(columns.columns))
    groups = {name: rows for name, rows in subgroups.masks(columns).items() if weight[rows].any()}
    for code, rows in enumerate(groups.values()):
        group[rows] = code
    return Population(
        weight=weight,
        group=group,
        labels=list(groups),
        by=list(columns.columns),
        restricted=over is not None,
    )


def _check_not_outcome(data: Dataset, by: list[str]) -> None:
    """The model's risk for the flagged would be read as their real risk, which is far higher."""
    labels = data.labels
    for name in by:
        if name in [labels.outcome, *variables(labels.surrogates)] and (
            name not in labels.design.sources
        ):
            raise InputError(
                f"by={name!r} is the outcome or a surrogate for it. The model predicts from the "
                "covariates alone, so it cannot give the outcome in such groups. Group by a "
                "baseline characteristic, or use surrogate_accuracy() for the predictive values."
            )
