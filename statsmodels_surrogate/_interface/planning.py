"""Which charts to read next, and what they will buy."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .._analyses.allocation import outlook
from .._analyses.power import PowerCurve
from .._estimation import requirements
from .._inference.curves import critical
from .._inputs import options
from .._report import plots
from .._report.plan import ReviewPlan
from ..exceptions import InputError
from .fitted import FittedResults
from .model_core import ModelCore

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class ModelPlanning(ModelCore):
    """Planning before any fit."""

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
        accuracy = options.accuracy(sensitivity, specificity)
        return ReviewPlan(self._data, self._review, accuracy, n, terms, seed)


class ResultsPlanning(FittedResults):
    """Planning with a fit as the pilot study."""

    def plan_review(self, n: int, terms: Any = None, *, seed: Any = None) -> ReviewPlan:
        """Pick the next charts to review, so as to make some coefficients precise.

        Parameters
        ----------
        n : int
            The number of new charts. None was reviewed or requested before.
        terms : str or list of str, optional
            The coefficients that matter; by default all but the intercept. The fewer, the
            greater the gain.
        seed : int or numpy.random.Generator, optional
            Makes the draw repeatable.

        Returns
        -------
        ReviewPlan
        """
        return ReviewPlan(self.model._data, self.model._review, self.model._fit, n, terms, seed)

    def _power_curve(self, term: Any, odds_ratio: float, alpha: float, planned: bool) -> PowerCurve:
        if len(which := self._labels.columns(term)) != 1:
            names = [self._labels.design.names[j] for j in which]
            raise InputError(f"{term!r} has {len(which)} coefficients. Name one, as {names[0]!r}.")
        effect = np.log(options.number(odds_ratio, "odds_ratio", 0, np.inf, "a positive number"))
        now = outlook(self.model._study, self.model._review, self.model._fit)
        return PowerCurve(
            now, which[0], effect, critical(options.fraction(alpha, "alpha")), planned
        )

    def power(
        self, term: str, odds_ratio: float, n: Any, *, alpha: float = 0.05, planned: bool = False
    ) -> Any:
        """Predict the power to detect an odds ratio, taking this fit as a pilot.

        Parameters
        ----------
        term : str
            One coefficient.
        odds_ratio : float
            The true odds ratio for one unit of it.
        n : int or array_like
            The charts requested in all, counting those so far.
        alpha : float
            The level of the two-sided test.
        planned : bool
            Whether further charts come from `plan_review` for this term, or are random.

        Returns
        -------
        float or ndarray
        """
        limits = requirements.MIN_REVIEWS, self.nobs, "the rows in the cohort"
        sizes = [options.count(size, "n", *limits) for size in np.ravel(n).tolist()]
        powers = list(map(self._power_curve(term, odds_ratio, alpha, planned), sizes))
        return np.reshape(powers, np.shape(n)) if np.ndim(n) else powers[0]

    def sample_size(
        self,
        term: str,
        odds_ratio: float,
        power: float = 0.8,
        *,
        alpha: float = 0.05,
        planned: bool = False,
    ) -> int:
        """Return the charts needed in all, counting those so far, to reach a given power.

        The other arguments are those of `power`.

        Raises
        ------
        ValueError
            If even a review of every row would fall short.
        """
        curve = self._power_curve(term, odds_ratio, alpha, planned)
        return curve.charts_for(options.fraction(power, "power"), requirements.MIN_REVIEWS)

    def plot_power(
        self,
        term: str,
        odds_ratio: float,
        n: Any = None,
        *,
        alpha: float = 0.05,
        ax: Axes | None = None,
    ) -> Figure:
        """Plot power against the charts reviewed, for random and for planned review.

        Parameters
        ----------
        term, odds_ratio, alpha
            See `power`.
        n : int or array_like, optional
            The largest number of charts to show, or the numbers themselves. By default the
            curves run until random review has 90% power.
        ax : matplotlib.axes.Axes, optional
            Where to draw; by default a new figure.

        Returns
        -------
        matplotlib.figure.Figure
        """
        random = self._power_curve(term, odds_ratio, alpha, False)
        sizes = n if np.ndim(n) else random.span(n)
        curves = {
            name: self.power(term, odds_ratio, sizes, alpha=alpha, planned=planned)
            for name, planned in (("Random review", False), ("Planned review", True))
        }
        title = f"{term}: odds ratio {odds_ratio:g}"
        return plots.power_curve(pd.DataFrame(curves, sizes), title, random.done, ax)
