"""The summary of the cohort and its review, with small counts suppressed on request."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from .._analyses.record import Record
from .._inputs.labels import Labels
from . import review_facts as facts
from .accuracy import error_note
from .report import Report
from .suppression import HIDDEN, note, small, suppressed
from .table import Table


def review_summary(labels: Labels, record: Record, min_count: int) -> Report:
    flow = _flow(labels, record, min_count)
    missing = np.array(list(labels.missing.values()), int)
    # Gaps seldom overlap, so they nearly add up to the rows dropped.
    hidden = suppressed(missing[:, None], min_count)[:, 0]
    surrogates = record.missing_surrogates.items()
    listed = {
        "Flow of rows": flow,
        "Missing covariates (rows dropped)": {
            name: HIDDEN if hide else n
            for (name, n), hide in zip(labels.missing.items(), hidden, strict=True)
        },
        "Missing surrogates (rows kept)": {name: _shown(min_count, n) for name, n in surrogates},
    }
    tables = [
        Table(pd.DataFrame({"rows": pd.Series(rows)}), title, {"rows": "count"})
        for title, rows in listed.items()
        if rows
    ]
    for table in facts.level_table(record):
        tables.append(replace(table, frame=_levels(table.frame, record, min_count)))

    few_missed = record.unflagged is not None and small(np.array(record.unflagged), min_count).any()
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
        notes.append(note(min_count))
    heading = facts.heading(labels, record, labels.outcome)
    return Report("Cohort and Chart Review", [*heading, *design.items()], tables, notes)


def _shown(min_count: int, count: int, *parts: int) -> int | str:
    """Hide the count if it is small, or would reveal one of these parts that is."""
    return HIDDEN if small(np.array([count, *parts]), min_count).any() else count


def _flow(labels: Labels, record: Record, min_count: int) -> dict[str, int | str]:
    shown = partial(_shown, min_count)
    dropped = facts.dropped(labels, record)
    steps = {
        "In the data": shown(labels.supplied, labels.excluded, dropped),
        "Outside the subset": shown(labels.excluded),
        "Dropped for a missing covariate": shown(dropped),
        "Analysed": shown(record.nobs),
        "Requested for review": shown(record.requested, record.requested - record.reviewed),
        "Reviewed, with a verdict": shown(record.reviewed),
    }
    if record.is_binary:
        steps["Reviewed cases"] = shown(record.cases, record.reviewed - record.cases)
    return steps


def _levels(frame: pd.DataFrame, record: Record, min_count: int) -> pd.DataFrame:
    counts = frame.to_numpy()
    totals = np.array([record.nobs, record.reviewed, record.cases])[: counts.shape[1]]
    hidden = np.zeros(counts.shape, bool)
    for rows in frame.groupby(level=0).indices.values():
        levels = counts[rows]
        if len(rows) == 1:  # a 0/1 covariate, whose zeros have no row
            levels = np.vstack([totals - levels, levels])
        hidden[rows] = suppressed(levels, min_count)[-len(rows) :]
    return frame.astype(object).mask(hidden, HIDDEN)
