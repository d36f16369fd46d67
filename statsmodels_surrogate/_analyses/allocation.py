"""Spreading a budget of charts over the rows that are left, and drawing them."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from .._matrix.design_matrix import FEW
from .._typing import Array
from .scenario import Scenario

FLOOR = 0.15  # of the average priority: caps the weight of a row that the model misjudges
DOUBT = 0.25  # of the average variance, added to every row: a small pilot is overconfident
CERTAIN = 1 - 1e-6  # a chance above this is 1 but for rounding
LEAST_ROOM = 1e-9  # stands in for 1 - pi where pi is 1


@dataclass(frozen=True, kw_only=True)
class Wave:
    """The next charts, and what they are expected to buy."""

    rows: Array  # their positions, in the random order in which to read them
    requested: Array  # N: in this wave or an earlier one
    prob: Array  # N: the chance of that
    se_planned: Array
    se_random: Array  # had the wave been drawn at random
    efficiency: Array  # the ratio of their squares
    cases: float | None  # expected among the new charts, if the outcome is binary
    weight_range: tuple[float, float]  # of 1 / prob on the requested rows


def plan_wave(scenario: Scenario, which: Array, n: int, rng: np.random.Generator) -> Wave:
    """Draw n more charts so as to make the coefficients at ``which`` precise."""
    so_far = scenario.prob_so_far
    left = scenario.left
    priorities = priority(scenario, which)
    level = fill(priorities[left], so_far[left], np.ones(left.sum()), n)
    chance = wave_prob(level * priorities, so_far)
    rows = rng.permutation(draw(chance * left, n, rng))

    prob = overall_prob(so_far, chance)
    at_random = overall_prob(so_far, n / left.sum())
    planned, random = scenario.variances(which, [prob, at_random])
    requested = scenario.review.picked.copy()
    requested[rows] = True
    weights = 1 / prob[requested & scenario.eligible]
    return Wave(
        rows=rows,
        requested=requested,
        prob=prob,
        se_planned=np.sqrt(planned),
        se_random=np.sqrt(random),
        efficiency=random / planned,
        cases=scenario.nuisance.imputation.mean[rows].sum() if scenario.is_binary else None,
        weight_range=(weights.min(), weights.max()),
    )


def priority(scenario: Scenario, which: Array) -> Array:
    """Neyman's allocation, |u| w sqrt(v), with two allowances for a scenario that is wrong.

    It is the standard deviation of what a chart would tell, over its average. For several
    coefficients, u^2 is the sum of theirs, each in units of its own variance.
    """
    exog = scenario.study.exog
    directions = scenario.directions(which)
    variances = np.einsum("kp,kp->k", directions, exog.scaling.contrasts(which))
    directions = directions / np.sqrt(variances)[:, None]
    if len(which) > FEW:  # a few random combinations measure a sum of many squares
        directions = np.random.default_rng(0).standard_normal((FEW, len(which))) @ directions
    raw = exog.scaling.to_raw(directions)
    squares = exog.apply(lambda x: np.square(raw @ x.T).sum(axis=0), width=len(raw))

    eligible = scenario.eligible
    v = scenario.nuisance.imputation.variance()
    doubted = v + DOUBT * (v.mean(where=eligible) or 1)
    spread = scenario.nuisance.gain() * np.sqrt(doubted * squares)
    return np.maximum(spread / (spread.mean(where=eligible) or 1), FLOOR) * eligible


def wave_prob(target: Array, so_far: Array) -> Array:
    """The chance in this wave that brings a row's overall chance nearest to the target."""
    return ((target - so_far) / np.maximum(1 - so_far, LEAST_ROOM)).clip(0, 1)


def overall_prob(so_far: Array, in_wave: Array | float) -> Array:
    return so_far + (1 - so_far) * in_wave


def fill(priorities: Array, so_far: Array, count: Array, n: float) -> float:
    """The level c at which targets of c times the priorities pick n of the counted rows."""
    room = np.maximum(1 - so_far, LEAST_ROOM)
    slope = priorities / room
    start = so_far / room

    def excess(level: float) -> float:
        return float(count @ (level * slope - start).clip(0, 1)) - n

    # The first is enough unless some chances stop at 1, and the second takes every row.
    enough = (n + count @ start) / (count @ slope)
    everyone = 2 / priorities.min()
    for high in enough, everyone:
        if excess(high) >= 0:
            return float(brentq(excess, 0, high, xtol=1e-15, rtol=1e-10))
    return float(everyone)


def draw(chance: Array, n: int, rng: np.random.Generator) -> Array:
    """Exactly n positions with these inclusion probabilities: a shuffled systematic sample."""
    certain = np.flatnonzero(chance > CERTAIN)[:n]
    order = rng.permutation(np.flatnonzero((chance > 0) & (chance <= CERTAIN)))
    rest = n - len(certain)
    if rest == 0:
        return certain
    edges = np.cumsum(chance[order])
    points = (rng.random() + np.arange(rest)) * edges[-1] / rest
    return np.sort(np.concatenate([certain, order[np.searchsorted(edges, points)]]))
