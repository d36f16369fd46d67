"""Python code in a formula, holding only what is needed to run it again on new rows."""

from __future__ import annotations

import ast
import builtins
import pkgutil
import sys
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import partial
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np
import patsy.builtins

from ...exceptions import InputError
from ..wording import unknown
from . import rewriting


class Coded(NamedTuple):
    """What ``C(...)`` returns."""

    data: Any
    contrast: Any = None
    levels: Any = None


BUILTINS = {name: getattr(patsy.builtins, name) for name in patsy.builtins.__all__} | {"C": Coded}


def capture(eval_env: Any) -> Mapping[str, Any]:
    """The variables of whoever called the function that calls this one."""
    if eval_env == -1:  # statsmodels' spelling of an empty environment
        return {}
    return patsy.EvalEnvironment.capture(eval_env, reference=2).namespace


@dataclass(frozen=True)
class _Reference:
    """A module, function or table of a saved formula, imported only when it is needed."""

    path: str

    def resolve(self) -> Any:
        try:
            return pkgutil.resolve_name(self.path)
        except (ImportError, AttributeError, ValueError):
            raise InputError(
                f"The formula uses {self.path}, which is not defined in this process. Define or "
                "install it under that name before predicting."
            ) from None


@dataclass
class Expression:
    name: str
    code: str
    sources: list[str]
    scope: dict[str, Any]
    textual: list[str]  # sources that meet text, so that their digits must stay text
    cleaned: list[str]  # sources whose spelling the code tidies itself
    optional: list[str]  # sources whose gaps the code fills or tests for
    personal: bool = False  # reads an identifier, so any table in scope is about patients
    transforms: list[Any] | None = None  # patsy's stateful ones, in the order of their calls
    statistics: dict[int, Any] = field(default_factory=dict)  # such as x.mean(), as first found

    @classmethod
    def of(cls, text: str, columns: Collection[str], env: Mapping[str, Any]) -> Expression:
        tree, scope = rewriting.rewrite(text, columns), {}
        for name in rewriting.free_names(tree):
            if name in BUILTINS and name != text and not (name != "C" and callable(env.get(name))):
                continue
            if name in env:
                scope[name] = env[name]
            elif name == "np":
                scope[name] = np
            elif name == text or not hasattr(builtins, name):
                raise unknown(name, "a column of the data", columns)
        return cls(
            text,
            ast.unparse(tree),
            rewriting.sources(tree),
            scope,
            rewriting.meeting_text(tree, scope),
            rewriting.passed_to(tree, rewriting.CLEANERS),
            rewriting.passed_to(tree, rewriting.GAP_HANDLERS),
        )

    @property
    def is_coded(self) -> bool:
        return self.code.startswith("C(")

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

        def statistic(key: int, value: Any) -> Any:
            if learning and isinstance(value, int | float | np.number):
                statistics[key] = np.asarray(value).item()
            return statistics.get(key, value)

        statistics = {} if learning else self.statistics
        names = BUILTINS | {rewriting.DATA: data, rewriting.STATISTIC: statistic}
        names |= {k: v.resolve() if isinstance(v, _Reference) else v for k, v in self.scope.items()}
        for name, value in names.items():
            if isinstance(value, FunctionType) and hasattr(value, "__patsy_stateful_transform__"):
                names[name] = partial(stateful, value.__patsy_stateful_transform__)
        try:
            with np.errstate(all="ignore"):  # NaN and infinity are reported by column
                result = eval(self.code, names)
        except Exception as error:
            text = [c for c in self.sources if data[c].dtype.kind == "O"]
            text = [c for c in text if c not in self.cleaned and isinstance(error, TypeError)]
            hint = f" {text[0]!r} holds text: for numbers, use pd.to_numeric." if text else ""
            raise InputError(f"Cannot evaluate {self.name!r}: {error}.{hint}") from error
        if learning:
            self.transforms, self.statistics = transforms, statistics
        return result

    def dump(self, with_rows: bool = True) -> dict[str, Any]:
        """Plain values only: patsy's transforms and contrasts refuse to be pickled."""
        tree = rewriting.without_coding(self.code)
        state: dict[str, Any] = vars(self) | {"code": ast.unparse(tree)}
        state["scope"], state["references"] = {}, {}
        for name in filter(self.scope.__contains__, rewriting.free_names(tree)):
            path = _path(value := self.scope[name])
            if self.personal and not with_rows and isinstance(value, Collection):
                path = f"__main__:{name}"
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
        state = self.dump()
        scope = {name: self.scope[name] for name in state["scope"] | state["references"]}
        return Expression.load, (state | {"scope": scope, "references": {}},)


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
