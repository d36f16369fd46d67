"""A term's estimate as an untestable assumption is varied, and where its conclusion tips."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
from scipy.optimize import brentq

from .._inference.curves import Curves, critical
from .._typing import Array
from .untestable import Assumption

#: How the exposed and the unexposed move as a scenario's value rises. It is that of those at +1.
DIRECTIONS = {"overall": (1, 1), "exposed": (1, 0), "unexposed": (0, 1), "opposite": (1, -1)}
#: Which part of the interval is at no effect when z is this multiple of its critical value.
CROSSINGS = {"ci_lower": 1, "coef": 0, "ci_upper": -1}
TENTHS = np.arange(11) / 10
SAME_VALUE = 1e-9
TIPPING_TOL = 1e-3  # of the way to 0 or 1, which is finer than is printed


@dataclass(frozen=True, kw_only=True)
class Point:
    """The term under one version of the assumption."""

    scenario: str
    value: float  # the mean probability in the group that the scenario follows
    exposed: float  # and in each group; NaN if the assumption is about none of its rows
    unexposed: float
    curve: Curves
    is_assumed: bool = False
    crossing: str | None = None  # of `CROSSINGS`, at a tipping point


@dataclass(frozen=True, kw_only=True)
class Variation:
    """Nothing here belongs to a single row."""

    assumption: str
    counts: tuple[int, int]  # the exposed and the unexposed rows that it is about
    points: list[Point]  # by scenario, and then by value
    tipping: list[Point]  # the nearest to the assumed value first
    cut_short: bool  # whether the data ruled out some of the values

    @property
    def fitted(self) -> Point:
        return next(point for point in self.points if point.is_assumed)


def vary(assumption: Assumption, exposed: Array, values: Array | None, alpha: float) -> Variation:
    """Follow each scenario from the assumed value down, and then up."""
    in_exposed = int(np.count_nonzero(assumption.rows & exposed))
    in_unexposed = int(np.count_nonzero(assumption.rows & ~exposed))
    names = assumption.scenarios if in_exposed and in_unexposed else ["overall"]
    points: list[Point] = []
    tipping: list[Point] = []
    cut_short = False
    for name in names:
        scenario = _Scenario(assumption, exposed, name)
        wanted = scenario.default_values() if values is None else values
        found = [scenario.fitted]
        for sign in -1, 1:
            shares = scenario.shares(wanted, sign)
            reached = list(scenario.walk(sign, shares, alpha))
            on_grid = [point for point in reached if point.crossing is None]
            found += on_grid
            tipping += [point for point in reached if point.crossing is not None]
            cut_short |= len(on_grid) < len(shares)
        points += sorted(found, key=lambda point: point.value)

    def distance(point: Point) -> float:
        start = scenario.fitted
        return np.nansum(np.abs([point.exposed - start.exposed, point.unexposed - start.unexposed]))

    return Variation(
        assumption=assumption.name,
        counts=(in_exposed, in_unexposed),
        points=points,
        tipping=sorted(tipping, key=distance),
        cut_short=cut_short,
    )


class _Scenario:
    def __init__(self, assumption: Assumption, exposed: Array, name: str) -> None:
        self._assumption = assumption
        self._exposed = exposed
        self._name = name
        self._weights = assumption.weights
        self._direction = np.where(exposed, *DIRECTIONS[name])
        self.fitted = self._point(1, 0.0, assumption.curve)

    def default_values(self) -> Array:
        lowest = self._assumption.lowest * self.fitted.value
        return np.append(lowest, TENTHS[lowest + SAME_VALUE < TENTHS])

    def shares(self, values: Array, sign: int) -> Array:
        """How far each value on one side of the assumed one lies on the way to 0 or 1."""
        start = self.fitted.value
        beyond = values[sign * (values - start) > SAME_VALUE]
        return np.unique((beyond - start) / ((sign > 0) - start))

    def walk(self, sign: int, shares: Array, alpha: float) -> Iterator[Point]:
        """The points at these shares, as far as the data allow, and the crossings among them."""
        if not len(shares):
            return
        path = cache(self._assumption.path(sign * self._direction))

        def curve(share: float) -> Curves:
            found = self._assumption.curve if share == 0 else path(share)
            assert found is not None, "what lies between two possible values is possible"
            return found

        def gap(share: float, level: float) -> float:
            return float(curve(share).z()[0] - level)

        levels = {name: side * critical(alpha) for name, side in CROSSINGS.items()}
        for near, far in pairwise([0.0, *shares.tolist()]):
            if path(far) is None:
                return
            yield self._point(sign, far, curve(far))
            for name, level in list(levels.items()):
                if gap(near, level) * gap(far, level) < 0:
                    root = brentq(gap, near, far, args=(level,), xtol=TIPPING_TOL)
                    yield self._point(sign, root, curve(root), name)
                    del levels[name]

    def _point(self, sign: int, share: float, curve: Curves, crossing: str | None = None) -> Point:
        prob = self._assumption.moved(sign * self._direction, share)

        def mean(group: Array) -> float:
            rows = self._assumption.rows & group
            if not rows.any():
                return np.nan
            # Rounded, so that a value of 0.7 can be looked up as 0.7.
            return round(float(np.average(prob[rows], weights=self._weights[rows])), 10)

        return Point(
            scenario=self._name,
            value=mean(self._direction > 0),
            exposed=mean(self._exposed),
            unexposed=mean(~self._exposed),
            curve=curve,
            is_assumed=share == 0 and crossing is None,
            crossing=crossing,
        )
