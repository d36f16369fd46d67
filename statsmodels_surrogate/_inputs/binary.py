"""Yes/no columns: the outcome, flags and masks."""

import re
from typing import Any

import numpy as np
import pandas as pd

from .._typing import Array
from ..exceptions import InputError
from . import cells
from .wording import in_formula, listing

WORDS = dict.fromkeys(["yes", "y", "true", "t"], 1.0)
WORDS |= dict.fromkeys(["no", "n", "false", "f"], 0.0)
WORDS |= dict.fromkeys([*cells.WRITTEN_MISSING, "none"], np.nan)
SENTINELS = {7, 8, 9, 77, 88, 98, 99, 777, 888, 999, 7777, 9999}
OTHER = -1.0
#: Words whose direction is plain enough to suggest, though a study may use them otherwise.
HINTS = dict.fromkeys(["case", "confirmed", "positive", "pos", "present"], 1)
HINTS |= dict.fromkeys(["control", "negative", "neg", "absent"], 0)
NEGATION = re.compile(r"(?:not|non|no|un)[ _-]?(.+)")
NO_VERDICT = re.compile(
    r"(not?|non|un)[ _-]?(yet )?(review|abstract|adjudicat|sampl|select|request|assess|evaluat|"
    r"check|read|done|test|measur|avail|known|record|applic|determ|decid|clear|certain|sure|chart|"
    r"data|info).*|pending.*|missing.*|awaiting.*|indeterminate|skip(ped)?|tbd|to ?do|nr|unk"
)
BLANK_VERDICT = (
    "not reviewed. If some charts were read but left undecided, or were lost, blank those too and "
    "mark every requested chart with selected=. results.bias_analysis(term) then shows how much "
    "they could change the answer."
)
MAX_CODES = 6  # more numbers than this are amounts


def _meaning(value: Any) -> float:
    if cells.is_number(value):
        return float(value) if float(value) in (0, 1) else OTHER
    return WORDS.get(cells.folded(value), OTHER)


def _read(column: pd.Series) -> tuple[Array, dict[Any, float]]:
    """Each row as 1, 0, NaN or OTHER, and the same for each distinct value if that is in doubt."""
    if column.dtype.kind in "fiub" and cells.is_zero_one(quick := cells.numbers(column)):
        return quick, {}
    codes, values = cells.distinct(column)
    meanings = list(map(_meaning, values))
    return np.array([*meanings, np.nan])[codes], dict(zip(values, meanings, strict=True))


def says_yes_and_no(column: pd.Series) -> bool:
    """Whether a text column is one of verdicts, whatever other words it holds."""
    if not cells.is_text(column.dtype):
        return False
    meanings = _read(column)[1]
    others = [value for value, meaning in meanings.items() if meaning == OTHER]
    return {0, 1} <= set(meanings.values()) and not any(map(cells.is_number, others))


def _says_unknown(value: Any) -> bool:
    text = cells.folded(value)
    return text in cells.PLACEHOLDERS - {"none"} or NO_VERDICT.fullmatch(text) is not None


def _certain_map(meanings: dict[Any, float]) -> dict[Any, int]:
    """Which values mean yes and which no; empty unless both are beyond doubt."""
    known = {v: int(m) for v, m in meanings.items() if m >= 0}
    texts = {cells.folded(v): v for v in meanings if not _says_unknown(v)}
    for text, value in texts.items():
        if text in HINTS:
            known[value] = HINTS[text]
        elif (negated := NEGATION.fullmatch(text)) and HINTS.get(negated[1]) == 1:
            known[value] = 0
        elif negated and text.startswith("no ") and negated[1] in texts:  # no stroke, stroke
            known |= {value: 0, texts[negated[1]]: 1}
    return known if len(set(known.values())) == 2 else {}


