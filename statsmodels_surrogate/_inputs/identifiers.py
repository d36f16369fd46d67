"""Telling record numbers and dates from covariates."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from .._matrix.design_matrix import DesignMatrix
from .._typing import Array
from ..exceptions import InputError
from . import cells
from .wording import in_formula, leave_out

ID_NAME = re.compile(
    r"(^|[\W_])(?i:id|mrn|seqn|key|identifier|patid|subjid)\s*$|[a-z](Id|ID)$"
    r"|^(Unnamed: [\d.]+|index|level_0)$"  # a row index that pandas turned into a column
)
PERSON = re.compile(r"(?i)(patient|person|subject|member|participant)s?(.?(no|num|number))?$")
#: Among hundreds of diagnoses or drugs, the commonest has more of the rows; no one patient does.
COMMON_SHARE = 0.02


def error(name: str) -> InputError:
    return InputError(
        f"{name!r} looks like an identifier, not a covariate. Leave it out ({leave_out(name)}), or "
        "pass it as groups= if it marks a patient's rows. If it really is an amount, write "
        f"I({in_formula(name)}) or change its units."
    )


def _too_many(levels: int, rows: int) -> bool:
    return levels > max(20, rows / 5)


def is_personal(column: pd.Series) -> bool:
    """Whether the values single out patients. Measurements with decimals do not."""
    if column.dtype.kind == "f" and np.any(cells.numbers(column) % 1 > 0):
        return False
    if ID_NAME.search(str(column.name)) or PERSON.match(str(column.name)):
        return True
    counts = np.bincount(cells.distinct(column)[0] + 1)[1:]
    spread_thin = len(counts) > 100 and counts.max() < COMMON_SHARE * len(column)
    return bool(spread_thin) or _too_many(len(counts), len(column))


def check_levels(name: str, levels: int, rows: int) -> None:
    if _too_many(levels, rows):
        raise InputError(
            f"{name!r} has {levels:,} levels on {rows:,} rows, so it looks like an identifier. "
            f"Leave it out ({leave_out(name)}), pass it as groups= if it marks a patient's rows, "
            "or merge its rare levels."
        )


def check_columns(cohort: DesignMatrix, names: list[str], plain: Collection[str]) -> None:
    """Refuse row numbers, record numbers and dates written as 20240131, among ``plain`` columns."""
    scaling, n = cohort.scaling, cohort.n
    for j in np.flatnonzero((scaling.sd > 5) & ~scaling.flat).tolist():
        named, dated = ID_NAME.search(names[j]), 1.9e7 < scaling.mean[j] < 2.1e7
        if names[j] not in plain or not (named or dated or scaling.sd[j] > n / 4):
            continue
        values = cohort.raw_column(j)
        if np.any(values % 1):
            continue
        if dated and np.all((values % 100 <= 31) & (values % 10_000 < 1300)):
            raise cells.date_error(names[j])
        distinct = np.unique(values)
        if (named and len(distinct) > 50) or (len(distinct) == n >= 100 and _issued(distinct)):
            raise error(names[j])


def _issued(distinct: Array) -> bool:
    """Whether sorted whole numbers, no two alike, were handed out rather than measured."""
    n, span = len(distinct), distinct[-1] - distinct[0]
    # Amounts this close together would have tied about ten times.
    if n / np.median(np.diff(distinct)) > 30:
        return True
    # Random record numbers are spread evenly, where amounts thin out towards their extremes.
    uneven = np.abs((distinct - distinct[0]) / span - np.linspace(0, 1, n)).max()
    return bool(distinct[0] >= max(1e5, distinct[-1] / 10) and uneven < min(0.1, 2 / n**0.5))
