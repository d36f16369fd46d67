"""The mean outcome were everyone given one value of a variable: the g-formula."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import chdtrc

from .._equations.families import POISSON, Family
from .._inference import combining
from .._inference.combining import Pairs, Scale
from .._inference.functions import linearised, product, recentred, rescaled
from .._inference.inference import RANK_TOL, Inference
from .._inputs.scenarios import Scenarios, columns_reading
from .._matrix.design_matrix import DesignMatrix
from .._study.study import Study
from .._typing import Array, Block

BATCH_CELLS = 2**21  # rows times values that are summed in one pass over the design matrix
FEW_GROUPS = 8  # with more, gathering each group's rows is quicker than masking the others
#: Each row's mean outcome, and its slope, from its linear predictor x'b.
Response = Callable[[Array], tuple[Array, Array]]


@dataclass(frozen=True, kw_only=True)
class Population:
    """The rows to average over, in one group or several."""

    weight: Array  # N: 0 for a row that is left out
    group: Array  # N: codes 0, 1, ...
    labels: list[Any]  # of the groups
    by: list[str] = field(default_factory=list)  # the columns that define them, if any
    restricted: bool = False

    @property
    def sizes(self) -> Array:
        return np.bincount(self.group, self.weight > 0, len(self.labels))

    def shares(self) -> Array:
        """The weights, scaled to add up to 1 in each group."""
        return self.weight / np.bincount(self.group, self.weight)[self.group]


def is_rate(study: Study, family: Family) -> bool:
    """In a Poisson model an offset is the logarithm of the follow-up, however it was given."""
    return family is POISSON and study.offset is not None


def averaging(study: Study, family: Family, weight: Array) -> tuple[Array, Array | None]:
    """Each row's weight and offset. A rate is at one unit of time, and weighted by follow-up."""
    if study.offset is not None and is_rate(study, family):
        return weight * np.exp(study.offset), None
    return weight, study.offset


def glm_averages(
    study: Study, family: Family, coef: Array, scenarios: Scenarios, population: Population
) -> tuple[Array, Array]:
    """`averages` for a GLM. With follow-up they are rates: expected events over person-time."""
    weight, offset = averaging(study, family, population.weight)

    def response(eta: Array) -> tuple[Array, Array]:
        mean = family.mean(eta if offset is None else eta + offset)
        return mean, family.variance(mean)

    return averages(study.exog, coef, response, scenarios, replace(population, weight=weight))


