"""Refusals that look at the design matrix, whichever way it was given."""

from __future__ import annotations

from collections import Counter

import numpy as np
from scipy.linalg import lapack

from .._cohort.cohort import Cohort
from .._estimation.sample import Sample
from .._typing import Array
from .wording import leave_out, listing

MAX_COLUMNS = 10_000
ROWS_PER_COLUMN = 5
MIN_REVIEWS, MIN_OF_EACH, MIN_CLUSTERS = 20, 5, 20


def size(rows: int, columns: int, cause: str = "") -> None:
    if columns == 0:
        raise ValueError("The model has no covariates and no intercept.")
    if columns > MAX_COLUMNS:
        raise ValueError(
            f"The model has {columns:,} columns, and the limit is {MAX_COLUMNS:,}.{cause} Group "
            "rare codes, or leave some out."
        )
    if rows < ROWS_PER_COLUMN * columns:
        raise ValueError(
            f"{rows:,} usable rows are too few for {columns:,} columns: the cohort needs at least "
            f"{ROWS_PER_COLUMN} rows for each column.{cause} Use fewer covariates or more rows."
        )


def distinct_names(names: list[str], owner: str) -> None:
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise ValueError(f"{owner} has two columns named {name!r}. Rename or drop one.")


def gaps(names: list[str], counts: Array, among: Array, missing: str, blank: int = 0) -> None:
    """``counts`` holds each variable's missing cells among the reviewed rows, then the rest.

    ``blank`` rows have no outcome and no surrogate. If they have no covariate either, they are the
    empty lines of a spreadsheet rather than a cohort that is being lost.
    """
    totals = among.sum(axis=1, keepdims=True)
    for j in np.flatnonzero(counts.sum(axis=0) == totals.sum())[:1]:
        raise ValueError(f"{names[j]!r} is missing on every row. Leave it out of the model.")
    empty = np.array([[0], [min(blank, counts[1].min())]])
    lost = counts - empty
    on_charts, elsewhere = 1 - lost / np.maximum(totals - empty, 1)
    for where, whom, lopsided in (
        ("reviewed", "cohort", (elsewhere < 0.2) & (on_charts > 4 * elsewhere) & (lost[1] >= 20)),
        ("unreviewed", "reviews", (on_charts == 0) & (elsewhere > 0.5) & (lost[0] >= 20)),
    ):
        if totals.all() and (only := [names[j] for j in np.flatnonzero(lopsided)]):
            raise ValueError(
                f"{listing(only)} is known almost only on {where} rows, so using it as a covariate "
                f"would discard the {whom}. Leave it out ({leave_out(only[0])})."
            )
    if missing == "raise" and counts.any():
        raise ValueError(
            f"Values are missing in {listing(names[j] for j in np.flatnonzero(counts.any(axis=0)))}"
            ". Fill them in, or pass missing='drop' to leave those rows out."
        )


def finite(names: list[str], ok: Array | np.bool_) -> None:
    if not ok.all():
        raise ValueError(
            f"{listing(names[j] for j in np.flatnonzero(~ok))} holds infinite values. Correct them "
            "or set them to NaN; for the logarithm of a count, use np.log1p."
        )


