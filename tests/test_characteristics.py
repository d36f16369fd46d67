"""The table of the cohort's characteristics."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

from statsmodels_surrogate import SurrogateLogit, datasets
from statsmodels_surrogate._report.suppression import suppressed
from statsmodels_surrogate.exceptions import InputError

STUDY = datasets.simulate_drug_study(5000, 500, seed=3)
DATA, READ = STUDY.data, STUDY.data["stroke"].notna()


def fit(data=DATA, right="drug + smoking + age + np.log(years)"):
    prob = STUDY.sampling_prob
    return SurrogateLogit.from_formula(f"stroke ~ {right}", data, "code", sampling_prob=prob).fit()


def test_against_pandas():
    frame = fit().characteristics(labels={"age": "Age"}).to_frame()
    assert list(frame.index.unique(0)) == ["drug", "smoking", "Age", "years", "code"]
    assert list(frame)[:3] == ["All (n = 5,000)", "Reviewed (n = 500)", "Not reviewed (n = 4,500)"]
    weights, former = 1 / STUDY.sampling_prob[READ], 1.0 * (DATA["smoking"] == "Former")
    for key, x in [
        (("Age", ""), DATA.age),
        (("smoking", "Former"), former),
        (("code", ""), DATA.code),
    ]:
        row = frame.iloc[list(frame.index).index(key)].tolist()
        groups, sd = [x, x[READ], x[~READ]], np.sqrt((x[READ].var() + x[~READ].var()) / 2)
        assert row[:3] == [
            f"{g.mean():.1f} ({g.std():.1f})" if x.max() > 1 else f"{g.sum():,.0f} ({g.mean():.1%})"
            for g in groups
        ]
        gaps = [x[READ].mean() - x[~READ].mean(), np.average(x[READ], weights=weights) - x.mean()]
        assert list(map(float, row[3:])) == pytest.approx(np.array(gaps) / sd, abs=0.0051)
    assert float(row[3]) > 0.8 > 0.02 > abs(float(row[4]))  # weighting undoes the oversampling


def test_charts_of_flagged_patients_stand_for_the_flagged_alone():
    data = DATA.assign(stroke=DATA["stroke"].where(DATA["code"] == 1))
    results = SurrogateLogit.from_formula("stroke ~ drug", data, "code", sensitivity=0.85).fit()
    table = results.characteristics("drug")
    before, after = map(float, table.to_frame().iloc[0, 3:])
    assert before > 0.3 > 0.1 > abs(after)
    assert "all flagged patients" in table.notes[1]


def test_columns_as_people_save_them():
    rows = np.arange(len(DATA))
    data = DATA.assign(
        site=np.array(["North", "South", " ", None], object)[rows % 4],
        grade=rows % 3 + 1,
        insured=pd.array(np.array([True, False, None])[rows % 3], "boolean"),
        weight=np.where(rows % 2, "", (60 + rows % 40).astype(str)),
    )
    table = fit(data, "C(grade)").characteristics(["site", "grade", "insured", "weight"])
    assert table.to_frame().iloc[:, 0].to_dict() == {
        ("site", "North"): "1,250 (25.0%)",
        ("site", "South"): "1,250 (25.0%)",
        ("site", "Missing"): "2,500 (50.0%)",
        ("grade", "1"): "1,667 (33.3%)",
        ("grade", "2"): "1,667 (33.3%)",
        ("grade", "3"): "1,666 (33.3%)",
        ("insured", ""): "1,667 (33.3%)",
        ("insured", "Missing"): "1,666 (33.3%)",
        ("weight", ""): "79.0 (11.5)",
        ("weight", "Missing"): "2,500 (50.0%)",
    }


def test_a_saved_fit_describes_what_it_kept():
    results = fit(right="smoking + bs(age, df=3) + np.log(years)")
    before, after = results.characteristics(), pickle.loads(pickle.dumps(results)).characteristics()
    assert after.to_frame().equals(before.to_frame())


def test_small_counts_and_whatever_reveals_them_are_hidden():
    data = DATA.assign(common=1, dose=DATA["dose"].where(~READ | (READ.cumsum() < 4)))
    data.loc[data.index[READ][:3], "common"] = 0
    data.loc[data.index[~READ][:50], "common"] = 0
    results = fit(data)
    table = results.characteristics(["common", "dose", "drug"], min_count=11)
    common, dose, missing, drug = table.to_frame().to_numpy().tolist()
    assert common == ["4,947 (98.9%)", "*", "*", "*", "*"]
    assert dose[1:] == missing[1:] == ["*"] * 4
    assert "*" not in drug
    assert "below 11" in table.notes[-1]
    assert "497 (99.4%)" in str(results.characteristics("common"))


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(
    st.lists(
        st.tuples(st.integers(0, 40), st.integers(0, 14), st.integers(0, 9)).filter(any),
        min_size=2,
        max_size=5,
    )
)
def test_no_small_count_can_be_worked_out(levels):
    """Each small count can still take several values, given all that the two tables show."""
    parts = np.array(levels)  # each level's unreviewed patients, reviewed non-cases and cases
    if parts.sum(axis=0).min() < 5:  # such a total is itself hidden
        return
    nested = np.triu(np.ones((3, 3), int))  # rows, reviewed, cases
    counts = parts @ nested.T
    hidden = suppressed(counts, 5)
    hidden[:, :2] &= suppressed(counts[::-1, :2], 5)[::-1]
    forms = np.kron(np.eye(len(levels)), nested).reshape(len(levels), 3, -1)
    known = np.vstack([forms[~hidden], forms.sum(axis=0)]), np.r_[counts[~hidden], counts.sum(0)]
    every = np.vstack([*forms, np.eye(parts.size)])
    for form, count in zip(every, every @ parts.ravel(), strict=True):
        if 0 < count < 5:
            least, most = (sign * linprog(sign * form, None, None, *known).fun for sign in (1, -1))
            assert most - least >= 1


def test_the_review_summary_does_not_reveal_what_this_table_hides():
    """The level with the next fewest charts is not the one with the next fewest rows."""
    site = np.empty(len(DATA), object)
    site[READ] = np.repeat(list("abcd"), [3, 40, 157, 300])
    site[~READ] = np.repeat(list("abcd"), [100, 2000, 400, 2000])
    results = fit(DATA.assign(site=site), "site")
    ours = results.characteristics("site", min_count=11).to_frame().iloc[:, 1] == "*"
    theirs = [row[3] == "*" for row in results.review_summary(11).tables[-1].data[1:]]
    assert list(ours) == theirs == [True, False, True, False]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"variables": "Age"}, "Did you mean 'age'"),
        ({"variables": ["name"]}, "too many to list"),
        ({"variables": ["seen"]}, "dates"),
        ({"variables": []}, "empty"),
        ({"min_count": 2.5}, "whole number"),
    ],
)
def test_refusals(options, message):
    data = DATA.assign(name="P" + DATA["patient_id"].astype(str), seen=pd.Timestamp("2020-01-01"))
    with pytest.raises(InputError, match=message):
        fit(data).characteristics(**options)