def averages(
    exog: DesignMatrix,
    coef: Array,
    response: Response,
    scenarios: Scenarios,
    population: Population,
) -> tuple[Array, Array]:
    """Return sum w mu(x(a)'b) / sum w (groups x values), and its gradient (groups x values x p).

    x(a) is a row with the variable set to a, and b is in the user's units. `response` is called
    once for each value, in their order.
    """
    changed, pattern, group = scenarios.columns, scenarios.pattern, population.group
    shape = len(population.labels), len(scenarios.values)
    share = population.shares()
    fixed_coef = coef.copy()
    fixed_coef[changed] = 0
    fixed_part = exog.apply(lambda x: x @ fixed_coef)
    cell = group * len(scenarios.patterns) + pattern
    means = np.empty(shape)
    gradient = np.empty((*shape, exog.p))
    batch = min(max(BATCH_CELLS // exog.n, 1), shape[1])
    slopes = np.empty((batch, exog.n))
    for start in range(0, shape[1], batch):
        rebuilt = scenarios.rebuilt(scenarios.values[start : start + batch])
        rebuilt_sums = np.empty((shape[0], len(rebuilt), len(changed)))
        for k, columns in enumerate(rebuilt):
            mean, slope = response(fixed_part + (columns @ coef[changed])[pattern])
            np.multiply(share, slope, out=slopes[k])
            means[:, start + k] = _totals(share * mean, group, shape[0])
            by_cell = _totals(slopes[k], cell, shape[0] * len(columns))
            rebuilt_sums[:, k] = by_cell.reshape(shape[0], -1) @ columns
        sums = exog.sum(partial(_group_sums, shape[0]), slopes[: len(rebuilt)], group)
        sums[:, :, changed] = rebuilt_sums
        gradient[:, start : start + batch] = sums
    return means, gradient


def _totals(values: Array, codes: Array, count: int) -> Array:
    return np.bincount(codes, values, count) if count > 1 else values.sum(keepdims=True)


def _group_sums(groups: int, x: Block, weights: Array, group: Array) -> Array:
    """Return ``weights @ x`` within each group: groups x k x p."""
    if groups == 1:
        return (weights @ x)[None]
    if groups <= FEW_GROUPS:
        return np.array([(weights * (group == code)) @ x for code in range(groups)])
    members = (np.flatnonzero(group == code) for code in range(groups))
    return np.array([weights[:, rows] @ x[rows] for rows in members])


def with_changes(each: Array) -> Array:
    """Stack groups x values x ... as `Means` has them: each group's values, then their changes."""
    identity = np.eye(each.shape[1])
    rows = np.vstack([identity, identity[1:] - identity[0]])
    return np.concatenate([product(rows, group) for group in each])


def on_link_scale(
    inference: Inference, scale: Scale, means: Array, gradient: Array, pilot: Array
) -> Inference:
    """The inference that `Means` holds, from `averages` at the pilot's coefficients."""
    links = scale.link(means)
    slopes = gradient / scale.slope(means)[:, :, None]
    return linearised(inference, with_changes(links), with_changes(slopes), pilot)


@dataclass(frozen=True, kw_only=True)
class Means:
    """Standardised means, ready to be pooled or compared. Nothing here belongs to a single row.

    The inference is for each group in turn: the links of its K means, then the K - 1 changes in
    the link from the first value.
    """

    inference: Inference
    scale: Scale
    variable: str
    values: list[Any]
    is_amount: bool
    by: list[str]
    groups: list[Any]
    sizes: Array  # the rows in each group
    restricted: bool
    #: The coefficients that let the variable's effect differ between the groups.
    interactions: int
    kind: str  # names the rows of the frame: "risk" or "mean"
    title: str  # what they are, in words: "Risk", "Rate" or "Mean"
    bounds: tuple[float, float]  # of a possible mean
    notes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        inference: Inference,
        scale: Scale,
        scenarios: Scenarios,
        population: Population,
        **description: Any,
    ) -> Means:
        """The description is ``kind``, ``title``, ``bounds`` and any ``notes``."""
        modifiers = set(population.by) - {scenarios.variable}
        shared = [set(columns_reading(scenarios.design, name)) for name in modifiers]
        return cls(
            inference=inference,
            scale=scale,
            variable=scenarios.variable,
            values=scenarios.values,
            is_amount=scenarios.is_amount,
            by=population.by,
            groups=population.labels,
            sizes=population.sizes,
            restricted=population.restricted,
            interactions=len(set().union(*shared)) if all(shared) else 0,
            **description,
        )

    @property
    def _positions(self) -> tuple[Array, Array]:
        """Where the inference has the links (groups x K), and the changes (groups x K - 1)."""
        count = len(self.values)
        rows = np.arange(len(self.groups) * (2 * count - 1)).reshape(len(self.groups), -1)
        return rows[:, :count], rows[:, count:]

    @property
    def estimates(self) -> Array:
        """Groups x values."""
        return self.scale.mean(self.inference.coefficients.estimate[self._positions[0]])

    @property
    def impossible(self) -> Array:
        """The estimates outside the bounds, as a Gaussian or Poisson model of a risk can give."""
        return (self.estimates < self.bounds[0]) | (self.estimates > self.bounds[1])

    @property
    def estimable(self) -> Array:
        """Groups x the rows of `table`: false where the interval is open at both ends."""
        links, changes = self._positions
        return self.inference.coefficients.estimable[np.hstack([links, changes, changes])]

    def table(self, alpha: float) -> Array:
        """Groups x rows x (estimate, lower, upper, p): means, then differences, then ratios."""
        curves = self.inference.coefficients[self._positions[0].ravel()]
        with np.errstate(over="ignore"):
            limits = self.scale.mean(curves.limits(alpha))
        limits = np.where(self.impossible.reshape(-1, 1), limits, limits.clip(*self.bounds))
        parts = [np.column_stack([self.estimates.ravel(), limits, np.full(len(curves), np.nan)])]
        if len(self.values) > 1:
            parts += self._comparisons(alpha)
        return np.concatenate([part.reshape(len(self.groups), -1, 4) for part in parts], axis=1)

    def _pairs(self) -> Pairs:
        links, changes = self._positions
        mean = links[:, 1:].ravel()
        reference = np.repeat(links[:, 0], changes.shape[1])
        curves = self.inference.coefficients
        correlation = rescaled(self.inference.cov, np.ones(len(curves)))
        # A lopsided contrast is not quite the sum of its parts, but the table has to add up.
        gap = curves.estimate[mean] - curves.estimate[reference]
        return Pairs(
            scale=self.scale,
            mean=curves[mean],
            reference=curves[reference],
            change=recentred(curves[changes.ravel()], gap),
            correlation=correlation[[mean, reference], changes.ravel()],
        )

    def _comparisons(self, alpha: float) -> list[Array]:
        pairs = self._pairs()
        mean = self.scale.mean(pairs.mean.estimate)
        reference = self.scale.mean(pairs.reference.estimate)
        # Two values that the model does not tell apart leave nothing to test.
        pvalue = np.where(pairs.change.se > 0, pairs.change.pvalues(), np.nan)
        span = self.bounds[1] - self.bounds[0]
        estimate = mean - reference
        lower, upper = pairs.limits(combining.difference, 0, alpha)
        lower = np.minimum(lower.clip(min=-span), estimate)
        upper = np.maximum(upper.clip(max=span), estimate)
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios = [mean / reference, *pairs.limits(combining.ratio, 1, alpha), pvalue]
        return [
            np.column_stack([estimate, lower, upper, pvalue]),
            np.where((mean > 0) & (reference > 0), ratios, np.nan).T,
        ]

    def interaction(self, measure: str) -> tuple[float, int, float]:
        """Test that every group has the same ``"difference"``, or ``"ratio"``: chi2, df and p.

        With h the identity or the logarithm, h(mean) - h(reference) is linearised at the estimates.
        """
        means = self.estimates
        links, changes = self._positions
        if not self.interactions or not changes[1:].size:
            return np.nan, 0, np.nan
        if measure == "ratio" and means.min() <= 0:
            return np.nan, 0, np.nan
        shown = np.log(means) if measure == "ratio" else means
        slope = self.scale.slope(means) / (means if measure == "ratio" else 1)
        curves = self.inference.coefficients
        jacobian = np.zeros((*changes.shape, len(curves)))
        group, value = np.indices(changes.shape)
        jacobian[group, value, changes] = slope[:, 1:]
        jacobian[group, value, links[:, :1]] = slope[:, 1:] - slope[:, :1]
        effect = shown[:, 1:] - shown[:, :1]
        matrix = (jacobian[1:] - jacobian[0]).reshape(-1, len(curves))
        gap = (effect[1:] - effect[0]).ravel()
        # A grid has more comparisons than the model has coefficients for. The rest are echoes.
        sizes, vectors = np.linalg.eigh(matrix @ self.inference.cov @ matrix.T)
        kept = vectors[:, sizes > RANK_TOL * sizes[-1]][:, -self.interactions :].T
        if not len(kept):
            return np.nan, 0, np.nan
        around = curves.estimate.copy()
        around[changes] = around[links[:, 1:]] - around[links[:, :1]]
        statistic, df = self.inference.joint(kept @ matrix, kept @ (matrix @ around - gap))
        return statistic, df, float(chdtrc(df, statistic))
