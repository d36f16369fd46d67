"""All that results keep of a fit: its inference, and a few figures that go with it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .._estimation.fit import Fit
from .._inference.curves import Curves
from .._inference.inference import Inference
from .._typing import Array
from .inversion import widen


@dataclass(frozen=True, kw_only=True)
class Estimates:
    """In the user's units. Nothing here belongs to a single row."""

    inference: Inference
    shrunk: Array  # coefficients for prediction
    equivalent_reviews: Array
    noisy: bool = False  # whether predictions from the estimates would be mostly noise
    separated: bool = False
    converged: bool = True
    #: Set for a file of format 1 alone: the estimates that were moved to an interval's midpoint.
    moved: Array | None = None

    @classmethod
    def of(cls, fit: Fit) -> Estimates:
        study, pilot, step, spread = fit.study, fit.pilot, fit.step, fit.covariance
        scaling = study.exog.scaling
        moves, gains = widen(fit, step, spread, fit.subsample.exog, fit.subsample.rows)
        cov = scaling.covariance_to_raw(spread.matrix) + np.diag(gains / scaling.scale**2)
        params = scaling.to_raw(pilot.coef + step) + moves / scaling.scale
        noise = np.vdot(pilot.information, spread.matrix)
        signal = max(step @ pilot.information @ step, 1e-300)
        factor = 1.0 if study.fully_reviewed else max(0.0, 1 - noise / signal)
        full = np.diag(scaling.covariance_to_raw(pilot.inverse))
        return cls(
            inference=Inference(coefficients=Curves.wald(params, np.sqrt(np.diag(cov))), cov=cov),
            shrunk=scaling.to_raw(pilot.coef + factor * step),
            equivalent_reviews=study.exog.n * full / np.diag(cov),
            converged=fit.converged,
        )
