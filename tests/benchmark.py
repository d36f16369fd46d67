"""Time every public call of every model, beside the fastest uncorrected fits.

    python -m tests.benchmark [--trial] [TABLE ...]

Each time is the best of several runs, and every ratio is between times from this one run.
"""

import argparse
import io
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import patsy
import statsmodels.api as sm
from scipy import sparse
from scipy.special import expit

from statsmodels_surrogate import SurrogateGLM, SurrogateLogit, SurrogatePHReg, datasets, pool

from . import cohorts

RESULTS = Path(__file__).parents[1] / "docs" / "results"
FAMILIES = {"Poisson": sm.families.Poisson(), "Gaussian": sm.families.Gaussian()}
MODELS = ["Logit", *FAMILIES, "Cox"]
EFFECTS = np.array([0.6, -0.4, 0.3])
IMPUTATIONS = 3
TRIAL_SHRINKS = 10
PAUSE = 0.15  # seconds for which another library's idle threads go on spinning


def best(job, budget=2.0, before=lambda: None, least=3):
    """A slow job is repeated too, or one cold or disturbed run would decide its ratio."""
    times = []
    while len(times) < least or (len(times) < 20 and sum(times) < budget):
        before()
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def rested(job, budget=2.0):
    time.sleep(PAUSE)
    return best(job, budget)


def peak(job):
    tracemalloc.start()
    job()
    most = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return most


def seconds(value):
    return f"{value:.3g} s" if value >= 1 else f"{1000 * value:.3g} ms"


def _cohort(rows, columns, charts):
    rng = np.random.default_rng(rows + columns)
    truth = cohorts.talk(rng, nobs=rows, covariates=columns)
    return truth.seen(truth.random(rng, charts)), np.ascontiguousarray(truth.x), truth.flag


def _ours(y, x, flag):
    return SurrogateLogit(y, x, flag).fit(disp=0).summary_frame()


def _logit(x, flag):
    return sm.Logit(flag, x).fit(disp=0).bse


def _glum(x, flag):
    """Its quickest route to standard errors: its own intercept, and sparse data by column."""
    from glum import GeneralizedLinearRegressor

    covariates = sparse.csc_matrix(x[:, 1:]) if sparse.issparse(x) else x[:, 1:].copy()
    model = GeneralizedLinearRegressor(family="binomial", alpha=0, robust=False)
    return partial(model.fit, covariates, flag, store_covariance_matrix=True)


def speed_arrays(size):
    for rows, columns, charts in (
        (2000, 8, 200),
        (15_000, 40, 300),
        (size(100_000), 20, 1000),
        (size(1_000_000), 20, 1000),
        (size(200_000), 200, 500),
        (size(50_000), 600, 500),
    ):
        y, x, flag = _cohort(rows, columns, charts)
        ours = rested(partial(_ours, y, x, flag))
        yield {
            "N x p, charts": f"{rows:,} x {columns:,}, {charts:,}",
            "Our time": seconds(ours),
            "Logit / ours": f"{rested(partial(_logit, x, flag)) / ours:.1f}",
            "glum / ours": f"{rested(_glum(x, flag)) / ours:.1f}",
            "Peak memory / design": f"{peak(partial(_ours, y, x, flag)) / x.nbytes:.2f}",
        }


def speed_scaling(size):
    def fit(rows, charts):
        return best(partial(_ours, *_cohort(rows, 30, charts)), 1)

    rows = size(100_000)
    base = fit(rows, 400)
    for more_rows, charts in (rows, 400), (10 * rows, 400), (rows, 4000):
        ours = base if (more_rows, charts) == (rows, 400) else fit(more_rows, charts)
        yield {
            "N x p, charts": f"{more_rows:,} x 30, {charts:,}",
            "Our time": seconds(ours),
            "As a multiple of the first": f"{ours / base:.1f}",
        }


def _outcomes(model, eta, rng, charts):
    """The columns that a model needs: y on the charts, and its surrogate s on every row."""
    rows, more = len(eta), {}
    if model == "Gaussian":
        y = eta + rng.standard_normal(rows)
        s = y + rng.standard_normal(rows)
    elif model == "Poisson":
        y = rng.poisson(np.exp(eta / 2))
        s = rng.binomial(y, 0.8) + rng.poisson(0.2, rows)
    else:
        y = 1.0 * (rng.random(rows) < expit(eta - 1))
        if model == "Cox":
            event, end = rng.exponential(3000 * np.exp(-eta)), rng.uniform(300, 1800, rows)
            y, more = 1.0 * (event < end), {"days": np.ceil(np.minimum(event, end))}
        s = cohorts.flags(rng, y, 0.8, 0.93)
    return {"y": np.where(rng.permutation(rows) < charts, y, np.nan), "s": 1.0 * s, **more}


