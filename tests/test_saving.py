"""Saved results open anywhere, and hold no patient once the data is removed."""

import io
import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from patsy import Treatment
from scipy import sparse

from statsmodels_surrogate import SurrogateLogit, SurrogateLogitResults, _saving

from .inputs import both_ways, by_formula, refused

FIXTURES = Path(__file__).parent / "fixtures"
FORMULA = (
    "y ~ bs(x1, df=4) + C(site, coding) + np.exp(center(x2)) + I(x3 - x3.mean()) + exposed"
    " + cr(x4, df=3, constraints='center')"
)


def rich(cohort, **sides):
    coding = Treatment("west")  # noqa: F841
    return SurrogateLogit.from_formula(FORMULA, cohort, "flag", **sides).fit()


def saved(results, remove_data=False):
    results.save(file := io.BytesIO(), remove_data)
    return file.getvalue()


def test_a_new_process_loads_and_predicts(cohort, tmp_path):
    results, new = rich(cohort), cohort[:5]
    results.save(tmp_path / "whole.pickle")
    results.save(str(tmp_path / "bare.pickle"), remove_data=True)
    script = f"""
from statsmodels.iolib import load_pickle
for name in "whole", "bare":
    results = load_pickle({str(tmp_path)!r} + f"/{{name}}.pickle")
    print(results.predict({new.drop(columns="y").to_dict("list")}).tolist())
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    printed = list(map(json.loads, run.stdout.splitlines()))
    np.testing.assert_allclose(printed, [results.predict(new)] * 2)


def test_loaded_results_do_everything_that_the_original_does(cohort):
    cohort.index = pd.MultiIndex.from_arrays(
        [cohort.index // 2, cohort.index % 2], names=["a", "b"]
    )
    cohort = cohort.assign(x1=cohort["x1"].mask(cohort["x2"] > 2), ward=list("ABC") * 1000)
    results = rich(cohort, sampling="flag", groups=np.arange(3000) // 2)
    loaded = SurrogateLogitResults.load(io.BytesIO(saved(results)))
    assert str(loaded.summary()) == str(results.summary())
    pd.testing.assert_series_equal(loaded.predict(), results.predict())
    pd.testing.assert_series_equal(loaded.model.fit().params, results.params)
    pd.testing.assert_frame_equal(
        *(r.surrogate_accuracy(by="ward").summary_frame() for r in (loaded, results))
    )
    assert list(loaded.plan_review(20, seed=0).selected) == list(
        results.plan_review(20, seed=0).selected
    )


def test_a_sparse_design_stays_sparse(cohort):
    exog = sparse.csr_array(cohort[["x1", "exposed"]].to_numpy())
    model = SurrogateLogit(cohort["y"], exog, cohort["flag"])
    assert (pickle.loads(pickle.dumps(model)).exog != exog).nnz == 0


def test_unused_columns_neither_block_saving_nor_are_saved(cohort):
    pa = pytest.importorskip("pyarrow")
    cohort["name"] = [f"Patient{i}" for i in range(3000)]
    cohort["codes"] = [["E11", "I10"]] * 3000
    cohort["arrow"] = pd.array([[1, 2]] * 3000, pd.ArrowDtype(pa.list_(pa.int8())))
    cohort["mixed"] = [pd.Timestamp("2020"), 1, b"\xff"] * 1000
    assert b"Patient" not in saved(by_formula(cohort).fit())


@both_ways
def test_removed_data_leaves_no_row_and_no_label(cohort, build):
    cohort = cohort.rename(index="Label{}".format).assign(
        patient=[f"Group{i // 2}" for i in range(3000)],
        p=0.1 + cohort["x4"].to_numpy() / 1000,
        score=(cohort["flag"] + cohort["x3"]).to_numpy(),
    )
    results = build(cohort, surrogate="score", groups="patient", sampling_prob="p").fit()
    cells = [v.tobytes() for v in cohort[["x1", "x2", "p", "score"]].to_numpy()[:200].ravel()]
    whole, text = saved(results), str(results.summary())
    assert b"Label7" in whole and all(cell in whole for cell in cells)

    bare = saved(results, remove_data=True)
    assert b"Label7" not in bare and b"Group" not in bare
    assert not any(cell in bare or cell[::-1] in bare for cell in cells)
    assert len(bare) < 3000  # less than a byte for each row
    assert str(pickle.loads(bare).summary()) == str(results.summary()) == text


def test_transforms_and_vectors_from_the_scope_leave_no_rows(cohort):
    extra = cohort["x4"] ** 2  # noqa: F841
    results = SurrogateLogit.from_formula("y ~ extra + np.abs(extra - 1)", cohort, "flag").fit()
    assert len(saved(results, True)) < 3000
    small, large = (len(saved(rich(d), True)) for d in (cohort, pd.concat([cohort] * 2)))
    assert abs(large - small) < 100


def test_a_list_of_patients_in_a_formula_goes_with_the_data(cohort):
    cohort["patient"] = [f"Patient{i}" for i in range(3000)]
    treated, coastal = set(cohort["patient"][::2]), ["east", "west"]  # noqa: F841
    formula = "y ~ site.isin(coastal) + patient.isin(treated)"
    results = SurrogateLogit.from_formula(formula, cohort, "flag").fit()
    pd.testing.assert_series_equal(pickle.loads(saved(results)).predict(cohort), results.predict())
    bare = saved(results, remove_data=True)
    assert b"Patient" not in bare and b"west" in bare
    with refused("treated", "Define"):
        pickle.loads(bare).predict(cohort)


def test_what_needs_the_rows_says_so(cohort, results):
    model, expected = results.model, results.predict(cohort)
    results.remove_data()
    results.remove_data()
    pd.testing.assert_series_equal(results.predict(cohort), expected)
    assert results.wald_test_terms().table["df_constraint"]["site"] == 2
    for method in results.predict, results.compare, results.surrogate_accuracy, results.model.fit:
        with refused("remove_data()"):
            method()
    pd.testing.assert_series_equal(model.fit().params, results.params)


def test_a_local_function_is_needed_only_to_predict(cohort):
    def squash(values):
        return np.tanh(values)

    results = SurrogateLogit.from_formula("y ~ squash(x1)", cohort, "flag").fit()
    loaded = pickle.loads(saved(results))
    assert str(loaded.summary()) == str(results.summary())
    with refused("squash", "not defined"):
        loaded.predict(cohort)


def test_a_file_names_only_public_classes_and_numpy(cohort):
    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            found.add("numpy" if module.startswith("numpy") else name)
            return super().find_class(module, name)

    found, cohort = set(), cohort.rename(index=str).astype({"site": "category"})
    results = rich(cohort.assign(ward=list("AB") * 1500), sampling="flag * site")
    Recorder(io.BytesIO(saved(results))).load()
    assert found == {"numpy", "SurrogateLogit", "SurrogateLogitResults"}


@pytest.mark.parametrize("name", ["with_data", "without_data"])
def test_files_of_format_1_still_open(name):
    """The files and their numbers come from tools/make_fixture.py."""
    results = SurrogateLogitResults.load(FIXTURES / f"format1_{name}.pickle")
    frozen = json.loads((FIXTURES / "format1.json").read_text())
    assert results.params.to_dict() == frozen["params"]
    assert results.predict_params.tolist() == frozen["predict_params"]
    assert results.cov_params().to_numpy().tolist() == frozen["cov"]
    assert [results.nobs, results.nobs_reviewed] == frozen["counts"]
    np.testing.assert_allclose(
        results.predict(frozen["new"], shrunk=True), frozen["predicted"], rtol=1e-10
    )
    assert "Intercept" in str(results.summary())
    assert str(results.nobs) in str(results.review_summary())
    assert len(results.t_test_pairwise("site").result_frame) == 3
    assert pickle.loads(saved(results)).params.equals(results.params)


def test_the_rows_in_a_file_of_format_1_still_work():
    results = SurrogateLogitResults.load(FIXTURES / "format1_with_data.pickle")
    assert np.isfinite(results.model.fit().tvalues).all()
    assert np.isfinite(results.surrogate_accuracy(by="site").summary_frame()["estimate"]).all()
    assert results.predict().index[0] == "row1"


def test_a_future_format_is_refused(results, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(_saving.format2, "FORMAT", _saving.FORMAT + 1)
        file = saved(results)
    with refused(f"format {_saving.FORMAT + 1}", "Upgrade"):
        pickle.loads(file)


@pytest.mark.parametrize("kind", json.loads((FIXTURES / "format1_kinds.json").read_text()))
def test_every_kind_of_format_1_file_opens_with_its_numbers(kind):
    results = SurrogateLogitResults.load(FIXTURES / f"format1_{kind}.pickle")
    frozen = json.loads((FIXTURES / "format1_kinds.json").read_text())[kind]
    for name in "params", "bse", "pvalues", "predict_params":
        np.testing.assert_allclose(getattr(results, name), frozen[name], rtol=1e-10)
    assert [results.nobs, results.nobs_reviewed] == frozen["counts"]
    accuracy = results.surrogate_accuracy().summary_frame()["estimate"]
    assert accuracy["sensitivity"] == pytest.approx(frozen["sensitivity"], abs=1e-3)
