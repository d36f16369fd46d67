"""The facts about a fit that its summaries print. They outlive ``remove_data``."""

import re
from dataclasses import dataclass, field

import numpy as np

from .._estimation.clusters import effective_size
from .._estimation.review import ReviewModel
from .._inputs.labels import Labels
from .._inputs.wording import with_and
from .._study.study import Study
from .._study.surrogates import IS_MISSING
from .._typing import Array
from .accuracy import measure
from .differential import error_test

#: Term, level (None for a 0/1 column), and its rows, reviewed rows and reviewed cases.
Level = tuple[str, str | None, int, int, int]
ALPHA = 0.05  # of the limits that are kept
LEVEL_IN_NAME = re.compile(r"(?<=[\w)])\[[^\]]*\](?=:|$)| = .*")  # site[T.b], or site = b


@dataclass(frozen=True, kw_only=True)
class Record:
    nobs: int
    reviewed: int
    cases: int  # charts whose outcome is not 0
    requested: int
    clusters: tuple[int, int] | None  # in the cohort, and with a review
    review: str
    response: str | None
    weights: tuple[float, float]  # the least and the greatest 1 / pi
    effective_reviews: float
    imputer: str | None
    missing_surrogates: dict[str, int]
    accuracy: dict[str, float]  # of the first surrogate
    error_test: tuple[float, str | None]
    levels: list[Level]
    #: The lower 95% limit of each measure that rounds to 1, which the charts can only bound.
    bounds: dict[str, float] = field(default_factory=dict)
    is_binary: bool = True
    unflagged: tuple[int, int] | None = None  # such charts, and the cases among them
    sensitivity: tuple[float, float] | None = None  # the least and the greatest that was assumed
    lost: int = 0  # charts short of what the known probabilities imply, if evidently so
    arguments: dict[str, str] = field(default_factory=dict)  # as in `Labels`
    repeats: int = 0  # rows that have the label of an earlier row

    @classmethod
    def of(cls, study: Study, labels: Labels, review: ReviewModel, imputer: object) -> Record:
        weights = 1 / review.prob[study.rows]
        measures = measure(study, review.prob, 0, ALPHA)
        assumed = study.sensitivity
        return cls(
            nobs=study.exog.n,
            reviewed=len(study.rows),
            cases=int(np.count_nonzero(study.verdicts)),
            requested=int(np.count_nonzero(review.picked)),
            clusters=_clusters(study),
            review=_review_model(study, review),
            response=_response_model(review),
            weights=_range(weights),
            effective_reviews=effective_size(weights),
            imputer=None if imputer is None else type(imputer).__name__,
            missing_surrogates=_missing_surrogates(study),
            accuracy={name: float(found[0]) for name, found in measures.items()},
            bounds={k: float(v[1]) for k, v in measures.items() if round(v[0], 3) == 1},
            error_test=error_test(study, review.prob, 0),
            levels=_levels(study, labels),
            is_binary=study.is_binary,
            unflagged=_unflagged(study),
            sensitivity=None if assumed is None else _range(assumed[study.flagged]),
            arguments=labels.arguments,
            lost=review.picking.lost,
        )


def variables(columns: list[str]) -> list[str]:
    """The names of these columns, with all the levels of a factor under its own."""
    return list(dict.fromkeys(LEVEL_IN_NAME.sub("", name) for name in columns))


def _range(values: Array) -> tuple[float, float]:
    return float(values.min()), float(values.max())


def _clusters(study: Study) -> tuple[int, int] | None:
    if study.groups is None:
        return None
    return int(np.count_nonzero(np.bincount(study.groups))), len(set(study.groups[study.rows]))


def _unflagged(study: Study) -> tuple[int, int] | None:
    is_sampled = study.sensitivity is None and not study.fully_reviewed
    if not (is_sampled and study.is_binary and 0 in study.surrogates.flags):
        return None
    verdicts = study.verdicts[study.surrogates.given[0][study.rows] == 0]
    return len(verdicts), int(verdicts.sum())


def _missing_surrogates(study: Study) -> dict[str, int]:
    counts = np.isnan(study.surrogates.given).sum(axis=1)
    pairs = zip(study.surrogates.given_names, counts, strict=True)
    return {variables([name])[0]: int(count) for name, count in pairs if count}


def _review_model(study: Study, review: ReviewModel) -> str:
    picking = review.picking
    among = "" if study.sensitivity is None else "among the flagged, "
    if review.picked.all():
        return "every chart was requested"
    if study.sensitivity is not None and review.picked[study.flagged].all():
        return "every flagged chart was requested"
    if study.design.prob is not None:
        source = "known probabilities"
    elif study.design.terms is not None:
        terms = _in_words(picking.terms)
        source = f"declared to depend on {terms}" if terms else "simple random sample"
    elif picking.terms:
        source = f"estimated from {_in_words(picking.terms)}"
    else:
        source = "estimated" if picking.added else "taken as a simple random sample"
    found = f"; review was found to depend on {_in_words(picking.added)}"
    return among + source + found * bool(picking.added)


def _response_model(review: ReviewModel) -> str | None:
    if review.response is None:
        return None
    return _in_words(review.response.terms + review.response.added) or "a constant"


def _in_words(terms: list[str]) -> str:
    """List the terms by their variables, as in "flag and whether it was recorded"."""
    phrases: list[str] = []
    for term in terms:
        name = LEVEL_IN_NAME.sub("", term.removesuffix(IS_MISSING))
        if term.endswith(IS_MISSING):
            phrases.append(f"whether {'it' if phrases[-1:] == [name] else name} was recorded")
        elif name not in phrases:
            phrases.append(name)
    return with_and(phrases)


def _levels(study: Study, labels: Labels) -> list[Level]:
    """Counts recovered from the sums of the design's columns, whatever the contrasts."""
    design = labels.design
    scaling = study.exog.scaling
    marks = np.array([np.ones(len(study.rows)), study.verdicts != 0])  # charts, cases
    on_charts = study.charts.sum(lambda x, w: w @ x, marks)
    sums = np.vstack([scaling.mean * study.exog.n, on_charts]).T  # p x 3
    totals = np.array([study.exog.n, *marks.sum(axis=1)])
    codings = design.codings()
    found: list[tuple[str, str | None, Array]] = []
    for term, columns in design.terms.items():
        if term not in codings:
            found += [(design.names[j], None, sums[j]) for j in columns if scaling.binary[j]]
            continue
        # Each column's sum is the levels' counts times their codes, and the counts have a total.
        levels, codes = codings[term]
        equations = np.vstack([codes.T, np.ones(len(levels))])[: len(levels)]
        known = np.vstack([sums[columns], totals])[: len(levels)]
        if len(known) == len(levels):
            counts = np.linalg.solve(equations, known)
            found += [(term, str(v), c) for v, c in zip(levels, counts, strict=True)]
    return [(term, level, round(n), round(r), round(c)) for term, level, (n, r, c) in found]
