"""The corrected model refitted with one variable."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from .._estimation.fit import Fit, fit
from .._inference.curves import Curves
from .._matrix.design_matrix import DesignMatrix
from .._matrix.scaling import Scaling
from .._typing import Block
from ..exceptions import InputError
from .estimates import Estimates


def crude(adjusted: Fit, columns: Sequence[int]) -> Curves:
    """The coefficients of these columns in a model that has only them and the constant.

    The review probabilities stay those of the full fit. Estimated afresh, they would miss any
    omitted covariate by which the charts were picked, and the estimate would be biased.
    """
    study = adjusted.study
    constant = study.exog.scaling.constant
    if constant is None:
        raise InputError("Crude estimates need a model with an intercept.")
    kept = [*columns, constant]
    parts = study.exog.parts.transform(partial(_select, kept))
    reduced = replace(
        study,
        exog=DesignMatrix(parts, Scaling.of(parts)),
        names=[study.names[j] for j in kept if j < len(study.names)],  # Cox's constant has none
        design=replace(study.design, baselines=[]),
    )
    refit = fit(reduced, adjusted.equation, adjusted.nuisance.prob)
    return Estimates.of(refit).inference.coefficients[np.arange(len(columns))]


def _select(columns: list[int], piece: Block) -> Block:
    return piece[:, columns]
