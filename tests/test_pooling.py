import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit, logit

from statsmodels_surrogate import (
    PooledResults,
    SurrogateGLM,
    SurrogateLogit,
    SurrogatePHReg,
    datasets,
    pool,
)
from statsmodels_surrogate._inference.curves import LEVELS, Curves
from statsmodels_surrogate._inference.pooling import pooled_curves
from statsmodels_surrogate.exceptions import DataRemovedError, InputError

from .studies.pooling import completed

DATA = datasets.simulate_drug_study(3000, 400, missing_egfr=0.4, seed=5).data
SETS = completed(DATA, 4, np.random.default_rng(0))
FORMULA = "stroke ~ drug * female + egfr + smoking"


def fit(data, formula=FORMULA, **options):
    return SurrogateLogit.from_formula(formula, data, "code", **options).fit()


@pytest.fixture(scope="module")
def fits():
    return [fit(data) for data in SETS]


def rubin(estimates, variances, alpha=0.05):
    """The estimate, its limits, the degrees of freedom and the FMI, as in the textbooks."""
    m, mean, within = len(estimates), np.mean(estimates, axis=0), np.mean(variances, axis=0)
    r = (1 + 1 / m) * np.var(estimates, axis=0, ddof=1) / within
    df = (m - 1) * (1 + 1 / r) ** 2
    arm = stats.t.isf(alpha / 2, df) * np.sqrt(within * (1 + r))
    return mean, np.array([mean - arm, mean + arm]).T, df, (r + 2 / (df + 3)) / (r + 1)


@given(st.integers(2, 30), st.floats(0.01, 10), st.sampled_from([0.01, 0.05, 0.1]), st.integers(0))
def test_wald_curves_give_rubins_interval(m, spread, alpha, seed):
    rng = np.random.default_rng(seed)
    estimates, se = rng.normal(0, spread, (m, 3)), rng.uniform(0.5, 2, (m, 3))
    curves = pooled_curves(list(map(Curves.wald, estimates, se, strict=True)))
    limits = rubin(estimates, se**2, alpha)[1]
    np.testing.assert_allclose(curves.limits(alpha), limits, atol=1e-6)
    np.testing.assert_allclose(curves.pvalues(limits[:, 0]), alpha, rtol=1e-5)


def test_lopsided_and_open_arms_survive():
    wald = Curves.wald(np.zeros(2), np.ones(2))
    skewed = replace(wald, below=3 * wald.below)
    opened = replace(skewed, above=np.where([[False], [True]] & (LEVELS > 0), np.inf, wald.above))
    limits = pooled_curves([skewed.plus(-0.1), opened, skewed.plus(0.1)]).limits(0.05)
    np.testing.assert_allclose(limits, [[-5.88, 1.97], [-5.88, np.inf]], atol=0.01)


def test_copies_of_one_fit_pool_to_it(fits):
    pooled = pool([fits[0]] * 3)
    columns = list(fits[0].summary_frame())[:9]
    pd.testing.assert_frame_equal(pooled.summary_frame()[columns], fits[0].summary_frame()[columns])
    assert (pooled.frac_miss_info == 0).all()
    for call in [
        lambda r: r.wald_test_terms().table,
        lambda r: r.cov_params(),
        lambda r: r.standardize("drug", by="female").summary_frame(),
        lambda r: r.standardize("drug", by="female").interaction,
        lambda r: r.get_margeff().summary_frame(),
        lambda r: r.predict(SETS[0][:5]).to_frame(),
        lambda r: r.summary_frame(adjust="fdr_guided")[["pvalue_adjusted", "weight"]],
    ]:
        pd.testing.assert_frame_equal(call(pooled), call(fits[0]))


@pytest.mark.filterwarnings("ignore::statsmodels_surrogate.exceptions.FullReviewWarning")
def test_full_reviews_follow_rubins_rules():
    truth = datasets.simulate_drug_study(3000, 400, seed=5).outcome
    fits = [fit(data.assign(stroke=truth)) for data in SETS]
    pooled = pool(fits)
    mean, limits, df, fmi = rubin([f.params for f in fits], [f.bse**2 for f in fits])
    np.testing.assert_allclose(pooled.params, mean)
    np.testing.assert_allclose(pooled.conf_int(), limits, atol=1e-7)
    np.testing.assert_allclose(pooled.df_pooled, df)
    np.testing.assert_allclose(pooled.summary_frame().fmi, fmi)
    assert pooled.frac_miss_info.idxmax() in ("egfr", "Intercept")

    tests = [f.t_test("drug + 50 * egfr") for f in fits]
    limits = rubin([t.effect for t in tests], [t.sd**2 for t in tests])[1]
    np.testing.assert_allclose(pooled.t_test("drug + 50 * egfr").conf_int(), limits)

    risks = [f.standardize("egfr", [40, 90]).summary_frame().loc[("risk", 40)][:3] for f in fits]
    middle, lower, upper = logit(np.array(risks)).T
    mean, limits, *_ = rubin(middle, ((upper - lower) / 2 / stats.norm.isf(0.025)) ** 2)
    found = pooled.standardize("egfr", [40, 90]).summary_frame().loc[("risk", 40)][:3]
    np.testing.assert_allclose(found, expit([mean, *limits]))


