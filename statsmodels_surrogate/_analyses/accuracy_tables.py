"""A surrogate's accuracy and its 2 x 2 counts, overall or in each group."""

from typing import Any

import numpy as np
import pandas as pd

from .._inputs import subgroups
from .._inputs.dataset import Dataset
from .._inputs.wording import unknown
from .._study.study import Study
from .._typing import Array
from ..exceptions import InputError
from .accuracy import measure


def chosen_column(data: Dataset, surrogate: str | int | None) -> int:
    names = data.labels.surrogates
    if surrogate is not None and surrogate not in [*names, *range(len(names))]:
        raise unknown(surrogate, "a surrogate column of the model", names)
    column = names.index(surrogate) if isinstance(surrogate, str) else surrogate or 0
    if column and data.study.sensitivity is not None:
        raise InputError(
            f"Only charts flagged by {names[0]!r} were read, so they cannot show how accurate "
            f"{names[column]!r} is in the cohort."
        )
    return column


def charts(study: Study, column: int) -> int:
    """The reviewed rows on which the surrogate is known."""
    return int(np.count_nonzero(~np.isnan(study.surrogates.given[column][study.rows])))


def tables(
    data: Dataset, prob: Array, column: int, by: Any, alpha: float
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """The measures with their limits, and the counts if both variables are 0/1."""
    study = data.study
    if by is None:
        measures, counts = _among(study, prob, column, alpha, None)
    else:
        columns = data.vector(by, "by")
        groups = subgroups.masks(columns)
        each = [_among(study, prob, column, alpha, rows) for rows in groups.values()]
        keys = pd.Index(list(groups), dtype=object)
        names = [", ".join(columns.columns), None]
        measures, counts = (pd.concat(p, keys=keys, names=names) for p in zip(*each, strict=True))
    return measures, counts if study.is_binary and column in study.surrogates.flags else None


def _among(
    study: Study, prob: Array, column: int, alpha: float, among: Array | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    estimates = measure(study, prob, column, alpha, among)
    rows = study.rows if among is None else study.reviewed & among
    flag = study.surrogates.given[column][rows]
    sides = {"flagged": 1, "not flagged": 0} if study.sensitivity is None else {"flagged": 1}
    counts = [[np.sum((flag == s) & (study.y[rows] == y)) for y in (1, 0)] for s in sides.values()]
    return (
        pd.DataFrame(estimates.values(), list(estimates), ["estimate", "ci_lower", "ci_upper"]),
        pd.DataFrame(counts, list(sides), ["cases", "non-cases"]),
    )
