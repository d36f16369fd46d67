"""The probability of review: found in the data, declared, or thinned by non-response."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.special import expit

from statsmodels_surrogate import SurrogateLogit
from statsmodels_surrogate._estimation.entry import entry_statistics
from statsmodels_surrogate._estimation.positivity import unreviewed_level
from statsmodels_surrogate._estimation.review import ReviewModel
from statsmodels_surrogate._estimation.review_candidates import rough_statistics
from statsmodels_surrogate._estimation.review_regression import ReviewRegression, Term
from statsmodels_surrogate._matrix.design_matrix import DesignMatrix
from statsmodels_surrogate.exceptions import FullReviewWarning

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


@pytest.mark.parametrize("end", [np.argmin, np.argmax])
def test_one_chart_at_the_end_of_a_score_is_no_pattern(truth, rng, end):
    score = truth.y + rng.standard_normal(8000)
    rows = np.union1d(truth.random(rng, 200), [end(score)])
    assert truth.model(rows, score)._review.picking.added == []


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


def test_review_in_a_window_of_a_covariate_is_found(truth, rng):
    window = (truth.x[:, 4] > 0.3) & (truth.x[:, 4] < 0.9)
    prob = np.where(window, 0.25, 0.015)
    for _ in range(10):
        review = truth.model(rng.random(8000) < prob)._review
        assert review.unreachable is None
        assert review.picking.added[0].startswith("x4 is 0.")
        assert np.mean(np.abs(np.log(review.prob / prob)) < 0.5) > 0.9


def test_a_window_with_no_review_outside_it_is_refused(truth, rng):
    model = truth.model((np.abs(truth.x[:, 4]) < 0.5) & (rng.random(8000) < 0.15))
    with pytest.raises(ValueError, match=r"x4 is outside -0\.[45]\d* to 0\.4"):
        model.fit()


def test_a_smooth_dependence_enters_as_a_slope(truth, rng):
    prob = expit(-3 + 0.8 * truth.x[:, 4])
    review = truth.model(rng.random(8000) < prob)._review
    assert review.picking.added == ["x4"]
    assert np.median(np.abs(np.log(review.prob / prob))) < 0.1


def test_a_slope_seldom_gains_a_range_by_chance(truth, rng):
    prob = expit(-3.3 + 0.5 * truth.x[:, 2])
    added = [truth.model(rng.random(8000) < prob)._review.picking.added for _ in range(60)]
    assert sum(" is " in name for names in added for name in names) <= 1


def test_review_of_both_ends_of_a_covariate_is_found(truth, rng):
    rows = rng.random(8000) < expit(-4 + np.abs(truth.x[:, 4]))
    assert truth.model(rows)._review.picking.added == ["|x4 - mean|"]


def test_a_declared_slope_does_not_hide_a_hard_limit(truth, rng):
    age = truth.x[:, 4]
    model = truth.model((age > -0.5) & (rng.random(8000) < 0.15), sampling=age)
    with pytest.raises(ValueError, match="sampling is below its range"):
        model.fit()


def test_the_rough_statistics_are_near_the_exact_ones(truth, rng):
    study = truth.model(truth.by_flag(rng, 2000))._study
    flag = Term(name="flag", values=truth.flag, binary=True, is_flag=True)
    fit = ReviewRegression.constant(study.reviewed).with_terms([flag])
    exact = [
        entry_statistics(columns, fit.x, fit.residual, fit.curvature)[0]
        for columns in (truth.x[:, [1]].T, truth.x[:, 1] * truth.flag[None])
    ]
    assert rough_statistics(study, fit, [flag])[1] == pytest.approx(max(exact), rel=0.1)


def test_a_rare_code_without_a_chart_keeps_a_moderate_rough_statistic(truth, rng):
    rows = truth.random(rng, 300)
    code = np.isin(np.arange(8000), np.setdiff1d(np.arange(80), rows))
    study = SurrogateLogit(truth.seen(rows), np.c_[truth.x, code], truth.flag)._study
    rough = rough_statistics(study, ReviewRegression.constant(study.reviewed), [])[-1]
    exact = np.sqrt(code.sum() * 300 / 8000)  # the Poisson z for no chart
    assert exact < rough < 1.5 * exact


@pytest.mark.parametrize(("codes", "named"), [(0, "x1 is true"), (200, None)])
def test_among_many_codes_one_may_be_unlucky(rng, codes, named):
    """Eleven charts were expected: 1 in 60,000 for one code, and 1 in 300 for some code of 200."""
    row = np.arange(4000)
    x = np.column_stack([np.ones(4000), row < 110, rng.random((4000, codes)) < 0.3])
    y = np.where(row >= 3600, row % 2, np.nan)
    study = SurrogateLogit(y, x, rng.random(4000) < 0.3)._study
    assert unreviewed_level(study, np.full(4000, 0.1)) == named


def test_the_entry_statistic_is_the_score_test(truth, rng):
    picked = 1.0 * (rng.random(8000) < expit(0.1 * truth.x[:, 4]))
    terms = truth.x[:, :3]
    null = sm.GLM(picked, terms, sm.families.Binomial()).fit()
    chi2 = np.squeeze(null.score_test(exog_extra=truth.x[:, [4]])[0])
    candidates = truth.x[:, [4, 2]].T
    z = entry_statistics(candidates, terms.T, picked - null.mu, null.mu * (1 - null.mu))
    assert_allclose(z, [np.sqrt(chi2), 0], rtol=0.01)


def test_a_random_review_usually_takes_one_pass_over_the_cohort(truth, rng, monkeypatch):
    fetched = []
    columns = DesignMatrix.columns
    monkeypatch.setattr(DesignMatrix, "columns", lambda *a: fetched.append(1) or columns(*a))
    studies = [truth.model(truth.by_flag(rng, 300))._study for _ in range(40)]
    fetched.clear()
    for study in studies:
        ReviewModel.of(study)
    assert len(fetched) <= 10


def test_many_surrogates_must_earn_their_place(truth, rng):
    flags = np.column_stack([truth.flag, rng.random((8000, 5)) < 0.3])
    picking = truth.model(rng.random(8000) < 0.03 + 0.1 * flags[:, 4], flags)._review.picking
    assert (picking.terms, picking.added) == (["surrogate1"], ["surrogate5"])


def test_a_small_group_that_chance_left_empty_is_pooled(truth, rng):
    flag = np.where(np.arange(8000) < 40, np.nan, truth.flag)
    review = truth.model((rng.random(8000) < 0.05) & ~np.isnan(flag), flag)._review
    assert review.unreachable is None
    assert review.prob[:40].min() > 0.03


def test_an_unreviewed_reference_level_is_named(cohort):
    cohort["y"] = cohort["y"].mask(cohort["site"] == "east")
    model = SurrogateLogit.from_formula("y ~ site", cohort, "flag", sampling="1")
    with pytest.raises(ValueError, match="where site is 'east'"):
        model.fit()


@pytest.mark.parametrize("sampling", [None, "1"])
def test_a_few_patients_with_many_visits_may_go_unreviewed(cohort, sampling):
    few = cohort["y"].isna() & (cohort.index < 25)
    patients = cohort.assign(patient=cohort.index, heavy=1 * few)
    visits = patients.loc[patients.index.repeat(np.where(few, 30, 3))].reset_index(drop=True)

    def review(**options):
        formula = "y ~ x1 + heavy"
        return SurrogateLogit.from_formula(formula, visits, "flag", **options)._review

    assert review(sampling=sampling).unreachable == "heavy is true"
    assert review(sampling=sampling, groups="patient").unreachable is None


def test_sites_as_clusters_do_not_excuse_an_unreviewed_group(truth, rng):
    rows = (rng.random(8000) < 0.05) & (truth.x[:, 1] == 0)
    model = truth.model(rows, groups=np.arange(8000) % 25, sampling=np.ones(8000))
    assert model._review.unreachable == "x1 is true"


def test_lost_charts_lower_the_known_probabilities(truth, rng):
    prob = np.where(truth.flag, 0.3, 0.05)
    rows = rng.random(8000) < prob * np.where(truth.flag, 0.9, 0.6)
    model = truth.model(rows, sampling_prob=prob)
    assert_allclose(model._review.prob, shares(rows, truth.flag), rtol=1e-4)


def test_a_loss_too_small_to_detect_is_allowed_for(truth, rng):
    prob, rows = np.full(8000, 0.025), np.isin(np.arange(8000), truth.random(rng, 180))
    review = truth.model(rows, sampling_prob=prob)._review
    assert_allclose(review.prob, shares(rows, truth.flag))
    assert not review.picking.lost


def test_a_loss_that_depends_on_a_covariate_is_found(truth, rng):
    exposed = truth.x[:, 1]
    rows = rng.random(8000) < 0.2 * np.where(exposed, 0.3, 1)
    review = truth.model(rows, sampling_prob=np.full(8000, 0.2))._review
    assert review.picking.added == ["x1"]
    assert (rows / review.prob) @ exposed == pytest.approx(exposed.sum(), rel=0.05)


def test_certain_rows_that_came_back_stay_certain(truth, rng):
    prob = np.where(truth.x[:, 2] > 2, 1, 0.1)
    rows = rng.random(8000) < np.where(prob == 1, 1, 0.07)
    assert np.all(truth.model(rows, sampling_prob=prob)._review.prob[prob == 1] == 1)


def test_known_probabilities_do_not_excuse_a_flagged_only_review(truth, rng):
    prob = np.where(truth.flag, 0.3, 0.01)
    model = truth.model(rng.random(8000) < prob * truth.flag, sampling_prob=prob)
    with pytest.raises(ValueError, match=r"surrogate is false.*sensitivity=0\.8"):
        model.fit()


def test_an_unlucky_draw_of_whole_clusters_is_not_a_wrong_design(truth):
    sites = np.arange(8000) % 400
    options = {"sampling_prob": np.full(8000, 0.1)}
    with pytest.raises(ValueError, match="selected="):
        truth.model(sites < 25, **options)
    assert truth.model(sites < 25, groups=sites, **options)._review.prob.mean() == pytest.approx(
        25 / 400
    )


@pytest.mark.filterwarnings("error")
def test_an_outcome_without_blanks_warns_unless_that_is_declared(truth):
    everyone = np.ones(8000, bool)
    with pytest.warns(FullReviewWarning, match="not reviewed.*selected=") as caught:
        truth.model(everyone).fit()
    assert caught[0].filename == __file__
    truth.model(everyone, selected=np.ones(8000)).fit()
    truth.model(everyone, sampling_prob=np.ones(8000)).fit()
