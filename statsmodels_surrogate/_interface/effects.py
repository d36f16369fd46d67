"""Absolute risks, and the effects that are built from them."""

import warnings
from typing import Any

import numpy as np

from .._analyses import standardisation
from .._analyses.standardisation import Means
from .._equations.families import GAUSSIAN
from .._inference.combining import SCALES
from .._inputs import options
from .._inputs.scenarios import Scenarios
from .._report.standardised import IMPOSSIBLE, StandardizedMeans
from ..exceptions import PredictionWarning
from .fitted import FittedResults
from .population import population


class Effects(FittedResults):
    """What a generalised linear model implies for the cohort."""

    def standardize(
        self,
        variable: str,
        values: Any = None,
        *,
        by: Any = None,
        over: Any = None,
        alpha: float = 0.05,
    ) -> StandardizedMeans:
        """Estimate the risk, or the mean outcome, were everyone given each value of a variable.

        Every term that reads the variable follows it, splines and interactions included, and the
        other covariates stay as they are. The average uses the model's `weights`. With `exposure`
        it is a rate: the expected events for each unit of the cohort's follow-up.

        Parameters
        ----------
        variable : str
            A covariate: a column of the data that the formula reads, or a column of ``exog``.
        values : list, optional
            Up to 200 values, of which the first is the reference. By default every level; for a
            number with more than 10 values, round ones between its 5th and 95th percentiles.
        by : str, list of str or array_like, optional
            Columns, or a label for each row, that define subgroups. The effect is estimated in
            each on its own only if the formula has the interaction, as in ``drug * female``.
        over : array_like of bool or str, optional
            The rows to average over, such as the treated; by default all. Like `by`, it may not
            be defined by the outcome or a surrogate.
        alpha : float
            The intervals have level ``1 - alpha``.

        Returns
        -------
        StandardizedMeans

        Warns
        -----
        PredictionWarning
            If a value is well outside the data, or an estimate is outside the outcome's range.
        """
        alpha = options.fraction(alpha, "alpha")
        data, family = self.model._data, self.model._equation.family
        study = data.study
        rows = population(data, by, over)
        scenarios = Scenarios.of(data, variable, values)
        pilot = study.exog.scaling.to_raw(self.model._fit.pilot.coef)
        averages, gradient = standardisation.glm_averages(study, family, pilot, scenarios, rows)
        is_rate = standardisation.is_rate(study, family)
        if study.is_binary and not is_rate:
            bounds = 0.0, 1.0
        else:
            bounds = -np.inf if family is GAUSSIAN else 0.0, np.inf
        kind = "risk" if study.is_binary else "mean"
        scale = SCALES[family.name]
        means = Means.of(
            standardisation.on_link_scale(self._inference, scale, averages, gradient, pilot),
            scale,
            scenarios,
            rows,
            kind=kind,
            title="Rate" if is_rate else kind.title(),
            bounds=bounds,
        )
        if means.impossible.any():
            warnings.warn(IMPOSSIBLE, PredictionWarning, stacklevel=2)
        return StandardizedMeans(means, self._labels.outcome, alpha, self._basis)
