"""Phrases that messages share."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np

from .._typing import Array
from ..exceptions import InputError


def listing(values: Iterable[Any], most: int = 8) -> str:
    plain = [v.item() if isinstance(v, np.generic) else v for v in values]
    shown = [f"{v:g}" if isinstance(v, float) else repr(v) for v in plain[:most]]
    return ", ".join(shown) + (f" and {len(plain) - most:,} more" if len(plain) > most else "")


def in_formula(name: Any) -> str:
    """A column as it must be written inside a call."""
    return str(name) if str(name).isidentifier() else f'Q("{name}")'


def leave_out(name: Any) -> str:
    return f"'y ~ . - {name if str(name).endswith(')') else in_formula(name)}'"


def unknown(name: Any, kind: str, choices: Iterable[Any]) -> InputError:
    """An error for a name that is not among the choices, with the likeliest one meant."""
    folded = {str(c).strip().lower(): c for c in choices}
    close = get_close_matches(str(name).strip().lower(), folded, n=1)
    hint = f"Did you mean {folded[close[0]]!r}?" if close else ""
    return InputError(
        f"{name!r} is not {kind}. {hint or f'Choose from {listing(folded.values())}.'}"
    )


def with_and(names: Sequence[str]) -> str:
    """Print ``a, b and c``."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def bad_numbers(values: Array) -> str:
    """The first few distinct numbers that a check refused, with a blank in words."""
    return listing(np.unique(values), 4).replace("nan", "no value")
