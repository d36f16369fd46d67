"""Python code in a formula, holding only what is needed to run it again on new rows."""

import ast
import builtins
import inspect
import types
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from math import prod
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import patsy.builtins

from ...exceptions import InputError
from .. import checks
from ..wording import listing, unknown
from . import rewriting, stored


class Coded(NamedTuple):
    """What ``C(...)`` returns."""

    data: Any
    contrast: Any = None
    levels: Any = None


BUILTINS = {name: getattr(patsy.builtins, name) for name in patsy.builtins.__all__} | {"C": Coded}
LAZY_IMPORT: Any = getattr(types, "LazyImportType", ())  # new in Python 3.15
IMPUTERS = "statsmodels.imputation.mice", "statsmodels.imputation.bayes_mi"


def capture(eval_env: Any) -> Mapping[str, Any]:
    """The variables of whoever called the function that calls this one."""
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if frame.f_globals.get("__name__") in IMPUTERS:
            raise InputError(
                "statsmodels' MICE and MI cannot be used with this model: they fill in the "
                "outcome too, so every row would pass for a reviewed one. Impute the covariates "
                "alone, fit each completed data set, and combine the results with pool()."
            )
    if eval_env == -1:  # statsmodels' spelling of an empty environment
        return {}
    return patsy.EvalEnvironment.capture(eval_env, reference=2).namespace


