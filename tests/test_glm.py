"""Ratios, rates, differences and weights, against statsmodels' GLM and simulated truth."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import LinearRegression

from statsmodels_surrogate import SurrogateGLM, SurrogateLogit

from .inputs import refused

BINOMIAL, POISSON, GAUSSIAN = sm.families.Binomial(), sm.families.Poisson(), sm.families.Gaussian()


def study(seed, rows=3000, charts=300, share=0.3):
    """Each kind of outcome, with a surrogate that errs more on the drug."""
    rng = np.random.default_rng(seed)
    drug, x = 1 * (rng.random(rows) < share), rng.uniform(-1.5, 1.5, rows)
    data = pd.DataFrame({"drug": drug, "x": x, "years": rng.uniform(0.5, 4, rows)})
    data["w"] = rng.gamma(4, 50, rows)
    data["event"] = 1.0 * (rng.random(rows) < np.exp(-1.8 + 0.4 * drug + 0.3 * x))
    false = rng.random(rows) < 0.04 + 0.1 * drug
    data["event_s"] = 1 * np.where(data["event"] == 1, rng.random(rows) < 0.85, false)
    data["count"] = rng.poisson(data["years"] * np.exp(-1 + 0.4 * drug + 0.3 * x))
    data["count_s"] = rng.binomial(data["count"], 0.8) + rng.poisson(0.1 + 0.4 * drug)
    data["cost"] = np.exp(7 + 0.4 * drug + 0.3 * x) * rng.gamma(3, 1 / 3, rows)
    data["cost_s"] = data["cost"] * rng.lognormal(0.3 * drug, 0.3, rows)
    data["level"] = 25 + 0.4 * drug + 0.3 * x + rng.normal(0, 3, rows)
    data["level_s"] = 0.9 * data["level"] + drug + rng.normal(0, 1, rows)
    return data.assign(seen=rng.permutation(rows) < charts)


def fit(data, outcome, family, **options):
    data = data.assign(y=data[outcome].where(data["seen"]))
    return SurrogateGLM.from_formula(
        "y ~ drug + x", data, f"{outcome}_s", family=family, **options
    ).fit()


KINDS = [
    ("event", BINOMIAL, {}, "odds_ratio"),
    ("event", POISSON, {}, "risk_ratio"),
    ("event", POISSON, {"exposure": "years"}, "rate_ratio"),
    ("event", GAUSSIAN, {}, "Risk Difference"),
    ("count", POISSON, {"exposure": "years"}, "rate_ratio"),
    ("count", GAUSSIAN, {"offset": "years"}, "Mean Difference"),
    ("cost", POISSON, {}, "mean_ratio"),
    ("level", GAUSSIAN, {}, "Mean Difference"),
]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("outcome", "family", "options", "effect"), KINDS)
def test_a_full_review_gives_the_robust_glm(outcome, family, options, effect, weighted):
    data = study(0, charts=3000)
    ours = fit(data, outcome, family, **options, weights="w" if weighted else None)
    columns = {argument: data[column] for argument, column in options.items()}
    columns |= {"var_weights": data["w"]} if weighted else {}
    theirs = smf.glm(f"{outcome} ~ drug + x", data, family=family, **columns).fit(cov_type="HC0")
    assert_allclose(ours.params, theirs.params, atol=1e-7)
    assert_allclose(ours.cov_params(), theirs.cov_params(), rtol=1e-4, atol=1e-10)
    assert_allclose(ours.conf_int(), theirs.conf_int(), atol=1e-5)
    assert_allclose(ours.predict(), theirs.fittedvalues, rtol=1e-6, atol=1e-7)
    assert_allclose(ours.predict(data[:5]), theirs.predict(data[:5]), rtol=1e-6, atol=1e-7)
    assert effect in ours.summary_frame() or effect.lower() in str(ours.summary()).lower()


@pytest.mark.parametrize("share", [0.3, 0.04])
@pytest.mark.parametrize(
    ("outcome", "family", "options"),
    [
        ("event", POISSON, {"weights": "w"}),
        ("count", POISSON, {"exposure": "years"}),
        ("cost", POISSON, {}),
        ("level", GAUSSIAN, {}),
    ],
)
def test_intervals_cover_the_true_effect(outcome, family, options, share):
    fits = [fit(study(s, 1500, 250, share), outcome, family, **options) for s in range(60)]
    lower, upper = np.array([f.conf_int().loc["drug"] for f in fits]).T
    assert np.mean((lower < 0.4) & (upper > 0.4)) >= 0.8
    estimates = [f.params["drug"] for f in fits]
    assert abs(np.mean(estimates) - 0.4) < 0.55 * np.std(estimates)


@pytest.mark.parametrize(("outcome", "family"), [("cost", POISSON), ("level", GAUSSIAN)])
def test_a_good_surrogate_beats_the_charts_alone(outcome, family):
    frame = fit(study(1), outcome, family).compare().summary_frame()
    assert (frame["augmented", "std_err"] < 0.75 * frame["charts", "std_err"]).all()
    naive = smf.glm(f"{outcome}_s ~ drug + x", study(1), family=family).fit(cov_type="HC0")
    assert_allclose(frame["surrogate", "coef"], naive.params, atol=1e-4)
    assert_allclose(frame["surrogate", "std_err"], naive.bse, rtol=1e-3)


@settings(max_examples=8)
@given(st.integers(0, 10**6), st.floats(-6, 6))
def test_units_of_the_outcome_weights_and_time_do_not_matter(seed, power):
    data, unit = study(seed, share=0.08), 10**power
    scaled = data.assign(**{name: data[name] * unit for name in ("cost", "level", "w", "years")})
    for outcome, family, options in [
        ("cost", POISSON, {"weights": "w"}),
        ("level", GAUSSIAN, {}),
        ("count", POISSON, {"exposure": "years"}),
    ]:
        before, after = (fit(d, outcome, family, **options).tvalues for d in (data, scaled))
        assert_allclose(after[1:], before[1:], atol=0.03, rtol=2e-3)


def test_arrays_sparse_matrices_and_regressors_agree_with_the_formula():
    data = study(2)
    expected = fit(data, "count", POISSON, exposure="years", weights="w")
    x = sm.add_constant(data[["drug", "x"]]).to_numpy()
    sides = {"family": POISSON, "exposure": data["years"], "weights": data["w"]}
    for exog in x, sparse.csr_array(x):
        model = SurrogateGLM(data["count"].where(data["seen"]), exog, data["count_s"], **sides)
        assert_allclose(model.fit().conf_int(), expected.conf_int(), atol=1e-6)
    helped = fit(data, "count", POISSON, exposure="years", weights="w", imputer=LinearRegression())
    assert_allclose(helped.bse, expected.bse, rtol=0.15)


@pytest.mark.parametrize(
    ("argument", "value", "cause"),
    [("weights", -1, "0 or more"), ("weights", np.nan, "no value"), ("exposure", 0, "above 0")],
)
def test_impossible_weights_and_follow_up_name_their_column(argument, value, cause):
    data = study(3)
    data.loc[7, "years"] = value
    with refused(argument, "'years'", cause):
        fit(data, "count", POISSON, **{argument: "years"})


@pytest.mark.parametrize("family", [POISSON, GAUSSIAN])
@pytest.mark.parametrize("code", [-9, 999])
def test_a_code_for_not_reviewed_is_not_an_amount(family, code):
    data = study(3)
    with refused("'y'", "not reviewed", str(code)):
        fit(data.assign(count=data["count"].where(data["seen"], code), seen=True), "count", family)


def test_other_links_and_statsmodels_arguments_name_what_to_use():
    data = study(3)
    with refused("log link", "Poisson()"):
        fit(data, "event", sm.families.Binomial(sm.families.links.Log()))
    with refused("identity link", "Gaussian()"):
        fit(data, "event", sm.families.Binomial(sm.families.links.Identity()))
    with refused("NegativeBinomial", "Poisson()"):
        fit(data, "count", sm.families.NegativeBinomial(alpha=1))
    for name in "freq_weights", "var_weights":
        with refused(name, "weights="):
            fit(data, "count", POISSON, **{name: data["w"]})
    with refused("exposure", "Poisson()"):
        SurrogateLogit.from_formula("event ~ x", data, "event_s", exposure="drug")
    with refused("SurrogateGLM"):
        SurrogateLogit.from_formula("event ~ x", data, "event_s", family=POISSON)


def test_an_undecided_verdict_gets_the_same_advice_under_any_family():
    data = study(3)
    data["event"] = (
        data["event"].map({1: "yes", 0: "no"}).mask(data.index % 9 == 0, "indeterminate")
    )
    with refused("indeterminate", "selected="):
        fit(data, "event", POISSON)
