"""Absolute risks, and the effects that are built from them."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from .._analyses import standardisation
from .._analyses.record import variables
from .._analyses.standardisation import Means, Population
from .._equations.families import GAUSSIAN
from .._inference.combining import SCALES
from .._inputs import binary, options, subgroups
from .._inputs.dataset import Dataset
from .._inputs.scenarios import Scenarios
from .._report.standardised import IMPOSSIBLE, StandardizedMeans
from ..exceptions import InputError, PredictionWarning
from .fitted import FittedResults


def population(data: Dataset, by: Any, over: Any) -> Population:
    """The rows that ``over`` marks, with their analysis weights, in the groups of ``by``."""
    weight = data.study.weighted(np.ones(data.study.exog.n))
    if over is not None:
        if not isinstance(over, str) and not hasattr(over, "__len__"):
            raise InputError(f"over must be a mask, such as data['drug'] == 1, not {over!r:.60}.")
        marks = data.vector(over, "over") if len(over) else None
        if marks is not None and marks.shape[1] != 1:
            raise InputError(f"over must be one mask, not {marks.shape[1]}. Join them with &.")
        weight = weight * (marks is not None and binary.verdicts(marks.iloc[:, 0], "over") == 1)
        if not weight.any():
            raise InputError("over marks none of the rows that were fitted. Check the mask.")
    group = np.zeros(len(weight), np.intp)
    if by is None:
        return Population(weight=weight, group=group, labels=[""], restricted=over is not None)
    if not hasattr(by, "__len__") or not len(by):
        raise InputError(f"by must name a column, or give each row's group, not {by!r:.60}.")
    columns = data.vector(by, "by")
    _check_not_outcome(data, list(columns.columns))
    groups = {name: rows for name, rows in subgroups.masks(columns).items() if weight[rows].any()}
    for code, rows in enumerate(groups.values()):
        group[rows] = code
    return Population(
        weight=weight,
        group=group,
        labels=list(groups),
        by=list(columns.columns),
        restricted=over is not None,
    )


def _check_not_outcome(data: Dataset, by: list[str]) -> None:
    """The model's risk for the flagged would be read as their real risk, which is far higher."""
    labels = data.labels
    for name in by:
        if name in [labels.outcome, *variables(labels.surrogates)] and (
            name not in labels.design.sources
        ):
            raise InputError(
                f"by={name!r} is the outcome or a surrogate for it. The model predicts from the "
                "covariates alone, so it cannot give the outcome in such groups. Group by a "
                "baseline characteristic, or use surrogate_accuracy() for the predictive values."
            )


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
            The rows to average over, such as the treated; by default all.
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
