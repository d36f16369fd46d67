"""Every model crossed with every design and kind of input, and every call that a user can make."""

import numpy as np
import pandas as pd
from scipy import sparse

from statsmodels_surrogate import SurrogateGLM, SurrogateLogit, SurrogatePHReg, pool

ROWS = 1500
#: The class, the formula's left side, the surrogate, and further arguments.
MODELS = {
    "odds ratio": (SurrogateLogit, "stroke", "code", {}),
    "risk ratio": (SurrogateGLM, "stroke", "code", {"family": "poisson"}),
    "risk difference": (SurrogateGLM, "stroke", "code", {"family": "gaussian"}),
    "rate ratio": (SurrogateGLM, "visits", "claims", {"family": "poisson"}),
    "ratio of means": (SurrogateGLM, "bmi", "stated", {"family": "poisson"}),
    "mean difference": (SurrogateGLM, "bmi", "stated", {"family": "gaussian"}),
    "hazard ratio": (SurrogatePHReg, "time", "code", {"status": "stroke", "surrogate_time": "day"}),
}
DESIGNS = {
    "weights": {"weights": "iptw"},
    "exposure": {"exposure": "years"},
    "groups": {"groups": "clinic"},
    "sensitivity": {"sensitivity": 0.85},
    "selected": {"selected": "requested"},
    "sampling_prob": {"sampling_prob": "prob"},
}


