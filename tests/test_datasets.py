import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_less
from scipy.special import logit

from statsmodels_surrogate.datasets import NHANES_TERMS, load_nhanes, simulate, simulate_drug_study
from statsmodels_surrogate.exceptions import InputError

GOLD = ["obese", "high_hba1c", "bmi"]


@pytest.fixture(scope="module")
def nhanes():
    return load_nhanes()


def test_nhanes_has_its_gold_standards_on_every_adult(nhanes):
    assert isinstance(nhanes.index, pd.RangeIndex)
    assert nhanes.high_hba1c.isin([0, 1]).all()
    assert nhanes.bmi.between(12, 90).all()
    assert_allclose(nhanes.obese, nhanes.bmi >= 30)
    assert nhanes.bmi.corr(nhanes.bmi_self_report) > 0.9
    assert nhanes.age.between(20, 80).all()


def test_nhanes_documents_every_column_and_its_terms(nhanes):
    assert [name for name in nhanes if f"``{name}``" not in load_nhanes.__doc__] == []
    assert "statistical reporting and analysis" in NHANES_TERMS


def test_nhanes_holds_no_refusal_codes(nhanes):
    numbers = nhanes.select_dtypes("number")
    assert numbers.max().max() < 500
    assert not ((numbers > 0) & (numbers < 0.01)).any(axis=None)
    assert nhanes.sedentary_hours.max() <= 24
    assert nhanes.bmi_self_report.dropna().between(12, 90).all()
    assert nhanes.says_obese.isna().equals(nhanes.bmi_self_report.isna())


def test_nhanes_text_is_categorical_and_loses_no_level(nhanes):
    text = nhanes.select_dtypes(exclude="number")
    assert nhanes.race.cat.categories[0] == "White"
    for _, column in text.items():
        assert set(column.dropna()) == set(column.cat.categories)
        assert column.isna().mean() < 0.005


@pytest.mark.parametrize(
    ("first", "second", "sign"),
    [
        ("says_obese", "obese", 1),
        ("says_diabetes", "high_hba1c", 1),
        ("takes_insulin", "high_hba1c", 1),
        ("female", "hdl", 1),
        ("female", "veteran", -1),
        ("female", "smoker", -1),
        ("age", "insured", 1),
        ("age", "arthritis", 1),
        ("age", "hard_of_hearing", 1),
        ("age", "vigorous_recreation", -1),
        ("obese", "trouble_walking", 1),
    ],
)
def test_nhanes_is_coded_in_the_direction_of_its_names(nhanes, first, second, sign):
    assert sign * nhanes[first].corr(nhanes[second]) > 0.1


def test_nhanes_review_hides_only_the_gold_standards(nhanes):
    data = load_nhanes(reviewed=300, seed=1)
    read = data.obese.notna()
    assert read.sum() == 300
    assert data.loc[~read, GOLD].isna().all(axis=None)
    assert_allclose(data.loc[read, GOLD], nhanes.loc[read, GOLD])
    assert data.drop(columns=GOLD).equals(nhanes.drop(columns=GOLD))
    assert load_nhanes(400, seed=1).obese[read].notna().all()
    assert not load_nhanes(300, seed=2).obese.notna().equals(read)


@pytest.mark.parametrize("reviewed", [-1, 10**6, 0.1, "300", True])
def test_nhanes_rejects_a_bad_review_size(reviewed):
    with pytest.raises(InputError, match="reviewed must be None or a whole number"):
        load_nhanes(reviewed)


def test_simulation_layout():
    study = simulate(500, 7, 40, seed=0)
    names = [f"x{j}" for j in range(1, 8)]
    assert list(study.data) == ["y", "flag", *names]
    assert list(study.params.index) == ["Intercept", *names]
    assert list(study.params.index[study.params != 0]) == names[:5]
    read = study.data.y.dropna()
    assert len(read) == 40
    assert_allclose(read, study.outcome[read.index])


def test_seed_fixes_the_cohort_whatever_the_review_size():
    small, large = simulate(500, 3, 40, seed=0).data, simulate(500, 3, 80, seed=0).data
    assert small.drop(columns="y").equals(large.drop(columns="y"))
    assert large.y[small.y.notna()].notna().all()
    assert not small.equals(simulate(500, 3, 40, seed=1).data)


def test_simulation_follows_its_design():
    design = {"sensitivity": 0.7, "specificity": 0.9, "differential": 0.5, "rho": 0.6}
    study = simulate(100_000, 7, effects=[1, -0.5], intercept=-1, beta6=0.3, seed=0, **design)
    x = study.data.filter(like="x")
    assert_allclose(study.params, [-1, 1, -0.5, 0, 0, 0, 0.3, 0])
    assert_allclose(x.cov(), 0.6 ** abs(np.arange(7) - np.arange(7)[:, None]), atol=0.02)
    outcome = sm.Logit(study.outcome, sm.add_constant(x)).fit(disp=0)
    assert_allclose(outcome.params, study.params, atol=0.04)
    drivers = np.column_stack([study.outcome, 1 - study.outcome, x.x6])
    flag = sm.Logit(study.data.flag, drivers).fit(disp=0)
    assert_allclose(flag.params, [logit(0.7), logit(0.1), 0.5], atol=0.04)


