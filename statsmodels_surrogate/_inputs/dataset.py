"""A checked study with the user's names and row labels: what every model is built from."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .._matrix.design_matrix import DesignMatrix
from .._study.study import Study
from .._study.surrogates import Surrogates
from .._typing import Array
from ..exceptions import InputError
from . import amounts, checks, follow_up, hazard_design, identifiers, leaks, review, vectors
from .labels import Labels
from .table import lined_up
from .wording import unknown


@dataclass(frozen=True, kw_only=True)
class Saved:
    """What a file knows of the data as first supplied, of which it holds only a part."""

    rows: Array  # which of those rows it holds
    has_unique_labels: bool


@dataclass(frozen=True, kw_only=True)
class Dataset:
    labels: Labels
    study: Study
    index: pd.Index  # of the data as supplied, or of the rows that a file holds
    used: Array  # which of those rows are in the study
    frame: Any  # to look up a column by name later
    imputer: Any = None
    saved: Saved | None = None  # if it was read from a file

    @classmethod
    def of(
        cls,
        labels: Labels,
        exog: DesignMatrix,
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
        if is_cox := "time" in sides:
            labels, exog = hazard_design.with_hidden_constant(labels, exog)
        labels = replace(labels, arguments=_column_names(sides, frame))
        names = labels.design.names
        columns = [*names, hazard_design.BASELINE][: exog.p]
        sides = {k: v if used.all() else v[used] for k, v in sides.items()}
        checks.finite(columns, np.isfinite(exog.scaling.sd))
        checks.finite(labels.surrogates, ~np.isinf(surrogates).any(axis=1))
        identifiers.check_columns(exog, columns, plain)
        checks.rank(exog, columns)
        scored = Surrogates.of(labels.surrogates, surrogates)
        if not scored.names:
            raise InputError(
                f"The surrogate ({', '.join(labels.surrogates) or 'none'}) has the same value on "
                "every row, or none, so it says nothing about the outcome. Check the column."
            )
        study = Study(
            exog=exog,
            names=names,
            outcome=labels.outcome,
            y=y,
            surrogates=scored,
            design=review.design(exog, labels, ~np.isnan(y), sampling, sides),
            groups=vectors.cluster_codes(sides["groups"]) if "groups" in sides else None,
            weights=amounts.weights(sides.get("weights")),
            offset=amounts.offset(sides.get("offset"), sides.get("exposure")),
            sensitivity=review.sensitivity(sides.get("sensitivity")),
        )
        leaks.check(study)
        if is_cox:
            study = follow_up.added_to(study, sides)
        else:
            labels = replace(labels, constant=exog.scaling.constant)
        return cls(labels=labels, study=study, index=index, used=used, frame=frame)

    @property
    def has_unique_labels(self) -> bool:
        """Whether a label names just one row of the user's data."""
        return self.index.is_unique if self.saved is None else self.saved.has_unique_labels

    @cached_property
    def used_index(self) -> pd.Index:
        return self.index[self.used]

    def vector(self, values: Any, argument: str) -> pd.DataFrame:
        """Columns by name, or values for the rows supplied or for those used, on the rows used."""
        names = [values] if isinstance(values, str) else values
        if isinstance(names, list) and len(names) < 10 and all(isinstance(n, str) for n in names):
            return pd.concat([self.column(name) for name in names], axis=1)
        values = lined_up(self.frame, self.index, values, argument)
        if self.saved is not None:
            values = self._on_saved_rows(values, argument, self.saved.rows)
        if len(values) == self.study.exog.n and not isinstance(values, pd.Series | pd.DataFrame):
            return vectors.aligned(values, argument, self.used_index)
        return vectors.aligned(values, argument, self.index, self.labels.named)[self.used]

    def _on_saved_rows(self, values: Any, argument: str, rows: Array) -> Any:
        """Cut down values that were given for every row of the data as first supplied."""
        values = pd.DataFrame(dict(values)) if isinstance(values, Mapping) else values
        if rows.all() or len(values) != len(rows):
            return values
        if isinstance(values, pd.Series | pd.DataFrame) and self.labels.named:
            return values[rows] if values.index[rows].equals(self.index) else values
        whole = vectors.aligned(values, argument, pd.RangeIndex(len(rows)), labelled=False)
        return whole[rows].set_axis(self.index)

    def column(self, name: str) -> pd.Series:
        """A column of the data or of the design, on the rows used."""
        known = [] if self.frame is None else list(self.frame.columns)
        if name in known:
            return vectors.single(self.frame[name], name, self.index, False)[self.used]
        if name not in self.study.names and self.saved is not None:
            error = unknown(name, "a column that was saved", [*known, *self.study.names])
            raise InputError(
                f"{error} For any other column, pass its values, as in data[{name!r}]: a Series "
                "is matched by its labels, and an array needs one for each row."
            )
        if name not in self.study.names:
            raise unknown(name, "a column of the data", known or self.study.names)
        j = self.study.names.index(name)
        return pd.Series(self.study.exog.raw_column(j), self.used_index, name=name, copy=False)


def _column_names(sides: Mapping[str, pd.Series], frame: Any) -> dict[str, str]:
    """What the summary calls the weights, the offset and the exposure."""
    given = {key: str(sides[key].name) for key in ("weights", "offset", "exposure") if key in sides}
    # Bare values were named after their argument.
    columns = getattr(frame, "columns", ())
    return {key: name if name != key or name in columns else "" for key, name in given.items()}