def _from_arrays(model, data, x, **options):
    if model == "Cox":
        return SurrogatePHReg(data["days"], x, data["s"], status=data["y"])
    if model == "Logit":
        return SurrogateLogit(data["y"], x, data["s"], **options)
    family = FAMILIES.get(model, sm.families.Binomial())
    return SurrogateGLM(data["y"], x, data["s"], family=family)


def _from_formula(model, data, right, **options):
    if model == "Cox":
        return SurrogatePHReg.from_formula(f"days ~ {right}", data, "s", status="y")
    if model == "Logit":
        return SurrogateLogit.from_formula(f"y ~ {right}", data, "s", **options)
    return SurrogateGLM.from_formula(f"y ~ {right}", data, "s", family=FAMILIES[model])


def _peer(model, data, x):
    if model == "Cox":
        from lifelines import CoxPHFitter

        frame = pd.DataFrame(x).add_prefix("x").assign(days=data["days"], s=data["s"])
        return "lifelines", lambda: CoxPHFitter().fit(frame, "days", "s", batch_mode=True)
    family = FAMILIES.get(model, sm.families.Binomial())
    # Newton's method is quicker here than the default, which solves least squares by SVD.
    options = {"method": "newton", "max_start_irls": 0, "disp": 0}
    return "GLM", lambda: sm.GLM(data["s"], x, family, hasconst=True).fit(**options).bse


