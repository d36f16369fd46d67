"""A study from an outcome vector, a design matrix and surrogate columns."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._matrix import blocks
from .._matrix.design_matrix import DesignMatrix
from .._matrix.partitions import Partitions, is_dask, partition
from .._matrix.scaling import Scaling
from .._typing import Array, Block
from ..exceptions import InputError
from . import binary, cells, checks, foreign, vectors
from .dataset import Dataset
from .formula.design import Design
from .labels import Labels
from .snapshot import Snapshot, in_order
from .table import as_frame


def matrix(exog: Any, design: Design | None = None) -> Partitions:
    """Wrap a design matrix that is in memory; a frame's columns are picked by name."""
    if hasattr(exog, "columns"):
        exog = as_frame(exog)
        design = design or Design.of_columns(list(exog.columns))
        ready = list(exog.columns) == design.names and set(exog.dtypes) == {np.dtype(float)}
        if not ready or design.sources != design.names:
            return partition(exog).transform(design.build)
    return partition(_block(exog))


def evaluated(exog: Any, given: Mapping[str, Any]) -> tuple[Snapshot, Partitions, dict[str, Any]]:
    """As `matrix`, for Dask. The vectors come from the same evaluation."""
    if not hasattr(exog, "columns"):
        snapshot = Snapshot(exog, vectors=given, prepare=_block)
        return snapshot, *snapshot.hand_over()
    exog = as_frame(exog)
    snapshot = Snapshot(exog, vectors=given)
    parts, vectors = snapshot.hand_over()
    return snapshot, parts.transform(Design.of_columns(list(exog.columns)).build), vectors


def _block(exog: Any) -> Block:
    if sparse.issparse(exog):
        block = sparse.csr_array(exog)
        if not block.has_canonical_format:
            block = block.copy()
            block.sum_duplicates()
        return block
    if isinstance(exog, np.ma.MaskedArray):
        exog = np.ma.filled(exog.astype(float), np.nan)
    if (block := np.asarray(exog)).dtype.kind in "fiub":
        return block
    frame = pd.DataFrame(block).add_prefix("column ")
    return Design.of_columns(list(frame.columns)).build(frame)


