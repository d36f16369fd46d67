"""A saved formula keeps the values that it needs from the caller's scope, and no patient."""

import pickle
import types
from functools import partial

import numpy as np
import pandas as pd
import patsy
import pytest
from statsmodels.distributions import ECDF

from statsmodels_surrogate import SurrogateLogit
from statsmodels_surrogate._inputs.formula.expression import Expression

from .inputs import refused


class Registry:
    def __init__(self, table):
        self.table, self.cut = table, np.float32(0.5)

    def score(self, values):
        return values - self.table["x1"].mean()


class Percentile:
    """A stateful transform that remembers every value."""

    def memorize_chunk(self, x):
        self.seen = np.sort(x)

    def memorize_finish(self):
        pass

    def transform(self, x):
        return np.searchsorted(self.seen, x) / len(self.seen)


@pytest.fixture
def data(cohort):
    numbers = cohort.index.astype(str)
    return cohort.assign(mrn="MRN" + numbers, income=cohort.index * 7919 % 90_001).assign(
        patient=[f"MRN{i // 30}" for i in cohort.index]
    )


def fitted(term, data):
    scope = {
        "everyone": data,
        "registry": Registry(data),
        "settings": types.SimpleNamespace(cut=0.5, excluded=set(data["mrn"]), f=np.tanh),
        "config": {"sites": ["east"], "rows": data},
        "scores": pd.Series({"east": 1.0, "north": 2.5, "west": 3.0}),
        "codes": ["east", *(f"code{i}" for i in range(500))],
        "bins": [-1, 20_000, 50_000, 10**6],
        "by_mrn": dict(zip(data["mrn"], data["x4"], strict=True)),
        "few": ["MRN1", "MRN2", "MRN3"],
        "ecdf": ECDF(data["x1"]),
        "ordered": np.sort(data["x1"]),
        "lookup": partial(np.searchsorted, np.sort(data["x1"])),
        "capped": partial(np.minimum, 1.0),
        "percentile": patsy.stateful_transform(Percentile),
        "pd": pd,
        "patsy": patsy,
    }
    env = patsy.EvalEnvironment([scope])
    return SurrogateLogit.from_formula(f"y ~ {term}", data, "flag", eval_env=env).fit()


def saved(results, path, remove_data):
    results.save(path / "file", remove_data=remove_data)
    return (path / "file").read_bytes()


@pytest.mark.parametrize("remove_data", [False, True])
@pytest.mark.parametrize(
    "term",
    [
        *["I(x1 - everyone.x1.mean())", "I(x1 > settings.cut)", "I(x1 > registry.cut)"],
        *["settings.f(x1)", "site.isin(config['sites'])", "site.map(scores)", "site.isin(codes)"],
        *["x1.map(lambda v: v > settings.cut)", "pd.cut(income, bins, labels=False)", "capped(x1)"],
        *["bs(x1, knots=everyone.x1.quantile([0.3, 0.6]))", "patsy.bs(x1, df=4)"],
        "site.map(everyone.groupby('site').x2.mean())",
    ],
)
def test_only_the_needed_values_are_saved(data, tmp_path, term, remove_data):
    results = fitted(term, data)
    expected, file = results.predict()[:4], saved(results, tmp_path, remove_data)
    assert b"MRN" not in file or not remove_data
    assert b"MRN2999" not in file and b"pandas.core.frame" not in file
    np.testing.assert_allclose(pickle.loads(file).predict(data[:4]), expected)


@pytest.mark.parametrize(
    "term",
    [
        *["mrn.map(by_mrn)", "mrn.map(by_mrn.get)", "mrn.map(everyone.set_index('mrn').x4)"],
        *["patient.isin(few)", "ecdf(x1)", "np.searchsorted(ordered, x1)", "lookup(x1)"],
        *["registry.score(x1)", "percentile(x1)"],
    ],
)
def test_patients_data_goes_with_the_rows(data, tmp_path, term):
    results = fitted(term, data)
    whole = pickle.loads(saved(results, tmp_path, False))
    np.testing.assert_allclose(whole.predict(data[:4]), results.predict()[:4])
    bare = saved(results, tmp_path, True)
    assert b"MRN" not in bare
    assert not any(v.tobytes() in bare for v in data[["x1", "x4"]].to_numpy()[:50].ravel())
    with refused("describe patients"):
        pickle.loads(bare).predict(data[:4])


def test_a_setting_changed_after_the_fit_changes_no_prediction(cohort):
    settings = types.SimpleNamespace(cut=0.5)
    results = SurrogateLogit.from_formula("y ~ I(x1 > settings.cut)", cohort, "flag").fit()
    settings.cut = -1
    np.testing.assert_allclose(results.predict(cohort), results.predict())


def test_the_state_has_no_long_double_and_no_numpy_scalar(cohort):
    code = "center(x1) + standardize(x1) * wide + x1.max()"
    expression = Expression.of(code, ["x1"], {"wide": np.longdouble(2)})
    expected, state = expression(cohort), expression.dump()
    assert type(state["scope"]["wide"]) is type(state["statistics"][0]) is float
    learnt = [v for _, attributes in state["transforms"] for v in attributes.values()]
    assert {np.asarray(v).dtype for v in learnt} == {np.dtype(float), np.dtype(int)}
    np.testing.assert_allclose(Expression.load(state)(cohort), expected.astype(float))
