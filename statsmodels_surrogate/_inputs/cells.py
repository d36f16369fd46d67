"""What the cells of one column mean, however they were typed or stored."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd

from .._typing import Array
from ..exceptions import InputError
from .wording import in_formula, leave_out, listing

#: How exports and astype(str) write a missing value.
WRITTEN_MISSING = {"na", "n/a", "#n/a", "<na>", "nan", "null", "."}
PLACEHOLDERS = WRITTEN_MISSING | {"-", "--", "?", "none", "missing", "unknown"}
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|[-+]?inf")
NEARLY_NUMBER = re.compile(r"[-+$€£]?\d[\d.,' ]*%?")
CODE_NAME = re.compile(r"(?i)(^|[\W_])(icd|dx|cpt|drg|ndc|zip|zipcode|postcode|code)[\d_]*(code)?$")
FEW_LEVELS = 20
INVISIBLE = re.compile(r"[\u00ad\u200b-\u200f\u2060\ufeff]")
MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE = re.compile(
    rf"(\d{{1,4}}[-/.]\d{{1,2}}[-/.]\d{{1,4}}|\d+[-/. ]?{MONTH}[-/. ]?\d+|{MONTH} \d+,? \d{{4}})"
    r"([ t:].*)?"
)


def is_numeric(dtype: Any) -> bool:
    return dtype.kind in "fiu"


def is_text(dtype: Any) -> bool:
    """Objects or strings: anything that has to be looked at to be understood."""
    return dtype.kind in "OSU" and not isinstance(dtype, pd.CategoricalDtype)


def decoded(value: Any) -> Any:
    """Bytes, as SAS and HDF5 files give them, are text."""
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else value


def folded(value: Any) -> str:
    return " ".join(str(value).lower().split())


def distinct(column: pd.Series) -> tuple[Array, list[Any]]:
    """Codes into the values that occur, with -1 for missing and blank cells."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, values = column.cat.codes.to_numpy(), column.cat.categories.tolist()
        used = np.bincount(codes + 1, minlength=len(values) + 1)[1:] > 0
    else:
        try:
            codes, uniques = pd.factorize(column)
        except TypeError, NotImplementedError:
            raise InputError(
                f"{column.name!r} has lists or the like in its cells. Make a column for each item, "
                f"or leave it out ({leave_out(column.name)})."
            ) from None
        values, used = np.asarray(uniques, object).tolist(), np.ones(len(uniques), bool)
    if column.dtype.kind in "OS" and any(isinstance(v, bytes) for v in values):
        merged, texts = pd.factorize(np.array(list(map(decoded, values)), object))
        codes, values = np.r_[merged, -1][codes], texts.tolist()
        used = np.bincount(merged, used) > 0
    used &= np.array([not isinstance(v, str) or bool(v.strip()) for v in values], bool)
    if used.all():
        return codes, values
    renumbered = np.r_[np.where(used, np.cumsum(used) - 1, -1), -1]
    return renumbered[codes], [v for v, u in zip(values, used, strict=True) if u]


def in_order(column: pd.Series, values: list[Any]) -> list[Any]:
    """A category keeps its own order; anything else is sorted."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return values
    try:
        return sorted(values)
    except TypeError:
        return sorted(values, key=str)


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
    if bad := [v for v in values if not is_number(v) and not isinstance(v, bool | np.bool_)]:
        raise InputError(
            f"{column.name!r} must hold numbers, but has the text {listing(bad)}. Convert it with "
            "pd.to_numeric, or code its categories through a formula."
        )
    return np.array([*map(float, values), np.nan])[codes]


def is_number(value: Any) -> bool:
    return NUMBER.fullmatch(folded(value)) is not None


def plain(column: pd.Series, as_number: bool, decode: bool) -> pd.Series:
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
        if decode:
            values = pd.Series([*levels, np.nan], dtype=object).to_numpy()[codes]
        else:
            values = np.where(codes < 0, np.nan, column.to_numpy(object))
        return pd.Series(values, column.index, object, column.name).infer_objects()
    elif decode and isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.rename_categories(decoded)
    return column if values is None else pd.Series(values, column.index, name=column.name)


def _padded(values: list[Any]) -> bool:
    return any(isinstance(v, str) and re.match(r"\s*0\d", v) for v in values)


def all_numbers(column: pd.Series) -> bool:
    """Whether text can become numbers with nothing lost, as the codes 250.0 and 250.00 cannot."""
    values = distinct(column)[1] if is_text(column.dtype) else [None]
    if not all(map(is_number, values)) or _padded(values):
        return False
    typed = {v.strip() for v in values if isinstance(v, str) and "." in v}
    return len(typed) == len(set(map(float, typed)))


def _like_codes(column: pd.Series, codes: Array, values: list[Any]) -> bool:
    """Whether numerals stored as text could well be labels, such as 250.0 and 401.9."""
    typed = [v.strip() for v in values if isinstance(v, str)]
    if _padded(typed):
        return True
    if len(typed) < max(len(values), 2) or not np.isfinite(amounts := np.array(typed, float)).all():
        return False
    if len(amounts := np.unique(amounts)) < 2 or is_zero_one(amounts):
        return False
    # A blank cell is reason enough for a column of amounts to have been read as text.
    if (2 < len(typed) <= FEW_LEVELS and codes.min() >= 0) or CODE_NAME.search(str(column.name)):
        return True
    # Amounts that repeat this often fill their scale, where codes lie far apart on it.
    units = (10.0**-d for d in range(3) if np.allclose(amounts, amounts.round(d), 0, 1e-9))
    far_apart = np.median(np.diff(amounts)) > 10 * next(units, np.inf)
    return bool(far_apart and (codes >= 0).sum() > 5 * len(amounts))


def check_value_labels(column: pd.Series) -> None:
    """Refuse an amount that became a categorical because Stata or SPSS labels some values."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return
    levels = column.cat.categories.tolist()
    labels = [v for v in levels if not isinstance(v, int | float | np.number)]
    amounts = len(levels) - len(labels)
    # If the labelled value does not occur, all that shows is the order that the readers impose.
    if amounts > max(10, len(labels)) if labels else column.cat.ordered and amounts > FEW_LEVELS:
        raise InputError(
            f"{column.name!r} is a categorical of {amounts:,} numbers"
            f"{f' and {listing(labels)}' if labels else ''}, so it looks like an amount with value "
            "labels. Read the file with convert_categoricals=False, or write "
            f"C({in_formula(column.name)}) for a level for each value."
        )


