"""Corrections for testing many coefficients at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from statsmodels.stats.multitest import multipletests, multitest_alias, multitest_methods_names

from .._typing import Array
from .curves import two_sided

GUIDED = "fdr_guided"
#: Every name that ``adjust=`` takes, with the name to print.
METHODS = {alias: multitest_methods_names[method] for alias, method in multitest_alias.items()}
METHODS[GUIDED] = "FDR guided by the cohort"

PROMISING_Z = 2.0  # a test with this expected z has fair power, and gains little from more weight
GUIDED_SHARE = 0.8  # of the error budget, at most: the rest is for what the surrogates miss
GUIDED_TAIL = 0.9  # of a term's budget, at most: the rest is for a surrogate that points wrongly


@dataclass(frozen=True, kw_only=True)
class Guide:
    """A guess at each of k tests, made without looking at its result."""

    expected_z: Array  # the z that the test would have on average, were the guess right
    evidence: Array  # the guess over its own standard error

    @classmethod
    def none(cls, tests: int) -> Guide:
        """With this, the guided rule is Benjamini and Hochberg's."""
        return cls(expected_z=np.zeros(tests), evidence=np.zeros(tests))

    @classmethod
    def average(cls, guides: Sequence[Guide]) -> Guide:
        """One guide for fits of the same model to several completed data sets."""
        return cls(
            expected_z=np.mean([guide.expected_z for guide in guides], axis=0),
            evidence=np.mean([guide.evidence for guide in guides], axis=0),
        )

    def __getitem__(self, which: Any) -> Guide:
        return Guide(expected_z=self.expected_z[which], evidence=self.evidence[which])

    def weights(self, z: Array) -> tuple[Array, Array]:
        """Each test's weight (their mean is 1), and the share of it in the tail where z fell.

        The guess is first shrunk, so that the largest of k pure noises is about 0:
        theta = expected_z (1 - 2 log k / evidence^2)+.
        """
        tests = len(z)
        noise = 2 * np.log(max(tests, 2))
        theta = self.expected_z * (1 - noise / np.maximum(self.evidence**2, noise))
        promise = np.minimum((theta / PROMISING_Z) ** 2, 1)
        guided = GUIDED_SHARE * promise / max(promise.sum(), 1)
        weight = tests * guided + 1 - guided.sum()
        tail = 0.5 + (GUIDED_TAIL - 0.5) * np.clip(theta, -1, 1) * np.sign(z)
        return weight, tail


def adjusted(pvalues: Array, method: str, alpha: float) -> Array:
    """Adjusted p-values by one of statsmodels' methods."""
    with np.errstate(divide="ignore"):  # Sidak's methods take log(1 - p)
        return multipletests(pvalues, alpha, method)[1]


def guided(z: Array, guide: Guide) -> tuple[Array, Array]:
    """Adjusted p-values by Benjamini and Hochberg's rule with the guide's weights, and those."""
    weight, tail = guide.weights(z)
    # A test that says nothing, with z = 0, is in neither tail and so has a p-value of 1.
    directed = np.minimum(two_sided(z) / (2 * tail), 1)
    return weighted_step_up(directed, weight), weight


def weighted_step_up(pvalues: Array, weight: Array) -> Array:
    """The least false discovery rate at which each of k hypotheses is rejected.

    At level q, the rule finds the largest r for which r hypotheses have p <= q min(w r / k, 1).
    Without the minimum, a heavy weight and many other discoveries would reject any p at all.
    """
    tests = len(pvalues)
    least = np.ones(tests)
    for rejections in range(1, tests + 1):
        needed = pvalues / np.minimum(weight * rejections / tests, 1)
        level = np.partition(needed, rejections - 1)[rejections - 1]
        least = np.minimum(least, np.maximum(needed, level))
    return least


def threshold(pvalues: Array, rejected: Array, method: str, alpha: float) -> float:
    """A raw p-value that parts the rejected from the rest; 0 if each test has its own."""
    if method == GUIDED:
        return 0.0
    step_up = multitest_alias[method] == "fdr_bh"
    nominal = alpha * (max(rejected.sum(), 1) if step_up else 1) / len(pvalues)
    lowest = pvalues[rejected].max(initial=0)
    highest = pvalues[~rejected].min(initial=1)
    return float(np.clip(nominal, lowest, highest))
