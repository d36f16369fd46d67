"""The probability of review: found in the data, declared, or thinned by non-response."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from statsmodels_surrogate import SurrogateLogit

from . import cohorts


@pytest.fixture
def rng():
    return np.random.default_rng(10)


@pytest.fixture
def truth(rng):
    return cohorts.exposure(rng, 0.2, misfire=1.0, intercept=-1.5)


def shares(rows, cells):
    """Each row's share of reviews within its cell."""
    cells = np.unique(cells, return_inverse=True)[1]
    return (np.bincount(cells, rows) / np.bincount(cells))[cells]


def test_review_by_flag_needs_no_declaration(truth, rng):
    rows = rng.random(8000) < np.where(truth.flag, 0.15, 0.02)
    assert_allclose(truth.model(rows)._review.prob, shares(rows, truth.flag), rtol=1e-4)


def test_declared_strata_get_their_sampling_fractions(truth, rng):
    cells = (2 * truth.flag + truth.x[:, 1]).astype(int)
    rows = rng.random(8000) < np.array([0.02, 0.1, 0.3, 1.0])[cells]
    assert_allclose(truth.model(rows, sampling=cells)._review.prob, shares(rows, cells), 1e-4)


def test_review_by_cell_is_found_and_named(truth, rng):
    cells = (2 * truth.flag + truth.x[:, 1]).astype(int)
    rows = rng.random(8000) < np.array([0.02, 0.2, 0.2, 0.2])[cells]
    model = truth.model(rows)
    assert_allclose(model._review.prob, shares(rows, cells), rtol=1e-4)
    assert "surrogate:x1" in str(model.fit().summary())


def test_a_cut_of_a_count_is_found(truth, rng):
    count = rng.poisson(0.7 + 4 * truth.y)
    rows = rng.random(8000) < np.where(count >= 2, 0.2, 0.02)
    assert "surrogate > 1" in truth.model(rows, count)._review.picking.added


def test_random_review_adds_nothing(truth, rng):
    added = [truth.model(truth.random(rng, 300))._review.picking.added for _ in range(30)]
    assert sum(map(bool, added)) <= 2


@pytest.mark.parametrize(
    ("allowed", "group"),
    [
        (lambda t: t.flag == 1, "surrogate is false"),
        (lambda t: t.x[:, 1] == 0, "x1 is true"),
        (lambda t: t.x[:, 2] > -0.5, "x2 is (below|extreme)"),
    ],
)
def test_a_group_with_no_chance_is_refused_by_name(truth, rng, allowed, group):
    model = truth.model(allowed(truth) & (rng.random(8000) < 0.15))
    with pytest.raises(ValueError, match=f"{group}.*plan_review"):
        model.fit()


def test_non_response_is_counted_and_weighted_for(truth, rng):
    asked = rng.random(8000) < 0.15
    answered = asked & (rng.random(8000) < expit(2 - 3 * truth.x[:, 1]))
    model = truth.model(answered, selected=asked)
    weights = answered / model._review.prob
    assert weights @ truth.x[:, 1] == pytest.approx(truth.x[:, 1].sum(), rel=0.15)
    facts = dict(model.fit().summary().tables[0].data)
    assert facts["Requested, no verdict:"] == str((asked & ~answered).sum())


def test_an_unreviewed_reference_stratum_is_named(cohort):
    cohort.loc[(cohort["site"] == "east") & (cohort["flag"] == 0), "y"] = np.nan
    model = SurrogateLogit.from_formula("y ~ x1", cohort, "flag", sampling="flag * site")
    with pytest.raises(ValueError, match=r"where site\[east\] is true and flag is false,"):
        model.fit()
