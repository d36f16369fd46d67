"""Pooling fits to multiply imputed covariates."""

import copy
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np

from . import _saving
from ._inference.inference import Inference
from ._inference.multiplicity import Guide
from ._inference.pooling import Rubin, pooled
from ._inputs.wording import listing
from ._interface import poolable
from ._interface.persistence import Saveable
from ._interface.publishing import Publishing
from ._report.footnotes import Basis
from ._report.incidence import StandardizedIncidence
from ._report.margins import MarginalEffects
from ._report.pooled import pooled_summary
from ._report.report import Report
from ._report.standardised import StandardizedMeans
from ._typing import Array
from .exceptions import InputError


def pool(list_of_results: Iterable[Any]) -> PooledResults:
    """Combine the fits to several completed data sets, by Rubin's rules.

    Each side of an interval is pooled on its own, so one that is lopsided or open stays so. The
    limits and p-values use Rubin's degrees of freedom.

    Parameters
    ----------
    list_of_results : list of results
        Two or more fits of the same model, of any kind in this package. The imputed covariates
        may differ between them, and so may weights that were estimated from those.

    Returns
    -------
    PooledResults

    Raises
    ------
    InputError
        If the outcomes, the reviewed rows, the kind of model or the design's columns differ, or a
        spline's knots or a centring. Fits without their rows are compared by their counts.
    """
    return PooledResults(poolable.checked(list_of_results))


class PooledResults(Saveable, Publishing):
    """Fits to multiply imputed data, as one. Returned by `pool`.

    Its tables, tests and plots are those of a single fit. `summary_frame` has ``fmi`` and ``df``
    in place of ``equivalent_reviews``. ``bse`` matches the width of the 95% interval, so it is
    Rubin's standard error times t / z.

    Attributes
    ----------
    results_list : list of results
        The fits, for their diagnostics and plans. ``model`` is the first one's.
    frac_miss_info : Series or ndarray
        Each coefficient's fraction of missing information.
    df_pooled : Series or ndarray
        Rubin's degrees of freedom.
    nobs, nobs_reviewed : int
        As in each fit.
    converged : bool
        Whether every fit did.
    """

    _advice: ClassVar = {
        "characteristics": (
            "each fit has its own imputed values. Describe the cohort before imputing, from a "
            "model of the complete variables, or one completed copy with "
            "results_list[0].characteristics()."
        ),
        "review_summary surrogate_accuracy plan_review power sample_size plot_power": (
            "it describes the review, which the fits share. Call it on one of them, such as "
            "results_list[0]."
        ),
        "bias_analysis": (
            "call it on one of the fits, such as results_list[0]. To allow for the imputations "
            "too, refit each data set under the other assumption, and pool again."
        ),
        "get_prediction": (
            "for risks or means with their intervals, use standardize(), and for one patient's "
            "linear predictor, t_test. predict() gives the estimates alone."
        ),
        "predict_params mle_retvals": "each fit has its own: see results_list.",
    }

    def __init__(self, fits: list[Any]) -> None:
        self.results_list = fits
        super().__init__(fits[0].model, pooled([fit._stored for fit in fits]))
        self._rubin = Rubin.of([fit._curves for fit in fits])
        self.frac_miss_info = self._vector(self._rubin.missing_information)
        self.df_pooled = self._vector(self._rubin.df)
        self.nobs, self.nobs_reviewed = fits[0].nobs, fits[0].nobs_reviewed
        self.converged = all(fit.converged for fit in fits)

    @property
    def _inference(self) -> Inference:
        return pooled([fit._inference for fit in self.results_list])

    @cached_property
    def _guide(self) -> Guide | None:
        guides = [fit._guide for fit in self.results_list]
        return None if any(guide is None for guide in guides) else Guide.average(guides)

    def _more_columns(self) -> dict[str, Array]:
        return {"fmi": self._rubin.missing_information, "df": self._rubin.df}

    def _basis(self) -> Basis:
        return Basis.pooled([fit._basis() for fit in self.results_list])

    def summary(
        self,
        alpha: float = 0.05,
        exponentiate: bool = False,
        adjust: str | None = None,
        terms: Any = None,
    ) -> Report:
        """Return the pooled table, with arguments as for `SurrogateGLMResults.summary`."""
        fits = self.results_list
        estimates = replace(
            fits[0]._estimates,
            inference=self._stored,
            converged=self.converged,
            separated=any(fit._estimates.separated for fit in fits),
        )
        table = self.summary_frame(alpha, adjust, terms)
        facts = self._labels, self._effect, fits[0]._record, len(fits), estimates
        return pooled_summary(*facts, table, alpha, exponentiate, adjust)

    def standardize(self, variable: str, values: Any = None, **options: Any) -> StandardizedMeans:
        """Standardise each fit, pool the means, and then compare them.

        The arguments are those of the fits' own ``standardize``. By default the values are the
        first fit's. A name in ``by`` or ``over`` is looked up in each completed data set.
        """
        first = self.results_list[0].standardize(variable, values, **options)
        others = [f.standardize(variable, first.values, **options) for f in self.results_list[1:]]
        each = [found._means for found in (first, *others)]
        for means in each:
            if means.groups != each[0].groups:
                raise InputError(
                    f"by gives the groups {listing(each[0].groups)} in one fit, and "
                    f"{listing(means.groups)} in another. Merge the rare ones."
                )
        together = replace(
            each[0],
            inference=pooled([means.inference for means in each]),
            sizes=np.mean([means.sizes for means in each], axis=0),
        )
        parts = together, first._outcome, first._alpha, self._basis
        if not isinstance(first, StandardizedIncidence):
            return StandardizedMeans(*parts)
        curve = partial(self._incidence, first, options)
        return StandardizedIncidence(*parts, first.time, curve)

    def _incidence(
        self, first: StandardizedIncidence, options: dict[str, Any]
    ) -> tuple[Array, Array]:
        """The first fit's curve over time, with each point pooled but the zeros at the origin."""
        times, risks = first._curve()  # risks: groups x values x times x 3
        for k in np.flatnonzero(risks.any(axis=(0, 1, 3))):
            found = self.standardize(first.variable, first.values, **options | {"time": times[k]})
            risks[:, :, k] = found._means.table(first._alpha)[:, : len(first.values), :3]
        return times, risks

    def get_margeff(self, *args: Any, **kwargs: Any) -> MarginalEffects:
        """Pool each fit's marginal effects; see `SurrogateGLMResults.get_margeff`."""
        each = [fit.get_margeff(*args, **kwargs) for fit in self.results_list]
        inference = pooled([effects._inference for effects in each])
        first = each[0]
        return MarginalEffects(
            inference, first._names, first._outcome, self._basis, **first.margeff_options
        )

    def predict(self, *args: Any, **kwargs: Any) -> Any:
        """Average the fits' predictions, with the arguments of their own ``predict``."""
        each = [fit.predict(*args, **kwargs) for fit in self.results_list]
        return sum(each[1:], each[0]) / len(each)

    def remove_data(self) -> None:
        """Drop every row of data. The results that were passed to `pool` keep theirs."""
        self.results_list = [copy.copy(fit) for fit in self.results_list]
        for fit in self.results_list:
            fit.remove_data()
        self.model = self.results_list[0].model

    def __getstate__(self) -> _saving.State:
        return _saving.write_pooled(self.results_list)

    def __setstate__(self, state: _saving.State) -> None:
        PooledResults.__init__(self, _saving.read_pooled(state))
