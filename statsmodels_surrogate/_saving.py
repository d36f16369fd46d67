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

from ._cohort.cohort import Cohort
from ._cohort.partitions import is_dask, partition
from ._cohort.scaling import Scaling
from ._estimation.review import Protocol
from ._estimation.sample import Sample, Surrogates
from ._inputs import cells
from ._inputs.design import Design
from ._inputs.expression import Expression
from ._inputs.factor import Factor
from ._inputs.study import Labels, Study
from ._reporting.accuracy import MAX_GROUPS

FORMAT = 1
State = dict[str, Any]


def plain(instance: Any) -> State:
    return {field.name: getattr(instance, field.name) for field in fields(instance)}


def checked(state: State) -> State:
    if state["format"] > FORMAT:
        raise ValueError(
            f"This file has format {state['format']}, and this release reads up to {FORMAT}. "
            "Upgrade statsmodels-surrogate to open it."
        )
    return state


def dump_labels(labels: Labels) -> State:
    factors = {
        name: plain(f) | {"expression": f.expression and f.expression.dump()}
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


def dump_study(study: Study) -> State | None:
    """The rows. A Dask design stays where it is: it may be far larger than memory."""
    sample, index = study.sample, study.index
    if is_dask(exog := sample.cohort.matrix()):
        return None
    # Columns with few values can be the groups of surrogate_accuracy; no others are kept.
    groupings = {}
    for name, column in () if study.frame is None else study.frame.items():
        coded = name in study.labels.design.names  # these can be read back from the design
        if not coded and column.iloc[: 5 * MAX_GROUPS].astype(str).nunique() <= MAX_GROUPS:
            codes, values = cells.distinct(
                column if column.dtype != object else column.map(_hashable)
            )
            if len(values) <= MAX_GROUPS:
                groupings[name] = codes.astype(np.int8), values, cells.in_order(column, values)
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


def _hashable(value: Any) -> Any:
    return value if pd.api.types.is_scalar(value) else str(value)


def load_study(state: State, labels: Labels) -> Study:
    exog, names = state["exog"], labels.design.names
    if isinstance(exog, tuple):
        exog = sparse.csr_array(exog, (len(state["y"]), len(names)))
    cohort = Cohort(partition(exog), Scaling(**state["scaling"]))
    scored = Surrogates.of(labels.surrogates, state["surrogates"])
    levels = [pd.Index(values, name=name, tupleize_cols=False) for name, values in state["index"]]
    index = levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)
    groupings = {
        name: pd.Categorical.from_codes(codes, values).reorder_categories(order)
        for name, (codes, values, order) in state["groupings"].items()
    }
    return Study(
        labels,
        Sample(cohort, names, state["y"], scored, state["groups"]),
        Protocol(**state["protocol"]),
        state["surrogates"],
        index,
        state["used"],
        pd.DataFrame(groupings, index),
        state["imputer"],
    )
