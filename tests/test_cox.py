"""Cox's model against its peers, and against the formulas written out row by row."""

import pickle
import tracemalloc

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from statsmodels.duration.hazard_regression import PHReg

from statsmodels_surrogate import SurrogatePHReg
from statsmodels_surrogate._analyses.dates import date_agreement
from statsmodels_surrogate._equations import cox_bins
from statsmodels_surrogate._inference.contrasts import Contrasts
from statsmodels_surrogate._inference.influence import Rows

from .survival import Cohort

COLUMNS = ["drug", "x0", "x1"]
seeds = st.integers(0, 10**6)
designs = st.fixed_dictionaries({"sites": st.sampled_from([1, 4]), "late": st.booleans()})


def small(seed, rows=600, charts=120, **design):
    rng = np.random.default_rng(seed)
    cohort = Cohort.draw(rng, rows, 2, charts, **{"rate": 0.12} | design)
    cohort.data["w"] = rng.uniform(0.5, 2, rows)
    cohort.data["clinic"] = rng.integers(60, size=rows)
    return cohort


def in_full(cohort, **options):
    data = cohort.data.assign(time=cohort.data["true_time"], event=cohort.data["true_event"])
    return cohort.model(data, selected=np.ones(len(data)), **options).fit()


def answers(results):
    return np.column_stack([results.params, results.conf_int()])


def phreg(data, time, event):
    sides = {name: data[name] for name in ("entry", "strata") if name in data}
    return PHReg(data[time], data[COLUMNS], data[event], **sides).fit()


@settings(max_examples=8)
@given(seeds, designs, st.booleans())
def test_a_full_review_gives_phreg(seed, design, tied):
    cohort = small(seed, **design)
    if tied:  # entries then fall on the times of events, too
        times = cohort.data.filter(regex="time|entry")
        cohort.data[times.columns] = times.round(0)
    expected = phreg(cohort.data, "true_time", "true_event")
    assert_allclose(in_full(cohort).params, expected.params, atol=1e-5)


# lifelines is written for pandas 2.
with_lifelines = pytest.mark.filterwarnings("ignore::pandas.errors.Pandas4Warning:lifelines")


@with_lifelines
@pytest.mark.parametrize("clustered", [False, True])
def test_a_full_review_gives_the_robust_errors_of_lifelines(clustered):
    lifelines = pytest.importorskip("lifelines")
    cohort = small(1, rows=300, charts=40, sites=1 if clustered else 4)
    sides = {"cluster_col": "clinic"} if clustered else {"strata": "strata", "weights_col": "w"}
    data = cohort.data[["true_time", "true_event", *COLUMNS, *sides.values()]]
    peer = lifelines.CoxPHFitter().fit(data, "true_time", "true_event", robust=True, **sides)
    results = in_full(cohort, **{"groups": "clinic"} if clustered else {"weights": "w"})
    assert_allclose(results.params, peer.params_, atol=1e-5)
    ratio = results.bse / peer.standard_errors_
    # With clusters, all errors are raised alike, as a t distribution would raise them.
    assert_allclose(ratio, ratio.iloc[0] if clustered else 1, rtol=1e-4)
    assert 0.9999 < ratio.iloc[0] < 1.05


@with_lifelines
def test_late_entry_gives_the_estimates_of_lifelines():
    lifelines = pytest.importorskip("lifelines")
    cohort = small(2, rows=300, charts=40, late=True, sites=2)
    data = cohort.data[["true_time", "true_event", "entry", "strata", *COLUMNS]]
    peer = lifelines.CoxPHFitter()
    peer.fit(data, "true_time", "true_event", entry_col="entry", strata="strata")
    assert_allclose(in_full(cohort).params, peer.params_, atol=1e-4)


