"""The summary of the cohort and its review, with small counts suppressed on request."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from .._analyses.record import Record
from .._inputs.labels import Labels
from .._typing import Array
from . import review_facts as facts
from .accuracy import error_note
from .report import Report
from .table import Table

HIDDEN = "*"


def review_summary(labels: Labels, record: Record, min_count: int) -> Report:
    counts = _Counts(min_count)
    dropped = facts.dropped(labels, record)
    flow = counts.flow(labels, record, dropped)
    missing = np.array(list(labels.missing.values()), int)
    hidden = counts.small(missing)
    if len(missing) > 1:  # gaps seldom overlap, so they nearly add up to the rows dropped
        hidden = counts.with_complements(missing, hidden)
    surrogates = record.missing_surrogates.items()
    listed = {
        "Flow of rows": flow,
        "Missing covariates (rows dropped)": {
            name: HIDDEN if hide else n
            for (name, n), hide in zip(labels.missing.items(), hidden, strict=True)
        },
        "Missing surrogates (rows kept)": {name: counts.shown(n) for name, n in surrogates},
    }
    tables = [
        Table(pd.DataFrame({"rows": pd.Series(rows)}), title, {"rows": "count"})
        for title, rows in listed.items()
        if rows
    ]
    tables += [replace(t, frame=counts.levels(t.frame, record)) for t in facts.level_table(record)]

    few_missed = record.unflagged is not None and counts.small(np.array(record.unflagged)).any()
    if few_missed or flow.get("Reviewed cases") == HIDDEN:
        record = replace(record, accuracy={}, unflagged=None)  # a ratio would give the count away
    design = dict(facts.design(record))
    if facts.NO_VERDICT in design and flow["Requested for review"] == HIDDEN:
        design[facts.NO_VERDICT] = HIDDEN
    notes = [
        "A review weight is the number of rows that a chart stands for. Effective reviews is "
        "Kish's number of equally weighted charts.",
        *facts.notes(labels, record),
        *error_note(*record.error_test),
    ]
    if any(table.frame.eq(HIDDEN).any(axis=None) for table in tables):
        notes.append(f"{HIDDEN} Suppressed: a count below {min_count}, or one that reveals it.")
    heading = facts.heading(labels, record, labels.outcome)
    return Report("Cohort and Chart Review", [*heading, *design.items()], tables, notes)


class _Counts:
    """Hides counts from 1 to ``least - 1``, and those that give one by a single subtraction."""

    def __init__(self, least: int) -> None:
        self.least = least

    def small(self, counts: Array | int) -> Array:
        return np.asarray((counts > 0) & (counts < self.least))

    def shown(self, count: int, *parts: int) -> int | str:
        """Hide the count if it is small, or would reveal one of these parts that is."""
        return HIDDEN if self.small(np.array([count, *parts])).any() else count

    def with_complements(self, counts: Array, hidden: Array) -> Array:
        """Of counts with a known total, hide more, smallest first, until no small sum is left."""
        hidden = hidden.copy()
        for i in np.argsort(counts, kind="stable"):
            if counts[i] and (hidden.sum() == 1 or self.small(counts[hidden].sum())):
                hidden[i] = True
        return hidden

    def flow(self, labels: Labels, record: Record, dropped: int) -> dict[str, int | str]:
        unread = record.requested - record.reviewed
        steps = {
            "In the data": self.shown(labels.supplied, labels.excluded, dropped),
            "Outside the subset": self.shown(labels.excluded),
            "Dropped for a missing covariate": self.shown(dropped),
            "Analysed": self.shown(record.nobs),
            "Requested for review": self.shown(record.requested, unread),
            "Reviewed, with a verdict": self.shown(record.reviewed),
        }
        if record.is_binary:
            steps["Reviewed cases"] = self.shown(record.cases, record.reviewed - record.cases)
        return steps

    def levels(self, frame: pd.DataFrame, record: Record) -> pd.DataFrame:
        """Each column counts a part of the one before it, so the rest is a count too."""
        counts = frame.to_numpy()
        totals = np.array([record.nobs, record.reviewed, record.cases])[: counts.shape[1]]

        def revealing(values: Array) -> Array:
            rest = -np.diff(values, axis=1, prepend=values[:, :1])
            return self.small(values) | self.small(rest)

        is_switch = np.array([level is None for _, level, *_ in record.levels])
        hidden = revealing(counts) | revealing(totals[None])
        hidden |= is_switch[:, None] & revealing(totals - counts)
        terms = frame.index.get_level_values(0)
        for term in terms[~is_switch & hidden.any(axis=1)].unique():
            rows = terms == term
            for j in range(counts.shape[1]):
                hidden[rows, j] = self.with_complements(counts[rows, j], hidden[rows, j])
        return frame.astype(object).mask(hidden, HIDDEN)
