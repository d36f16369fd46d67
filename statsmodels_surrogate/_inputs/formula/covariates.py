"""The rows that have every covariate, and the design learnt from them."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from math import prod

import numpy as np

from ..._matrix.partitions import is_dask
from ..._typing import Array
from ...exceptions import InputError
from .. import checks, identifiers
from ..table import Table, missing_cells
from . import other_rows
from .design import Design, least_width
from .factor import Factor, Learnt
from .syntax import Term


def covariate_design(
    table: Table,
    terms: list[Term],
    factors: Mapping[str, Factor],
    inside: Array,
    reviewed: Array,
    blank: int,
    missing: str,
) -> tuple[Design, Array, dict[str, int]]:
    """The design, the rows it applies to, and the number of missing cells by variable."""
    names = list({column: None for factor in factors.values() for column in factor.required})
    among, used = np.array([inside & reviewed, inside & ~reviewed]), inside.copy()
    counts: dict[str, int] = {}
    if names:
        found = table.partitions(names).map(partial(missing_cells, columns=names), among)
        by_review = np.sum([c for _, c in found], axis=0)
        checks.gaps(names, by_review, among, missing, blank)
        used &= ~np.concatenate([rows for rows, _ in found])
        counts = {n: int(c) for n, c in zip(names, by_review.sum(axis=0), strict=True) if c}
    while True:
        checks.size(int(used.sum()), len(terms), _worst(counts))
        learnt, gaps = _learn(table, factors, used)
        if not gaps:
            return coded(terms, learnt, int(used.sum())), used, counts
        by_review = np.array([[(m[used] & rows).sum() for rows in gaps.values()] for m in among])
        checks.gaps(list(gaps), by_review, among[:, used], missing, blank)
        counts |= {name: counts.get(name, 0) + int(rows.sum()) for name, rows in gaps.items()}
        used[used] = ~np.any(list(gaps.values()), axis=0)


def _worst(counts: Mapping[str, int]) -> str:
    name = max(counts, key=lambda n: counts[n], default=None)
    return "" if name is None else f" {name!r} is missing on {counts[name]:,} rows."


def _learn(
    table: Table, factors: Mapping[str, Factor], used: Array
) -> tuple[dict[str, Learnt], dict[str, Array]]:
    """The factors, and the gaps that they leave of their own, as pd.cut does outside its bins."""
    learnt, gaps = {name: Learnt(factor) for name, factor in factors.items()}, {}
    # Plain numeric columns have nothing to teach, so they are not even read.
    todo = [f for f in factors.values() if f.expression or not all(f.sources.values())]
    frames = table.batches([list(f.sources) for f in todo], used)
    for given, frame in zip(todo, frames, strict=True):
        factor, contrast, values = found = given.learn(frame)
        assert values is not None
        if not other_rows.row_wise(factor, frame, values):
            if is_dask(table.data):
                raise checks.other_rows_error(factor.name, "between the partitions of a Dask frame")
            factor = replace(factor, row_wise=False)
        learnt[factor.name] = Learnt(factor, contrast)
        if (rows := found.gaps) is not None:
            gaps[factor.name] = rows
    return learnt, gaps


def coded(terms: list[Term], learnt: Mapping[str, Learnt], rows: int) -> Design:
    """Code the terms, once it is clear that the matrix would be of a workable size."""
    factors = {name: factor for name, (factor, _, _) in learnt.items()}
    names = [tuple(s.name for s in term) for term in terms]
    for name, factor in factors.items():
        identifiers.check_levels(name, len(factor.levels or ()), rows)
        if factor.levels is not None and len(factor.levels) < 2:
            raise InputError(f"{name!r} has one level or none on the rows used. Leave it out.")
    widths = [least_width(term, factors) for term in names]
    widest = int(np.argmax(widths))
    cause = f" {':'.join(names[widest])!r} alone has {widths[widest]:,}." * (widths[widest] > 20)
    checks.size(rows, sum(widths), cause)
    contrasts = {name: contrast for name, (_, contrast, _) in learnt.items()}
    for term in names:
        # With its margins, or without them and coded in full, a term has a column for every cell.
        if len(term) > 1:
            full = prod(len(factors[f].levels or [0]) for f in term if contrasts[f] is None)
            checks.size(rows, full, f" {':'.join(term)!r} alone has {full:,}.")
    design = Design.of(names, factors, contrasts)
    checks.size(rows, len(design.names), cause)
    checks.distinct_names(design.names, "The model")
    return design
