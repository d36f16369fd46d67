"""plan_review, its worksheet, and the allowances in a plan."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from statsmodels_surrogate import SurrogateLogit, SurrogatePHReg, datasets
from statsmodels_surrogate._analyses.allocation import draw

from . import cohorts


@pytest.fixture(scope="module")
def pilot():
    rng = np.random.default_rng(0)
    truth = cohorts.exposure(rng, 0.08, 0.5, rows=3000, intercept=-1.5)
    first = truth.random(rng, 200)
    return truth, first, truth.model(first).fit()


@given(st.integers(1, 2800), st.integers(0, 10**6), st.sampled_from([None, "x1", ["x1", "x2"]]))
def test_a_plan_has_exactly_n_new_rows(pilot, n, seed, terms):
    _, first, fit = pilot
    plan = fit.plan_review(n, terms, seed=seed)
    assert len(plan.selected.difference(first)) == len(plan.selected) == n
    assert np.all((plan.prob >= fit.model._review.prob - 1e-12) & (plan.prob <= 1))
    assert plan.selected.equals(fit.plan_review(n, terms, seed=seed).selected)


def test_the_draw_has_the_stated_inclusion_probabilities():
    rng, wave = np.random.default_rng(1), np.array([0, 0.05, 0.15, 0.3, 0.6, 0.9, 1])
    counts = np.bincount(np.concatenate([draw(wave, 3, rng) for _ in range(4000)]))
    assert_allclose(counts / 4000, wave, atol=0.025)


def test_the_promised_gain_arrives(pilot):
    truth, first, fit = pilot
    plans = [fit.plan_review(300, "x1", seed=seed) for seed in range(10)]
    promised = plans[0].summary_frame().loc["x1"]
    models = [truth.model(np.r_[first, p.selected], sampling_prob=p.prob) for p in plans]
    assert np.mean([m.fit().bse[1] for m in models]) == pytest.approx(
        promised["se_planned"], rel=0.25
    )
    assert promised["efficiency"] > 2
    assert np.mean([(1 / p.prob[np.r_[first, p.selected]]).sum() for p in plans]) == pytest.approx(
        3000, rel=0.1
    )


def test_three_waves_through_saved_files():
    study = datasets.simulate(4000, 4, 0, effects=[0.8], intercept=-2, specificity=0.95, seed=2)
    labels = pd.Index([f"p{i}" for i in range(4000)], name="patient")
    data, truth = study.data.set_axis(labels), study.outcome.set_axis(labels)
    data.loc[labels[:40], "x2"] = np.nan
    model = SurrogateLogit.from_formula("y ~ x1 + x2", data, "flag")
    plan, asked = model.plan_review(200, sensitivity=0.8, specificity=0.9, seed=0), set()
    for wave in range(3):
        assert asked.isdisjoint(plan.selected)
        asked |= set(plan.selected)
        saved = pd.read_csv(io.StringIO(plan.to_frame().to_csv()), index_col="patient")
        answered = plan.selected[20:]
        data.loc[answered, "y"] = truth[answered]
        merged = data.sample(frac=1, random_state=wave).join(saved)
        sides = {"sampling_prob": "prob", "selected": "requested"}
        fit = SurrogateLogit.from_formula("y ~ x1 + x2", merged, "flag", **sides).fit()
        plan = fit.plan_review(200, "x1", seed=wave)
    assert (fit.nobs_reviewed, len(asked)) == (540, 600)
    assert asked.isdisjoint(labels[:40])
    assert abs(fit.params["x1"] - 0.8) < 3 * fit.bse["x1"]


def test_a_review_of_flagged_rows_only_is_rescued():
    rng = np.random.default_rng(3)
    truth = cohorts.exposure(rng, 0.3, 0.5)
    first = rng.choice(np.flatnonzero(truth.flag), 200, replace=False)
    plan = truth.model(first).plan_review(300, sensitivity=0.85, specificity=0.92, seed=0)
    assert (truth.flag[plan.selected] == 0).mean() > 0.7
    fit = truth.model(np.r_[first, plan.selected], sampling_prob=plan.prob).fit()
    assert np.all(np.abs(fit.params - truth.beta) < 3.5 * fit.bse)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: r.plan_review(2701), "1 to 2,700"),
        (lambda r: r.plan_review(10.5), "whole number"),
        (lambda r: r.plan_review(10, "x7"), "'x7' is not a term"),
        (lambda r: r.model.plan_review(9, sensitivity=0.9, specificity=0.3), "higher specificity"),
    ],
)
def test_bad_requests_are_explained(results, call, message):
    with pytest.raises(ValueError, match=message):
        call(results)


def test_repeated_labels_cannot_key_a_plan(cohort):
    fit = SurrogateLogit.from_formula("y ~ x1", cohort.set_axis(cohort.index // 2), "flag").fit()
    with pytest.raises(ValueError, match="reset_index"):
        fit.plan_review(10)


def test_a_plans_own_column_cannot_slip_in_through_the_dot(cohort, results):
    plan = results.plan_review(100, seed=0)
    cohort.loc[plan.selected, "y"] = cohort["flag"]
    merged = cohort.join(plan.to_frame())
    with pytest.raises(ValueError, match="'selected.*describes the review"):
        SurrogateLogit.from_formula(
            "y ~ .", merged, "flag", sampling_prob="prob", selected="requested"
        )


def _balanced(exposure, flagged=0.2):
    """An unreviewed cohort in which the flag is exactly independent of the exposure."""
    flag = np.tile(np.arange(100) < 100 * flagged, len(exposure))
    data = pd.DataFrame({"y": np.nan, "x": np.repeat(exposure, 100), "flag": flag})
    return data, SurrogateLogit.from_formula("y ~ x", data, "flag")


def test_no_row_falls_below_the_floor():
    """At x = 0 a chart says nothing about the slope, and Neyman would never read it."""
    data, model = _balanced(np.linspace(-2, 2, 41))
    prob = model.plan_review(200, "x", sensitivity=0.8, ppv=0.6).prob
    assert_allclose(prob[data["x"] == 0], 0.15 * prob.mean(), rtol=0.02)


def test_a_flag_assumed_perfect_is_still_doubted():
    data, model = _balanced(np.arange(40) % 2)
    prob = model.plan_review(100, "x", sensitivity=0.9, specificity=1).prob
    prevalence = 0.2 / 0.9
    risk = np.array([0.1 * prevalence / 0.8, 0.9 * prevalence / (0.9 * prevalence + 0.001 * 7 / 9)])
    v = risk * (1 - risk)
    doubted = np.sqrt(v + 0.25 * v @ [0.8, 0.2])
    by_flag = prob.groupby(data["flag"]).mean()
    assert by_flag[True] / by_flag[False] == pytest.approx(doubted[1] / doubted[0], rel=0.01)


def test_a_ppv_gives_the_plan_of_the_specificity_that_it_implies():
    _, model = _balanced(np.arange(40) % 4)
    # Of 100 rows 20 are flagged, 12 of them rightly; 15 are cases, so 8 of 85 are false flags.
    plans = [
        model.plan_review(100, sensitivity=0.8, seed=0, **second)
        for second in ({"ppv": 0.6}, {"specificity": 77 / 85})
    ]
    assert_allclose(plans[0].prob, plans[1].prob)
    assert "PPV 0.6" in str(plans[0])


@pytest.mark.parametrize(("dates", "more"), [({"surrogate_time": "flag_time"}, ["time"]), ({}, [])])
def test_the_worksheet_asks_for_the_time_if_the_model_takes_it_from_the_chart(dates, more):
    data = datasets.simulate(2000, 2, 300, survival=True, seed=1).data
    time = "time" if dates else "flag_time"
    model = SurrogatePHReg.from_formula(f"{time} ~ x1", data, "flag", status="y", **dates)
    sheet = model.fit().plan_review(50).worksheet()
    assert list(sheet) == ["order", "verdict", *more]
    assert sheet.iloc[:, 1:].isna().all(axis=None)


def test_the_worksheet_is_blind_shuffled_and_repeatable(results):
    plan = results.plan_review(200, "exposed", seed=3)
    sheet = plan.worksheet()
    assert list(sheet) == ["order", "verdict"]
    assert sheet["verdict"].isna().all()
    assert sheet.index.sort_values().equals(plan.selected)
    assert abs(np.corrcoef(sheet["order"], sheet.index)[0, 1]) < 0.2
    assert sheet.equals(results.plan_review(200, "exposed", seed=3).worksheet())


def test_charts_that_are_certain_to_be_picked_do_not_come_first(pilot):
    plan = pilot[2].plan_review(900, "x1", seed=0)
    certain = plan.prob[plan.worksheet().index].to_numpy() > 0.9999
    assert certain.mean() > 0.1
    assert certain[:450].mean() == pytest.approx(certain.mean(), abs=0.05)


@pytest.mark.parametrize("levels", [1, 2])
def test_a_worksheets_labels_stay_text_in_a_spreadsheet(cohort, levels):
    labels = [f"{'=+@-'[i % 4]}SUM(A{i})" for i in range(len(cohort))]
    index = pd.MultiIndex.from_arrays([labels] * levels, names=["=id", "visit"][:levels])
    cohort = cohort.set_axis(index if levels > 1 else index.get_level_values(0))
    plan = SurrogateLogit.from_formula("y ~ x1", cohort, "flag").fit().plan_review(40, seed=0)
    saved = pd.read_csv(io.StringIO(plan.worksheet().to_csv()), header=None).iloc[:, :levels]
    assert saved.iloc[0, 0] == "'=id"
    for _, column in saved[1:].items():
        assert set(column) == {f"'{label}" for label in plan.selected.get_level_values(0)}


def test_a_wave_cut_short_has_the_probabilities_that_the_manual_gives(pilot):
    truth, first, fit = pilot
    before, exposed, read = fit.model._review.prob, truth.x[:, 1] == 1, []
    for seed in range(40):
        plan = fit.plan_review(400, "x1", seed=seed)
        read.append(exposed[plan.worksheet().index[:100]].sum())
    prob = before + 100 / 400 * (plan.prob - before)
    in_wave = np.delete(((prob - before) / (1 - before) * exposed).to_numpy(), first)
    assert np.mean(read) == pytest.approx(in_wave.sum(), rel=0.05)