def test_the_summaries_say_that_they_are_pooled(fits):
    pooled = pool(fits)
    assert "FMI" in pooled.summary(exponentiate=True).as_text()
    for shown in pooled.summary(), pooled.table(), pooled.standardize("egfr"):
        assert "imputed 4 times" in " ".join(str(shown).split())


def test_saving_with_and_without_the_rows(fits):
    pooled = pool(fits)
    expected = pooled.summary().as_text()
    risks = pooled.standardize("drug").summary_frame()
    for remove_data in False, True:
        file = io.BytesIO()
        pooled.save(file, remove_data)
        loaded = PooledResults.load(io.BytesIO(file.getvalue()))
        assert loaded.summary().as_text() == expected
        if not remove_data:
            pd.testing.assert_frame_equal(loaded.standardize("drug").summary_frame(), risks)
    assert len(file.getvalue()) < 60_000
    with pytest.raises(DataRemovedError):
        loaded.standardize("drug")
    assert len(fits[0].predict()) == len(DATA)
    pd.testing.assert_frame_equal(pool(loaded.results_list).conf_int(), pooled.conf_int())


def test_cox_fits_pool():
    def cox(data, **options):
        formula = "years ~ drug + egfr"
        return SurrogatePHReg.from_formula(formula, data, "code", status="stroke", **options)

    fits = [cox(data).fit() for data in SETS]
    pooled = pool(fits)
    np.testing.assert_allclose(pooled.params, np.mean([f.params for f in fits], axis=0))
    assert "HR" in pooled.summary(exponentiate=True).as_text()
    assert pooled.wald_test("drug = 0, egfr = 0").df_denom == 2
    risks = pool(fits[:2]).standardize("drug", time=4)
    each = [f.standardize("drug", time=4).summary_frame().estimate["risk", 1] for f in fits[:2]]
    assert min(each) < risks.summary_frame().estimate["risk", 1] < max(each)
    np.testing.assert_allclose(
        risks.incidence_frame().loc[(1, 4)], risks.summary_frame().loc[("risk", 1)][:3]
    )
    with pytest.raises(InputError, match="event times differ"):
        pool([fits[0], cox(SETS[1].assign(years=DATA.years + 1)).fit()])
    for name, values in {"strata": "female", "entry": DATA.years / 2}.items():
        with pytest.raises(InputError, match=f"only one has {name}="):
            pool([fits[0], cox(SETS[1], **{name: values}).fit()])


FIRST = DATA.stroke.first_valid_index()


@pytest.mark.parametrize(
    "other, message",
    [
        (lambda d: fit(d.assign(stroke=d.stroke.mask(d.index == FIRST))), "reviewed rows differ"),
        (lambda d: fit(d[::-1]), "reviewed rows differ"),
        (
            lambda d: fit(d.assign(stroke=d.stroke.mask(d.index == FIRST, 1 - d.stroke))),
            "outcomes differ",
        ),
        (lambda d: fit(DATA), "3,000 and 1,800 rows"),
        (lambda d: fit(d, FORMULA + " + age"), r"columns differ \('age'\)"),
        (lambda d: fit(d, weights="years"), "only one has weights="),
        (
            lambda d: SurrogateGLM.from_formula(
                FORMULA, d, "code", family=sm.families.Poisson()
            ).fit(),
            "'odds ratio' and 'risk ratio'",
        ),
        (lambda d: SurrogateLogit.from_formula(FORMULA, d, "code"), r"model.fit\(\)"),
    ],
)
def test_fits_that_differ_are_refused(fits, other, message):
    with pytest.raises(InputError, match=message):
        pool([fits[0], other(SETS[1])])


def test_one_fit_is_refused(fits):
    for given_, message in [(fits[0], "a list"), (fits[:1], "at least 2"), ([], "at least 2")]:
        with pytest.raises(InputError, match=message):
            pool(given_)


@pytest.mark.parametrize(
    "term",
    [
        "bs(egfr, df=4)",
        "cr(egfr, df=3, constraints='center')",
        "center(egfr)",
        "I(egfr / egfr.std())",
    ],
)
def test_what_is_learnt_from_imputed_values_is_refused(term):
    with pytest.raises(InputError, match="Write them as numbers"):
        pool([fit(data, f"stroke ~ {term}") for data in SETS[:2]])


@pytest.mark.parametrize(
    "term",
    [
        "bs(egfr, knots=[60, 90], degree=1, lower_bound=-50, upper_bound=200)",
        "bs(age, df=4) + center(years) + np.sqrt(abs(egfr))",
        "pd.cut(egfr, [-50, 60, 90, 200])",
    ],
)
def test_fixed_knots_and_complete_variables_pool(term):
    fits = [fit(data, f"stroke ~ {term}") for data in SETS[:2]]
    assert pool(fits).params.index.equals(fits[0].params.index)
