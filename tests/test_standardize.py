import pickle
import re

import numpy as np
import pandas as pd
import patsy
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import expit, logit
from scipy.stats import norm

from statsmodels_surrogate import SurrogateGLM, SurrogateLogit, datasets
from statsmodels_surrogate._analyses import standardisation
from statsmodels_surrogate._inference import combining
from statsmodels_surrogate._inference.curves import LEVELS, Curves
from statsmodels_surrogate.exceptions import DataRemovedError, InputError, PredictionWarning

pytestmark = pytest.mark.filterwarnings(
    "ignore::statsmodels_surrogate.exceptions.FullReviewWarning"
)
STUDY = datasets.simulate_drug_study(4000, 400, seed=3)
FULL = STUDY.complete.assign(w=np.random.default_rng(0).uniform(0.5, 3, 4000))
SIMPLE = "stroke ~ drug * female + age + smoking"
LIMITS = ["ci_lower", "ci_upper"]


def fit(formula=SIMPLE, data=STUDY.data, family="Binomial", **options):
    family = getattr(sm.families, family)()
    return SurrogateGLM.from_formula(formula, data, "code", family=family, **options).fit()


@pytest.fixture(scope="module")
def drug():
    return fit()


def by_hand(formula, family, variable, value, weights, **options):
    """The standardised mean as a function of the coefficients, from patsy and statsmodels."""
    model = smf.glm(formula, FULL, family=getattr(sm.families, family)(), **options)
    info = patsy.dmatrix(formula.partition("~")[2], FULL).design_info
    (x,) = patsy.build_design_matrices([info], FULL.assign(**{variable: value}))
    return lambda b: np.average(model.predict(b, np.asarray(x)), weights=weights)


def gradient(function, at):
    return sm.tools.numdiff.approx_fprime(np.asarray(at), function, centered=True).ravel()


@pytest.mark.parametrize("family", ["Binomial", "Poisson", "Gaussian"])
@pytest.mark.parametrize(
    "formula, variable, values",
    [
        (SIMPLE, "drug", [0, 1]),
        ("stroke ~ smoking * age + drug", "smoking", ["Current", "Never"]),
        ("stroke ~ bs(dose, df=3) * female + I(dose * age / 100) + age", "dose", [0, 20]),
    ],
)
def test_a_full_review_gives_the_g_formula_and_the_delta_method(family, formula, variable, values):
    results = fit(formula, FULL, family, weights="w")
    older = FULL.age > 55
    table = results.standardize(variable, values, over=older).summary_frame()
    reference = smf.glm(formula, FULL, family=results.model.family, var_weights=FULL.w).fit()
    off, on = (by_hand(formula, family, variable, v, FULL.w * older) for v in values)
    b, link = reference.params.to_numpy(), results.model.family.link
    assert table.estimate.tolist() == pytest.approx(
        [off(b), on(b), on(b) - off(b), on(b) / off(b)], rel=1e-5
    )

    def wald(function):
        g = gradient(function, b)
        return function(b) + norm.ppf([0.025, 0.975]) * np.sqrt(g @ results.cov_params() @ g)

    risk = link.inverse(wald(lambda b: link(on(b))))
    assert table.iloc[1][LIMITS].tolist() == pytest.approx(risk, rel=1e-4)
    difference = wald(lambda b: on(b) - off(b))
    slack = 0.07 * np.ptp(difference)
    assert table.iloc[2][LIMITS].tolist() == pytest.approx(difference, abs=slack)
    ratio = wald(lambda b: np.log(on(b) / off(b)))
    assert np.log(table.iloc[3][LIMITS]).tolist() == pytest.approx(ratio, abs=0.07 * np.ptp(ratio))


@pytest.mark.parametrize("family, row", [("Poisson", "ratio"), ("Gaussian", "difference")])
def test_a_collapsible_effect_is_the_coefficient(family, row):
    results = fit("stroke ~ drug + age", family=family)
    found = results.standardize("drug").summary_frame().loc[(row, 1)]
    scale = np.log if row == "ratio" else np.asarray
    assert scale(found[LIMITS]).tolist() == pytest.approx(results.conf_int().loc["drug"].tolist())
    assert found.pvalue == pytest.approx(results.pvalues["drug"], rel=0.01)


