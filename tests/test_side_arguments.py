"""Arguments with a value for each row stay with their rows, and are checked."""

import numpy as np
import pandas as pd
import pytest

from statsmodels_surrogate import SurrogateLogit

from .inputs import assert_same_fit, both_ways, by_arrays, by_formula, refused, words

ROW = np.arange(3000)
INDEXES = {
    "shuffled": pd.Index(np.random.default_rng(0).permutation(3000)),
    "strings": pd.Index([f"P{i}" for i in ROW]),
    "dates": pd.date_range("2020", periods=3000, tz="UTC"),
    "levels": pd.MultiIndex.from_arrays([ROW // 3, ROW % 3]),
    "repeated": pd.Index(ROW % 7),
}


@pytest.fixture
def data(cohort):
    """With a gap in a covariate, so that every side array has to lose rows."""
    asked = cohort["y"].notna() | (ROW % 100 == 1)
    x2 = cohort["x2"].mask(ROW % 13 == 0)
    return cohort.assign(x2=x2, p=0.1 + 0.02 * cohort["flag"], asked=asked, patient=ROW // 2)


def sides(data, convert=lambda column: column):
    columns = {"sampling_prob": "p", "selected": "asked", "groups": "patient"}
    return {argument: convert(data[column]) for argument, column in columns.items()}


def assert_aligned(model, data):
    study, kept = model._study, data.dropna(subset="x2")
    np.testing.assert_array_equal(study.y, kept["y"])
    np.testing.assert_array_equal(study.surrogates.given[0], kept["flag"])
    np.testing.assert_array_equal(study.design.prob, kept["p"])
    np.testing.assert_array_equal(study.design.selected, kept["asked"])
    np.testing.assert_array_equal(study.groups, pd.factorize(kept["patient"])[0])


@both_ways
@pytest.mark.parametrize("index", INDEXES)
@pytest.mark.parametrize("convert", [lambda c: c.name, lambda c: c, np.array, list])
def test_sides_follow_their_rows_under_any_index(data, build, index, convert):
    data = data.set_axis(INDEXES[index])
    assert_aligned(build(data, **sides(data, convert)), data)


@pytest.mark.parametrize("index", ["shuffled", "strings", "dates", "levels"])
def test_series_in_another_order_are_matched_by_label(data, index):
    data = data.set_axis(INDEXES[index])
    other = data.sample(frac=1, random_state=1)
    assert_aligned(by_formula(data, **sides(other)), data)
    exog = data[["x1", "x2"]]
    model = SurrogateLogit(other["y"], exog, other["flag"], missing="drop", **sides(other))
    assert_aligned(model, data)


def test_an_outcome_may_list_only_the_reviewed_rows(cohort):
    model = SurrogateLogit(cohort["y"].dropna(), cohort[["x1"]], cohort["flag"])
    np.testing.assert_array_equal(model.endog, cohort["y"])


@both_ways
@pytest.mark.parametrize("index", ["strings", "dates", "levels", "repeated"])
def test_labels_that_cannot_be_matched(data, build, index):
    with refused("row labels of groups", ".to_numpy()"):
        build(data.set_axis(INDEXES[index]), groups=data["patient"])


@both_ways
def test_a_filtered_and_renumbered_frame_is_not_matched_with_the_original(data, build):
    with refused("groups has 3,000 rows", "2,000"):
        build(data[1000:].reset_index(drop=True), groups=data["patient"])
    kept = data[1000:]
    assert_aligned(build(kept, **sides(data)), kept)


@pytest.mark.parametrize("argument", ["sampling", "sampling_prob", "selected", "groups"])
def test_wrong_shapes(data, argument):
    arrays = data["y"], data[["x1"]], data["flag"]
    with refused(argument, "2,999 rows"):
        SurrogateLogit(*arrays, **{argument: np.ones(2999)})
    with refused(argument, "only with from_formula"):
        SurrogateLogit(*arrays, **{argument: "p"})


def test_misspelt_keywords_and_values(data):
    with refused("sampling_probs", error=TypeError):
        by_formula(data, sampling_probs="p")
    with refused("group", error=TypeError):
        by_arrays(data, group="patient")
    with refused("cov_type", "groups="):
        by_formula(data).fit(cov_type="HC0")
    with refused("'patients'", "Did you mean 'patient'"):
        by_formula(data, groups="patients")
    with refused("missing", "'drop'"):
        by_formula(data, missing="ignore")
    with refused("predict_proba", error=TypeError):
        by_formula(data, imputer="forest")


@pytest.mark.parametrize("index", ["shuffled", "strings", "levels"])
@pytest.mark.parametrize(
    "form",
    [
        lambda keep: keep,
        lambda keep: keep[::-1],
        lambda keep: keep.to_numpy(),
        lambda keep: keep.astype(int),
        lambda keep: list(keep.astype(int)),
        lambda keep: keep.astype("boolean").where(keep),
        lambda keep: keep.index[keep],
        lambda keep: set(keep.index[keep]),
    ],
)
def test_subset_forms(data, index, form):
    data = data.set_axis(INDEXES[index])
    keep = data["site"] != "east"
    assert_aligned(by_formula(data, subset=form(keep), **sides(data, np.array)), data[keep])


def test_rows_outside_the_subset_are_not_judged(data):
    inside = data["site"] != "east"
    spoilt = data.assign(y=data["y"].where(inside, -9), p=data["p"].where(inside, 0))
    terms = ["site", "center(x1)"]
    model = by_formula(spoilt, terms, subset=inside, sampling_prob="p")
    assert_same_fit(model, by_formula(data[inside], terms, sampling_prob="p"))
    assert len(by_formula(data, terms, subset=slice(1000, 1999)).exog) == 1000


@pytest.mark.parametrize(
    ("subset", "phrase"),
    [
        ("x1 > 0", "must be a mask"),
        ([5, 5000], "5000"),
        (ROW < 0, "no rows"),
        ([True] * 9, "9 rows"),
    ],
)
def test_faulty_subsets(data, subset, phrase):
    with refused("subset", phrase):
        by_formula(data, subset=subset)


@both_ways
@pytest.mark.parametrize("value", [0, -0.1, 1.5, np.nan, np.inf])
def test_probabilities_must_be_above_0_and_at_most_1(data, build, value):
    data.loc[7, "p"] = value
    with refused("sampling_prob 'p'", "(0, 1]", "1 rows"):
        build(data, sampling_prob="p")


@both_ways
def test_probabilities_that_cannot_be_the_design(data, build):
    with refused("1 / weight"):
        build(data.assign(p=10.0), sampling_prob="p")
    with refused("adds up to", "overall probability"):
        build(data.assign(p=0.02), sampling_prob="p")
    with refused("not both"):
        build(data, sampling_prob="p", sampling="flag")


@both_ways
def test_selected_must_cover_the_reviews(data, build):
    with refused("have an outcome", "'asked'"):
        build(data.assign(asked=data["asked"] & (ROW > 500)), selected="asked")
    with refused("'asked'", "0/1"):
        build(data.assign(asked=data["asked"] + 1), selected="asked")
    typed = data.assign(asked=np.where(data["asked"], "Yes", ""))
    assert_same_fit(build(typed, selected="asked"), build(data, selected="asked"))


@both_ways
def test_groups(data, build):
    named = data.assign(patient="P" + data["patient"].astype(str))
    assert_same_fit(build(named, groups="patient"), build(data, groups="patient"))
    with refused("'patient'", "missing on 1 rows"):
        build(data.assign(patient=data["patient"].mask(ROW == 1)), groups="patient")
    with refused("3 clusters", "at least 20"):
        build(data, groups="site").fit()


@both_ways
def test_sampling_takes_any_spelling_of_the_flag(data, build):
    typed = data.assign(flag=words(data["flag"]))
    assert_same_fit(build(typed, sampling="flag"), by_formula(data, sampling="flag"), 1e-5)


@pytest.mark.parametrize("convert", [np.array, pd.Categorical, lambda c: pd.factorize(c)[0]])
def test_strata_as_arrays_are_strata_in_a_formula(data, convert):
    model = by_arrays(data, sampling=convert(data["site"]))
    assert_same_fit(model, by_formula(data, sampling="site"), 1e-5)


@both_ways
def test_a_group_with_no_chance_of_review(data, build):
    with refused("No chart was reviewed", "flag", "plan_review"):
        build(data.assign(y=data["y"].where(data["flag"] == 1))).fit()
    with refused("No chart was reviewed", "exposed"):
        build(data.assign(y=data["y"].where(data["exposed"] == 0)), ["x1", "exposed"]).fit()
    for site in "east", "west":
        with refused("No chart was reviewed", "site"):
            build(data.assign(y=data["y"].where(data["site"] != site)), sampling="site").fit()


@both_ways
def test_an_identifier_is_not_a_stratum(data, build):
    with refused("'name'", "identifier"):
        build(data.assign(name=INDEXES["strings"]), sampling="name")


@both_ways
def test_the_user_s_data_is_never_changed(data, build):
    data = data.assign(y=words(data["y"]), flag=words(data["flag"])).set_axis(INDEXES["strings"])
    before = data.copy(deep=True)
    results = build(data, **sides(data)).fit()
    results.predict(data.assign(Intercept=1))
    results.remove_data()
    pd.testing.assert_frame_equal(data, before)


def test_later_edits_to_the_frame_do_not_reach_the_model(cohort):
    cohort["p"] = 0.1
    model, expected = (by_formula(d, sampling_prob="p") for d in (cohort, cohort.copy()))
    cohort.loc[:999, ["y", "flag", "x1", "p"]] = 1
    assert_same_fit(model, expected)
