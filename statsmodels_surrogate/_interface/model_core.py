"""What every model holds: its data, its equation, and the fit that joins them."""

from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from statsmodels.base.model import LikelihoodModel

from .. import _saving
from .._analyses.estimates import Estimates
from .._equations.effects import Effect
from .._equations.equation import Equation
from .._estimation import requirements
from .._estimation.fit import Fit, fit
from .._estimation.imputation import imputation_family
from .._estimation.review import ReviewModel
from .._inputs import model_options, new_rows
from .._inputs.dataset import Dataset
from .._inputs.labels import Labels
from .._inputs.named_imputer import named
from .._matrix.design_matrix import apply_rows
from .._progress import progress
from .._study.study import Study
from .._typing import Array
from ..exceptions import DataRemovedError, InputError
from . import cautions, habits


class ModelCore(LikelihoodModel):
    """The state behind `SurrogateGLM`, `SurrogateLogit` and `SurrogatePHReg`."""

    __getattr__ = habits.advise

    def _start(self, data: Dataset, equation: Equation, imputer: Any) -> None:
        outcome = imputation_family(data.study, equation.family)
        data = replace(data, imputer=model_options.imputer(imputer, outcome))
        self._attach(data.labels, equation, equation.effect(data.study), data)

    def _attach(
        self, labels: Labels, equation: Equation, effect: Effect, data: Dataset | None
    ) -> None:
        # statsmodels gets no design matrix: it would scan it twice, and refuse sparse or Dask.
        super().__init__(np.zeros(1), None, missing="none", hasconst=False)
        self._labels, self._equation, self._effect, self._rows = labels, equation, effect, data
        self.formula = labels.formula
        self.data.xnames, self.data.ynames = list(labels.design.names), labels.outcome
        self.k_constant = self.data.k_constant = int(labels.constant is not None)
        self.df_model, self.df_resid = len(labels.design.names) - self.k_constant, np.inf
        self.endog = self.data.endog = self.data.orig_endog = data and data.study.y
        self.exog = self.data.exog = data and _visible_columns(data.study)

    def _without_rows(self) -> Self:
        model = type(self).__new__(type(self))
        model._attach(self._labels, self._equation, self._effect, None)
        return model

    @property
    def _data(self) -> Dataset:
        if self._rows is None:
            raise DataRemovedError(
                "This needs the rows of data, which were removed by remove_data() or, being in "
                "Dask, were not saved. Fit the model again."
            )
        return self._rows

    @property
    def _study(self) -> Study:
        return self._data.study

    @cached_property
    def _review(self) -> ReviewModel:
        return ReviewModel.of(self._study)

    @cached_property
    def _fit(self) -> Fit:
        requirements.check(self._study, self._review)
        return fit(self._study, self._equation, self._review.prob, named(self._data.imputer))

    def _estimate(self, disp: bool, extra: dict[str, Any]) -> Estimates:
        """The work of ``fit``."""
        model_options.refuse_unknown(extra, "fit")
        with progress(disp) as stage:
            stage("Fitting", 0.9)
            fitted = self._fit
            stage("Intervals", 1.0)
            estimates = Estimates.of(fitted)
        cautions.about_fit(self._study, estimates)
        return estimates

    def _params(self, params: Any) -> Array:
        if isinstance(params, pd.Series) and set(params.index) == set(self.exog_names):
            params = params[self.exog_names]
        values = np.asarray(params, float)
        if values.shape != (len(self.exog_names),):
            raise InputError(f"params must have {len(self.exog_names)} values, not {values.shape}.")
        return values

    @property
    def _row_labels(self) -> pd.Index | None:
        """Of the rows that were fitted, if the input had any."""
        data = self._data
        return data.index[data.used] if self._labels.named else None

    def _new_predictors(self, coef: Array, exog: Any, transform: bool) -> Array:
        """Return x'b for new rows."""
        rows = new_rows.labelled(exog, self._labels)[0]
        parts = new_rows.design_rows(rows, self._labels, transform)
        return apply_rows(parts, lambda x: x @ coef, width=1)

    def __getstate__(self) -> _saving.State:
        return _saving.write_model(self._labels, self._equation, self._effect, self._rows)

    def __setstate__(self, state: _saving.State) -> None:
        self._attach(*_saving.read_model(state))


def _visible_columns(study: Study) -> Any:
    """The user's design matrix, which lacks the hidden constant of Cox's model."""
    matrix = study.exog.matrix()
    return matrix if study.exog.p == len(study.names) else matrix[:, : len(study.names)]