def test_default_effects_have_the_stated_variance():
    effects = [simulate(1, 5, 0, seed=seed).params.iloc[1:] for seed in range(300)]
    assert np.var(effects) == pytest.approx(5**-0.5, rel=0.12)


def test_a_perfect_flag_is_the_outcome():
    study = simulate(500, 2, sensitivity=1, specificity=1, seed=0)
    assert_allclose(study.data.flag, study.outcome)


def test_rare_codes():
    data = simulate(100_000, 8, rare_codes=True, seed=0).data
    assert data.x3.nunique() == len(data)
    assert data.loc[:, "x4":].isin([0, 1]).all(axis=None)
    assert_allclose(data.loc[:, "x4":].mean(), np.geomspace(0.3, 0.01, 5), rtol=0.1)


def test_beta6_fills_a_gap_in_longer_effects():
    params = simulate(100, 8, effects=[1, 0, 0, 0, 0, 0, 2], beta6=3).params
    assert params[params != 0].to_dict() == {"x1": 1, "x6": 3, "x7": 2}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"nobs": 1e4}, "nobs must be a whole number"),
        ({"covariates": 0}, "covariates must be a whole number of at least 1"),
        ({"nobs": 50}, "cannot exceed nobs"),
        ({"sensitivity": 80}, "sensitivity must be between 0 and 1"),
        ({"rho": -2}, "rho must be between"),
        ({"intercept": np.nan}, "intercept must be a finite number"),
        ({"covariates": 5, "beta6": 1}, "beta6 acts on x6"),
        ({"covariates": 5, "differential": 1}, "differential acts on x6"),
        ({"effects": [1] * 6, "beta6": 1}, "both set the coefficient of x6"),
        ({"covariates": 2, "effects": [1, 2, 3]}, "effects has 3 values"),
        ({"effects": ["a"]}, "effects must be a list of finite numbers"),
        ({"effects": 1.0}, "effects must be a list of finite numbers"),
        ({"survival": "no"}, "survival must be True or False"),
        ({"lag": 1}, "need survival=True"),
        ({"survival": True, "lag": -1}, "lag must be at least 0"),
        ({"survival": True, "dropout": -1}, "dropout must be at least 0"),
        ({"survival": True, "follow_up": 0}, "follow_up must be above 0"),
        ({"survival": True, "specificity": 0}, "specificity must be above 0"),
    ],
)
def test_simulate_rejects_bad_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        simulate(**arguments)


def test_a_seed_gives_the_cohort_that_it_always_has():
    data = simulate(1000, 7, 50, differential=0.5, seed=0).data
    assert [data.y.sum(), data.flag.sum(), sum(data.y.dropna().index)] == [21, 469, 24844]


def assert_recovers(fit, truth):
    assert_array_less(abs(fit.params - np.asarray(truth)), 3.5 * fit.bse)


def test_survival_layout():
    study = simulate(500, 3, 40, survival=True, follow_up=2, seed=0)
    assert list(study.data) == ["time", "y", "flag", "flag_time", "x1", "x2", "x3"]
    assert list(study.params.index) == ["x1", "x2", "x3"]
    read = study.data.y.notna()
    assert read.sum() == 40
    assert study.data.time.equals(study.time.where(read))
    assert study.data.y.equals(study.outcome.where(read))
    assert 0 < study.time.min() < study.time.max() == study.data.flag_time.max() == 2
    neither = (study.outcome == 0) & (study.data.flag == 0)
    assert_allclose(study.time[neither], study.data.flag_time[neither])


def test_survival_params_are_log_hazard_ratios():
    study = simulate(4000, 6, effects=[1, -0.5], beta6=0.3, survival=True, seed=0)
    fit = sm.PHReg(study.time, study.data.filter(like="x"), status=study.outcome).fit()
    assert_recovers(fit, study.params)


def test_survival_risk_and_dropout_are_as_stated():
    study = simulate(100_000, 1, effects=[0], intercept=-1, dropout=0.2, survival=True, seed=0)
    rate = study.outcome.sum() / study.time.sum()
    assert logit(1 - np.exp(-5 * rate)) == pytest.approx(-1, abs=0.03)
    left = (study.outcome == 0) & (study.time < 5)
    assert left.sum() / study.time.sum() == pytest.approx(0.2, rel=0.02)


def test_true_codes_lag_the_event_or_miss_it():
    design = {"effects": [0], "sensitivity": 0.7, "specificity": 1, "dropout": 0, "lag": 0.2}
    study = simulate(100_000, 1, survival=True, seed=0, **design)
    flagged = study.data.flag == 1
    assert study.outcome[flagged].all()
    early = study.time < 3
    assert flagged[early].mean() == pytest.approx(0.7, abs=0.01)
    delay = (study.data.flag_time - study.time)[early & flagged]
    assert delay.min() > 0
    assert delay.mean() == pytest.approx(0.2, rel=0.03)


