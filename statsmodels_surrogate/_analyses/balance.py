"""How the reviewed patients differ from the rest, before and after weighting."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .._inputs import cells
from .._inputs.dataset import Dataset
from .._inputs.wording import unknown
from .._typing import Array
from ..exceptions import InputError

MOST_LEVELS = 100  # text with more values is likely to identify patients
MOST_CODES = 10  # a categorical column of more numbers than this is an amount
MISSING = "Missing"


@dataclass(frozen=True, kw_only=True)
class Balance:
    """One amount, or one level's indicator. Each triple is for all, reviewed and unreviewed."""

    count: Array  # the rows on which it is known
    mean: Array
    sd: Array
    difference: float
    weighted_difference: float


@dataclass(frozen=True, kw_only=True)
class Characteristic:
    name: str
    amount: Balance | None
    #: Between them the levels hold every row. An amount has one, None, for its known values.
    levels: list[Any]
    shares: list[Balance]
    has_missing: bool  # if so, the last level is for the rows without a value
    is_switch: bool = False  # 0/1 or False/True


def balance(x: Array, reviewed: Array, prob: Array, eligible: Array) -> Balance:
    """Standardised differences, over the rows on which x is known.

    With s^2 = (s_reviewed^2 + s_unreviewed^2) / 2,

        difference = (mean_reviewed - mean_unreviewed) / s
        weighted difference = (sum(R x / pi) / sum(R / pi) - mean_eligible) / s

    The weighted charts are set against the eligible rows, for which they stand: all, or under an
    assumed sensitivity the flagged. The unreviewed could not be weighted to match where every
    chart of a stratum was read.
    """
    known = ~np.isnan(x)
    groups = [x[known], x[known & reviewed], x[known & ~reviewed]]
    mean = np.array([group.mean() if len(group) else np.nan for group in groups])
    sd = np.array([group.std(ddof=1) if len(group) > 1 else np.nan for group in groups])
    pooled_sd = np.sqrt((sd[1] ** 2 + sd[2] ** 2) / 2) or np.nan
    charts = known & reviewed & eligible
    remaining = np.nan
    if charts.any():
        remaining = np.average(x[charts], weights=1 / prob[charts]) - x[known & eligible].mean()
    return Balance(
        count=np.array([len(group) for group in groups]),
        mean=mean,
        sd=sd,
        difference=(mean[1] - mean[2]) / pooled_sd,
        weighted_difference=remaining / pooled_sd,
    )


def characteristics(data: Dataset, prob: Array, variables: Any) -> list[Characteristic]:
    study, found = data.study, []
    eligible = np.ones(len(prob), bool) if study.sensitivity is None else study.flagged
    describe = partial(balance, reviewed=study.reviewed, prob=prob, eligible=eligible)
    factors = data.labels.design.factors.values()
    coded = {
        name
        for factor in factors
        for name in factor.sources
        if factor.levels and factor.name.startswith((f"C({name})", f"C({name},"))
    }
    coded |= {factor.name for factor in factors if factor.levels}
    for name in _names(data, variables):
        column = _column(data, name)
        amount = None
        if name not in coded and _is_amount(column):
            values = cells.numbers(column)
            if not np.isin(values[~np.isnan(values)], (0, 1)).all():
                amount = describe(np.where(np.isinf(values), np.nan, values))
            column = pd.Series(values, name=name)
        if amount is None:
            codes, levels = _levels(column, name in coded)
        else:
            codes, levels = np.where(np.isfinite(column), 0, -1), [None]
        has_missing = bool((codes < 0).any())
        picks = [*range(len(levels)), *[-1] * has_missing]
        described = Characteristic(
            name=name,
            amount=amount,
            levels=levels + [MISSING] * has_missing,
            shares=[describe(1.0 * (codes == k)) for k in picks],
            has_missing=has_missing,
            is_switch=levels == [0, 1],
        )
        found.append(described)
    return found


def _available(data: Dataset) -> list[str]:
    in_frame = [] if data.frame is None else list(data.frame.columns)
    return [*in_frame, *data.study.names, *data.study.surrogates.given_names]


def _names(data: Dataset, variables: Any) -> list[str]:
    available = dict.fromkeys(_available(data))
    if variables is not None:
        names = [variables] if isinstance(variables, str) else list(variables)
        if not names:
            raise InputError("variables is empty. Name at least one, or pass None for the model's.")
        for name in names:
            if name not in available:
                raise unknown(name, "a column of the data", available)
        return list(dict.fromkeys(names))
    names = []
    for factor in data.labels.design.factors.values():
        # A saved file may hold log(x) and not x.
        names += factor.sources if available.keys() >= factor.sources.keys() else [factor.name]
    names += [name.split("[T.")[0] for name in data.labels.surrogates]
    constant = data.labels.constant
    intercept = None if constant is None else data.study.names[constant:][:1]
    return [name for name in dict.fromkeys(names) if name in available and [name] != intercept]


def _column(data: Dataset, name: str) -> pd.Series:
    surrogates = data.study.surrogates
    if name in surrogates.given_names:
        return pd.Series(surrogates.given[surrogates.given_names.index(name)], name=name)
    column = data.vector(name, "variables").iloc[:, 0].rename(name)
    if column.dtype.kind in "Mm":
        raise InputError(f"{name!r} holds dates or durations. Make a number of it, such as a year.")
    return column


def _is_amount(column: pd.Series) -> bool:
    if isinstance(column.dtype, pd.CategoricalDtype):
        values = column.cat.categories
        return cells.is_numeric(values.dtype) and len(values) > MOST_CODES
    if cells.is_numeric(column.infer_objects().dtype):
        return True
    return cells.is_text(column.dtype) and cells.holds_numbers(column)


def _levels(column: pd.Series, in_model: bool) -> tuple[Array, list[Any]]:
    """Each row's position among the levels in their natural order, and -1 where it is missing."""
    codes, values = cells.distinct(column)
    if len(values) > MOST_LEVELS and not in_model:
        raise InputError(
            f"{column.name!r} has {len(values):,} different values, which are too many to list. "
            "Group them, or leave it out of variables=."
        )
    cells.check_spelling(column)
    levels = cells.in_order(column, values)
    return np.array([*map(levels.index, values), -1])[codes], levels
