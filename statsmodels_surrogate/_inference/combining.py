"""The difference and the ratio of two means, from curves on the scale of their link."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from .._equations.families import BINOMIAL
from .._typing import Array
from .curves import AT_95, Curves, arm_at, critical

#: Points on the edge of a confidence region. They miss a limit by at most 0.03% of its arm.
ANGLES = np.linspace(0, 2 * np.pi, 128, endpoint=False)
#: Stands for an open end of the anchor, so that adding an open change gives no NaN. On the
#: logit scale it is a risk of 1e-13, which can still be told from 0 and from 1.
FARTHEST = 30.0
#: The same without a link, as a multiple of the estimates: beyond, rounding hides a change.
FARTHEST_MULTIPLE = 1e8
UNBOUNDED = np.exp(FARTHEST - 10)  # a difference of rates that only an open end can give


@dataclass(frozen=True, kw_only=True)
class Scale:
    """The scale on which a mean's estimate is nearly normal."""

    link: Callable[[Array], Array]
    mean: Callable[[Array], Array]  # its inverse, which takes infinite limits to the range's ends
    slope: Callable[[Array], Array]  # of the inverse, as a function of the mean


LOGIT = Scale(link=logit, mean=expit, slope=BINOMIAL.variance)
LOG = Scale(link=np.log, mean=np.exp, slope=np.asarray)
IDENTITY = Scale(link=np.asarray, mean=np.asarray, slope=np.ones_like)
SCALES = {"Binomial": LOGIT, "Poisson": LOG, "Gaussian": IDENTITY}


def difference(mean: Array, reference: Array) -> Array:
    return mean - reference


def ratio(mean: Array, reference: Array) -> Array:
    """Once the reference has reached 0, the ratio stays at the end to which it was heading."""
    beyond = np.where(mean > reference, np.inf, 0)
    return np.where(reference > 0, np.maximum(mean, 0) / reference, beyond)


@dataclass(frozen=True, kw_only=True)
class Pairs:
    """k means, each with a reference, on the link's scale.

    Their difference or ratio is a function of the change in the link and of either mean, the
    anchor. Its limits are its extremes over the ellipse of radius z, with each axis bent to
    follow its own curve. The function is null exactly where the change is 0, so both intervals
    agree with the change's p-value. Recovering a variance from each mean's own limits (MOVER)
    lacks that property, and leaves a gap between two means that are nearly the same.
    """

    scale: Scale
    mean: Curves
    reference: Curves
    change: Curves  # of mean - reference
    correlation: Array  # 2 x k: the change's with the mean, and with the reference

    def limits(
        self, function: Callable[[Array, Array], Array], null: float, alpha: float
    ) -> tuple[Array, Array]:
        """The limits of ``function(mean, reference)``, which is ``null`` where they are equal."""
        with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
            on_edge = function(*map(self.scale.mean, self._edge(critical(alpha))))
            mean = self.scale.mean(self.mean.limits(alpha))
            reference = self.scale.mean(self.reference.limits(alpha))
            least = function(mean[:, 0], reference[:, 1])
            most = function(mean[:, 1], reference[:, 0])
        if self.scale == LOG:
            is_open = np.isinf(_width(self.mean) + _width(self.reference))[:, None]
            endless = is_open & (np.abs(on_edge) > UNBOUNDED)
            on_edge = np.where(endless, np.copysign(np.inf, on_edge), on_edge)
        lower = np.fmin.reduce(on_edge, axis=1)
        upper = np.fmax.reduce(on_edge, axis=1)
        # An open change need not carry a mean past its own limits, unless the test says so.
        lower = np.where((least < null) == (lower < null), np.fmax(lower, least), lower)
        upper = np.where((most > null) == (upper > null), np.fmin(upper, most), upper)
        return lower, upper

    @property
    def _farthest(self) -> Array | float:
        if self.scale != IDENTITY:
            return FARTHEST
        size = np.abs(self.mean.estimate) + np.abs(self.reference.estimate) + self.change.se
        return FARTHEST_MULTIPLE * size[:, None]

    def _edge(self, z: float) -> tuple[Array, Array]:
        """The links of the mean and of the reference (k x points) round the region's edge."""
        # The anchor is the better known of the two, since the change carries the other's shape.
        on_mean = (_width(self.mean) < _width(self.reference))[:, None]
        rho = np.where(on_mean, self.correlation[0, :, None], self.correlation[1, :, None])
        rho = rho.clip(-1, 1)
        anchor_z = z * (rho * np.cos(ANGLES) + np.sqrt(1 - rho**2) * np.sin(ANGLES))
        change = _at(self.change, np.broadcast_to(z * np.cos(ANGLES), anchor_z.shape))
        anchor = np.where(on_mean, _at(self.mean, anchor_z), _at(self.reference, anchor_z))
        # An open edge leaps past the anchor at which a difference of risks is greatest, where
        # the two links lie either side of 0. So take the point of each chord nearest to that.
        opposite = np.roll(anchor[:, ::-1], 1, axis=1)  # at minus the angle, with the same change
        peak = np.where(on_mean, change, -change) / 2
        peak = peak.clip(np.minimum(anchor, opposite), np.maximum(anchor, opposite))
        anchor = np.hstack([anchor, np.where(np.isinf(anchor), peak, anchor)])
        change = np.hstack([change, change])
        anchor = np.where(np.isinf(anchor), np.copysign(self._farthest, anchor), anchor)
        mean = np.where(on_mean, anchor, anchor + change)
        reference = np.where(on_mean, anchor - change, anchor)
        return mean, reference


def _width(curves: Curves) -> Array:
    return curves.below[:, AT_95] + curves.above[:, AT_95]


def _at(curves: Curves, z: Array) -> Array:
    """Each curve's limit at signed levels (k x m): the lower limit where z is negative."""
    arms = np.where((z < 0)[:, :, None], curves.below[:, None], curves.above[:, None])
    length = arm_at(arms.reshape(z.size, -1), np.abs(z).ravel()).reshape(z.shape)
    return curves.estimate[:, None] + np.copysign(length, z)
