"""A formula for Cox's model, whose left side is the time and not the outcome that is reviewed."""

from collections.abc import Mapping
from dataclasses import replace
from keyword import iskeyword
from typing import Any

import pandas as pd

from .._matrix.partitions import is_dask
from .._typing import Array
from ..exceptions import InputError
from . import binary, foreign, vectors
from .dataset import Dataset
from .formula import reader, syntax
from .formula.expression import Expression
from .formula.factor import Factor
from .table import as_frame
from .wording import unknown


def verdicts(column: pd.Series) -> Array:
    return binary.verdicts(column, "status")


def read(
    formula: str,
    data: Any,
    status: Any,
    surrogate: Any,
    sampling: Any,
    sides: Mapping[str, Any],
    subset: Any,
    missing: str,
    env: Mapping[str, Any],
) -> Dataset:
    """Read ``status ~ covariates + 1``, with the time as one more argument for each row."""
    left, right = syntax.sides(formula)
    data, status = _with_status(as_frame(data), status)
    dtypes = dict(zip(data.columns, data.dtypes, strict=True))
    if syntax.symbol(left, dtypes).text == status:
        raise InputError(f"{status!r} is the status. The formula's left side must be the time.")
    strata = sides.get("strata")
    if isinstance(strata, list) and all(isinstance(s, str) and s in dtypes for s in strata):
        raise InputError(
            f"strata must be one column. Combine these, as in data.groupby({strata}).ngroup()."
        )
    rows = reader.read(
        f"{_quoted(status)} ~ {right} + 1",
        data,
        surrogate,
        sampling,
        {**_time(left, data, dtypes, env), **sides},
        subset,
        missing,
        env,
        lambda column: verdicts(column.rename(status)),
    )
    for time in syntax.symbol(left, dtypes).text, sides.get("surrogate_time"):
        if isinstance(time, str) and time in rows.labels.design.sources:
            raise InputError(
                f"{time!r} is a time of exit, so it cannot be among the covariates, which must be "
                "known at entry. Leave it out of them."
            )
    return named(replace(rows, labels=replace(rows.labels, formula=formula)), status)


def named(data: Dataset, status: str) -> Dataset:
    """The same data, with this name for the event."""
    labels = replace(data.labels, outcome=status)
    return replace(data, labels=labels, study=replace(data.study, outcome=status))


def _quoted(name: str) -> str:
    return name if name.isidentifier() and not iskeyword(name) else f"Q({name!r})"


def _with_status(data: Any, status: Any) -> tuple[Any, str]:
    """The data with the status as a column, and that column's name."""
    if isinstance(status, str):
        if status not in data.columns:
            raise unknown(status, "a column of the data", data.columns)
        return data, status
    name = getattr(status, "name", None)
    if not isinstance(name, str):
        name = "event status" if "status" in data.columns else "status"
    if is_dask(data):
        if not is_dask(status):
            raise InputError("With a Dask frame, status must be one of its columns.")
        return data.assign(**{name: status}), name
    values = foreign.by_position({"status": status}, data.index)["status"]
    return data.assign(**{name: vectors.single(values, "status", data.index).array}), name


def _time(
    left: str, data: Any, dtypes: Mapping[str, Any], env: Mapping[str, Any]
) -> dict[str, Any]:
    """The time as an argument, and the columns behind it, which a dot must not stand for."""
    symbol = syntax.symbol(left, dtypes)
    if symbol.bare:
        return {"time": symbol.text}
    if left.isidentifier():
        raise unknown(left, "a column of the data", dtypes)
    if left.startswith("Surv(") or is_dask(data):
        raise InputError(
            f"The left side of the formula must be the column of times, not {left!r}. Write "
            "'time ~ covariates', and name the event's column in status=."
        )
    expression = Expression.of(left, dtypes, env)
    factor = Factor(left, dict.fromkeys(expression.sources, False), expression)
    time = factor.learn(data)[0].series(data).set_axis(data.index).rename(left)
    return {"time": time} | {f"time from {source}": source for source in expression.sources}
