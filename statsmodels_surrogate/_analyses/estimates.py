"""All that results keep of a fit: its inference, and a few figures that go with it."""

from dataclasses import dataclass

import numpy as np

from .._estimation.fit import Fit
from .._estimation.separation import charts_are_separated
from .._inference.evaluation import evaluate
from .._inference.inference import Inference
from .._typing import Array

#: Predictions are noisy when their error adds this share to the outcome's own variance (half a
#: logit, at a risk of 25%), and is also this share of their spread.
NOISE_OF_OUTCOME, NOISE_OF_SPREAD = 0.05, 0.25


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
        study, k = fit.study, len(fit.study.names)
        evaluation = evaluate(fit)
        curves = evaluation.curves
        one_step = fit.covariance.blended(evaluation.sandwich_weight)
        widening = curves.bse / curves.se
        cov = one_step * np.outer(widening, widening)
        shrunk, noisy = _for_prediction(fit, one_step)
        separated = charts_are_separated(fit) or (
            study.fully_reviewed and not curves.estimable.all()
        )
        return cls(
            inference=Inference(coefficients=curves[:k], cov=(cov + cov.T)[:k, :k] / 2),
            shrunk=shrunk[:k],
            equivalent_reviews=(study.exog.n * evaluation.full_review_variance / curves.bse**2)[:k],
            noisy=noisy,
            separated=bool(separated),
            converged=fit.converged,
        )


def _for_prediction(fit: Fit, cov: Array) -> tuple[Array, bool]:
    """The step shrunk towards the pilot by James and Stein's factor, and whether that is needed.

    With many covariates the step is mostly noise: unbiased, but a poor predictor.
    """
    study, pilot, scaling = fit.study, fit.pilot, fit.study.exog.scaling
    if study.fully_reviewed:
        return scaling.to_raw(pilot.coef + fit.step), False
    information = scaling.products_to_raw(pilot.information)
    noise = np.vdot(information, cov)
    factor = max(0.0, 1 - noise / max(fit.step @ pilot.information @ fit.step, 1e-300))

    slopes = (pilot.coef + fit.step) * ~scaling.flat
    spread = slopes @ pilot.information @ slopes
    rows = fit.subsample.rows
    variance = fit.nuisance.cohort_variance(pilot.mean, rows) + fit.nuisance.outcome_variance(rows)
    dispersion = variance.mean() / fit.equation.family.variance(pilot.mean[rows]).mean()
    noisy = noise > max(NOISE_OF_OUTCOME * study.exog.n * dispersion, NOISE_OF_SPREAD * spread)
    return scaling.to_raw(pilot.coef + factor * fit.step), bool(noisy)