def _error(column: pd.Series, role: str, meanings: dict[Any, float], advice: str) -> InputError:
    values = sorted(meanings, key=str)
    problem = (
        f"The {role} {column.name!r} must be 0/1, yes/no or true/false, but holds "
        f"{listing(values)}."
    )
    if role == "outcome" and all(map(cells.is_number, values)):
        amounts = {float(v) for v in values if float(v) >= 0} - SENTINELS
        if any(v % 1 for v in amounts) and max(amounts) <= 1 and min(map(float, values)) >= 0:
            return InputError(
                f"{problem} A predicted probability belongs among the surrogates. For an outcome "
                "that is itself continuous, use SurrogateGLM."
            )
        other_model = "For a count or a continuous outcome, use SurrogateGLM."
        if len(values) > MAX_CODES or any(float(v) % 1 for v in values):
            cut = f"I({in_formula(column.name)} >= cut)"
            return InputError(f"{problem} {other_model} To split it, write {cut}.")
        if len(amounts) > 2:
            advice += f" {other_model}"
    known = _certain_map(meanings)
    example = ", ".join(f"{listing([v])}: {known[v]}" for v in values if v in known)
    example = example or "<the value for yes>: 1, <the value for no>: 0"
    decode = ".str.decode('utf-8')" * any(isinstance(v, bytes) for v in column.dropna().iloc[:1])
    return InputError(
        f"{problem} Recode it, as in data[{column.name!r}]{decode}.map({{{example}}}). {advice}"
    )


def gap_codes(column: pd.Series) -> list[Any]:
    """The values of a column that seem to stand for no verdict: -9, 999 or "not reviewed"."""
    if column.dtype.kind in "bMm":
        return []
    codes, values = cells.distinct(column)
    shares = np.bincount(codes + 1, minlength=len(values) + 1)[1:] / max(len(codes), 1)
    found = [v for v in values if isinstance(v, str) and _says_unknown(v)]
    numeric = cells.is_numeric(column.dtype)
    amounts = {v: float(v) for v in values if numeric or cells.is_number(v)}
    scale = set(amounts.values())
    top = max(scale - SENTINELS, default=0)
    negative = {x for x in scale if x < 0}
    signed = scale == {-1, 1} or scale >= {-2, -1, 0, 1, 2} or (len(negative) > 3 and top > 2)
    if signed or any(x % 1 for x in negative):  # only a code far below the rest is then a gap
        bottom = min((x for x in negative if -x not in SENTINELS), default=0)
        negative = {x for x in negative if x < 2 * bottom}
    yes_no = len(values) <= MAX_CODES and {0, 1} <= set(map(_meaning, values))
    for value, share in zip(values, shares, strict=True):
        x = amounts.get(value, np.nan)
        if share > 0.5:  # the unreviewed rows usually are most of them
            suspect = x in negative or (x in SENTINELS and x > 1.5 * top)
            suspect |= yes_no and _meaning(value) == OTHER
        else:
            suspect = x in negative and (x < -3 or top <= 2)
            suspect |= x in SENTINELS and x > 3 * top
        if suspect and value not in found:
            found.append(value)
    return found


def verdicts(column: pd.Series, role: str = "outcome") -> Array:
    """1, 0, or NaN for a blank."""
    rows, meanings = _read(column)
    if OTHER in meanings.values():
        blank = BLANK_VERDICT if role in ("outcome", "status") else "no."
        advice = f"Values left out of the map become NaN, which means {blank}"
        raise _error(column, role, meanings, advice)
    return rows


def if_binary(column: pd.Series) -> pd.Series:
    """A yes/no text column as 1, 0 or NaN; any other column as it is."""
    if cells.is_text(column.dtype) and OTHER not in (read := _read(column))[1].values():
        return pd.Series(read[0], column.index, name=column.name)
    return column


def flag(column: pd.Series) -> Array | None:
    """A surrogate as 1, 0 or NaN; None if it is a score or has categories of its own."""
    if cells.is_numeric(column.dtype):
        head = np.unique(cells.numbers(column)[:1000])
        if np.count_nonzero(~np.isnan(head)) > 10:
            return None
    rows, meanings = _read(column)
    if not (others := [v for v, m in meanings.items() if m == OTHER]):
        return rows
    miscoded = {0, 1} <= set(meanings.values()) and len(others) < 4
    if all(map(cells.is_number, meanings)):
        miscoded &= all(float(v) < 0 or float(v) in SENTINELS for v in others)
        codes = set(map(float, meanings))
        miscoded |= {v for v in codes if v >= 0} - SENTINELS == {1, 2} and len(codes) < 6
    elif not cells.is_text(column.dtype):
        return None
    if miscoded:
        advice = f"To use its values as categories, write C({in_formula(column.name)})."
        raise _error(column, "surrogate", meanings, advice)
    return None
