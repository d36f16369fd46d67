"""The features used together: each call answers, or refuses with advice, and never warns."""

import re
from functools import cache

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from statsmodels_surrogate import SurrogateGLM, SurrogatePHReg
from statsmodels_surrogate.exceptions import InputError

from . import crossings

fitted = cache(crossings.fitted)
#: Each model meets each feature that it takes, in one or other of these.
COMMON = [
    ("weights", "selected", "dropped rows", "subset", "unread level"),
    ("groups", "sampling_prob", "sparse"),
    ("pooled", "weights", "unread level"),
]
CASES = [(name, features) for name in crossings.MODELS for features in COMMON] + [
    ("odds ratio", ("sensitivity", "selected", "arrays")),
    ("risk ratio", ("sensitivity", "exposure", "groups", "pooled")),
    ("risk difference", ("sensitivity", "weights", "sampling_prob")),
    ("rate ratio", ("exposure", "weights")),
    ("odds ratio", ("wide", "weights")),
    ("hazard ratio", ("wide",)),
]
OF_ONE_FIT = {"crude", "compare", "table of rivals", "prediction", "accuracy", "characteristics"}
OF_ONE_FIT |= {"review", "plan", "power", "sample size", "bias", "plot power"}


def refusals(name, features):
    """The calls that have no answer here."""
    can_vary = "sensitivity" in features or "selected" in features
    is_binary_glm = name in ("odds ratio", "risk ratio", "risk difference")
    found = set() if can_vary and is_binary_glm else {"bias"}
    found |= OF_ONE_FIT if "pooled" in features else set()
    found |= {"margins", "prediction"} if name == "hazard ratio" else set()
    return found | ({"pairwise"} if {"arrays", "sparse"} & set(features) else set())


def words(printed):
    return " ".join(str(printed).split())


@pytest.mark.parametrize(("name", "features"), CASES, ids=str)
def test_every_call_answers_in_the_models_own_words(name, features):
    draws = "unread level" in features and name in ("risk difference", "hazard ratio")
    own = "rate ratio" if "exposure" in features else name
    foreign = [other for other in crossings.MODELS if other not in (own, "mean difference")]
    for key, call in crossings.calls(fitted(name, features), name).items():
        if key in refusals(name, features):
            with pytest.raises((InputError, NotImplementedError)):
                call()
        elif not key.startswith("plot"):
            text = words(call()).lower()
            assert not [other for other in foreign if other in text], key
            assert not re.search(r"\bnan\b", text), key
            assert crossings.MODELS[name][2] == "code" or not re.search(r"\bcases?\b", text), key
        elif draws:
            plt.close(call())


@pytest.mark.parametrize("library", ["dask", "polars"])
@pytest.mark.parametrize("name", ["risk ratio", "hazard ratio"])
def test_other_tables_give_what_pandas_does(name, library):
    pytest.importorskip(library)
    expected = crossings.calls(fitted(name, COMMON[0]), name)
    found = crossings.calls(fitted(name, (*COMMON[0], library)), name)
    for key in "summary", "table of subgroups", "accuracy", "characteristics":
        assert str(found[key]()) == str(expected[key]())


@pytest.mark.parametrize("features", [("sensitivity",), ("sensitivity", "pooled")])
def test_an_assumed_sensitivity_follows_every_estimate(features):
    calls = crossings.calls(fitted("odds ratio", features), "odds ratio")
    keys = {"summary", "table", "standardize", "table of subgroups", "margins", "compare"}
    for key in keys - refusals("odds ratio", features):
        assert "85% of true cases" in words(calls[key]()), key


@pytest.mark.parametrize("features", [COMMON[0], COMMON[2]])
@pytest.mark.parametrize("name", ["mean difference", "hazard ratio"])
def test_what_one_kind_of_results_lacks_comes_with_advice(name, features):
    results = fitted(name, features)
    for member in dir(fitted("odds ratio", COMMON[0])):
        if not member.startswith("_") and not hasattr(results, member):
            with pytest.raises(NotImplementedError, match="is not defined: "):
                getattr(results, member)


def test_a_level_without_charts_gets_no_risk():
    risks = fitted("odds ratio", COMMON[0]).standardize("site")
    assert list(risks.table().to_frame().loc["site", "zoo"]) == ["not estimable"] * 3 + [""]
    assert words(risks).count("zoo not estimable") == 3


def test_a_reader_who_divides_finds_out_why_z_differs():
    named = []
    for name, features in CASES[:21]:
        results = fitted(name, features)
        frame = results.summary_frame().query("pvalue < 1")
        notes = " ".join(note for note in results.summary().notes if "coef / std err" in note)
        gap = (frame["z"] - frame["coef"] / frame["std_err"]).abs()
        named += [term in notes for term in frame.index[gap > 0.1 + 0.03 * frame["z"].abs()]]
    assert named and all(named)


def test_chance_leaves_no_imbalance_once_every_flagged_chart_is_read():
    data = crossings.cohort(())
    verdicts = np.random.default_rng(0).binomial(1, 0.7, len(data))
    data["stroke"] = np.where(data["code"] == 1, verdicts, np.nan)
    results = crossings.model("odds ratio", ("sensitivity",), data).fit()
    assert "would exceed 0.00." in words(results.characteristics())


@pytest.mark.parametrize("by", ["code", "stroke", ["female", "code"]])
def test_risks_are_not_standardised_within_the_outcome_or_its_flag(by):
    with pytest.raises(InputError, match="surrogate_accuracy"):
        fitted("odds ratio", COMMON[0]).standardize("drug", by=by)


def test_a_flag_is_not_taken_for_an_amount():
    data = crossings.cohort(())
    both = SurrogateGLM.from_formula("bmi ~ drug", data, "code + stated").fit().compare()
    means = data.groupby("drug")["stated"].mean()
    assert both.summary_frame().loc["drug", ("surrogate", "coef")] == pytest.approx(np.ptp(means))
    alone = SurrogateGLM.from_formula("bmi ~ drug", data, "code").fit().compare()
    assert "surrogate" not in alone.summary_frame()


@pytest.mark.parametrize("status", ["stroke", "had stroke", "class"])
def test_advice_on_a_status_names_its_column(status):
    data = crossings.cohort(())
    data = pd.concat(
        [data[["time", "drug", "code", "day"]], 2 * data["stroke"].rename(status)], axis=1
    )
    with pytest.raises(InputError, match=re.escape(f"data[{status!r}].map")):
        SurrogatePHReg.from_formula(
            "time ~ drug", data, "code", status=status, surrogate_time="day"
        )
