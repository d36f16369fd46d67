"""The log-likelihood of the pseudo-outcome, which statsmodels' interface asks of a model."""

from .._equations.glm import GLM, pseudo_outcome
from .._estimation.fit import Fit
from .._typing import Array


class PseudoLikelihood:
    """In the user's units."""

    def __init__(self, fit: Fit) -> None:
        self._study, self._family = fit.study, fit.equation.family
        self._regression = GLM(self._family).regression(fit.study)
        self._scaling = fit.study.exog.scaling
        self._outcome = pseudo_outcome(fit.study, fit.nuisance.imputation.mean, fit.nuisance.prob)

    def _mean(self, params: Array) -> Array:
        return self._regression.mean(self._scaling.from_raw(params))

    def value(self, params: Array) -> float:
        study = self._study
        eta = study.exog.dot(self._scaling.from_raw(params))
        eta += 0 if study.offset is None else study.offset
        return -float(study.weighted(self._family.loss_and_mean(eta, self._outcome)[0]).sum())

    def score(self, params: Array) -> Array:
        residual = self._study.weighted(self._outcome - self._mean(params))
        return self._scaling.sums_to_raw(self._study.exog.column_sums(residual))

    def hessian(self, params: Array) -> Array:
        curvature = self._study.weighted(self._family.variance(self._mean(params)))
        gram = self._study.exog.gram(curvature, exact=True)
        return -self._scaling.sums_to_raw(self._scaling.sums_to_raw(gram).T)