def _model_row(model, rows, columns):
    rng = np.random.default_rng(rows + columns)
    x = rng.standard_normal((rows, columns))
    x[:, columns // 2 :] = x[:, columns // 2 :] > 1
    if model != "Cox":
        x[:, 0] = 1
    data = _outcomes("Logit" if model == "Binomial" else model, x[:, 1:4] @ EFFECTS, rng, 500)
    ours = rested(lambda: _from_arrays(model, data, x).fit(disp=0).summary_frame(), 1)
    name, peer = _peer(model, data, x)
    return {
        "Model": model,
        "N x p": f"{rows:,} x {columns}",
        "Our time": seconds(ours),
        "Peer": name,
        "Peer / ours": f"{rested(peer, 0.5) / ours:.1f}",
    }


def speed_models(size):
    for model in "Binomial", *FAMILIES, "Cox":
        yield _model_row(model, 5000, 10)
        yield _model_row(model, size(200_000), 50 if model == "Cox" else 200)


def _records(rows, codes):
    """Covariates as a health record gives them: text factors, an age, a cost and rare codes."""
    rng = np.random.default_rng(rows)
    shares = np.geomspace(0.3, 0.01, codes)
    data = pd.DataFrame(1.0 * (rng.random((rows, codes)) < shares)).add_prefix("code")
    right = "drug + bmi + site + sex + bs(age, df=5) + np.log(cost) + " + " + ".join(data)
    data = data.assign(
        drug=1.0 * (rng.random(rows) < 0.3),
        bmi=rng.normal(27, 4, rows),
        site=rng.choice([f"site {i}" for i in range(8)], rows),
        sex=rng.choice(["female", "male"], rows),
        age=rng.uniform(18, 90, rows),
        cost=rng.lognormal(6, 1.5, rows),
    )
    eta = np.column_stack([data["drug"], (data["bmi"] - 27) / 4, data["code0"]]) @ EFFECTS
    return data, right, eta


def _axes():
    from matplotlib.figure import Figure  # here, so that the Dask workers do not load it

    return Figure().subplots()


def _shared_calls(results, model, from_formula):
    """Those of fitted and of pooled results."""
    at = {"time": 1000} if model == "Cox" else {}
    files = []

    def save():
        files[:] = [io.BytesIO()]
        results.save(files[0])

    calls = {
        "summary, as text": lambda: str(results.summary()),
        "summary2, as text": lambda: str(results.summary2()),
        "summary_frame": results.summary_frame,
        "summary_frame, fdr_guided": lambda: results.summary_frame(adjust="fdr_guided"),
        "conf_int and cov_params": lambda: (results.conf_int(), results.cov_params()),
        "t_test": lambda: results.t_test("drug - code0 = 0"),
        "wald_test": lambda: results.wald_test("drug = 0, code0 = 0", scalar=True),
        "wald_test_terms": lambda: results.wald_test_terms(scalar=True),
        "standardize": lambda: results.standardize("drug", [0, 1], **at).summary_frame(),
        "predict": results.predict,
        "table": lambda: results.table().as_text(),
        "plot_forest": lambda: results.plot_forest(["drug", "bmi", "code0"], ax=_axes()),
        "plot_volcano": lambda: results.plot_volcano(ax=_axes()),
        "save": save,
        "load": lambda: type(results).load(io.BytesIO(files[0].getvalue())),
    }
    if from_formula:
        calls["t_test_pairwise"] = lambda: results.t_test_pairwise("site")
    if model != "Cox":
        calls["get_margeff"] = lambda: results.get_margeff().summary_frame()
    return calls


def _fitted_calls(results, model, new_rows):
    guess = {
        "Poisson": {"correlation": 0.7, "mean": 1.2, "sd": 1.2},
        "Gaussian": {"correlation": 0.7, "sd": 1.2},
    }.get(model, {"sensitivity": 0.8, "specificity": 0.93})
    effect, built = 0.4 if model == "Gaussian" else 1.5, results.model
    some = new_rows.iloc[:100]
    calls = {
        "predict, N new rows": lambda: results.predict(new_rows),
        "compare (refits)": results.compare,
        "review_summary": lambda: str(results.review_summary()),
        "characteristics": results.characteristics,
        "surrogate_accuracy": lambda: results.surrogate_accuracy(by="drug").summary_frame(),
        "power": lambda: results.power("drug", effect, 1000),
        "plot_power": lambda: results.plot_power("drug", effect, ax=_axes()),
        "sample_size, planned": lambda: results.sample_size("drug", effect, planned=True),
        "plan_review, one term": lambda: results.plan_review(300, "drug"),
        "plan_review, all terms": lambda: results.plan_review(300),
        "model.plan_review (refits)": lambda: built.plan_review(300, "drug", **guess),
        "model.sample_size (refits)": lambda: built.sample_size("drug", effect, **guess),
        "remove_data and save": lambda: results.save(io.BytesIO(), remove_data=True),
    }
    if model != "Cox":
        calls["get_prediction, 100 intervals"] = lambda: results.get_prediction(some).conf_int()
    if model == "Logit":
        calls["decorrelated_score_test, one term"] = lambda: results.decorrelated_score_test("drug")
        calls["decorrelated_score_test, all terms"] = results.decorrelated_score_test
    return calls


def _first_calls(results, calls):
    """Time each as if it were the first after the fit, with nothing that another has cached."""
    state = dict(vars(results))

    def forget():
        vars(results).clear()
        vars(results).update(state, _cache={})

    times = {name: best(call, 0.1, forget) for name, call in calls.items()}
    forget()
    return times


def _calls(rows, codes, from_formula):
    _axes()  # so that the first plot does not pay for importing Matplotlib
    covariates, right, eta = _records(rows, codes)
    design = None if from_formula else patsy.dmatrix(right, covariates, return_type="dataframe")

    def fitted(model, data, **options):
        if from_formula:
            return _from_formula(model, data, right, **options).fit(disp=0)
        return _from_arrays(model, data, new_rows(model), **options).fit(disp=0)

    def new_rows(model):
        return covariates if from_formula else design.iloc[:, int(model == "Cox") :]

    def column(fit, times):
        return {"Build and fit": seconds(fit)} | {k: f"{t / fit:.2f}" for k, t in times.items()}

    columns = {}
    for model in MODELS:
        data = covariates.assign(**_outcomes(model, eta, np.random.default_rng(1), 600))
        results = fitted(model, data)
        fit = best(partial(fitted, model, data), 0.5)
        calls = _shared_calls(results, model, from_formula)
        calls |= _fitted_calls(results, model, new_rows(model))
        if model == "Logit":
            lost = fitted(model, data, selected=data["y"].notna() | (data.index < 60))
            calls["bias_analysis (refits)"] = partial(lost.bias_analysis, "drug", [0.2, 0.6])
        columns[model] = column(fit, _first_calls(results, calls))
        if model == "Logit":
            fits, all_fits = [fitted(model, data) for _ in range(IMPUTATIONS)], IMPUTATIONS * fit
            pooled = pool(fits)
            calls = {"pool": partial(pool, fits)} | _shared_calls(pooled, model, from_formula)
            of_pool = column(all_fits, _first_calls(pooled, calls))
    columns["Pooled"] = of_pool
    title = f"{rows:,} rows, {codes} codes"
    order = list(dict.fromkeys(name for found in columns.values() for name in found))
    return pd.DataFrame(columns, order).fillna("").rename_axis(title).reset_index()


def speed_calls_formula_small(size):
    return _calls(5000, 10, from_formula=True)


def speed_calls_formula_large(size):
    return _calls(size(100_000), 80, from_formula=True)


def speed_calls_arrays_small(size):
    return _calls(5000, 10, from_formula=False)


def speed_calls_arrays_large(size):
    return _calls(size(100_000), 80, from_formula=False)


def speed_sparse(size, columns=1200, codes_per_row=15):
    rows, rng = size(400_000), np.random.default_rng(1)
    shares = np.geomspace(1, 0.05, columns - 1)
    row = rng.integers(rows, size=rows * codes_per_row)
    code = rng.choice(columns - 1, len(row), p=shares / shares.sum())
    codes = sparse.csr_array((np.ones(len(row)), (row, code)), (rows, columns - 1)) > 0
    x = sparse.hstack([sparse.csr_array(np.ones((rows, 1))), codes], format="csr")
    truth = 1.0 * (rng.random(rows) < expit(x @ np.r_[-2, rng.normal(0, 0.3, columns - 1)]))
    flag = cohorts.flags(rng, truth, 0.85, 0.95)
    y = np.where(np.arange(rows) < 1000, truth, np.nan)

    ours, results = rested(partial(_ours, y, x, flag)), SurrogateLogit(y, x, flag).fit(disp=0)
    for name, value in {
        "Our time": seconds(ours),
        "glum / ours": f"{rested(_glum(x, flag)) / ours:.1f}",
        "Peak memory beyond the input": f"{peak(partial(_ours, y, x, flag)) / 1e9:.2f} GB",
        "First summary, as text": seconds(best(lambda: str(results.summary()), 0, least=1)),
        "decorrelated_score_test, all terms": seconds(
            best(results.decorrelated_score_test, 0, least=1)
        ),
    }.items():
        yield {f"{rows:,} x {columns:,}, {codes_per_row} codes a row": name, "Result": value}


def speed_import(size):
    for module in "statsmodels.api", "statsmodels_surrogate":
        command = [sys.executable, "-c", f"import {module}"]
        elapsed = best(partial(subprocess.run, command, check=True))
        yield {"Import, with Python's start": module, "Time": seconds(elapsed)}


def speed_dask(size, rows=20_000, columns=150, limit=650e6):
    import dask.dataframe as dd
    from distributed import Client, LocalCluster

    partitions = size(64)
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with tempfile.TemporaryDirectory() as folder:
        for i in range(partitions):
            part = datasets.simulate(rows, columns, 15, effects=[0.8, -0.5], seed=i).data
            part["site"] = np.array(["east", "north", "west"])[np.arange(rows) % 3]
            part.to_parquet(Path(folder) / f"{i:03}.parquet", use_dictionary=["site"])
        on_disk = sum(path.stat().st_size for path in Path(folder).iterdir())
        with LocalCluster(n_workers=2, memory_limit=limit, **options) as cluster, Client(cluster):
            data = dd.read_parquet(folder)

            def read_once():  # the clock makes each graph new, or Dask would reuse the last answer
                data.map_partitions(lambda part, _: part.tail(1).copy(), time.time()).compute()

            read_once()  # the workers' imports are no part of a read
            read = best(read_once)
            start = time.perf_counter()
            lazy = SurrogateLogit.from_formula("y ~ .", data, "flag").fit(disp=0)
            ours = time.perf_counter() - start
        local = SurrogateLogit.from_formula("y ~ .", pd.read_parquet(folder), "flag").fit(disp=0)
    for name, value in {
        "Parquet files": f"{on_disk / 1e9:.1f} GB",
        "Memory limit of both workers together": f"{2 * limit / 1e9:.1f} GB",
        "One read of the files": seconds(read),
        "Formula and fit": seconds(ours),
        "As a multiple of reading the files once": f"{ours / read:.1f}",
        "Largest difference in z from pandas": f"{np.abs(lazy.tvalues - local.tvalues).max():.0e}",
    }.items():
        yield {f"{partitions * rows:,} x {len(lazy.params)}": name, "Result": value}


def main():
    tables = {name: table for name, table in globals().items() if name.startswith("speed_")}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="TABLE", help=", ".join(tables))
    parser.add_argument("--trial", action="store_true", help="a tenth of the large cohorts' rows")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")  # such as that predictions from many codes are noisy
    for name in arguments.names or tables:
        start = time.perf_counter()
        frame = pd.DataFrame(tables[name](lambda n: n // TRIAL_SHRINKS if arguments.trial else n))
        frame.to_csv(RESULTS / f"{name}.csv", index=False)
        print(frame.to_string(index=False))
        print(f"{name} took {time.perf_counter() - start:.0f} s\n", flush=True)


if __name__ == "__main__":
    main()
