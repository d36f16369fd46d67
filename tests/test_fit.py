"""The default fit, against closed forms, Logit, a literal version and simulated error rates."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier

from statsmodels_surrogate import SurrogateLogit, _progress

from . import cohorts, literal

seeds = st.integers(0, 2**32 - 1)


@given(seeds, st.booleans())
def test_a_full_review_gives_logit(seed, constant):
    truth = cohorts.exposure(np.random.default_rng(seed), 0.3, 0.5, rows=1500, intercept=-1)
    x = truth.x if constant else truth.x[:, 1:]
    ours, theirs = SurrogateLogit(truth.y, x, truth.flag).fit(), sm.Logit(truth.y, x).fit(disp=0)
    assert_allclose(ours.params, theirs.params, atol=1e-8)
    assert_allclose(ours.bse, theirs.bse, rtol=0.15)
    assert_allclose(ours.predict(), theirs.predict(), atol=1e-8)


@given(seeds)
def test_one_step_matches_the_literal_formulas(seed):
    rng = np.random.default_rng(seed)
    truth = cohorts.exposure(rng, None, 0.3, rows=2000, intercept=-1)
    prob = np.where(truth.flag == 1, 0.3, 0.1)
    model = truth.model(rng.random(2000) < prob, sampling_prob=prob)
    fit, imputation = model._fit, model._fit.nuisance.imputation
    params, variance = literal.one_step(model.endog, truth.x, fit.nuisance.prob, imputation.mean)
    moves = imputation.noise @ fit.pilot.inverse / truth.x.std(axis=0).clip(1e-9)
    sd = truth.x.std(axis=0)[1:]
    assert_allclose((fit.pilot.coef + fit.step)[1:] / sd, params, atol=2e-3)
    assert_allclose(
        model.fit()._curves.se[1:] ** 2,
        variance + 0.8 * (moves[:, 1:] ** 2).sum(axis=0),
        rtol=5e-3,
    )


def test_an_intercept_alone_gives_the_stratified_prevalence():
    rng = np.random.default_rng(0)
    truth = cohorts.exposure(rng, 0.3, intercept=-1.5)
    outcome = truth.seen(truth.by_flag(rng, 800))
    shares = np.array([1 - truth.flag.mean(), truth.flag.mean()])
    risks = np.array([np.nanmean(outcome[truth.flag == s]) for s in (0, 1)])
    prevalence = shares @ risks
    variance = shares**2 @ (risks * (1 - risks)) / 400 + shares @ (risks - prevalence) ** 2 / 8000
    fit = SurrogateLogit(outcome, np.ones(8000), truth.flag).fit()
    assert fit.params[0] == pytest.approx(logit(prevalence), abs=0.003)
    assert fit.bse[0] == pytest.approx(variance**0.5 / (prevalence * (1 - prevalence)), rel=0.03)


@given(seeds, st.sampled_from([None, 0.04, 0.3]), st.booleans())
def test_row_order_column_order_and_units_do_not_matter(seed, share, count):
    rng = np.random.default_rng(seed)
    truth = cohorts.exposure(rng, share, misfire=1.5, rows=3000, intercept=-1.5)
    y = truth.seen(truth.random(rng, 250))
    s = rng.poisson(1 + 5 * truth.flag) if count else truth.flag
    rows, columns = rng.permutation(3000), rng.permutation(9)
    x = truth.x * np.r_[1, 10 ** rng.uniform(-5, 5, 8)]
    x[:, 2:] += 50 * x[:, 2:].std(axis=0)
    before = SurrogateLogit(y, truth.x, s).fit().tvalues
    after = SurrogateLogit(y[rows], x[rows][:, columns], s[rows]).fit().tvalues
    assert_allclose(after[np.argsort(columns)][1:], before[1:], atol=0.02)


@pytest.mark.parametrize(
    ("design", "by_flag"),
    [
        ({"share": None, "misfire": 1.0}, False),
        ({"share": None, "misfire": 1.0}, True),
        ({"share": 0.05, "misfire": 2.5}, False),
        ({"share": 0.05, "effect": -1.0, "misfire": 2.0}, False),
    ],
)
def test_intervals_cover_where_the_flag_misleads(design, by_flag):
    rng, covers, naive = np.random.default_rng(1), [], []
    for _ in range(120):
        truth = cohorts.exposure(rng, rows=3000, others=3, **design)
        rows = truth.by_flag(rng, 300) if by_flag else truth.random(rng, 300)
        covers.append(truth.judge(truth.model(rows).fit())["covers"])
        naive.append(truth.judge(sm.Logit(truth.flag, truth.x).fit(disp=0))["covers"])
    assert np.mean(covers) > 0.89
    assert np.mean(naive) < 0.1


def test_more_covariates_than_charts_keeps_the_level():
    rng, z = np.random.default_rng(2), []
    for _ in range(15):
        truth = cohorts.talk(rng, nobs=2000, covariates=150)
        z.append(truth.model(truth.random(rng, 100)).fit().tvalues[6:])
    assert 0.02 < np.mean(np.abs(z) > 1.96) < 0.065


@pytest.mark.filterwarnings("ignore:.*deprecated in version 1.10:FutureWarning")
def test_predictions_beat_a_lasso_on_the_charts():
    rng, ours, theirs = np.random.default_rng(3), [], []
    for _ in range(6):
        truth = cohorts.talk(rng, nobs=6000, covariates=150)
        rows, old, new = rng.choice(4000, 100, replace=False), slice(4000), slice(4000, None)
        fit = SurrogateLogit(truth.seen(rows)[old], truth.x[old], truth.flag[old]).fit()
        lasso = LogisticRegression(l1_ratio=1, solver="liblinear", random_state=0)
        search = GridSearchCV(lasso, {"C": np.geomspace(0.03, 3, 6)}, scoring="neg_log_loss")
        search.fit(truth.x[rows], truth.y[rows])
        ours.append(log_loss(truth.y[new], fit.predict(truth.x[new], shrunk=True)))
        theirs.append(log_loss(truth.y[new], search.predict_proba(truth.x[new])))
    assert np.mean(ours) < np.mean(theirs)


@pytest.fixture
def study():
    rng = np.random.default_rng(4)
    truth = cohorts.exposure(rng, None, 0.4, rows=4000, intercept=-1)
    return truth, truth.random(rng, 300), rng


def test_useless_surrogates_cost_little(study):
    truth, rows, rng = study
    base = truth.model(rows).fit()
    for extra in truth.flag, rng.standard_normal((4000, 30)):
        fit = truth.model(rows, np.column_stack([truth.flag, extra])).fit()
        assert np.mean(fit.bse / base.bse) < 1.1


def test_weak_proxies_add_up(study):
    truth, rows, rng = study
    proxies = rng.standard_normal((4000, 30)) + 0.5 * truth.y[:, None]
    assert (
        np.mean(truth.model(rows, proxies).fit().bse / truth.model(rows, proxies[:, 0]).fit().bse)
        < 0.8
    )


def test_a_score_counts_only_through_its_ranks(study):
    truth, rows, rng = study
    score = rng.standard_normal(4000) + 2 * truth.y
    fits = [truth.model(rows, s).fit() for s in (score, np.exp(5 * score))]
    assert_allclose(fits[0].params, fits[1].params)


def test_an_imputer_finds_what_a_linear_model_cannot(study):
    truth, rows, rng = study
    folded = (2 * truth.y + rng.random(4000)) * rng.choice([-1, 1], 4000)
    tree = DecisionTreeClassifier(max_depth=3, random_state=0)
    helped = truth.model(rows, folded, imputer=tree).fit()
    assert np.mean(helped.bse / truth.model(rows, folded).fit().bse) < 0.6
    assert np.all(np.abs(helped.params - truth.beta) < 4 * helped.bse)
    assert not hasattr(tree, "tree_")


def test_an_overfitting_imputer_buys_no_false_precision(study):
    truth, rows, _ = study
    fit = truth.model(rows, imputer=DecisionTreeClassifier(random_state=0)).fit()
    assert 0.95 < np.mean(fit.bse / truth.model(rows).fit().bse) < 1.15


def test_repeating_every_row_within_groups_changes_little(study):
    truth, rows, _ = study
    once, thrice = truth.model(rows).fit(), np.repeat(np.arange(4000), 3)
    data = truth.seen(rows)[thrice], truth.x[thrice], truth.flag[thrice]
    assert_allclose(SurrogateLogit(*data, groups=thrice).fit().bse, once.bse, rtol=0.1)
    assert np.mean(SurrogateLogit(*data).fit().bse / once.bse) < 0.75


def test_a_full_review_with_groups_gives_the_clustered_sandwich():
    truth, groups = cohorts.clustered(np.random.default_rng(5))
    theirs = sm.Logit(truth.y, truth.x).fit(disp=0, cov_type="cluster", cov_kwds={"groups": groups})
    assert_allclose(truth.model(slice(None), groups=groups).fit().bse, theirs.bse, rtol=0.02)


def test_the_progress_bar_waits_and_can_be_silenced(study, capsys, monkeypatch):
    truth, rows, _ = study
    monkeypatch.setattr(_progress, "DELAY", 1e6)
    truth.model(rows).fit()
    monkeypatch.setattr(_progress, "DELAY", 0)
    truth.model(rows).fit(disp=0)
    assert capsys.readouterr().err == ""
    truth.model(rows).fit()
    assert "%|" in capsys.readouterr().err