def holds_numbers(column: pd.Series) -> bool:
    """Whether a text column, named bare in a formula, is a quantity. Refuses to guess."""
    name, (codes, values) = column.name, distinct(column)
    as_levels = f"C({in_formula(name)})"
    text = [folded(v) for v in values if not is_number(v)]
    if not text:
        if _like_codes(column, codes, values):
            raise InputError(
                f"{name!r} holds digits stored as text ({listing(values)}). Write {as_levels} if "
                "they are categories, or convert the column with pd.to_numeric if they are amounts."
            )
        return True
    if sum(DATE.fullmatch(v) is not None for v in text) > len(values) / 2:
        raise date_error(name)
    words = [v for v in text if not NEARLY_NUMBER.fullmatch(v)]
    numeric = len(values) - len(words)
    if numeric > max(10, len(words)) or (numeric > 1 and PLACEHOLDERS.issuperset(words)):
        raise InputError(
            f"{name!r} looks like numbers read as text: it holds "
            f"{listing(v for v in values if not is_number(v))}. Correct those cells, or read the "
            f"file with decimal=, thousands= or na_values=. For categories, write {as_levels}."
        )
    return False


def date_error(name: Any) -> InputError:
    return InputError(
        f"{name!r} is a date or a duration, which cannot be a covariate as it stands. Derive a "
        f"number from it, such as an age or a year, or leave it out ({leave_out(name)})."
    )


def check_spelling(column: pd.Series) -> None:
    """Refuse plain-text levels that differ only by case or spaces, or that spell a gap."""
    seen: dict[str, Any] = {}
    for value in distinct(column)[1] if is_text(column.dtype) else ():
        if folded(value) in WRITTEN_MISSING:
            raise InputError(
                f"{column.name!r} holds the text {value!r}, which looks like a missing value. Read "
                f"the file with na_values=[{value!r}], or make the column a pandas category if it "
                "really is a level."
            )
        visible = INVISIBLE.sub("", unicodedata.normalize("NFKC", str(value)))
        if (first := seen.setdefault(folded(visible).rstrip("."), value)) is value:
            continue
        differences, fix = "case or spaces", ".str.strip().str.lower()"
        if folded(first) != folded(value):
            differences = "case or spaces, a full stop or the way that a character is encoded"
            fix = f".replace({{{value!a}: {first!a}}})"
        raise InputError(
            f"{column.name!r} has the levels {first!r} and {value!r}, which differ only by "
            f"{differences}. Merge them with data[{column.name!r}]{fix}, or make the column a "
            "pandas category if they really differ."
        )


def check_padding(column: pd.Series) -> None:
    """Refuse text that would silently fail a comparison, as "case " does with "case"."""
    for value in distinct(column)[1] if is_text(column.dtype) else ():
        if isinstance(value, str) and value != value.strip():
            raise InputError(
                f"{column.name!r} is compared with text, but has spaces around {value!r}. Remove "
                f"them with data[{column.name!r}].str.strip()."
            )


def is_zero_one(values: Array) -> bool:
    return bool(np.all((values == 0) | (values == 1) | np.isnan(values)))