def read(
    endog: Any,
    exog: Any,
    surrogate: Any,
    sampling: Any,
    sides: Mapping[str, Any],
    missing: str,
    read_outcome: Callable[[pd.Series], Array],
) -> Dataset:
    has_positions = foreign.is_foreign(exog)  # and no labels, though pandas will number its rows
    exog = foreign.to_pandas(exog)
    if hasattr(exog, "to_frame"):
        exog = exog.to_frame()
    elif not hasattr(exog, "shape"):
        exog = np.asarray(exog)
    exog = exog[:, None] if exog.ndim == 1 else exog
    if exog.ndim != 2:
        raise InputError(f"exog must be a matrix of covariates, not {exog.ndim}-dimensional.")
    described = getattr(getattr(exog, "design_info", None), "column_names", ())  # by patsy
    names = list(map(str, getattr(exog, "columns", described)))
    checks.distinct_names(names, "exog")
    checks.size(np.iinfo(int).max if is_dask(exog) else exog.shape[0], exog.shape[1])
    given = {"endog": endog, "surrogate": surrogate, "sampling": sampling, **sides}
    snapshot, own = None, exog.index if hasattr(exog, "columns") and not has_positions else None
    if is_dask(exog):
        snapshot, parts, given = evaluated(exog, given)
        own = snapshot.index
        if own is not None and not own.is_unique and isinstance(endog, pd.Series):
            own = None  # a Dask frame's labels often start again in each partition
    else:
        parts, given = matrix(exog), in_order(given, own)
    n, p = int(sum(parts.sizes)), exog.shape[1]
    checks.size(n, p)
    if own is None and isinstance(given["endog"], pd.Series | pd.DataFrame):
        own = given["endog"].index
    labelled = own is not None
    index, named = pd.RangeIndex(n) if own is None else own, labelled or bool(names)
    if len(index) != n:
        raise InputError(f"endog has {len(index):,} rows, but exog has {n:,}.")
    sides = foreign.by_position(given, index)
    endog, surrogate, sampling = map(sides.pop, ("endog", "surrogate", "sampling"))
    outcome = vectors.single(endog, "endog", index, labelled)
    if outcome.name == "endog":
        outcome.name = "y"
    y, scaling = read_outcome(outcome), Scaling.of(parts)
    has_names, names = bool(names), names or _default_names(scaling)

    proxies = _proxies(surrogate, index, labelled)
    used, counts = np.ones(n, bool), np.zeros(p, int)
    if not np.isfinite(scaling.sd).all():
        among = np.array([~np.isnan(y), np.isnan(y)])
        found = parts.map(_missing_cells, among)
        by_review = np.sum([c for _, c in found], axis=0)
        blank = vectors.blank_rows(proxies, proxies, among[1])
        varying = np.flatnonzero(scaling.sd != 0)  # the constant is there even on an empty line
        checks.gaps([names[j] for j in varying], by_review[:, varying], among, missing, blank)
        used, counts = ~np.concatenate([rows for rows, _ in found]), by_review.sum(axis=0)
        checks.size(int(used.sum()), p)
        parts = parts.filter(used)
        scaling = Scaling.of(parts)

    def rows(values: Any) -> Any:
        return values if used.all() else values[used]

    surrogates, values = _surrogates({k: rows(v) for k, v in proxies.items()}, int(used.sum()))
    if sampling is not None:
        sampling = vectors.strata(rows(vectors.aligned(sampling, "sampling", index, labelled)))
    gaps = {name: int(count) for name, count in zip(names, counts, strict=True) if count}
    labels = Labels(
        str(outcome.name), Design.of_columns(names), surrogates, None, named, has_names, n, 0, gaps
    )
    return Dataset.of(
        labels,
        DesignMatrix(parts, scaling),
        y[used],
        values,
        sampling=sampling,
        sides={k: vectors.single(v, k, index, labelled) for k, v in sides.items()},
        plain=set(names),
        index=index,
        used=used,
        frame=snapshot,
    )


def _missing_cells(block: Block, among: Array) -> tuple[Array, Array]:
    rows = blocks.flagged_cells(block, np.isnan)[0]
    return rows, np.array([blocks.flagged_cells(block[rows & m], np.isnan)[1] for m in among])


def _default_names(scaling: Scaling) -> list[str]:
    """As statsmodels names them."""
    names = [f"x{j + 1}" for j in range(len(scaling.mean) - (scaling.constant is not None))]
    if scaling.constant is not None:
        names.insert(scaling.constant, "const")
    return names


def _proxies(surrogate: Any, index: pd.Index, labelled: bool) -> dict[str, pd.Series]:
    if isinstance(surrogate, np.ndarray) and surrogate.ndim == 1:  # spares small fits a frame
        return {"surrogate": vectors.single(surrogate, "surrogate", index)}
    frame = vectors.aligned(surrogate, "surrogate", index, labelled)
    checks.distinct_names(list(frame.columns), "surrogate")
    return dict(frame.items())


def _surrogates(given: Mapping[str, pd.Series], n: int) -> tuple[list[str], Array]:
    names, columns = list[str](), list[Array]()
    for name, column in given.items():
        values = binary.flag(column)
        if values is None and (
            cells.is_numeric(column.dtype)
            or (cells.is_text(column.dtype) and cells.holds_numbers(column))
        ):
            values = cells.numbers(column)
        if values is None:
            levels, marks = vectors.dummies(column)
            names += levels[1:]
            columns += marks[1:]
        else:
            names.append(str(name))
            columns.append(values)
    return names, np.array(columns).reshape(len(names), n)
