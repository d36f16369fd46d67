"""The same model fitted three ways."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .._analyses.coefficients import adjusted
from .._analyses.record import Record
from .._equations.effects import Effect
from .._inference.curves import Curves
from .._inference.multiplicity import Guide
from .._inputs.labels import Labels
from .._typing import Array
from . import coefficients, footnotes, plots
from .outline import Outline
from .printable import Printable
from .report import Report
from .summaries import z_note
from .table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

LEGEND = {"surrogate": "Surrogate as truth", "charts": "Charts alone", "augmented": "Augmented"}


class Comparison(Printable):
    """One model fitted three ways. Returned by `SurrogateGLMResults.compare`.

    ``surrogate`` is the ordinary fit with a surrogate taken as truth: the first that is 0/1 if the
    outcome is, and otherwise the first that is not. The analysis is left out if there is none.
    ``charts`` ignores the surrogates but keeps the fit's review probabilities, and is valid with
    more covariates than charts. ``augmented`` is the fit itself.

    Under ``adjust="fdr_guided"`` every term of ``surrogate`` has a weight of 1, since a regression
    cannot guide its own tests.
    """

    def __init__(
        self,
        labels: Labels,
        effect: Effect,
        record: Record,
        analyses: dict[str, Curves],
        flag: str | None,
        guide: Guide,
    ) -> None:
        self._labels, self._effect, self._analyses, self._flag = labels, effect, analyses, flag
        self._guide = guide
        self._counts = record.nobs, record.reviewed
        self._is_binary = record.is_binary
        self._caveats = footnotes.assumed_sensitivity(record)

    def _frames(self, alpha: float, adjust: str | None, which: Array) -> dict[str, pd.DataFrame]:
        names = [self._labels.design.names[j] for j in which]
        family = which != self._labels.constant

        def frame(key: str) -> pd.DataFrame:
            guide = Guide.none(len(which)) if key == "surrogate" else self._guide[which]
            table = coefficients.frame(names, self._analyses[key][which], self._effect, alpha)
            return adjusted(table, family, adjust, alpha, lambda: guide)

        return {key: frame(key) for key in self._analyses}

    def summary_frame(
        self, alpha: float = 0.05, adjust: str | None = None, terms: Any = None
    ) -> pd.DataFrame:
        """Return the three analyses side by side.

        The arguments are those of `SurrogateGLMResults.summary_frame`.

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
        """Return a printable summary, with the arguments of `SurrogateGLMResults.summary`."""
        frames = self._frames(alpha, adjust, self._labels.columns(terms))
        long = pd.concat(frames).swaplevel()
        long = long.iloc[np.arange(len(long)).reshape(len(frames), -1).T.ravel()]
        facts = [
            ("Dep. Variable", self._labels.outcome),
            ("No. Observations", f"{self._counts[0]:,}"),
            ("Reviewed", f"{self._counts[1]:,}"),
        ]
        how_many = "No" if self._is_binary else "Every"
        notes = [
            f"surrogate: the usual fit with {self._flag} taken as truth; not valid if that errs."
            if self._flag
            else f"{how_many} surrogate is 0/1, so none can be taken as truth.",
            "charts: the reviewed outcomes alone, weighted by the review probabilities.",
            "augmented: the reviewed outcomes and the surrogates together. Report this one.",
            *coefficients.adjustment_note(frames["augmented"], adjust),
        ]
        printed = coefficients.printed(long, self._effect, alpha, exponentiate)
        if self._flag and frames["surrogate"]["coef"].isna().all():
            notes[0] = (
                f"surrogate: {self._flag} cannot be taken as truth, as it has values that this "
                "outcome cannot take, or too many gaps."
            )
        notes += [*z_note(printed), *self._caveats]
        table = Table(printed, "", coefficients.FORMATS)
        return Report(
            f"{'Three' if self._flag else 'Two'} Analyses Compared", facts, [table], notes
        )

    def plot_forest(
        self, terms: Any = None, alpha: float = 0.05, ax: Axes | None = None, *, labels: Any = None
    ) -> Figure:
        """Plot the three sets of effects, as `SurrogateGLMResults.plot_forest` does one."""
        outline = Outline(self._labels, terms, labels)
        frames = {LEGEND[k]: f for k, f in self._frames(alpha, None, outline.columns).items()}
        return plots.forest(outline.for_plot(frames, self._effect), self._effect, alpha, ax)

    def __getstate__(self) -> dict[str, Any]:
        """A term of the formula may hold a table of patients, which no comparison needs."""
        return vars(self) | {"_labels": self._labels.without_code()}
