"""A lazy source is evaluated once, so outcomes, covariates and labels stay together."""

import gc
import os
import stat
import time
from functools import partial
from pathlib import Path
from uuid import uuid4

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose

from statsmodels_surrogate import SurrogateLogit
from statsmodels_surrogate._inputs.table import Table, lined_up
from statsmodels_surrogate._matrix.design_matrix import on_pass
from statsmodels_surrogate._matrix.lazy import sites

FORMULA = "y ~ x1 + center(x2) + site"
COLUMNS = ["one", "x1", "x2"]


@pytest.fixture(autouse=True)
def scratch(tmp_path):
    (tmp_path / "scratch").mkdir()
    with dask.config.set({"temporary-directory": str(tmp_path / "scratch")}):
        yield tmp_path / "scratch"


@pytest.fixture
def cohort(cohort):
    key = np.random.default_rng(0).permutation(len(cohort))
    return cohort.assign(key=key, one=1.0, family=key // 2)


def copies(scratch):
    gc.collect()
    folders = (Path(folder) for folder, _, _ in os.walk(scratch))  # which may vanish meanwhile
    return [folder for folder in folders if folder.name.startswith(sites.PREFIX)]


def jumble(piece):
    return piece.sample(frac=1, random_state=np.random.default_rng())


def merged(frame):
    left = ["key", "y", "flag"]
    right = frame.drop(columns=left[1:]).repartition(npartitions=3)
    return frame[left].merge(right, on="key")


STEPS = {
    "merge": merged,
    "sort": lambda frame: frame.sort_values("exposed"),
    "set_index": lambda frame: frame.set_index("key", drop=False),
    "a new order each time": lambda frame: frame.map_partitions(jumble),
}


def fit(data, formula=FORMULA, **options):
    return SurrogateLogit.from_formula(formula, data, "flag", **options).fit(disp=0)


def assert_same(ours, theirs):
    assert_allclose(ours.params, theirs.params, atol=1e-5)
    assert_allclose(ours.bse, theirs.bse, atol=1e-5)


@pytest.mark.parametrize("step", STEPS)
def test_a_reordered_frame_gives_the_answer_of_pandas(cohort, step):
    def by_formula(d):
        return fit(d, groups=d["family"] + 1, subset=d["x3"] > -1)

    def by_arrays(d):
        model = SurrogateLogit(d["y"], d[COLUMNS], {"flag": d["flag"]}, groups=d["family"])
        return model.fit(disp=0)

    lazy = STEPS[step](dd.from_pandas(cohort, npartitions=4))
    for analysis in fit, by_formula, by_arrays:
        assert_same(analysis(lazy), analysis(cohort))


@pytest.mark.parametrize("step", ["sort", "a new order each time"])
def test_predictions_and_later_columns_land_on_their_own_labels(cohort, step):
    lazy = STEPS[step](dd.from_pandas(cohort, npartitions=4))
    ours, local = fit(lazy), fit(cohort)
    for predicted in ours.predict(), ours.predict(lazy):
        pd.testing.assert_series_equal(predicted.sort_index(), local.predict(), atol=1e-5)
    by = [str(r.surrogate_accuracy(by="exposed")) for r in (ours, local)]
    assert by[0] == by[1]


def test_vectors_from_another_evaluation_are_refused(cohort):
    lazy = merged(dd.from_pandas(cohort, npartitions=4))
    local = lazy.compute()
    for endog, exog, flag in [
        (local["y"], lazy[COLUMNS], lazy["flag"]),
        (local["y"].to_numpy(), lazy[COLUMNS], lazy["flag"]),
        (lazy["y"], local[COLUMNS], local["flag"]),
        (lazy["y"], lazy[COLUMNS].to_dask_array(), lazy["flag"]),
    ]:
        with pytest.raises(ValueError, match=r"endog cannot be matched.*persist"):
            SurrogateLogit(endog, exog, flag)
    with pytest.raises(ValueError, match="groups cannot be matched"):
        fit(lazy, groups=local["family"].to_numpy())

    fixed = lazy.persist()
    model = SurrogateLogit(fixed["y"].compute(), fixed[COLUMNS].to_dask_array(), fixed["flag"])
    assert_same(model.fit(), SurrogateLogit(cohort["y"], cohort[COLUMNS], cohort["flag"]).fit())


def test_a_vector_with_the_patients_labels_is_lined_up(cohort):
    lazy = dd.from_pandas(cohort, npartitions=4).set_index("key")
    groups = cohort.set_index("key")["family"]
    assert_same(fit(lazy, groups=groups), fit(cohort, groups="family"))


def test_later_columns_agree_with_each_other_where_rows_look_alike(cohort):
    lazy = dd.from_pandas(cohort, npartitions=4).map_partitions(jumble)
    table = Table(lazy)
    table.evaluate(["flag"], {})
    columns = ["flag", "exposed", "site", "key"]
    later = [table.frame[name].to_numpy() for name in columns[1:]]
    found = table.fetch(["flag"]).assign(**dict(zip(columns[1:], later, strict=True)))
    assert (found.sort_values("key").values == cohort[columns].sort_values("key").values).all()

    table = Table(lazy)
    table.evaluate(["flag"], {"groups": lazy["family"]})
    with pytest.raises(ValueError, match="'site' cannot be matched"):
        table.frame["site"]


def test_a_later_column_from_changed_rows_is_refused(cohort):
    lazy = dd.from_pandas(cohort, npartitions=2)
    results = fit(lazy.map_partitions(lambda d: jumble(d).iloc[5:]))
    with pytest.raises(ValueError, match="not those that the model was built from"):
        results.surrogate_accuracy(by="exposed")


def counted_read(log, path, columns=None):
    (log / f"{path.stem}-{uuid4().hex}").write_text(" ".join(columns or ["all"]))
    return pd.read_parquet(path, columns=columns)


def on_disk(cohort, folder):
    """The cohort as a lazy frame of four files, and a folder with a note of each read."""
    (log := folder / "log").mkdir()
    paths = [folder / f"{i}.parquet" for i in range(4)]
    for i, path in enumerate(paths):
        cohort.iloc[i::4].to_parquet(path)
    return dd.from_map(partial(counted_read, log), paths, meta=cohort.iloc[:0]), log


@pytest.mark.parametrize("scheduler", ["threads", "synchronous"])
def test_the_files_are_read_once_into_a_private_copy_that_is_removed(
    cohort, tmp_path, scratch, scheduler
):
    lazy, log = on_disk(cohort, tmp_path)
    with dask.config.set(scheduler=scheduler):
        results = fit(lazy)
        results.compare()
    reads = [set(note.read_text().split()) for note in log.iterdir()]
    assert reads == [{"y", "flag", "x1", "x2", "site"}] * 4
    (copy,) = copies(scratch)  # the design; the columns that it was built from are gone
    assert os.name == "nt" or stat.S_IMODE(copy.stat().st_mode) == 0o700
    assert_allclose(results.model.exog.compute() @ results.params, fit_linear(results))
    del results
    assert not copies(scratch)

    with pytest.raises(ValueError, match="collinear"):
        fit(lazy, "y ~ x1 + one")
    assert not copies(scratch)


def fit_linear(results):
    return results.model.predict(results.params, which="linear")


def test_a_lost_file_is_made_again_in_the_same_order(cohort, scratch):
    lazy = dd.from_pandas(cohort, npartitions=4).map_partitions(jumble)
    model = SurrogateLogit.from_formula(FORMULA, lazy, "flag", subset=lazy["x3"] > -1)
    for file in copies(scratch)[0].iterdir():
        file.unlink()
    assert_same(model.fit(), fit(cohort, subset=cohort["x3"] > -1))


def test_a_cluster_survives_the_loss_of_a_worker_after_a_merge(cohort, tmp_path, scratch):
    files, log = on_disk(cohort, tmp_path)
    lazy = merged(files).map_partitions(jumble)
    expected = fit(cohort)
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, silence_logs=50, **options) as cluster,
        Client(cluster) as client,
    ):
        assert_same(fit(files), expected)
        assert len(list(log.iterdir())) == 4
        fixed = lazy.persist()
        assert_same(fit(fixed, groups=fixed["key"].compute().to_numpy()), fit(cohort, groups="key"))
        del fixed
        deadline = time.monotonic() + 30
        while copies(scratch):
            assert time.monotonic() < deadline, "the workers kept their copies"
            time.sleep(0.1)

        model = SurrogateLogit.from_formula(FORMULA, lazy, "flag")
        holders = {copy.parent for copy in copies(scratch)}
        folders = client.run(lambda dask_worker: (dask_worker.local_directory, os.getpid()))
        pid = next(pid for folder, pid in folders.values() if Path(folder) in holders)
        (victim,) = (w for w in cluster.workers.values() if w.pid == pid)
        process, passes = victim.process.process._process, []

        def kill_on_the_third_pass():
            passes.append(1)
            if len(passes) == 3:
                process.kill()

        token = on_pass.set(kill_on_the_third_pass)
        try:
            results = model.fit(disp=0)
        finally:
            on_pass.reset(token)
        assert not process.is_alive()
    assert_same(results, expected)


def test_results_outlive_their_cluster(cohort):
    options = {"processes": False, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=1, protocol="tcp", silence_logs=50, **options) as cluster,
        Client(cluster),
    ):
        results = fit(dd.from_pandas(cohort, npartitions=3).map_partitions(jumble))
    assert_allclose(results.predict().sort_index(), fit(cohort).predict(), atol=1e-5)


def test_values_given_later_are_lined_up_or_refused(cohort):
    lazy = dd.from_pandas(cohort, npartitions=4)
    for data, allowed in (lazy, True), (lazy.set_index("key"), True), (merged(lazy), False):
        table = Table(data)
        table.evaluate(["x1"], {})
        x1 = table.fetch(["x1"])["x1"]
        if allowed:
            assert lined_up(table.frame, x1.index, data["x1"], "by").equals(x1)
        else:
            with pytest.raises(ValueError, match="by cannot be matched"):
                lined_up(table.frame, x1.index, data["x1"], "by")
