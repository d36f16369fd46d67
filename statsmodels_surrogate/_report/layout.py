"""Measuring, wrapping and arranging text of any script."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import groupby

#: Where a name without spaces breaks most readably.
JOINT = re.compile(r"(?<=[_,:])(?=\S)|(?<=\S)(?=[(\[])")
#: Starts a row name that belongs under the one above.
INDENT = "  "
REMARK = re.compile(r" (?=\([^()]*\)$)")
HEADING_LINES = 4
WIDEST_HEADING = 50


def visible(text: str) -> str:
    """Spell out control characters, so that a name keeps to one line and stays distinct."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def prose(text: str) -> str:
    """Run a sentence onto one line."""
    return visible(" ".join(text.split()))


def width(text: str) -> int:
    """Count the terminal columns that the text takes."""
    if text.isascii():
        return len(text)
    return sum(
        1 + (unicodedata.east_asian_width(c) in "WF") for c in text if not unicodedata.combining(c)
    )


def wrap(text: str, room: int) -> list[str]:
    """Wrap at spaces, else at punctuation, else anywhere. Only spaces are lost.

    textwrap counts characters rather than columns, and cuts a long name mid-word.
    """
    if width(text) <= room:
        return [text]
    if text.startswith(INDENT) and room > 2 * len(INDENT):
        return [INDENT + line for line in wrap(text.lstrip(), room - len(INDENT))]
    lines = [""]
    for word in re.findall(r"\S+ *", text):
        parts = [word] if width(word.rstrip()) <= room else JOINT.split(word)
        for part in parts:
            for piece in [part] if width(part.rstrip()) <= room else part:
                if lines[-1] and width((lines[-1] + piece).rstrip()) > room:
                    lines.append("")
                lines[-1] += piece
    return [line.rstrip() for line in lines]


def wrap_heading(heading: str, room: int) -> list[str]:
    """As `wrap`, but a closing remark in brackets, such as (95% CI), gets a line of its own."""
    if width(heading) <= room:
        return [heading]
    return [line for part in REMARK.split(heading) for line in wrap(part, room)]


def heading_width(heading: str, cells: Iterable[str]) -> int:
    """Find the narrowest column that holds its cells and the words of its heading."""
    name, *remark = REMARK.split(heading)
    words = (min(width(word), 14) for word in [*name.split(), *remark])
    # A long heading widens its column, rather than towering over it.
    squat = min(width(heading) // HEADING_LINES, WIDEST_HEADING)
    return max([2, min(width(heading), 8), squat, *words, *map(width, cells)])


def panels(columns: Iterable[int], costs: Sequence[float], budget: float) -> list[list[int]]:
    """Deal the columns of a table into as many panels as it takes to fit the page."""
    groups: list[list[int]] = [[]]
    for j in columns:
        if groups[-1] and sum(costs[k] for k in groups[-1]) + costs[j] > budget:
            groups.append([])
        groups[-1].append(j)
    return groups


def side_by_side(facts: Sequence[tuple[str, str]], room: int) -> list[list[tuple[str, str]]]:
    """Set short facts in two columns that read downwards, and each long one on its own row."""
    rows: list[list[tuple[str, str]]] = []
    for short, group in groupby(facts, lambda fact: width(" ".join(fact)) <= room):
        run = list(group)
        depth = (len(run) + 1) // 2 if short else len(run)
        rows += [run[i::depth] for i in range(depth)]
    return rows
