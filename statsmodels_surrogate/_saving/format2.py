"""The writer and the reader of format 2."""

from __future__ import annotations

from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._analyses.estimates import Estimates
from .._analyses.record import Record
from .._equations.cox import Cox
from .._equations.effects import EFFECTS, Effect
from .._equations.equation import Equation
from .._equations.families import FAMILIES
from .._equations.glm import GLM
from .._inference.curves import Curves
from .._inference.inference import Inference
from .._inference.multiplicity import Guide
from .._inputs import cells
from .._inputs.dataset import Dataset
from .._inputs.formula.design import Design
from .._inputs.formula.expression import Expression
from .._inputs.formula.factor import Factor
from .._inputs.labels import Labels
from .._inputs.subgroups import MAX_GROUPS
from .._matrix.design_matrix import DesignMatrix
from .._matrix.partitions import is_dask, partition
from .._matrix.scaling import Scaling
from .._study.follow_up import FollowUp
from .._study.study import ReviewDesign, Study
from .._study.surrogates import Surrogates
from .._typing import Array

FORMAT = 2
COX = "Cox"  # any other equation is named by its family
State = dict[str, Any]


def plain(instance: Any) -> State:
    return {field.name: getattr(instance, field.name) for field in fields(instance)}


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


def dump_study(data: Dataset) -> State | None:
    """The rows. A Dask design stays where it is: it may be far larger than memory."""
    study, index = data.study, data.index
    if is_dask(exog := study.exog.matrix()):
        return None
    # Columns with few values can be the groups of surrogate_accuracy; no others are kept.
    columns, coded = () if data.frame is None else data.frame.items(), set(study.names)
    groupings = {name: g for name, c in columns if name not in coded and (g := _grouping(c))}
    return {
        "exog": (exog.data, exog.indices, exog.indptr) if sparse.issparse(exog) else exog,
        "scaling": plain(study.exog.scaling),
        "y": study.y,
        "groups": study.groups,
        "protocol": plain(study.design),
        "surrogates": study.surrogates.given,
        "weights": study.weights,
        "offset": study.offset,
        "sensitivity": study.sensitivity,
        "follow_up": study.follow_up and plain(study.follow_up),
        "index": [(n, index.get_level_values(i).to_numpy()) for i, n in enumerate(index.names)],
        "used": data.used,
        "groupings": groupings,
        "imputer": data.imputer,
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
        exog = sparse.csr_array(exog, (len(state["y"]), len(state["scaling"]["mean"])))
    cohort = DesignMatrix(partition(exog), Scaling(**state["scaling"]))
    scored = Surrogates.of(labels.surrogates, state["surrogates"])
    levels = [pd.Index(values, name=name, tupleize_cols=False) for name, values in state["index"]]
    index = levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)
    groupings = {
        name: pd.Categorical.from_codes(codes, values).reorder_categories(order)
        for name, (codes, values, order) in state["groupings"].items()
    }
    study = Study(
        exog=cohort,
        names=names,
        outcome=labels.outcome,
        y=state["y"],
        surrogates=scored,
        design=ReviewDesign(**state["protocol"]),
        groups=state["groups"],
        weights=state["weights"],
        offset=state["offset"],
        sensitivity=state["sensitivity"],
        follow_up=FollowUp(**times) if (times := state.get("follow_up")) else None,
    )
    frame = pd.DataFrame(groupings, index)
    return Dataset(
        labels=labels,
        study=study,
        index=index,
        used=state["used"],
        frame=frame,
        imputer=state["imputer"],
    )


def write_model(labels: Labels, equation: Equation, effect: Effect, data: Dataset | None) -> State:
    rows = data and dump_study(data)
    return {
        "format": FORMAT,
        "labels": dump_labels(labels, with_rows=rows is not None),
        "equation": COX if isinstance(equation, Cox) else equation.family.name,
        "effect": effect.key,
        "rows": rows,
    }


def read_model(state: State) -> tuple[Labels, Equation, Effect, Dataset | None]:
    labels = load_labels(state["labels"])
    data = state["rows"] and load_study(state["rows"], labels)
    equation: Equation = Cox() if state["equation"] == COX else GLM(FAMILIES[state["equation"]])
    return labels, equation, EFFECTS[state["effect"]], data


def write_results(model: Any, estimates: Estimates, record: Record, guide: Guide | None) -> State:
    inference = {"curves": plain(estimates.inference.coefficients), "cov": estimates.inference.cov}
    return {
        "format": FORMAT,
        "model": model,
        "estimates": plain(estimates) | {"inference": inference},
        "record": plain(record),
        "guide": guide and plain(guide),
    }


def read_guide(state: State) -> Guide | None:
    """Format 1 has none."""
    return Guide(**state["guide"]) if state.get("guide") else None


def read_results(state: State) -> tuple[Any, Estimates, Record]:
    saved = state["estimates"]["inference"]
    inference = Inference(coefficients=Curves(**saved["curves"]), cov=saved["cov"])
    estimates = Estimates(**state["estimates"] | {"inference": inference})
    return state["model"], estimates, Record(**state["record"])
