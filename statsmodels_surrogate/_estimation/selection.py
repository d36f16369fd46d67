"""Each row's chance of being picked for review: given, declared or found in the data."""

from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np
from scipy.special import ndtri

from .._study.study import Study
from .._study.surrogates import IS_MISSING
from .._typing import Array
from . import positivity
from .entry import entry_statistics
from .positivity import NEVER, UNLIKELY
from .review_candidates import covariate_terms, surrogate_cuts
from .review_regression import ReviewRegression, Term, phrase

MAX_ADDED = 20  # each costs a regression over the cohort, and designs are seldom so intricate
ALWAYS_IN = 4  # with more surrogate columns than this, all but the first must earn their place
ENTRY_LEVEL = 0.005  # per tail, shared among the covariates: a random review seldom gains a term
RANGE_HANDICAP = 1.0  # taken off the z of a covariate's range, which is the best of thousands
EVIDENT_SHORTFALL = 2.0  # standard deviations, beyond which it is worth asking who was lost


@dataclass(frozen=True, kw_only=True)
class Selection:
    """The probabilities, and the terms behind them."""

    prob: Array
    terms: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)  # because they predict review
    unreachable: str | None = None  # a group that had no chance, which violates positivity
    lost: int = 0  # charts short of what known probabilities imply, if evidently so


class _Search:
    """A review model that grows, and stops at a group that had no chance."""

    def __init__(self, study: Study, regression: ReviewRegression) -> None:
        self.study = study
        self.regression = regression
        self.unreachable: str | None = None

    def add(self, terms: list[Term], declared: bool = False) -> None:
        """Add the terms, unless they only split off a small group that chance left empty."""
        before = self.regression
        after = before.with_terms(terms)
        if after.prob.min() < NEVER:
            empty = (after.prob < NEVER) & (before.prob >= NEVER)
            binary = all(term.binary for term in terms)
            groups = self.study.groups
            expected = positivity.expected_reviews(before.prob, empty, before.picked, groups)
            if empty.any() and ((declared and binary) or expected >= UNLIKELY):
                self.unreachable = self.unreachable or positivity.describe(after.terms, empty)
            elif empty.any() and binary:
                return
        self.regression = after

    def add_what_predicts(self, waiting: list[Term]) -> None:
        """Forward selection by score tests, among these terms and those made from the data."""
        threshold = -ndtri(ENTRY_LEVEL / max(self.study.exog.p, len(waiting)))
        tried: set[str] = set()
        while len(tried) < MAX_ADDED and self.unreachable is None:
            candidates = chain(
                waiting,
                surrogate_cuts(self.study, self.regression),
                covariate_terms(self.study, self.regression, threshold, tried),
            )
            scored = ((self._statistic(t), t) for t in candidates if t.name not in tried)
            statistic, best = max(scored, key=lambda pair: pair[0], default=(0.0, None))
            if best is None or statistic <= threshold:
                return
            tried.add(best.name)
            self.add([best])

    def _statistic(self, term: Term) -> float:
        fit = self.regression
        values = term.values
        if term.binary and values.mean() > 1 / 2:
            values = 1 - values  # only on its smaller side does one lucky review show as noise
        z = entry_statistics(values[None], fit.x, fit.residual, fit.curvature, self.study.groups)
        return float(z[0]) - RANGE_HANDICAP * (term.opposite is not None)

    def selection(self, from_the_start: int) -> Selection:
        prob = self.regression.prob
        if prob.min() < NEVER or prob.max() > 1 - NEVER:
            prob = np.where(prob > 1 - NEVER, 1.0, np.maximum(prob, NEVER))
        names = [term.name for term in self.regression.terms]
        unreachable = self.unreachable or positivity.beyond_the_charts(self.study, self.regression)
        return Selection(
            prob=np.ascontiguousarray(prob),
            terms=names[:from_the_start],
            added=names[from_the_start:],
            unreachable=unreachable,
        )


