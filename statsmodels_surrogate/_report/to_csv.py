"""Reports as CSV, with numbers at full precision."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

from .table import Facts, Grid

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?(e[+-]?[0-9]+)?")


def render(blocks: Sequence[Facts | Grid], notes: Sequence[str] = ()) -> str:
    sections: list[list[Iterable[Any]]] = []
    for block in blocks:
        rows: list[Iterable[Any]] = [[block.title]] if block.title else []
        if isinstance(block, Facts):
            rows += block.pairs
        else:
            rows += [block.header] * any(block.header)
            rows += zip(*block.values, strict=True)
        sections.append(rows)
    sections.append([[note] for note in notes])
    return "\n".join(_write(rows) for rows in sections if rows)


def _write(rows: Iterable[Iterable[Any]]) -> str:
    buffer = io.StringIO()
    # Quoting all text keeps it in one cell even where spreadsheets split at semicolons.
    writer = csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerows(map(defuse, row) for row in rows)
    return buffer.getvalue()


def defuse(value: Any) -> Any:
    """Mark as text whatever a spreadsheet would run as a formula."""
    if isinstance(value, float) and value == -math.inf:
        value = "-inf"
    if isinstance(value, str) and _FORMULA.match(value) and not _NEGATIVE_NUMBER.fullmatch(value):
        return "'" + value
    return value
