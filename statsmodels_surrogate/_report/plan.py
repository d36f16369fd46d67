"""A wave of chart review: which rows to read, and their probabilities."""

import numpy as np
import pandas as pd

from .._analyses.allocation import Wave
from .._inputs.dataset import Dataset
from .printable import Printable
from .report import Report
from .table import Table
from .to_csv import defuse


class ReviewPlan(Printable):
    """The charts to read next. Returned by the ``plan_review`` of a model or of its results.

    Attributes
    ----------
    selected : Index
        The labels of the rows to review in this wave.
    prob : Series
        Each row's probability of having been picked in this wave or an earlier one: pass it as
        ``sampling_prob``. It is NaN on rows that the model did not use.
    """

    def __init__(self, data: Dataset, wave: Wave, terms: list[str], basis: str) -> None:
        used = np.flatnonzero(data.used)
        selected = np.zeros(len(data.index), bool)
        selected[used[wave.rows]] = True
        requested = np.zeros(len(data.index), bool)
        requested[used] = wave.requested
        prob = np.full(len(data.index), np.nan)
        prob[used] = wave.prob
        columns = {"selected": selected, "requested": requested, "prob": prob}
        self._frame = pd.DataFrame(columns, data.index)
        self._shuffled = data.index[used[wave.rows]]
        follow_up = data.study.follow_up
        self._asks_time = follow_up is not None and follow_up.surrogate_time is not None
        self.selected = data.index[selected]
        self.prob = self._frame["prob"].copy()

        errors = {"se_planned": wave.se_planned, "se_random": wave.se_random}
        self._errors = pd.DataFrame(errors | {"efficiency": wave.efficiency}, terms)
        cases = [] if wave.cases is None else [("Cases expected in it", f"{wave.cases:,.0f}")]
        self._facts = [
            ("Charts in this wave", f"{len(wave.rows):,}"),
            ("Charts before it", f"{requested.sum() - len(wave.rows):,}"),
            *cases,
            ("Review weights", "{:,.1f} to {:,.1f}".format(*wave.weight_range)),
            ("Based on", basis),
        ]

    def worksheet(self) -> pd.DataFrame:
        """Return this wave's charts as a list for the abstractors.

        It shows nothing of the surrogate, the covariates or the probabilities, so the review is
        blind. The order is random, and fixed by the plan's seed, so a review that stops early is
        still a random part of the plan.

        Returns
        -------
        DataFrame
            Under the charts' labels: ``order`` (1, 2, ...) and an empty ``verdict``, with an
            empty ``time`` if the model has a ``surrogate_time``. A label that a spreadsheet would
            run as a formula gets a leading apostrophe.
        """
        order = np.arange(1, len(self._shuffled) + 1)
        sheet = pd.DataFrame({"order": order, "verdict": np.nan}, self._shuffled)
        if self._asks_time:
            sheet["time"] = np.nan
        names = [defuse("row" if name is None else name) for name in sheet.index.names]
        return sheet.rename(index=defuse).rename_axis(names)

    def to_frame(self) -> pd.DataFrame:
        """Return the plan as a table to save, and to join to the data once the charts are read.

        Returns
        -------
        DataFrame
            One row for each row of the data, under its index: ``selected`` (read it in this
            wave), ``requested`` (in this wave or an earlier one: pass it as ``selected=``) and
            ``prob`` (pass it as ``sampling_prob=``).
        """
        return self._frame.copy()

    def summary_frame(self) -> pd.DataFrame:
        """Return the standard errors expected once this wave is read.

        Returns
        -------
        DataFrame
            For each planned term, ``se_planned``, ``se_random`` (had the wave been drawn at
            random) and ``efficiency``, the ratio of their squares.
        """
        return self._errors.copy()

    def summary(self) -> Report:
        """Return the plan's size and expected standard errors as a printable summary."""
        shown = self._errors.set_axis(["planned", "random", "efficiency"], axis=1)
        notes = [
            "random is the same number of new charts drawn at random; efficiency is the ratio of "
            "the variances.",
            "Give worksheet() to the abstractors. Save to_frame(), and fit the finished review "
            "with its prob column as sampling_prob.",
        ]
        table = Table(shown, "Expected standard errors", {"efficiency": "z"})
        return Report("Plan for Chart Review", self._facts, [table], notes)
