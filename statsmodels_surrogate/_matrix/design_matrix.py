"""The standardised design matrix z, seen through passes over its rows and never built."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import cached_property, partial
from itertools import chain
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.linalg import lapack

from .._typing import Array, Block
from . import blocks
from .partitions import Partitions, partition, total
from .scaling import Scaling
from .sparse_gram import half_gram

#: Called after every pass, so that a progress bar can redraw.
on_pass: ContextVar[Callable[[], object]] = ContextVar("on_pass", default=lambda: None)

FEW = 32  # linear predictors that are cheaper to form than one Gram matrix
SINGLE_PRECISION_FLOPS = 2e8  # below this a Gram matrix is too quick to be worth halving
SINGLE_PRECISION_VIF = 200.0
SAMPLE_ROWS_PER_COLUMN = 5  # fewer rows may be ill-conditioned, though their cohort is not
#: From here Cholesky's method saves more than it costs to wake the threads of SciPy's own BLAS.
CHOLESKY_COLUMNS = 500
NEAR_CENTRE = 3.5  # standard deviations


class DesignMatrix:
    """N rows by p columns. Coefficients and sums are those of z unless a name says raw."""

    def __init__(
        self, parts: Partitions, scaling: Scaling, whole: DesignMatrix | None = None
    ) -> None:
        self.parts = parts
        self.scaling = scaling
        self.n = int(sum(parts.sizes))
        self.p = len(scaling.mean)
        self._whole = whole  # that these rows were taken from

    def matrix(self) -> Any:
        """The user's design matrix x, in its own storage."""
        return self.parts.matrix(self.p)

    def sum(self, function: Callable[..., Any], *rows: Any, width: int = 1) -> Any:
        """Add up ``function(raw block, *rows)`` over the blocks, which may run on threads.

        ``width`` is how many numbers the function makes for each row, and for each column.
        """
        return self._sum(function, rows, width, width * self.p)

    def _sum(self, function: Callable[..., Any], rows: Any, width: int, cells: int) -> Any:
        def on_piece(piece: Block, *cut: Any) -> Any:
            return blocks.run(function, piece, cut, total, width=width, cells=cells)

        summed = self.parts.sum(on_piece, *rows, cells=cells)
        on_pass.get()()
        return summed

    def apply(
        self, function: Callable[..., Array], *rows: Any, width: int = 1, threaded: bool = False
    ) -> Array:
        """Join the per-row results of ``function(raw block, *rows)``.

        Pass ``threaded`` unless the function runs a user's code, which may not be thread-safe.
        """
        joined = apply_rows(self.parts, function, *rows, width=width, threaded=threaded)
        on_pass.get()()
        return joined

    def dot(self, coef: Array, then: Callable[..., Array] = np.asarray, *rows: Array) -> Array:
        """Return ``then(coef @ z.T, *rows)``, block by block and on threads."""
        raw = self.scaling.to_raw(coef)

        def on_block(x: Block, *cut: Array) -> Array:
            return then(blocks.predictors(raw, x), *cut)

        return self.apply(on_block, *rows, width=raw.size // self.p, threaded=True)

    def column_sums(self, weights: Any) -> Array:
        """Return ``weights @ z``; the weights may be a sparse matrix."""
        if isinstance(weights, np.ndarray):
            sums = self.sum(lambda x, w: blocks.weighted_sums(w, x), weights)
        else:  # not by blocks, each of which would give a row for every group
            sums = self.parts.sum(blocks.group_sums, weights, cells=weights.shape[0] * self.p)
        return self.scaling.sums_from_raw(sums)

    def column_sums_of(self, function: Callable[..., Array], weights: Array) -> Array:
        """Return ``weights @ function(z)`` for ``np.abs`` or ``np.square``."""
        center = self.scaling.center
        sums = self.sum(lambda x, w: blocks.mapped_sum(x, w, center, function), weights)
        return sums / function(self.scaling.scale)

    def sweep(self, coef: Array, function: Callable[..., Any], *rows: Array) -> tuple[Any, Array]:
        """One fused pass: ``function(coef @ z.T, *rows)`` gives (a sum, row weights)."""
        raw = self.scaling.to_raw(coef)

        def fused(x: Block, *cut: Array) -> tuple[Any, Array]:
            value, weights = function(blocks.predictors(raw, x), *cut)
            return value, blocks.weighted_sums(weights, x)

        value, sums = self.sum(fused, *rows, width=raw.size // self.p)
        return value, self.scaling.sums_from_raw(sums)

    def columns(self, which: Any) -> Array:
        """A few columns of z, as k x N."""
        picked = self.apply(lambda x: blocks.columns(x, which), threaded=True)
        picked -= self.scaling.center[which, None]
        picked /= self.scaling.scale[which, None]
        return picked

    def raw_column(self, j: int) -> Array:
        return self.apply(lambda x: blocks.columns(x, [j])[0], threaded=True)

    def row_squares(self) -> Array:
        center, scale = self.scaling.center, self.scaling.scale
        return self.apply(lambda x: blocks.row_squares(x, center, scale), threaded=True)

    def gram(self, weights: Array, exact: bool = False) -> Array:
        """Return the sum of ``weights * z z'``, in single precision where that is safe."""
        return self._gram(weights, float if exact else self.precision)

    def sums_of_squares(self, coef: Array, weights: Array) -> Array:
        """Return the sum of ``weights * (coef @ z.T) ** 2``, for each row of ``coef``."""
        if len(coef) > FEW:
            return np.einsum("kp,kp->k", coef @ self.gram(weights), coef)
        raw = self.scaling.to_raw(coef)
        return self.sum(
            lambda x, w: np.square(blocks.predictors(raw, x)) @ w, weights, width=len(raw)
        )

    def _gram(self, weights: Array | None, dtype: Any) -> Array:
        scaling, rows = self.scaling, () if weights is None else (weights,)
        if self._sparse:
            half = self._sum(lambda x, w=None: half_gram(x, w), rows, 1, self.p**2)
            product = half + half.T
        else:
            center = scaling.center if self._off_centre else None
            product = self._sum(
                lambda x, w=None: blocks.gram(x, w, center, dtype), rows, 1, self.p**2
            )
            if self._off_centre:
                return product / np.outer(scaling.scale, scaling.scale)
        return scaling.sums_from_raw(scaling.sums_from_raw(product).T)

    @cached_property
    def _unweighted(self) -> tuple[Array | None, Any]:
        moderate = np.abs(np.log10(np.abs(self.scaling.scale))).max() < 9
        if moderate and self.n * self.p**2 > SINGLE_PRECISION_FLOPS and not self._sparse:
            inverse = _inverse(self._gram(None, np.float32), SINGLE_PRECISION_VIF)
            if inverse is not None:
                return inverse, np.float32
        return _inverse(self._gram(None, float), 1e10), float

    @cached_property
    def _sparse(self) -> bool:
        return any(self.parts.head().map(sparse.issparse))

    @cached_property
    def _off_centre(self) -> bool:
        """Centring afterwards is quicker, but loses digits if a mean dwarfs its spread."""
        return bool(np.abs(self.scaling.center / self.scaling.scale).max() > NEAR_CENTRE)

    @property
    def precision(self) -> Any:
        """Single for a large and well-conditioned design, where it halves the cost of products."""
        if self.n * self.p**2 <= SINGLE_PRECISION_FLOPS or self.n < SAMPLE_ROWS_PER_COLUMN * self.p:
            return float
        return self._unweighted[1] if self._whole is None else self._whole.precision

    @property
    def full_rank(self) -> bool:
        return self._unweighted[0] is not None

    @property
    def inverse_gram(self) -> Array:
        """The inverse of z'z, which preconditions every cohort-wide regression."""
        inverse = self._unweighted[0]
        assert inverse is not None, "collinear designs are refused when the model is built"
        return inverse

    def take(self, keep: Array) -> DesignMatrix:
        """The marked rows in local memory, under this cohort's scaling."""
        piece = blocks.stack(self.parts.map(blocks.take, keep, threaded=True))
        return DesignMatrix(partition(piece), self.scaling, self)

    def fingerprint(self) -> Array:
        """A number per row that tells rows apart, whatever their order, units and storage."""
        return self.dot(np.cos(np.arange(1.0, self.p + 1) ** 2))


def apply_rows(
    parts: Partitions,
    function: Callable[..., Array],
    *rows: Any,
    width: int,
    threaded: bool = False,
) -> Array:
    """Run ``function(raw block, *rows)`` on every block and join the results along the rows."""

    def on_piece(piece: Block, *cut: Any) -> Array:
        join = partial(_joined, piece.shape[0])
        return blocks.run(function, piece, cut, join, width=width, threaded=threaded)

    results = parts.map(on_piece, *rows, threaded=threaded)
    return results[0] if len(results) == 1 else np.concatenate(results, axis=-1)


def _joined(n: int, results: Iterator[Array]) -> Array:
    """As ``np.concatenate``, without holding every part at once."""
    first = next(results)
    joined, start = np.empty((*first.shape[:-1], n), first.dtype), 0
    for result in chain([first], results):
        joined[..., start : start + result.shape[-1]] = result
        start += result.shape[-1]
    return joined


def _inverse(gram: Array, max_vif: float) -> Array | None:
    """Invert, unless some column's variance inflation factor is beyond ``max_vif``."""
    try:
        if len(gram) < CHOLESKY_COLUMNS:
            inverse = np.linalg.inv(gram)
        else:
            upper = lapack.dpotri(linalg.cholesky(gram, check_finite=False))[0]
            inverse = upper + np.triu(upper, 1).T
    except np.linalg.LinAlgError:
        return None
    vif = np.diag(inverse) * np.diag(gram)
    return inverse if np.all((vif > 0.5) & (vif < max_vif)) else None
