"""A study from a formula and a frame."""

import ast
import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..._matrix import blocks
from ..._matrix.design_matrix import DesignMatrix
from ..._matrix.partitions import is_dask
from ..._matrix.scaling import Scaling
from ..._typing import Array
from ...exceptions import InputError
from .. import binary, cells, checks, vectors
from ..dataset import Dataset
from ..labels import Labels
from ..table import Table
from . import rewriting, syntax
from .covariates import coded, covariate_design
from .expression import Expression
from .factor import Factor
from .outcome import outcome_values
from .syntax import Symbol, Term


class _Reader:
    """Turns the symbols of any of the model's formulas into factors."""

    def __init__(self, table: Table, env: Mapping[str, Any]) -> None:
        self.table, self.env = table, env

    def factor(self, symbol: Symbol) -> Factor:
        if symbol.bare:
            return Factor(
                symbol.name, {symbol.text: cells.is_numeric(self.table.dtypes[symbol.text])}
            )
        expression = Expression.of(symbol.text, self.table.dtypes, self.env)
        if not is_dask(data := self.table.data):
            # A vector from the caller's scope becomes a column: it is then aligned, and not saved.
            for name, value in expression.scope.items():
                kinds = np.ndarray, pd.Series, pd.DataFrame, pd.Categorical, pd.Index, list, tuple
                if isinstance(value, kinds) and len(value) == len(data):
                    if name in rewriting.tables(ast.parse(expression.code)):
                        continue
                    if np.ndim(value) > 1 or not name.isidentifier():
                        raise _outside_error(symbol)
                    self.table.add(name, vectors.single(value, name, data.index))
                    return self.factor(symbol)
        if not expression.sources:
            raise _outside_error(symbol)
        return Factor(symbol.name, dict.fromkeys(expression.sources, False), expression)

    def factors(self, terms: Iterable[Term]) -> dict[str, Factor]:
        return {s.name: self.factor(s) for s in dict.fromkeys(s for t in terms for s in t)}

    def side(self, text: Any, argument: str) -> list[Term]:
        if isinstance(text, list | tuple) and all(isinstance(t, str) for t in text):
            return [t for part in text for t in self.side(part, argument)]
        if not isinstance(text, str) or "~" in text.lstrip("~ ") or syntax.has_dot(text):
            raise InputError(
                f"{argument} must name columns of the data, as the right side of a formula such "
                f"as 'flag + np.log1p(n_codes)', not {text!r:.60}."
            )
        if text in self.table.dtypes:
            return [(Symbol(text, True, text),)]
        return [term for term in syntax.parse(text.lstrip("~ "), self.table.dtypes) if term]


def _outside_error(symbol: Symbol) -> InputError:
    return InputError(
        f"{symbol.text!r} is not made of the data's columns, so its rows cannot be matched with "
        "theirs. Put the variables that it uses into the data, and write it with their names."
    )


def _sources(factors: Iterable[Factor]) -> list[str]:
    return [column for factor in factors for column in factor.sources]


