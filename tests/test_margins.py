import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import sparse

from statsmodels_surrogate import SurrogateGLM, SurrogateLogit, datasets
from statsmodels_surrogate._analyses import predictions
from statsmodels_surrogate._inference.inference import Inference
from statsmodels_surrogate.exceptions import InputError

pytestmark = pytest.mark.filterwarnings(
    "ignore::statsmodels_surrogate.exceptions.FullReviewWarning"
)
STUDY = datasets.simulate_drug_study(3000, 400, seed=4)
FULL = STUDY.complete
FORMULA = "stroke ~ drug + age + smoking"


def ours(data=STUDY.data, family="Binomial", **options):
    family = getattr(sm.families, family)()
    return SurrogateGLM.from_formula(FORMULA, data, "code", family=family, **options).fit()


@pytest.fixture(scope="module")
def logits():
    found = SurrogateLogit.from_formula(FORMULA, FULL, "code").fit()
    return found, smf.logit(FORMULA, FULL).fit(disp=0, cov_type="HC0")


@pytest.fixture(scope="module")
def partial():
    return ours()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"at": "mean"},
        {"at": "zero"},
        {"method": "eyex"},
        {"method": "dyex", "at": "mean"},
        {"method": "eydx"},
        {"dummy": True},
        {"dummy": True, "method": "eydx"},
        {"dummy": True, "at": "mean"},
        {"atexog": {4: 70}},
        {"atexog": {4: 70}, "at": "mean"},
    ],
    ids=str,
)
def test_a_full_review_gives_logits_marginal_effects(logits, options):
    found, expected = (results.get_margeff(**options) for results in logits)
    pd.testing.assert_frame_equal(found.summary_frame(0.1), expected.summary_frame(0.1), rtol=1e-4)
    np.testing.assert_allclose(found.margeff_cov, expected.margeff_cov, rtol=1e-3, atol=1e-12)
    for name in "margeff", "margeff_se", "tvalues", "pvalues":
        np.testing.assert_allclose(getattr(found, name), getattr(expected, name), rtol=1e-4)
    np.testing.assert_allclose(found.conf_int(), expected.conf_int(), rtol=1e-4)
    assert "smoking[T.Former]" in found.summary().as_text()


@pytest.mark.parametrize("method", ["dydx", "eyex"])
def test_a_full_review_gives_poissons_marginal_effects(method):
    expected = smf.poisson(FORMULA, FULL).fit(disp=0, cov_type="HC0").get_margeff(method=method)
    found = ours(FULL, "Poisson").get_margeff(method=method)
    pd.testing.assert_frame_equal(found.summary_frame(), expected.summary_frame(), rtol=1e-4)


def test_a_linear_models_marginal_effects_are_its_coefficients():
    results = ours(family="Gaussian")
    for dummy in False, True:
        found = results.get_margeff(dummy=dummy)
        np.testing.assert_allclose(found.conf_int(), results.conf_int()[1:], rtol=1e-4)


def test_a_dummys_effect_is_the_standardised_difference():
    results = ours(FULL, "Poisson", exposure="years", weights=1 + FULL.female)
    difference = results.standardize("drug").summary_frame().estimate["difference", 1]
    assert results.get_margeff(dummy=True).summary_frame()["dy/dx"]["drug"] == pytest.approx(
        difference
    )


def test_sparse_columns_give_the_same_effects_and_predictions(partial):
    x = sparse.csr_array(partial.model.exog)
    results = SurrogateLogit(STUDY.data.stroke.to_numpy(), x, STUDY.data.code.to_numpy()).fit()
    for options in {}, {"dummy": True}, {"at": "mean"}, {"method": "eyex"}:
        found, expected = (r.get_margeff(**options).conf_int() for r in (results, partial))
        np.testing.assert_allclose(found, expected, rtol=1e-3)
    found, expected = (r.get_prediction().conf_int() for r in (results, partial))
    np.testing.assert_allclose(found, expected, rtol=1e-3)


