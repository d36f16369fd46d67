"""The results of the generalised linear models."""

from typing import Any

from ._interface import scoretest
from ._interface.bias import BiasAnalyses
from ._interface.diagnostics import Diagnostics
from ._interface.effects import Effects
from ._interface.fitted_values import FittedValues
from ._interface.margins import Marginals
from ._interface.persistence import Persistence
from ._interface.planning import ResultsPlanning
from ._report.predictions import LOGIT_COLUMNS
from ._report.scoretest import DecorrelatedScoreTest
from .exceptions import InputError


class SurrogateGLMResults(
    BiasAnalyses, Diagnostics, Effects, Marginals, FittedValues, ResultsPlanning, Persistence
):
    """A fitted `SurrogateGLM`.

    Values are Series and DataFrames if the model was built from a formula or from pandas objects,
    and arrays otherwise. Wherever a method takes ``terms``, they are names of columns
    (``"race[T.Black]"``), of formula terms (``"C(race)"``) or of the variables behind them.

    Attributes
    ----------
    params : Series or ndarray
        The coefficients: logarithms of ratios, or differences.
    predict_params : Series or ndarray
        The coefficients of ``predict(shrunk=True)``. They lean on the surrogate, and so are biased.
    nobs : int
        The rows used.
    nobs_reviewed : int
        The rows with an outcome.
    converged : bool
        Whether every solver converged.
    """


class SurrogateLogitResults(SurrogateGLMResults):
    """A fitted `SurrogateLogit`: `SurrogateGLMResults`, with `decorrelated_score_test` as well."""

    _prediction_columns = LOGIT_COLUMNS
    _fitted_scale = "linear"

    def decorrelated_score_test(
        self,
        terms: Any = None,
        augmentation: Any = "residual",
        *,
        penalty: float | None = None,
        g: Any = None,
        sensitivity: float | None = None,
        specificity: float | None = None,
    ) -> DecorrelatedScoreTest:
        """Test coefficients with the score test of Wang, Chen, Ning and Chen, for a chosen h.

        This is for studying the method. The tests in `summary` are more powerful.

        Parameters
        ----------
        terms : str or list of str, optional
            The coefficients to test, one at a time; by default all.
        augmentation : str, array_like or callable
            ``"none"``, ``"linear"``, ``"residual"``, ``"corrected"`` or ``"imputation"``. Or your
            own h, with a row for each row of data, or a function ``h(surrogate, exog)`` of the
            rows used that returns it. Redundant and constant columns are harmless.
        penalty : float, optional
            The lasso penalty on the mean loss, for standardised covariates. The default needs no
            cross-validation.
        g : str or list of str, optional
            The covariates that multiply the surrogate's residual in ``"residual"`` and
            ``"corrected"``; by default the decorrelated covariate under test.
        sensitivity, specificity : float, optional
            The flag's assumed accuracy, which ``"corrected"`` needs.

        Returns
        -------
        DecorrelatedScoreTest
        """
        data, accuracy = self.model._data, (sensitivity, specificity)
        if any(
            v is not None for v in (data.study.weights, data.study.offset, data.study.sensitivity)
        ):
            raise InputError(
                "These tests are for a model without weights, an offset or an assumed sensitivity. "
                "Use those of summary()."
            )
        return scoretest.decorrelated_score_test(self, terms, augmentation, penalty, g, accuracy)
