"""Rows to predict at, matched to a model's columns."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from .._matrix.partitions import Partitions, in_memory
from ..exceptions import InputError
from . import checks
from .arrays import matrix
from .formula.design import Design
from .labels import Labels
from .wording import listing


def labelled(exog: Any, labels: Labels) -> tuple[Any, pd.Index | None]:
    """A Series or dict as a frame, and the row labels if there are any."""
    design = labels.design
    if isinstance(exog, pd.Series):
        is_column = exog.name in design.sources or len(design.names) == 1
        exog = exog.to_frame() if is_column else exog.to_frame().T.infer_objects()
    elif isinstance(exog, Mapping):
        exog = pd.DataFrame(exog, index=None if any(map(np.ndim, exog.values())) else [0])
    return exog, in_memory(exog.index) if hasattr(exog, "columns") else None


def design_rows(exog: Any, labels: Labels, transform: bool) -> Partitions:
    """Design rows to predict at."""
    design, by_formula = labels.design, labels.formula is not None and transform
    if hasattr(exog, "columns"):
        columns = list(map(str, exog.columns))
        if not by_formula:
            by_name = labels.columns_named or set(design.names) <= set(columns)
            design = Design.of_columns(design.names if by_name else columns)
        for factor in design.factors.values():
            if not factor.row_wise:
                raise checks.other_rows_error(factor.name, "between the cohort and new rows")
        parts, width = matrix(exog, design), len(design.names)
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
        parts, width = matrix(exog), exog.shape[1]
    if width != len(labels.design.names):
        raise InputError(
            f"exog has {width} columns, but the model has {len(labels.design.names)}: "
            f"{listing(labels.design.names)}."
        )
    return parts
