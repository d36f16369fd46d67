"""The fitted values of a generalised linear model, under statsmodels' names."""

from typing import Any

from .prediction import Prediction


class FittedValues(Prediction):
    """Logit and GLM give ``fittedvalues`` different meanings, and each is kept."""

    _fitted_scale = "mean"

    @property
    def fittedvalues(self) -> Any:
        """Each row's log odds for `SurrogateLogit`, as in ``Logit``; else its mean, as in GLM."""
        return self.predict(which=self._fitted_scale)

    @property
    def mu(self) -> Any:
        """Each row's mean outcome, as from `predict`."""
        return self.predict()
