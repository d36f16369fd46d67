"""Whether a term's value on one row depends on the other rows, as a rank does.

Such a term can be fitted in memory, but is wrong on a Dask partition or on new rows.
"""

import ast

import numpy as np
import pandas as pd

from ..._typing import Array
from ...exceptions import InputError
from .. import cells
from . import rewriting
from .expression import BUILTINS, Expression
from .factor import Factor

#: Methods that exist in order to look at other rows.
ACROSS_ROWS = {"groupby", "rank", "shift", "rolling", "expanding", "ewm", "duplicated"}
ACROSS_ROWS |= {"ffill", "bfill", "interpolate", "factorize", "qcut"}
#: Methods that cannot, and that are common enough for a trial to be worth sparing.
WITHIN_ROW = {"isin", "isna", "notna", "between", "abs", "round", "clip"}
BATCH = 50  # rows that are tried together
SINGLES = 3  # and alone, besides the extremes


def row_wise(factor: Factor, frame: pd.DataFrame, values: Array) -> bool:
    """Whether rows get their ``values`` when they are evaluated without the rest of the frame."""
    if (expression := factor.expression) is None:
        return True
    nodes = list(rewriting.unlearnt(ast.parse(expression.code), expression.statistics))
    if all(_within_row(node, expression) for node in nodes):
        return True
    if any(isinstance(node, ast.Attribute) and node.attr in ACROSS_ROWS for node in nodes):
        return False
    frame = frame[list(factor.sources)]
    batch = np.linspace(len(frame) - 1, 0, min(BATCH, len(frame) // 2 + 1)).astype(int)
    trials = [batch, *(np.array([row]) for row in _telling_rows(factor, frame, values))]
    for rows in trials:
        try:
            raw = factor.raw(frame.iloc[rows].reset_index(drop=True))
        except InputError:
            if len(rows) > 1:
                return False
            continue  # code that cannot take a lone row says so itself
        try:
            alone = factor.encode(*raw)
        except ValueError:  # levels or columns that the whole frame does not have
            return False
        if not np.allclose(alone, values[..., rows], 1e-9, 1e-12, equal_nan=True):
            return False
    return True


def _within_row(node: ast.AST, expression: Expression) -> bool:
    """Whether a step of the code is known, without running it, to treat each row alone."""
    if isinstance(node, ast.Subscript):
        return getattr(node.value, "id", "") in (rewriting.DATA, rewriting.VALUE)
    if isinstance(node, ast.Attribute):
        if expression.scope.get(getattr(node.value, "id", "")) is np:
            function = getattr(np, node.attr, None)
            return node.attr == "where" or (
                isinstance(function, np.ufunc) and not function.signature
            )
        return node.attr in WITHIN_ROW
    if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "isin":
        return not any(map(rewriting.sources, [*node.args, *node.keywords]))
    if isinstance(node, ast.Call) and not isinstance(node.func, ast.Attribute):
        name = getattr(node.func, "id", "")
        return name in BUILTINS and name not in expression.scope
    return not isinstance(node, (ast.MatMult, *rewriting.SCOPES))


def _telling_rows(factor: Factor, frame: pd.DataFrame, values: Array) -> list[int]:
    """The rows likeliest to change alone: the extremes, filled gaps, and a few others."""
    first = np.atleast_2d(values)[0].astype(float)
    known = np.flatnonzero(~np.isnan(first) if factor.levels is None else first >= 0)
    if not len(known):
        return []
    rows = [known[first[known].argmin()], known[first[known].argmax()]]
    rows += list(known[np.linspace(0, len(known) - 1, SINGLES + 2).astype(int)[1:-1]])
    for source in factor.sources.keys() - factor.required:
        rows += list(np.flatnonzero(cells.missing(frame[source]))[-2:])
    return list(dict.fromkeys(rows))
