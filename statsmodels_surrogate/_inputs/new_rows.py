"""Rows to predict at, matched to a model's columns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._matrix.partitions import Partitions, is_dask
from ..exceptions import InputError
from . import checks, foreign
from .arrays import evaluated, matrix
from .formula.design import Design
from .labels import Labels
from .snapshot import Snapshot
from .table import as_frame
from .wording import listing


@dataclass(frozen=True)
class _Evaluated:
    """A Dask frame's rows, fixed so that the labels and the predictions are in the same order."""

    parts: Partitions
    columns: list[str]
    index: pd.Index | None


def labelled(exog: Any, labels: Labels) -> tuple[Any, pd.Index | None]:
    """The rows as `design_rows` takes them, and their labels if there are any."""
    design = labels.design
    exog = foreign.to_pandas(exog)
    if is_dask(exog) and hasattr(exog, "index"):
        frame = as_frame(exog.to_frame() if exog.ndim == 1 else exog)
        columns = list(frame.columns)
        wanted = {*design.sources, *design.names} if _by_name(labels, columns) else set(columns)
        snapshot = Snapshot(frame, [c for c in dict.fromkeys(columns) if c in wanted] or None)
        exog = _Evaluated(snapshot.hand_over()[0], columns, snapshot.index)
    if isinstance(exog, pd.Series):
        is_column = exog.name in design.sources or len(design.names) == 1
        exog = exog.to_frame() if is_column else exog.to_frame().T.infer_objects()
    elif isinstance(exog, Mapping):
        exog = pd.DataFrame(dict(exog), index=None if any(map(np.ndim, exog.values())) else [0])
    return exog, exog.index if hasattr(exog, "columns") else None


def _by_name(labels: Labels, columns: list[str]) -> bool:
    return labels.columns_named or set(labels.design.names) <= set(columns)


def design_rows(exog: Any, labels: Labels, transform: bool) -> Partitions:
    """Design rows to predict at."""
    design, by_formula = labels.design, labels.formula is not None and transform
    if hasattr(exog, "columns"):
        columns = list(map(str, exog.columns))
        if not by_formula:
            design = Design.of_columns(design.names if _by_name(labels, columns) else columns)
        for factor in design.factors.values():
            if not factor.row_wise:
                raise checks.other_rows_error(factor.name, "between the cohort and new rows")
        stored = isinstance(exog, _Evaluated)
        parts = exog.parts.transform(design.build) if stored else matrix(exog, design)
        width = len(design.names)
    elif by_formula:
        raise InputError(
            "This model was built from a formula, so predict needs a DataFrame with its variables. "
            "For rows of the design matrix, pass transform=False."
        )
    else:
        exog = exog if hasattr(exog, "shape") else np.asarray(exog)
        exog = (
            exog if exog.ndim == 2 else exog.reshape(-1, 1 if len(design.names) == 1 else exog.size)
        )
        parts = evaluated(exog, {})[1] if is_dask(exog) else matrix(exog)
        width = exog.shape[1]
    if width != len(labels.design.names):
        raise InputError(
            f"exog has {width} columns, but the model has {len(labels.design.names)}: "
            f"{listing(labels.design.names)}."
        )
    return parts
