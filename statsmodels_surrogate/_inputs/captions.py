"""Plain words for a model's variables and levels, with the user's ``labels=`` applied."""

import ast
from collections.abc import Mapping
from typing import Any

import pandas as pd

from ..exceptions import InputError

#: Calls that change how a variable is coded, and not what it is.
WRAPPERS = {"C", "I", "center", "cut", "qcut", "Categorical", "bs", "cr", "cc"}
RESCALERS = {"standardize", "scale"}
POWERS = {2: "²", 3: "³"}


class Captions:
    """Keys that match nothing are ignored, so that one mapping can serve a whole paper."""

    def __init__(self, labels: Any = None) -> None:
        if labels is not None and not isinstance(labels, Mapping | pd.Series):
            raise InputError(
                "labels must map names to the text to show, as in {'egfr': 'Kidney function', "
                f"('site', 1): 'North'}}, not {labels!r:.60}."
            )
        self._given: dict[str | tuple[str, ...], str] = {}
        for key, text in () if labels is None else labels.items():
            if isinstance(text, Mapping):
                self._given |= {(_text(key), _text(level)): str(v) for level, v in text.items()}
            elif not pd.api.types.is_scalar(text):
                raise InputError(f"labels[{key!r}] must be text, not {text!r:.60}.")
            elif not pd.isna(text) and str(text).strip():  # a blank cell of a data dictionary
                name = tuple(map(_text, key)) if isinstance(key, tuple) else _text(key)
                self._given[name] = str(text)

    def given(self, name: str) -> str | None:
        """The user's label for exactly this name."""
        return self._given.get(_text(name))

    def column(self, name: str) -> str:
        return self.given(name) or name

    def expression(self, code: str) -> str:
        """Such as ``log(Years)`` for ``np.log(years)``, and ``Age, per 10`` for ``I(age / 10)``."""
        try:
            tree = ast.parse(code, mode="eval").body
        except SyntaxError, ValueError:  # a column's own name, with spaces or signs
            return self.column(code)
        return self.given(code) or self._describe(tree)

    def given_level(self, variables: list[str], level: Any) -> str | None:
        """The user's label for this level of a variable that goes by any of these names."""
        found = (self._given.get((_text(name), _text(level))) for name in variables)
        return next(filter(None, found), None)

    def level(self, variables: list[str], level: Any) -> str:
        shown = {True: "Yes", False: "No"}[level] if isinstance(level, bool) else _text(level)
        return self.given_level(variables, level) or self.given(level) or shown

    def _describe(self, node: ast.expr) -> str:
        match node:
            case ast.Call(args=[inner, *_]) if _called(node) in WRAPPERS:
                return self._describe(inner)
            case ast.Call(args=[inner]) if _called(node) in RESCALERS and not node.keywords:
                return f"{self._describe(inner)}, per SD"
            case ast.BinOp(ast.Name() | ast.Call() as inner, ast.Div(), ast.Constant(unit)):
                return f"{self._describe(inner)}, per {_text(unit)}"
            case ast.BinOp(ast.Name() as inner, ast.Pow(), ast.Constant(int(n))) if n in POWERS:
                return self._describe(inner) + POWERS[n]
        return ast.unparse(_Renamer(self).visit(node))


class _Renamer(ast.NodeTransformer):
    def __init__(self, captions: Captions) -> None:
        self.captions = captions

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Name(self.captions.column(node.id))

    def visit_Call(self, node: ast.Call) -> ast.AST:
        match node:
            case ast.Call(ast.Name("Q"), [ast.Constant(str(name))]):
                return ast.Name(self.captions.column(name))
            case ast.Call(ast.Attribute(ast.Name("np" | "numpy"), function)):
                node.func = ast.Name(function)
        return self.generic_visit(node)


def _called(call: ast.Call) -> str:
    """The function's name, unless it is a method of a column."""
    return ast.unparse(call.func).removeprefix("pd.").removeprefix("pandas.")


def _text(value: Any) -> str:
    """1, 1.0 and "1" are one level."""
    whole = isinstance(value, float) and value.is_integer()
    return str(int(value) if whole else value).strip()
