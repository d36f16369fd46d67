"""Standardised risks or means, with their differences and ratios."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .._analyses.standardisation import Means
from .._inputs import options
from .._inputs.captions import Captions
from . import coefficients, risk_table
from .derived import Derived
from .footnotes import Basis
from .manuscript import ManuscriptTable
from .plots import standardised
from .report import Report
from .table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

COMPARISONS = ["difference", "ratio"]
#: Fixed decimals, each with the least mean of which it shows three digits.
FORMATS = {"fixed": 0.01, "fine": 0.0001}
IMPOSSIBLE = (
    "Some estimates are outside the range that the outcome can take, which this family's link "
    "allows. For a binary outcome, standardise a logistic model."
)


class StandardizedMeans(Derived):
    """Adjusted risks or means, compared with the first. Returned by ``results.standardize``.

    Attributes
    ----------
    variable : str
        The covariate that was set.
    values : list
        What it was set to. The first is the reference.
    """

    def __init__(
        self, means: Means, outcome: str, alpha: float, basis: Callable[[], Basis]
    ) -> None:
        self._find_basis = basis
        self._means, self._outcome, self._alpha = means, outcome, alpha
        self.variable, self.values = means.variable, list(means.values)

    @cached_property
    def _table(self) -> pd.DataFrame:
        """With the group as the first level, even if there is just one."""
        means = self._means
        count = len(means.values)
        kinds = np.repeat([0, 1, 2], [count, count - 1, count - 1])
        values = np.r_[:count, 1:count, 1:count]
        group, row = np.divmod(np.arange(len(means.groups) * len(kinds)), len(kinds))
        # Built from its codes, the index counts as sorted, so that .loc gives no warning.
        index = pd.MultiIndex(
            [pd.Index(means.groups, tupleize_cols=False), [means.kind, *COMPARISONS], means.values],
            [group, kinds[row], values[row]],
            names=[", ".join(means.by) or None, None, means.variable],
        )
        table = means.table(self._alpha).reshape(len(index), -1)
        return pd.DataFrame(table, index, ["estimate", "ci_lower", "ci_upper", "pvalue"])

    def summary_frame(self) -> pd.DataFrame:
        """Return the estimates, with their limits.

        Returns
        -------
        DataFrame
            The rows are ``("risk", value)`` for every value (``"mean"`` if the outcome is not
            binary), then ``("difference", value)`` and ``("ratio", value)`` for all but the first.
            With ``by``, the group comes before these. The columns are ``estimate``, ``ci_lower``,
            ``ci_upper`` and ``pvalue``, which tests that a value has the first one's mean. A ratio
            is NaN unless both means are positive.
        """
        return (self._table if self._means.by else self._table.droplevel(0)).copy()

    @cached_property
    def interaction(self) -> pd.DataFrame | None:
        """The tests that every group has the same difference, and the same ratio.

        Its columns are ``statistic`` (chi-squared), ``df`` and ``pvalue``. They are NaN if the
        formula has no interaction of the variable with ``by``. Without ``by``, it is None.
        """
        if not self._means.by:
            return None
        tests = [self._means.interaction(measure) for measure in COMPARISONS]
        return pd.DataFrame(tests, COMPARISONS, ["statistic", "df", "pvalue"])

    def summary(self) -> Report:
        """Return the estimates, and any tests of interaction, as a printable summary."""
        means = self._means
        name = means.title.lower()
        facts = [
            ("Dep. Variable", self._outcome),
            ("Variable", means.variable),
            ("Reference", str(means.values[0])),
            ("Rows averaged", f"{means.sizes.sum():,.0f}"),
        ]
        headings = ["estimate", *coefficients.limits(self._alpha), "P>|z|"]
        frame = self.summary_frame().set_axis(headings, axis=1)
        frame = frame.rename(index={means.kind: name}, level=frame.index.nlevels - 2)
        if (unknown := ~means.estimable.ravel()).any():
            frame = frame.astype(object)
            frame.iloc[unknown] = None
            frame.iloc[unknown, 0] = coefficients.NOT_ESTIMABLE
        largest = np.abs(means.estimates).max()
        decimals = next((kind for kind, least in FORMATS.items() if largest >= least), "number")
        tables = [Table(frame, "", dict.fromkeys(headings, decimals) | coefficients.FORMATS)]
        everyone = "every row that over= marks" if means.restricted else "everyone"
        notes = self._notes(everyone, means.variable, means.by)
        if self.interaction is not None and means.interactions:
            formats = {"statistic": "z", "df": "count", "pvalue": "pvalue"}
            tables.append(Table(self.interaction, "Tests of interaction", formats))
        elif self._lacks_interaction:
            notes[-1] += f" For one, add {' * '.join([means.variable, *means.by])} to the formula."
        if means.title == "Rate":
            notes.append("A rate is for one unit of follow-up.")
        notes += self._basis.caveats()
        return Report(f"Standardized {means.title}s", facts, tables, notes)

    def table(self, labels: Any = None, *, per: float | None = None) -> ManuscriptTable:
        """Return the table for a paper: each value's risk or mean, its difference and its ratio.

        Parameters
        ----------
        labels : mapping, optional
            As for `plot`.
        per : float, optional
            Multiplies the risks or rates and their differences, as in 1000 for "per 1,000". By
            default risks are percentages, and rates and means are left as they are.

        Returns
        -------
        ManuscriptTable
            Print it, or call its ``save`` for Word, Excel, HTML, LaTeX or CSV.
        """
        means, captions = self._means, Captions(labels)
        units = risk_table.Units.of(means, None if per is None else options.positive(per, "per"))
        everyone = "everyone in the chosen population" if means.restricted else "everyone"
        by = list(map(captions.column, means.by))
        notes = [
            *self._notes(everyone, captions.column(means.variable), by),
            *self._basis.notes(captions),
        ]
        tests = None if self.interaction is None else self.interaction["pvalue"].tolist()
        title = self._title(captions)
        return risk_table.risk_table(
            title, self._table, means, units, self._alpha, tests, captions, notes
        )

    def _title(self, captions: Captions) -> str:
        return f"Standardized {self._means.title.lower()}s of {captions.expression(self._outcome)}"

    @property
    def _lacks_interaction(self) -> bool:
        means = self._means
        return bool(means.by) and not means.interactions and means.by != [means.variable]

    def _notes(self, everyone: str, variable: str, by: list[str]) -> list[str]:
        means = self._means
        notes = [
            f"Each {means.title.lower()} is the average that the model expects, were {everyone}"
            f"{' in the group' if by else ''} given that value of {variable} and otherwise left as "
            "they are.",
            *means.notes,
            *[IMPOSSIBLE] * bool(means.impossible.any()),
        ]
        if not means.estimable.all():
            notes.append("Not estimable: the reviewed charts say too little to bound it.")
        if self._lacks_interaction:
            notes.append(
                f"The model has no interaction of {variable} with {' and '.join(by)}. These groups "
                "differ only through their other covariates, so this is not a subgroup analysis "
                "and there is no test."
            )
        return notes

    def plot(
        self,
        which: str | None = None,
        ax: Axes | None = None,
        *,
        labels: Any = None,
    ) -> Figure:
        """Plot a curve with its band for three or more values of an amount, or else a forest.

        Parameters
        ----------
        which : {"risk", "mean", "difference", "ratio"}, optional
            By default the risks or means, but the ratios in a forest of subgroups.
        ax : matplotlib.axes.Axes, optional
            Where to draw; by default a new figure.
        labels : mapping, optional
            Names to show for variables and their values, as in ``{"dose": "Dose (mg)",
            "female": "Sex", ("female", 0): "Male", ("female", 1): "Female"}``.

        Returns
        -------
        matplotlib.figure.Figure
        """
        means = self._means
        compared = len(means.values) > 1
        curve = means.is_amount and len(means.values) > 2
        if which is None:
            comparison = "ratio" if means.estimates.min() > 0 else "difference"
            which = comparison if means.by and compared and not curve else means.kind
        which = means.kind if which in ("risk", "mean", "rate") else which
        which = options.choice(which, "which", [means.kind, *COMPARISONS * compared])
        frame = self._table.xs(which, level=1)
        if not curve:
            known = pd.Series(means.estimable.ravel(), self._table.index).xs(which, level=1)
            frame = frame.where(known, axis=0)
            frame["note"] = np.where(known, "", coefficients.NOT_ESTIMABLE)
        test = np.nan
        if self.interaction is not None and which in COMPARISONS:
            test = self.interaction["pvalue"][which]
        draw = standardised.curves if curve else standardised.forest
        return draw(frame, means, which, test, self._alpha, Captions(labels), ax)

    def __getstate__(self) -> dict[str, Any]:
        """The tests are run first, since the function that evaluates them holds the rows."""
        state = super().__getstate__() | {"interaction": self.interaction}
        inference = replace(self._means.inference, evaluate=None)
        return state | {"_means": replace(self._means, inference=inference)}