def cohort(features, seed=0):
    """A drug raises each outcome. Flagged charts are read more often, and a tenth are lost."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "drug": rng.binomial(1, 0.4, ROWS),
            "age": rng.normal(60, 10, ROWS),
            "female": rng.binomial(1, 0.5, ROWS),
            "site": rng.choice(["east", "north", "west"], ROWS),
            "years": rng.uniform(2, 5, ROWS),
            "clinic": rng.integers(150, size=ROWS),
        }
    )
    score = 0.5 * data["drug"] + 0.02 * (data["age"] - 60)
    onset = rng.exponential(15 * np.exp(-score))
    data["iptw"] = rng.uniform(0.5, 3, ROWS)
    data["stroke"] = 1.0 * (onset < data["years"])
    data["time"] = np.minimum(onset, data["years"])
    data["code"] = rng.binomial(1, 0.07 + 0.78 * data["stroke"])
    data["day"] = data["time"].where(data["code"] == 1, data["years"]) * 0.5 + data["years"] * 0.5
    data["visits"] = rng.poisson(2 * np.exp(score))
    data["claims"] = rng.binomial(data["visits"], 0.8) + rng.poisson(0.3, ROWS)
    data["bmi"] = 27 + 3 * score + rng.normal(0, 4, ROWS)
    data["stated"] = data["bmi"] - 1 + rng.normal(0, 2, ROWS)
    flagged = data["code"] == 1
    data["prob"] = np.where(flagged, 0.4, 0 if "sensitivity" in features else 0.15)
    if "wide" in features:
        data["prob"] *= 0.4
        data = data.join(pd.DataFrame(rng.normal(size=(ROWS, 150))).add_prefix("x"))
    data["requested"] = rng.random(ROWS) < data["prob"]
    read = data["requested"] & (rng.random(ROWS) > 0.1 * ("selected" in features))
    data[["stroke", "time", "visits", "bmi"]] = data[["stroke", "time", "visits", "bmi"]].where(
        read
    )
    if "unread level" in features:
        data.loc[data.index[~data["requested"]][:6], "site"] = "zoo"
    if "dropped rows" in features:
        data.loc[rng.random(ROWS) < 0.1, "age"] = np.nan
    return data


def model(name, features, data):
    cls, left, surrogate, options = MODELS[name]
    options = options | {k: v for f in features for k, v in DESIGNS.get(f, {}).items()}
    right = " + ".join(["drug * female + age + site", *data.filter(regex=r"^x\d")])
    if {"arrays", "sparse"} & set(features):
        x = pd.get_dummies(data[["drug", "female", "age", "site"]], drop_first=True, dtype=float)
        x = x.to_numpy() if cls is SurrogatePHReg else x.assign(const=1.0).to_numpy()
        x = sparse.csr_array(x) if "sparse" in features else x
        options = {k: data[v].to_numpy() if v in data else v for k, v in options.items()}
        return cls(data[left].to_numpy(), x, data[surrogate].to_numpy(), **options)
    if "subset" in features:
        options["subset"] = (data["years"] > 2.3).to_numpy()
    if "dask" in features:
        import dask.dataframe as dd

        data = dd.from_pandas(data, npartitions=2)
    if "polars" in features:
        import polars as pl

        data = pl.DataFrame({column: values.tolist() for column, values in data.items()})
    return cls.from_formula(f"{left} ~ {right}", data, surrogate, **options)


def fitted(name, features):
    data = cohort(features)
    if "pooled" not in features:
        return model(name, features, data).fit(disp=False)
    noise = np.random.default_rng(1).normal(0, 3, (2, ROWS))
    copies = (data.assign(age=data["age"] + each) for each in noise)
    return pool([model(name, features, copy).fit(disp=False) for copy in copies])


def calls(results, name):
    """Each call by name. Those that draw come last."""
    names = results.model.exog_names
    drug, female = ("drug", "female") if "drug" in names else names[:2]
    when = {"time": 3} if name == "hazard ratio" else {}
    effect = {"risk difference": 0.15}.get(name, 2)
    is_binary = MODELS[name][2] == "code"
    if is_binary:
        guess = {"sensitivity": 0.85, "specificity": 0.93}
    else:
        guess = {"correlation": 0.8, "sd": 2} | ({} if "difference" in name else {"mean": 3})

    def standardize(variable=drug, *values, **options):
        return results.standardize(variable, *values, **when, **options)

    return {
        "summary": lambda: results.summary(exponentiate=True),
        "guided": lambda: results.summary(adjust="fdr_guided"),
        "summary2": lambda: results.summary2(),
        "table": lambda: results.table(),
        "crude": lambda: results.table(drug, crude=True),
        "compare": lambda: results.compare(),
        "table of rivals": lambda: results.table(drug, compare=True),
        "standardize": lambda: standardize(),
        "subgroups": lambda: standardize(by=female),
        "table of subgroups": lambda: standardize(by=female).table(),
        "table of sites": lambda: standardize("site" if "drug" in names else names[3]).table(),
        "margins": lambda: results.get_margeff(dummy=True),
        "predict": lambda: results.predict(shrunk=True),
        "prediction": lambda: results.get_prediction(
            np.eye(2, len(names)), transform=False
        ).summary_frame(),
        "accuracy": lambda: results.surrogate_accuracy(by=drug),
        "characteristics": lambda: results.characteristics(min_count=11),
        "review": lambda: results.review_summary(min_count=11),
        "plan": lambda: results.plan_review(50, drug, seed=0),
        "power": lambda: results.power(drug, effect, 300),
        "sample size": lambda: results.sample_size(drug, effect, planned=True),
        "guessed power": lambda: results.model.power(drug, effect, 300, **guess),
        "bias": lambda: results.bias_analysis(drug, [0.6, 1]),
        "t_test": lambda: results.t_test(f"{drug} + {female} = 0"),
        "pairwise": lambda: results.t_test_pairwise("site").result_frame,
        "terms": lambda: results.wald_test_terms(),
        "plot forest": lambda: results.plot_forest([drug, names[3]]),
        "plot volcano": lambda: results.plot_volcano(adjust="fdr_guided"),
        "plot subgroups": lambda: standardize(by=female).plot(),
        "plot risks": lambda: standardize().plot(),
        "plot power": lambda: results.plot_power(drug, effect, [300, 350]),
    }
