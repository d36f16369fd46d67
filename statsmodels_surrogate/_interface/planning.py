"""Which charts to read next, and what they will buy."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .._report.plan import ReviewPlan
from .fitted import FittedResults
from .model_core import ModelCore
from .planner import Planner

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class ModelPlanning(ModelCore):
    """Planning before any fit, from a guess at the surrogate's accuracy."""

    def plan_review(
        self,
        n: int,
        terms: Any = None,
        *,
        sensitivity: float | None = None,
        specificity: float | None = None,
        ppv: float | None = None,
        correlation: float | None = None,
        sd: float | None = None,
        mean: float | None = None,
        seed: Any = None,
    ) -> ReviewPlan:
        """Pick charts to review without a fit, from an assumed accuracy of the surrogate.

        Use it for a first wave, or to complete a review that `fit` refuses. A wrong guess costs
        precision, never validity.

        Parameters
        ----------
        n : int
            The number of new charts.
        terms : str or list of str, optional
            The coefficients to make precise; by default all but the intercept.
        sensitivity, specificity, ppv : float, optional
            For a binary outcome, the accuracy of the first 0/1 surrogate: its sensitivity, and
            one of the other two. A model that assumes a sensitivity supplies its own, and plans
            among the flagged alone.
        correlation, sd, mean : float, optional
            For a count or an amount: its correlation with the first surrogate, its standard
            deviation and, for the Poisson family, its mean.
        seed : int or numpy.random.Generator, optional
            Makes the draw, and the worksheet's order, repeatable.

        Returns
        -------
        ReviewPlan
        """
        of_flag = {"sensitivity": sensitivity, "specificity": specificity, "ppv": ppv}
        of_amount = {"correlation": correlation, "sd": sd, "mean": mean}
        return Planner.guessing(self, of_flag | of_amount).plan(n, terms, seed)

    def power(
        self,
        term: str,
        effect: float | None = None,
        n: Any = None,
        *,
        alpha: float = 0.05,
        planned: bool = False,
        **assumed: float,
    ) -> Any:
        """Predict the power to detect an effect, before any review.

        Parameters
        ----------
        term, effect, n, alpha, planned
            As for the results' ``power``.
        **assumed
            The surrogate's accuracy, as for `plan_review`. The effect may be given here under its
            own name, such as ``odds_ratio``.

        Returns
        -------
        float or ndarray
        """
        return Planner.guessing(self, assumed).power(term, effect, n, alpha, planned)

    def sample_size(
        self,
        term: str,
        effect: float | None = None,
        power: float | None = None,
        *,
        width: float | None = None,
        alpha: float = 0.05,
        planned: bool = False,
        **assumed: float,
    ) -> int:
        """Return the charts needed for a given power or precision, before any review.

        It is the results' ``sample_size``, with ``**assumed`` as for `power`.
        """
        planner = Planner.guessing(self, assumed)
        return planner.sample_size(term, effect, power, width, alpha, planned)

    def plot_power(
        self,
        term: str,
        effect: float | None = None,
        n: Any = None,
        *,
        alpha: float = 0.05,
        ax: Axes | None = None,
        **assumed: float,
    ) -> Figure:
        """Plot power against the charts reviewed, before any review.

        It is the results' ``plot_power``, with ``**assumed`` as for `power`.
        """
        return Planner.guessing(self, assumed).plot(term, effect, n, alpha, ax)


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
            Makes the draw, and the worksheet's order, repeatable.

        Returns
        -------
        ReviewPlan
        """
        return Planner(self.model, {}).plan(n, terms, seed)

    def power(
        self,
        term: str,
        effect: float | None = None,
        n: Any = None,
        *,
        alpha: float = 0.05,
        planned: bool = False,
        **named: float,
    ) -> Any:
        """Predict the power to detect an effect, taking this fit as a pilot.

        Parameters
        ----------
        term : str
            One coefficient.
        effect : float
            The true effect of one unit of it, as it would be published: a ratio, not its
            logarithm, or a difference.
        n : int or array_like
            The charts requested in all, counting those so far.
        alpha : float
            The level of the two-sided test.
        planned : bool
            Whether further charts come from `plan_review` for this term, or are random.
        **named
            The effect under the name that fits the model, in place of `effect`: ``odds_ratio``,
            ``risk_ratio``, ``rate_ratio``, ``mean_ratio``, ``hazard_ratio``, ``risk_difference``
            or ``mean_difference``.

        Returns
        -------
        float or ndarray
        """
        return Planner(self.model, named).power(term, effect, n, alpha, planned)

    def sample_size(
        self,
        term: str,
        effect: float | None = None,
        power: float | None = None,
        *,
        width: float | None = None,
        alpha: float = 0.05,
        planned: bool = False,
        **named: float,
    ) -> int:
        """Return the charts needed in all, counting those so far, for a given power or precision.

        Parameters
        ----------
        term, effect, alpha, planned, **named
            As for `power`. With `width` alone, the effect is optional.
        power : float, optional
            The power to reach; 0.8 unless `width` is given. Given both, both are met.
        width : float, optional
            The median width of ``conf_int(alpha)``. For a ratio that is on the log scale, so
            ``np.log(2)`` asks for an upper limit twice the lower.

        Returns
        -------
        int

        Raises
        ------
        InputError
            If even a review of every row would fall short.
        """
        return Planner(self.model, named).sample_size(term, effect, power, width, alpha, planned)

    def plot_power(
        self,
        term: str,
        effect: float | None = None,
        n: Any = None,
        *,
        alpha: float = 0.05,
        ax: Axes | None = None,
        **named: float,
    ) -> Figure:
        """Plot power against the charts reviewed, for random and for planned review.

        Parameters
        ----------
        term, effect, alpha, **named
            As for `power`.
        n : int or array_like, optional
            The largest number of charts to show, or the numbers themselves. By default the
            curves run until random review has 90% power.
        ax : matplotlib.axes.Axes, optional
            Where to draw; by default a new figure.

        Returns
        -------
        matplotlib.figure.Figure
        """
        return Planner(self.model, named).plot(term, effect, n, alpha, ax)
