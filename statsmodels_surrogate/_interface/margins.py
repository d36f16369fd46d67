"""statsmodels' ``get_prediction`` and ``get_margeff``."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._analyses.margins import Margins
from .._analyses.predictions import row_curves
from .._inference.combining import IDENTITY, SCALES
from .._inference.functions import linearised
from .._inputs import new_rows, options
from .._inputs.labels import Labels
from .._inputs.wording import unknown
from .._report.margins import HEADINGS, MarginalEffects
from .._report.predictions import GLM_COLUMNS, LOGIT_COLUMNS, PredictionResults
from ..exceptions import InputError
from .fitted import FittedResults


class Marginals(FittedResults):
    """Intervals for what a generalised linear model predicts, and for its slopes."""

    _prediction_columns = GLM_COLUMNS

    def get_prediction(
        self,
        exog: Any = None,
        *,
        transform: bool = True,
        which: str | None = None,
        offset: Any = None,
        exposure: Any = None,
        row_labels: Any = None,
        average: bool = False,
        agg_weights: Any = None,
    ) -> PredictionResults:
        """Return what `predict` does, with an interval for each row.

        Each distinct row is a contrast of its own, so many thousands take longer than the fit.

        Parameters
        ----------
        exog, transform, offset, exposure
            As for `predict`.
        which : {"mean", "linear"}, optional
            Means, by default, or the linear predictor.
        row_labels : array_like, optional
            The index of the summary frame; by default the rows' own labels.
        average, agg_weights
            Not supported, as an average of these predictions is biased: use `standardize`.

        Returns
        -------
        PredictionResults
        """
        if average or agg_weights is not None:
            raise InputError(
                "average= and agg_weights= are not supported, as the noise in params biases an "
                "average of predictions. Use standardize(), with over= for a group."
            )
        columns = self._prediction_columns if which is None else LOGIT_COLUMNS
        which = options.choice(which or "mean", "which", ["mean", "linear"])
        family = self.model._equation.family
        if exog is None:
            parts = self.model._study.exog.parts
            index = self.model._row_labels
        else:
            rows, index = new_rows.labelled(exog, self._labels)
            parts = new_rows.design_rows(rows, self._labels, transform)
        count = int(sum(parts.sizes))
        if row_labels is not None and len(row_labels) != count:
            raise InputError(f"row_labels has {len(row_labels):,} labels for {count:,} rows.")
        shift = self.model._offset(offset, exposure, count, own_rows=exog is None)
        return PredictionResults(
            *row_curves(self._inference, parts),
            offset=shift,
            scale=SCALES[family.name] if which == "mean" else IDENTITY,
            row_labels=index if row_labels is None else row_labels,
            columns=columns,
        )

    def get_margeff(
        self,
        at: str = "overall",
        method: str = "dydx",
        atexog: Mapping[Any, float] | None = None,
        dummy: bool = False,
        count: bool = False,
    ) -> MarginalEffects:
        """Estimate how the mean outcome moves with each column, as statsmodels does.

        Averages use the model's `weights`, and with `exposure` the effects are on the rate. Each
        column moves alone, so for a factor, a spline or an interaction use `standardize`.

        Parameters
        ----------
        at : {"overall", "mean", "zero"}
            The average of the rows' effects, or the effect at the columns' means or at zero.
        method : {"dydx", "eyex", "dyex", "eydx"}
            The derivative, or an elasticity: ``e`` takes the logarithm of that side.
        atexog : dict, optional
            Values at which to hold some columns, by name or position.
        dummy : bool
            Whether a 0/1 column gets the change from 0 to 1, in place of the derivative.
        count : bool
            Not supported: use `standardize` at the counts that matter.

        Returns
        -------
        MarginalEffects
        """
        at = options.choice(str(at).lower(), "at", ["overall", "mean", "zero"])
        method = options.choice(str(method).lower(), "method", list(HEADINGS))
        log_x = method.endswith("ex")
        if count:
            raise InputError("count=True is not supported. Use standardize(name, [0, 1, 2]).")
        if log_x and (dummy or at == "zero"):
            raise InputError(
                f"method={method!r} is for proportional changes in x, which has none at zero. "
                "With dummy=True or at='zero', use 'dydx' or 'eydx'."
            )
        study = self.model._study
        scaling = study.exog.scaling
        if not len(slopes := np.flatnonzero(~scaling.flat)):
            raise InputError("The model has only a constant, and so no marginal effects.")
        pilot = scaling.to_raw(self.model._fit.pilot.coef)
        margins = Margins(
            family=self.model._equation.family,
            coef=pilot,
            log_y=method.startswith("ey"),
            log_x=log_x,
            dummies=np.flatnonzero(scaling.binary & bool(dummy)),
            fixed=_held(self._labels, atexog),
        )
        if at == "overall":
            effects, gradient = margins.averaged(study)
        else:
            effects, gradient = margins.at_centre(study, zero=at == "zero")
        if not np.isfinite(effects).all():
            raise InputError(
                f"method={method!r} takes the logarithm of the mean, which this model puts at or "
                "below 0 on some rows. Use 'dydx', or the Poisson family."
            )
        inference = linearised(self._inference, effects[slopes], gradient[slopes], pilot)
        names = [study.names[j] for j in slopes]
        return MarginalEffects(inference, names, self._labels.outcome, self._basis, method, at)


def _held(labels: Labels, atexog: Any) -> dict[int, float]:
    if atexog is not None and not isinstance(atexog, Mapping):
        raise InputError("atexog must be a dict from columns to values, such as {'age': 65}.")
    held = {}
    for key, value in (atexog or {}).items():
        if isinstance(key, str) and key not in labels.design.names:
            raise unknown(key, "a column of the design matrix", labels.design.names)
        (column,) = labels.columns(key)
        held[column] = options.finite(value, f"atexog[{key!r}]")
    return held
