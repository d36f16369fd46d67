"""The choices of h, the function of the surrogates that augments a decorrelated score."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._equations.regression import surrogate_fit
from .._estimation.nuisance import Nuisance
from .._matrix import blocks
from .._study.study import Study
from .._study.surrogates import IS_MISSING
from .._typing import Array, Block

NAMED = ("none", "linear", "residual", "corrected", "imputation")
RESIDUAL_TOL = 1e-5  # in logits: the residual is defined at the solution, so z must not move
ROUNDING = 1e-12  # a column whose range is this share of its size is constant


@dataclass(frozen=True, kw_only=True)
class Choice:
    """The h that was asked for."""

    name: str  # one of `NAMED`, or "user"
    g: Array | None = None  # the columns that multiply a residual; by default r
    accuracy: tuple[float, float] | None = None  # the assumed sensitivity and specificity
    values: Array | None = None  # the user's own h, as entries x N


@dataclass(frozen=True, kw_only=True)
class Rows:
    """What h may use, on a block of rows, for k tested coefficients."""

    x: Block
    which: Array  # k: the tested columns
    decorrelated: Array  # k x rows: r, each tested covariate less its projection on the others
    mean: Callable[[], Array]  # (k or 1) x rows: mu under each null, computed only if needed


@dataclass(frozen=True, kw_only=True)
class Augmentation:
    """h is formed a block at a time, since for all k tests and N rows it may not fit in memory."""

    values: Array  # vectors x N: the part of h that is the same for every test
    form: Callable[[Rows, Array], Array]  # from a block of those to h: (k or 1) x entries x rows


def augmentation(choice: Choice, nuisance: Nuisance) -> Augmentation:
    study = nuisance.study
    if choice.values is not None:
        return _fixed(choice.values)
    if choice.name == "none":
        return _fixed(np.zeros((1, study.exog.n)))
    if choice.name == "linear":
        return _linear(study)
    if choice.name == "imputation":
        return _imputed(nuisance.imputation.mean)
    return _residual(study, choice)


def _fixed(values: Array) -> Augmentation:
    """The same h for every coefficient."""
    centred = values - values.mean(axis=1, keepdims=True)
    # What rounding leaves of a constant column must not pass for information.
    constant = np.ptp(values, axis=1) <= ROUNDING * np.abs(values).max(axis=1)
    centred[constant] = 0
    return Augmentation(values=centred, form=lambda rows, h: h[None])


def _linear(study: Study) -> Augmentation:
    """Return h = (S, x_j)."""
    column_means = study.exog.scaling.mean

    def form(rows: Rows, surrogates: Array) -> Array:
        tested = blocks.columns(rows.x, rows.which) - column_means[rows.which, None]
        shared = np.broadcast_to(surrogates, (len(tested), *surrogates.shape))
        return np.concatenate([shared, tested[:, None]], axis=1)

    return Augmentation(values=study.surrogates.scores, form=form)


def _residual(study: Study, choice: Choice) -> Augmentation:
    """Return h = (S - its fit on x) g. A corrected S is (S - 1 + Sp) / (Se + Sp - 1)."""
    surrogates = study.surrogates
    residuals = []
    for i, name in enumerate(surrogates.names):
        values = surrogates.scores[i]
        if choice.accuracy is not None and not name.endswith(IS_MISSING):
            sensitivity, specificity = choice.accuracy
            values = (values - 1 + specificity) / (sensitivity + specificity - 1)
        fitted = surrogate_fit(study.exog, values, surrogates.binary[i], RESIDUAL_TOL)
        residuals.append(values - fitted)
    if choice.g is not None:
        g = study.exog.columns(choice.g)
        return _fixed(np.vstack([residual * g for residual in residuals]))

    def form(rows: Rows, residual: Array) -> Array:
        return rows.decorrelated[:, None] * residual

    return Augmentation(values=np.array(residuals), form=form)


def _imputed(imputation: Array) -> Augmentation:
    """Return h = (m - mu) r, the expected score given the surrogates, which is the best h."""

    def form(rows: Rows, imputed: Array) -> Array:
        return ((imputed - rows.mean()) * rows.decorrelated)[:, None]

    return Augmentation(values=imputation[None], form=form)
