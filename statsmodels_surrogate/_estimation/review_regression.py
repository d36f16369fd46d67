"""The logistic regression of "was picked for review" on a few terms."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._equations.families import BINOMIAL, Binomial, logit
from .._numerics.newton import newton
from .._study.surrogates import IS_MISSING
from .._typing import Array

MOST_INDICATORS = 16  # their 2^16 possible cells are still quick to count


def phrase(name: str, value: bool) -> str:
    """Say that a 0/1 column has this value."""
    if name.endswith(IS_MISSING):
        return name if value else name.removesuffix(IS_MISSING) + " is known"
    return f"{name} is {'true' if value else 'false'}"


@dataclass(frozen=True, kw_only=True)
class Term:
    name: str
    values: Array  # N
    binary: bool
    covariate: int | None = None  # the column of the design matrix that it is made from
    is_flag: bool = False  # a 0/1 surrogate or a cut of another: it may interact with covariates
    opposite: str | None = None  # for a range of a covariate, the words for the other rows
    sums: Array | None = None  # of values * z over the cohort (p), if they are known

    def where(self, value: bool) -> str:
        """Name the rows on which a 0/1 term has this value."""
        if self.opposite is None:
            return phrase(self.name, value)
        return self.name if value else self.opposite


class _WithOffset(Binomial):
    def __init__(self, offset: Array) -> None:
        self.offset = offset

    def loss_and_mean(self, eta: Array, y: Array) -> tuple[Array, Array]:
        return super().loss_and_mean(eta + self.offset, y)


@dataclass(frozen=True, kw_only=True)
class ReviewRegression:
    """logit pi = offset + a + terms'b, at its maximum likelihood."""

    picked: Array  # N, bool: R
    prob: Array  # N: pi
    terms: tuple[Term, ...] = ()
    has_offset: bool = False  # the logit of probabilities that the user gave

    @classmethod
    def constant(cls, picked: Array) -> ReviewRegression:
        share = np.count_nonzero(picked) / len(picked)
        return cls(picked=picked, prob=np.broadcast_to(share, len(picked)))

    @cached_property
    def x(self) -> Array:
        """The constant and the terms, as k x N."""
        return np.vstack([np.ones(len(self.picked)), *(term.values for term in self.terms)])

    @cached_property
    def residual(self) -> Array:
        return self.picked - self.prob

    @cached_property
    def curvature(self) -> Array:
        return BINOMIAL.variance(self.prob)

    def with_terms(self, new: list[Term]) -> ReviewRegression:
        larger = replace(self, terms=(*self.terms, *new))
        in_cells = len(larger.terms) <= MOST_INDICATORS and all(t.binary for t in larger.terms)
        if in_cells and not self.has_offset:
            return replace(larger, prob=_fit_cells(larger.terms, self.picked))
        # The present fit lies within the larger model, so as an offset it is only a warm start.
        loss = _WithOffset(logit(self.prob))
        return replace(larger, prob=newton(loss, larger.x, 1.0 * self.picked, 0).mean)


def _fit_cells(terms: tuple[Term, ...], picked: Array) -> Array:
    """A few indicators make a few cells, whose totals are all that the fit needs."""
    cell = terms[0].values.astype(np.intp)
    for bit, term in enumerate(terms[1:], 1):
        cell += term.values.astype(np.intp) << bit
    sizes = np.bincount(cell)
    occupied = np.flatnonzero(sizes)
    shares = np.bincount(cell[picked], minlength=len(sizes)) / np.maximum(sizes, 1)
    if len(terms) > 1:  # with one indicator, each cell's share is already the fit
        indicators = (occupied >> np.arange(len(terms))[:, None]) & 1
        x = np.vstack([np.ones(len(occupied)), indicators])
        start = np.zeros(len(x))
        start[0] = logit(shares @ sizes / len(cell))
        fit = newton(BINOMIAL, x, shares[occupied], 0, weights=sizes[occupied], start=start)
        shares[occupied] = fit.mean
    return shares.take(cell)
