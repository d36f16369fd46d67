"""Refusals that look at the design matrix, whichever way it was given."""

from __future__ import annotations

from collections import Counter

import numpy as np
from scipy.linalg import lapack

from .._matrix.design_matrix import DesignMatrix
from .._typing import Array
from ..exceptions import InputError
from .wording import leave_out, listing

MAX_COLUMNS = 10_000
ROWS_PER_COLUMN = 5


def size(rows: int, columns: int, cause: str = "") -> None:
    if columns == 0:
        raise InputError("The model has no covariates and no intercept.")
    if columns > MAX_COLUMNS:
        raise InputError(
            f"The model has {columns:,} columns, and the limit is {MAX_COLUMNS:,}.{cause} Group "
            "rare codes, or leave some out."
        )
    if rows < ROWS_PER_COLUMN * columns:
        raise InputError(
            f"{rows:,} usable rows are too few for {columns:,} columns: the cohort needs at least "
            f"{ROWS_PER_COLUMN} rows for each column.{cause} Use fewer covariates or more rows."
        )


def distinct_names(names: list[str], owner: str) -> None:
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise InputError(f"{owner} has two columns named {name!r}. Rename or drop one.")


def gaps(names: list[str], counts: Array, among: Array, missing: str, blank: int = 0) -> None:
    """``counts`` holds each variable's missing cells among the reviewed rows, then the rest.

    ``blank`` rows have no outcome and no surrogate. If they have no covariate either, they are the
    empty lines of a spreadsheet rather than a cohort that is being lost.
    """
    totals = among.sum(axis=1, keepdims=True)
    for j in np.flatnonzero(counts.sum(axis=0) == totals.sum())[:1]:
        raise InputError(f"{names[j]!r} is missing on every row. Leave it out of the model.")
    empty = np.array([[0], [min(blank, counts[1].min())]])
    lost = counts - empty
    on_charts, elsewhere = 1 - lost / np.maximum(totals - empty, 1)
    for where, whom, lopsided in (
        ("reviewed", "cohort", (elsewhere < 0.2) & (on_charts > 4 * elsewhere) & (lost[1] >= 20)),
        ("unreviewed", "reviews", (on_charts == 0) & (elsewhere > 0.5) & (lost[0] >= 20)),
    ):
        if totals.all() and (only := [names[j] for j in np.flatnonzero(lopsided)]):
            raise InputError(
                f"{listing(only)} is known almost only on {where} rows, so using it as a covariate "
                f"would discard the {whom}. Leave it out ({leave_out(only[0])})."
            )
    if missing == "raise" and counts.any():
        raise InputError(
            f"Values are missing in {listing(names[j] for j in np.flatnonzero(counts.any(axis=0)))}"
            ". Fill them in, or pass missing='drop' to leave those rows out."
        )


def finite(names: list[str], ok: Array | np.bool_) -> None:
    if not ok.all():
        raise InputError(
            f"{listing(names[j] for j in np.flatnonzero(~ok))} holds infinite values. Correct them "
            "or set them to NaN; for the logarithm of a count, use np.log1p."
        )


def rank(cohort: DesignMatrix, names: list[str]) -> None:
    scaling = cohort.scaling
    if flat := [names[j] for j in np.flatnonzero(scaling.flat) if j != scaling.constant]:
        raise InputError(
            f"{listing(flat)} has the same value on every row used, so it is collinear with the "
            "intercept and has no effect to estimate. Leave it out, or merge the empty level."
        )
    if cohort.full_rank:
        return
    gram = cohort.gram(np.full(cohort.n, 1 / cohort.n), exact=True)
    # Each pivot is the share of a column that the earlier ones leave unexplained.
    root, failed = lapack.dpotrf(gram + 1e-13 * np.eye(cohort.p))
    pivots = np.diag(root)[: failed - 1 if failed else None] ** 2
    j = int(np.argmax(np.r_[pivots, 0] <= max(1e-9, 0 if failed else pivots.min())))
    weights = np.abs(np.linalg.solve(gram[:j, :j], gram[:j, j]))
    partners = [names[k] for k in np.flatnonzero(weights > 1e-4 * weights.max())]
    raise InputError(
        f"{names[j]!r} is collinear with {listing(partners)}: one is an exact combination of the "
        "others, so their effects cannot be told apart. Leave one of them out."
    )


def surrogate_error(surrogate: str, covariate: str) -> InputError:
    return InputError(
        f"The surrogate {surrogate!r} is also among the covariates, as {covariate!r}. Adjusting "
        "for a proxy of the outcome changes what every coefficient means: leave it out of one."
    )


def outcome_error(outcome: str, column: str, role: str = "covariates") -> InputError:
    return InputError(
        f"The outcome {outcome!r} is also among the {role}, as {column!r}. Leave it out of them."
    )


def other_rows_error(term: str, where: str) -> InputError:
    return InputError(
        f"{term!r} depends on other rows, so it would differ {where}. Use center(), standardize() "
        "or fixed cut points, or compute the column first."
    )
