"""Saved results open anywhere, and hold no patient once the data is removed."""

import dataclasses
import gc
import io
import json
import os
import pickle
import subprocess
import sys
import types

import numpy as np
import pandas as pd
import pytest
from patsy import Treatment
from scipy import sparse

from statsmodels_surrogate import SurrogateLogit, SurrogateLogitResults, _saving, pool

from .imputers import LeastSquares
from .inputs import both_ways, by_formula, refused
from .tools.make_fixture import KINDS

posix = pytest.mark.skipif(os.name != "posix", reason="permissions and links differ")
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


def reopened(results):
    return SurrogateLogitResults.load(io.BytesIO(saved(results)))


def named_in(file):
    """Every class and function that a pickle calls."""

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            found.add(f"{module}.{name}")
            return super().find_class(module, name)

    found = set()
    Recorder(io.BytesIO(file)).load()
    return found


def longest_array(root):
    """The greatest length of any array that can be reached from an object."""
    seen, queue, longest = set(), [root], 0
    while queue:
        item = queue.pop()
        if id(item) in seen or isinstance(item, type | types.ModuleType):
            continue
        seen.add(id(item))
        if isinstance(item, np.ndarray):
            longest = max([longest, *item.shape])
        elif isinstance(item, types.FunctionType):
            queue += item.__closure__ or ()
        else:
            queue += gc.get_referents(item)
    return longest


def assert_same_fields(a, b, path=""):
    if dataclasses.is_dataclass(a):
        for name in (field.name for field in dataclasses.fields(a)):
            if name != "expression":  # which is tested by what it computes
                assert_same_fields(getattr(a, name), getattr(b, name), f"{path}.{name}")
    elif isinstance(a, dict):
        assert_same_fields(list(a.items()), list(b.items()), path)
    elif isinstance(a, list | tuple):
        assert type(a) is type(b), path
        for x, y in zip(a, b, strict=True):
            assert_same_fields(x, y, path)
    elif hasattr(a, "matrix"):
        assert abs(a.matrix() - b.matrix()).max() == 0
        assert_same_fields(a.scaling, b.scaling, path)
    else:
        np.testing.assert_equal(a, b, path)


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
    for call in [
        lambda r: r.surrogate_accuracy(by=["site", "exposed"]),
        lambda r: r.surrogate_accuracy(by=cohort["ward"]),
        lambda r: r.standardize("x1", by="exposed"),
        lambda r: r.standardize("site", over=(cohort["x3"] > 0).to_numpy()),
        lambda r: r.characteristics(),
        lambda r: r.table(crude=True),
        lambda r: r.compare(),
    ]:
        assert str(call(loaded)) == str(call(results))
    ours, theirs = (r.plan_review(20, seed=0).to_frame() for r in (loaded, results))
    pd.testing.assert_frame_equal(ours, theirs.dropna())


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "pooled"])
def test_every_field_comes_back(kind):
    """Fails when a field is added to one of these classes and not to the saved format."""
    results = KINDS[kind]()
    loaded = reopened(reopened(results))
    for part in "_labels", "_estimates", "_record", "_guide":
        assert_same_fields(getattr(results, part), getattr(loaded, part), part)
    assert_same_fields(results.model._study, loaded.model._study)
    assert str(loaded.model.fit().summary()) == str(results.summary())


def test_the_summary_names_the_weights_of_any_model():
    assert "ipw" in str(KINDS["cox"]().summary()) and "ipw" in str(KINDS["poisson"]().summary())


@pytest.mark.parametrize("index", ["text", "categories", "levels"])
def test_nothing_is_saved_of_a_row_or_column_that_was_not_used(cohort, index):
    outside, dropped = np.arange(3000) % 5 == 0, np.arange(3000) % 50 == 1
    unused = outside | dropped
    labels = [f"{'Secret' if out else 'Row'}{i}" for i, out in enumerate(unused)]
    cohort = cohort.assign(
        site=pd.Categorical(cohort["site"].mask(unused, "Secret site")),
        x2=cohort["x2"].mask(dropped),
        hiv=["Secret+", "Secret-"] * 1500,
        mrn=labels,
    )
    cohort.index = {
        "text": pd.Index(labels),
        "categories": pd.CategoricalIndex(labels),
        "levels": pd.MultiIndex.from_arrays([pd.Categorical(labels), labels]),
    }[index]
    treated = set(cohort["mrn"][::2])  # noqa: F841
    formula = "y ~ bs(x1, df=4) + x2 + site + mrn.isin(treated)"
    file = saved(SurrogateLogit.from_formula(formula, cohort, "flag", subset=~outside).fit())
    assert b"Secret" not in file and b"Row7" in file

    def found(values):
        return [value.tobytes() in file for value in values.to_numpy()[:100]]

    assert all(found(cohort["x1"][~unused]))
    assert not any(found(cohort["x1"][unused]) + found(cohort["x3"]))


