"""The surrogate against the charts, overall or by group."""

from typing import Any

import numpy as np
import pandas as pd

from .._analyses import accuracy_tables
from .._analyses.differential import error_test
from .._inputs import options
from .._inputs.dataset import Dataset
from .._typing import Array
from . import coefficients
from .printable import Printable
from .report import Report
from .table import Table

NO_MISS = "none missed"
#: What a reader needs to be told if a measure is in the table.
EXPLANATIONS = {
    "assumed_sensitivity": "Only flagged charts were read. They give the PPV; the sensitivity is "
    "an assumption, and the specificity and prevalence would follow only from it.",
    "concordance": "Differences are surrogate minus outcome, and the limits of agreement are their "
    "mean plus or minus 1.96 SD. These and the concordance need the two to be in the same units.",
    "mean": "mean is that of the outcome.",
    "mean_delay": "Delay is the coded date minus the reviewed one, over the true events that have "
    "a code, in the units of time. The date error is its absolute value.",
}


def error_note(pvalue: float, term: str | None) -> list[str]:
    if term is None:
        return []
    shown = "p < 0.001" if pvalue < 0.001 else f"p = {pvalue:.3f}"
    reading = f", most clearly on {term}." if pvalue < 0.05 else ". That does not rule it out."
    return [
        f"Test that the surrogate's errors depend on the covariates: {shown}{reading} The "
        "corrected estimates do not assume that the errors are alike for all patients."
    ]


class SurrogateAccuracy(Printable):
    """How well a surrogate matches the reviewed charts, weighted back to the cohort.

    Returned by `SurrogateGLMResults.surrogate_accuracy`. Any analysis weights apply, and rows
    where the surrogate is missing are left out.

    Attributes
    ----------
    surrogate : str
        The surrogate column described.
    table : DataFrame or None
        The 2 x 2 counts of reviewed charts, unweighted. None unless both variables are 0/1.
    differential_pvalue : float
        Tests the null that, given the true outcome, no covariate predicts the surrogate.
        NaN if the outcome is not binary, or if only flagged charts were read.
    differential_term : str or None
        The covariate with the strongest evidence against that null.
    """

    def __init__(
        self, data: Dataset, prob: Array, surrogate: str | int | None, by: Any, alpha: float
    ) -> None:
        self._alpha = options.fraction(alpha, "alpha")
        study = data.study
        column = accuracy_tables.chosen_column(data, surrogate)
        self.surrogate = data.labels.surrogates[column]
        self._outcome = data.labels.outcome
        self._weighted = study.weights is not None
        self._reviewed = accuracy_tables.charts(study, column)
        self._frame, self.table = accuracy_tables.tables(data, prob, column, by, self._alpha)
        self.differential_pvalue, self.differential_term = error_test(study, prob, column)

    def summary_frame(self) -> pd.DataFrame:
        """Return the estimates and their limits.

        Returns
        -------
        DataFrame
            Columns ``estimate``, ``ci_lower`` and ``ci_upper``. The rows, under each group if
            there are groups, are as follows. What a group's charts cannot estimate is NaN.

            - A flag: ``sensitivity``, ``specificity``, ``ppv``, ``npv`` and ``prevalence``.
            - A score: ``auc`` and ``prevalence``.
            - With ``sensitivity=``: ``ppv`` and ``assumed_sensitivity``.
            - An outcome that is not binary: ``correlation``, ``concordance``,
              ``mean_difference``, ``lower_agreement_limit``, ``upper_agreement_limit`` and the
              outcome's ``mean``. A flag gets the first and the last.
            - With ``surrogate_time=``, also ``mean_delay``, ``median_delay`` and
              ``median_date_error``.
        """
        return self._frame.copy()

    def summary(self) -> Report:
        """Return the estimates and the 2 x 2 table as a printable summary."""
        headings = ["estimate", *coefficients.limits(self._alpha)]
        measures = self._frame.index.get_level_values(-1)
        # Charts that show no missed case give a bound, and do not show that the flag is perfect.
        perfect = measures.isin(["sensitivity", "npv"]) & np.isclose(self._frame["estimate"], 1)
        shown = self._frame.astype(object)
        shown.loc[perfect, "estimate"] = NO_MISS
        tables = [Table(shown.set_axis(headings, axis=1))]
        if self.table is not None:
            tables.append(Table(self.table, "Reviewed charts", dict.fromkeys(self.table, "count")))
        facts = [
            ("Surrogate", self.surrogate),
            ("Outcome", self._outcome),
            ("Reviewed", f"{self._reviewed:,}"),
        ]
        weights = "the review probabilities" + " and the analysis weights" * self._weighted
        notes = [f"Estimates are weighted by {weights}{'; counts are not' * (len(tables) > 1)}."]
        notes += [text for name, text in EXPLANATIONS.items() if name in measures]
        notes += error_note(self.differential_pvalue, self.differential_term)
        return Report("Accuracy of the Surrogate", facts, tables, notes)
