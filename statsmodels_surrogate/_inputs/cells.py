"""What the cells of one column mean, however they were typed or stored."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import pandas as pd

from .._typing import Array
from .wording import listing

YES, NO = {"1", "1.0", "yes", "y", "true", "t"}, {"0", "0.0", "no", "n", "false", "f"}
PLACEHOLDERS = {".", "-", "--", "?", "na", "n/a", "nan", "null", "none", "missing", "unknown"}
SENTINELS = {7, 8, 9, 77, 88, 98, 99, 777, 888, 999, 7777, 9999}
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|[-+]?inf")
NEARLY_NUMBER = re.compile(r"[-+$€£]?\d[\d.,' ]*%?")
DATE = re.compile(r"\d{1,4}[-/.](\d{1,2}|[a-z]{3})[-/.]\d{1,4}([ t].*)?|\d{1,2} ?[a-z]{3} ?\d{4}")


def is_numeric(dtype: Any) -> bool:
    return dtype.kind in "fiu"


def is_text(dtype: Any) -> bool:
    """Objects or strings: anything that has to be looked at to be understood."""
    return dtype.kind in "OSU" and not isinstance(dtype, pd.CategoricalDtype)


def _folded(value: Any) -> str:
    return " ".join(str(value).lower().split())


def distinct(column: pd.Series) -> tuple[Array, list[Any]]:
    """Codes into the values that occur, with -1 for missing and blank cells."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, values = column.cat.codes.to_numpy(), column.cat.categories.tolist()
        used = np.bincount(codes + 1, minlength=len(values) + 1)[1:] > 0
    else:
        codes, uniques = pd.factorize(column)
        values, used = np.asarray(uniques, object).tolist(), np.ones(len(uniques), bool)
    used &= np.array([not isinstance(v, str) or bool(v.strip()) for v in values], bool)
    if used.all():
        return codes, values
    renumbered = np.r_[np.where(used, np.cumsum(used) - 1, -1), -1]
    return renumbered[codes], [v for v, u in zip(values, used, strict=True) if u]


