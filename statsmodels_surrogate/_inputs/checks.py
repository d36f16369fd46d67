"""Refusals that look at the design matrix, whichever way it was given."""

from collections import Counter

import numpy as np

from .._matrix import blocks, symmetric
from .._matrix.design_matrix import DesignMatrix
from .._typing import Array, Block
from ..exceptions import InputError
from .wording import leave_out, listing

MAX_COLUMNS = 10_000
ROWS_PER_COLUMN = 5
#: An outcome with fewer blanks than this share is known for the cohort, not from a review.
COMPLETE_OUTCOME = 0.1
#: Ordinary gaps take up to a third of a column. A second-phase sample leaves more than this blank.
SUBSAMPLE_GAPS = 0.4

WILD_CELLS = 5  # more than this are a code or a second population, not slips
WILD_SDS = 1000  # of the other rows
WILD_GAP = 100  # times as far out as the next value: a long tail has no such gap
WILD_LOG_SDS = 6  # on the log scale, where a lognormal amount never gets this far
SCREEN_ROWS = 256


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
    reviewed, unreviewed = (totals - empty)[:, 0]
    if unreviewed <= COMPLETE_OUTCOME * (reviewed + unreviewed):
        for j in np.flatnonzero(on_charts < 1 - SUBSAMPLE_GAPS)[:1]:
            raise InputError(
                f"The outcome is known on {'nearly ' * bool(unreviewed)}every row, but "
                f"{names[j]!r} on only {on_charts[j]:.0%} of them, as if it were the covariate "
                "that was reviewed. Errors in covariates are not handled: this model corrects an "
                "error-prone outcome, and dropping the other rows would bias the fit. Use a "
                "two-phase method or, if those rows are missing by chance, choose the rest with "
                "subset=."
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


def wild_values(cohort: DesignMatrix, names: list[str]) -> None:
    """Refuse a column in which a few cells are so far out that they alone would set its slope."""
    scaling = cohort.scaling
    which = np.flatnonzero(~scaling.binary & ~scaling.flat)
    if not len(which):
        return
    (head,) = cohort.parts.head().map(lambda piece: _spaced_rows(piece, which))
    if head.shape[1] < min(SCREEN_ROWS // 4, cohort.n):  # the first partition is all but empty
        head = np.hstack(cohort.parts.map(lambda piece: _spaced_rows(piece, which)))
    if head.shape[1] > 4 * WILD_CELLS:
        # A wild cell inflates its column's SD far beyond that of a few rows without their extremes.
        head = np.sort(head)[:, WILD_CELLS:-WILD_CELLS]
        middle, spread = head[:, head.shape[1] // 2], head.std(axis=1)
        inflation = max(1.4, WILD_SDS / 2 / np.sqrt(cohort.n))
        suspect = (scaling.sd[which] > inflation * spread) & ((head != 0).mean(axis=1) > 0.1)
        if not suspect.any():
            return
        which, middle, reach = which[suspect], middle[suspect], WILD_SDS / 2 * spread[suspect]
        far = cohort.sum(
            lambda x: (np.abs(blocks.columns(x, which).T - middle) > reach).sum(axis=0)
        )
        which = which[far > 0]
    for j in which.tolist():
        if wild := _wild(cohort.raw_column(j)):
            raise InputError(
                f"{names[j]!r} holds {listing(dict.fromkeys(wild))} on {len(wild)} of its rows, "
                f"over {WILD_SDS:,} standard deviations from the others, which would decide its "
                "coefficient. Correct the value, or set it to NaN if it is a code for missing. If "
                "it is real, cap or transform the column."
            )


def _spaced_rows(piece: Block, which: Array) -> Array:
    step = max(piece.shape[0] // SCREEN_ROWS, 1)
    return blocks.columns(piece[::step], which).astype(float)


def _wild(column: Array) -> list[float]:
    distance = np.abs(column - np.median(column))
    order = np.argsort(distance)
    for k in range(1, min(WILD_CELLS, len(column) // 10) + 1):
        rest, nearest = column[order[:-k]], order[-k]
        if distance[nearest] <= WILD_GAP * distance[order[-k - 1]] or np.mean(rest != 0) < 0.1:
            continue
        spread = rest.std() if np.any(rest % 1) else max(rest.std(), 1)  # counts move by ones
        logs = np.log(np.abs(rest[rest != 0]))
        log_distance = np.log(max(abs(column[nearest]), distance[nearest])) - logs.mean()
        in_tail = 0 < log_distance < WILD_LOG_SDS * logs.std()
        if distance[nearest] > WILD_SDS * spread > 0 and not in_tail:
            return column[order[-k:]].tolist()
    return []


def rank(cohort: DesignMatrix, names: list[str]) -> None:
    scaling = cohort.scaling
    if flat := [names[j] for j in np.flatnonzero(scaling.flat) if j != scaling.constant]:
        raise InputError(
            f"{listing(flat)} has the same value on every row used, so it is collinear with the "
            "intercept and has no effect to estimate. Leave it out, or merge the empty level."
        )
    wild_values(cohort, names)
    if cohort.full_rank:
        return
    gram = cohort.gram(np.full(cohort.n, 1 / cohort.n), exact=True)
    # Each pivot is the share of a column that the earlier ones leave unexplained.
    pivots = symmetric.pivots(gram + 1e-13 * np.eye(cohort.p))
    j = int(np.argmax(np.r_[pivots, 0] <= max(1e-9, 0 if len(pivots) < cohort.p else pivots.min())))
    weights = np.abs(np.linalg.solve(gram[:j, :j], gram[:j, j]))
    partners = [names[k] for k in np.flatnonzero(weights > 1e-4 * weights.max())]
    # Powers of a number far from zero are all but straight lines in it, yet no two are the same.
    unshared = 1 - gram[j, :j] ** 2 / (gram[j, j] * np.diag(gram)[:j])
    alike = np.flatnonzero((unshared > 1e-12) & (unshared < 1e-3))
    if len(alike) and abs(scaling.mean[j]) > 20 * scaling.sd[j]:
        raise InputError(
            f"{names[j]!r} is too nearly collinear with {listing(names[k] for k in alike)} to be "
            "computed, as happens with powers of a number far from zero, such as a calendar year. "
            "Subtract a central value first, as in I(center(x) ** 3), or use a spline."
        )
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