@pytest.mark.parametrize("which", ["mean", "linear"])
def test_a_full_review_gives_logits_predictions(logits, which):
    new = FULL.iloc[[7, 3, 900]]
    found, expected = (r.get_prediction(new, which=which).summary_frame(0.1) for r in logits)
    pd.testing.assert_frame_equal(found, expected.set_axis(new.index), rtol=1e-5)
    assert list(logits[0].get_prediction(new).summary_frame()) == list(expected)


def test_a_full_review_gives_glms_predictions_with_exposure():
    results = ours(FULL, "Poisson", exposure="years")
    model = smf.glm(FORMULA, FULL, family=sm.families.Poisson(), exposure=FULL.years)
    reference = model.fit(cov_type="HC0")
    np.testing.assert_allclose(results.get_prediction().predicted, reference.predict(), rtol=1e-5)
    for options in {"exog": FULL[:3]}, {"exog": FULL[:3], "exposure": np.array([1.0, 2, 3])}:
        found, expected = (r.get_prediction(**options) for r in (results, reference))
        pd.testing.assert_frame_equal(found.summary_frame(), expected.summary_frame(), rtol=1e-4)


def test_a_prediction_is_predicts_inside_the_contrasts_interval(partial):
    found = partial.get_prediction(which="linear")
    np.testing.assert_allclose(found.predicted, partial.predict(which="linear"))
    contrasts = partial.t_test(partial.model.exog[:20])
    np.testing.assert_allclose(found.conf_int()[:20], contrasts.conf_int(), rtol=1e-4)


def test_each_distinct_row_is_evaluated_once_whatever_the_chunks(partial, monkeypatch):
    expected = partial.get_prediction().summary_frame()
    counts, contrasts = [], Inference.contrasts
    monkeypatch.setattr(predictions, "CELLS_AT_ONCE", 2000)
    monkeypatch.setattr(
        Inference, "contrasts", lambda self, x: counts.append(len(x)) or contrasts(self, x)
    )
    pd.testing.assert_frame_equal(partial.get_prediction().summary_frame(), expected, rtol=1e-4)
    assert sum(counts) == len(FULL[["drug", "age", "smoking"]].drop_duplicates())


def test_a_row_with_a_gap_gets_no_prediction(partial):
    new = FULL[:3].assign(age=[60, np.nan, 60])
    table = partial.get_prediction(new, row_labels=list("abc")).summary_frame()
    assert table.isna().sum(axis=1).to_dict() == {"a": 0, "b": 4, "c": 0}
    assert partial.get_prediction(new[1:2]).summary_frame().isna().all(axis=None)


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda r: r.get_margeff(at="all"), "at must be"),
        (lambda r: r.get_margeff(method="dxdy"), "method must be"),
        (lambda r: r.get_margeff(count=True), "count=True"),
        (lambda r: r.get_margeff(method="eyex", dummy=True), "none at zero"),
        (lambda r: r.get_margeff(atexog=np.ones(5)), "dict"),
        (lambda r: r.get_margeff(atexog={"smoking": 1}), "not a column"),
        (lambda r: r.get_margeff(atexog={"age": "old"}), "a number"),
        (lambda r: r.get_prediction(average=True), "standardize"),
        (lambda r: r.get_prediction(which="var"), "which must be"),
        (lambda r: r.get_prediction(row_labels=["a"]), "1 labels for 3,000"),
        (lambda r: r.get_prediction(FULL[:1], exposure=2), "Poisson"),
        (lambda r: r.get_prediction(FULL[:1]).conf_int(0.1), "alpha=0.1"),
        (lambda r: r.get_prediction(FULL[:1]).conf_int(obs=True), "obs=True"),
    ],
)
def test_refusals(partial, call, message):
    with pytest.raises(InputError, match=message):
        call(partial)
