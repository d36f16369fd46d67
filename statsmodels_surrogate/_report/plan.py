"""A wave of chart review: which rows to read, and their probabilities."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from .._analyses.allocation import draw, outlook
from .._estimation.fit import Fit
from .._estimation.review import ReviewModel
from .._inputs import options
from .._inputs.dataset import Dataset
from ..exceptions import InputError
from .printable import Printable
from .report import Report
from .table import Table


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

    def __init__(
        self,
        data: Dataset,
        review: ReviewModel,
        basis: Fit | tuple[float, float],
        n: int,
        terms: Any,
        seed: Any,
    ) -> None:
        index, used, picked = data.index, data.used, review.picked
        if picked.all():
            raise InputError("Every row has been reviewed or requested, so none is left to plan.")
        n = options.count(n, "n", 1, int((~picked).sum()), "the rows not yet reviewed or requested")
        which = data.labels.slopes(terms)
        if not index.is_unique:
            raise InputError(
                "The data's index repeats labels, so a plan could not say which rows it means. "
                "Give each row its own label, as with data.reset_index(drop=True)."
            )
        now = outlook(data.study, review, basis)
        wave, prob = now.allocate(n, now.usefulness(which))
        rows = draw(wave, n, np.random.default_rng(seed))
        selected, requested = np.zeros((2, len(index)), bool)
        overall = np.full(len(index), np.nan)
        selected[np.flatnonzero(used)[rows]], requested[used], overall[used] = True, picked, prob
        columns = {"selected": selected, "requested": requested | selected, "prob": overall}
        self._frame = pd.DataFrame(columns, index)
        self.selected, self.prob = index[selected], self._frame["prob"].copy()

        planned, random = now.variances(which, prob), now.variances(which, now.allocate(n, None)[1])
        self._errors = pd.DataFrame(
            {"se_planned": planned**0.5, "se_random": random**0.5, "efficiency": random / planned},
            [data.study.names[j] for j in which],
        )
        weights = 1 / prob[np.r_[rows, np.flatnonzero(picked)]]
        source = "the fit so far"
        if not isinstance(basis, Fit):
            source = "assumed sensitivity {:g} and specificity {:g}".format(*basis)
        self._facts = [
            ("Charts in this wave", f"{n:,}"),
            ("Charts before it", f"{picked.sum():,}"),
            ("Cases expected in it", f"{now.imputed[rows].sum():,.0f}"),
            ("Review weights", f"{weights.min():,.1f} to {weights.max():,.1f}"),
            ("Based on", source),
        ]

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
            "Save to_frame(), and fit the finished review with its prob column as sampling_prob.",
        ]
        table = Table(shown, "Expected standard errors", {"efficiency": "z"})
        return Report("Plan for Chart Review", self._facts, [table], notes)
