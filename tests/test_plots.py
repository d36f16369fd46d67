import sys
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from statsmodels_surrogate import SurrogateLogit, datasets
from statsmodels_surrogate._equations.effects import MEAN_DIFFERENCE, ODDS_RATIO, RISK_RATIO
from statsmodels_surrogate._report.plots import forest, power_curve, subgroups, volcano

plt = pytest.importorskip("matplotlib.pyplot")
plt.switch_backend("agg")

#: Drawing this as mathtext would raise.
AWKWARD = r"_cost $\nope$"


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def estimates(names, se=0.2):
    coef = np.random.default_rng(0).normal(scale=0.5, size=len(names))
    columns = {
        "coef": coef,
        "odds_ratio": np.exp(coef),
        "or_lower": np.exp(coef - 2 * se),
        "or_upper": np.exp(coef + 2 * se),
        "pvalue": 2 * norm.sf(abs(coef) / se),
    }
    return pd.DataFrame(columns, index=names)


def drawn(figure):
    figure.canvas.draw()
    return figure.axes[0]


def texts(artists):
    return [artist.get_text() for artist in artists]


def points(ax, marker):
    return np.vstack([line.get_xydata() for line in ax.lines if line.get_marker() == marker])


def test_forest_of_one_analysis():
    frame = estimates(["age", AWKWARD, "age"], se=0.4)
    ax = drawn(forest({"only": frame}, ODDS_RATIO, 0.1))
    assert ax.get_xscale() == "log"
    assert {"0.5", "1", "2"} <= set(texts(ax.get_xticklabels()))
    assert texts(ax.get_yticklabels()) == list(frame.index)
    assert ax.yaxis_inverted()
    assert "90%" in ax.get_xlabel()
    assert ax.get_legend() is None
    np.testing.assert_allclose(points(ax, "o"), np.c_[frame.odds_ratio, range(3)])


def test_forest_matches_terms_by_name_and_skips_missing_ones():
    full = estimates(["a", "b", "c"])
    gappy = full.copy()
    gappy.loc["a"] = np.nan
    ax = drawn(
        forest({AWKWARD: full.loc[["c"]], "gappy": gappy, "headline": full}, ODDS_RATIO, 0.05)
    )
    assert [points(ax, marker)[:, 1].round().tolist() for marker in "Dso"] == [
        [2],
        [1, 2],
        [0, 1, 2],
    ]
    assert texts(ax.get_legend().get_texts()) == [AWKWARD, "gappy", "headline"]
    assert not ax.get_legend().get_window_extent().overlaps(ax.bbox)


@pytest.mark.parametrize("names", [["a"], ["a", "b", "c"]])
@pytest.mark.parametrize("interval", [(0, np.inf), (1e-30, 1e30)])
def test_forest_clips_absurd_intervals(names, interval):
    frame = estimates(names)
    frame.loc["a", ["or_lower", "or_upper"]] = interval
    ax = drawn(forest({"only": frame}, ODDS_RATIO, 0.05))
    low, high = ax.get_xlim()
    assert high / low < (10 if len(names) > 1 else 1e5)
    assert points(ax, "<").tolist() == [[low, 0]]
    assert points(ax, ">").tolist() == [[high, 0]]


def test_forest_makes_room_for_many_long_labels():
    names = [f"{'a_long_name_' * 20}{j}" for j in range(35)]
    labels = drawn(forest({"only": estimates(names)}, ODDS_RATIO, 0.05)).get_yticklabels()
    assert len(set(texts(labels))) == len(names)
    boxes = [label.get_window_extent() for label in labels]
    assert min(box.x0 for box in boxes) >= 0
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


@pytest.mark.parametrize(("terms", "message"), [(151, "terms=.*plot_volcano"), (0, "no terms")])
def test_forest_refuses_too_many_terms_or_none(terms, message):
    with pytest.raises(ValueError, match=message):
        forest({"only": estimates(range(terms))}, ODDS_RATIO, 0.05)
    assert plt.get_fignums() == []


def test_differences_are_on_a_linear_axis_round_zero():
    frame = pd.DataFrame(
        {"coef": [-30, 12], "ci_lower": [-50, 2], "ci_upper": [-10, 22], "pvalue": [0.003, 0.02]}
    )
    for figure in [
        forest({"only": frame}, MEAN_DIFFERENCE, 0.05),
        volcano(frame, MEAN_DIFFERENCE, np.ones(2, bool), 0.05, "5%"),
    ]:
        ax = drawn(figure)
        assert ax.get_xscale() == "linear"
        assert ax.get_xlabel().startswith("Mean difference")
        assert points(ax, "o")[:, 0].tolist() == [-30, 12]
        assert list(ax.lines[-1].get_xdata()) == [0, 0]


def test_open_ends_and_unknown_rows_are_drawn_as_such():
    frame = estimates(["open", "unknown", "usual"])
    frame.iloc[0, 1:] = 3, 1.5, np.inf, 0.01
    frame.iloc[1, 1:] = 50, 0, np.inf, 1
    ax = drawn(forest({"only": frame}, ODDS_RATIO, 0.05))
    assert texts(ax.texts)[:2] == ["3.00 (1.50 or more)", "not estimable"]
    assert points(ax, "o")[:, 1].tolist() == [0, 2]
    (arrow,) = [x for x in ax.lines if x.get_marker() in ("<", ">") and len(x.get_xdata())]
    assert (arrow.get_marker(), arrow.get_markerfacecolor()) == (">", "white")
    assert ax.get_xlim()[1] < 10
    ax = drawn(volcano(frame, ODDS_RATIO, np.zeros(3, bool), 0.05, "5%"))
    assert len(points(ax, "o")) == 2
    assert "Not estimable (1)" in texts(ax.get_legend().get_texts())


