"""Write the saved results that every later release must still open.

Run it once for each new format: ``python -m tests.tools.make_fixture``. The files of earlier
formats stay as they are.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from statsmodels_surrogate import SurrogateGLM, SurrogateLogit, SurrogatePHReg, datasets, pool
from statsmodels_surrogate._saving import FORMAT

FOLDER = Path(__file__).parents[1] / "fixtures"
ROWS = 400
NEW = {"site": ["east", "west"], "x1": [0.5, -1.0], "x2": [0.2, 1.0], "x3": [-0.3, 0.8]}
NEW_MATRIX = [[1.0, 0.5, 0.0], [1.0, -1.0, 1.0]]


def cohort(rows, **options):
    data = datasets.simulate(rows, 3, 150, effects=[0.8, -0.5], seed=0, **options).data
    rng = np.random.default_rng(1)
    return data.assign(
        site=np.resize(["east", "north", "west"], rows),
        patient=np.arange(rows) // 2,
        ipw=rng.uniform(0.5, 2, rows),
        years=rng.uniform(1, 3, rows),
    )


def logit(rows=ROWS):
    """A spline, a thin level, clusters, dates as labels, and rows that are left out."""
    data = cohort(rows)
    thin = [*data.index[data["y"] == 0][5:11], *data.index[data["y"].isna()][:20]]
    data.loc[thin, "site"] = "island"
    data.loc[0, "x2"] = np.nan
    data["band"] = pd.cut(data["x3"], [-9, 0, 9])
    data.index = pd.date_range("2020-01-01", periods=rows, name="day")
    formula = "y ~ C(site, Treatment('west')) + bs(x1, df=3) + np.tanh(center(x2)) + band"
    sides = {"sampling": "flag", "groups": "patient", "subset": np.arange(rows) < rows - 10}
    return SurrogateLogit.from_formula(formula, data, "flag", **sides).fit()


def poisson(rows=ROWS):
    data = cohort(rows).assign(prob=150 / rows).rename(index="row{}".format)
    sides = {"weights": "ipw", "exposure": "years", "sampling_prob": "prob"}
    formula = "y ~ site + x1 + I(x3 > x3.mean())"
    return SurrogateGLM.from_formula(formula, data, "flag", family="Poisson", **sides).fit()


def sensitivity(rows=ROWS):
    data = cohort(rows, intercept=-1)
    data["y"] = data["y"].where(data["flag"] == 1)
    return SurrogateLogit.from_formula("y ~ site + x1", data, "flag", sensitivity=0.8).fit()


def cox(rows=ROWS):
    data = cohort(rows, survival=True)
    data["entry"] = data[["time", "flag_time"]].min(axis=1) * (data["x3"] > 1) / 2
    data["ward"] = data["patient"] % 2
    sides = {"surrogate_time": "flag_time", "entry": "entry", "strata": "ward", "weights": "ipw"}
    return SurrogatePHReg.from_formula("time ~ site + x1", data, "flag", status="y", **sides).fit()


def pooled(rows=ROWS):
    data, rng = cohort(rows), np.random.default_rng(2)
    gaps = data.index % 5 == 0
    completed = [data.assign(x1=data["x1"].mask(gaps, rng.normal(size=rows))) for _ in range(2)]
    return pool(SurrogateLogit.from_formula("y ~ site + x1", d, "flag").fit() for d in completed)


def sparse_matrix(rows=ROWS):
    """Arrays without labels, and charts that were requested but not read."""
    data = cohort(rows)
    exog = sparse.csr_array(np.column_stack([np.ones(rows), data["x1"], data["x2"] > 1]))
    y, flag = data["y"].to_numpy(), data["flag"].to_numpy()
    selected = ~np.isnan(y) | (np.arange(rows) < 20)
    return SurrogateLogit(y, exog, flag, selected=selected).fit()


KINDS = {f.__name__: f for f in (logit, poisson, sensitivity, cox, pooled)}
KINDS["sparse"] = sparse_matrix


def numbers(results):
    """What is read from a file, and so must not change with the estimator."""
    new = pd.DataFrame(NEW).assign(band=lambda d: pd.cut(d["x3"], [-9, 0, 9]))
    new = new if results.model.formula else NEW_MATRIX
    found = {
        "params": results.params,
        "bse": results.bse,
        "pvalues": results.pvalues,
        "limits_95": results.conf_int(),
        "limits_80": results.conf_int(0.2),
        "cov": results.cov_params(),
        "counts": [results.nobs, results.nobs_reviewed],
        "predicted": results.predict(new),
        "shrunk": results.predict(new, shrunk=True),
    }
    if results.model.endog is not None:
        study = results.model._study
        times = study.follow_up
        vectors = {
            "fitted": results.predict(),
            "y": study.y,
            "flag": study.surrogates.given[0],
            "selected": study.design.selected,
            "prob": study.design.prob,
            "groups": study.groups,
            "weights": study.weights,
            "offset": study.offset,
            "sensitivity": study.sensitivity,
            "time": times and times.time,
            "surrogate_time": times and times.surrogate_time,
            "entry": times and times.entry,
            "strata": times and times.strata,
        }
        position = np.arange(results.nobs)  # so that the order of the rows counts
        found |= {k: np.nansum(position * v) for k, v in vectors.items() if v is not None}
    return {name: np.asarray(values).tolist() for name, values in found.items()}


def main():
    path = FOLDER / f"format{FORMAT}.json"
    if path.exists():
        sys.exit(f"{path} exists. Files of a released format must not be rewritten.")
    frozen = {}
    for name, make in [*KINDS.items(), ("logit_without_data", logit)]:
        results = make()
        results.save(FOLDER / f"format{FORMAT}_{name}.pickle", name.endswith("without_data"))
        frozen[name] = numbers(results)
    lines = [f"{json.dumps(name)}: {json.dumps(found)}" for name, found in frozen.items()]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
