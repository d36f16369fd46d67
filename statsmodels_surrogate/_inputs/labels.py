"""The names in a model, and finding coefficients by them."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._typing import Array
from ..exceptions import InputError
from .formula.design import Design
from .wording import unknown


@dataclass(frozen=True)
class Labels:
    """Names and counts. Nothing here belongs to a single row."""

    outcome: str
    design: Design
    surrogates: list[str]
    formula: str | None
    named: bool  # whether the input had labels, and so the output does
    columns_named: bool
    supplied: int  # rows in the data
    excluded: int  # by subset
    missing: dict[str, int]  # cells of each covariate
    constant: int | None = None  # the intercept's column
    #: For weights, offset and exposure, if given: the column's name, or "" for bare values.
    arguments: dict[str, str] = field(default_factory=dict)

    def without_code(self) -> Labels:
        """Enough to name and find coefficients, with nothing that a term took from its scope."""
        factors = {name: replace(f, expression=None) for name, f in self.design.factors.items()}
        return replace(self, design=replace(self.design, factors=factors))

    def columns(self, terms: Any) -> Array:
        """Positions for column names, formula terms, the variables behind them, or positions."""
        names = self.design.names
        if terms is None:
            return np.arange(len(names))
        lookup: dict[Any, list[int]] = {}
        for term, columns in self.design.terms.items():
            if (
                term in self.design.factors
                and len(sources := self.design.factors[term].sources) == 1
            ):
                lookup.setdefault(next(iter(sources)), []).extend(columns)
        lookup |= self.design.terms | {name: [j] for j, name in enumerate(names)}
        tolerant = {_spelling(name): columns for name, columns in lookup.items()}
        found: list[int] = []
        wanted: Any = [terms] if isinstance(terms, str | int | np.integer) else terms
        for term in wanted:
            if isinstance(term, int | np.integer) and 0 <= term < len(names):
                found.append(int(term))
            elif columns := lookup.get(term) or tolerant.get(_spelling(term), []):
                found.extend(columns)
            else:
                raise unknown(term, "a term or column of the model", lookup)
        if not found:
            raise InputError("terms is empty. Name at least one, or pass None for all.")
        return np.array(list(dict.fromkeys(found)))

    def slopes(self, terms: Any) -> Array:
        """As `columns`, but by default without the intercept, unless it is alone."""
        which = self.columns(terms)
        return which[which != self.constant] if terms is None and len(which) > 1 else which


def _spelling(name: Any) -> str:
    return str(name).replace(" ", "").replace('"', "'")