def rank(cohort: Cohort, names: list[str]) -> None:
    scaling = cohort.scaling
    if flat := [names[j] for j in np.flatnonzero(scaling.flat) if j != scaling.constant]:
        raise ValueError(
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
    raise ValueError(
        f"{names[j]!r} is collinear with {listing(partners)}: one is an exact combination of the "
        "others, so their effects cannot be told apart. Leave one of them out."
    )


def leaks(sample: Sample, outcome: str) -> None:
    """Refuse a surrogate, or the outcome, that is among the covariates under another name."""
    cohort, s = sample.cohort, sample.surrogates
    sums = cohort.tdot(s.scores)
    coef = sums @ cohort.inverse_gram
    squares = np.einsum("qn,qn->q", s.scores, s.scores)
    for i in np.flatnonzero((coef * sums).sum(axis=1) > (1 - 1e-3) * squares).tolist():
        column = np.argmax(np.abs(coef[i]) * ~cohort.scaling.flat)
        if s.binary[i] and np.abs(cohort.dot(coef[i]) - s.scores[i]).max() < 0.01:
            raise surrogate_error(s.names[i], sample.names[column])
    for i, (codes, distinct) in s.ranks.items():
        head = cohort.take(np.arange(cohort.n) < 200)
        for j in _copies(head, distinct[codes[:200]]):
            if abs(np.corrcoef(cohort.columns([j])[0], distinct[codes])[0, 1]) > 1 - 1e-9:
                raise surrogate_error(s.names[i], sample.names[j])
    y = sample.y[sample.rows]
    if len(y) >= MIN_REVIEWS and MIN_OF_EACH <= y.sum() <= len(y) - MIN_OF_EACH:
        for j in _copies(sample.charts, y):
            raise outcome_error(outcome, sample.names[j])


def _copies(cohort: Cohort, values: Array) -> Array:
    """Columns that are perfectly correlated with the values."""
    centred, ones = values - values.mean(), np.ones(cohort.n)
    cross, total = cohort.tdot(np.array([centred, ones]))
    spread = cohort.tdot_of(np.square, ones) - total**2 / cohort.n
    return np.flatnonzero((spread > 1e-6) & (cross**2 > (1 - 1e-9) * spread * (centred @ centred)))


def surrogate_error(surrogate: str, covariate: str) -> ValueError:
    return ValueError(
        f"The surrogate {surrogate!r} is also among the covariates, as {covariate!r}. Adjusting "
        "for a proxy of the outcome changes what every coefficient means: leave it out of one."
    )


def outcome_error(outcome: str, column: str, role: str = "covariates") -> ValueError:
    return ValueError(
        f"The outcome {outcome!r} is also among the {role}, as {column!r}. Leave it out of them."
    )


def other_rows_error(term: str, where: str) -> ValueError:
    return ValueError(
        f"{term!r} depends on other rows, so it would differ {where}. Use center(), standardize() "
        "or fixed cut points, or compute the column first."
    )


def review_markers(cohort: Cohort, names: list[str], picked: Array, prob: Array) -> None:
    """Refuse a 0/1 covariate that is 1 on picked rows alone, when the design says otherwise."""
    if cohort.scaling.binary.any():
        seen, expected = cohort.sum(lambda x, w: w @ x, np.array([~picked, 1 - prob]))
        for j in np.flatnonzero(cohort.scaling.binary & (seen == 0) & (expected > MIN_REVIEWS)):
            raise ValueError(
                f"{names[j]!r} is true only on rows picked for review, so it describes the review "
                "and not the patient. Leave it out of the covariates."
            )


def enough_reviews(sample: Sample, outcome: str) -> None:
    n, cases = len(sample.rows), int(np.nansum(sample.y))
    if n < MIN_REVIEWS or min(cases, n - cases) < MIN_OF_EACH:
        raise ValueError(
            f"{outcome!r} is known on {n:,} rows ({cases:,} cases, {n - cases:,} non-cases), but a "
            f"fit needs at least {MIN_REVIEWS} reviews, with {MIN_OF_EACH} of each outcome. Review "
            "more charts: model.plan_review(n, sensitivity=..., specificity=...) picks them."
        )
    if sample.groups is not None:
        clusters = len(np.unique(sample.groups[sample.rows]))
        if clusters < MIN_CLUSTERS:
            raise ValueError(
                f"The reviewed rows come from {clusters} clusters, and groups= needs at least "
                f"{MIN_CLUSTERS}. With so few sites, put the site in the formula instead."
            )


def gap_error(group: str) -> ValueError:
    return ValueError(
        f"No chart was reviewed where {group}, so that group had no chance of review and nothing "
        "says how the surrogate errs in it. Review some of those charts: model.plan_review(n, "
        "sensitivity=..., specificity=...) picks them. Or, if it is a group of patients that the "
        "study can do without, leave it out with subset=."
    )
