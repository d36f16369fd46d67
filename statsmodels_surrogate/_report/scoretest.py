"""Decorrelated score tests for a chosen h: the user's request in, the result out."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from .._analyses import augmentation as choices
from .._analyses.augmentation import Augmentation
from .._analyses.scoretest import score_tests
from .._estimation.fit import Fit
from .._inference.curves import two_sided
from .._inputs import cells, options
from .._inputs.dataset import Dataset
from .._study.surrogates import IS_MISSING
from ..exceptions import InputError
from . import coefficients
from .printable import Printable
from .report import Report
from .table import Table

DESCRIPTIONS = {
    "none": "no augmentation (the baseline)",
    "linear": "h = (S, x_j)",
    "residual": "h = (S - its fit on x) g",
    "corrected": "h = (corrected S - its fit on x) g",
    "imputation": "h = (m - mu) r, with m cross-fitted",
}


def _augmentation(
    data: Dataset, fit: Fit, h: Any, g: Any, accuracy: tuple[Any, Any]
) -> Augmentation:
    study, kind = data.study, h if isinstance(h, str) else "own"
    if isinstance(h, str):
        options.choice(h, "augmentation", list(DESCRIPTIONS))
    if g is not None and kind not in ("residual", "corrected"):
        raise InputError("g applies only to augmentation='residual' or 'corrected'.")
    if kind != "corrected" and any(value is not None for value in accuracy):
        raise InputError("sensitivity and specificity apply only to augmentation='corrected'.")
    columns = None if g is None else data.labels.columns(g)
    if kind == "corrected":
        observed = [name for name in study.surrogates.names if not name.endswith(IS_MISSING)]
        if len(observed) != 1 or not all(study.surrogates.binary):
            raise InputError("augmentation='corrected' needs a single binary surrogate.")
        return choices.residual(study, columns, options.accuracy(*accuracy))
    if kind == "residual":
        return choices.residual(study, columns)
    if kind == "linear":
        return choices.linear(study)
    if kind == "imputation":
        return choices.imputed(fit.nuisance.imputation.mean)
    if kind == "none":
        return choices.fixed(np.zeros((1, study.exog.n)))
    if callable(h):
        given = study.surrogates.given
        surrogates = given[0] if len(given) == 1 else given.T
        h = h(surrogates.copy(), study.exog.matrix())
    values = np.array([cells.numbers(c) for _, c in data.vector(h, "augmentation").items()])
    if not np.isfinite(values).all():
        raise InputError(
            "augmentation has missing or infinite values. h must be known on every row used, "
            "reviewed or not, so it cannot involve the outcome."
        )
    return choices.fixed(values)


class DecorrelatedScoreTest(Printable):
    """Score tests of single coefficients for one choice of h.

    Returned by `SurrogateLogitResults.decorrelated_score_test`.

    Attributes
    ----------
    statistic : Series
        The z statistics, standard normal under the null.
    pvalues : Series
        Two-sided.
    null : str
        The hypothesis tested.
    augmentation : str
        The name of the choice of h, or ``"user"``.
    penalty : float
        The lasso penalty that was used.
    """

    null = "the coefficient is 0, the others being free"

    def __init__(
        self,
        data: Dataset,
        fit: Fit,
        terms: Any,
        h: Any,
        penalty: float | None,
        g: Any,
        accuracy: tuple[Any, Any],
    ) -> None:
        study, which = data.study, data.labels.columns(terms)
        if penalty is not None:
            penalty = options.number(penalty, "penalty", -1e-300, np.inf, "a number, 0 or more")
        chosen = _augmentation(data, fit, h, g, accuracy)
        tests = score_tests(study, fit.nuisance.prob, which, chosen, penalty)
        with np.errstate(invalid="ignore", divide="ignore"):
            z = tests.score / np.sqrt(tests.variance_after)
            saved = 1 - tests.variance_after / tests.variance_before
        columns = {
            "score": tests.score,
            "variance_before": tests.variance_before,
            "variance_after": tests.variance_after,
            "variance_saved": saved,
            "z": z,
            "pvalue": two_sided(z),
        }
        self._frame = pd.DataFrame(columns, [study.names[j] for j in which])
        self._family = which != study.exog.scaling.constant
        self.statistic, self.pvalues = self._frame["z"].copy(), self._frame["pvalue"].copy()
        self.augmentation, self.penalty = h if isinstance(h, str) else "user", tests.penalty
        choice = f"{self.augmentation}: {DESCRIPTIONS.get(self.augmentation, 'h as supplied')}"
        self._facts = [
            ("Dep. Variable", data.labels.outcome),
            ("Lasso penalty", f"{self.penalty:.4g}"),
            ("No. Observations", f"{study.exog.n:,}"),
            ("Reviewed", f"{len(study.rows):,}"),
            ("Null hypothesis", self.null),
            ("Augmentation", choice),
        ]
        if self.augmentation in ("residual", "corrected"):
            named = [] if g is None else [study.names[j] for j in data.labels.columns(g)]
            self._facts.append(("g", ", ".join(named) or "r, the decorrelated covariate"))
        if self.augmentation == "corrected":
            self._facts.append(("Assumed", "sensitivity {:g}, specificity {:g}".format(*accuracy)))

    def summary_frame(self, alpha: float = 0.05, adjust: str | None = None) -> pd.DataFrame:
        """Return a row for each tested coefficient.

        Parameters
        ----------
        alpha : float
            The level, which only the two-stage methods of `adjust` use.
        adjust : str, optional
            A method of statsmodels' ``multipletests``. The intercept is not in the family.

        Returns
        -------
        DataFrame
            ``score`` (the mean over the cohort), ``variance_before`` and ``variance_after``
            augmentation, ``variance_saved`` (a fraction), ``z``, ``pvalue``, and
            ``pvalue_adjusted`` if asked.
        """
        alpha = options.fraction(alpha, "alpha")
        return coefficients.adjusted(self._frame.copy(), self._family, adjust, alpha)

    def summary(self, alpha: float = 0.05, adjust: str | None = None) -> Report:
        """Return a printable summary, with the arguments of `summary_frame`."""
        frame = self.summary_frame(alpha, adjust)
        headings = ["score", "var before", "var after", "saved", "z", "P>|z|", "P adj."]
        notes = [
            "These tests compare choices of h. They give no estimates, and differ from the fit's "
            "own tests: publish results.summary().",
            *coefficients.adjustment_note(frame, adjust),
        ]
        shown = frame.set_axis(headings[: frame.shape[1]], axis=1)
        table = Table(shown, "", coefficients.FORMATS | {"saved": "percent"})
        return Report("Score Tests for One Choice of h (No Estimates)", self._facts, [table], notes)
