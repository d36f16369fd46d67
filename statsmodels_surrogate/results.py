"""The results class."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from . import _saving
from ._estimation import requirements
from ._estimation.onestep import Estimates
from ._inference import NormalInference
from ._inputs import new_rows, options
from ._planning.plan import ReviewPlan, outlook
from ._planning.power import PowerCurve
from ._report import coefficients, plots, summaries
from ._report.accuracy import SurrogateAccuracy
from ._report.comparison import Comparison
from ._report.record import Record
from ._report.report import Report
from ._report.scoretest import DecorrelatedScoreTest
from .exceptions import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from .model import SurrogateLogit


class SurrogateLogitResults(NormalInference):
    """A fitted `SurrogateLogit`.

    Values are Series and DataFrames if the model was built from a formula or from pandas objects,
    and arrays otherwise. Wherever a method takes ``terms``, they are names of columns
    (``"race[T.Black]"``), of formula terms (``"C(race)"``) or of the variables behind them.

    Attributes
    ----------
    params : Series or ndarray
        The log odds ratios.
    predict_params : Series or ndarray
        Shrunken coefficients, which predict better than `params` when covariates are many.
    nobs : int
        The rows used.
    nobs_reviewed : int
        The rows with an outcome.
    """

    model: SurrogateLogit

    def __init__(
        self, model: SurrogateLogit, estimates: Estimates, counts: tuple[int, int]
    ) -> None:
        super().__init__(model, estimates.params, estimates.cov)
        self._estimates, self._counts = estimates, counts
        self.nobs, self.nobs_reviewed = counts
        self.predict_params = self._vector(estimates.predict_params)

    @cached_property
    def _record(self) -> Record:
        return Record.of(self.model._study)

    def summary_frame(
        self, alpha: float = 0.05, adjust: str | None = None, terms: Any = None
    ) -> pd.DataFrame:
        """Return a row for each coefficient.

        Parameters
        ----------
        alpha : float
            The intervals have level ``1 - alpha``.
        adjust : str, optional
            A method of statsmodels' ``multipletests``, such as ``"fdr_bh"`` or ``"holm"``. The
            intercept is not in the family, and the intervals are not adjusted.
        terms : str or list of str, optional
            Limits both the rows and the family that `adjust` corrects for.

        Returns
        -------
        DataFrame
            ``coef``, ``std_err``, ``z``, ``pvalue``, ``ci_lower``, ``ci_upper``, ``odds_ratio``,
            ``or_lower``, ``or_upper``, ``equivalent_reviews`` (the random charts that ``Logit``
            would need for the same precision), and ``pvalue_adjusted`` if asked.
        """
        which, estimates = self._labels.columns(terms), self._estimates
        names, se = [self._labels.design.names[j] for j in which], np.asarray(self.bse)[which]
        frame = coefficients.frame(names, estimates.params[which], se, alpha)
        frame["equivalent_reviews"] = estimates.equivalent_reviews[which]
        return coefficients.adjusted(frame, which != self._labels.constant, adjust, alpha)

    def summary(
        self,
        alpha: float = 0.05,
        exponentiate: bool = False,
        adjust: str | None = None,
        terms: Any = None,
    ) -> Report:
        """Return the table to publish, with the facts of the cohort and the review.

        Parameters
        ----------
        alpha, adjust, terms
            See `summary_frame`.
        exponentiate : bool
            Whether to show odds ratios.

        Returns
        -------
        statsmodels.iolib.summary.Summary
            Print it, or call its ``as_html``, ``as_latex`` or ``as_csv``.
        """
        table = self.summary_frame(alpha, adjust, terms)
        widened = list(table.index[self._estimates.widened[self._labels.columns(terms)]])
        facts = self._labels, self._record, self._counts
        return summaries.fit_summary(*facts, table, widened, alpha, exponentiate, adjust)

    def review_summary(self) -> Report:
        """Return what STROBE and RECORD ask about the cohort and the review.

        Returns
        -------
        statsmodels.iolib.summary.Summary
            The flow of rows, missing counts by variable, the review design, and the reviewed
            cases in each level of each factor and 0/1 covariate.
        """
        return summaries.review_summary(self._labels, self._record, self._counts)

    def predict(self, exog: Any = None, transform: bool = True, which: str = "mean") -> Any:
        """Return P(outcome = 1 | x), from `predict_params`.

        Parameters
        ----------
        exog : DataFrame, dict or array_like, optional
            New rows; by default those used in the fit. No surrogate is needed. A frame's columns
            are matched by name, and a row that lacks a covariate gets NaN.
        transform : bool
            Whether to pass `exog` through the model's formula, if it has one.
        which : {"mean", "linear"}
            Probabilities or log odds.

        Returns
        -------
        Series or ndarray
            A Series if the rows have labels.
        """
        if exog is None:
            study = self.model._study
            index = study.index[study.used] if self._labels.named else None
        else:
            exog, index = new_rows.labelled(exog, self._labels)
        values = self.model.predict(self._estimates.predict_params, exog, which, transform)
        return values if index is None else pd.Series(values, index)

    def decorrelated_score_test(
        self,
        terms: Any = None,
        augmentation: Any = "residual",
        *,
        penalty: float | None = None,
        g: Any = None,
        sensitivity: float | None = None,
        specificity: float | None = None,
    ) -> DecorrelatedScoreTest:
        """Test coefficients with the score test of Wang, Chen, Ning and Chen, for a chosen h.

        This is for studying the method. The tests in `summary` are more powerful.

        Parameters
        ----------
        terms : str or list of str, optional
            The coefficients to test, one at a time; by default all.
        augmentation : str, array_like or callable
            ``"none"``, ``"linear"``, ``"residual"``, ``"corrected"`` or ``"imputation"``. Or your
            own h, with a row for each row of data, or a function ``h(surrogate, exog)`` of the
            rows used that returns it. Redundant and constant columns are harmless.
        penalty : float, optional
            The lasso penalty on the mean loss, for standardised covariates. The default needs no
            cross-validation.
        g : str or list of str, optional
            The covariates that multiply the surrogate's residual in ``"residual"`` and
            ``"corrected"``; by default the decorrelated covariate under test.
        sensitivity, specificity : float, optional
            The flag's assumed accuracy, which ``"corrected"`` needs.

        Returns
        -------
        DecorrelatedScoreTest
        """
        study, accuracy = self.model._study, (sensitivity, specificity)
        return DecorrelatedScoreTest(study, terms, augmentation, penalty, g, accuracy)

    def surrogate_accuracy(
        self, surrogate: str | int | None = None, by: Any = None, alpha: float = 0.05
    ) -> SurrogateAccuracy:
        """Estimate how well a surrogate matches the outcome in the cohort.

        Parameters
        ----------
        surrogate : str or int, optional
            Which surrogate column; by default the first.
        by : str, list of str or array_like, optional
            Columns of the data, or a label for each row, that define up to 100 groups.
        alpha : float
            The intervals have level ``1 - alpha``.

        Returns
        -------
        SurrogateAccuracy
        """
        return SurrogateAccuracy(self.model._study, surrogate, by, alpha)

    def compare(self) -> Comparison:
        """Set this fit beside the surrogate taken as truth, and the reviewed charts alone.

        Returns
        -------
        Comparison
        """
        return Comparison(self.model._study, self._estimates)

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
        return ReviewPlan(self.model._study, self._estimates, n, terms, seed)

    def _power_curve(self, term: Any, odds_ratio: float, alpha: float, planned: bool) -> PowerCurve:
        if len(which := self._labels.columns(term)) != 1:
            names = [self._labels.design.names[j] for j in which]
            raise InputError(f"{term!r} has {len(which)} coefficients. Name one, as {names[0]!r}.")
        effect = np.log(options.number(odds_ratio, "odds_ratio", 0, np.inf, "a positive number"))
        now = outlook(self.model._study, self._estimates)
        return PowerCurve(now, which[0], effect, coefficients.critical(alpha), planned)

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

    def plot_forest(
        self, terms: Any = None, alpha: float = 0.05, compare: bool = False, ax: Axes | None = None
    ) -> Figure:
        """Plot odds ratios with their intervals. Plots need the ``plot`` extra.

        Parameters
        ----------
        terms : str or list of str, optional
            By default all but the intercept; 150 at most.
        alpha : float
            The intervals have level ``1 - alpha``.
        compare : bool
            Whether to show the three analyses of `compare`.
        ax : matplotlib.axes.Axes, optional
            Where to draw; by default a new figure.

        Returns
        -------
        matplotlib.figure.Figure
        """
        if compare:
            return self.compare().plot_forest(terms, alpha, ax)
        frame = self.summary_frame(alpha, terms=self._labels.slopes(terms))
        return plots.forest({"Augmented": frame}, alpha, ax)

    def plot_volcano(
        self, terms: Any = None, alpha: float = 0.05, adjust: str = "fdr_bh", ax: Axes | None = None
    ) -> Figure:
        """Plot odds ratios against p-values, with the threshold for discoveries.

        Parameters
        ----------
        terms, alpha, adjust
            The family, the level and the method, as in `summary_frame`.
        ax : matplotlib.axes.Axes, optional
            Where to draw; by default a new figure.

        Returns
        -------
        matplotlib.figure.Figure
        """
        frame = self.summary_frame(alpha, adjust, self._labels.slopes(terms))
        return plots.volcano(frame, *coefficients.discoveries(frame, adjust, alpha), ax)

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

    def save(self, fname: Any, remove_data: bool = False) -> None:
        """Save to a pickle that later releases can open with ``load``.

        Parameters
        ----------
        fname : str, path or file
            Where to write.
        remove_data : bool
            Whether to call `remove_data` first. Otherwise the file holds the patients' rows.
        """
        super().save(fname, remove_data)

    def remove_data(self) -> None:
        """Drop every row of data and every row label from these results.

        Summaries, tests and prediction on new rows still work. The model object that was fitted
        keeps its data; ``results.model`` becomes a copy without.
        """
        self._record = self._record
        self.model = self.model._of(self._labels, None)

    def __getstate__(self) -> _saving.State:
        return {
            "format": _saving.FORMAT,
            "model": self.model,
            "estimates": _saving.plain(self._estimates),
            "counts": self._counts,
            "record": _saving.plain(self._record),
        }

    def __setstate__(self, state: _saving.State) -> None:
        state = _saving.checked(state)
        estimates = Estimates(**state["estimates"])
        SurrogateLogitResults.__init__(self, state["model"], estimates, state["counts"])
        self._record = Record(**state["record"])
