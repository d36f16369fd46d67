"""The standardised design matrix z, seen through passes over its rows and never built."""

from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import cached_property, partial
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from .._typing import Array, Block
from . import blocks, symmetric
from .partitions import Partitions, partition, total
from .scaling import Scaling
from .sparse_gram import half_gram

#: Called after every pass, so that a progress bar can redraw.
on_pass: ContextVar[Callable[[], object]] = ContextVar("on_pass", default=lambda: None)

FEW = 32  # linear predictors that are cheaper to form than one Gram matrix
SINGLE_PRECISION_FLOPS = 2e8  # below this a Gram matrix is too quick to be worth halving
SINGLE_PRECISION_VIF = 200.0
SAMPLE_ROWS_PER_COLUMN = 5  # fewer rows may be ill-conditioned, though their cohort is not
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
        self._is_part = whole is not None  # of the rows on which the scaling was measured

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

    @cached_property
    def totals(self) -> Array:
        """The plain sum of z, which the scaling already knows for a whole cohort."""
        if self._is_part:
            return self.column_sums(np.ones(self.n))
        return self.n * (self.scaling.mean - self.scaling.center) / self.scaling.scale

    def column_sums_of(self, function: Callable[..., Array], weights: Array) -> Array:
        """Return ``weights @ function(z)`` for a power of |z| that takes ``out``."""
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

    def dot_and_sums(
        self, coef: Array, function: Callable[..., Any], *rows: Array
    ) -> tuple[Array, Array]:
        """As `sweep`, where the function gives (a result for each row, row weights)."""
        parts, sums = self.sweep(coef, partial(_listed, function), *rows)
        return np.concatenate(parts), sums

    def dot_and_gram(
        self, coef: Array, function: Callable[..., Any], *rows: Array, exact: bool = False
    ) -> tuple[Array, Array]:
        """As `dot_and_sums`, with the `gram` of the weights in place of their sums."""
        raw = self.scaling.to_raw(coef)

        def weigh(x: Block, *cut: Array) -> tuple[list[Array], Array]:
            return _listed(function, blocks.predictors(raw, x), *cut)

        parts, gram = self._gram(float if exact else self.precision, weigh, *rows)
        return np.concatenate(parts), gram

    def columns(self, which: Any) -> Array:
        """A few columns of z, as k x N."""
        picked = self.apply(lambda x: blocks.columns(x, which), threaded=True)
        picked -= self.scaling.center[which, None]
        picked /= self.scaling.scale[which, None]
        return picked

    def raw_column(self, j: int) -> Array:
        pieces = self.parts.map(lambda x: blocks.dense(x[:, j : j + 1]).flatten(), threaded=True)
        return np.concatenate(pieces, dtype=float)

    def gram(self, weights: Array, exact: bool = False) -> Array:
        """Return the sum of ``weights * z z'``, in single precision where that is safe."""
        return self._gram(float if exact else self.precision, _as_given, weights)[1]

    def sums_of_squares(self, coef: Array, weights: Array) -> Array:
        """Return the sum of ``weights * (coef @ z.T) ** 2``, for each row of ``coef``."""
        if len(coef) > FEW:
            return np.einsum("kp,kp->k", coef @ self.gram(weights), coef)
        raw = self.scaling.to_raw(coef)
        return self.sum(
            lambda x, w: np.square(blocks.predictors(raw, x)) @ w, weights, width=len(raw)
        )

    def _gram(self, dtype: Any, weigh: Callable[..., Any], *rows: Array) -> tuple[Any, Array]:
        """``weigh(raw block, *rows)`` gives (a sum, row weights)."""
        scaling, is_sparse = self.scaling, self._sparse
        center = scaling.center if self._off_centre and not is_sparse else None

        def on_block(x: Block, *cut: Array) -> tuple[Any, Array]:
            value, weights = weigh(x, *cut)
            if is_sparse:
                return value, half_gram(x, weights)
            return value, blocks.gram(x, weights, center, dtype)

        value, product = self._sum(on_block, rows, 1, self.p**2)
        if center is not None:
            return value, product / np.outer(scaling.scale, scaling.scale)
        return value, scaling.products_from_raw(product + product.T if is_sparse else product)

    @cached_property
    def _unweighted(self) -> tuple[Array | None, Any]:
        moderate = np.abs(np.log10(np.abs(self.scaling.scale))).max() < 9
        if moderate and self.n * self.p**2 > SINGLE_PRECISION_FLOPS and not self._sparse:
            inverse = _inverse(self._gram(np.float32, _as_given)[1], SINGLE_PRECISION_VIF)
            if inverse is not None:
                return inverse, np.float32
        return _inverse(self._gram(float, _as_given)[1], 1e10), float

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

    def filter(self, keep: Array) -> DesignMatrix:
        """As `take`, but the rows stay in their own storage."""
        part = DesignMatrix(self.parts.filter(keep), self.scaling)
        part._is_part = True
        return part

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


def _as_given(block: Block, weights: Array | None = None) -> tuple[int, Array | None]:
    return 0, weights


def _listed(function: Callable[..., Any], *arguments: Array) -> tuple[list[Array], Array]:
    """Adding lists joins them, so a sum over the blocks can carry results for each row."""
    by_row, weights = function(*arguments)
    return [by_row], weights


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
        inverse = symmetric.inverse(gram)
    except np.linalg.LinAlgError:
        return None
    vif = np.diag(inverse) * np.diag(gram)
    return inverse if np.all((vif > 0.5) & (vif < max_vif)) else None