def test_a_rate_is_events_over_person_time():
    results = fit("stroke ~ drug + age", FULL, "Poisson", exposure="years")
    found = results.standardize("drug", over="drug")
    treated = FULL[FULL.drug == 1]
    rate = treated.stroke.sum() / treated.years.sum()
    assert found.summary_frame().estimate["risk", 1] == pytest.approx(rate)
    assert "Standardized Rates" in str(found)


def test_a_logistic_offset_stays_with_its_row():
    results = fit("stroke ~ drug", FULL, offset=np.log(FULL.years))
    risk = results.standardize("drug", over=FULL.drug == 0).summary_frame().estimate["risk", 0]
    assert risk == pytest.approx(FULL.stroke[FULL.drug == 0].mean())


def test_the_noise_of_many_coefficients_does_not_inflate_a_risk():
    found, averaged = [], []
    for seed in range(6):
        study = datasets.simulate(4000, 40, 300, effects=[0.5], intercept=-2.5, seed=seed)
        results = SurrogateLogit.from_formula("y ~ .", study.data, "flag").fit()
        x = results.model.exog.copy()
        x[:, 1] = 0
        truth = expit(x @ study.params.to_numpy()).mean()
        found.append(results.standardize("x1", [0]).summary_frame().estimate.iloc[0] - truth)
        averaged.append(expit(x @ results.params.to_numpy()).mean() - truth)
    assert abs(np.mean(found)) < 0.015 < np.mean(averaged)


def test_intervals_reach_no_effect_at_the_p_value(drug):
    p = drug.standardize("smoking").summary_frame().pvalue["ratio", "Current"]
    table = drug.standardize("smoking", alpha=p).summary_frame()
    for row, null in [("difference", 0), ("ratio", 1)]:
        assert np.abs(table.loc[(row, "Current"), LIMITS] - null).min() < 1e-9


def test_the_interval_closes_as_two_values_meet(drug):
    table = drug.standardize("age", [60, 60.001, 60.01]).summary_frame().loc["difference"]
    widths = table.ci_upper - table.ci_lower
    assert widths.iloc[1] / widths.iloc[0] == pytest.approx(10, rel=0.01)


def curve(estimate, below, above):
    arms = [np.where(LEVELS > 1, v, min(v, 2))[None] * LEVELS for v in (below, above)]
    one = np.ones(1)
    return Curves(
        estimate=estimate * one, below=arms[0], above=arms[1], one_step=one, se=one, thinness=one
    )


ARM = st.floats(0.05, 2) | st.just(np.inf)


@given(st.floats(-5, 1), st.floats(-3, 3), st.tuples(*[ARM] * 6), st.floats(-1, 1))
def test_lopsided_and_open_curves_give_limits_that_agree_with_the_test(base, gap, arms, rho):
    pairs = combining.Pairs(
        scale=combining.LOGIT,
        mean=curve(base + gap, *arms[:2]),
        reference=curve(base, *arms[2:4]),
        change=curve(gap, *arms[4:]),
        correlation=np.array([[rho], [-rho]]),
    )
    for function, null in [(combining.difference, 0), (combining.ratio, 1)]:
        (lower,), (upper,) = pairs.limits(function, null, 0.05)
        assert lower <= function(expit(base + gap), expit(base)) <= upper
        assert (lower > null or upper < null) == (pairs.change.pvalues()[0] < 0.05)


@pytest.mark.parametrize(
    ("scale", "expected"),
    [
        (combining.IDENTITY, [0.5 - 0.196, 0.5 + 0.196]),
        (combining.LOGIT, [0, np.tanh((0.5 + 0.196) / 4)]),
        (combining.LOG, [0, np.inf]),
    ],
)
def test_a_difference_between_two_unknown_means_covers_every_baseline(scale, expected):
    unknown = Curves.wald(np.array([-2.0]), np.ones(1)).not_estimable(np.array([True]))
    pairs = combining.Pairs(
        scale=scale,
        mean=unknown.plus(0.5),
        reference=unknown,
        change=Curves.wald(np.array([0.5]), np.array([0.1])),
        correlation=np.array([[0.3], [-0.3]]),
    )
    limits = np.ravel(pairs.limits(combining.difference, 0, 0.05))
    np.testing.assert_allclose(limits, expected, atol=0.003)
    assert limits[0] > 0


