"""Models and results as versioned plain values, so that a saved file outlives these classes.

A state holds built-in types and NumPy arrays, apart from what the user supplied (an imputer, row
labels, levels). To change its layout, raise FORMAT, migrate older states in `checked`, and add a
fixture. The keys are the dataclasses' field names, so renaming a field is such a change.
"""

from __future__ import annotations

from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ._estimation.review import Protocol
from ._estimation.sample import Sample, Surrogates
from ._inputs import cells
from ._inputs.dataset import Dataset
from ._inputs.formula.design import Design
from ._inputs.formula.expression import Expression
from ._inputs.formula.factor import Factor
from ._inputs.labels import Labels
from ._matrix.design_matrix import DesignMatrix
from ._matrix.partitions import is_dask, partition
from ._matrix.scaling import Scaling
from ._report.accuracy import MAX_GROUPS
from ._typing import Array
from .exceptions import InputError

FORMAT = 1
State = dict[str, Any]


def plain(instance: Any) -> State:
    return {field.name: getattr(instance, field.name) for field in fields(instance)}


def checked(state: State) -> State:
    if state["format"] > FORMAT:
        raise InputError(
            f"This file has format {state['format']}, and this release reads up to {FORMAT}. "
            "Upgrade statsmodels-surrogate to open it."
        )
    return state


def dump_labels(labels: Labels, with_rows: bool) -> State:
    factors = {
        name: plain(f) | {"expression": f.expression and f.expression.dump(with_rows)}
        for name, f in labels.design.factors.items()
    }
    return plain(labels) | {"design": plain(labels.design) | {"factors": factors}}


def load_labels(state: State) -> Labels:
    factors = {
        name: Factor(**f | {"expression": f["expression"] and Expression.load(f["expression"])})
        for name, f in state["design"]["factors"].items()
    }
    design = Design(**state["design"] | {"factors": factors})
    return replace(Labels(**state), design=design)


def dump_study(study: Dataset) -> State | None:
    """The rows. A Dask design stays where it is: it may be far larger than memory."""
    sample, index = study.sample, study.index
    if is_dask(exog := sample.cohort.matrix()):
        return None
    # Columns with few values can be the groups of surrogate_accuracy; no others are kept.
    columns, coded = () if study.frame is None else study.frame.items(), set(sample.names)
    groupings = {name: g for name, c in columns if name not in coded and (g := _grouping(c))}
    return {
        "exog": (exog.data, exog.indices, exog.indptr) if sparse.issparse(exog) else exog,
        "scaling": plain(sample.cohort.scaling),
        "y": sample.y,
        "groups": sample.groups,
        "protocol": plain(study.protocol),
        "surrogates": study.surrogates,
        "index": [(n, index.get_level_values(i).to_numpy()) for i, n in enumerate(index.names)],
        "used": study.used,
        "groupings": groupings,
        "imputer": study.imputer,
    }


def _grouping(column: pd.Series) -> tuple[Array, list[Any], list[Any]] | None:
    try:
        for part in column.iloc[: 5 * MAX_GROUPS], column:  # most columns fail on their first rows
            codes, values = cells.distinct(part)
            if len(values) > MAX_GROUPS:
                return None
    except ValueError:  # cells that are lists
        return None
    return codes.astype(np.int8), values, cells.in_order(column, values)


def load_study(state: State, labels: Labels) -> Dataset:
    exog, names = state["exog"], labels.design.names
    if isinstance(exog, tuple):
        exog = sparse.csr_array(exog, (len(state["y"]), len(names)))
    cohort = DesignMatrix(partition(exog), Scaling(**state["scaling"]))
    scored = Surrogates.of(labels.surrogates, state["surrogates"])
    levels = [pd.Index(values, name=name, tupleize_cols=False) for name, values in state["index"]]
    index = levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)
    groupings = {
        name: pd.Categorical.from_codes(codes, values).reorder_categories(order)
        for name, (codes, values, order) in state["groupings"].items()
    }
    return Dataset(
        labels,
        Sample(cohort, names, state["y"], scored, state["groups"]),
        Protocol(**state["protocol"]),
        state["surrogates"],
        index,
        state["used"],
        pd.DataFrame(groupings, index),
        state["imputer"],
    )
