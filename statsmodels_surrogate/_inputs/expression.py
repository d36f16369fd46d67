"""Python code in a formula, holding only what is needed to run it again on new rows."""

from __future__ import annotations

import ast
import builtins
import pkgutil
import sys
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np
import patsy.builtins

from .wording import unknown


class Coded(NamedTuple):
    """What ``C(...)`` returns."""

    data: Any
    contrast: Any = None
    levels: Any = None


BUILTINS = {name: getattr(patsy.builtins, name) for name in patsy.builtins.__all__} | {"C": Coded}
HANDLES_MISSING = {"fillna", "isna", "isnull", "notna", "notnull", "isnan", "nan_to_num"}


def capture(eval_env: Any) -> Mapping[str, Any]:
    """The variables of whoever called the function that calls this one."""
    if eval_env == -1:  # statsmodels' spelling of an empty environment
        return {}
    return patsy.EvalEnvironment.capture(eval_env, reference=2).namespace


class _Columns(ast.NodeTransformer):
    """Rewrite each use of a column as a lookup, so that a column named C leaves C() alone."""

    def __init__(self, columns: Collection[str]) -> None:
        self.columns = columns
        self.sources: dict[str, None] = {}
        self.others: dict[str, None] = {}
        self.bound: set[str] = set()
        self.categorical: set[str] = set()
        self.words: set[str] = set()
        self.textual = False

    def _lookup(self, column: str) -> ast.AST:
        self.sources[column] = None
        return ast.Subscript(ast.Name("_data", ast.Load()), ast.Constant(column), ast.Load())

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if isinstance(node.ctx, ast.Store):
            self.bound.add(node.id)
        elif node.id in self.columns:
            return self._lookup(node.id)
        self.others[node.id] = None
        return node

    def visit_arg(self, node: ast.arg) -> ast.AST:
        self.bound.add(node.arg)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.words.add(node.attr)
        return self.generic_visit(node)

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        self.textual |= isinstance(node.value, str)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if not isinstance(function := node.func, ast.Name):
            return self.generic_visit(node)
        if function.id == "Q" and node.args and isinstance(node.args[0], ast.Constant):
            if (column := str(node.args[0].value)) not in self.columns:
                raise unknown(column, "a column of the data", self.columns)
            return self._lookup(column)
        self.others[function.id], node.func = None, ast.Constant(None)
        self.generic_visit(node)
        node.func = function
        self.textual |= function.id == "C" and isinstance(node.args[0], ast.Subscript)
        return node


@dataclass(frozen=True)
class _Reference:
    """A module or function of a saved formula, imported only when it is needed."""

    path: str

    def resolve(self) -> Any:
        try:
            return pkgutil.resolve_name(self.path)
        except (ImportError, AttributeError, ValueError):
            raise ValueError(
                f"The formula calls {self.path}, which is not defined in this process. Define or "
                "install it under that name before predicting."
            ) from None


@dataclass
class Expression:
    name: str
    code: str
    sources: list[str]
    scope: dict[str, Any]
    textual: bool  # compares or codes text, so that digits must stay text
    cleans_text: bool
    handles_missing: bool
    transforms: list[Any] | None = None  # patsy's stateful ones, in the order of their calls

    @classmethod
    def of(cls, text: str, columns: Collection[str], env: Mapping[str, Any]) -> Expression:
        try:
            tree = (found := _Columns(columns)).visit(ast.parse(text, mode="eval"))
        except (SyntaxError, IndexError):
            raise ValueError(
                f"Cannot read {text!r} in the formula. Write a column whose name is not a Python "
                'name as Q("name").'
            ) from None
        scope = {}
        for name in found.others:
            if name in BUILTINS and not (name != "C" and callable(env.get(name))):
                continue
            if name in env:
                scope[name] = env[name]
            elif name == "np":
                scope[name] = np
            elif name not in found.bound and (name == text or not hasattr(builtins, name)):
                raise unknown(name, "a column of the data", columns)
        cleans = not found.words.isdisjoint({"str", "map", "replace", "apply"})
        handles = not found.words.isdisjoint(HANDLES_MISSING)
        code, textual = ast.unparse(tree), found.textual or cleans
        return cls(text, code, list(found.sources), scope, textual, cleans, handles)

    def __call__(self, data: Mapping[str, Any]) -> Any:
        """Evaluate. The first call is the one from which splines and centring learn."""
        learning, transforms = self.transforms is None, list(self.transforms or ())

        def stateful(make: Callable[[], Any], *args: Any, **kwargs: Any) -> Any:
            if not learning:
                return transforms.pop(0).transform(*args, **kwargs)
            transforms.append(transform := make())
            transform.memorize_chunk(*args, **kwargs)
            transform.memorize_finish()
            return transform.transform(*args, **kwargs)

        names = BUILTINS | {"_data": data}
        names |= {k: v.resolve() if isinstance(v, _Reference) else v for k, v in self.scope.items()}
        for name, value in names.items():
            if isinstance(value, FunctionType) and hasattr(value, "__patsy_stateful_transform__"):
                names[name] = partial(stateful, value.__patsy_stateful_transform__)
        try:
            with np.errstate(all="ignore"):  # NaN and infinity are reported by column
                result = eval(self.code, names)
        except Exception as error:
            text = [c for c in self.sources if data[c].dtype.kind == "O" and not self.textual]
            hint = f" {text[0]!r} holds text: convert it with pd.to_numeric." if text else ""
            raise ValueError(f"Cannot evaluate {self.name!r}: {error}.{hint}") from error
        if learning:
            self.transforms = transforms
        return result

    def dump(self) -> dict[str, Any]:
        """Plain values only: patsy's transforms refuse to be pickled."""
        state: dict[str, Any] = vars(self) | {"scope": {}, "references": {}}
        for name, value in self.scope.items():
            path = _path(value)
            state["references" if path else "scope"][name] = path or value
        state["transforms"] = [(_path(type(t)), dict(vars(t))) for t in self.transforms or ()]
        return state

    @classmethod
    def load(cls, state: dict[str, Any]) -> Expression:
        fields, transforms = dict(state), []
        references = {name: _Reference(path) for name, path in fields.pop("references").items()}
        for path, attributes in state["transforms"]:
            transforms.append(transform := object.__new__(_Reference(path).resolve()))
            vars(transform).update(attributes)
        fields.update(scope=state["scope"] | references, transforms=transforms)
        return cls(**fields)

    def __reduce__(self) -> tuple[Any, ...]:
        """For Dask's workers, which get the user's functions by value."""
        return Expression.load, (self.dump() | {"scope": self.scope, "references": {}},)


def _path(value: Any) -> str | None:
    if isinstance(value, _Reference):
        return value.path
    if isinstance(value, ModuleType):
        return value.__name__
    if not isinstance(value, FunctionType | type):
        return None
    # A lambda is found again under the variable that holds it.
    members = vars(sys.modules[value.__module__]) if value.__module__ in sys.modules else {}
    name = next((k for k, v in members.items() if v is value), value.__qualname__)
    return f"{value.__module__}:{name}"