def test_the_table_for_a_paper_has_the_frames_numbers(drug, tmp_path):
    risks = drug.standardize("drug", by="female")
    table = risks.table({"female": "Sex", ("female", 1): "Women", ("drug", 1): "Yes"}, per=1000)
    cells = table.to_frame().loc["Sex: Women", "drug: Yes"]
    printed = [[float(x) for x in re.findall(r"-?[\d.]+", cell)] for cell in cells[:3]]
    expected = risks.summary_frame().loc[1].xs(1, level="drug").iloc[:, :3]
    np.testing.assert_allclose(printed[:2], 1000 * expected[:2], atol=0.5)
    np.testing.assert_allclose(printed[2], expected.iloc[2], atol=0.005)
    assert table.to_frame().loc["Sex: Women", "drug: 0"].iloc[1] == "Reference"
    assert pickle.loads(pickle.dumps(risks)).table().as_text() == risks.table().as_text()
    table.save(tmp_path / "risks.csv")
    assert "Risk per 1,000 (95% CI)" in (tmp_path / "risks.csv").read_text(encoding="utf-8")


def test_an_open_arm_takes_the_ratio_to_zero():
    pairs = combining.Pairs(
        scale=combining.LOGIT,
        mean=curve(logit(0.05), np.inf, 0.5),
        reference=curve(logit(0.1), 0.01, 0.01),
        change=curve(logit(0.05) - logit(0.1), np.inf, 0.5),
        correlation=np.array([[1.0], [0.0]]),
    )
    assert pairs.limits(combining.ratio, 1, 0.05)[0] == 0
    assert pairs.limits(combining.difference, 0, 0.05)[0] == pytest.approx(-0.1, abs=0.003)


@pytest.mark.parametrize("few", [0, 8])
def test_a_subgroup_is_the_same_as_its_mask(drug, monkeypatch, few):
    monkeypatch.setattr(standardisation, "FEW_GROUPS", few)
    monkeypatch.setattr(standardisation, "BATCH_CELLS", 1000 * few + 1)
    table = drug.standardize("drug", by="smoking", over=STUDY.data.age > 50).summary_frame()
    for level in ["Never", "Current"]:
        mask = (STUDY.data.smoking == level) & (STUDY.data.age > 50)
        alone = drug.standardize("drug", over=mask).summary_frame()
        np.testing.assert_allclose(table.loc[level], alone, rtol=1e-6)


@pytest.mark.parametrize("family, row", [("Poisson", "ratio"), ("Gaussian", "difference")])
def test_the_test_of_interaction_on_the_links_scale_is_the_terms(family, row):
    results = fit("stroke ~ dose * smoking + age", FULL, family)
    expected = results.wald_test_terms().table.loc["dose:smoking"]
    found = results.standardize("dose", [0, 10, 20, 30], by="smoking").interaction
    assert found.loc[row].tolist() == pytest.approx([expected.statistic, 2, expected.pvalue])
    assert found.df.tolist() == [2, 2]


def test_additive_interaction_is_the_delta_method():
    results = fit(data=FULL)
    risk = {
        (d, f): by_hand(SIMPLE, "Binomial", "drug", d, FULL.female == f)
        for d, f in np.ndindex(2, 2)
    }

    def contrast(b):
        return risk[1, 1](b) - risk[0, 1](b) - risk[1, 0](b) + risk[0, 0](b)

    g = gradient(contrast, results.params)
    expected = contrast(results.params.to_numpy()) ** 2 / (g @ results.cov_params() @ g)
    found = results.standardize("drug", by="female").interaction
    assert found.statistic["difference"] == pytest.approx(expected, rel=1e-4)


