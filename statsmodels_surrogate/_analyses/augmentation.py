"""The choices of h, the function of the surrogates that augments a decorrelated score."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._equations.regression import surrogate_fit
from .._matrix import blocks
from .._study.study import Study
from .._study.surrogates import IS_MISSING
from .._typing import Array, Block

TOL = 1e-5


@dataclass(frozen=True)
class Rows:
    """What h may use, on a block of rows, for k tested coefficients."""

    x: Block
    which: Array
    r: Array  # k x rows: the decorrelated covariates
    mean: Callable[[], Array]  # under each null


@dataclass(frozen=True)
class Augmentation:
    """``form(rows, values)`` gives h as (k or 1) x entries x rows."""

    values: Array
    form: Callable[[Rows, Array], Array]


def fixed(values: Array) -> Augmentation:
    """The same h for every coefficient."""
    centred = values - values.mean(axis=1, keepdims=True)
    # What rounding leaves of a constant column must not pass for information.
    centred[np.ptp(values, axis=1) <= 1e-12 * np.abs(values).max(axis=1)] = 0
    return Augmentation(centred, lambda rows, h: h[None])


def linear(study: Study) -> Augmentation:
    mean = study.exog.scaling.mean

    def form(rows: Rows, scores: Array) -> Array:
        own = blocks.columns(rows.x, rows.which) - mean[rows.which, None]
        shared = np.broadcast_to(scores, (len(own), *scores.shape))
        return np.concatenate([shared, own[:, None]], axis=1)

    return Augmentation(study.surrogates.scores, form)


def residual(
    study: Study, g: Array | None, accuracy: tuple[float, float] | None = None
) -> Augmentation:
    """(S - its fit) times g, with S first corrected for a given sensitivity and specificity."""
    s, residuals = study.surrogates, []
    for name, values, binary in zip(s.names, s.scores, s.binary, strict=True):
        if accuracy is not None and not name.endswith(IS_MISSING):
            values = (values - 1 + accuracy[1]) / (sum(accuracy) - 1)
        residuals.append(values - surrogate_fit(study.exog, values, binary, TOL))
    if g is None:
        return Augmentation(np.array(residuals), lambda rows, e: rows.r[:, None] * e)
    columns = study.exog.columns(g)
    return fixed(np.vstack([e * columns for e in residuals]))


def imputed(imputation: Array) -> Augmentation:
    return Augmentation(imputation[None], lambda rows, m: ((m - rows.mean()) * rows.r)[:, None])
