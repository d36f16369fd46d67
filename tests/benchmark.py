"""Time every public call, beside Logit, smf.logit, ppi_py and one Gram matrix.

    python -m tests.benchmark [TABLE ...]

Each time is the best of several runs, and every ratio is between times from this one run.
"""

import argparse
import pickle
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import sparse
from scipy.special import expit

from statsmodels_surrogate import SurrogateLogit, datasets

from . import cohorts

RESULTS = Path(__file__).parents[1] / "docs" / "results"


def best(job, budget=4.0):
    times = []
    while len(times) < 20 and sum(times) < budget:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def peak(job):
    tracemalloc.start()
    job()
    most = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return most


def seconds(value):
    return f"{value:.3g} s" if value >= 0.1 else f"{1000 * value:.2g} ms"


def _fit_row(rows, columns, charts, with_ppi):
    from ppi_py import ppi_logistic_ci

    rng = np.random.default_rng(rows + columns)
    truth = cohorts.talk(rng, nobs=rows, covariates=columns)
    x, flag = np.ascontiguousarray(truth.x), truth.flag
    y = truth.seen(truth.random(rng, charts))
    seen = ~np.isnan(y)

    def fit():
        return SurrogateLogit(y, x, flag).fit(disp=0).pvalues

    ours, logit = best(fit, 6), best(lambda: sm.Logit(flag, x).fit(disp=0).pvalues)
    arguments = x[seen], y[seen], flag[seen], x[~seen], flag[~seen]
    try:  # the first call lets ppi_py compile
        ppi_logistic_ci(x[:200, :2].copy(), flag[:200], flag[1:201], x[:500, :2].copy(), flag[:500])
        ppi = f"{best(lambda: ppi_logistic_ci(*arguments)) / ours:.0f}" if with_ppi else "not run"
    except np.linalg.LinAlgError:
        ppi = "fails"
    return {
        "N x p, charts": f"{rows:,} x {columns:,}, {charts:,}",
        "Our time": seconds(ours),
        "Gram matrices": f"{ours / best(lambda: x.T @ x, 1):.0f}",
        "Logit / ours": f"{logit / ours:.1f}",
        "ppi_py / ours": ppi,
        "Peak memory / design": f"{peak(fit) / x.nbytes:.2f}",
    }


def speed_arrays():
    for shape in (
        (2000, 8, 200, True),
        (10_000, 50, 300, True),
        (100_000, 20, 1000, True),
        (1_000_000, 20, 1000, True),
        (200_000, 200, 500, False),
        (60_000, 800, 500, False),
    ):
        yield _fit_row(*shape)


def _records(rows, codes):
    """A frame as a health record gives it: text factors, an age, a cost and rare codes."""
    rng = np.random.default_rng(rows)
    design = {"rare_codes": True, "intercept": -1.5, "specificity": 0.93, "seed": rng}
    data = datasets.simulate(rows, codes, 600, effects=[0.6, -0.4, 0.3, 0.8], **design).data
    terms = " + ".join(data.columns.drop(["y", "flag"]))
    data["site"] = rng.choice([f"site {i}" for i in range(12)], rows)
    data["sex"] = rng.choice(["female", "male"], rows)
    data["age"], data["cost"] = rng.uniform(18, 90, rows), rng.lognormal(6, 1.5, rows)
    return data, f"site + sex + bs(age, df=5) + np.log(cost) + {terms}"


def _calls(rows, codes):
    data, right = _records(rows, codes)

    def build():
        return SurrogateLogit.from_formula(f"y ~ {right}", data, "flag")

    def first_summary():
        vars(results).pop("_record", None)
        return str(results.summary())

    results, guess = build().fit(disp=0), {"sensitivity": 0.8, "specificity": 0.93}
    calls = {
        "smf.logit, built and fitted": lambda: smf.logit(f"flag ~ {right}", data).fit(disp=0),
        "from_formula and fit": lambda: build().fit(disp=0),
        "from_formula alone": build,
        "summary, as text": first_summary,
        "decorrelated_score_test, all terms": results.decorrelated_score_test,
        "wald_test_terms": results.wald_test_terms,
        "predict, N new rows": lambda: results.predict(data),
        "compare": results.compare,
        "surrogate_accuracy by site": lambda: results.surrogate_accuracy(by="site"),
        "plan_review, one term": lambda: results.plan_review(300, "x5"),
        "plan_review, all terms": lambda: results.plan_review(300),
        "model.plan_review": lambda: results.model.plan_review(300, "x5", **guess),
        "sample_size, planned": lambda: results.sample_size("x5", 1.5, planned=True),
        "save and load, with data": lambda: pickle.loads(pickle.dumps(results)),
    }
    title = f"{rows:,} x {len(results.params)}"
    return pd.Series({name: seconds(best(call, 2)) for name, call in calls.items()}, name=title)