def in_order(column: pd.Series, values: list[Any]) -> list[Any]:
    """A category keeps its own order; anything else is sorted."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return values
    return sorted(values, key=lambda v: (isinstance(v, str), v))


def missing(column: pd.Series) -> Array:
    if column.dtype.kind in "OSU":
        return distinct(column)[0] < 0
    return np.isnan(numbers(column)) if column.dtype.kind == "f" else np.asarray(column.isna())


def numbers(column: pd.Series) -> Array:
    if isinstance(column.dtype, np.dtype | pd.SparseDtype) and column.dtype.kind in "fiub":
        return np.asarray(column).astype(float, copy=False)
    if column.dtype.kind in "fiub":
        return column.to_numpy(float, na_value=np.nan)
    if column.dtype.kind in "Mm":
        raise date_error(column.name)
    codes, values = distinct(column)
    if bad := [v for v in values if not _is_number(v) and not isinstance(v, bool | np.bool_)]:
        raise ValueError(
            f"{column.name!r} must hold numbers, but has the text {listing(bad)}. Convert it with "
            "pd.to_numeric, or code its categories through a formula."
        )
    return np.array([*map(float, values), np.nan])[codes]


def _is_number(value: Any) -> bool:
    return NUMBER.fullmatch(_folded(value)) is not None


def plain(column: pd.Series, as_number: bool) -> pd.Series:
    """The column in the NumPy dtype that expressions expect, with NaN for blank cells."""
    kind, values = column.dtype.kind, None
    if kind in "iub" and not column.isna().any():
        values = np.asarray(column, bool if kind == "b" else np.int64)
    elif kind in "fiub":
        values = numbers(column)
    elif as_number:
        values = numbers(column)
        values = values.astype(np.int64) if np.all(values % 1 == 0) else values
    elif is_text(column.dtype):
        codes, levels = distinct(column)
        values = pd.Series([*levels, np.nan], dtype=object).to_numpy()[codes]
        return pd.Series(values, column.index, object, column.name).infer_objects()
    return column if values is None else pd.Series(values, column.index, name=column.name)


def all_numbers(column: pd.Series) -> bool:
    return is_text(column.dtype) and all(map(_is_number, distinct(column)[1]))


def holds_numbers(column: pd.Series) -> bool:
    """Whether a text column, named bare in a formula, is a quantity. Refuses to guess."""
    name, (codes, values) = column.name, distinct(column)
    text = [_folded(v) for v in values if not _is_number(v)]
    if not text:
        typed = [v.strip() for v in values if isinstance(v, str)]
        few = 2 < len(typed) == len(values) <= 20 and all(v.isdigit() for v in typed)
        if (few and codes.min() >= 0) or any(re.match(r"0\d", v) for v in typed):
            raise ValueError(
                f"{name!r} holds digits stored as text ({listing(values)}). Write C({name}) if "
                "they are categories, or convert the column with pd.to_numeric if they are amounts."
            )
        return True
    if sum(DATE.fullmatch(v) is not None for v in text) > len(values) / 2:
        raise date_error(name)
    words = [v for v in text if not NEARLY_NUMBER.fullmatch(v)]
    numeric = len(values) - len(words)
    if numeric > max(10, len(words)) or (numeric > 1 and PLACEHOLDERS.issuperset(words)):
        raise ValueError(
            f"{name!r} looks like numbers read as text: it holds "
            f"{listing(v for v in values if not _is_number(v))}. Correct those cells, or read the "
            f"file with decimal=, thousands= or na_values=. For categories, write C({name})."
        )
    return False


def date_error(name: Any) -> ValueError:
    return ValueError(
        f"{name!r} is a date or a duration, which cannot be a covariate as it stands. Derive a "
        f"number from it, such as an age or a year, or leave it out ('y ~ . - {name}')."
    )


def check_spelling(column: pd.Series) -> None:
    """Refuse plain-text levels that differ only by case or spaces."""
    seen: dict[str, Any] = {}
    for value in distinct(column)[1] if is_text(column.dtype) else ():
        if (first := seen.setdefault(_folded(value), value)) is not value:
            raise ValueError(
                f"{column.name!r} has the levels {first!r} and {value!r}, which differ only by "
                f"case or spaces. Merge them with data[{column.name!r}].str.strip().str.lower(), "
                "or make the column a pandas category if they really differ."
            )


def _truth(column: pd.Series) -> tuple[Array, list[Any], Array]:
    """Row codes, the distinct values, and each of those as 1, 0 or NaN."""
    codes, values = distinct(column)
    folded = map(_folded, values)
    return codes, values, np.array([1 if v in YES else 0 if v in NO else np.nan for v in folded])


def is_zero_one(values: Array) -> bool:
    return bool(np.all((values == 0) | (values == 1) | np.isnan(values)))


def _recoding_error(column: pd.Series, role: str, values: list[Any], advice: str) -> ValueError:
    values = sorted(values, key=str)
    meaning = [1 if _folded(v) in YES else 0 if _folded(v) in NO else None for v in values]
    known = {v: m for v, m in zip(values, meaning, strict=True) if m is not None}
    if len(set(known.values())) < 2:
        known = dict(zip(values, (0, 1), strict=False))
    example = ", ".join(f"{listing([v])}: {m}" for v, m in known.items())
    return ValueError(
        f"The {role} {column.name!r} must be 0/1, yes/no or true/false, but holds "
        f"{listing(values)}. Recode it, as in data[{column.name!r}].map({{{example}}}), checking "
        f"which value means yes. {advice}"
    )


def verdicts(column: pd.Series, role: str = "outcome") -> Array:
    """1, 0, or NaN for a blank."""
    if column.dtype.kind in "fiub" and is_zero_one(quick := numbers(column)):
        return quick
    codes, values, truth = _truth(column)
    if np.isnan(truth).any():
        advice = "Values left out of the map become NaN, which means not reviewed."
        raise _recoding_error(column, role, values, advice)
    return np.r_[truth, np.nan][codes]


def flag(column: pd.Series) -> Array | None:
    """A surrogate as 1, 0 or NaN; None if it is a score or has categories of its own."""
    if column.dtype.kind in "fiub" and is_zero_one(quick := numbers(column)):
        return quick
    if is_numeric(column.dtype) and column.iloc[:1000].nunique() > 10:
        return None
    codes, values, truth = _truth(column)
    if not np.isnan(truth).any():
        return np.r_[truth, np.nan][codes]
    others = [v for v, t in zip(values, truth, strict=True) if np.isnan(t)]
    if all(map(_is_number, values)):
        stray = all(float(v) < 0 or float(v) in SENTINELS for v in others) and len(others) < 4
        miscoded = (stray and {0, 1} <= set(truth)) or set(map(float, values)) == {1, 2}
    else:
        miscoded = {0, 1} <= set(truth) and is_text(column.dtype) and len(others) < 4
    if miscoded:
        advice = f"To use its values as categories, write C({column.name}) in a formula."
        raise _recoding_error(column, "surrogate", values, advice)
    return None
