"""statsmodels' standard members of a results class, for a pseudo-likelihood."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from statsmodels.base.model import LikelihoodModelResults
from statsmodels.stats.contrast import ContrastResults, MultiCompResult, WaldTestResults

from .._equations.effects import Effect
from .._inference.curves import Curves
from .._inference.inference import Inference
from .._inputs import options
from .._inputs.formula.syntax import constraints
from .._inputs.labels import Labels
from .._typing import Array
from . import contrasts, habits


def _undefined(name: str) -> property:
    def refuse(self: Any) -> NoReturn:
        raise habits.UndefinedError(f"{name} is not defined: {habits.PSEUDO_LIKELIHOOD}")

    return property(refuse, doc="Not defined for a pseudo-likelihood: raises.")


class StandardResults(LikelihoodModelResults):
    """Tests and intervals that are all read from one confidence curve for each contrast."""

    cov_type = "augmented"
    llf, llnull, llr, llr_pvalue = map(_undefined, ["llf", "llnull", "llr", "llr_pvalue"])
    aic, bic, prsquared = map(_undefined, ["aic", "bic", "prsquared"])
    __getattr__ = habits.advise

    def __init__(self, model: Any, inference: Inference) -> None:
        self._labels: Labels = model._labels
        self._effect: Effect = model._effect
        self._stored = inference
        super().__init__(model, self._vector(self._curves.estimate), self._matrix(inference.cov))
        self.df_model, self.df_resid = model.df_model, model.df_resid

    @property
    def _curves(self) -> Curves:
        return self._stored.coefficients

    @property
    def _inference(self) -> Inference:
        return self._stored

    def _vector(self, values: Array) -> Any:
        names = self._labels.design.names
        return pd.Series(values, names, copy=True) if self._labels.named else values.copy()

    def _matrix(self, values: Array) -> Any:
        names = self._labels.design.names
        return (
            pd.DataFrame(values, names, names, copy=True) if self._labels.named else values.copy()
        )

    @property
    def _plain(self) -> LikelihoodModelResults:
        """Statsmodels' own methods expect arrays, where this class has labelled values."""
        params, cov = np.asarray(self.params), np.asarray(self.normalized_cov_params)
        plain = LikelihoodModelResults(self.model, params, cov)
        plain.df_resid = self.df_resid
        return plain

    @cached_property
    def bse(self) -> Any:
        """The standard errors. Where an interval is lopsided, they only describe its width."""
        return self._vector(self._curves.bse)

    @cached_property
    def tvalues(self) -> Any:
        """The z at which each interval reaches zero: ``params / bse`` if it is symmetric."""
        return self._vector(self._curves.z())

    @cached_property
    def pvalues(self) -> Any:
        """Two-sided p-values, from the normal distribution."""
        return self._vector(self._curves.pvalues())

    def conf_int(self, alpha: float = 0.05) -> Any:
        """Return the lower and upper limits of the ``1 - alpha`` intervals, as two columns.

        An interval that rests on a few charts is lopsided, and an end that they do not bound is
        infinite.
        """
        limits = self._curves.limits(options.fraction(alpha, "alpha"))
        return pd.DataFrame(limits, self.params.index) if self._labels.named else limits

    def cov_params(
        self,
        r_matrix: Any = None,
        column: Any = None,
        scale: float | None = None,
        cov_p: Any = None,
        other: Any = None,
    ) -> Any:
        """Return the covariance of the estimates.

        The arguments are those of statsmodels, except that `column` also takes names.
        """
        which = None if column is None else self._labels.columns(column)
        single = which is not None and np.ndim(column) == 0 and len(which) == 1
        cov_p = None if cov_p is None else np.asarray(cov_p)
        chosen = which[0] if single and which is not None else which
        cov = self._plain.cov_params(r_matrix, chosen, scale, cov_p, other)
        if r_matrix is not None or single or not self._labels.named:
            return cov
        names = self.params.index if which is None else self.params.index[which]
        return pd.DataFrame(cov, names, names)

    def t_test(
        self, r_matrix: Any, cov_p: Any = None, use_t: bool | None = None
    ) -> ContrastResults:
        """Test each linear combination, such as ``"age = 0"`` or a matrix's rows, with a z test.

        Each gets the estimate and interval that it would have as a coefficient, which for a
        contrast that rests on a few charts is not quite that combination of `params`.
        """
        matrix, null = constraints(r_matrix, self._labels.design.names)
        return contrasts.Contrasts(self._given(cov_p).contrasts(matrix), null)

    def _given(self, cov_p: Any) -> Inference:
        """The inference, or Wald's under a covariance that the caller supplies."""
        if cov_p is None:
            return self._inference
        cov = np.asarray(cov_p, float)
        curves = Curves.wald(self._curves.estimate, np.sqrt(np.diag(cov)))
        return Inference(coefficients=curves, cov=cov)

    def wald_test(
        self,
        r_matrix: Any,
        cov_p: Any = None,
        invcov: Any = None,
        use_f: bool | None = None,
        df_constraints: int | None = None,
        scalar: bool = True,
    ) -> ContrastResults:
        """Test linear combinations jointly, with a chi-squared test, as in statsmodels."""
        if use_f:
            self.f_test(r_matrix)
        if invcov is not None:
            return self._plain.wald_test(r_matrix, None, invcov, False, df_constraints, True)
        matrix, null = constraints(r_matrix, self._labels.design.names)
        statistic, rank = self._given(cov_p).joint(matrix, null)
        return contrasts.chi_squared(
            statistic if scalar else np.array([[statistic]]), df_constraints or rank
        )

    def f_test(self, r_matrix: Any, cov_p: Any = None, invcov: Any = None) -> NoReturn:
        """Not defined, as there are no residual degrees of freedom: use `wald_test`."""
        raise NotImplementedError(
            "An F test needs residual degrees of freedom, which this fit does not have. Use "
            "wald_test, which gives the chi-squared test."
        )

    def wald_test_terms(
        self,
        skip_single: bool = False,
        extra_constraints: Sequence[tuple[str, Any]] | None = None,
        combine_terms: Sequence[str] | None = None,
        scalar: bool = True,
    ) -> WaldTestResults:
        """Test each term of the formula, such as a factor or a spline, as a whole.

        Parameters
        ----------
        skip_single : bool
            Whether to leave out terms with one column.
        extra_constraints : list of (str, constraint), optional
            Further named tests, each as for `wald_test`.
        combine_terms : list of str, optional
            For each string, all terms whose name contains it are also tested together.
        scalar : bool
            Accepted as in statsmodels. The statistics are always scalars.

        Returns
        -------
        statsmodels.stats.contrast.WaldTestResults
            Its ``table`` has ``statistic``, ``pvalue`` and ``df_constraint``.
        """
        extra, combine = extra_constraints or (), combine_terms or ()
        return contrasts.by_term(self._inference, self._labels, skip_single, extra, combine)

    def t_test_pairwise(
        self,
        term_name: str,
        method: str | list[str] = "hs",
        alpha: float = 0.05,
        factor_labels: list[str] | None = None,
    ) -> MultiCompResult:
        """Compare every pair of levels of a factor.

        Parameters
        ----------
        term_name : str
            A categorical term of the formula.
        method : str or list of str
            Methods of statsmodels' ``multipletests``.
        alpha : float
            The level of the tests and intervals.
        factor_labels : list of str, optional
            Names to show for the levels.

        Returns
        -------
        statsmodels.stats.contrast.MultiCompResult
            Its ``result_frame`` has a row for each pair.
        """
        return contrasts.pairwise(self, self._labels, term_name, method, alpha, factor_labels)
