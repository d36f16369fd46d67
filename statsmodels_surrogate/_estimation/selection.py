"""Each row's chance of being picked for review: given, declared or found in the data."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtri

from .._equations.families import BINOMIAL, logit
from .._numerics.newton import newton
from .._study.study import Study
from .._study.surrogates import IS_MISSING
from .._typing import Array
from .entry import entry_statistics

MAX_ADDED = 20
ALWAYS_IN = 4  # with more surrogate columns than this, all but the first must earn their place
SHORTLIST = 4  # candidates that get an exact score test in each round
UNLIKELY = 10.0  # expected reviews, above which chance cannot explain a group that has none
NEVER = 1e-8


@dataclass(frozen=True)
class Selection:
    """Probabilities, the terms behind them, and any group that has no chance."""

    prob: Array
    terms: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    gap: str | None = None


@dataclass(frozen=True)
class _Term:
    name: str
    values: Array
    binary: bool
    covariate: int | None = None  # set on a plain covariate
    flag: bool = False  # a binary surrogate or a cut of another: it may interact with covariates


class _Regression:
    """Logistic regression of "was picked" on terms that join one at a time."""

    def __init__(self, picked: Array) -> None:
        self.picked = picked
        self.terms: list[_Term] = []
        self.x = np.ones((1, len(picked)))
        self.coef = logit(picked.mean(keepdims=True))
        self._set(np.full(len(picked), picked.mean()))
        self.gap: str | None = None

    def _set(self, prob: Array) -> None:
        self.prob, self.residual, self.curvature = prob, self.picked - prob, BINOMIAL.variance(prob)

    def add(self, terms: list[_Term], declared: bool = False) -> bool:
        """Add the terms, unless they only split off a small group that chance left empty."""
        x = np.vstack([self.x, *(t.values for t in terms)])
        coef, prob = self._fit(x, self.terms + terms, np.r_[self.coef, np.zeros(len(terms))])
        empty = (prob < NEVER) & (self.prob >= NEVER)
        if empty.any():
            binary = all(t.binary for t in terms)
            if (declared and binary) or self.prob[empty].sum() >= UNLIKELY:
                self.gap = self.gap or _describe(self.terms + terms, empty)
            elif binary:
                return False
        self.x, self.coef, self.terms = x, coef, self.terms + terms
        self._set(prob)
        return True

    def _fit(self, x: Array, terms: list[_Term], start: Array) -> tuple[Array, Array]:
        if len(terms) > 16 or not all(t.binary for t in terms):
            solution = newton(BINOMIAL, x, 1.0 * self.picked, 0, start=start)
            return solution.coef, solution.mean
        # A few indicators make a few cells, whose totals are all that the fit needs.
        bits = np.arange(len(terms))
        cell = (2.0**bits @ x[1:]).astype(np.intp)
        sizes, hits = np.bincount(cell), np.bincount(cell, self.picked)
        cells = np.vstack([np.ones(len(sizes)), np.arange(len(sizes)) >> bits[:, None] & 1])
        seen, prob = sizes > 0, np.zeros(len(sizes))
        shares = hits[seen] / sizes[seen]
        solution = newton(BINOMIAL, cells[:, seen], shares, 0, weights=sizes[seen], start=start)
        prob[seen] = solution.mean
        return solution.coef, prob[cell]

    def finish(self, study: Study, base: int) -> Selection:
        for term in self.terms:
            # A smooth curve would paper over a hard limit, such as "only patients over 65".
            if not term.binary and self.gap is None:
                seen = term.values[self.picked]
                for side, beyond in ("below", np.less), ("above", np.greater):
                    edge = seen.min() if side == "below" else seen.max()
                    if self.prob[beyond(term.values, edge)].sum() >= 1.5 * UNLIKELY:
                        self.gap = f"{term.name} is {side} {_edge(study, term, edge)}"
        prob = np.where(self.prob > 1 - NEVER, 1.0, np.maximum(self.prob, NEVER))
        names = [t.name for t in self.terms]
        return Selection(prob, names[:base], names[base:], self.gap)


def _edge(study: Study, term: _Term, value: float) -> str:
    if term.covariate is None:
        return "its range on the reviewed rows"
    scaling = study.exog.scaling
    return f"{value * scaling.scale[term.covariate] + scaling.center[term.covariate]:.6g}"


def _describe(terms: list[_Term], rows: Array) -> str:
    """Name the first group among ``rows`` by the terms that define it."""
    first, group, phrases = np.argmax(rows), np.ones(len(rows), bool), []
    binary = [t for t in terms if t.binary]
    shared = [t for t in binary if np.all(t.values[rows] == t.values[first])]
    if not terms[-1].binary and not shared:
        return f"{terms[-1].name} is extreme"
    for term in sorted(shared or binary, key=lambda t: np.sum(t.values == t.values[first])):
        if np.any(group & ~rows & (term.values != term.values[first])):
            group &= term.values == term.values[first]
            phrases.append(phrase(term.name, bool(term.values[first])))
    return " and ".join(phrases)


def phrase(name: str, value: bool) -> str:
    """Say that a 0/1 column has this value."""
    if name.endswith(IS_MISSING):
        return name if value else name.removesuffix(IS_MISSING) + " is known"
    return f"{name} is {'true' if value else 'false'}"


def declared(study: Study, picked: Array, names: list[str], columns: Array) -> Selection:
    """Regress on the user's terms, adding nothing."""
    if picked.all() or not picked.any():
        return Selection(1.0 * picked, names)
    regression, terms = _Regression(picked), []
    gaps = {np.isnan(c).tobytes(): (n, c) for n, c in zip(names, columns, strict=True)}
    missing = [(n + IS_MISSING, 1.0 * np.isnan(c)) for n, c in gaps.values() if np.isnan(c).any()]
    for name, column in [*zip(names, np.nan_to_num(columns), strict=True), *missing]:
        binary = bool(np.all((column == 0) | (column == 1)))
        values = column if binary else (column - column.mean()) / (column.std() or 1)
        terms.append(_Term(name, values, binary))
    for binary in True, False:
        if batch := [t for t in terms if t.binary == binary]:
            regression.add(batch, declared=True)
    return regression.finish(study, len(terms))


