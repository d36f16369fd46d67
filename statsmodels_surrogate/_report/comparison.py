"""The same model fitted three ways."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .._estimation.onestep import Estimates, estimate
from .._estimation.regression import linearise
from .._estimation.sample import Surrogates
from .._estimation.working import Working
from .._inputs.dataset import Dataset
from .._matrix.design_matrix import DesignMatrix
from .._typing import Array
from . import coefficients, plots
from .printable import Printable
from .report import Report
from .table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

LEGEND = {"surrogate": "Surrogate as truth", "charts": "Charts alone", "augmented": "Augmented"}


def _naive(cohort: DesignMatrix, flag: Array) -> tuple[Array, Array]:
    """Logit on the flag, over the rows that have one."""
    if not (known := ~np.isnan(flag)).all():
        cohort = DesignMatrix(cohort.parts.filter(known), cohort.scaling)
    if not cohort.full_rank:
        return np.full(cohort.p, np.nan), np.full(cohort.p, np.nan)
    fit, scaling = linearise(cohort, flag[known], 1e-6), cohort.scaling
    return scaling.to_raw(fit.coef), np.diag(scaling.covariance_to_raw(fit.inverse_hessian))


class Comparison(Printable):
    """One model fitted three ways. Returned by `SurrogateLogitResults.compare`.

    ``surrogate`` is ``Logit`` with the first 0/1 surrogate taken as truth, and is left out if
    there is none. ``charts`` ignores the surrogates but keeps the fit's review probabilities, and
    is valid with more covariates than charts. ``augmented`` is the fit itself.
    """

    def __init__(self, study: Dataset, augmented: Estimates) -> None:
        sample, self._labels = study.sample, study.labels
        blind = replace(sample, surrogates=Surrogates.of([], np.zeros((0, sample.cohort.n))))
        charts = estimate(Working.of(blind, study.review.prob))
        self._flag = next((study.labels.surrogates[i] for i in study.flags), None)
        self._fits = {}
        if study.flags:
            self._fits["surrogate"] = _naive(sample.cohort, study.surrogates[study.flags[0]])
        self._fits["charts"] = charts.params, np.diag(charts.cov).copy()
        self._fits["augmented"] = augmented.params, np.diag(augmented.cov).copy()
        self._counts = sample.cohort.n, len(sample.rows)

    def _frames(self, alpha: float, adjust: str | None, which: Array) -> dict[str, pd.DataFrame]:
        names = [self._labels.design.names[j] for j in which]
        frames = {}
        for key, (coef, variance) in self._fits.items():
            frame = coefficients.frame(names, coef[which], np.sqrt(variance[which]), alpha)
            frames[key] = coefficients.adjusted(
                frame, which != self._labels.constant, adjust, alpha
            )
        return frames

    def summary_frame(
        self, alpha: float = 0.05, adjust: str | None = None, terms: Any = None
    ) -> pd.DataFrame:
        """Return the three analyses side by side.

        The arguments are those of `SurrogateLogitResults.summary_frame`.

        Returns
        -------
        DataFrame
            A row for each coefficient. The columns have two levels, as in
            ``frame["charts", "std_err"]``.
        """
        return pd.concat(self._frames(alpha, adjust, self._labels.columns(terms)), axis=1)

    def summary(
        self,
        alpha: float = 0.05,
        exponentiate: bool = False,
        adjust: str | None = None,
        terms: Any = None,
    ) -> Report:
        """Return a printable summary, with the arguments of `SurrogateLogitResults.summary`."""
        frames = self._frames(alpha, adjust, self._labels.columns(terms))
        long = pd.concat(frames).swaplevel()
        long = long.iloc[np.arange(len(long)).reshape(len(frames), -1).T.ravel()]
        facts = [
            ("Dep. Variable", self._labels.outcome),
            ("No. Observations", f"{self._counts[0]:,}"),
            ("Reviewed", f"{self._counts[1]:,}"),
        ]
        notes = [
            f"surrogate: Logit with {self._flag} taken as truth. It is not valid if the flag errs."
            if self._flag
            else "No surrogate is 0/1, so none can be taken as truth.",
            "charts: the reviewed outcomes alone, weighted by the review probabilities.",
            "augmented: the reviewed outcomes and the surrogates together. Report this one.",
            *coefficients.adjustment_note(frames["augmented"], adjust),
        ]
        table = Table(coefficients.printed(long, alpha, exponentiate), "", coefficients.FORMATS)
        return Report("Three Analyses Compared", facts, [table], notes)

    def plot_forest(self, terms: Any = None, alpha: float = 0.05, ax: Axes | None = None) -> Figure:
        """Plot the three sets of odds ratios, as `SurrogateLogitResults.plot_forest` does one."""
        frames = self._frames(alpha, None, self._labels.slopes(terms))
        return plots.forest({LEGEND[key]: frame for key, frame in frames.items()}, alpha, ax)
