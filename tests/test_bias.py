"""bias_analysis, against literal refits and against known truth."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from statsmodels_surrogate import SurrogateGLM, SurrogateLogit, SurrogatePHReg, datasets
from statsmodels_surrogate.exceptions import DataRemovedError, InputError

from . import cohorts

FAMILIES = [sm.families.Binomial(), sm.families.Poisson(), sm.families.Gaussian()]
NUMBERS = ["coef", "std_err", "pvalue", "ci_lower", "ci_upper"]
ROWS = 4000


def population(seed, effect=0.7, rows=ROWS):
    rng = np.random.default_rng(seed)
    truth = cohorts.exposure(rng, 0.4, effect, misfire=0.5, rows=rows, others=2, intercept=-1.8)
    return rng, truth, truth.x[:, 1] == 1


def glm(truth, y, family=FAMILIES[0], **options):
    return SurrogateGLM(y, truth.x, truth.flag, family=family, **options).fit(disp=0)


def numbers(fit, term=1):
    return fit.summary_frame().iloc[term][NUMBERS].to_numpy(float)


def at(analysis, scenario, value):
    return analysis.summary_frame().loc[(scenario, value), NUMBERS].to_numpy(float)


def flagged_only(seed=0, **design):
    rng, truth, exposed = population(seed, **design)
    return truth, exposed, truth.seen(rng.choice(np.flatnonzero(truth.flag), 300, replace=False))


def unanswered(seed=0, lost=0.2, **design):
    """Charts requested by flag. ``lost`` is the chance of no verdict, for all rows or for each."""
    rng, truth, exposed = population(seed, **design)
    prob = np.where(truth.flag == 1, 0.25, 0.08)
    asked = rng.random(len(prob)) < prob
    gone = asked & (rng.random(len(prob)) < (lost(truth) if callable(lost) else lost))
    return (
        truth,
        exposed,
        gone,
        truth.seen(asked & ~gone),
        {"selected": asked, "sampling_prob": prob},
    )


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: type(family).__name__)
def test_each_sensitivity_is_a_refit(family):
    truth, exposed, y = flagged_only()
    fit = glm(truth, y, family, sensitivity=0.8)
    analysis = fit.bias_analysis(1, [0.7, 1])
    assert_allclose(at(analysis, "exposed", 0.8), numbers(fit))
    for scenario, group in {"overall": True, "exposed": exposed, "unexposed": ~exposed}.items():
        for value in 0.7, 1:
            each = np.where(group, value, np.full(ROWS, 0.8))
            refit = glm(truth, y, family, sensitivity=each)
            assert_allclose(at(analysis, scenario, value), numbers(refit), rtol=1e-4)


def test_a_crude_risk_ratio_moves_as_the_ratio_of_the_sensitivities():
    truth, _, y = flagged_only()
    crude = replace(truth, x=truth.x[:, :2])
    fit = glm(crude, y, sm.families.Poisson(), sensitivity=0.8)
    frame = fit.bias_analysis(1).summary_frame()
    expected = np.exp(fit.params[1]) * frame["unexposed"] / frame["exposed"]
    assert_allclose(frame["risk_ratio"], expected, rtol=5e-3)


def test_a_refit_at_the_tipping_point_just_reaches_no_effect():
    truth, exposed, y = flagged_only(effect=0.5)
    analysis = glm(truth, y, sensitivity=0.8).bias_analysis(1, alpha=0.1)
    assert set(analysis.tipping_points["crossing"]) >= {"ci_lower", "coef"}
    assert analysis.tipping_point["crossing"] == "ci_lower"
    for _, point in analysis.tipping_points.iterrows():
        each = np.where(exposed, point["exposed"], point["unexposed"])
        refit = glm(truth, y, sensitivity=each).summary_frame(0.1)
        assert refit[point["crossing"]].iloc[1] == pytest.approx(0, abs=0.005)


def test_the_true_sensitivities_remove_the_bias():
    errors = []
    for seed in range(10):
        rng, truth, exposed = population(seed, effect=0, rows=10_000)
        missed = ~exposed & (truth.y == 1) & (rng.random(10_000) < 1 - 0.6 / 0.85)
        truth = replace(truth, flag=truth.flag * ~missed)
        y = truth.seen(rng.choice(np.flatnonzero(truth.flag), 500, replace=False))
        analysis = glm(truth, y, sensitivity=0.85).bias_analysis(1, 0.6)
        errors.append([at(analysis, "unexposed", value)[0] for value in (0.85, 0.6)])
    assumed, corrected = np.mean(errors, axis=0)
    assert assumed > 0.3
    assert abs(corrected) < 0.08


def test_sensitivities_by_row_keep_their_ratios_and_impossible_ones_are_left_out():
    truth, exposed, y = flagged_only()
    each = np.where(truth.x[:, 2] > 0, 0.9, 0.7)
    analysis = glm(truth, y, sensitivity=each).bias_analysis(1, [0, 0.1, 0.6])
    scale = 0.6 / each[exposed & (truth.flag == 1)].mean()
    refit = glm(truth, y, sensitivity=each * np.where(exposed, scale, 1))
    assert_allclose(at(analysis, "exposed", 0.6), numbers(refit), rtol=1e-4)
    assert len(analysis.summary_frame().loc["exposed"]) == 2
    assert "left out" in str(analysis)


@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: type(family).__name__)
def test_none_and_all_are_refits_with_the_verdicts_filled_in(family):
    truth, exposed, gone, y, design = unanswered()
    fit = glm(truth, y, family, **design)
    analysis = fit.bias_analysis(1, [0, 1])
    frame = analysis.summary_frame()
    assert_allclose(frame.loc[frame["is_assumed"], NUMBERS], [numbers(fit)] * 4)
    fills = {
        ("overall", 0): 0,
        ("overall", 1): 1,
        ("opposite", 0): ~exposed,
        ("opposite", 1): exposed,
    }
    for row, fill in fills.items():
        refit = glm(truth, np.where(gone, fill, y), family, **design)
        assert_allclose(at(analysis, *row), numbers(refit), rtol=1e-6)
    # A refit estimates the others' chance of a verdict afresh, so it agrees only roughly.
    refit = glm(truth, np.where(gone & exposed, 1, y), family, **design)
    assert at(analysis, "exposed", 1)[0] == pytest.approx(refit.params[1], abs=refit.bse[1] / 2)


def test_a_share_between_is_the_average_of_refits_with_verdicts_drawn_at_random():
    truth, exposed, gone, y, design = unanswered(1)
    fit = glm(truth, y, **design)
    row = fit.bias_analysis(1, 0.75).summary_frame().loc["opposite"]
    share = (0.75 - row.index[0]) / (1 - row.index[0])
    rng, refits = np.random.default_rng(0), []
    for _ in range(25):
        as_assumed = rng.random(ROWS) < fit.model._fit.nuisance.imputation.mean
        drawn = np.where(rng.random(ROWS) < share, exposed, as_assumed)
        refits.append(numbers(glm(truth, np.where(gone, drawn, y), **design)))
    coef, se = np.mean(refits, axis=0)[:2]
    assert row.loc[0.75, "coef"] == pytest.approx(coef, abs=0.08)
    assert row.loc[0.75, "std_err"] == pytest.approx(se, rel=0.15)


@settings(max_examples=6)
@given(st.integers(0, 10**6), st.sampled_from(FAMILIES))
def test_the_path_is_continuous_and_rises_with_the_exposed_cases(seed, family):
    truth, _, _, y, design = unanswered(seed)
    fit = glm(truth, y, family, **design)
    assumed = fit.bias_analysis(1, 1).summary_frame().loc["exposed"].index[0]
    values = [0, 1e-4, assumed - 1e-4, assumed + 1e-4, 1 - 1e-4, 1]
    path = fit.bias_analysis(1, values).summary_frame().loc["exposed"]
    steps = np.diff(path[["coef", "ci_lower", "ci_upper"]], axis=0)
    assert_allclose(steps[[0, 2, 3, 5]], 0, atol=2e-3)
    assert np.all(steps[[1, 4], 0] > 0)


def test_the_true_share_of_cases_removes_the_bias():
    def lost(truth):
        return np.where(truth.x[:, 1] * truth.y == 1, 0.6, 0.15)

    rows = []
    for seed in range(12):
        truth, exposed, gone, y, design = unanswered(seed, lost, rows=8000)
        who = gone & exposed
        share = round(np.average(truth.y[who], weights=1 / design["sampling_prob"][who]), 3)
        fit = glm(truth, y, **design)
        rows.append([fit.params[1], at(fit.bias_analysis(1, share), "exposed", share)[0]])
    assumed, corrected = np.mean(rows, axis=0) - 0.7
    assert assumed < -0.25
    assert abs(corrected) < 0.1


def test_cox_needs_the_time_of_a_chart_without_a_verdict():
    study = datasets.simulate(3000, 2, 400, effects=[0.5], intercept=-2.5, survival=True, seed=0)
    data = study.data.assign(asked=study.data["y"].notna(), known=study.time)
    gone = data["asked"] & (data.index % 6 == 0)

    def cox(formula, fill, **options):
        filled = data.assign(y=data["y"].mask(gone, fill))
        filled["time"] = filled["time"].where(filled["y"].notna())
        options |= {"status": "y", "selected": "asked"}
        return SurrogatePHReg.from_formula(formula, filled, "flag", **options).fit(disp=0)

    analysis = cox("known ~ x1 + x2", np.nan).bias_analysis("x1", [0, 0.999, 1])
    for fill in 0, 1:
        refit = numbers(cox("known ~ x1 + x2", fill), 0)
        assert_allclose(at(analysis, "overall", fill), refit, rtol=1e-6)
    assert_allclose(at(analysis, "overall", 0.999), refit, atol=2e-3)
    with pytest.raises(InputError, match="lacks its time"):
        cox("time ~ x1 + x2", np.nan, surrogate_time="flag_time").bias_analysis("x1")


def test_a_fit_with_both_assumptions_varies_either():
    truth, _, y = flagged_only()
    asked = ~np.isnan(y)
    gone = asked & (np.arange(ROWS) % 5 == 0)
    fit = glm(truth, np.where(gone, np.nan, y), sensitivity=0.8, selected=asked)
    assert "Sensitivity" in str(fit.bias_analysis(1, 1))
    refit = glm(truth, np.where(gone, 0, y), sensitivity=0.8)
    assert_allclose(
        at(fit.bias_analysis(1, 0, vary="verdicts"), "overall", 0), numbers(refit), 1e-6
    )


@pytest.fixture
def gaps(cohort):
    cohort["asked"] = cohort["y"].notna()
    cohort["y"] = cohort["y"].mask(cohort.index % 5 == 0)
    cohort["lost"] = cohort["asked"] & cohort["y"].isna()
    formula = "y ~ x1 + x2 + site + exposed"
    return SurrogateLogit.from_formula(formula, cohort, "flag", selected="asked").fit()


def test_the_summary_and_the_plot_give_the_tipping_point(gaps):
    analysis = pickle.loads(pickle.dumps(gaps.bias_analysis("x2")))
    point, text = analysis.tipping_point, str(analysis)
    assert "x2 > " in text
    assert "comes to include" in text
    assert f"{point['exposed']:.1%} (exposed)" in " ".join(text.split())
    assert max(map(len, text.splitlines())) <= 80
    ax = Figure().subplots()
    analysis.plot(ax=ax)
    assert f"{point['value']:.0%}" in [label.get_text() for label in ax.texts]
    with pytest.raises(InputError, match="scenario must be"):
        analysis.plot("worst")


def test_a_group_without_such_charts_leaves_one_scenario(gaps):
    analysis = gaps.bias_analysis("x1", [0.4, 0.5], exposed="lost")
    assert list(analysis.summary_frame().index.unique("scenario")) == ["overall"]
    assert analysis.tipping_point is None
    assert "No tipping point: the interval excludes" in str(analysis)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"term": "site"}, r"one coefficient.*site\[T.north\]"),
        ({"term": "Intercept"}, "exposed="),
        ({"values": [50, 80]}, "from 0 to 1"),
        ({"values": "all"}, "from 0 to 1"),
        ({"values": []}, "from 0 to 1"),
        ({"exposed": np.ones(3000)}, "false on others"),
        ({"vary": "sensitivity"}, "assumes no sensitivity"),
        ({"vary": "both"}, "must be one of"),
        ({"alpha": 5}, "alpha must be"),
    ],
)
def test_bad_requests_are_explained(gaps, arguments, message):
    with pytest.raises(InputError, match=message):
        gaps.bias_analysis(**{"term": "x1"} | arguments)


def test_without_an_assumption_a_yes_no_outcome_or_rows_it_refuses(results, gaps):
    with pytest.raises(InputError, match=r"nothing to vary.*selected=.*sensitivity="):
        results.bias_analysis("x1")
    truth, _, _, y, design = unanswered()
    with pytest.raises(InputError, match="yes/no outcome"):
        glm(truth, y + truth.x[:, 3] ** 3, FAMILIES[2], **design).bias_analysis(1)
    gaps.remove_data()
    with pytest.raises(DataRemovedError):
        gaps.bias_analysis("x1")


def test_an_indeterminate_verdict_points_here(cohort):
    cohort["y"] = cohort["y"].map({0: "no", 1: "yes"}).mask(cohort.index < 9, "indeterminate")
    cohort["time"] = 1 + cohort["x2"].abs()
    advice = r"means not reviewed.*selected=.*bias_analysis"
    with pytest.raises(InputError, match=advice):
        SurrogateLogit.from_formula("y ~ x1", cohort, "flag")
    with pytest.raises(InputError, match=advice):
        SurrogatePHReg.from_formula("time ~ x1", cohort, "flag", status="y")