def discovered(study: Study, picked: Array) -> Selection:
    """Regress on the surrogates, then add whatever else clearly predicts being picked."""
    if picked.all() or not picked.any():
        return Selection(1.0 * picked)
    regression, s = _Regression(picked), study.surrogates
    waiting = [_Term(s.names[i], s.scores[i], b, flag=b) for i, b in enumerate(s.binary)]
    always = len(waiting) if len(waiting) <= ALWAYS_IN else 1
    for term in waiting[:always]:
        regression.add([term])
    waiting = waiting[always:]
    base, tried = len(regression.terms), set[str]()
    threshold = -ndtri(0.005 / max(study.exog.p, len(waiting)))
    while len(tried) < MAX_ADDED and regression.gap is None:
        residual, curvature = regression.residual, regression.curvature
        best, most = None, threshold
        for terms in waiting, _cuts(study, regression), _shortlist(study, regression, tried):
            for term in (t for t in terms if t.name not in tried):
                arguments = term.values[None], regression.x, residual, curvature, study.groups
                if (statistic := entry_statistics(*arguments)[0]) > most:
                    best, most = term, statistic
        if best is None:
            break
        tried.add(best.name)
        regression.add([best])
    return regression.finish(study, base)


def _cuts(study: Study, regression: _Regression) -> Iterator[_Term]:
    """The most promising indicator of "S > c" for each non-binary surrogate."""
    if not study.surrogates.ranks:
        return
    residual, curvature = regression.residual, regression.curvature
    weighted = regression.x * curvature
    inverse = np.linalg.pinv(weighted @ regression.x.T, hermitian=True)
    for i, (codes, distinct) in study.surrogates.ranks.items():
        totals = np.array([np.bincount(codes, w) for w in (residual, residual**2, *weighted)])
        if totals.shape[1] < 2:
            continue
        below = np.cumsum(totals, axis=1)[:, :-1]
        above = totals.sum(axis=1, keepdims=True) - below
        # Judge a cut by its smaller side, where one lucky review can look like a pattern.
        side = np.where(below[2] < above[2], below, above)
        projected = side[2] - np.einsum("ac,ac->c", side[2:], inverse @ side[2:])
        variance = projected * np.maximum(1, side[1] / np.maximum(side[2], 1e-300))
        cut = np.argmax(np.where(projected > 1e-6, side[0] ** 2 / np.maximum(variance, 1e-6), 0))
        name = f"{study.surrogates.names[i]} > {distinct[cut]:.6g}"
        yield _Term(name, 1.0 * (codes > cut), True, flag=True)


def _shortlist(study: Study, regression: _Regression, tried: set[str]) -> Iterator[_Term]:
    """The likeliest of z, flag * z and |z|."""
    exog, flags = study.exog, [t for t in regression.terms if t.flag]
    rough = _rough_scores(study, regression, flags)

    def label(kind: int, j: int) -> str:
        if kind > len(flags):
            return f"|{study.names[j]} - mean|"
        return f"{flags[kind - 1].name}:{study.names[j]}" if kind else study.names[j]

    order = np.argsort(-rough, axis=None)[: SHORTLIST + len(tried)]
    ranked = (divmod(int(i), exog.p) for i in order)
    # Projection rarely so much as doubles a score, so those below 2 cannot reach the threshold.
    top = [(k, j) for k, j in ranked if rough[k, j] > 4 and label(k, j) not in tried][:SHORTLIST]
    for (kind, j), z in zip(top, exog.columns([j for _, j in top]) if top else (), strict=True):
        if binary := bool(exog.scaling.binary[j]):
            z[:] = z > z.min()
        if kind > len(flags):
            np.abs(z, out=z)
        elif kind:
            z *= flags[kind - 1].values
        yield _Term(label(kind, j), z, binary, None if kind else j)


def _rough_scores(study: Study, regression: _Regression, flags: list[_Term]) -> Array:
    """Squared score statistics with a rough variance: a row for z, each flag * z, and |z|."""
    exog, scaling, picked = study.exog, study.exog.scaling, regression.picked
    within = np.vstack([regression.x[:1], *(t.values for t in flags)])
    model = within @ regression.curvature
    within *= regression.residual
    # Only picked rows have large residuals, so they give the empirical variance.
    charts = study.charts if picked is study.reviewed else exog.take(picked)
    variance = (
        np.maximum(charts.column_sums_of(np.square, within[:, picked] ** 2), model[:, None]) + 1e-8
    )
    # Planned reviews favour both ends of a continuous exposure.
    folded, smooth = np.zeros(exog.p), ~scaling.binary & ~scaling.flat
    if smooth.any():
        score, size = exog.column_sums_of(np.abs, np.vstack([within[0], regression.x[0]]))
        folded = smooth * score**2 / (variance[0] * np.maximum(1 - (size / exog.n) ** 2, 0.05))
    return np.vstack([exog.column_sums(within) ** 2 / variance, folded]) * ~scaling.flat