@dataclass
class Expression:
    name: str
    code: str
    sources: list[str]
    scope: dict[str, Any]  # by name, or by their code for the parts that read no column
    textual: list[str]  # sources that meet text, so that their digits must stay text
    cleaned: list[str]  # sources whose spelling the code tidies itself
    optional: list[str]  # sources whose gaps the code fills or tests for
    personal: bool = False  # reads an identifier, so any table in scope is about patients
    transforms: list[Any] | None = None  # patsy's stateful ones, in the order of their calls
    statistics: dict[int, Any] = field(default_factory=dict)  # such as x.mean(), as first found
    #: The categories of sources whose codes or order the code uses, and whether they are ordered.
    categories: dict[str, tuple[list[Any], bool]] = field(default_factory=dict)

    @classmethod
    def of(cls, text: str, columns: Collection[str], env: Mapping[str, Any]) -> Expression:
        tree, scope = rewriting.rewrite(text, columns), {}
        for name in rewriting.free_names(tree):
            if name in BUILTINS and name != text and not (name != "C" and callable(env.get(name))):
                continue
            if name in env:
                value = env[name]  # a lazy import stays a placeholder when looked up by key
                scope[name] = value.resolve() if isinstance(value, LAZY_IMPORT) else value
            elif name == "np":
                scope[name] = np
            elif name == text or not hasattr(builtins, name):
                raise unknown(name, "a column of the data", columns)
        scope = rewriting.fold(tree, scope, BUILTINS) if scope else scope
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

    @property
    def looked_up(self) -> list[str]:
        """The sources that may be keys to a table in the scope, and are not used as amounts."""
        if all(stored.path(v) or stored.is_setting(v, True) for v in self.scope.values()):
            return []
        amounts = rewriting.passed_to(ast.parse(self.code), rewriting.CUTTERS)
        return [c for c in self.sources if c not in amounts or len(self.sources) > 1]

    @property
    def reads_bytes(self) -> bool:
        """Whether the code is written for bytes. Any other code gets them as text."""
        values = [*rewriting.constants(ast.parse(self.code)), *self.scope.values()]
        return "decode" in self.code or any(rewriting.holds(v, bytes) for v in values)

    def uses_order(self, ordered: bool) -> bool:
        """Whether the result may depend on a categorical source's list of categories."""
        return "codes" in self.code or (ordered and any(sign in self.code for sign in "<>"))

    def __call__(self, data: Mapping[str, Any]) -> Any:
        """Evaluate. The first call is the one from which splines and centring learn."""
        learning, transforms = self.transforms is None, list(self.transforms or ())

        def stateful(make: Callable[[], Any], *args: Any, **kwargs: Any) -> Any:
            if not learning:
                return transforms.pop(0).transform(*args, **kwargs)
            transforms.append(transform := _memorize(make(), self.name, *args, **kwargs))
            return transform.transform(*args, **kwargs)

        def statistic(key: int, value: Any) -> Any:
            if learning and _is_summary(value, len(data[self.sources[0]])):
                statistics[key] = stored.portable(value)
            return statistics.get(key, value)

        statistics = {} if learning else self.statistics
        scope = {
            name: value.resolve() if isinstance(value, stored.Reference) else value
            for name, value in self.scope.items()
        }
        names = BUILTINS | scope
        names |= {rewriting.DATA: data, rewriting.STATISTIC: statistic, rewriting.VALUE: names}
        for name, value in names.items():
            # A saved transform of the user's is found again as its class.
            make = getattr(value, "__patsy_stateful_transform__", value)
            if isinstance(make, type) and hasattr(make, "memorize_chunk"):
                names[name] = partial(stateful, make)
        try:
            with np.errstate(all="ignore"):  # NaN and infinity are reported by column
                result = eval(self.code, names)
        except InputError:
            raise
        except Exception as error:
            text = [c for c in self.sources if data[c].dtype.kind == "O"]
            text = [c for c in text if c not in self.cleaned and isinstance(error, TypeError)]
            hint = f" {text[0]!r} holds text: for numbers, use pd.to_numeric." if text else ""
            raise InputError(f"Cannot evaluate {self.name!r}: {error}.{hint}") from error
        if learning:
            self.transforms, self.statistics = transforms, statistics
        return result

    def dump(self, with_rows: bool = True) -> dict[str, Any]:
        """Plain values where possible and, without the rows, none that may describe patients.

        Each name in the scope goes to one of ``scope`` (its value), ``series`` (a Series' labels
        and values) and ``references`` (where to import it from).
        """
        tree = rewriting.without_coding(self.code)
        scope, series, references = {}, {}, {}
        for name, given in rewriting.needed(tree, self.scope).items():
            if path := stored.path(given):
                references[name] = path
                continue
            value = stored.portable(given)
            if not with_rows and not stored.is_setting(value, self.personal):
                references[name] = f"__main__:{name}"
            elif isinstance(value, pd.Series) and value.index.nlevels == 1:
                series[name] = stored.portable((value.index.tolist(), value.tolist()))
            else:
                scope[name] = value
        categories = self.categories
        if categories and self.personal and not with_rows:
            categories = {}
            references["categories"] = f"__main__:the categories of {listing(self.categories)}"
        return {
            "name": self.name,
            "code": ast.unparse(tree),
            "sources": self.sources,
            "scope": scope,
            "series": series,
            "references": references,
            "textual": self.textual,
            "cleaned": self.cleaned,
            "optional": self.optional,
            "personal": self.personal,
            "transforms": [stored.transform_state(t, with_rows) for t in self.transforms or ()],
            "statistics": stored.portable(self.statistics),
            "categories": stored.portable(categories),
        }

    @classmethod
    def load(cls, state: dict[str, Any]) -> Expression:
        """Undo `dump`. These keys are part of format 2 of saved files, and so are frozen."""
        scope = dict(state["scope"])
        for name, (labels, values) in state["series"].items():
            scope[name] = pd.Series(values, labels)
        for name, path in state["references"].items():
            scope[name] = stored.Reference(path)
        return cls(
            name=state["name"],
            code=state["code"],
            sources=state["sources"],
            scope=scope,
            textual=state["textual"],
            cleaned=state["cleaned"],
            optional=state["optional"],
            personal=state["personal"],
            transforms=[stored.Transform(*saved) for saved in state["transforms"]],
            statistics=state["statistics"],
            categories=state["categories"],
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """For Dask's workers, which get the user's functions by value."""
        scope = rewriting.needed(rewriting.without_coding(self.code), self.scope)
        state = replace(self, scope={}).dump()
        return Expression.load, (state | {"scope": scope},)


def _is_summary(value: Any, rows: int) -> bool:
    """One number, or a few such as quantiles, as opposed to one for each row."""
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "fi" and value.size < min(rows, stored.MAX_NUMBERS)
    return isinstance(value, int | float | np.number)


def _memorize(transform: Any, name: str, /, *args: Any, **kwargs: Any) -> Any:
    kind = type(transform)
    if kind.__module__ in ("patsy.splines", "patsy.mgcv_cubic_splines") and args:
        # Refused before the basis is built. A tensor product multiplies its margins' columns.
        df = args[1] if len(args) > 1 else kwargs.get("df")
        if kind.__name__ == "TE":
            df = prod(np.shape(margin)[-1] for margin in args if np.ndim(margin) == 2)
        if isinstance(df, int | np.integer) and df > 0:
            checks.size(len(args[0]), int(df), f" {name!r} alone has {df:,}.")
    if kind is patsy.state.Standardize and len(args) == 1:  # patsy would loop over the rows
        x = np.asarray(args[0], float).reshape(len(args[0]), -1)
        transform.current_n = len(x)
        transform.current_mean = x.mean(axis=0)
        transform.current_M2 = len(x) * x.var(axis=0)
        return transform
    transform.memorize_chunk(*args, **kwargs)
    transform.memorize_finish()
    return transform
