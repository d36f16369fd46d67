"""A checked study: what both ways of building a model end in."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .._estimation import requirements
from .._estimation.review import Protocol, Review
from .._estimation.sample import Sample, Surrogates
from .._estimation.working import Working
from .._matrix.design_matrix import DesignMatrix
from .._typing import Array
from ..exceptions import InputError
from . import cells, checks, identifiers, leaks, review, vectors
from .labels import Labels
from .wording import unknown


@dataclass(frozen=True)
class Dataset:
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
        requirements.enough_reviews(self.sample, self.labels.outcome)
        if self.review.gap is not None:
            raise requirements.gap_error(self.review.gap)
        return Working.of(self.sample, self.review.prob, self.imputer)

    @cached_property
    def flags(self) -> list[int]:
        """Which of the surrogate columns are 0/1."""
        return [i for i, s in enumerate(self.surrogates) if cells.is_zero_one(s)]

    @classmethod
    def of(
        cls,
        labels: Labels,
        cohort: DesignMatrix,
        y: Array,
        surrogates: Array,
        *,
        sampling: tuple[list[str], Array] | None,
        sides: Mapping[str, pd.Series],
        plain: Collection[str],
        index: pd.Index,
        used: Array,
        frame: Any,
    ) -> Dataset:
        """Check the parts. ``sides`` has every row supplied, the other arrays only those used."""
        names = labels.design.names
        sides = {k: v if used.all() else v[used] for k, v in sides.items()}
        checks.finite(names, np.isfinite(cohort.scaling.sd))
        checks.finite(labels.surrogates, ~np.isinf(surrogates).any(axis=1))
        identifiers.check_columns(cohort, names, plain)
        checks.rank(cohort, names)
        scored = Surrogates.of(labels.surrogates, surrogates)
        if not scored.names:
            raise InputError(
                f"The surrogate ({', '.join(labels.surrogates) or 'none'}) has the same value on "
                "every row, or none, so it says nothing about the outcome. Check the column."
            )
        groups = vectors.cluster_codes(sides["groups"]) if "groups" in sides else None
        sample = Sample(cohort, names, y, scored, groups)
        leaks.check(sample, labels.outcome)
        selected = prob = None
        if "selected" in sides:
            selected = review.requested(sides["selected"], sample.reviewed)
        if "sampling_prob" in sides:
            if sampling is not None:
                raise InputError("Pass sampling or sampling_prob, not both.")
            picked = sample.reviewed if selected is None else selected
            prob = review.probabilities(sides["sampling_prob"], picked)
            review.review_markers(cohort, names, picked, prob)
        if sampling is not None:
            checks.finite(sampling[0], ~np.isinf(sampling[1]).any(axis=1))
        terms, references = labels.design.terms, labels.design.references()
        baselines = [(f"{term} is {level!r}", np.array(terms[term])) for term, level in references]
        protocol = Protocol(selected, prob, sampling, baselines)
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
