"""A checked study: what both ways of building a model end in."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .._cohort.cohort import Cohort
from .._estimation.review import Protocol, Review
from .._estimation.sample import Sample, Surrogates
from .._estimation.working import Working
from .._typing import Array
from . import cells, checks, identifiers, vectors
from .design import Design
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
            raise ValueError("terms is empty. Name at least one, or pass None for all.")
        return np.array(list(dict.fromkeys(found)))

    def slopes(self, terms: Any) -> Array:
        """As `columns`, but by default without the intercept, unless it is alone."""
        which = self.columns(terms)
        return which[which != self.constant] if terms is None and len(which) > 1 else which


def _spelling(name: Any) -> str:
    return str(name).replace(" ", "").replace('"', "'")


@dataclass(frozen=True)
class Study:
    labels: Labels
    sample: Sample
    protocol: Protocol
    surrogates: Array  # as given: q x N, NaN where missing
    index: pd.Index  # of the data as supplied
    used: Array  # which of those rows are in the sample
    frame: Any  # to look up a column by name later
    imputer: Any = None

    @cached_property
    def review(self) -> Review:
        return Review.of(self.sample, self.protocol)

    @cached_property
    def working(self) -> Working:
        """The working models, if the review can support a fit."""
        checks.enough_reviews(self.sample, self.labels.outcome)
        if self.review.gap is not None:
            raise checks.gap_error(self.review.gap)
        return Working.of(self.sample, self.review.prob, self.imputer)

    @cached_property
    def flags(self) -> list[int]:
        """Which of the surrogate columns are 0/1."""
        return [i for i, s in enumerate(self.surrogates) if cells.is_zero_one(s)]

    @classmethod
    def of(
        cls,
        labels: Labels,
        cohort: Cohort,
        y: Array,
        surrogates: Array,
        *,
        sampling: tuple[list[str], Array] | None,
        sides: Mapping[str, pd.Series],
        plain: Collection[str],
        index: pd.Index,
        used: Array,
        frame: Any,
    ) -> Study:
        """Check the parts. ``sides`` has every row supplied, the other arrays only those used."""
        names, sides = (
            labels.design.names,
            {k: v if used.all() else v[used] for k, v in sides.items()},
        )
        checks.finite(names, np.isfinite(cohort.scaling.sd))
        checks.finite(labels.surrogates, ~np.isinf(surrogates).any(axis=1))
        identifiers.check_columns(cohort, names, plain)
        checks.rank(cohort, names)
        scored = Surrogates.of(labels.surrogates, surrogates)
        if not scored.names:
            raise ValueError(
                f"The surrogate ({', '.join(labels.surrogates) or 'none'}) has the same value on "
                "every row, or none, so it says nothing about the outcome. Check the column."
            )
        groups = vectors.cluster_codes(sides["groups"]) if "groups" in sides else None
        sample = Sample(cohort, names, y, scored, groups)
        checks.leaks(sample, labels.outcome)
        selected = prob = None
        if "selected" in sides:
            selected = vectors.requested(sides["selected"], sample.reviewed)
        if "sampling_prob" in sides:
            if sampling is not None:
                raise ValueError("Pass sampling or sampling_prob, not both.")
            picked = sample.reviewed if selected is None else selected
            prob = vectors.probabilities(sides["sampling_prob"], picked)
        if sampling is not None:
            checks.finite(sampling[0], ~np.isinf(sampling[1]).any(axis=1))
        protocol = Protocol(selected, prob, sampling, baselines(labels.design))
        labels = replace(labels, constant=cohort.scaling.constant)
        return cls(labels, sample, protocol, surrogates, index, used, frame)

    def vector(self, values: Any, argument: str) -> pd.DataFrame:
        """Columns by name, or values for the rows supplied or for those used, on the rows used."""
        names = [values] if isinstance(values, str) else values
        if isinstance(names, list) and len(names) < 10 and all(isinstance(n, str) for n in names):
            return pd.concat([self._column(name) for name in names], axis=1)
        if len(values) == self.sample.cohort.n and not isinstance(values, pd.Series | pd.DataFrame):
            return vectors.aligned(values, argument, self.index[self.used])
        return vectors.aligned(values, argument, self.index, self.labels.named)[self.used]

    def _column(self, name: str) -> pd.Series:
        known = [] if self.frame is None else list(self.frame.columns)
        if name in known:
            return vectors.single(self.frame[name], name, self.index, False)[self.used]
        if name not in self.sample.names:
            raise unknown(name, "a column of the data", known or self.sample.names)
        j = self.sample.names.index(name)
        return pd.Series(self.sample.cohort.raw_column(j), self.index[self.used], name=name)


def baselines(design: Design) -> list[tuple[str, Array]]:
    """The reference level of each treatment-coded factor, with the factor's columns."""
    return [(f"{t} is {level!r}", np.array(design.terms[t])) for t, level in design.references()]
