"""Predictions for the fitted rows, or for new ones."""

import warnings
from typing import Any

import pandas as pd

from .._inputs import new_rows
from ..exceptions import PredictionWarning
from .fitted import FittedResults


class Prediction(FittedResults):
    """Results that predict."""

    def predict(
        self,
        exog: Any = None,
        transform: bool = True,
        which: str = "mean",
        *,
        shrunk: bool = False,
        offset: Any = None,
        exposure: Any = None,
    ) -> Any:
        """Return the mean outcome at each row's covariates: for a binary outcome, its risk.

        To compare groups, use `standardize` rather than averaging these.

        Parameters
        ----------
        exog : DataFrame, dict or array_like, optional
            New rows; by default those used in the fit. No surrogate is needed. A frame's columns
            are matched by name, and a row that lacks a covariate gets NaN.
        transform : bool
            Whether to pass `exog` through the model's formula, if it has one.
        which : {"mean", "linear"}
            Means, or the linear predictor.
        shrunk : bool
            Whether to use `predict_params` in place of `params`. With many covariates they rank
            patients far better, but they keep some of the surrogate's bias.
        offset, exposure : float or array_like, optional
            As in statsmodels: the fitted rows keep their own, and new rows have none by default.

        Returns
        -------
        Series or ndarray
            A Series if the rows have labels.

        Warns
        -----
        PredictionWarning
            If `shrunk` is false and much of the spread of the predictions would be noise.
        """
        if self._estimates.noisy and not shrunk:
            warnings.warn(
                "There are so many coefficients for these charts that much of the spread of these "
                "predictions is noise. For risk scores, use predict(shrunk=True). For a group's "
                "risk, use standardize().",
                PredictionWarning,
                stacklevel=2,
            )
        if exog is None:
            index = self.model._row_labels
        else:
            exog, index = new_rows.labelled(exog, self._labels)
        coef = self._estimates.shrunk if shrunk else self._curves.estimate
        values = self.model.predict(coef, exog, which, transform, offset=offset, exposure=exposure)
        return values if index is None else pd.Series(values, index)
