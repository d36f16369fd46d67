"""Predictions with their intervals, with the members of statsmodels' prediction results."""

from typing import Any

import numpy as np
import pandas as pd

from .._inference.combining import Scale
from .._inference.curves import Curves
from .._inputs import options
from .._typing import Array
from ..exceptions import InputError

LOGIT_COLUMNS = ["predicted", "se", "ci_lower", "ci_upper"]
GLM_COLUMNS = ["mean", "mean_se", "mean_ci_lower", "mean_ci_upper"]


class PredictionResults:
    """Each row's expected outcome, with its interval. Returned by ``results.get_prediction``.

    Attributes
    ----------
    predicted, predicted_mean : ndarray
        What ``predict`` gives.
    se, se_mean : ndarray
        Standard errors by the delta method. The intervals do not come from them.
    var_pred, var_pred_mean : ndarray
        Their squares.
    row_labels : Index or None
        The index of `summary_frame`.
    """

    def __init__(
        self,
        curves: Curves,
        position: Array,
        offset: Array | float,
        scale: Scale,
        row_labels: Any,
        columns: list[str],
    ) -> None:
        self._curves, self._position, self._offset, self._scale = curves, position, offset, scale
        self._columns, self.row_labels = columns, row_labels
        self.predicted = self.predicted_mean = self._mean(curves.estimate)
        self.se = self.se_mean = scale.slope(self.predicted) * self._by_row(curves.bse)
        self.var_pred = self.var_pred_mean = self.se**2

    def _by_row(self, values: Array) -> Array:
        return np.append(values, np.nan)[self._position]

    def _mean(self, linear: Array) -> Array:
        with np.errstate(over="ignore"):
            return self._scale.mean(self._by_row(linear) + self._offset)

    def conf_int(self, method: str = "endpoint", alpha: float = 0.05, obs: bool = False) -> Array:
        """Return the lower and upper limits of each row's ``1 - alpha`` interval, as two columns.

        They are the limits of the linear predictor, transformed: ``method="endpoint"``. There is
        no interval for a new observation, so `obs` must be false.
        """
        if method != "endpoint":
            raise InputError(
                f"method={method!r} is not supported: the limits always come from the linear "
                "predictor's. For another level, write conf_int(alpha=0.1)."
            )
        if obs:
            raise InputError("obs=True is not supported: only the outcome's mean is modelled.")
        lower, upper = self._curves.limits(options.fraction(alpha, "alpha")).T
        return np.column_stack([self._mean(lower), self._mean(upper)])

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return the prediction, its standard error and its limits, named as in statsmodels.

        The columns are ``predicted``, ``se``, ``ci_lower`` and ``ci_upper``, as for ``Logit``. For
        a `SurrogateGLM` without ``which``, they are ``mean``, ``mean_se``, ``mean_ci_lower`` and
        ``mean_ci_upper``, as for ``GLM``.
        """
        table = np.column_stack([self.predicted, self.se, self.conf_int(alpha=alpha)])
        return pd.DataFrame(table, self.row_labels, self._columns)
