"""The part of the user's data that a saved file may keep: the rows and columns that were used."""

from dataclasses import replace

import numpy as np
import pandas as pd

from .._analyses.record import variables
from .._inputs.dataset import Dataset, Saved


def trimmed(data: Dataset) -> Dataset:
    """The same study, with no label or value of any other row and no unused column."""
    rows = np.ones(len(data.used), bool) if data.saved is None else data.saved.rows.copy()
    rows[np.flatnonzero(rows)] = data.used
    keep = slice(None) if data.used.all() else data.used
    index = _without_unused_categories(data.index[keep])
    columns = {name: _compact(data.frame[name].iloc[keep]).array for name in _columns(data)}
    return replace(
        data,
        index=index,
        used=np.ones(len(index), bool),
        frame=pd.DataFrame(columns, index, copy=False),
        saved=Saved(rows=rows, has_unique_labels=data.has_unique_labels),
    )


def _columns(data: Dataset) -> list[str]:
    """The variables behind the covariates, and those named as surrogates or in ``sampling``."""
    if data.frame is None:
        return []
    if data.saved is not None:  # what a file held is not lost by saving it again
        return list(data.frame.columns)
    study = data.study
    sampling = [] if study.design.terms is None else study.design.terms[0]
    wanted = {*data.labels.design.sources, *variables([*data.labels.surrogates, *sampling])}
    in_design = set(study.names)

    def is_copy(name: str, dtype: np.dtype) -> bool:
        """Whether the design matrix has this very column."""
        return name in in_design and (dtype.kind == "f" or isinstance(dtype, pd.SparseDtype))

    return [n for n, dtype in data.frame.dtypes.items() if n in wanted and not is_copy(n, dtype)]


def _compact(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.remove_unused_categories()
    is_integer = isinstance(column.dtype, np.dtype) and column.dtype.kind == "i"
    return pd.to_numeric(column, downcast="integer") if is_integer else column


def _without_unused_categories(index: pd.Index) -> pd.Index:
    if isinstance(index, pd.MultiIndex):
        levels = map(index.get_level_values, range(index.nlevels))
        return pd.MultiIndex.from_arrays(list(map(_without_unused_categories, levels)))
    return index.remove_unused_categories() if isinstance(index, pd.CategoricalIndex) else index
