"""The writer of the current format. Every key is spelt out, so renaming a field changes no file."""

from typing import Any

from scipy import sparse

from .._analyses.estimates import Estimates
from .._analyses.record import Record
from .._equations.cox import Cox
from .._equations.effects import Effect
from .._equations.equation import Equation
from .._inference.curves import LEVELS
from .._inference.multiplicity import Guide
from .._inputs.dataset import Dataset
from .._inputs.formula.factor import Factor
from .._inputs.labels import Labels
from .._matrix.partitions import is_dask
from .._study.study import Study
from .analysed import trimmed
from .values import State, encode

FORMAT = 2


def write_model(labels: Labels, equation: Equation, effect: Effect, data: Dataset | None) -> State:
    exog = data and data.study.exog.matrix()
    if is_dask(exog):  # it stays where it is, as it may be far larger than memory
        data = None
    return encode(
        {
            "format": FORMAT,
            "labels": _labels(labels, data),
            "equation": "Cox" if isinstance(equation, Cox) else equation.family.name,
            "effect": effect.key,
            "rows": data and _rows(trimmed(data), exog),
        }
    )


def write_results(model: Any, estimates: Estimates, record: Record, guide: Guide | None) -> State:
    return encode(
        {
            "format": FORMAT,
            "model": model,
            "estimates": _estimates(estimates),
            "record": _record(record),
            "guide": guide and {"expected_z": guide.expected_z, "evidence": guide.evidence},
        }
    )


def write_pooled(fits: list[Any]) -> State:
    return {"format": FORMAT, "fits": fits}


def _labels(labels: Labels, data: Dataset | None) -> State:
    design = labels.design
    return {
        "outcome": labels.outcome,
        "factors": {name: _factor(factor, data) for name, factor in design.factors.items()},
        "products": design.products,
        "names": design.names,
        "terms": design.terms,
        "surrogates": labels.surrogates,
        "formula": labels.formula,
        "named": labels.named,
        "columns_named": labels.columns_named,
        "supplied": labels.supplied,
        "excluded": labels.excluded,
        "missing": labels.missing,
        "constant": labels.constant,
        "arguments": labels.arguments,
    }


def _factor(factor: Factor, data: Dataset | None) -> State:
    expression = factor.expression
    with_rows = data is not None
    if data and expression and expression.personal and data.saved is None:
        with_rows = bool(data.used.all())  # or its table would name patients who were left out
    return {
        "name": factor.name,
        "sources": factor.sources,
        "expression": expression and expression.dump(with_rows),
        "levels": factor.levels,
        "width": factor.width,
        "row_wise": factor.row_wise,
    }


def _rows(data: Dataset, exog: Any) -> State:
    assert data.saved is not None
    return {
        "study": _study(data.study, exog),
        "index": data.index,
        "kept": data.saved.rows,
        "has_unique_labels": data.saved.has_unique_labels,
        "columns": {name: column.array for name, column in data.frame.items()},
        "imputer": data.imputer,
    }


def _study(study: Study, exog: Any) -> State:
    if sparse.issparse(exog):
        exog = {"data": exog.data, "indices": exog.indices, "indptr": exog.indptr}
    times = study.follow_up
    return {
        "exog": exog,
        "mean": study.exog.scaling.mean,
        "sd": study.exog.scaling.sd,
        "y": study.y,
        "surrogates": study.surrogates.given,
        "selected": study.design.selected,
        "sampling_prob": study.design.prob,
        "sampling": study.design.terms,
        "baselines": study.design.baselines,
        "groups": study.groups,
        "weights": study.weights,
        "offset": study.offset,
        "sensitivity": study.sensitivity,
        "time": times and times.time,
        "surrogate_time": times and times.surrogate_time,
        "entry": times and times.entry,
        "strata": times and times.strata,
    }


def _estimates(estimates: Estimates) -> State:
    curves = estimates.inference.coefficients
    return {
        "estimate": curves.estimate,
        "levels": LEVELS,  # the values of z that the columns of the arms belong to
        "below": curves.below,
        "above": curves.above,
        "one_step": curves.one_step,
        "se": curves.se,
        "thinness": curves.thinness,
        "cov": estimates.inference.cov,
        "shrunk": estimates.shrunk,
        "equivalent_reviews": estimates.equivalent_reviews,
        "noisy": estimates.noisy,
        "separated": estimates.separated,
        "converged": estimates.converged,
        "moved": estimates.moved,
    }


def _record(record: Record) -> State:
    return {
        "nobs": record.nobs,
        "reviewed": record.reviewed,
        "cases": record.cases,
        "requested": record.requested,
        "clusters": record.clusters,
        "review": record.review,
        "response": record.response,
        "weights": record.weights,
        "effective_reviews": record.effective_reviews,
        "imputer": record.imputer,
        "missing_surrogates": record.missing_surrogates,
        "accuracy": record.accuracy,
        "error_test": record.error_test,
        "levels": record.levels,
        "bounds": record.bounds,
        "is_binary": record.is_binary,
        "unflagged": record.unflagged,
        "sensitivity": record.sensitivity,
        "lost": record.lost,
        "arguments": record.arguments,
        "repeats": record.repeats,
    }