def test_a_model_without_the_interaction_has_no_test(drug):
    found = drug.standardize("drug", by="diabetes")
    assert found.interaction.pvalue.isna().all()
    assert "drug * diabetes" in " ".join(str(found).split())


def test_default_values(drug):
    assert drug.standardize("smoking").values == ["Never", "Former", "Current"]
    low, high = STUDY.data.age.quantile([0.05, 0.95])
    assert drug.standardize("age").values == [a for a in range(40, 90, 2) if low <= a <= high]
    assert fit("stroke ~ years").standardize("years").values[1:4] == [1.4, 1.6, 1.8]
    recoded = fit("stroke ~ C(smoking, Treatment('Former'))")
    assert recoded.standardize("smoking").values[0] == "Former"


def test_values_that_the_model_does_not_tell_apart():
    table = fit("stroke ~ I(age > 65)").standardize("age", [50, 60, 70]).summary_frame()
    assert table.loc[("ratio", 60)].tolist() == pytest.approx([1, 1, 1, np.nan], nan_ok=True)
    assert table.ci_lower["ratio", 70] < table.ci_upper["ratio", 70]


@pytest.mark.parametrize(
    "recode",
    [
        lambda x: x == 1,
        lambda x: x.map({0: "no", 1: "yes"}),
        lambda x: x.astype("Int64"),
        lambda x: x.astype(str),
        lambda x: x.astype("category"),
        lambda x: x.astype(pd.SparseDtype(float, 0)),
    ],
)
def test_the_type_of_a_column_does_not_matter(drug, recode):
    data = STUDY.data.assign(drug=recode(STUDY.data.drug), female=recode(STUDY.data.female))
    found = fit(data=data).standardize("drug", by="female").summary_frame()
    expected = drug.standardize("drug", by="female").summary_frame()
    np.testing.assert_allclose(found, expected, rtol=1e-3)


def test_arrays_sparse_dask_and_saved_results_agree():
    dd = pytest.importorskip("dask.dataframe")
    data, formula = STUDY.data, "stroke ~ drug + age"
    results = fit(formula)
    expected = results.standardize("drug", by=data.female).summary_frame()
    x = sm.add_constant(data[["drug", "age"]])
    for other, name in [
        (SurrogateLogit(data.stroke, x, data.code).fit(), "drug"),
        (SurrogateLogit(data.stroke, sparse.csr_array(x), data.code).fit(), "x1"),
        (fit(formula, dd.from_pandas(data, 3)), "drug"),
        (pickle.loads(pickle.dumps(results)), "drug"),
    ]:
        found = other.standardize(name, by=data.female.to_numpy()).summary_frame()
        np.testing.assert_allclose(found, expected, rtol=1e-3)


def test_what_is_returned_can_be_pickled_and_holds_no_rows(drug):
    for found in drug.standardize("drug", by="female"), drug.get_margeff():
        saved = pickle.dumps(found)
        assert str(pickle.loads(saved)) == str(found)
        assert len(saved) < 10_000


def test_dropped_rows_are_left_out_of_masks_and_groups():
    data = STUDY.data.assign(age=STUDY.data.age.where(STUDY.data.index % 7 > 0))
    found, expected = (
        fit(data=d).standardize("drug", by="female", over=d.diabetes == 0).summary_frame()
        for d in (data, data.dropna(subset="age"))
    )
    pd.testing.assert_frame_equal(found, expected)


