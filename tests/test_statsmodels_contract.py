"""The model and its results behave as statsmodels' users and tools expect."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula
import statsmodels.formula.api as smf
from scipy import stats
from statsmodels.base.model import LikelihoodModel, LikelihoodModelResults
from statsmodels.iolib.summary2 import summary_col
from statsmodels.tools.numdiff import approx_fprime

from statsmodels_surrogate import SurrogateGLM, SurrogateLogit, datasets
from statsmodels_surrogate.exceptions import FullReviewWarning

from .inputs import assert_same_fit, both_ways, by_formula, refused


@pytest.fixture(params=[1, 1e9])
def fitted(cohort, request):
    """In ordinary units, and in wildly different ones."""
    data = cohort.assign(x1=cohort["x1"] * request.param, x2=cohort["x2"] / request.param)
    return by_formula(data, ["x1", "x2", "site"]).fit()


def test_the_classes(results):
    assert isinstance(results, LikelihoodModelResults)
    assert isinstance(results.model, LikelihoodModel)
    assert results.model.endog_names == "y"
    assert results.model.exog_names == list(results.params.index)
    assert (results.df_model, results.k_constant, results.use_t) == (5, 1, False)


def test_score_and_hessian_are_derivatives(results):
    model, at = results.model, results.params.to_numpy() + 0.1
    gradient = approx_fprime(at, model.loglike, centered=True)
    np.testing.assert_allclose(model.score(at), gradient, rtol=1e-5)
    np.testing.assert_allclose(
        model.hessian(at), approx_fprime(at, model.score, centered=True), atol=1e-4
    )
    with refused("6 values"):
        model.loglike([0, 0])


@both_ways
def test_with_every_row_reviewed_it_is_logit(build):
    data = datasets.simulate(1000, 2, 1000, seed=0).data
    model, logit = build(data), smf.logit("y ~ x1 + x2", data)
    at = np.array([0.3, -0.2, 0.5])
    for method in "loglike", "score", "hessian":
        np.testing.assert_allclose(getattr(model, method)(at), getattr(logit, method)(at))
    np.testing.assert_allclose(model.fit().params, logit.fit(disp=False).params, rtol=1e-6)


def test_estimates_tests_and_intervals_agree(fitted):
    z, identity = fitted.tvalues, np.eye(len(fitted.params))
    np.testing.assert_allclose(np.diag(fitted.cov_params()), fitted.bse**2)
    np.testing.assert_allclose(z[-2:], (fitted.params / fitted.bse)[-2:])  # normal covariates
    np.testing.assert_allclose(fitted.pvalues, 2 * stats.norm.sf(abs(z)))
    limits, wald = fitted.conf_int(0.1), stats.norm.interval(0.9, fitted.params, fitted.bse)
    np.testing.assert_allclose(limits[-2:], np.column_stack(wald)[-2:])
    np.testing.assert_allclose(fitted.summary_frame(0.1)[["ci_lower", "ci_upper"]], limits)
    each = fitted.t_test(identity)
    np.testing.assert_allclose(each.pvalue, fitted.pvalues)
    np.testing.assert_allclose(each.conf_int(0.1), limits)
    for name in fitted.params.index:
        assert fitted.wald_test(f"{name} = 0").statistic == pytest.approx(z[name] ** 2)


def test_a_joint_test_does_not_depend_on_units(fitted):
    names = ["x1", "x2"]
    z, bse = fitted.tvalues[names], fitted.bse[names]
    expected = z @ np.linalg.solve(fitted.cov_params(column=names) / np.outer(bse, bse), z)
    for hypothesis in "x1 = 0, x2 = 0", names, np.eye(5)[3:], np.eye(5)[[3, 4, 4]]:
        test = fitted.wald_test(hypothesis)
        assert (test.statistic, test.df_denom) == (pytest.approx(expected, rel=0.01), 2)
        assert test.pvalue == pytest.approx(stats.chi2.sf(test.statistic, 2), rel=1e-6, abs=0)
    assert "chi2" in str(test)


def test_hypotheses_with_a_right_side(results):
    z = (results.params["x1"] - 0.5) / results.bse["x1"]
    assert results.t_test("x1 = 0.5").tvalue.item() == pytest.approx(z)
    assert results.wald_test("x1 = 0.5").statistic == pytest.approx(z**2)
    assert results.wald_test((np.eye(6)[[3]], [0.5])).statistic == pytest.approx(z**2)


def test_hypotheses_that_cannot_be_tested(results):
    for hypothesis in "x1 = 0, x1 = 1", np.zeros(6):
        with refused("contradict each other, or constrain nothing"):
            results.wald_test(hypothesis)
    assert results.wald_test("x1 = 1, 2 * x1 = 2").df_denom == 1


def test_labelled_params_are_matched_by_name(results):
    assert results.model.loglike(results.params[::-1]) == results.model.loglike(results.params)


def test_terms_are_tested_whole(fitted):
    tests = fitted.wald_test_terms(combine_terms=["x"], extra_constraints=[("mine", "x1 = 0")])
    table = tests.table
    assert list(table.index) == ["Intercept", "site", "x1", "x2", "x", "mine"]
    assert list(table["df_constraint"]) == [1, 2, 1, 1, 2, 1]
    for term, rows in ("site", [1, 2]), ("x", [3, 4]), ("mine", [3]):
        assert table["pvalue"][term] == pytest.approx(fitted.wald_test(np.eye(5)[rows]).pvalue)
    assert list(fitted.wald_test_terms(skip_single=True).table.index) == ["site"]
    assert "P>chi2" in str(tests)


@pytest.mark.parametrize("term", ["site", "C(site, Sum)", "0 + site"])
def test_pairwise_differences_are_those_of_the_linear_predictor(cohort, term):
    results = by_formula(cohort, [term, "x1"]).fit()
    frame = results.t_test_pairwise("site", alpha=0.1).result_frame
    assert list(frame.index) == ["north-east", "west-east", "west-north"]
    new = {"site": ["east", "north", "west"], "x1": 0}
    east, north, west = results.model.predict(results.params, new, "linear", transform=True)
    np.testing.assert_allclose(frame["coef"], [north - east, west - east, west - north], atol=0.05)
    upper = frame["coef"] + stats.norm.ppf(0.95) * frame["std err"]
    np.testing.assert_allclose(frame["Conf. Int. Upp."], upper)
    with refused("'x1' is not a categorical term"):
        results.t_test_pairwise("x1")


def test_parts_of_the_covariance(results):
    cov = results.cov_params()
    assert results.cov_params(column="x1") == results.cov_params(column=3) == cov.loc["x1", "x1"]
    pd.testing.assert_frame_equal(results.cov_params(column="site"), cov.iloc[1:3, 1:3])
    np.testing.assert_allclose(results.cov_params(np.eye(6)[:2]), cov.iloc[:2, :2])


def test_editing_what_is_returned_leaves_the_results_alone(results):
    before = results.summary_frame()
    cov = results.cov_params()
    cov.iloc[:] = 0
    np.testing.assert_allclose(results.t_test(np.eye(6)).sd, before["std_err"])


def test_arrays_in_give_arrays_out(cohort):
    results = SurrogateLogit(*(cohort[c].to_numpy() for c in ("y", ["x1", "x2"], "flag"))).fit()
    values = results.params, results.bse, results.pvalues, results.conf_int(), results.cov_params()
    assert {type(v) for v in values} == {np.ndarray}
    assert list(results.wald_test_terms().table.index) == ["x1", "x2"]


def test_summary_col_beside_a_logit(cohort, results):
    logit = smf.logit("flag ~ x1 + x2", cohort).fit(disp=False)
    table = summary_col([logit, results], stars=True, info_dict={"N": lambda r: f"{r.nobs:.0f}"})
    cells = table.tables[0]
    assert cells.loc["x1", "y"] == f"{results.params['x1']:.4f}***"
    assert cells.loc["N"].tolist() == ["3000", "3000"]


@pytest.mark.parametrize("name", ["llf", "llnull", "llr", "llr_pvalue", "aic", "bic", "prsquared"])
def test_likelihood_statistics_say_why_they_are_undefined(results, name):
    with refused(name, "pseudo-likelihood", "wald_test", error=NotImplementedError):
        getattr(results, name)


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("resid_pearson", "wald_test_terms"),
        ("resid", "wald_test_terms"),
        ("pred_table", "surrogate_accuracy"),
        ("get_influence", "review_summary"),
        ("compare_lr_test", "wald_test"),
        ("null_deviance", "wald_test"),
        ("fit_regularized", "predict_params"),
    ],
)
def test_habitual_members_say_what_to_use(results, name, advice):
    owner = results.model if name.startswith("fit") else results
    with refused(name, advice, error=NotImplementedError):
        getattr(owner, name)
    assert not hasattr(owner, name)


def test_a_misspelt_member_is_an_ordinary_error(results):
    with pytest.raises(AttributeError, match="no attribute 'parms'"):
        _ = results.parms


def test_fitted_values_mean_what_they_do_in_statsmodels(cohort):
    cohort = cohort.assign(y=cohort["y"].fillna(1.0 * (cohort["x2"] > 0)))
    formula, family = "y ~ x1 + site", sm.families.Binomial()
    with pytest.warns(FullReviewWarning):
        logit = SurrogateLogit.from_formula(formula, cohort, "x2").fit()
    with pytest.warns(FullReviewWarning):
        glm = SurrogateGLM.from_formula(formula, cohort, "x2", family=family).fit()
    for ours, theirs in [
        (logit.fittedvalues, smf.logit(formula, cohort).fit(disp=False).fittedvalues),
        (glm.fittedvalues, smf.glm(formula, cohort, family=family).fit().fittedvalues),
    ]:
        pd.testing.assert_series_equal(ours, theirs, atol=1e-4)
    assert logit.mle_retvals["converged"]


def test_summary2_has_statsmodels_frame_and_keeps_names_as_text(cohort):
    cohort = cohort.assign(site=cohort["site"].astype(str) + "<b>")
    results = by_formula(cohort, ["x1", "site"]).fit()
    summary = results.summary2(alpha=0.1)
    theirs = smf.logit("y ~ x1 + site", cohort).fit(disp=False).summary2(alpha=0.1).tables[1]
    assert list(summary.tables[1]) == list(theirs)
    np.testing.assert_allclose(summary.tables[1].iloc[:, -2:], results.conf_int(0.1))
    assert "<b>" in str(summary)
    assert "<b>" not in summary._repr_html_()


def test_f_tests_say_why_they_are_undefined(results):
    with refused("degrees of freedom", "wald_test", error=NotImplementedError):
        results.f_test("x1 = 0")
    with refused("degrees of freedom", error=NotImplementedError):
        results.wald_test("x1 = 0", use_f=True)


def test_every_inherited_member_has_been_vetted(results):
    """A member that a new statsmodels adds must be looked at before it is listed here."""

    def inherited(instance):
        ours = (c for c in type(instance).__mro__ if "surrogate" in c.__module__)
        return {n for n in dir(type(instance)) if n[0] != "_"} - {n for c in ours for n in vars(c)}

    assert inherited(results) <= {"initialize", "load", "normalized_cov_params", "use_t"}
    assert inherited(results.model) <= {"endog_names", "exog_names", "information", "initialize"}
    with pytest.raises(NotImplementedError):
        results.model.information(results.params)


def test_the_formulaic_engine_changes_nothing(cohort, monkeypatch):
    terms = ["C(site, Treatment('west'))", "bs(x1, df=3)"]
    expected = by_formula(cohort, terms)
    test = expected.fit().wald_test(np.eye(6)[1:3])
    monkeypatch.setattr(statsmodels.formula.options, "formula_engine", "formulaic")
    assert_same_fit(model := by_formula(cohort, terms), expected)
    results, names = model.fit(), model.exog_names
    assert results.wald_test(f"{names[1]} = 0, {names[2]} = 0").pvalue == test.pvalue
    assert results.t_test(f"{names[3]} = 0").pvalue == pytest.approx(results.pvalues.iloc[3])
    assert results.wald_test_terms().table["pvalue"].iloc[1] == pytest.approx(test.pvalue)
    assert len(results.t_test_pairwise("site").result_frame) == 3
