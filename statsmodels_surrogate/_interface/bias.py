"""Bias analysis: what was asked for, checked against what the fit assumed."""

from typing import Any

import numpy as np

from .._analyses import bias
from .._analyses.untestable import Assumption, Sensitivity, Verdicts
from .._estimation.review import ReviewModel
from .._inputs import binary, options
from .._inputs.dataset import Dataset
from .._inputs.named_imputer import named
from .._inputs.wording import listing
from .._report.bias import BiasAnalysis
from .._study.study import Study
from .._typing import Array
from ..exceptions import InputError
from .fitted import FittedResults

MOST_VALUES = 101  # every per cent; each costs up to a fit in each scenario


class BiasAnalyses(FittedResults):
    """Results whose assumptions can be varied."""

    def bias_analysis(
        self,
        term: Any,
        values: Any = None,
        *,
        exposed: Any = None,
        vary: str | None = None,
        alpha: float = 0.05,
    ) -> BiasAnalysis:
        """Vary an assumption that the charts cannot test, and find where the conclusion tips.

        For a model with ``sensitivity=``, that is the flag's sensitivity. For one in which charts
        marked by ``selected=`` have no verdict, it is the share of those charts that are cases.
        Either is varied overall, in the exposed alone and in the unexposed alone. This takes as
        long as a few dozen fits.

        Parameters
        ----------
        term : str or int
            One coefficient.
        values : array_like, optional
            The sensitivities or shares to try. By default they go in tenths up to 1: from half
            of the assumed sensitivity, or from a share of 0.
        exposed : str or array_like, optional
            A yes/no column or mask. By default, the rows with the higher value of a two-valued
            term, and those above the median of any other.
        vary : {"sensitivity", "verdicts"}, optional
            Which assumption, if the fit makes both; by default the sensitivity.
        alpha : float
            The intervals have level ``1 - alpha``.

        Returns
        -------
        BiasAnalysis
        """
        model = self.model
        data = model._data
        alpha = options.fraction(alpha, "alpha")
        column = _column(data, term)
        assumption = _assumption(data.study, model._review, vary)(
            fit=model._fit,
            review=model._review,
            imputer=named(data.imputer),
            column=column,
            curve=self._curves[[column]],
        )
        mask, meaning = _exposed(data, column, exposed)
        variation = bias.vary(assumption, mask, _values(values), alpha)
        name = data.study.names[column]
        return BiasAnalysis(variation, self._labels.outcome, name, meaning, self._effect, alpha)


def _column(data: Dataset, term: Any) -> int:
    which = data.labels.columns(term)
    if len(which) > 1:
        names = listing([data.study.names[j] for j in which])
        raise InputError(f"bias_analysis takes one coefficient. Choose from {names}.")
    return int(which[0])


def _assumption(study: Study, review: ReviewModel, vary: Any) -> type[Assumption]:
    if vary is not None:
        options.choice(vary, "vary", [Sensitivity.name, Verdicts.name])
    if study.sensitivity is not None and vary != Verdicts.name:
        return Sensitivity
    if vary == Sensitivity.name:
        raise InputError("This model assumes no sensitivity: it was not given sensitivity=.")
    if study.reviewed[review.picked].all():
        if vary is not None:
            raise InputError(
                "Every chart that was requested has a verdict, or selected= is not set."
            )
        raise InputError(
            "There is nothing to vary. This fit assumes nothing about how the surrogate errs, "
            "since the charts measure that, and no chart is known to lack a verdict. If some were "
            "requested but lost or indeterminate, mark every requested chart with selected=. "
            "bias_analysis also serves a model with sensitivity=."
        )
    if not study.is_binary:
        raise InputError(
            f"bias_analysis varies how many charts without a verdict are cases, so it needs a "
            f"yes/no outcome, which {study.outcome!r} is not."
        )
    if study.follow_up is not None and study.follow_up.surrogate_time is not None:
        raise InputError(
            "With surrogate_time=, a chart without a verdict lacks its time as well, so calling it "
            "a case or not does not say what it adds to Cox's model. Run bias_analysis on a rate "
            "model (SurrogateGLM with a Poisson family and exposure=), or on a Cox model whose "
            "time is known on every row."
        )
    return Verdicts


def _exposed(data: Dataset, column: int, given: Any) -> tuple[Array, str]:
    """The mask of the exposed, and its definition in words."""
    if given is not None:
        columns = data.vector(given, "exposed")
        marks = binary.verdicts(columns.iloc[:, 0], "exposed column")
        if columns.shape[1] > 1 or np.isnan(marks).any() or np.ptp(marks) == 0:
            raise InputError(
                "exposed must be one yes/no column without blanks, true on some rows and false on "
                "others."
            )
        return marks == 1, given if isinstance(given, str) else "as given"
    name = data.study.names[column]
    if column == data.labels.constant:
        raise InputError(f"{name!r} is the same on every row. Say who is exposed with exposed=.")
    x = data.study.exog.raw_column(column)
    highest = x.max()
    if np.all((x == highest) | (x == x.min())) or np.median(x) == highest:
        return x == highest, f"{name} = {highest:g}"
    return x > np.median(x), f"{name} > {np.median(x):.4g}, its median"


def _values(values: Any) -> Array | None:
    if values is None:
        return None
    found = np.ravel(values)
    numeric = found.dtype.kind in "fiu"
    if not (numeric and 0 < len(found) <= MOST_VALUES and np.all((found >= 0) & (found <= 1))):
        raise InputError(
            f"values must be up to {MOST_VALUES} numbers from 0 to 1, such as [0.6, 0.7, 0.9], "
            f"not {listing(found) or 'none'}."
        )
    return found.astype(float)