@pytest.mark.parametrize(
    "arguments, message",
    [
        ({"variable": "egfr"}, "not a covariate"),
        ({"variable": "Drug"}, "Did you mean 'drug'"),
        ({"variable": ["drug"]}, "one covariate"),
        ({"values": [0, 2]}, "2 is not a level of 'drug'"),
        ({"values": []}, "from 1 to 200"),
        ({"values": [0, 0]}, "repeats"),
        ({"values": [0, np.nan]}, "none missing"),
        ({"variable": "smoking", "values": ["never"]}, "Did you mean 'Never'"),
        ({"variable": "age", "values": ["old"]}, "must be numbers"),
        ({"over": np.zeros(4000, bool)}, "marks none"),
        ({"over": []}, "marks none"),
        ({"over": True}, "must be a mask"),
        ({"over": "age"}, "over"),
        ({"over": [True, False]}, "has 2 rows"),
        ({"by": "egfr"}, "more than 100 groups"),
        ({"by": "sex"}, "not a column"),
        ({"by": "code"}, "outcome or a surrogate"),
        ({"over": STUDY.data.code == 1}, "outcome or a surrogate"),
        ({"over": STUDY.data.stroke == 1}, "outcome or a surrogate"),
        ({"over": (STUDY.data.code == 1) & (STUDY.data.age > 60)}, "by the surrogate 'code'"),
        ({"over": STUDY.data.code.to_numpy() == 0}, "by the surrogate 'code'"),
        ({"by": np.where(STUDY.data.code, "coded", "not")}, "by the surrogate 'code'"),
        ({"alpha": 95}, "between 0 and 1"),
    ],
)
def test_refusals(drug, arguments, message):
    with pytest.raises(InputError, match=message):
        drug.standardize(**{"variable": "drug"} | arguments)


def test_a_covariate_that_always_sets_the_flag_is_still_a_group():
    data = FULL.assign(code=FULL.code.where(FULL.diabetes == 0, 1))
    found = fit("stroke ~ diabetes", data, "Binomial").standardize("diabetes", over="diabetes")
    risk = found.summary_frame().estimate["risk", 1]
    assert risk == pytest.approx(data.stroke[data.diabetes == 1].mean())


def test_what_cannot_be_rebuilt_is_refused():
    with pytest.raises(InputError, match="does not reach all of dose = 0, 36"):
        fit("stroke ~ bs(dose, df=3)").standardize("dose", [0, 36])
    with pytest.raises(InputError, match="no finite value at dose = -1"):
        fit("stroke ~ np.sqrt(dose)").standardize("dose", [-1, 5])
    with pytest.raises(InputError, match="rank"):
        fit("stroke ~ egfr.rank()").standardize("egfr", [60, 90])
    x = patsy.dmatrix("drug * female + smoking", STUDY.data, return_type="dataframe")
    results = SurrogateLogit(STUDY.data.stroke, x, STUDY.data.code).fit()
    for name in "drug", "smoking[T.Former]":
        with pytest.raises(InputError, match="from_formula"):
            results.standardize(name)
    results.remove_data()
    with pytest.raises(DataRemovedError):
        results.standardize("drug")


def test_extrapolation_and_impossible_risks_warn(drug):
    with pytest.warns(PredictionWarning, match="runs from") as caught:
        drug.standardize("age", [60, 120])
    assert caught[0].filename == __file__
    linear = fit("stroke ~ age + years", FULL, "Gaussian")
    with pytest.warns(PredictionWarning, match="outside the range"):
        table = linear.standardize("age", [42, 60], over=FULL.years < 1.5).summary_frame()
    assert table.estimate["risk", 42] < 0
    assert np.isnan(table.estimate["ratio", 60])


def test_plots_draw_the_table(drug):
    plt = pytest.importorskip("matplotlib.pyplot")
    plt.switch_backend("agg")
    found = drug.standardize("age", [60, 50, 70])
    table = found.summary_frame()
    (ax,) = found.plot(labels={"age": r"$\nope$"}).axes
    ax.figure.canvas.draw()
    assert ax.lines[0].get_ydata() == pytest.approx(table.estimate["risk"].sort_index().tolist())
    assert ax.collections[0].get_paths()[0].vertices[:, 1].max() == table.ci_upper["risk"].max()
    (ax,) = found.plot("ratio").axes
    assert ax.lines[0].get_ydata()[1] == 1
    (ax,) = drug.standardize("drug", by="female").plot(labels={("female", 0): "Men"}).axes
    assert [t.get_text().strip() for t in ax.get_yticklabels()] == ["female", "Men", "1"]
    assert "interaction" in ax.get_title("left")
    plt.close("all")