def literal(fit, x):
    """The pilot's score and information, and each row's h + R (psi - h) / pi, time by time."""
    study, exits = fit.study, fit.pilot.exits
    follow_up = study.follow_up
    m, read, y = fit.nuisance.imputation.mean, study.reviewed, np.nan_to_num(study.y)
    w = study.weighted(np.ones(len(m)))
    entry = -np.inf if follow_up.entry is None else follow_up.entry
    strata, time_at = follow_up.timeline.strata, follow_up.timeline.time_at
    early = late = follow_up.time
    if exits is not None:
        early, late = time_at[exits.with_event[0]], time_at[exits.without[0]]
    relative = np.exp(x @ study.exog.scaling.to_raw(fit.pilot.coef)[:-1])

    def history(t, stratum, verified):
        def mix(truth, guess):
            return (strata == stratum) * (entry <= t) * (verified * truth + (1 - verified) * guess)

        events = mix(y * (follow_up.time == t), m * (early == t))
        return events, mix(follow_up.time >= t, m * (early >= t) + (1 - m) * (late >= t))

    score, information, rows = 0, 0, 0
    for stratum, t in zip(follow_up.timeline.stratum_at, time_at, strict=True):
        events, at_risk = history(t, stratum, 1.0 * read)
        if not (risk := w * at_risk * relative).any():
            continue
        centred = x - risk @ x / risk.sum()
        hazard = w @ events / risk.sum()
        score += w * events @ centred
        information += hazard * (risk * centred.T) @ centred
        events, at_risk = history(t, stratum, read / fit.nuisance.prob)
        rows += (w * (events - at_risk * relative * hazard))[:, None] * centred
    return score, information, rows


@settings(max_examples=6)
@given(seeds, designs, st.booleans())
def test_the_estimate_and_its_sandwich_follow_the_formulas(seed, design, dates):
    cohort = small(seed, rows=400, charts=100, dates=dates, **design)
    results = cohort.model(weights="w").fit()
    fit = results.model._fit
    score, information, rows = literal(fit, cohort.data[COLUMNS].to_numpy(float))
    bread = np.linalg.inv(information)
    assert_allclose(bread @ score, 0, atol=0.01)
    step = fit.study.exog.scaling.to_raw(fit.step)[:-1]
    assert_allclose(step, bread @ rows.sum(axis=0), atol=0.005)
    sandwich = np.diag(fit.covariance.sandwich)[:-1]
    assert_allclose(sandwich, np.diag(bread @ rows.T @ rows @ bread), rtol=0.04)


@pytest.mark.parametrize("cells", [cox_bins.TABLE_CELLS, 240])
def test_robust_errors_are_exact_with_late_entry_and_in_batches_of_strata(cells, monkeypatch):
    monkeypatch.setattr(cox_bins, "TABLE_CELLS", cells)
    cohort = small(3, late=True, sites=8)
    results = in_full(cohort, weights="w")
    fit = results.model._fit
    assert (len(list(fit.pilot.bins.tables())) > 1) == (cells == 240)
    _, information, rows = literal(fit, cohort.data[COLUMNS].to_numpy(float))
    moves = rows @ np.linalg.inv(information)
    assert_allclose(results.cov_params(), moves.T @ moves, rtol=1e-4)


def test_the_charts_remove_the_bias_of_the_codes():
    cohort = Cohort.draw(np.random.default_rng(4), 30_000, 2, 4000, effect=0, misfire=2)
    frame = cohort.model().fit().compare().summary_frame().loc["drug"]
    assert frame["surrogate", "coef"] > 0.5
    for analysis in "charts", "augmented":
        assert abs(frame[analysis, "coef"]) < 2.5 * frame[analysis, "std_err"]
    assert frame["augmented", "std_err"] < frame["charts", "std_err"] < 0.1


def test_compare_takes_the_codes_as_phreg_would():
    cohort = small(5, sites=4, late=True)
    naive = cohort.model().fit().compare().summary_frame()["surrogate"]
    expected = phreg(cohort.data, "flag_time", "flag")
    assert_allclose(naive[["coef", "std_err"]].T, [expected.params, expected.bse], atol=1e-5)