def read(
    formula: str,
    data: Any,
    surrogate: Any,
    sampling: Any,
    sides: Mapping[str, Any],
    subset: Any,
    missing: str,
    env: Mapping[str, Any],
    read_outcome: Callable[[pd.Series], Array],
) -> Dataset:
    table = Table(data)
    reader, (left, right) = _Reader(table, env), syntax.sides(formula)
    outcome = reader.factor(syntax.symbol(left, table.dtypes))
    proxy_terms = reader.side(surrogate, "surrogate")
    review_terms = [] if sampling is None else reader.side(sampling, "sampling")
    proxies, strata = reader.factors(proxy_terms), reader.factors(review_terms)
    named = [v for v in sides.values() if isinstance(v, str)]
    given = (getattr(v, "name", None) for v in sides.values())  # data["p"] is the column p
    named += [name for name in given if isinstance(name, str) and name in table.dtypes]
    taken = {*outcome.sources, *_sources(proxies.values()), *named}
    terms = syntax.parse(right, table.dtypes, [c for c in table.dtypes if c not in taken])
    checks.size(np.iinfo(int).max, len(terms))
    factors = reader.factors(terms)
    proxy_terms = _without_margins(proxy_terms, proxies, factors, right)
    for role, others in (
        ("covariates", factors),
        ("surrogates", proxies),
        ("sampling terms", strata),
    ):
        # Part of a derived outcome, such as the height in a BMI, is a fair covariate.
        if set(outcome.sources) <= set(_sources(others.values())):
            culprit = next(f for f in others.values() if f.sources.keys() & outcome.sources)
            raise checks.outcome_error(left, culprit.name, role)

    columns = [*taken, *_sources([*factors.values(), *strata.values()])]
    sides = table.evaluate(columns, {**sides, "subset": subset})
    subset = sides.pop("subset")
    local = table.fetch(needed := list({*taken, *_sources(strata.values())}))[needed]
    index, inside = local.index, vectors.subset_mask(subset, local.index)
    y, rows = np.full(len(local), np.nan), local if inside.all() else local[inside]
    y[inside] = outcome_values(outcome, rows, read_outcome)
    unreviewed = np.isnan(y)
    blank = vectors.blank_rows(local, _sources(proxies.values()), inside & unreviewed)
    design, used, gaps = covariate_design(
        table, terms, factors, inside, ~unreviewed, blank, missing
    )
    rows, flags = _with_flags(local if used.all() else local[used], proxies, factors)
    names, values = _columns(proxy_terms, proxies | flags, rows)
    strata = {name: flags.get(name, factor) for name, factor in strata.items()}
    labels = Labels(left, design, names, formula, True, True, len(y), int((~inside).sum()), gaps)
    parts = table.partitions(design.sources or list(taken)).filter(used).transform(design.build)
    vector = partial(vectors.single, index=index)
    return Dataset.of(
        labels,
        DesignMatrix(parts, Scaling.of(parts)),
        y[used],
        values,
        sampling=None if sampling is None else _columns(review_terms, strata, rows, True),
        sides={k: local[v] if isinstance(v, str) else vector(v, k) for k, v in sides.items()},
        plain={name for name, factor in factors.items() if factor.expression is None},
        index=index,
        used=used,
        frame=table.frame,
    )


def _without_margins(
    proxy_terms: list[Term],
    proxies: Mapping[str, Factor],
    factors: Mapping[str, Factor],
    right: str,
) -> list[Term]:
    """Refuse a surrogate among the covariates; ``site`` in ``flag * site`` is merely dropped."""
    covariates = {c: factor.name for factor in factors.values() for c in factor.sources}

    def sources(term: Term) -> list[str]:
        return _sources(proxies[s.name] for s in term)

    kept = [t for t in proxy_terms if not all(c in covariates for c in sources(t))]
    margins = {s for term in kept if len(term) > 1 for s in term}
    for term in proxy_terms:
        if term not in kept and not margins.issuperset(term):
            name = syntax.term_name(term)
            raise checks.surrogate_error(name, covariates.get(next(iter(sources(term)), ""), name))
        mentioned = (re.search(rf"(?<!\w){re.escape(c)}(?!\w)", right) for c in sources(term))
        if len(term) > 1 and syntax.has_dot(right) and not any(mentioned):
            raise InputError(
                f"'.' cannot tell which variable in {syntax.term_name(term)!r} is a covariate. "
                f"Say so, as in 'y ~ . + {term[-1].name}' or 'y ~ . - {term[-1].name}'."
            )
    return kept


def _with_flags(
    rows: pd.DataFrame, proxies: Mapping[str, Factor], covariates: Mapping[str, Factor]
) -> tuple[pd.DataFrame, dict[str, Factor]]:
    """Add a 0/1 copy of each yes/no surrogate, and a factor for it. Expressions keep the text."""
    rows, flags = rows.copy(deep=False), {}
    for name, factor in proxies.items():
        if factor.expression is None and name not in covariates:
            (source,) = factor.sources
            if (values := binary.flag(rows[source])) is not None:
                rows[f"{source} as 0/1"] = values
                flags[name] = Factor(name, {f"{source} as 0/1": True})
    return rows, flags


def _columns(
    terms: list[Term], factors: Mapping[str, Factor], rows: pd.DataFrame, all_levels: bool = False
) -> tuple[list[str], Array]:
    """A side formula's names and columns, without the intercept and with NaN where missing."""
    learnt = {name: factor.learn(rows) for name, factor in factors.items()}
    design = coded([(), *dict.fromkeys(terms)], learnt, len(rows))
    names = [name.replace("[T.True]", "") for name in design.names[1:]]
    columns = list(blocks.dense(design.build(rows)).T)
    # In the order written, as the first surrogate is the one that summaries describe.
    order = [j for term in dict.fromkeys(terms) for j in design.terms[syntax.term_name(term)]]
    for term, level in design.references() if all_levels else ():  # so that errors can name them
        names.append(f"{term}[{level}]")
        order.append(len(columns))
        columns.append(1 - np.sum([columns[j] for j in design.terms[term]], axis=0))
    return [names[j - 1] for j in order], np.array([columns[j] for j in order]).reshape(
        -1, len(rows)
    )