@pytest.mark.parametrize("labels", [range(3000), np.arange(3000)[::-1] // 2])
def test_another_column_is_given_by_its_values(cohort, labels):
    cohort = cohort.assign(ward=list("ABC") * 1000).set_axis(labels)
    inside = (cohort["x3"] > -1).to_numpy()
    results = by_formula(cohort, subset=inside).fit()
    loaded, ward = reopened(reopened(results)), cohort["ward"]
    expected = results.surrogate_accuracy(by="ward").summary_frame().to_numpy()
    forms = [ward, ward[inside], ward.to_numpy(), list(ward[inside]), {"ward": ward}]
    for by in forms + [ward[::-1]] * cohort.index.is_unique:
        np.testing.assert_allclose(loaded.surrogate_accuracy(by=by).summary_frame(), expected)
    with refused("'ward'", "saved", "pass its values"):
        loaded.surrogate_accuracy(by="ward")
    with refused("by", "rows"):
        loaded.surrogate_accuracy(by=ward.to_numpy()[1:])


def test_no_plan_names_a_label_that_a_row_outside_the_subset_shares(cohort):
    results = by_formula(cohort.set_axis(np.arange(3000) // 2), subset=np.arange(3000) % 2 == 0)
    with refused("repeats labels"):
        reopened(results.fit()).plan_review(10)


def test_an_imputer_is_saved_as_it_was_given(cohort):
    given = LeastSquares()
    given.setting = np.arange(3.0), np.float64(2)
    file = saved(by_formula(cohort, imputer=given).fit())
    assert list(vars(pickle.loads(file).model._data.imputer)) == ["setting"]
    assert not any("core" in name for name in named_in(file))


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
    assert str(pickle.loads(bare).summary()) == str(results.summary()) == text


def test_transforms_and_vectors_from_the_scope_leave_no_rows(cohort):
    extra = cohort["x4"] ** 2  # noqa: F841
    results = SurrogateLogit.from_formula("y ~ extra + np.abs(extra - 1)", cohort, "flag").fit()
    assert longest_array(pickle.loads(saved(results, True))) < 100
    small, large = (len(saved(rich(d), True)) for d in (cohort, pd.concat([cohort] * 2)))
    assert abs(large - small) < 100


@pytest.mark.parametrize("kind", KINDS)
def test_what_is_left_is_independent_of_the_number_of_rows(kind):
    sizes = []
    for rows in 400, 4000:
        results = KINDS[kind](rows)
        results.summary(adjust="fdr_guided")
        if kind != "sparse":
            results.standardize("site", **{"time": 2} if kind == "cox" else {})
        sizes.append(len(saved(results, remove_data=True)))
        assert longest_array(results) < 100
    assert abs(sizes[1] - sizes[0]) < 200


@pytest.mark.parametrize("kind", ["logit", "sensitivity", "cox"])
def test_what_methods_return_holds_no_rows(kind):
    results = KINDS[kind](1500)
    returned = [
        results.standardize("site", **{"time": 2} if kind == "cox" else {}),
        results.compare(),
        results.surrogate_accuracy(by="site"),
        results.characteristics(),
        results.table(crude=True),
        results.review_summary(),
        results.t_test(np.ones(len(results.params))),
        results.wald_test_terms(),
    ]
    if kind == "logit":
        returned += [results.get_margeff(), results.decorrelated_score_test()]
    for found in returned:
        assert longest_array(pickle.loads(pickle.dumps(found))) < 100, type(found)


def test_a_list_of_patients_in_a_formula_goes_with_the_data(cohort):
    cohort["patient"] = [f"Patient{i}" for i in range(3000)]
    treated, coastal = set(cohort["patient"][::2]), ["east", "west"]  # noqa: F841
    formula = "y ~ site.isin(coastal) + patient.isin(treated)"
    results = SurrogateLogit.from_formula(formula, cohort, "flag").fit()
    pd.testing.assert_series_equal(pickle.loads(saved(results)).predict(cohort), results.predict())
    assert b"Patient" not in pickle.dumps(results.compare())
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


DAYS = pd.date_range("2020-03-01", periods=3000, freq="D", name="day")
LABELS = {
    "text": lambda: DAYS.strftime("%F"),
    "arrow": lambda: DAYS.strftime("%F").astype("string[pyarrow]"),
    "nullable": lambda: pd.Index(np.arange(3000) * 2, "Int64"),
    "times": lambda: DAYS,
    "zoned": lambda: DAYS.tz_localize("Europe/Paris"),
    "dates": lambda: pd.Index(DAYS.date),
    "durations": lambda: DAYS - DAYS[0],
    "periods": lambda: DAYS.to_period("D"),
    "years": lambda: pd.period_range("1700", periods=3000, freq="Y"),
    "intervals": lambda: pd.interval_range(0, 3000),
    "categories": lambda: pd.CategoricalIndex(DAYS.strftime("%F")),
    "levels": lambda: pd.MultiIndex.from_product([DAYS[:1000], list("abc")]),
    "tuples": lambda: pd.Index([("a", i) for i in range(3000)], tupleize_cols=False),
}


@pytest.mark.parametrize("kind", LABELS)
def test_a_file_names_no_class_of_pandas_and_nothing_private_to_numpy(cohort, kind):
    labels = LABELS[kind]()
    level = pd.Categorical((DAYS if kind in ("levels", "tuples") else labels)[np.arange(3000) % 3])
    cohort = cohort.assign(level=level, band=pd.cut(cohort["x3"], [-9, 0, 9]), day=DAYS)
    cohort.index = labels
    bins = pd.IntervalIndex.from_breaks([-9, 1, 9])  # noqa: F841
    start = DAYS[1500]  # noqa: F841
    formula = "y ~ level + band + center(x1) + bs(x2, df=3) + pd.cut(x4, bins) + I(day > start)"
    results = SurrogateLogit.from_formula(formula, cohort, "flag", sampling="flag * site").fit()
    for file in saved(results), pickle.dumps(results, 4):
        others = {n for n in named_in(file) if not n.startswith(("builtins.", "datetime."))}
        assert others == {
            "numpy.ndarray",
            "statsmodels_surrogate.model.SurrogateLogit",
            "statsmodels_surrogate.results.SurrogateLogitResults",
        }
        assert b"<f16" not in file
        loaded = pickle.loads(file)
        assert list(loaded.predict().index) == list(labels)
        assert loaded.predict().index.names == labels.names
        np.testing.assert_allclose(loaded.predict(cohort), results.predict())
        assert str(loaded.standardize("level")) == str(results.standardize("level"))


def test_a_future_format_is_refused(results, monkeypatch):
    pooled = pool([results, results])
    with monkeypatch.context() as patch:
        patch.setattr(_saving.writer, "FORMAT", _saving.FORMAT + 1)
        files = saved(results), saved(pooled)
    for file in files:
        with refused(f"format {_saving.FORMAT + 1}", "Upgrade"):
            pickle.loads(file)


@pytest.mark.parametrize("pooled", [False, True])
def test_a_failed_save_changes_nothing(cohort, tmp_path, monkeypatch, pooled):
    imputer = LeastSquares()
    imputer.unpicklable = lambda: None
    results = by_formula(cohort, imputer=imputer).fit()
    results = pool([results, results]) if pooled else results
    (path := tmp_path / "file").write_bytes(b"old")
    with pytest.raises((pickle.PicklingError, AttributeError)):
        results.save(path)
    with refused("absent", "file", error=FileNotFoundError):
        results.save(tmp_path / "absent" / "file", remove_data=True)

    def full(descriptor):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "fsync", full)
        results.save(path, remove_data=True)
    assert path.read_bytes() == b"old" and list(tmp_path.iterdir()) == [path]
    assert len(results.predict()) == 3000

    results.save(path, remove_data=True)
    assert type(results).load(path).params.equals(results.params)
    with refused("remove_data()"):
        results.predict()


@posix
def test_saving_respects_links_permissions_and_the_umask(results, tmp_path):
    (target := tmp_path / "target").touch()
    target.chmod(0o660)
    (link := tmp_path / "link").symlink_to(target)
    before = os.umask(0o027)
    try:
        results.save(link)
        results.save(tmp_path / "new")
    finally:
        os.umask(before)
    assert link.is_symlink() and SurrogateLogitResults.load(target).nobs == 3000
    modes = {path.name: path.stat().st_mode & 0o777 for path in tmp_path.iterdir()}
    assert modes == {"link": 0o660, "target": 0o660, "new": 0o640}
