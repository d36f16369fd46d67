"""Cox's proportional hazards model."""

from functools import cached_property
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd

from ._analyses.incidence import baseline_inference
from ._equations.cox import Cox
from ._inference.baseline import BaselineInference
from ._inputs import arrays, hazard_formula, model_options, options
from ._inputs.formula import expression
from ._interface.planning import ModelPlanning
from ._typing import Array
from .exceptions import InputError
from .phreg_results import SurrogatePHRegResults

#: Arguments of other models, with what to do here.
ELSEWHERE = {
    "sensitivity": "A missed event has no time to assume. Review some unflagged charts as well.",
    "exposure": "The time at risk is the left side of the formula, less any entry=.",
    "offset": "Put the variable among the covariates.",
}


class SurrogatePHReg(ModelPlanning):
    """Cox's model for an event, and perhaps its time, that is known only on reviewed charts.

    The target is what ``PHReg`` with robust errors would estimate, had every chart been reviewed.
    Nothing is assumed about how the codes or their dates err, and there may be more covariates
    than charts. As in any Cox model, censoring must be independent of the event given the
    covariates.

    Parameters
    ----------
    endog : array_like
        The time to the event or to censoring. With `surrogate_time` it is the time that the review
        found, and is read on reviewed rows only. Without, it is known on every row. Differences of
        dates are read as days.
    exog : ndarray, DataFrame, SciPy sparse matrix or Dask array
        The covariates, with no constant.
    surrogate : array_like
        One or more columns that predict the event. The first 0/1 column is the flag to which
        `surrogate_time` belongs.
    status : array_like
        Whether the review found the event (0/1, bool or yes/no), and NaN or blank if the chart was
        not reviewed.
    surrogate_time : array_like, optional
        On every row, the time to the first code or, if there is none, to the end of follow-up.
    entry : array_like, optional
        The time at which each row came under observation. As in ``PHReg``, a row is at risk of an
        event at exactly that time.
    strata : array_like, optional
        Labels of groups that each have their own baseline hazard.
    ties : {"breslow"}
        The rule for tied times, which is ``PHReg``'s default.
    weights, sampling, sampling_prob, selected, groups, imputer, missing : optional
        As for `SurrogateGLM`.

    Examples
    --------
    >>> from statsmodels_surrogate import SurrogatePHReg, datasets
    >>> cohort = datasets.simulate(5000, covariates=2, survival=True, seed=0).data
    >>> model = SurrogatePHReg.from_formula(
    ...     "time ~ x1 + x2", cohort, "flag", status="y", surrogate_time="flag_time"
    ... )
    >>> "hazard_ratio" in model.fit().summary_frame()
    True
    """

    def __init__(
        self,
        endog: Any,
        exog: Any,
        surrogate: Any,
        *,
        status: Any,
        surrogate_time: Any = None,
        entry: Any = None,
        strata: Any = None,
        ties: str = "breslow",
        weights: Any = None,
        sampling: Any = None,
        sampling_prob: Any = None,
        selected: Any = None,
        groups: Any = None,
        imputer: Any = None,
        missing: str = "raise",
        **kwargs: Any,
    ) -> None:
        _check_options(status, ties, kwargs, type(self).__name__)
        sides = model_options.sides(surrogate_time=surrogate_time, entry=entry, strata=strata)
        sides |= model_options.shared_sides(weights, sampling_prob, selected, groups)
        missing = model_options.missing(missing)
        verdicts = hazard_formula.verdicts
        sides = {"time": endog, **sides}
        data = arrays.read(status, exog, surrogate, sampling, sides, missing, verdicts)
        if not isinstance(status, pd.Series | pd.DataFrame):
            data = hazard_formula.named(data, "status")
        self._start(data, Cox(), imputer)

    @classmethod
    def from_formula(
        cls,
        formula: str,
        data: Any,
        surrogate: str,
        *,
        status: Any,
        surrogate_time: Any = None,
        entry: Any = None,
        strata: Any = None,
        ties: str = "breslow",
        weights: Any = None,
        sampling: str | None = None,
        sampling_prob: Any = None,
        selected: Any = None,
        groups: Any = None,
        imputer: Any = None,
        subset: Any = None,
        missing: str = "drop",
        eval_env: Any = 0,
        **kwargs: Any,
    ) -> Self:
        """Build the model from a patsy formula.

        Formulas are evaluated as Python, so use only ones that you trust.

        Parameters
        ----------
        formula : str
            ``"time ~ covariates"``. There is no intercept, and every factor has a reference level.
        data : DataFrame
            A pandas, Polars, Arrow or Dask table with every row of the cohort, reviewed or not.
        surrogate : str
            The right side of a formula, such as ``"flag + np.log1p(n_codes)"``.
        status, surrogate_time, entry, strata : str or array_like
            Column names or values. Their meaning is as for the class.
        ties : {"breslow"}
            As for the class.
        weights, sampling, sampling_prob, selected, groups, imputer, subset, missing, eval_env
            As for `SurrogateGLM.from_formula`.

        Returns
        -------
        SurrogatePHReg
        """
        _check_options(status, ties, kwargs, "from_formula")
        sides = model_options.sides(surrogate_time=surrogate_time, entry=entry, strata=strata)
        sides |= model_options.shared_sides(weights, sampling_prob, selected, groups)
        missing = model_options.missing(missing)
        env = expression.capture(eval_env)
        rows = hazard_formula.read(
            formula, data, status, surrogate, sampling, sides, subset, missing, env
        )
        model = cls.__new__(cls)
        model._start(rows, Cox(), imputer)
        return model

    def fit(self, disp: bool = True, **kwargs: Any) -> Any:
        """Estimate the log hazard ratios, with robust standard errors.

        Parameters
        ----------
        disp : bool
            Whether to show a progress bar if the fit takes more than a few seconds.

        Returns
        -------
        SurrogatePHRegResults

        Raises
        ------
        ReviewError
            With fewer than 20 reviews, 5 reviewed events or 5 reviewed charts without one, or as
            for `SurrogateGLM.fit`.
        """
        if "groups" in kwargs:
            raise InputError("Give groups= to the model, not to fit: the review depends on it too.")
        return SurrogatePHRegResults(self, self._estimate(disp, kwargs))

    def loglike(self, params: Any) -> NoReturn:
        """Not defined, nor are ``score`` and ``hessian``: an unread chart has no known history."""
        raise NotImplementedError(
            "The partial likelihood needs every row's event and time. To compare models, use the "
            "results' wald_test or wald_test_terms."
        )

    score = hessian = loglike

    @cached_property
    def _baseline(self) -> BaselineInference:
        return baseline_inference(self._fit)

    def predict(
        self,
        params: Any,
        exog: Any = None,
        pred_type: str = "lhr",
        transform: bool = False,
        **kwargs: Any,
    ) -> Array:
        """Return log hazard ratios, or hazard ratios, for any coefficients.

        Parameters
        ----------
        params : array_like
            The coefficients.
        exog : array_like, optional
            Rows of the design matrix; by default the model's own.
        pred_type : {"lhr", "hr"}
            As in ``PHReg``: x'b, or its exponential. Both compare with a row of zeros.
        transform : bool
            Whether `exog` is data to pass through the model's formula.
        """
        model_options.refuse_unknown(model_options.sides(**kwargs), "predict")
        coef = self._params(params)
        if pred_type in ("surv", "cumhaz"):
            raise InputError("For risks by a given time, use results.standardize(..., time=...).")
        pred_type = options.choice(pred_type, "pred_type", ["lhr", "hr"])
        if exog is None:
            design = self._study.exog
            eta = design.dot(design.scaling.from_raw(np.append(coef, 0)))
        else:
            eta = self._new_predictors(coef, exog, transform)
        return eta if pred_type == "lhr" else np.exp(eta)


def _check_options(status: Any, ties: str, extra: dict[str, Any], function: str) -> None:
    if status is None:
        raise InputError("status must say, on each reviewed row, whether there was an event.")
    if str(ties).lower() != "breslow":
        raise InputError(
            f"ties={ties!r} is not available: Breslow's rule is used. The rules differ little "
            "unless many of those at risk have an event at once, so give times in days if you can."
        )
    for name in sorted(extra.keys() & ELSEWHERE.keys()):
        raise InputError(f"{name} is not an argument of Cox's model here. {ELSEWHERE[name]}")
    model_options.refuse_unknown(extra, function)
