"""The model class."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from statsmodels.base.model import LikelihoodModel

from . import _saving
from ._estimation import link
from ._estimation.onestep import PseudoLikelihood, estimate
from ._inputs import arrays, binary, new_rows, options
from ._inputs.dataset import Dataset
from ._inputs.formula import expression, reader
from ._inputs.labels import Labels
from ._matrix.design_matrix import apply_rows
from ._planning.plan import ReviewPlan
from ._progress import progress
from ._typing import Array
from .exceptions import InputError
from .results import SurrogateLogitResults


def _sides(**given: Any) -> dict[str, Any]:
    return {name: values for name, values in given.items() if values is not None}


def _missing(missing: str) -> str:
    # statsmodels' "none" means no check, which here could only give NaN.
    return options.choice("raise" if missing == "none" else missing, "missing", ["drop", "raise"])


class SurrogateLogit(LikelihoodModel):
    """Logistic regression for an outcome that is known only on reviewed charts.

    Every row has covariates and one or more error-prone surrogates of the outcome. The target is
    the coefficient vector of ``P(outcome = 1 | x) = expit(x'b)``. Nothing is assumed about how
    the surrogates err, and there may be more covariates than charts. Which charts were reviewed
    may depend on the surrogates and covariates, but not on the unseen outcome.

    Parameters
    ----------
    endog : array_like
        The outcome: 0/1, bool, yes/no or true/false. NaN, None, NA or a blank means not
        reviewed, and that row is kept.
    exog : ndarray, DataFrame, SciPy sparse matrix or Dask array
        The covariates. Add the constant yourself, as elsewhere in statsmodels. An array is not
        copied, so leave it unchanged while the model and its results are in use.
    surrogate : array_like
        One or more columns: binary, continuous or categorical. A missing value costs no row.
    sampling : array_like, optional
        What the choice of charts depended on. Text, or one column of up to 20 integers, marks
        strata; other columns enter a logistic regression as they are. By default the
        surrogates are used, with any covariate that clearly predicts review.
    sampling_prob : array_like, optional
        Each row's known probability of being picked, in (0, 1], instead of `sampling`.
    selected : array_like, optional
        Marks the charts that were requested. Those without a verdict count as non-response.
    groups : array_like, optional
        Cluster labels, such as patients or sites, if rows are not independent.
    imputer : classifier, optional
        Any object with ``fit`` and ``predict_proba``. Copies of it are cross-fitted to the
        surrogates and covariates, to help predict the outcome.
    missing : {"raise", "drop"}
        What to do with rows that lack a covariate.

    Notes
    -----
    Series and DataFrames are aligned by their index, and other arrays by position. The cohort
    needs at least 5 rows for each column, and may have at most 10,000 columns.

    Examples
    --------
    >>> from statsmodels_surrogate import SurrogateLogit, datasets
    >>> cohort = datasets.load_nhanes(reviewed=400)
    >>> model = SurrogateLogit.from_formula("obese ~ age + race", cohort, surrogate="says_obese")
    >>> model.fit().nobs_reviewed
    400
    """

    def __init__(
        self,
        endog: Any,
        exog: Any,
        surrogate: Any,
        *,
        sampling: Any = None,
        sampling_prob: Any = None,
        selected: Any = None,
        groups: Any = None,
        imputer: Any = None,
        missing: str = "raise",
    ) -> None:
        sides = _sides(sampling_prob=sampling_prob, selected=selected, groups=groups)
        imputer = options.classifier(imputer)
        study = arrays.read(
            endog, exog, surrogate, sampling, sides, _missing(missing), binary.verdicts
        )
        self._attach(study.labels, replace(study, imputer=imputer))

    @classmethod
    def from_formula(
        cls,
        formula: str,
        data: Any,
        surrogate: str,
        *,
        sampling: str | None = None,
        sampling_prob: Any = None,
        selected: Any = None,
        groups: Any = None,
        imputer: Any = None,
        subset: Any = None,
        missing: str = "drop",
        eval_env: Any = 0,
    ) -> Self:
        """Build the model from a patsy formula.

        Formulas are evaluated as Python, so use only ones that you trust.

        Parameters
        ----------
        formula : str
            ``"outcome ~ covariates"``. A dot stands for every column but the outcome, the
            surrogates, `sampling_prob`, `selected` and `groups`, as in ``"y ~ . - patient_id"``.
        data : DataFrame
            A pandas or Dask frame with every row of the cohort, reviewed or not.
        surrogate : str
            The right side of a formula, such as ``"flag + np.log1p(n_codes)"``.
        sampling : str, optional
            The right side of a formula for what the choice of charts depended on, such as
            ``"flag * site"``; ``"1"`` is a simple random sample. By default the surrogates are
            used, with any covariate that clearly predicts review.
        sampling_prob, selected, groups : str or array_like, optional
            Column names or values. See `SurrogateLogit`.
        imputer : classifier, optional
            See `SurrogateLogit`.
        subset : array_like, optional
            The rows to use, as a mask or as labels.
        missing : {"drop", "raise"}
            What to do with rows that lack a covariate. Dropped rows are counted in the summary.
        eval_env : int or patsy.EvalEnvironment
            Where to find names that are not columns: 0 is the caller's scope, 1 its caller's.

        Returns
        -------
        SurrogateLogit
        """
        sides = _sides(sampling_prob=sampling_prob, selected=selected, groups=groups)
        imputer, env = options.classifier(imputer), expression.capture(eval_env)
        study = reader.read(
            formula,
            data,
            surrogate,
            sampling,
            sides,
            subset,
            _missing(missing),
            env,
            binary.verdicts,
        )
        return cls._of(study.labels, replace(study, imputer=imputer))

    @classmethod
    def _of(cls, labels: Labels, study: Dataset | None) -> Self:
        model = cls.__new__(cls)
        model._attach(labels, study)
        return model

    def _attach(self, labels: Labels, study: Dataset | None) -> None:
        # statsmodels gets no design matrix: it would scan it twice, and refuse sparse or Dask.
        super().__init__(np.zeros(1), None, missing="none", hasconst=False)
        self._labels, self._rows, self.formula = labels, study, labels.formula
        self.data.xnames, self.data.ynames = list(labels.design.names), labels.outcome
        self.k_constant = self.data.k_constant = int(labels.constant is not None)
        self.df_model, self.df_resid = len(labels.design.names) - self.k_constant, np.inf
        self.endog = self.data.endog = self.data.orig_endog = study and study.sample.y
        self.exog = self.data.exog = study and study.sample.cohort.matrix()

    @property
    def _study(self) -> Dataset:
        if self._rows is None:
            raise InputError(
                "This needs the rows of data, which were removed by remove_data() or, being in "
                "Dask, were not saved. Fit the model again."
            )
        return self._rows

    @cached_property
    def _likelihood(self) -> PseudoLikelihood:
        return PseudoLikelihood(self._study.working)

    def _params(self, params: Any) -> Array:
        if isinstance(params, pd.Series) and set(params.index) == set(self.exog_names):
            params = params[self.exog_names]
        values = np.asarray(params, float)
        if values.shape != (len(self.exog_names),):
            raise InputError(f"params must have {len(self.exog_names)} values, not {values.shape}.")
        return values

    def loglike(self, params: Any) -> float:
        """Return the pseudo-log-likelihood.

        It is the logistic log-likelihood of the pseudo-outcome ``m + R (y - m) / pi``, where R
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

    def predict(
        self, params: Any, exog: Any = None, which: str = "mean", transform: bool = False
    ) -> Array:
        """Return P(outcome = 1 | x) for any coefficients.

        Parameters
        ----------
        params : array_like
            The coefficients.
        exog : array_like, optional
            Rows of the design matrix; by default the model's own.
        which : {"mean", "linear"}
            Probabilities or log odds.
        transform : bool
            Whether `exog` is data to pass through the model's formula.
        """
        coef, which = self._params(params), options.choice(which, "which", ["mean", "linear"])
        if exog is None:
            parts = self._study.sample.cohort.parts
        else:
            rows = new_rows.labelled(exog, self._labels)[0]
            parts = new_rows.design_rows(rows, self._labels, transform)
        eta = apply_rows(parts, lambda x: x @ coef, width=1)
        return link.expit(eta) if which == "mean" else eta

    def fit(self, disp: bool = True) -> SurrogateLogitResults:
        """Estimate every coefficient, with its augmented decorrelated score test.

        The result does not depend on a seed, on the order of the rows or on units.

        Parameters
        ----------
        disp : bool
            Whether to show a progress bar if the fit takes more than a few seconds.

        Returns
        -------
        SurrogateLogitResults

        Raises
        ------
        ValueError
            With fewer than 20 reviews or 5 of either outcome, with reviews from fewer than 20
            clusters, or if some group had no chance of review. `plan_review` still works then.
        """
        study = self._study
        with progress(disp) as stage:
            stage("Imputing", 0.6)
            working = study.working
            stage("Estimating", 1.0)
            return SurrogateLogitResults(
                self, estimate(working), (working.sample.cohort.n, len(working.sample.rows))
            )

    def plan_review(
        self, n: int, terms: Any = None, *, sensitivity: float, specificity: float, seed: Any = None
    ) -> ReviewPlan:
        """Pick charts to review without a fit, from an assumed accuracy of the flag.

        Use it for a first wave, or to complete a review that `fit` refuses. A wrong guess costs
        precision, never validity.

        Parameters
        ----------
        n : int
            The number of new charts.
        terms : str or list of str, optional
            The coefficients to make precise; by default all but the intercept.
        sensitivity, specificity : float
            The assumed accuracy of the first 0/1 surrogate.
        seed : int or numpy.random.Generator, optional
            Makes the draw repeatable.

        Returns
        -------
        ReviewPlan
        """
        return ReviewPlan(self._study, options.accuracy(sensitivity, specificity), n, terms, seed)

    def __getstate__(self) -> _saving.State:
        rows = self._rows and _saving.dump_study(self._rows)
        labels = _saving.dump_labels(self._labels, with_rows=rows is not None)
        return {"format": _saving.FORMAT, "labels": labels, "rows": rows}

    def __setstate__(self, state: _saving.State) -> None:
        state = _saving.checked(state)
        labels = _saving.load_labels(state["labels"])
        self._attach(labels, state["rows"] and _saving.load_study(state["rows"], labels))
