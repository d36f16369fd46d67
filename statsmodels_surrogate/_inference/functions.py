"""Inference for smooth functions of the coefficients, such as a standardised risk."""

from dataclasses import replace

import numpy as np

from .._typing import Array
from .curves import LEVELS, Curves
from .inference import Inference

ROUNDING = 1e-11  # of the terms in a sum: anything smaller is what cancellation left behind
LEAST_ARM = 0.1  # the share of its length that an arm keeps when the estimate moves along it


def linearised(inference: Inference, value: Array, gradient: Array, pilot: Array) -> Inference:
    """Treat k functions as if they were the coefficients, given their values at the pilot.

    f(b) is estimated by f(pilot) + f'(pilot) (b - pilot), which is a constant plus a contrast.
    Taking f at ``params`` instead would let their noise bias it wherever f is curved.
    """
    constant = value - gradient @ pilot

    def evaluate(matrix: Array) -> Curves:
        return any_contrasts(inference, product(matrix, gradient)).plus(matrix @ constant)

    curves = any_contrasts(inference, gradient).plus(constant)
    shrunk = gradient * _ratio(inference.coefficients.se, inference.coefficients.bse)
    one_step_cov = shrunk @ inference.cov @ shrunk.T
    return Inference(coefficients=curves, cov=rescaled(one_step_cov, curves.bse), evaluate=evaluate)


def product(matrix: Array, gradient: Array) -> Array:
    """Return ``matrix @ gradient``, with exact zeros for the coefficients that cancel."""
    combined = matrix @ gradient
    return np.where(np.abs(combined) > ROUNDING * (np.abs(matrix) @ np.abs(gradient)), combined, 0)


def any_contrasts(inference: Inference, matrix: Array) -> Curves:
    """As `Inference.contrasts`, but a row of zeros is allowed: it is known without error."""
    varies = matrix.any(axis=1)
    zeros = np.zeros(np.count_nonzero(~varies))
    parts = [Curves.wald(zeros, zeros)]
    if varies.any():
        parts.append(inference.contrasts(matrix[varies]))
    position = np.argsort(varies, kind="stable")
    return Curves.joined(parts)[np.argsort(position)]


def rescaled(cov: Array, sd: Array) -> Array:
    """The covariance with the same correlations, and these standard deviations."""
    factor = _ratio(sd, np.sqrt(np.diag(cov).clip(0)))
    return cov * np.outer(factor, factor)


def recentred(curves: Curves, estimate: Array) -> Curves:
    """The same limits round another estimate. A limit that it would cross gives way."""
    shift = np.outer(estimate - curves.estimate, LEVELS > 0)
    return replace(
        curves,
        estimate=estimate,
        below=np.maximum(curves.below + shift, LEAST_ARM * curves.below),
        above=np.maximum(curves.above - shift, LEAST_ARM * curves.above),
    )


def _ratio(numerator: Array, denominator: Array) -> Array:
    return np.divide(numerator, denominator, out=np.zeros(len(numerator)), where=denominator > 0)
