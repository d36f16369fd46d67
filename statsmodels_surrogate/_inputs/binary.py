"""Yes/no columns: the outcome, flags and masks."""

from __future__ import annotations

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


def _error(column: pd.Series, role: str, meanings: dict[Any, float], advice: str) -> InputError:
    values = sorted(meanings, key=str)
    known = {v: int(meanings[v]) for v in values if meanings[v] >= 0}
    if len(set(known.values())) < 2:
        known = dict(zip((v for v in values if not str(v).startswith("-")), (0, 1), strict=False))
    example = ", ".join(f"{listing([v])}: {m}" for v, m in known.items())
    return InputError(
        f"The {role} {column.name!r} must be 0/1, yes/no or true/false, but holds "
        f"{listing(values)}. Recode it, as in data[{column.name!r}].map({{{example}}}), checking "
        f"which value means yes. {advice}"
    )


def verdicts(column: pd.Series, role: str = "outcome") -> Array:
    """1, 0, or NaN for a blank."""
    rows, meanings = _read(column)
    if OTHER in meanings.values():
        blank = "not reviewed" if role == "outcome" else "no"
        advice = f"Values left out of the map become NaN, which means {blank}."
        raise _error(column, role, meanings, advice)
    return rows


def if_binary(column: pd.Series) -> pd.Series:
    """A yes/no text column as 1, 0 or NaN; any other column as it is."""
    if cells.is_text(column.dtype) and OTHER not in (read := _read(column))[1].values():
        return pd.Series(read[0], column.index, name=column.name)
    return column


def flag(column: pd.Series) -> Array | None:
    """A surrogate as 1, 0 or NaN; None if it is a score or has categories of its own."""
    if cells.is_numeric(column.dtype) and column.iloc[:1000].nunique() > 10:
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
