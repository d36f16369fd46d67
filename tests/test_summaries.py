"""What the summaries, the comparison and the plots of a fit show."""

import csv
import io

import numpy as np
import pytest
import statsmodels.formula.api as smf
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from statsmodels.iolib.summary import Summary
from statsmodels.stats.multitest import multipletests, multitest_methods_names

from statsmodels_surrogate import SurrogateLogit


def cells(summary):
    return {row[0]: row[1:] for row in csv.reader(io.StringIO(summary.as_csv())) if row}


def test_the_summary_counts_the_rows(cohort):
    cohort.loc[:49, "x1"] = cohort.loc[40:69, "site"] = cohort.loc[100:104, "flag"] = np.nan
    subset, used = cohort.index < 2900, cohort.iloc[70:2900]
    fit = SurrogateLogit.from_formula("y ~ x1 + C(site, Sum)", cohort, "flag", subset=subset).fit()
    summary = fit.summary()
    facts = dict(summary.tables[0].data)
    assert isinstance(summary, Summary)
    assert "Augmented Decorrelated Score Tests" in str(summary)
    assert (facts["No. Observations:"], facts["Rows dropped:"]) == ("2,830", "70")
    assert (facts["Reviewed:"], facts["Reviewed cases:"]) == (
        f"{used.y.count()}",
        f"{used.y.sum():.0f}",
    )
    by_site = used.groupby("site")["y"].agg(["size", "count", "sum"])
    shown = [[int(v.replace(",", "")) for v in row[2:]] for row in summary.tables[2].data[1:]]
    assert shown == by_site.to_numpy().tolist()
    flow = cells(fit.review_summary())
    counts = [float(flow[k][0]) for k in ("Outside the subset", "x1", "site", "flag")]
    assert counts == [100, 50, 30, 5]


def test_alpha_and_odds_ratios_reach_the_table(results):
    limits = results.conf_int(0.1).loc["x1"]
    assert_allclose(np.array(cells(results.summary(0.1))["x1"][4:6], float), limits)
    shown = np.array(cells(results.summary(0.1, exponentiate=True))["x1"][:3], float)
    assert_allclose(shown, np.exp([results.params["x1"], *limits]))


@pytest.mark.parametrize("method", multitest_methods_names)
def test_every_adjustment_leaves_out_the_intercept(results, method):
    method = {"b": "bonferroni", "h": "holm"}.get(method, method)
    expected = multipletests(results.pvalues[1:], 0.1, method)[1]
    assert_allclose(results.summary_frame(0.1, method)["pvalue_adjusted"], [np.nan, *expected])


def test_terms_limit_the_family(results):
    frame = results.summary_frame(adjust="bonferroni", terms=["x2", "site"])
    assert_allclose(frame["pvalue_adjusted"], np.minimum(3 * results.pvalues[frame.index], 1))
    with pytest.raises(ValueError, match="fdr_bh"):
        results.summary(adjust="fdr-bh")


def test_equivalent_reviews_of_a_useless_flag_are_the_reviews(cohort):
    cohort["flag"] = np.random.default_rng(0).integers(2, size=3000)
    frame = SurrogateLogit.from_formula("y ~ x1 + x2", cohort, "flag").fit().summary_frame()
    assert_allclose(frame["equivalent_reviews"], 300, rtol=0.2)


def test_compare_sets_three_analyses_side_by_side(cohort):
    cohort.loc[:99, "flag"] = np.nan
    fit = SurrogateLogit.from_formula("y ~ x1 + site", cohort, "flag").fit()
    frame = fit.compare().summary_frame()
    naive, charts = (smf.logit(f"{y} ~ x1 + site", cohort).fit(disp=0) for y in ("flag", "y"))
    assert_allclose(frame["surrogate"][["coef", "std_err"]].T, [naive.params, naive.bse], atol=1e-5)
    assert np.all(np.abs(frame["charts", "coef"] - charts.params) < charts.bse / 2)
    assert_allclose(frame["charts", "std_err"], charts.bse, rtol=0.2)
    assert_allclose(frame["augmented", "coef"], fit.params)


def test_compare_without_a_flag_says_so(cohort):
    comparison = SurrogateLogit.from_formula("y ~ x1", cohort, "x2").fit().compare()
    assert list(comparison.summary_frame().columns.unique(0)) == ["charts", "augmented"]
    assert "No surrogate is 0/1" in str(comparison)


def test_names_from_the_data_stay_text_everywhere(cohort):
    cohort["site"] = cohort["site"].map({"east": "<b>", "north": '50%_& "a", $', "west": "=1+1"})
    data = cohort.rename(columns={"x1": "=cmd", "flag": "<i>"})
    fit = SurrogateLogit.from_formula("y ~ .", data, "<i>").fit()
    others = fit.compare(), fit.surrogate_accuracy(by="site"), fit.decorrelated_score_test()
    others += (fit.plan_review(50, seed=0),)
    for summary in fit.summary(), fit.review_summary(), *(other.summary() for other in others):
        assert "<b>" not in summary.as_html()
        assert "<i>" not in summary.as_html()
        assert "50%_&" not in summary.as_latex()
        rows = csv.reader(io.StringIO(summary.as_csv()))
        assert not any(cell.startswith("=") for row in rows for cell in row)
        assert max(map(len, str(summary).splitlines())) <= 80


def test_the_plots_show_the_fit(results):
    def axes():
        return Figure().subplots()

    ax = axes()
    assert results.plot_forest(ax=ax) is ax.figure
    shown = {label.get_text().strip() for label in ax.get_yticklabels()}
    assert shown == {"x1", "x2", "exposed", "site", "east", "north", "west"}
    legend = results.plot_forest("x1", compare=True, ax=axes()).axes[0].get_legend()
    assert len(legend.get_texts()) == 3

    cut = -np.log10(
        0.05 * (results.summary_frame(adjust="fdr_bh").pvalue_adjusted <= 0.05).sum() / 5
    )
    lines = results.plot_volcano(ax=axes()).axes[0].lines
    assert any(np.allclose(line.get_ydata(), cut) for line in lines)

    lines = results.plot_power("exposed", 1.8, [300, 900], ax=axes()).axes[0].lines
    expected = results.power("exposed", 1.8, [300, 900], planned=True)
    assert any(np.array_equal(line.get_ydata(), expected) for line in lines)
    default = results.plot_power("exposed", 1.8, ax=axes()).axes[0].lines[0]
    assert max(default.get_ydata()) >= 0.9


def test_the_first_surrogate_written_is_the_one_described(cohort):
    fit = SurrogateLogit.from_formula("y ~ x1", cohort, "flag + site").fit()
    assert fit.surrogate_accuracy().surrogate == "flag"
    assert "with flag taken as truth" in str(fit.compare())
