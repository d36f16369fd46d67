"""Files of every released format open whole. They come from tools/make_fixture.py."""

import io
import json
from pathlib import Path

import numpy as np
import pytest

from statsmodels_surrogate import SurrogateLogitResults, pool
from statsmodels_surrogate._estimation import requirements
from statsmodels_surrogate.exceptions import ReviewError

from .inputs import refused
from .test_saving import reopened, saved
from .tools.make_fixture import numbers

pytestmark = pytest.mark.filterwarnings(
    "ignore::statsmodels_surrogate.exceptions.PredictionWarning"
)

FIXTURES = Path(__file__).parent / "fixtures"
FIRST, KINDS_1, KINDS_2 = (
    json.loads((FIXTURES / f"{name}.json").read_text())
    for name in ("format1", "format1_kinds", "format2")
)


@pytest.fixture(params=["as written", "saved again"])
def load(request):
    def opened(name):
        results = SurrogateLogitResults.load(FIXTURES / f"{name}.pickle")
        return results if request.param == "as written" else reopened(results)

    return opened


@pytest.mark.parametrize("name", ["with_data", "without_data"])
def test_files_of_format_1_still_open(load, name):
    results = load(f"format1_{name}")
    assert results.params.to_dict() == FIRST["params"]
    assert results.predict_params.tolist() == FIRST["predict_params"]
    assert results.cov_params().to_numpy().tolist() == FIRST["cov"]
    assert [results.nobs, results.nobs_reviewed] == FIRST["counts"]
    predicted = results.predict(FIRST["new"], shrunk=True)
    np.testing.assert_allclose(predicted, FIRST["predicted"], rtol=1e-10)
    assert "Intercept" in str(results.summary())
    assert str(results.nobs) in str(results.review_summary())
    assert len(results.t_test_pairwise("site").result_frame) == 3


@pytest.mark.parametrize("kind", KINDS_1)
def test_every_kind_of_format_1_file_opens_with_its_numbers(load, kind):
    results, frozen = load(f"format1_{kind}"), KINDS_1[kind]
    for name in "params", "bse", "pvalues", "predict_params":
        np.testing.assert_allclose(getattr(results, name), frozen[name], rtol=1e-10)
    assert [results.nobs, results.nobs_reviewed] == frozen["counts"]
    # Known probabilities are used as they were given. Estimated ones follow the estimator.
    margin = 1e-10 if kind == "sampling_prob" else 1e-3
    accuracy = results.surrogate_accuracy().summary_frame()["estimate"]
    assert accuracy["sensitivity"] == pytest.approx(frozen["sensitivity"], abs=margin)
    assert ("Refit" in str(results.summary())) == results._estimates.moved.any()
    assert results._estimates.moved.any() or kind != "moved"


def test_the_rows_in_a_file_of_format_1_work_or_say_why_not(load):
    results = load("format1_with_data")
    assert np.isfinite(results.model.fit().tvalues).all()
    assert results.predict().index[0] == "row1"
    for column in "site", "flag", "y":
        assert len(results.surrogate_accuracy(by=column).summary_frame()) >= 10
    assert "north" in str(results.standardize("site")) and "north" in str(results.characteristics())
    assert "north" in str(results.table(crude=True))
    assert len(results.plan_review(10, seed=0).selected) == 10
    np.testing.assert_allclose(pool([results, results]).params, results.params)
    with refused("'x1'", "not saved"):
        results.standardize("x1")


def test_a_review_that_is_now_refused_can_still_be_saved_again(monkeypatch):
    def refuse(*args):
        raise ReviewError("too few")

    monkeypatch.setattr(requirements, "check", refuse)
    results = SurrogateLogitResults.load(FIXTURES / "format1_with_data.pickle")
    bare = SurrogateLogitResults.load(io.BytesIO(saved(results, remove_data=True)))
    assert bare.params.to_dict() == FIRST["params"]


@pytest.mark.parametrize("kind", KINDS_2)
def test_every_kind_of_format_2_file_opens_with_its_numbers(load, kind):
    results = load(f"format2_{kind}")
    found = numbers(results)
    for name, frozen in KINDS_2[kind].items():
        np.testing.assert_allclose(found[name], frozen, rtol=1e-8, err_msg=name)
    assert str(results.nobs) in str(results.summary(adjust="fdr_guided"))
    if not kind.endswith("without_data"):
        refit = results.model.fit()
        assert np.all(np.abs(refit.params - results.params) < 2 * results.bse)


def test_a_file_of_format_2_keeps_its_labels_its_columns_and_its_lopsided_interval(load):
    results = load("format2_logit")
    assert str(results.predict().index[0].date()) == "2020-01-02"
    assert results.standardize("x1", [-1, 1], by="band").values == [-1, 1]
    assert "lopsided" in str(results.summary())
