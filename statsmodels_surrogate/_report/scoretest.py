"""The decorrelated score tests, as the user sees them."""

import pandas as pd

from .._analyses.augmentation import Choice
from .._analyses.coefficients import adjusted
from .._analyses.scoretest import ScoreTests
from .._inference.multiplicity import Guide
from .._inputs.dataset import Dataset
from .._typing import Array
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
    "user": "h as supplied",
}
HEADINGS = {
    "variance_before": "var before",
    "variance_after": "var after",
    "variance_saved": "saved",
    "pvalue": "P>|z|",
    "pvalue_adjusted": "P adj.",
}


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
        self, data: Dataset, which: Array, choice: Choice, tests: ScoreTests, guide: Guide
    ) -> None:
        study = data.study
        columns = {
            "score": tests.score,
            "variance_before": tests.variance_before,
            "variance_after": tests.variance_after,
            "variance_saved": tests.variance_saved,
            "z": tests.z,
            "pvalue": tests.pvalues,
        }
        self._frame = pd.DataFrame(columns, [study.names[j] for j in which])
        self._family = which != data.labels.constant
        self._guide = guide
        self.statistic = self._frame["z"].copy()
        self.pvalues = self._frame["pvalue"].copy()
        self.augmentation = choice.name
        self.penalty = tests.penalty
        self._facts = [
            ("Dep. Variable", data.labels.outcome),
            ("Lasso penalty", f"{self.penalty:.4g}"),
            ("No. Observations", f"{study.exog.n:,}"),
            ("Reviewed", f"{len(study.rows):,}"),
            ("Null hypothesis", self.null),
            ("Augmentation", f"{choice.name}: {DESCRIPTIONS[choice.name]}"),
        ]
        if self.augmentation in ("residual", "corrected"):
            named = [] if choice.g is None else [study.names[j] for j in choice.g]
            self._facts.append(("g", ", ".join(named) or "r, the decorrelated covariate"))
        if choice.accuracy is not None:
            assumed = "sensitivity {:g}, specificity {:g}".format(*choice.accuracy)
            self._facts.append(("Assumed", assumed))

    def summary_frame(self, alpha: float = 0.05, adjust: str | None = None) -> pd.DataFrame:
        """Return a row for each tested coefficient.

        Parameters
        ----------
        alpha : float
            The level, which only the two-stage methods of `adjust` use.
        adjust : str, optional
            ``"fdr_guided"``, or a method of statsmodels' ``multipletests``. The intercept is not
            in the family.

        Returns
        -------
        DataFrame
            ``score`` (the mean over the cohort), ``variance_before`` and ``variance_after``
            augmentation, ``variance_saved`` (a fraction), ``z``, ``pvalue``, and
            ``pvalue_adjusted`` if asked, with ``weight`` under ``"fdr_guided"``.
        """
        return adjusted(self._frame.copy(), self._family, adjust, alpha, lambda: self._guide)

    def summary(self, alpha: float = 0.05, adjust: str | None = None) -> Report:
        """Return a printable summary, with the arguments of `summary_frame`."""
        frame = self.summary_frame(alpha, adjust)
        notes = [
            "These tests compare choices of h. They give no estimates, and differ from the fit's "
            "own tests: publish results.summary().",
            *coefficients.adjustment_note(frame, adjust),
        ]
        shown = frame.rename(columns=HEADINGS)
        table = Table(shown, "", coefficients.FORMATS | {"saved": "percent"})
        return Report("Score Tests for One Choice of h (No Estimates)", self._facts, [table], notes)
