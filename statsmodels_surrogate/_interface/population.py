"""The rows and the subgroups that ``standardize`` is asked to average over."""

from collections.abc import Iterable
from itertools import product
from typing import Any

import numpy as np

from .._analyses.record import variables
from .._analyses.standardisation import Population
from .._inputs import binary, subgroups
from .._inputs.dataset import Dataset
from .._typing import Array
from ..exceptions import InputError

BY_CHANCE = 1e-9  # that a group is all flagged: far too seldom to refuse an innocent one


def population(data: Dataset, by: Any, over: Any) -> Population:
    """The rows that ``over`` marks, with their analysis weights, in the groups of ``by``."""
    weight = data.study.weighted(np.ones(data.study.exog.n))
    if over is not None:
        if not isinstance(over, str) and not hasattr(over, "__len__"):
            raise InputError(f"over must be a mask, such as data['drug'] == 1, not {over!r:.60}.")
        marks = data.vector(over, "over") if len(over) else None
        if marks is not None and marks.shape[1] != 1:
            raise InputError(f"over must be one mask, not {marks.shape[1]}. Join them with &.")
        mask = np.asarray(marks is not None and binary.verdicts(marks.iloc[:, 0], "over") == 1)
        weight = weight * mask
        if marks is None or not weight.any():
            raise InputError("over marks none of the rows that were fitted. Check the mask.")
        _check_names(data, "over", marks.columns)
        _check_rows(data, "over", marks.columns, [mask])
    group = np.zeros(len(weight), np.intp)
    if by is None:
        return Population(weight=weight, group=group, labels=[""], restricted=over is not None)
    if not hasattr(by, "__len__") or not len(by):
        raise InputError(f"by must name a column, or give each row's group, not {by!r:.60}.")
    columns = data.vector(by, "by")
    _check_names(data, "by", columns.columns)
    groups = {name: rows for name, rows in subgroups.masks(columns).items() if weight[rows].any()}
    _check_rows(data, "by", columns.columns, groups.values())
    for code, rows in enumerate(groups.values()):
        group[rows] = code
    return Population(
        weight=weight,
        group=group,
        labels=list(groups),
        by=list(columns.columns),
        restricted=over is not None,
    )


def _check_names(data: Dataset, argument: str, names: Iterable[str]) -> None:
    labels = data.labels
    outcomes = {labels.outcome, *variables(labels.surrogates)} - set(labels.design.sources)
    for name in outcomes.intersection(names):
        raise _outcome_error(f"{argument}={name!r} is the outcome or a surrogate for it.")


def _check_rows(data: Dataset, argument: str, names: Iterable[str], masks: Iterable[Array]) -> None:
    """Know the flag by its values, as in ``(flag == 1) & (age > 65)``, which has no name."""
    if set(names) <= set(data.labels.design.sources):  # a covariate may well set the flag
        return
    surrogates = data.study.surrogates
    for mask, i in product(masks, surrogates.flags):
        flagged = surrogates.given[i] == 1
        all_flagged = flagged[mask].all() and flagged.mean() ** mask.sum() < BY_CHANCE
        if all_flagged or (flagged.any() and np.array_equal(mask, ~flagged)):
            name = surrogates.given_names[i]
            raise _outcome_error(f"{argument}= picks rows by the surrogate {name!r}.")


def _outcome_error(cause: str) -> InputError:
    """The model's risk for the flagged would be read as their real risk, which is far higher."""
    return InputError(
        f"{cause} The model predicts from the covariates alone, so it cannot give the outcome in "
        "such groups. Use a baseline characteristic, or surrogate_accuracy() for the predictive "
        "values."
    )
