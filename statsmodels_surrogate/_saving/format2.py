"""The reader of format 2. Its keys are frozen; only what it builds from them may change."""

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
from .._inputs.dataset import Dataset, Saved
from .._inputs.formula.design import Design
from .._inputs.formula.expression import Expression
from .._inputs.formula.factor import Factor
from .._inputs.labels import Labels
from .._matrix.design_matrix import DesignMatrix
from .._matrix.partitions import partition
from .._matrix.scaling import Scaling
from .._study.follow_up import FollowUp
from .._study.study import ReviewDesign, Study
from .._study.surrogates import Surrogates
from .._typing import Array
from .values import State, decode


def read_model(state: State) -> tuple[Labels, Equation, Effect, Dataset | None]:
    state = decode(state)
    labels = _labels(state["labels"])
    equation: Equation = Cox() if state["equation"] == "Cox" else GLM(FAMILIES[state["equation"]])
    data = state["rows"] and _dataset(state["rows"], labels)
    return labels, equation, EFFECTS[state["effect"]], data


def read_results(state: State) -> tuple[Any, Estimates, Record, Guide | None]:
    state = decode(state)
    saved = state["guide"]
    guide = saved and Guide(expected_z=saved["expected_z"], evidence=saved["evidence"])
    return state["model"], _estimates(state["estimates"]), _record(state["record"]), guide


def read_pooled(state: State) -> list[Any]:
    return state["fits"]


def _labels(saved: State) -> Labels:
    design = Design(
        factors={name: _factor(factor) for name, factor in saved["factors"].items()},
        products=saved["products"],
        names=saved["names"],
        terms=saved["terms"],
    )
    return Labels(
        outcome=saved["outcome"],
        design=design,
        surrogates=saved["surrogates"],
        formula=saved["formula"],
        named=saved["named"],
        columns_named=saved["columns_named"],
        supplied=saved["supplied"],
        excluded=saved["excluded"],
        missing=saved["missing"],
        constant=saved["constant"],
        arguments=saved["arguments"],
    )


def _factor(saved: State) -> Factor:
    return Factor(
        name=saved["name"],
        sources=saved["sources"],
        expression=saved["expression"] and Expression.load(saved["expression"]),
        levels=saved["levels"],
        width=saved["width"],
        row_wise=saved["row_wise"],
    )


def _dataset(saved: State, labels: Labels) -> Dataset:
    index = saved["index"]
    return Dataset(
        labels=labels,
        study=_study(saved["study"], labels),
        index=index,
        used=np.ones(len(index), bool),
        frame=pd.DataFrame(saved["columns"], index),
        imputer=saved["imputer"],
        saved=Saved(rows=saved["kept"], has_unique_labels=saved["has_unique_labels"]),
    )


def _study(saved: State, labels: Labels) -> Study:
    exog = saved["exog"]
    if isinstance(exog, dict):
        shape = len(saved["y"]), len(saved["mean"])
        exog = sparse.csr_array((exog["data"], exog["indices"], exog["indptr"]), shape)
    design = ReviewDesign(
        selected=saved["selected"],
        prob=saved["sampling_prob"],
        terms=saved["sampling"],
        baselines=saved["baselines"],
    )
    return Study(
        exog=DesignMatrix(partition(exog), Scaling(mean=saved["mean"], sd=saved["sd"])),
        names=labels.design.names,
        outcome=labels.outcome,
        y=saved["y"],
        surrogates=Surrogates.of(labels.surrogates, saved["surrogates"]),
        design=design,
        groups=_codes(saved["groups"]),
        weights=saved["weights"],
        offset=saved["offset"],
        sensitivity=saved["sensitivity"],
        follow_up=None if saved["time"] is None else _follow_up(saved),
    )


def _follow_up(saved: State) -> FollowUp:
    return FollowUp(
        time=saved["time"],
        surrogate_time=saved["surrogate_time"],
        entry=saved["entry"],
        strata=_codes(saved["strata"]),
    )


def _codes(saved: Array | None) -> Array | None:
    """In the integers with which this platform indexes."""
    return None if saved is None else saved.astype(np.intp, copy=False)


def _estimates(saved: State) -> Estimates:
    curves = Curves(
        estimate=saved["estimate"],
        below=saved["below"],
        above=saved["above"],
        one_step=saved["one_step"],
        se=saved["se"],
        thinness=saved["thinness"],
    )
    return Estimates(
        inference=Inference(coefficients=curves, cov=saved["cov"]),
        shrunk=saved["shrunk"],
        equivalent_reviews=saved["equivalent_reviews"],
        noisy=saved["noisy"],
        separated=saved["separated"],
        converged=saved["converged"],
        moved=saved["moved"],
    )


def _record(saved: State) -> Record:
    return Record(
        nobs=saved["nobs"],
        reviewed=saved["reviewed"],
        cases=saved["cases"],
        requested=saved["requested"],
        clusters=saved["clusters"],
        review=saved["review"],
        response=saved["response"],
        weights=saved["weights"],
        effective_reviews=saved["effective_reviews"],
        imputer=saved["imputer"],
        missing_surrogates=saved["missing_surrogates"],
        accuracy=saved["accuracy"],
        error_test=saved["error_test"],
        levels=saved["levels"],
        bounds=saved["bounds"],
        is_binary=saved["is_binary"],
        unflagged=saved["unflagged"],
        sensitivity=saved["sensitivity"],
        lost=saved["lost"],
        arguments=saved["arguments"],
        repeats=saved["repeats"],
    )
