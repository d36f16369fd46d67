"""Confidence curves: the estimate, every interval and the p-value of a contrast, as one object."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from .._typing import Array

Z95 = float(ndtri(0.975))
#: The values of z at which limits are kept. Those of 90%, 95% and 99% intervals are exact.
LEVELS = np.array(
    [0, 0.3, 0.7, 1, 1.3, ndtri(0.95), Z95, 2.25, ndtri(0.995), 3, 3.5, 4, 5, 6, 8, 12, 20]
)
AT_95 = int(np.flatnonzero(LEVELS == Z95)[0])


def critical(alpha: float) -> float:
    return float(-ndtri(alpha / 2))


def two_sided(z: Array) -> Array:
    return 2 * ndtr(-np.abs(z))


@dataclass(frozen=True, kw_only=True)
class Curves:
    """For each of k contrasts, how far its limits lie from its estimate at each of the `LEVELS`.

    An arm rises with z, and is infinite from the level at which the data no longer bound it.
    """

    estimate: Array  # k
    below: Array  # k x levels
    above: Array  # k x levels
    one_step: Array  # k: the linear estimate, before any correction for thin data
    se: Array  # k: its standard error
    thinness: Array  # k: 0 where the Wald limits stand, up to 1 where the tilt's replace them

    @classmethod
    def wald(cls, estimate: Array, se: Array) -> Curves:
        arm = np.outer(se, LEVELS)
        zeros = np.zeros(len(se))
        return cls(
            estimate=estimate, below=arm, above=arm, one_step=estimate, se=se, thinness=zeros
        )

    @classmethod
    def joined(cls, parts: Sequence[Curves]) -> Curves:
        names = [field.name for field in fields(cls)]
        return cls(**{name: np.concatenate([getattr(p, name) for p in parts]) for name in names})

    def __getitem__(self, which: Any) -> Curves:
        return Curves(**{field.name: getattr(self, field.name)[which] for field in fields(self)})

    def __len__(self) -> int:
        return len(self.estimate)

    def times(self, factor: Array) -> Curves:
        """The curves of the contrasts multiplied by non-zero numbers."""
        size = np.abs(factor)
        positive = (factor > 0)[:, None]
        return Curves(
            estimate=self.estimate * factor,
            below=np.where(positive, self.below, self.above) * size[:, None],
            above=np.where(positive, self.above, self.below) * size[:, None],
            one_step=self.one_step * factor,
            se=self.se * size,
            thinness=self.thinness,
        )

    def plus(self, shift: Array | float) -> Curves:
        return replace(self, estimate=self.estimate + shift, one_step=self.one_step + shift)

    def not_estimable(self, which: Array) -> Curves:
        """Open both arms of the marked contrasts at every level, so that p = 1."""
        opened = which[:, None] & (LEVELS > 0)
        below, above = np.where(opened, np.inf, [self.below, self.above])
        return replace(self, below=below, above=above)

    @cached_property
    def estimable(self) -> Array:
        """False where the 95% interval is open at both ends."""
        return ~(np.isinf(self.below[:, AT_95]) & np.isinf(self.above[:, AT_95]))

    @cached_property
    def bse(self) -> Array:
        """The one-step's standard error, or that implied by the 95% interval if it is larger.

        What is not estimable gets at least its own size, so that estimate / bse suggests nothing.
        """
        arms = np.array([self.below[:, AT_95], self.above[:, AT_95]])
        closed = np.isfinite(arms)
        implied = np.where(closed, arms, 0).sum(axis=0) / np.maximum(closed.sum(axis=0), 1) / Z95
        return np.maximum(self.se, np.where(self.estimable, implied, np.abs(self.estimate)))

    def limits(self, alpha: float) -> Array:
        """The lower and upper limits (k x 2) of the 1 - alpha intervals."""
        arms = np.concatenate([self.below, self.above])
        below, above = arm_at(arms, np.full(len(arms), critical(alpha))).reshape(2, -1)
        return np.array([self.estimate - below, self.estimate + above]).T

    def z(self, null: Array | float = 0.0) -> Array:
        """The level at which each interval reaches the null value, with the estimate's sign."""
        distance = self.estimate - null
        arms = np.where((distance > 0)[:, None], self.below, self.above)
        return np.sign(distance) * _level_at(arms, np.abs(distance)) + 0.0  # no negative zero

    def pvalues(self, null: Array | float = 0.0) -> Array:
        return two_sided(self.z(null))


def _segment(arms: Array, start: Array) -> tuple[Array, Array, Array, Array]:
    """Each arm's length at the two ends of a segment, and the levels there."""
    rows = np.arange(len(arms))
    return arms[rows, start], arms[rows, start + 1], LEVELS[start], LEVELS[start + 1]


def arm_at(arms: Array, z: Array) -> Array:
    """Interpolate each arm at its own z: linearly, or along a hyperbola to an infinite end."""
    start = LEVELS[1:-1].searchsorted(z - 1e-12)
    near, far, z_near, z_far = _segment(arms, start)
    share = (z - z_near) / (z_far - z_near)
    with np.errstate(invalid="ignore", divide="ignore"):
        opening = np.where((near > 0) & (share < 1 - 1e-9), near / (1 - share), np.inf)
        return np.where(np.isinf(far), opening, near + share * (far - near))


def _level_at(arms: Array, distance: Array) -> Array:
    """The inverse of `arm_at`."""
    start = (arms[:, 1:-1] < distance[:, None]).sum(axis=1)
    near, far, z_near, z_far = _segment(arms, start)
    with np.errstate(invalid="ignore", divide="ignore"):
        opening = np.where(near > 0, 1 - near / distance, 0)
        share = np.where(np.isinf(far), opening, (distance - near) / (far - near))
    return z_near + share * (z_far - z_near)
