"""Times, entries and strata, checked against each other and against the verdicts."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from .._study.follow_up import FollowUp
from .._study.study import Study
from .._typing import Array
from ..exceptions import InputError
from . import cells, hazard_design
from .wording import bad_numbers

#: Whole numbers that all lie between these are calendar dates written as 20210315.
PACKED_DATES = 1900_01_01, 2100_12_31
#: A reviewed time changes its neighbours' risk sets, which the correction leaves out. That shrinks
#: a log hazard ratio by about 12% with 5 rows in each stratum, 2% with 20 and 1% with 50.
SMALL_STRATUM = 20
#: What to do about a blank in a column that every row needs.
NEEDED = {
    "surrogate_time": "Where there is no code, give the time to the end of follow-up.",
    "entry": "Give 0 for a row that was at risk from the start.",
}


def added_to(study: Study, sides: Mapping[str, pd.Series]) -> Study:
    """``sides`` has the time, and any surrogate time, entry and strata, on the study's rows."""
    follow_up = _read(study, sides)
    study = replace(study, follow_up=follow_up)
    if (strata := follow_up.strata) is None:
        return study
    name = sides["strata"].name
    hazard_design.check_strata(study.exog, study.names, strata, name)
    typical = np.median(np.bincount(strata)[strata])
    if typical >= SMALL_STRATUM:
        return study
    if follow_up.surrogate_time is not None and not study.fully_reviewed:
        raise InputError(
            f"The strata of {name!r} have about {typical:.0f} rows each. With reviewed times they "
            f"need {SMALL_STRATUM}, or the hazard ratios are biased. For matched sets, pass "
            f"groups={name!r} instead of strata=."
        )
    # In a small stratum, one row's event moves the scores of all.
    return replace(study, groups=strata) if study.groups is None else study


def _read(study: Study, sides: Mapping[str, pd.Series]) -> FollowUp:
    roles = [role for role in ("time", "surrogate_time", "entry") if role in sides]
    label = {role: _label(role, sides[role]) for role in roles}
    times = {role: _durations(sides[role], label[role]) for role in roles}
    for role in roles[1:]:
        _refuse(np.isnan(times[role]), f"{label[role]} has no value", NEEDED[role])
    if "surrogate_time" in times:
        times["time"] = _reviewed_times(study, times, label["time"])
    else:
        _require_all(study, times["time"], label["time"])
    if "entry" in times:
        for role in roles[:-1]:
            _refuse(
                times["entry"] > times[role],
                f"{label['entry']} is later than {label[role]}",
                "Both must be measured from the same origin, and no event can come before entry. "
                "Correct those rows, or leave them out with subset=.",
            )
    strata = _strata(sides["strata"]) if "strata" in sides else None
    return FollowUp(**times, strata=strata)


def horizon(time: Any) -> float:
    """The time by which risks are wanted."""
    if isinstance(time, timedelta | np.timedelta64):
        time = pd.Timedelta(time) / pd.Timedelta(days=1)
    if not isinstance(time, Real) or isinstance(time, bool) or not 0 <= float(time) < np.inf:
        raise InputError(
            f"time must be one number, in the units of the model's times, not {time!r:.60}."
        )
    return float(time)


def _label(role: str, column: pd.Series) -> str:
    return repr(role) if column.name == role else f"{role} {column.name!r}"


def _refuse(bad: Array, problem: str, advice: str) -> None:
    if count := int(bad.sum()):
        raise InputError(f"{problem} on {count:,} row{'s' * (count > 1)}. {advice}")


def _durations(column: pd.Series, label: str) -> Array:
    """Numbers, with NaN for blanks. Differences of dates are read as days."""
    if column.dtype.kind == "m":
        column = column / pd.Timedelta(days=1)
    if _holds_dates(column):
        raise InputError(
            f"{label} holds dates, but the model needs durations. Subtract each patient's start "
            f"of follow-up, as in (data[{column.name!r}] - data['start']).dt.days."
        )
    values = cells.numbers(column)
    bad = (values < 0) | np.isinf(values)
    _refuse(
        bad,
        f"{label} is negative or infinite ({bad_numbers(values[bad])})",
        "It must be the time since the start of follow-up. Correct those rows, make a code for "
        "'not known' blank, or leave them out with subset=.",
    )
    return values.copy()


def _holds_dates(column: pd.Series) -> bool:
    if column.dtype.kind == "M":
        return True
    first = column.dropna().head(1000)
    if not cells.is_numeric(column.dtype):
        return any(cells.DATE.fullmatch(cells.folded(value)) for value in first)
    values = cells.numbers(first)
    if not len(values) or values.min() < PACKED_DATES[0] or values.max() > PACKED_DATES[1]:
        return False
    return bool(np.all((values % 1 == 0) & (values % 100 <= 31) & (values // 100 % 100 <= 12)))


def _require_all(study: Study, time: Array, label: str) -> None:
    blank = np.isnan(time)
    _refuse(
        blank & (study.y == 1),
        f"{label} is blank for a reviewed event",
        "Take the event's time from the chart or from its code.",
    )
    _refuse(
        blank,
        f"{label} has no value",
        "If it comes from the review, pass surrogate_time=: the time to the first code or to the "
        "end of follow-up. Otherwise fill in those rows, or leave them out with subset=.",
    )


def _reviewed_times(study: Study, times: Mapping[str, Array], label: str) -> Array:
    """The time on the reviewed rows alone."""
    time = np.where(study.reviewed, times["time"], np.nan)
    _refuse(
        np.isnan(time) & (study.y == 1),
        f"{label} is blank for a reviewed event",
        "Take its date from the chart. If the review checked only whether events were real, use "
        "the coded time as the time, and leave out surrogate_time.",
    )
    if study.surrogates.flags:
        # With no event and no code, both times are the end of follow-up.
        uncoded = study.surrogates.given[study.surrogates.flags[0]] == 0
        time = np.where(np.isnan(time) & (study.y == 0) & uncoded, times["surrogate_time"], time)
    _refuse(
        np.isnan(time) & study.reviewed,
        f"{label} is blank for a reviewed chart with no event",
        "Give the time to the end of follow-up, which goes on after a false code.",
    )
    return time


def _strata(column: pd.Series) -> Array:
    cells.check_spelling(column)
    codes, values = cells.distinct(column)
    _refuse(codes < 0, f"strata {column.name!r} is missing", "Fill them in, or use subset=.")
    # Numbered by value, so that nothing depends on the order of the rows.
    rank = {value: i for i, value in enumerate(cells.in_order(column, values))}
    return np.array([rank[value] for value in values], np.int64)[codes]
