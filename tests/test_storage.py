"""Dense, sparse and Dask designs give the same answers, and are never copied whole."""

import pickle
import tracemalloc

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

from statsmodels_surrogate import SurrogateLogit
from statsmodels_surrogate._equations import glm
from statsmodels_surrogate._estimation import subsample
from statsmodels_surrogate._matrix import blocks, design_matrix

from . import cohorts

STORAGE = {
    "csr": sparse.csr_matrix,
    "coo": sparse.coo_array,
    "fortran": np.asfortranarray,
    "sparse frame": lambda x: pd.DataFrame(x).astype(pd.SparseDtype(float, 0.0)),
    "dask": lambda x: da.from_array(x, chunks=(700, 5)),
    "dask frame": lambda x: dd.from_pandas(pd.DataFrame(x).add_prefix("c"), npartitions=3),
}
FORMULA = "y ~ bs(x1, df=4) + center(x2) * exposed + site + np.log(cost)"


@pytest.fixture(autouse=True)
def one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def codes(seed, nobs=2000, covariates=12):
    rng = np.random.default_rng(seed)
    design = {"nobs": nobs, "covariates": covariates, "rare_codes": True, "differential": 1.5}
    truth = cohorts.talk(rng, **design)
    return truth.seen(truth.by_flag(rng, 300)), truth.x, truth.flag


def answers(fit):
    extras = fit.decorrelated_score_test().statistic, fit.compare().summary_frame()["charts", "z"]
    plan = fit.plan_review(50, seed=0)
    return np.concatenate([fit.tvalues, *extras, fit.predict(), plan.prob.dropna(), fit.bse])


@pytest.mark.parametrize("storage", STORAGE)
def test_every_storage_gives_the_same_answers(storage):
    y, x, flag = codes(0)
    x[5, 2] = np.nan
    options = {"groups": np.arange(2000) // 2, "missing": "drop"}
    fits = [SurrogateLogit(y, m, flag, **options).fit() for m in (x, STORAGE[storage](x))]
    assert_allclose(*map(answers, fits), atol=1e-5)


@given(st.integers(0, 10**6), st.sampled_from(["csr", "fortran"]))
def test_the_shortcuts_for_large_cohorts_move_little(seed, storage):
    """Small blocks, a sample of rows and single precision, against none of them."""
    y, x, flag = codes(seed, 4000, 100)
    exact, order = SurrogateLogit(y, x, flag).fit(), np.random.default_rng(seed).permutation(4000)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "DENSE_CELLS", 1)
        patch.setattr(blocks, "SPARSE_CELLS", 1)
        patch.setattr(design_matrix, "SINGLE_PRECISION_FLOPS", 0)
        blocked = SurrogateLogit(y, x, flag).fit()
        patch.setattr(subsample, "FEWEST_ROWS", 1000)
        sampled = SurrogateLogit(y, x, flag).fit()
        shuffled = SurrogateLogit(y[order], STORAGE[storage](x[order]), flag[order]).fit()
    assert_allclose(blocked.tvalues, exact.tvalues, atol=0.02)
    assert_allclose(shuffled.tvalues, sampled.tvalues, atol=0.02)


def peak(job):
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("wrap", [np.asarray, lambda x: pd.DataFrame(x, copy=False)])
def test_a_dense_design_is_not_copied(wrap):
    y, x, flag = codes(1, 100_000, 100)
    assert peak(lambda: SurrogateLogit(y, wrap(x), flag).fit()) < x.nbytes / 2


@pytest.mark.parametrize("formula", [False, True])
def test_a_sparse_design_is_not_densified(formula):
    rng = np.random.default_rng(2)
    x = 1.0 * (
        sparse.random_array((100_000, 300), density=0.01, random_state=rng, format="csr") > 0
    )
    flag = rng.integers(2, size=100_000)
    y = np.where(np.arange(100_000) < 400, flag ^ (rng.random(100_000) < 0.2), np.nan)
    data = pd.DataFrame.sparse.from_spmatrix(x.astype(int)).add_prefix("c").assign(y=y, flag=flag)

    def fit():
        by_formula = formula and SurrogateLogit.from_formula("y ~ .", data, "flag")
        return (by_formula or SurrogateLogit(y, x, flag)).fit().summary()

    assert peak(fit) < 100_000 * 300 * 8 / 3


@pytest.fixture
def messy(cohort):
    rng = np.random.default_rng(3)
    cohort["cost"] = np.exp(rng.standard_normal(3000))
    cohort.loc[::50, "x2"] = np.nan
    cohort.loc[:999, "site"] = "east"  # so that some partitions lack a level
    cohort.loc[1000:1499, "x1"] = np.nan  # and one ends up empty
    return cohort


def test_a_dask_frame_goes_through_a_formula(messy):
    lazy = dd.from_pandas(messy, npartitions=6)
    ours, local = (SurrogateLogit.from_formula(FORMULA, d, "flag").fit() for d in (lazy, messy))
    assert_allclose(answers(ours), answers(local), atol=1e-6)
    assert str(ours.summary()) == str(local.summary())
    pd.testing.assert_series_equal(ours.predict(lazy), local.predict(messy))
    assert str(ours.surrogate_accuracy(by="site")) == str(local.surrogate_accuracy(by="site"))
    loaded = pickle.loads(pickle.dumps(ours))
    pd.testing.assert_series_equal(loaded.predict(messy), local.predict(messy))
    with pytest.raises(ValueError, match="Dask"):
        loaded.compare()


def test_an_expression_that_mixes_rows_is_refused_on_dask(messy):
    with pytest.raises(ValueError, match="depends on other rows"):
        SurrogateLogit.from_formula("y ~ cost.rank()", dd.from_pandas(messy, 3), "flag")


@pytest.mark.parametrize("seed", range(3))
def test_the_sandwich_from_a_subset_is_close_to_the_exact_one(seed, monkeypatch):
    y, x, flag = codes(seed, 120_000, 20)
    quick = SurrogateLogit(y, x, flag).fit()
    monkeypatch.setattr(glm, "MINOR_SHARE", 0)
    exact = SurrogateLogit(y, x, flag).fit()
    assert not np.array_equal(quick.bse, exact.bse)
    assert_allclose(quick.bse, exact.bse, rtol=0.003)
