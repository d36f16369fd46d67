"""The generalised linear models."""

from functools import cached_property, partial
from typing import Any, Self

from statsmodels.genmod import families

from ._analyses.pseudo_likelihood import PseudoLikelihood
from ._equations.families import POISSON, Family
from ._equations.glm import GLM
from ._inputs import amounts, arrays, flagged, model_options, options
from ._inputs.formula import expression, reader
from ._interface.planning import ModelPlanning
from ._typing import Array
from .exceptions import InputError
from .results import SurrogateGLMResults, SurrogateLogitResults


class SurrogateGLM(ModelPlanning):
    """A generalised linear model for an outcome that is known only on reviewed charts.

    Every row has covariates and one or more error-prone surrogates of the outcome. The target is
    what ``GLM`` with robust errors would estimate, had every chart been reviewed. Nothing is
    assumed about how the surrogates err, and there may be more covariates than charts. Which
    charts were reviewed may depend on the surrogates and covariates, but not on the unseen outcome.

    Parameters
    ----------
    endog : array_like
        The outcome: binary (0/1, bool, yes/no or true/false), a count or an amount. NaN, None, NA
        or a blank means not reviewed, and that row is kept.
    exog : ndarray, DataFrame, SciPy sparse matrix or Dask array
        The covariates. Add the constant yourself, as elsewhere in statsmodels. An array is not
        copied, so leave it unchanged while the model and its results are in use.
    surrogate : array_like
        One or more columns: binary, continuous or categorical. A missing value costs no row.
    family : statsmodels family, optional
        Chooses the effect. ``Binomial()`` gives odds ratios. ``Poisson()`` gives risk ratios for a
        binary outcome, rate ratios for a count or with `exposure`, and ratios of means for an
        amount. ``Gaussian()``, the default as in ``GLM``, gives differences in risks or means.
    weights : array_like, optional
        Propensity or survey weights, treated as known. They are not the chance of review.
    offset : array_like, optional
        Added to the linear predictor.
    exposure : array_like, optional
        Follow-up time, whose logarithm is added to the linear predictor. Poisson only.
    sampling : array_like, optional
        What the choice of charts depended on. Text, or one column of up to 20 integers, marks
        strata; other columns enter a logistic regression as they are. By default the
        surrogates are used, with any covariate that clearly predicts review.
    sampling_prob : array_like, optional
        Each row's known probability of being picked, in (0, 1], instead of `sampling`. Without
        `selected`, it is rescaled to the number of verdicts, in case charts were lost.
    selected : array_like, optional
        Marks the charts that were requested. Those without a verdict count as non-response.
        If every chart was reviewed, mark them all: an outcome with no blanks otherwise warns.
    groups : array_like, optional
        Cluster labels, such as patients or sites, if rows are not independent.
    sensitivity : float or array_like, optional
        For a review of flagged patients alone: the share of true cases that the first surrogate,
        a 0/1 flag, is assumed to find, as one number or one for each row. The data cannot check
        it. The outcome must be binary, and blank on every unflagged row.
    imputer : classifier or regressor, optional
        Any object with ``fit`` and ``predict_proba`` (``predict``, if the outcome is not binary).
        Copies of it are cross-fitted to the surrogates and covariates, to help predict the outcome.
    missing : {"raise", "drop"}
        What to do with rows that lack a covariate.

    Notes
    -----
    Series and DataFrames are aligned by their index, and other arrays by position. The cohort
    needs at least 5 rows for each column, and may have at most 10,000 columns.

    Examples
    --------
    >>> import statsmodels.api as sm
    >>> from statsmodels_surrogate import SurrogateGLM, datasets
    >>> cohort = datasets.load_nhanes(reviewed=400)
    >>> poisson = sm.families.Poisson()
    >>> model = SurrogateGLM.from_formula("obese ~ female", cohort, "says_obese", family=poisson)
    >>> "risk_ratio" in model.fit().summary_frame()
    True
    """

    _results: type[SurrogateGLMResults] = SurrogateGLMResults
    _default_family = "Gaussian"

    def __init__(
        self,
        endog: Any,
        exog: Any,
        surrogate: Any,
        *,
        family: Any = None,
        weights: Any = None,
        offset: Any = None,
        exposure: Any = None,
        sampling: Any = None,
        sampling_prob: Any = None,
        selected: Any = None,
        groups: Any = None,
        sensitivity: Any = None,
        imputer: Any = None,
        missing: str = "raise",
        **kwargs: Any,
    ) -> None:
        model_options.refuse_unknown(kwargs, type(self).__name__)
        chosen = self._family(family, exposure)
        sides = model_options.sides(offset=offset, exposure=exposure)
        sides |= model_options.shared_sides(weights, sampling_prob, selected, groups)
        sides = flagged.sides(sides, sensitivity)
        outcome = partial(amounts.outcome, family=chosen)
        missing = model_options.missing(missing)
        data = arrays.read(endog, exog, surrogate, sampling, sides, missing, outcome)
        self._start(flagged.assume(data, sensitivity), GLM(chosen), imputer)

    @classmethod
    def from_formula(
        cls,
        formula: str,
        data: Any,
        surrogate: str,
        *,
        family: Any = None,
        weights: Any = None,
        offset: Any = None,
        exposure: Any = None,
        sampling: str | None = None,
        sampling_prob: Any = None,
        selected: Any = None,
        groups: Any = None,
        sensitivity: Any = None,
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
            ``"outcome ~ covariates"``. A dot stands for every column that no other argument
            uses, as in ``"y ~ . - patient_id"``.
        data : DataFrame
            A pandas, Polars, Arrow or Dask table with every row of the cohort, reviewed or not.
        surrogate : str
            The right side of a formula, such as ``"flag + np.log1p(n_codes)"``.
        family, imputer : optional
            As for the class.
        weights, offset, exposure, sampling_prob, selected, groups : str or array_like, optional
            Column names or values. Their meaning is as for the class.
        sensitivity : float, str or array_like, optional
            One number, a column name or values. Its meaning is as for the class.
        sampling : str, optional
            The right side of a formula for what the choice of charts depended on, such as
            ``"flag * site"``; ``"1"`` is a simple random sample. By default the surrogates are
            used, with any covariate that clearly predicts review.
        subset : array_like, optional
            The rows to use, as a mask or as labels.
        missing : {"drop", "raise"}
            What to do with rows that lack a covariate. Dropped rows are counted in the summary.
        eval_env : int or patsy.EvalEnvironment
            Where to find names that are not columns: 0 is the caller's scope, 1 its caller's.

        Returns
        -------
        model
        """
        model_options.refuse_unknown(kwargs, "from_formula")
        chosen = cls._family(family, exposure)
        sides = model_options.sides(offset=offset, exposure=exposure)
        sides |= model_options.shared_sides(weights, sampling_prob, selected, groups)
        sides = flagged.sides(sides, sensitivity)
        outcome = partial(amounts.outcome, family=chosen)
        missing, env = model_options.missing(missing), expression.capture(eval_env)
        rows = reader.read(formula, data, surrogate, sampling, sides, subset, missing, env, outcome)
        model = cls.__new__(cls)
        model._start(flagged.assume(rows, sensitivity), GLM(chosen), imputer)
        return model

    @classmethod
    def _family(cls, given: Any, exposure: Any) -> Family:
        family = model_options.family(cls._default_family if given is None else given)
        if exposure is not None and family is not POISSON:
            raise InputError(
                "exposure is follow-up time, which gives rate ratios: use it with "
                "SurrogateGLM(..., family=sm.families.Poisson()). A drug goes in the formula."
            )
        return family

    @property
    def family(self) -> families.Family:
        """The model's family, as statsmodels defines it."""
        return getattr(families, self._equation.family.name)()

    def fit(self, disp: bool = True, **kwargs: Any) -> Any:
        """Estimate every coefficient, with its augmented decorrelated score test.

        The result does not depend on a seed, on the order of the rows or on units.

        Parameters
        ----------
        disp : bool
            Whether to show a progress bar if the fit takes more than a few seconds.

        Returns
        -------
        SurrogateGLMResults or SurrogateLogitResults

        Raises
        ------
        ReviewError
            With fewer than 20 reviews or 5 of either outcome, with reviews from fewer than 20
            clusters, if some group had no chance of review, or if an assumed sensitivity implies
            a risk above 1. `plan_review` still works then.
        """
        return self._results(self, self._estimate(disp, kwargs))

    def predict(
        self,
        params: Any,
        exog: Any = None,
        which: str = "mean",
        transform: bool = False,
        *,
        offset: Any = None,
        exposure: Any = None,
    ) -> Array:
        """Return the mean outcome for any coefficients.

        Parameters
        ----------
        params : array_like
            The coefficients.
        exog : array_like, optional
            Rows of the design matrix; by default the model's own.
        which : {"mean", "linear"}
            Means, or the linear predictor.
        transform : bool
            Whether `exog` is data to pass through the model's formula.
        offset, exposure : float or array_like, optional
            As in statsmodels: the model's rows keep their own, and new rows have none by default.
        """
        coef, which = self._params(params), options.choice(which, "which", ["mean", "linear"])
        if exog is None:
            eta = self._study.exog.apply(lambda x: x @ coef)
        else:
            eta = self._new_predictors(coef, exog, transform)
        eta = eta + self._offset(offset, exposure, len(eta), own_rows=exog is None)
        return self._equation.family.mean(eta) if which == "mean" else eta

    def _offset(self, offset: Any, exposure: Any, rows: int, own_rows: bool) -> Array | float:
        """What to add to predictions: what was given, or else the fitted rows' own offset."""
        self._family(self._equation.family.name, exposure)  # refuses an exposure without rates
        shift = amounts.given_offset(offset, exposure, rows)
        if shift is None and own_rows:
            shift = self._study.offset
        return 0.0 if shift is None else shift

    @cached_property
    def _likelihood(self) -> PseudoLikelihood:
        return PseudoLikelihood(self._fit)

    def loglike(self, params: Any) -> float:
        """Return the pseudo-log-likelihood.

        It is the family's log-likelihood of the pseudo-outcome ``m + R (y - m) / pi``, where R
        marks review, pi is its probability and m is the imputed outcome. It cannot be used for
        likelihood-ratio tests or information criteria.

        Parameters
        ----------
        params : array_like
            The coefficients.
        """
        return self._likelihood.value(self._params(params))

    def score(self, params: Any) -> Array:
        """Return the gradient of `loglike`, which is the augmented score.

        `fit` takes one Newton step, so the score at its estimates is small but not zero.
        """
        return self._likelihood.score(self._params(params))

    def hessian(self, params: Any) -> Array:
        """Return the Hessian of `loglike`. Its inverse is not the estimates' covariance."""
        return self._likelihood.hessian(self._params(params))


class SurrogateLogit(SurrogateGLM):
    """Logistic regression for an outcome that is known only on reviewed charts.

    The target is the coefficient vector of ``P(outcome = 1 | x) = expit(x'b)``. This is
    `SurrogateGLM` with the Binomial family, and it takes the same arguments.

    Examples
    --------
    >>> from statsmodels_surrogate import SurrogateLogit, datasets
    >>> cohort = datasets.load_nhanes(reviewed=400)
    >>> model = SurrogateLogit.from_formula("obese ~ age + race", cohort, surrogate="says_obese")
    >>> model.fit().nobs_reviewed
    400
    """

    _results = SurrogateLogitResults
    _default_family = "Binomial"

    @classmethod
    def _family(cls, given: Any, exposure: Any) -> Family:
        family = super()._family(given, exposure)
        if family.name != cls._default_family:
            raise InputError(f"SurrogateLogit is logistic. For {family.name}, use SurrogateGLM.")
        return family