def test_subgroups_are_indented_under_their_variable():
    index = pd.MultiIndex.from_tuples([("All", ""), ("Sex", "Female"), ("Sex", "Male")])
    columns = {"estimate": [2, 3, 1.5], "ci_lower": 1.25, "ci_upper": 4, "pvalue": 0.01}
    ax = drawn(subgroups(pd.DataFrame(columns, index), RISK_RATIO, 0.05))
    assert texts(ax.get_yticklabels()) == ["All", "Sex", "    Female", "    Male"]
    np.testing.assert_allclose(points(ax, "o"), [[2, 0], [3, 2], [1.5, 3]])
    assert texts(ax.texts)[1] == "3.00 (1.25 to 4.00)"


def test_plots_of_results_have_the_labels_and_rows_of_the_table():
    data = datasets.simulate_drug_study(4000, 400, seed=1).data
    formula = "stroke ~ drug + C(smoking) + bs(age, df=3)"
    results = SurrogateLogit.from_formula(formula, data, "code").fit()
    labels = {"drug": AWKWARD, "smoking": "Smoking", "Never": "Never smoked"}
    rows = [AWKWARD, "Smoking", "    Never smoked", "    Former", "    Current", "age"]
    ax = drawn(results.plot_forest(labels=labels))
    assert texts(ax.get_yticklabels()) == rows
    cells = results.table().to_frame()
    assert texts(ax.texts)[:-1] == cells.iloc[:-1, 0].tolist()
    assert texts(ax.texts)[-1].startswith("Nonlinear, P ")
    assert [1, 2] in points(ax, "o").tolist()
    for figure in [
        results.plot_forest(compare=True, labels=labels),
        results.compare().plot_forest(labels=labels),
    ]:
        assert texts(drawn(figure).get_yticklabels()) == rows
        assert len(figure.axes[0].texts) == 3 * 3 + 2
    ax = drawn(results.plot_volcano(labels=labels))
    assert {AWKWARD, "Smoking: Former", "age: basis 2"} <= set(texts(ax.texts))


def test_volcano_labels_the_strongest_terms_apart():
    frame = estimates([AWKWARD, *(f"a_rather_long_diagnosis_code_{j}" for j in range(1999))])
    frame.iloc[0, -1] = 0
    frame.iloc[1] = np.nan
    rejected = (frame.pvalue < 1e-4).to_numpy()
    ax = drawn(volcano(frame, ODDS_RATIO, rejected, 1e-4, AWKWARD))
    assert len(ax.texts) == 10
    assert AWKWARD in texts(ax.texts)
    boxes = [text.get_window_extent() for text in ax.texts]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert len(points(ax, "o")) == 1998
    assert points(ax, "o")[:, 1].max() < points(ax, "^")[0, 1] < ax.get_ylim()[1]
    assert texts(ax.get_legend().get_texts())[1:] == [f"Significant ({rejected.sum()})", AWKWARD]
    assert [line.get_ydata()[0] for line in ax.lines if line.get_linestyle() == "--"] == [4]


def test_volcano_is_not_flattened_by_a_wild_estimate():
    frame = estimates(["a", "b", "c"])
    frame.loc["a", "odds_ratio"] = np.inf
    ax = drawn(volcano(frame, ODDS_RATIO, np.zeros(3, bool), 0.0, "none"))
    assert ax.get_xlim()[1] < 10
    assert len(points(ax, ">")) == 1


def test_power_curve():
    curves = pd.DataFrame({"Random review": [0.2, 0.6], AWKWARD: [0.3, 0.9]}, index=[100, 900])
    ax = drawn(power_curve(curves, AWKWARD, 300))
    random, planned, guide, mark = ax.lines
    assert random.get_xydata().tolist() == [[100, 0.2], [900, 0.6]]
    assert list(planned.get_ydata()) == [0.3, 0.9]
    assert (guide.get_ydata()[0], mark.get_xdata()[0]) == (0.8, 300)
    assert ax.get_ylim() == (0, 1)
    assert texts(ax.get_legend().get_texts())[:2] == list(curves)


def test_plots_draw_on_given_axes():
    figure = plt.figure()
    axes = figure.subfigures(1, 2)[0].subplots(3)
    frame = estimates(["a", "b"])
    assert forest({"only": frame}, ODDS_RATIO, 0.05, axes[0]) is figure
    assert volcano(frame, ODDS_RATIO, np.ones(2, bool), 0.05, "5%", axes[1]) is figure
    assert power_curve(pd.DataFrame({"a": [0.5]}, index=[10]), "Power", 5, axes[2]) is figure
    assert all(ax.lines for ax in axes)
    assert plt.get_fignums() == [figure.number]


def test_missing_matplotlib_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match=r"\[plot\]"):
        forest({"only": estimates(["a"])}, ODDS_RATIO, 0.05)
