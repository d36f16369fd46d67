"""Estimates, intervals and p-values as a journal prints them."""

import math
import re
from collections.abc import Sequence

import pandas as pd

from .._equations.effects import Effect
from .._inputs.wording import with_and
from .._typing import Array
from .coefficients import NOT_ESTIMABLE

#: Past this many decimals, or digits, a number is printed with an exponent.
MOST_DIGITS = 8
#: Decimals that may be added so that a limit close to no effect shows which side it is on.
MOST_ADDED = 2


def heading(effect: Effect, alpha: float, analysis: str = "") -> str:
    name = f"{analysis} {effect.abbreviation}" if analysis else effect.name
    return f"{name} ({100 * (1 - alpha):g}% CI)"


def plural(effect: Effect) -> str:
    noun, of, rest = effect.name.partition(" of ")
    return f"{noun}s{of}{rest}"


def listed(names: Sequence[str], most: int = 12) -> str:
    """Print ``a, b and c``, or ``a, b and 40 more``."""
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return with_and(names)


def with_minus(numbers: str) -> str:
    return re.sub(r"-(?=\d)", "\N{MINUS SIGN}", numbers)


def mean_sd(mean: float, sd: float, spread: float) -> str:
    """To the decimals that suit `spread`, so that the groups of a row agree."""
    if math.isnan(mean):
        return ""
    decimals = max(_significant(spread), int(spread < 100))
    return f"{mean:z,.{decimals}f}" + f" ({sd:,.{decimals}f})" * (not math.isnan(sd))


def tested(note: str, p: float) -> str:
    text = pvalue(p)
    return f"{note}, " * bool(note) + (
        f"P {text[0]} {text[1:]}" if text[:1] in "<>" else f"P = {text}"
    )


def pvalue(p: float) -> str:
    if math.isnan(p):
        return ""
    if p < 0.001:
        return "<0.001"
    # Near 0.05, two decimals would hide which side it is on.
    return f"{p:.3f}" if p < 0.1 else ">0.99" if p > 0.99 else f"{p:.2f}"


def intervals(frame: pd.DataFrame, effect: Effect, not_estimable: Array) -> list[str]:
    values = frame[effect.columns].to_numpy(float).tolist()
    return [
        NOT_ESTIMABLE if unknown else interval(estimate, lower, upper, effect.is_ratio)
        for unknown, (estimate, lower, upper) in zip(not_estimable, values, strict=True)
    ]


def interval(estimate: float, lower: float, upper: float, is_ratio: bool, least: int = 2) -> str:
    """Print ``1.64 (1.01 to 2.67)``, or ``1.64 (1.01 or more)`` if an end is open.

    There are at `least` so many decimals, unless the interval is wide.
    """
    if math.isnan(estimate):
        return ""
    has_lower = lower > (0 if is_ratio else -math.inf)
    has_upper = upper < math.inf
    limits = [lower] * int(has_lower) + [upper] * int(has_upper)
    width = max([estimate, *limits]) - min([estimate, *limits])
    needed = _significant(width)  # two digits of the width
    decimals = max(needed, least) if is_ratio or width < 10 else max(needed + 1, 0)
    # Where the interval is wide, a large ratio's decimals are noise.
    coarse = is_ratio and decimals == 2 and width > 1
    middle = _number(estimate, decimals, is_ratio, coarse)
    ends = [_number(end, _telling(end, decimals, is_ratio), is_ratio, coarse) for end in limits]
    if len(ends) == 2:
        return f"{middle} ({ends[0]} to {ends[1]})"
    if ends:
        return f"{middle} ({ends[0]} or {'more' if has_lower else 'less'})"
    return middle if math.isnan(lower) else f"{middle} (no limits)"


def _significant(size: float) -> int:
    """The decimals that show two significant digits."""
    return 1 - math.floor(math.log10(size)) if 0 < size < math.inf else 2


def _telling(limit: float, decimals: int, is_ratio: bool) -> int:
    """The decimals that tell a limit from no effect, if a few more will."""
    candidates = range(decimals, decimals + MOST_ADDED + 1)
    return next((more for more in candidates if round(limit, more) != is_ratio), decimals)


def _number(value: float, decimals: int, is_ratio: bool, coarse: bool) -> str:
    if is_ratio and value < 0.1:
        decimals = max(decimals, _significant(value))
    elif coarse and value >= 10:
        decimals = int(value < 100)
    if abs(value) >= 10**MOST_DIGITS or (decimals > MOST_DIGITS and abs(value) < 1e-4):
        return f"{value:.1e}"
    return f"{value:z,.{decimals}f}"
