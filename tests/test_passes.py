"""Every pass of the matrix layer, against the same sum over the whole standardised matrix."""

import threading
from contextvars import ContextVar

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from threadpoolctl import threadpool_info, threadpool_limits

from statsmodels_surrogate._matrix import blocks, sparse_gram, symmetric, threads
from statsmodels_surrogate._matrix.design_matrix import DesignMatrix
from statsmodels_surrogate._matrix.partitions import partition
from statsmodels_surrogate._matrix.scaling import Scaling

COUNT = threads.count


@pytest.fixture(autouse=True, scope="module")
def small_blocks_on_three_threads():
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"DENSE_CELLS": 1, "SPARSE_CELLS": 1, "MIN_ROWS": 70}.items():
            patch.setattr(blocks, name, value)
        patch.setattr(blocks, "THREADED_BLOCKS", 2)
        patch.setattr(sparse_gram, "RUN", 40)
        patch.setattr(symmetric, "CHOLESKY_COLUMNS", 0)
        patch.setattr(threads, "count", lambda: 3)
        yield


def design(x):
    parts = partition(x)
    return DesignMatrix(parts, Scaling.of(parts))


def mixed(rng, amounts, n=900, p=40):
    """Rows from nearly empty to nearly full."""
    x = 1.0 * (rng.random((n, p)) < rng.beta(0.7, 5, (n, 1)))
    if amounts:
        x *= rng.standard_normal((n, p))
        x[:, 1] = rng.integers(2010, 2020, n)
    x[:, 0] = 1
    return x


@given(
    st.integers(0, 10**6),
    st.sampled_from([np.asarray, np.asfortranarray, sparse.csr_array]),
    st.booleans(),
)
def test_each_pass_is_its_formula(seed, storage, amounts):
    rng = np.random.default_rng(seed)
    x = mixed(rng, amounts)
    exog, (n, p) = design(storage(x)), x.shape
    z = np.column_stack([x[:, 0], (x[:, 1:] - x[:, 1:].mean(axis=0)) / x[:, 1:].std(axis=0)])
    weights = rng.random((2, n)) * (rng.random(n) < 0.8)
    w, coef, keep = weights[0], rng.standard_normal((5, p)), rng.random(n) < 0.3
    groups = sparse.csc_array((w, rng.integers(50, size=n), np.arange(n + 1)), (50, n))
    swept = exog.sweep(coef[0], lambda eta, w: (eta @ w, eta * w), w)
    with_sums = exog.dot_and_sums(coef, lambda eta, w: (eta[0], eta * w), w)
    with_gram = exog.dot_and_gram(coef[0], lambda eta, w: (eta, eta**2 * w), w)
    for ours, literal in [
        (with_sums[0], z @ coef[0]),
        (with_sums[1], (coef @ z.T * w) @ z),
        (with_gram[0], z @ coef[0]),
        (with_gram[1], (z.T * (z @ coef[0]) ** 2 * w) @ z),
        (exog.raw_column(1), x[:, 1]),
        (exog.filter(keep).totals, z[keep].sum(axis=0)),
        (exog.totals, z.sum(axis=0)),
        (exog.take(keep).totals, z[keep].sum(axis=0)),
        (exog.gram(w), (z.T * w) @ z),
        (exog.scaling.products_to_raw(exog.gram(w)), (x.T * w) @ x),
        (exog.inverse_gram, np.linalg.inv(z.T @ z)),
        (exog.dot(coef), coef @ z.T),
        (exog.dot(coef[:2]), coef[:2] @ z.T),
        (exog.column_sums(weights), weights @ z),
        (exog.column_sums(groups), groups @ z),
        (exog.column_sums_of(np.abs, weights), weights @ np.abs(z)),
        (exog.column_sums_of(np.square, w), w @ z**2),
        (exog.sums_of_squares(coef, w), (coef @ z.T) ** 2 @ w),
        (exog.take(keep).columns([1, 3]), z[keep][:, [1, 3]].T),
        (swept[0], z @ coef[0] @ w),
        (swept[1], (z @ coef[0] * w) @ z),
    ]:
        assert_allclose(ours, literal, atol=1e-6 * np.abs(literal).max())


@pytest.mark.parametrize("waiting", [50, 1000, 10**6])
def test_a_sparse_gram_is_the_same_however_many_pairs_wait(waiting, monkeypatch):
    monkeypatch.setattr(sparse_gram, "WAITING_PAIRS", waiting)
    rng = np.random.default_rng(waiting)
    x, weights = mixed(rng, amounts=True, n=4000), rng.random(4000)
    half = sparse_gram.half_gram(sparse.csr_array(x), weights)
    assert_allclose(half + half.T, (weights * x.T) @ x, rtol=1e-10, atol=1e-8)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_moments_keep_their_digits_far_from_zero(storage):
    noise = np.random.default_rng(0).standard_normal(900)
    scaling = design(storage(np.column_stack([np.full(900, 0.1), 1e9 + noise, noise]))).scaling
    assert scaling.sd[0] == 0
    assert_allclose(scaling.sd[1:], noise.std(), rtol=1e-7)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_threads_do_not_change_a_bit(storage, monkeypatch):
    rng = np.random.default_rng(1)
    x, w = storage(mixed(rng, True)), rng.random(900)
    with threadpool_limits(1):
        threaded = design(x).gram(w)
        monkeypatch.setattr(threads, "count", lambda: 1)
        assert_array_equal(design(x).gram(w), threaded)


def test_only_sums_leave_the_callers_thread_and_they_take_its_settings():
    exog, seen = design(mixed(np.random.default_rng(2), False)), set()
    setting = ContextVar("setting")
    setting.set("the caller's")

    def note(x):
        own = threading.current_thread() is threading.main_thread()
        seen.add((own, setting.get(), np.geterr()["divide"]))
        return np.zeros(x.shape[0])

    with np.errstate(divide="ignore"):
        exog.apply(note)
        assert seen == {(True, "the caller's", "ignore")}
        seen.clear()
        exog.sum(lambda x: note(x).sum())
        assert seen == {(False, "the caller's", "ignore")}


def test_blas_has_its_threads_back_after_an_error():
    def limits():
        return [library["num_threads"] for library in threadpool_info()]

    with threadpool_limits(2):
        before = limits()
        with pytest.raises(ZeroDivisionError):
            threads.run(lambda i: 1 / i, range(5))
        assert limits() == before
    assert threading.get_ident() not in threads.run(lambda _: threading.get_ident(), range(5))


@pytest.mark.parametrize("name", ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"])
def test_the_environment_can_ask_for_one_thread(name, monkeypatch):
    for other in "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS":
        monkeypatch.delenv(other, raising=False)
    with threadpool_limits(2):
        assert COUNT() > 1
        monkeypatch.setenv(name, "1")
        assert COUNT() == 1