def speed_calls():
    columns = [_calls(5000, 10), _calls(200_000, 180)]
    return pd.concat(columns, axis=1).rename_axis("Call").reset_index()


def speed_sparse(rows=1_000_000, columns=2000):
    rng = np.random.default_rng(1)
    codes = sparse.random_array((rows, columns - 1), density=0.01, rng=rng, format="csr") > 0
    x = sparse.hstack([np.ones((rows, 1)), codes], format="csr")
    truth = 1.0 * (rng.random(rows) < expit(x @ np.r_[-2, rng.normal(0, 0.3, columns - 1)]))
    flag = cohorts.flags(rng, truth, 0.85, 0.95)
    y, fits = np.where(np.arange(rows) < 1000, truth, np.nan), []

    def fit():
        fits[:] = [SurrogateLogit(y, x, flag).fit(disp=0)]

    ours, gram = best(fit), best(lambda: x.T @ x)
    for name, value in {
        "Fit": seconds(ours),
        "One sparse Gram product": seconds(gram),
        "Fit / Gram": f"{ours / gram:.1f}",
        "Peak memory beyond the input": f"{peak(fit) / 1e9:.2f} GB",
        "First summary, as text": seconds(best(lambda: str(fits[0].summary()), 1e-9)),
        "Later summaries, as HTML": seconds(best(lambda: fits[0].summary().as_html())),
    }.items():
        yield {f"{rows:,} x {columns:,}, 1% full": name, "Result": value}


def speed_dask(partitions=110, rows=20_000, columns=150, limit=650e6):
    import dask.dataframe as dd
    from distributed import Client, LocalCluster

    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with tempfile.TemporaryDirectory() as folder:
        for i in range(partitions):
            part = datasets.simulate(rows, columns, 10, effects=[0.8, -0.5], seed=i).data
            part["site"] = np.array(["east", "north", "west"])[np.arange(rows) % 3]
            part.to_parquet(Path(folder) / f"{i:03}.parquet")
        size = sum(path.stat().st_size for path in Path(folder).iterdir())
        with LocalCluster(n_workers=2, memory_limit=limit, **options) as cluster, Client(cluster):
            data = dd.read_parquet(folder)
            read = best(lambda: data.map_partitions(lambda part: part.count()).compute())
            start = time.perf_counter()
            lazy = SurrogateLogit.from_formula("y ~ .", data, "flag").fit(disp=0)
            ours = time.perf_counter() - start
        local = SurrogateLogit.from_formula("y ~ .", pd.read_parquet(folder), "flag").fit(disp=0)
    for name, value in {
        "Parquet files": f"{size / 1e9:.1f} GB",
        "Memory limit of both workers together": f"{2 * limit / 1e9:.1f} GB",
        "Formula and fit": seconds(ours),
        "As a multiple of reading the files once": f"{ours / read:.0f}",
        "Largest difference in z from pandas": f"{np.abs(lazy.tvalues - local.tvalues).max():.0e}",
    }.items():
        yield {f"{partitions * rows:,} x {len(lazy.params)}": name, "Result": value}


def speed_import():
    for module in "statsmodels.api", "statsmodels_surrogate":
        command = [sys.executable, "-c", f"import {module}"]
        elapsed = best(lambda command=command: subprocess.run(command, check=True))
        yield {"Import, with Python's start": module, "Time": seconds(elapsed)}


if __name__ == "__main__":
    tables = {
        f.__name__: f for f in (speed_arrays, speed_calls, speed_sparse, speed_dask, speed_import)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="TABLE", help=", ".join(tables))
    for name in parser.parse_args().names or tables:
        frame = pd.DataFrame(tables[name]())
        print(frame.to_string(index=False), end="\n\n", flush=True)
        frame.to_csv(RESULTS / f"{name}.csv", index=False)
