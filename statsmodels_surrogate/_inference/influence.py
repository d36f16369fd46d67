"""How a contrast's information is spread over the rows.

For a contrast c, a row's influence is u = c'H^-1 x: the estimate moves by u for each unit of the
row's residual. A chart's verdict moves it by g = w u / pi.
"""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from .._equations.equation import Subsample
from .._estimation.fit import Fit
from .._estimation.imputation import NORMAL_KURTOSIS
from .._matrix.design_matrix import DesignMatrix
from .._typing import Array, Block

#: Sampling noise gives a normal covariate an asymmetry of up to the first value.
ASYMMETRY_RAMP = 0.08, 0.95
TINY = 1e-30


@dataclass(frozen=True, kw_only=True)
class Moments:
    """Sums over the cohort, one for each contrast, with u in units of its model standard error."""

    cohort: Array  # u^2 w^2 (m - mu)^2: with ``charts`` it adds up to about 1
    charts: Array  # g^2 v pi
    full_review: Array  # u^2 w^2 v
    information: Array  # u^2 w V(mu)
    residual: Array  # u w (m - mu)
    skew: Array  # g^3 v pi
    absolute_skew: Array
    tails: Array  # g^4 v pi
    fourth_moment: Array  # of the score
    u2: Array  # (w u)^2
    u4: Array
    plain_u2: Array  # without the weights
    plain_u4: Array
    rows: Array  # N

    def __getitem__(self, which: Any) -> Moments:
        return Moments(**{field.name: getattr(self, field.name)[which] for field in fields(self)})

    @cached_property
    def total(self) -> Array:
        return self.cohort + self.charts + TINY

    @cached_property
    def df(self) -> Array:
        """Satterthwaite's degrees of freedom of the sandwich."""
        return 2 * self.total**2 / (self.fourth_moment + TINY)

    @cached_property
    def asymmetry(self) -> Array:
        """Near 0 for a normal covariate or an even split, and near 1 for a rare code.

        It is the larger of the squared skewness of g, as a share of the most that it could be, and
        1 - 3 / kurtosis of u.
        """
        skewed = (self.skew / (self.absolute_skew + TINY)) ** 2
        heavy_tailed = 1 - NORMAL_KURTOSIS * self.u2**2 / (self.rows * self.u4 + TINY)
        return np.maximum(skewed, heavy_tailed)

    @property
    def g_unit(self) -> Array:
        """The size of g on a chart that matters."""
        return np.sqrt((self.tails + TINY) / (self.charts + TINY))

    @property
    def u_unit(self) -> Array:
        """The size of u on a row that matters."""
        return np.sqrt((self.plain_u4 + TINY) / (self.plain_u2 + TINY))


class Rows:
    """Some rows of a fit, with the working models' values on them."""

    def __init__(self, fit: Fit, exog: DesignMatrix, rows: Array, count: Array) -> None:
        nuisance, weights = fit.nuisance, fit.study.weights
        self._fit, self._rows, self.count = fit, rows, count
        self.dtype = fit.study.exog.precision
        (piece,) = exog.parts.pieces
        self._x: Block = piece.astype(self.dtype, copy=False)
        self.weights = np.ones(len(rows)) if weights is None else weights[rows]
        self.gain = nuisance.gain(rows) * np.ones(len(rows))
        self.prob = nuisance.prob[rows]
        self.imputed = nuisance.imputation.mean[rows]
        self.fitted = fit.pilot.mean[rows]

    @classmethod
    def of(cls, fit: Fit, subsample: Subsample) -> Rows:
        return cls(fit, subsample.exog, subsample.rows, subsample.count)

    @classmethod
    def charts(cls, fit: Fit) -> Rows:
        study = fit.study
        return cls(fit, study.charts, study.rows, np.ones(len(study.rows)))

    def influence(self, directions: Array) -> Array:
        """Return u (rows x k), from each contrast's c'H^-1 (k x p)."""
        u = self._x @ np.ascontiguousarray(directions.T, self.dtype)
        drift = self._fit.pilot.drift(self._rows, self._fit.study.exog.scaling.from_raw(directions))
        return u if drift is None else u - drift.astype(self.dtype)

    @cached_property
    def _multipliers(self) -> list[dict[str, Array]]:
        """What u, its square, its cube and its fourth power are each summed against."""
        nuisance, rows, w = self._fit.nuisance, self._rows, self.weights
        outcome = nuisance.outcome_variance(rows)
        charts = outcome / self.prob
        g_over_u = self.gain / self.prob
        # The tilt moves verdicts and not times, so their noise is counted with the cohort.
        timing = nuisance.timing_variance(rows)
        return [
            {"residual": nuisance.weight(rows) * self.imputed - w * self.fitted},
            {
                "cohort": nuisance.cohort_variance(self._fit.pilot.mean, rows) + timing / self.prob,
                "charts": charts,
                "full_review": outcome + timing * (1 - 1 / self.prob),
                "information": w * self._fit.equation.family.variance(self.fitted),
                "u2": w**2,
                "plain_u2": np.ones(len(w)),
            },
            {"skew": charts * g_over_u},
            {
                "tails": charts * g_over_u**2,
                "fourth_moment": nuisance.fourth_moment(rows),
                "u4": w**4,
                "plain_u4": np.ones(len(w)),
            },
        ]

    def _residual_drift(self, directions: Array) -> Array | float:
        """What the drift takes from the sum of u w (m - mu), which the pilot makes about 0.

        It is taken at the time of a row's event, while mu builds up over all of its follow-up.
        """
        study, pilot = self._fit.study, self._fit.pilot
        if pilot.drift(self._rows[:1], directions[:1]) is None:
            return 0.0
        residual = study.weighted(self._fit.nuisance.imputation.mean - pilot.mean)
        return study.exog.scaling.from_raw(directions) @ pilot.drift_sums(residual[None])[0]

    @cached_property
    def _stacked(self) -> list[tuple[Array, Array]]:
        """The multipliers as matrices, scaled to stay within single precision's range."""
        stacked = []
        for multipliers in self._multipliers:
            matrix = np.array(list(multipliers.values())) * self.count
            sizes = np.abs(matrix).max(axis=1, keepdims=True) + 1e-300
            stacked.append(((matrix / sizes).astype(self.dtype), sizes))
        return stacked

    def moments(self, u: Array, directions: Array) -> Moments:
        def sums(power: int, values: Array) -> dict[str, Array]:
            matrix, sizes = self._stacked[power - 1]
            return dict(zip(self._multipliers[power - 1], (matrix @ values) * sizes, strict=True))

        square = u * u
        cube = square * u
        found = sums(1, u) | sums(2, square) | sums(3, cube)
        found["absolute_skew"] = sums(3, np.abs(cube, out=cube))["skew"]
        found |= sums(4, np.square(square, out=square))
        found["residual"] += self._residual_drift(directions)
        return Moments(**found, rows=np.full(u.shape[1], self.count.sum()))
