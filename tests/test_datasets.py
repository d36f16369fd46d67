import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.special import logit

from statsmodels_surrogate.datasets import NHANES_TERMS, load_nhanes, simulate

GOLD = ["obese", "high_hba1c"]


@pytest.fixture(scope="module")
def nhanes():
    return load_nhanes()


def test_nhanes_has_both_gold_standards_on_every_adult(nhanes):
    assert isinstance(nhanes.index, pd.RangeIndex)
    assert nhanes[GOLD].isin([0, 1]).all(axis=None)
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
    assert read.equals(data.high_hba1c.notna())
    assert_allclose(data.loc[read, GOLD], nhanes.loc[read, GOLD])
    assert data.drop(columns=GOLD).equals(nhanes.drop(columns=GOLD))
    assert load_nhanes(400, seed=1).obese[read].notna().all()
    assert not load_nhanes(300, seed=2).obese.notna().equals(read)


@pytest.mark.parametrize("reviewed", [-1, 10**6, 0.1, "300", True])
def test_nhanes_rejects_a_bad_review_size(reviewed):
    with pytest.raises(ValueError, match="reviewed must be None or a whole number"):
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
    ],
)
def test_simulate_rejects_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        simulate(**arguments)
