"""How the reviewed patients differ from the rest, before and after weighting."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._estimation.clusters import effective_size
from .._estimation.nuisance import ALL
from .._inputs import cells
from .._inputs.dataset import Dataset
from .._inputs.wording import unknown
from .._study.study import Study
from .._typing import Array
from ..exceptions import InputError
from . import record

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
    #: Between them the levels hold every row, with `MISSING` last if need be. An amount has one
    #: other, None, for its known values.
    levels: list[Any]
    shares: list[Balance]
    is_switch: bool  # 0/1 or False/True


class Groups:
    """Gives standardised differences, over the rows on which a variable is known.

    With s^2 = (s_reviewed^2 + s_unreviewed^2) / 2,

        difference = (mean_reviewed - mean_unreviewed) / s
        weighted difference = (sum(R x / pi) / sum(R / pi) - mean_eligible) / s

    The weighted charts are set against the eligible rows, for which they stand: all, or under an
    assumed sensitivity the flagged. The unreviewed could not be weighted to match where every
    chart of a stratum was read.
    """

    def __init__(self, study: Study, prob: Array) -> None:
        self.reviewed = study.rows
        self.unreviewed = ~study.reviewed
        self.eligible = ALL if study.sensitivity is None else study.flagged
        self.weights = 1 / prob[study.rows]

    def amount(self, x: Array) -> Balance:
        groups = [_known(x), _known(x[self.reviewed]), _known(x[self.unreviewed])]
        weights = self.weights[np.isfinite(x[self.reviewed])]
        remaining = np.nan
        if weights.any():
            remaining = np.average(groups[1], weights=weights) - _known(x[self.eligible]).mean()
        return _balance(
            count=np.array([len(group) for group in groups]),
            mean=np.array([group.mean() if len(group) else np.nan for group in groups]),
            sd=np.array([group.std(ddof=1) if len(group) > 1 else np.nan for group in groups]),
            remaining=remaining,
        )

    def shares(self, codes: Array, levels: int) -> list[Balance]:
        """As `amount` would give for each level's indicator, from counts alone."""
        everyone = np.bincount(codes, minlength=levels)
        reviewed = np.bincount(codes[self.reviewed], minlength=levels)
        eligible = everyone
        if self.eligible is not ALL:
            eligible = np.bincount(codes[self.eligible], minlength=levels)
        weighted = np.bincount(codes[self.reviewed], self.weights, levels)
        remaining = weighted / weighted.sum() - eligible / eligible.sum()
        counts = np.column_stack([everyone, reviewed, everyone - reviewed])
        sizes = counts.sum(axis=0)
        with np.errstate(divide="ignore", invalid="ignore"):  # nobody may be unreviewed
            share = counts / sizes
            sd = np.sqrt(share * (1 - share) * sizes / (sizes - 1))
        return [_balance(sizes, share[k], sd[k], remaining[k]) for k in range(levels)]


def chance_difference(study: Study, prob: Array) -> float:
    """Twice the standard error of a weighted difference: 2 sqrt(1 / n_effective - 1 / N)."""
    charts = effective_size(1 / prob[study.rows])
    return 2 * float(np.sqrt(max(1 / charts - 1 / study.eligible.sum(), 0)))


def _known(values: Array) -> Array:
    finite = np.isfinite(values)
    return values if finite.all() else values[finite]


def _balance(count: Array, mean: Array, sd: Array, remaining: float) -> Balance:
    pooled_sd = np.sqrt((sd[1] ** 2 + sd[2] ** 2) / 2) or np.nan
    return Balance(
        count=count,
        mean=mean,
        sd=sd,
        difference=(mean[1] - mean[2]) / pooled_sd,
        weighted_difference=remaining / pooled_sd,
    )


def characteristics(data: Dataset, prob: Array, variables: Any) -> list[Characteristic]:
    groups, coded = Groups(data.study, prob), _coded(data)
    columns = (_column(data, name) for name in _names(data, variables))
    return [_describe(column, column.name in coded, groups) for column in columns]


def _describe(column: pd.Series, coded: bool, groups: Groups) -> Characteristic:
    amount = None
    levels: list[Any]
    if coded or not _is_amount(column):
        codes, levels = _levels(column, coded)
    else:
        values = cells.numbers(column)
        known = np.isfinite(values)
        if np.all((values == 0) | (values == 1) | ~known):
            codes, levels = np.where(known, values == 1, -1), [0, 1]
        else:
            amount = groups.amount(values)
            codes, levels = np.where(known, 0, -1), [None]
    shown = levels
    if codes.min() < 0:
        codes, shown = np.where(codes < 0, len(levels), codes), [*levels, MISSING]
    return Characteristic(
        name=str(column.name),
        amount=amount,
        levels=shown,
        shares=groups.shares(codes, len(shown)),
        is_switch=levels == [0, 1],
    )


def _coded(data: Dataset) -> set[str]:
    """The columns that the model takes as categories, though they may hold numbers."""
    return {
        name
        for factor in data.labels.design.factors.values()
        for name in factor.sources
        if factor.levels
        and (factor.expression is None or factor.name.startswith((f"C({name})", f"C({name},")))
    }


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
                raise unknown(
                    name, f"a column {'that was saved' if data.saved else 'of the data'}", available
                )
        return list(dict.fromkeys(names))
    names = []
    for factor in data.labels.design.factors.values():
        # A saved file may hold log(x) and not x.
        names += factor.sources if available.keys() >= factor.sources.keys() else [factor.name]
    names += record.variables(data.labels.surrogates)
    constant = data.labels.constant
    intercept = None if constant is None else data.study.names[constant]
    return [name for name in dict.fromkeys(names) if name in available and name != intercept]


def _column(data: Dataset, name: str) -> pd.Series:
    surrogates = data.study.surrogates
    if name in surrogates.given_names:
        return pd.Series(surrogates.given[surrogates.given_names.index(name)], name=name)
    column = data.column(name)
    if column.dtype.kind in "Mm":
        raise InputError(f"{name!r} holds dates or durations. Make a number of it, such as a year.")
    return column


def _is_amount(column: pd.Series) -> bool:
    if isinstance(column.dtype, pd.CategoricalDtype):
        values = column.cat.categories
        return cells.is_numeric(values.dtype) and len(values) > MOST_CODES
    if cells.is_numeric(column.dtype) or cells.is_numeric(column.infer_objects().dtype):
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