def test_the_charts_alone_ignore_the_flag_and_its_time():
    cohort = small(6)
    data = cohort.data
    other = data.assign(flag=np.roll(data["flag"], 1), flag_time=np.roll(data["flag_time"], 1))
    first, second = (
        cohort.model(d, sampling="1").fit().compare().summary_frame()["charts"]
        for d in (data, other)
    )
    assert_allclose(first, second, atol=1e-9)


@settings(max_examples=6)
@given(seeds, designs)
def test_the_order_of_rows_and_the_unit_of_time_play_no_part(seed, design):
    cohort = small(seed, **design)
    other = cohort.data.sample(frac=1, random_state=seed)
    times = other.filter(regex="time|entry")
    other[times.columns] = 365.25 * times
    assert_allclose(answers(cohort.model(other).fit()), answers(cohort.model().fit()), atol=2e-3)


@pytest.mark.parametrize("storage", ["array", "sparse", "dask array", "dask frame"])
def test_every_storage_gives_the_same_answers(storage):
    cohort = small(7, sites=4, late=True)
    data = cohort.data
    x = data[COLUMNS].to_numpy(float)
    columns = {"status": "event", "surrogate_time": "flag_time", "weights": "w", "groups": "clinic"}
    columns |= cohort.options()
    with dask.config.set(scheduler="synchronous"):
        if storage == "dask frame":
            model = cohort.model(dd.from_pandas(data, 3), **columns)
        else:
            x = {"array": x, "sparse": sparse.csr_array(x), "dask array": da.from_array(x, 250)}
            sides = {role: data[name].to_numpy() for role, name in columns.items()}
            model = SurrogatePHReg(data["time"].to_numpy(), x[storage], data["flag"], **sides)
        assert model.exog.shape == (600, 3)
        assert_allclose(answers(model.fit()), answers(cohort.model(**columns).fit()), atol=1e-5)