def test_false_codes_come_at_a_rate_that_x6_sets():
    design = {"sensitivity": 0, "specificity": 0.7, "differential": 0.5}
    data = simulate(20_000, 6, survival=True, seed=0, **design).data
    fit = smf.glm("flag ~ x6", data, family=sm.families.Poisson(), exposure=data.flag_time).fit()
    assert_recovers(fit, [np.log(-np.log(0.7) / 5), 0.5])


def test_a_perfect_code_has_the_true_time():
    study = simulate(500, 2, sensitivity=1, specificity=1, survival=True, lag=0, seed=0)
    assert_allclose(study.data.flag, study.outcome)
    assert_allclose(study.data.flag_time, study.time)


@pytest.fixture(scope="module")
def drug_study():
    return simulate_drug_study(100_000, missing_egfr=0.3, seed=0)


def test_drug_study_hides_only_strokes_and_egfr(drug_study):
    data, complete = drug_study.data, drug_study.complete
    assert [name for name in data if f"``{name}``" not in simulate_drug_study.__doc__] == []
    assert complete.notna().all(axis=None)
    assert data.isna().sum().loc[lambda n: n > 0].to_dict() == {"egfr": 30_000, "stroke": 99_500}
    pd.testing.assert_frame_equal(data.fillna(complete), complete, check_dtype=False)
    assert data.groupby("code").stroke.count().tolist() == [250, 250]
    assert data.patient_id.is_unique
    assert data.drug.mean() == 0.3
    assert data.groupby("drug").dose.agg(["min", "max"]).to_numpy().tolist() == [[0, 0], [5, 35]]
    assert drug_study.outcome.equals(complete.stroke)


@pytest.mark.parametrize("dose_response", [True, False])
def test_drug_study_follows_its_formula(dose_response):
    study = simulate_drug_study(50_000, effect=0.8, dose_response=dose_response, seed=1)
    fit = smf.logit(study.formula, study.complete).fit(disp=0)
    assert list(fit.params.index) == list(study.params.index)
    assert_recovers(fit, study.params)
    assert study.params["I(dose - 20 * drug)"] == 0.04 * dose_response
    risk = study.risk_treated.where(study.data.drug == 1, study.risk_untreated)
    assert_allclose(fit.model.predict(study.params), risk)
    # Both risks are known for everyone, and the dose does not depend on who is treated.
    log_odds_ratio = logit(study.risk_treated) - logit(study.risk_untreated)
    assert_allclose(log_odds_ratio.groupby(study.data.drug).mean(), 0.8, atol=0.01)


def test_confounding_and_false_codes_each_inflate_the_harm(drug_study):
    def drug_effect(formula):
        return smf.logit(formula, drug_study.complete).fit(disp=0).params["drug"]

    assert drug_effect("stroke ~ drug + age + diabetes + egfr") == pytest.approx(0.4, abs=0.07)
    assert drug_effect("stroke ~ drug") > 0.65
    assert drug_effect("code ~ drug + age + diabetes + egfr") > 0.55


def test_drug_study_code_is_as_accurate_as_stated(drug_study):
    fit = smf.logit("code ~ stroke * drug", drug_study.complete).fit(disp=0)
    assert_recovers(fit, [logit(0.03), logit(0.85) - logit(0.03), 1, -1])


def test_egfr_is_missing_at_random(drug_study):
    data = drug_study.complete.assign(blank=drug_study.data.egfr.isna().astype(int))
    z = smf.logit("blank ~ age + diabetes + drug + egfr + stroke", data).fit(disp=0).tvalues
    assert (z[["age", "diabetes", "drug"]] < -10).all()
    assert (z[["egfr", "stroke"]].abs() < 3).all()


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(st.integers(1, 200), st.floats(0, 1), st.none() | st.floats(0, 1), st.floats(0, 1))
def test_any_review_leaves_the_cohort_as_it_is(nobs, fraction, flagged_share, missing):
    reviewed = round(fraction * nobs)
    options = {"flagged_share": flagged_share, "missing_egfr": missing}
    study = simulate_drug_study(nobs, reviewed, seed=0, **options)
    assert study.complete.equals(simulate_drug_study(nobs, 0, seed=0).complete)
    read = study.data.stroke.notna()
    assert read.sum() == reviewed
    strata = study.data.code * (flagged_share is not None)
    assert_allclose(study.sampling_prob, read.groupby(strata).transform("mean"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"nobs": 100}, "cannot exceed nobs"),
        ({"reviewed": 0.1}, "reviewed must be a whole number"),
        ({"effect": np.inf}, "effect must be a finite number"),
        ({"differential": "1"}, "differential must be a finite number"),
        ({"dose_response": 0.5}, "dose_response must be True or False"),
        *[
            ({name: 30}, f"{name} must be between 0 and 1")
            for name in ["treated", "missing_egfr", "sensitivity", "specificity", "flagged_share"]
        ],
    ],
)
def test_drug_study_rejects_bad_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        simulate_drug_study(**arguments)