def declared(study: Study, picked: Array, names: list[str], columns: Array) -> Selection:
    """Regress on the user's terms, adding nothing. A missing value is a stratum of its own."""
    if picked.all() or not picked.any():
        return Selection(prob=1.0 * picked, terms=names)
    given = list(zip(names, columns, strict=True))
    terms = [_declared_term(name, np.nan_to_num(column)) for name, column in given]
    patterns = {np.isnan(column).tobytes(): (name, np.isnan(column)) for name, column in given}
    for name, missing in patterns.values():
        if missing.any():
            terms.append(_declared_term(name + IS_MISSING, 1.0 * missing))
    search = _Search(study, ReviewRegression.constant(picked))
    # Strata go first, so that an empty one is named before a smooth term can hide it.
    for binary in True, False:
        if batch := [term for term in terms if term.binary == binary]:
            search.add(batch, declared=True)
    return search.selection(len(terms))


def _declared_term(name: str, column: Array) -> Term:
    binary = bool(np.all((column == 0) | (column == 1)))
    values = column if binary else (column - column.mean()) / (column.std() or 1)
    return Term(name=name, values=values, binary=binary)


def discovered(study: Study, picked: Array) -> Selection:
    """Regress on the surrogates, then add whatever else clearly predicts being picked."""
    if picked.all() or not picked.any():
        return Selection(prob=1.0 * picked)
    surrogates = _surrogate_terms(study)
    always = len(surrogates) if len(surrogates) <= ALWAYS_IN else 1
    search = _Search(study, ReviewRegression.constant(picked))
    for term in surrogates[:always]:
        search.add([term])
    from_the_start = len(search.regression.terms)
    search.add_what_predicts(surrogates[always:])
    return search.selection(from_the_start)


def _surrogate_terms(study: Study) -> list[Term]:
    surrogates = study.surrogates
    columns = zip(
        surrogates.names, surrogates.scores, surrogates.binary, study.surrogate_sums, strict=True
    )
    return [
        Term(name=name, values=scores, binary=binary, is_flag=binary, sums=sums)
        for name, scores, binary, sums in columns
        if scores.min() < scores.max()  # among the flagged, the flag is constant
    ]


def calibrated(study: Study, given: Array) -> Selection:
    """The user's probabilities p, allowing for charts that were lost without a trace.

    Within each value of the first flag, pi = p n / sum p, where n counts the verdicts. If none was
    lost this only conditions on n, as the default model does. Rows with p = 1 are scaled apart, as
    their losses are seen exactly. After an evident shortfall, whatever predicts it is added too.
    """
    picked = study.reviewed
    if not picked.any():
        return Selection(prob=given)
    surrogates = _surrogate_terms(study)
    flag = next((term for term in surrogates if term.binary), None)
    cell = 2 * (given == 1) + (0 if flag is None else flag.values.astype(np.intp))
    expected = np.bincount(cell, given, minlength=4)
    actual = np.bincount(cell[study.rows], minlength=4)
    # The ratio of a handful of charts is mostly noise.
    scalable = (expected >= UNLIKELY) & (actual > 0)
    ratio = np.divide(actual, expected, out=np.ones(4), where=scalable)
    prob = np.minimum(given * ratio.take(cell), 1)
    if flag is not None:
        for value in np.flatnonzero(actual[:2] + actual[2:] == 0):
            group = flag.values == value
            if positivity.expected_reviews(given, group, picked, study.groups) >= UNLIKELY:
                return Selection(prob=prob, unreachable=phrase(flag.name, bool(value)))
    shortfall = expected.sum() - len(study.rows)
    variance = max(expected.sum() - given @ given, 1.0)
    if shortfall <= EVIDENT_SHORTFALL * np.sqrt(variance):
        return Selection(prob=prob)
    search = _Search(study, ReviewRegression(picked=picked, prob=prob, has_offset=True))
    if flag is not None:
        search.add([flag])
    from_the_start = len(search.regression.terms)
    search.add_what_predicts([term for term in surrogates if term is not flag])
    return replace(search.selection(from_the_start), lost=round(shortfall))
