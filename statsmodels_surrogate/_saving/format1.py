"""The reader of format 1, which release 0.1 wrote. Its keys are frozen.

It shares no code with the reader of any other format, so that a change there cannot reach it.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._analyses.estimates import Estimates
from .._analyses.record import Record
from .._equations.effects import ODDS_RATIO, Effect
from .._equations.equation import Equation
from .._equations.families import BINOMIAL
from .._equations.glm import GLM
from .._inference.curves import Curves
from .._inference.inference import Inference
from .._inputs.dataset import Dataset, Saved
from .._inputs.formula.design import Design
from .._inputs.formula.expression import Expression
from .._inputs.formula.factor import Factor
from .._inputs.formula.stored import Reference, Transform
from .._inputs.labels import Labels
from .._matrix.design_matrix import DesignMatrix
from .._matrix.partitions import partition
from .._matrix.scaling import Scaling
from .._study.study import ReviewDesign, Study
from .._study.surrogates import Surrogates
from .values import State


def read_model(state: State) -> tuple[Labels, Equation, Effect, Dataset | None]:
    labels = _labels(state["labels"])
    return labels, GLM(BINOMIAL), ODDS_RATIO, state["rows"] and _dataset(state["rows"], labels)


def read_results(state: State) -> tuple[Any, Estimates, Record, None]:
    saved = state["estimates"]
    curves = Curves.wald(saved["params"], np.sqrt(np.diag(saved["cov"])))
    estimates = Estimates(
        inference=Inference(coefficients=curves, cov=saved["cov"]),
        shrunk=saved["predict_params"],
        equivalent_reviews=saved["equivalent_reviews"],
        moved=saved["widened"],
    )
    return state["model"], estimates, _record(state["record"], *state["counts"]), None


def _labels(saved: State) -> Labels:
    design = Design(
        factors={name: _factor(factor) for name, factor in saved["design"]["factors"].items()},
        products=saved["design"]["products"],
        names=saved["design"]["names"],
        terms=saved["design"]["terms"],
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
    )


def _factor(saved: State) -> Factor:
    return Factor(
        name=saved["name"],
        sources=saved["sources"],
        expression=saved["expression"] and _expression(saved["expression"]),
        levels=saved["levels"],
        width=saved["width"],
        row_wise=saved["row_wise"],
    )


def _expression(saved: State) -> Expression:
    references = {name: Reference(path) for name, path in saved["references"].items()}
    return Expression(
        name=saved["name"],
        code=saved["code"],
        sources=saved["sources"],
        scope=saved["scope"] | references,
        textual=saved["textual"],
        cleaned=saved["cleaned"],
        optional=saved["optional"],
        personal=saved["personal"],
        transforms=[Transform(path, attributes) for path, attributes in saved["transforms"]],
        statistics=saved["statistics"],
    )


def _dataset(saved: State, labels: Labels) -> Dataset:
    """With every row that was supplied, and each column that had at most 100 values."""
    levels = [pd.Index(values, name=name, tupleize_cols=False) for name, values in saved["index"]]
    index = levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)
    columns = {
        name: pd.Categorical.from_codes(codes, values).reorder_categories(order)
        for name, (codes, values, order) in saved["groupings"].items()
    }
    return Dataset(
        labels=labels,
        study=_study(saved, labels),
        index=index,
        used=saved["used"],
        frame=pd.DataFrame(columns, index),
        imputer=saved["imputer"],
        saved=Saved(rows=np.ones(len(index), bool), has_unique_labels=index.is_unique),
    )


def _study(saved: State, labels: Labels) -> Study:
    exog, y, protocol = saved["exog"], saved["y"], saved["protocol"]
    if isinstance(exog, tuple):
        exog = sparse.csr_array(exog, (len(y), len(labels.design.names)))
    scaling = Scaling(mean=saved["scaling"]["mean"], sd=saved["scaling"]["sd"])
    selected = protocol["selected"]
    if selected is None and protocol["prob"] is not None:
        # Probabilities were then used as given, which now takes saying that no chart was lost.
        selected = ~np.isnan(y)
    design = ReviewDesign(
        selected=selected,
        prob=protocol["prob"],
        terms=protocol["terms"],
        baselines=protocol["baselines"],
    )
    return Study(
        exog=DesignMatrix(partition(exog), scaling),
        names=labels.design.names,
        outcome=labels.outcome,
        y=y,
        surrogates=Surrogates.of(labels.surrogates, saved["surrogates"]),
        design=design,
        groups=saved["groups"],
    )


def _record(saved: State, nobs: int, reviewed: int) -> Record:
    return Record(
        nobs=nobs,
        reviewed=reviewed,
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
    )
