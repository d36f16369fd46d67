"""The rows of a paper's table or figure: variables in plain words, with their levels beneath."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from .._equations.effects import Effect
from .._inputs.captions import Captions
from .._inputs.formula.factor import Factor
from .._inputs.labels import Labels
from .._typing import Array

REFERENCE = "Reference"
CURVE = "Nonlinear"
TIMES = " \N{MULTIPLICATION SIGN} "
CODINGS = {"S.": "sum", "H.": "Helmert", "D.": "difference"}
#: A dummy column of a matrix that patsy built before the model saw it.
DUMMY = re.compile(r"([^:]+)\[T\.([^\[\]]+)\]")


@dataclass(frozen=True)
class Row:
    variable: str
    level: str = ""  # indented under the variable, if there is one
    column: int | None = None  # of the coefficient shown
    joint: tuple[int, ...] = ()  # the coefficients that are only tested, together
    note: str = ""  # printed in place of an estimate


@dataclass(frozen=True)
class Part:
    """One factor's share in a column of the design matrix."""

    factor: Factor
    coding: Array | None  # levels x columns, or None for a number
    pick: int


class Outline:
    """The chosen coefficients, by term: in the order asked for, or else that of the formula."""

    def __init__(self, labels: Labels, terms: Any, names: Any = None) -> None:
        self.labels, self.captions = labels, Captions(names)
        self._design = design = labels.design
        self._parts = list(_parts(labels))
        self.columns = labels.slopes(terms)
        self._term_of = {j: term for term, columns in design.terms.items() for j in columns}
        self.terms = list(dict.fromkeys(self._term_of[j] for j in self.columns))
        if terms is None:
            place = {name: i for i, name in enumerate(design.factors)}
            self.terms.sort(key=lambda t: (len(f := self.factors(t)), [place[x.name] for x in f]))

    def factors(self, term: str) -> list[Factor]:
        return [part.factor for part in self._parts[self._design.terms[term][-1]]]

    def variable(self, term: str) -> str:
        if self._design.terms[term] == [self.labels.constant]:
            return self.captions.given(term) or "Intercept"
        if dummy := self._dummy(term):
            return self.captions.expression(dummy[1])
        return self.captions.given(term) or TIMES.join(map(self._factor, self.factors(term)))

    def rows(self) -> list[Row]:
        chosen = set(self.columns.tolist())
        rows = (row for term in self.terms for row in self._rows(term))
        return [row for row in rows if row.column is None or row.column in chosen]

    def names(self) -> list[str]:
        """A name that can stand alone, for each chosen coefficient."""
        rows = {row.column: row for row in self.rows()}

        def name(j: int) -> str:
            if j not in rows:
                term = self._term_of[j]
                return f"{self.variable(term)}: basis {self._design.terms[term].index(j) + 1}"
            return ": ".join(filter(None, [rows[j].variable, rows[j].level]))

        return list(map(name, self.columns.tolist()))

    def for_plot(
        self,
        frames: Mapping[str, pd.DataFrame],
        effect: Effect,
        notes: Mapping[Row, str] | None = None,
    ) -> dict[str, pd.DataFrame]:
        """Lay out frames of the chosen coefficients. The last gets the rows without one too."""
        rows = self.rows()
        index = pd.MultiIndex.from_tuples([(row.variable, row.level) for row in rows])
        columns = [-1 if row.column is None else row.column for row in rows]
        laid = {
            name: frame.set_axis(self.columns).reindex(columns).set_axis(index)
            for name, frame in frames.items()
        }
        last = laid[list(laid)[-1]]
        last.loc[[row.note == REFERENCE for row in rows], effect.columns[0]] = 1 * effect.is_ratio
        last["note"] = [(notes or {}).get(row, row.note) for row in rows]
        return laid

    def alone(self) -> list[list[int]]:
        """The columns of each crude model. A variable's powers or dummies stay together."""
        groups: dict[Any, list[int]] = {}
        for term, columns in self._design.terms.items():
            factors, dummy = self.factors(term), self._dummy(term)
            if len(factors) == 1 and columns != [self.labels.constant]:
                key = dummy[1] if dummy else frozenset(factors[0].sources)
                groups.setdefault(key, []).extend(columns)
        chosen = set(self.columns.tolist())
        return [columns for columns in groups.values() if chosen.intersection(columns)]

    def hidden(self) -> list[str]:
        """The model's variables that have no row."""
        shown = set(map(self.variable, self.terms))
        terms = (
            t for t, columns in self._design.terms.items() if columns != [self.labels.constant]
        )
        return [name for name in dict.fromkeys(map(self.variable, terms)) if name not in shown]

    def interacting(self) -> bool:
        """Whether any variable shown is part of an interaction, be that shown or not."""
        products = (self.factors(term) for term in self._design.terms)
        inside = {f.name for factors in products if len(factors) > 1 for f in factors}
        return any(f.name in inside for term in self.terms for f in self.factors(term))

    def split(self) -> list[str]:
        """The columns of the data that enter through several numbers, as in a polynomial."""
        singles = (f for term in self.terms for f in self.factors(term)[:1] if f.name == term)
        uses = Counter(next(iter(f.sources)) for f in singles if len(f.sources) == 1)
        return [self.captions.column(name) for name, count in uses.items() if count > 1]

    def without_reference(self) -> list[str]:
        """The factors shown whose coefficients do not compare a level with a reference."""
        codings = self._design.codings()
        found = (t for t in self.terms if t in codings and _reference(codings[t][1]) is None)
        return list(map(self.variable, found))

    def nested(self) -> list[str]:
        """The products shown that lack one of their lower terms, as ``drug:site`` may."""
        products = (term for term in self.terms if len(self.factors(term)) > 1)
        return [self.variable(term) for term in products if not self._has_margins(term)]

    @cached_property
    def _factor_sets(self) -> set[frozenset[str]]:
        return {frozenset(f.name for f in self.factors(term)) for term in self._design.terms}

    def _has_margins(self, term: str) -> bool:
        names = frozenset(factor.name for factor in self.factors(term))
        return all(names - {name} in self._factor_sets for name in names)

    def _dummy(self, term: str) -> re.Match[str] | None:
        return DUMMY.fullmatch(term) if self.labels.formula is None else None

    def _factor(self, factor: Factor) -> str:
        if factor.expression is None:
            source = next(iter(factor.sources))
            return self.captions.given(factor.name) or self.captions.column(source)
        return self.captions.expression(factor.name)

    def _rows(self, term: str) -> list[Row]:
        columns, factors = self._design.terms[term], self.factors(term)
        variable = self.variable(term)
        if any(factor.width > 1 for factor in factors):
            return [Row(variable, joint=tuple(columns), note=CURVE)]
        if not factors or (len(factors) == len(columns) == 1 and self._is_plain(term)):
            return [Row(variable, column=columns[0])]
        rows = [Row(variable, self._level(j), j) for j in columns]
        # The joint test of a term without its margins would pass for a test of interaction.
        if len(factors) > 1 and len(columns) > 1 and self._has_margins(term):
            return [Row(variable, joint=tuple(columns)), *rows]
        if len(factors) == 1 and not self._dummy(term):
            factor, coding = factors[0], self._parts[columns[0]][0].coding
            if (at := 0 if coding is None else _reference(coding)) is not None:
                level = self.captions.level(_aliases(factor), (factor.levels or [0])[at])
                rows.insert(at, Row(variable, level, note=REFERENCE))
        return rows

    def _is_plain(self, term: str) -> bool:
        """Whether one row says it all: a number, or yes against no with no labels for them."""
        (part,) = self._parts[self._design.terms[term][0]]
        if part.coding is None:
            named = (self.captions.given_level(_aliases(part.factor), v) for v in (0, 1))
            return not all(named) and not self._dummy(term)
        return _is_switch(part) and not self.captions.given_level(_aliases(part.factor), True)

    def _level(self, column: int) -> str:
        name, parts = self._design.names[column], self._parts[column]
        term = self._term_of[column]
        if dummy := self._dummy(term):
            aliases = [dummy[1], Captions().expression(dummy[1])]
            return self.captions.given(name) or self.captions.level(aliases, dummy[2])
        if name != term and (given := self.captions.given(name)):
            return given
        if len(parts) > 1:
            named = (part for part in parts if part.coding is not None and not _is_switch(part))
            return ", ".join(self._part(part, f"contrast {part.pick + 1}") for part in named)
        suffix = name.removeprefix(parts[0].factor.name).strip("[].")
        if suffix[:2] in CODINGS:
            level = self.captions.level(_aliases(parts[0].factor), suffix[2:])
            suffix = f"{level} ({CODINGS[suffix[:2]]} contrast)"
        return self._part(parts[0], suffix)

    def _part(self, part: Part, otherwise: str) -> str:
        if part.coding is None:
            return self.captions.level(_aliases(part.factor), 1)
        if not _is_dummies(part.coding):
            return otherwise
        level = (part.factor.levels or [])[part.coding[:, part.pick].argmax()]
        return self.captions.level(_aliases(part.factor), level)


def _parts(labels: Labels) -> Iterator[list[Part]]:
    """What each column is the product of. The first factor runs fastest, as in patsy."""
    factors = labels.design.factors
    for parts in labels.design.products:
        each = [
            [Part(factors[f], m, k) for k in range(factors[f].width if m is None else m.shape[1])]
            for f, m in parts
        ]
        yield from (list(reversed(picks)) for picks in product(*reversed(each)))


def _aliases(factor: Factor) -> list[str]:
    return [factor.name, *factor.sources] if len(factor.sources) == 1 else [factor.name]


def _is_dummies(coding: Array) -> bool:
    return bool(np.isin(coding, (0, 1)).all() and (coding.sum(axis=0) == 1).all())


def _reference(coding: Array) -> int | None:
    """The level with which every column compares another."""
    blank = np.flatnonzero(~coding.any(axis=1))
    return int(blank[0]) if len(blank) == 1 and _is_dummies(coding) else None


def _is_switch(part: Part) -> bool:
    """Whether the column is True against False."""
    booleans = all(isinstance(level, bool) for level in part.factor.levels or [None])
    if not booleans or part.coding is None or (at := _reference(part.coding)) is None:
        return False
    return not (part.factor.levels or [])[at]
