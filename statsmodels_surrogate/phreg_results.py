"""The results of Cox's model."""

from __future__ import annotations

from typing import Any

from ._interface.bias import BiasAnalyses
from ._interface.diagnostics import Diagnostics
from ._interface.persistence import Persistence
from ._interface.planning import ResultsPlanning
from ._interface.prediction import Prediction


class SurrogatePHRegResults(BiasAnalyses, Diagnostics, Prediction, ResultsPlanning, Persistence):
    """A fitted `SurrogatePHReg`, whose `params` are log hazard ratios.

    Its attributes, tables, tests and plots are those of `SurrogateGLMResults`.
    """

    def predict(  # type: ignore[override]
        self,
        exog: Any = None,
        transform: bool = True,
        pred_type: str = "lhr",
        *,
        shrunk: bool = False,
    ) -> Any:
        """Return each row's log hazard ratio, or hazard ratio, against a row of zeros.

        For risks by a given time, use `standardize`.

        Parameters
        ----------
        exog, transform, shrunk
            As for `SurrogateGLMResults.predict`.
        pred_type : {"lhr", "hr"}
            As in ``PHReg``: the linear predictor, or its exponential.

        Returns
        -------
        Series or ndarray
            A Series if the rows have labels.
        """
        return super().predict(exog, transform, pred_type, shrunk=shrunk)