def test_more_codes_than_charts_are_fitted_without_a_dense_matrix():
    cohort = Cohort.draw(np.random.default_rng(8), 60_000, 2, 200, sites=4)
    data = cohort.data
    rng = np.random.default_rng(8)
    cells = rng.integers([[60_000], [300]], size=(2, 300_000))
    codes = sparse.csr_array((np.ones(300_000), tuple(cells)))
    x = sparse.hstack([sparse.csr_array(data[COLUMNS].to_numpy(float)), codes], format="csr")
    sides = {"status": data["event"], "surrogate_time": data["flag_time"], "strata": data["strata"]}
    tracemalloc.start()
    results = SurrogatePHReg(data["time"], x, data["flag"], **sides).fit(disp=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.7 * 8 * np.prod(x.shape)
    assert abs(results.params.iloc[1] - 0.5) < 3 * results.bse.iloc[1] < 0.6


def test_saved_results_give_the_same_answers():
    cohort = small(9, sites=4, late=True)
    results = cohort.model().fit()
    loaded = pickle.loads(pickle.dumps(results))
    for answer in (
        lambda r: r.compare().summary_frame(),
        lambda r: r.t_test("drug + x0").conf_int(),
        lambda r: r.standardize("drug", time=3).summary_frame(),
    ):
        assert_allclose(answer(loaded), answer(results))
    loaded.remove_data()
    bare = pickle.loads(pickle.dumps(loaded))
    assert str(bare.summary(exponentiate=True)) == str(results.summary(exponentiate=True))
    assert_allclose(bare.predict(cohort.data), results.predict())


def test_predictions_are_hazard_ratios_against_a_row_of_zeros():
    cohort = small(10)
    results = cohort.model().fit()
    expected = cohort.data[COLUMNS] @ results.params
    assert_allclose(results.predict(), expected, atol=1e-12)
    assert_allclose(results.predict(cohort.data[:5], pred_type="hr"), np.exp(expected[:5]))


def test_a_joint_test_of_one_term_is_its_own_test():
    results = small(11).model().fit()
    assert_allclose(results.wald_test("drug = 0").pvalue, results.pvalues["drug"])
    assert results.wald_test("drug = 0, x0 = 0").pvalue < 0.01


def test_the_delay_of_the_codes_is_measured_on_true_coded_events():
    cohort = Cohort.draw(np.random.default_rng(12), 20_000, 2, 1000)
    data = cohort.data.query("true_event == 1 and flag == 1")
    delay = data["flag_time"] - data["true_time"]
    model = cohort.model()
    found = date_agreement(model._study, model._review.prob, 0.01, None)
    for (_, lower, upper), truth in zip(
        found.values(), [delay.mean(), delay.median(), delay.abs().median()], strict=True
    ):
        assert lower < truth < upper < lower + 0.2
    charts = delay[data["event"].notna()]
    assert_allclose(pd.DataFrame(found).iloc[0, :2], [charts.mean(), charts.median()])
    nobody = date_agreement(model._study, model._review.prob, 0.05, np.zeros(20_000, bool))
    assert np.isnan(list(nobody.values())).all()


def test_the_delay_of_the_codes_uses_the_analysis_weights():
    cohort = small(12, rows=3000, charts=600)
    data = cohort.data
    delay = data["flag_time"] - data["true_time"]
    data["w"] = np.where(delay > 0.2, 3.0, 1.0) * (data["x0"] > -1)
    charts = (data["event"] == 1) & (data["flag"] == 1)
    found = cohort.model(weights="w").fit().surrogate_accuracy().summary_frame()["estimate"]
    repeated = delay[charts].repeat(data["w"][charts].astype(int))
    assert_allclose(found[["mean_delay", "median_delay"]], [repeated.mean(), repeated.median()])


def test_a_covariate_counts_only_as_far_as_it_varies_within_strata():
    """So adding a constant to it in each stratum must leave its interval alone."""
    cohort = small(13, rows=4000, charts=400, sites=4, share=0.05)
    moved = cohort.data.assign(x0=cohort.data["x0"] + 5 * cohort.data["strata"])
    first, second = (cohort.model(data).fit() for data in (cohort.data, moved))
    assert_allclose(second.bse, first.bse, rtol=0.15)


def test_the_model_variance_allows_for_the_time_that_an_event_takes_away():
    cohort = small(14, rows=20_000, charts=3000, rate=0.3)
    variances = cohort.model().fit().model._fit.covariance.variances()
    assert_allclose(variances.model[:-1], variances.sandwich[:-1], rtol=0.2)


def test_a_full_review_needs_no_censored_row():
    rng = np.random.default_rng(15)
    x = rng.standard_normal((300, 1))
    time, status = rng.exponential(np.exp(-0.5 * x[:, 0])), np.ones(300)
    ours = SurrogatePHReg(time, x, rng.integers(0, 2, 300), status=status, selected=status).fit()
    assert_allclose(ours.params, PHReg(time, x, status).fit().params, rtol=1e-6)


def test_risk_sets_that_drift_do_not_push_the_tilt_from_the_one_step():
    """The treated are followed for longer, so the mean of the risk set moves with time."""
    rng = np.random.default_rng(16)
    drug, age = rng.integers(0, 2, 30_000), rng.standard_normal(30_000)
    entry, end = rng.uniform(0, 0.5, 30_000), rng.uniform(1, 3, 30_000) * (1 + 2 * drug)
    onset = entry + rng.exponential(8 * np.exp(-0.5 * drug - 0.5 * age))
    event = 1.0 * (onset < end)
    flag = 1 * (rng.random(30_000) < np.where(event == 1, 0.8, 0.05))
    status = np.where(rng.random(30_000) < 0.02, event, np.nan)
    x = np.column_stack([drug, age])
    fit = SurrogatePHReg(np.minimum(onset, end), x, flag, status=status, entry=entry)._fit
    directions = Contrasts.of(fit, None).directions
    everyone = Rows(fit, fit.study.exog, np.arange(30_000), np.ones(30_000))
    residual = everyone.moments(everyone.influence(directions), directions).residual
    assert np.abs(residual).max() < 0.2  # in standard errors
