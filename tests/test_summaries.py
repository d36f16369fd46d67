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

from statsmodels_surrogate import SurrogateGLM, SurrogateLogit


def cells(summary):
    return {row[0]: row[1:] for row in csv.reader(io.StringIO(summary.as_csv())) if row}


def test_the_summary_counts_the_rows(cohort):
    cohort.loc[:49, "x1"] = cohort.loc[40:69, "site"] = cohort.loc[100:104, "flag"] = np.nan
    subset, used = cohort.index < 2900, cohort.iloc[70:2900]
    fit = SurrogateLogit.from_formula("y ~ x1 + C(site, Sum)", cohort, "flag", subset=subset).fit()
    summary = fit.summary()
    facts = dict(summary.tables[0].data)
    assert isinstance(summary, Summary)
    assert str(summary).split("\n")[0].strip() == "Log Odds Ratios, Corrected by Chart Review"
    assert facts["Review model:"].startswith("estimated from flag")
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


def text(summary):
    return " ".join(str(summary).split())


def test_an_assumed_sensitivity_is_stated_first(cohort):
    cohort["y"] = cohort["y"].where(cohort["flag"] == 1)
    fit = SurrogateLogit.from_formula("y ~ x1", cohort, "flag", sensitivity=0.9).fit()
    for summary in fit.summary(), fit.review_summary():
        facts = dict(summary.tables[0].data)
        assert next(iter(facts.values())).startswith("flag finds 90% of true cases")
        assert facts["PPV:"] == f"{cohort['y'].mean():.3f}"
        assert not facts.keys() & {"Sensitivity:", "Specificity:", "Prevalence:"}


@pytest.mark.parametrize(("missed", "said"), [(0, "none"), (3, "3"), (10, None)])
def test_a_handful_of_missed_cases_is_said(cohort, missed, said):
    unflagged = cohort.index[(cohort["flag"] == 0) & cohort["y"].notna()]
    cohort.loc[unflagged, "y"] = 1.0 * (np.arange(len(unflagged)) < missed)
    summary = SurrogateLogit.from_formula("y ~ x1", cohort, "flag").fit().summary()
    assert ("unflagged" in text(summary)) == (said is not None)
    assert said is None or f"the {len(unflagged)} unflagged charts: {said}." in text(summary)
    assert dict(summary.tables[0].data)["Sensitivity:"].startswith("0." if missed else "above 0.")


def test_lost_charts_are_said(cohort):
    fit = SurrogateLogit.from_formula("y ~ x1", cohort.assign(p=0.13), "flag", sampling_prob="p")
    assert "about 90 fewer verdicts" in text(fit.fit().summary())


def test_repeated_row_labels_are_counted(cohort, results):
    twice = cohort.assign(patient=cohort.index).iloc[np.r_[:3000, :40]]
    summary = SurrogateLogit.from_formula("y ~ x1", twice, "flag").fit().summary()
    assert "repeat on 40 rows" in text(summary)
    assert "groups=" in text(summary)
    clustered = SurrogateLogit.from_formula("y ~ x1", twice, "flag", groups="patient").fit()
    assert "repeat" not in text(clustered.summary()) + text(results.summary())


def test_weights_exposure_and_effect_are_named(cohort):
    data = cohort.assign(iptw=1 + cohort["exposed"], years=2.0)
    options = {"weights": "iptw", "exposure": data["years"], "offset": np.zeros(3000)}
    fit = SurrogateGLM.from_formula("y ~ x1", data, "flag", family="poisson", **options).fit()
    facts = dict(fit.summary().tables[0].data)
    named = [facts[key] for key in ("Analysis weights:", "Exposure (time):", "Offset:")]
    assert named == ["iptw", "years", "given"]
    assert "Rate Ratio" in str(fit.summary())


def test_an_amount_has_no_cases(cohort):
    cohort["amount"] = cohort["x4"] + cohort["y"]
    fit = SurrogateGLM.from_formula("amount ~ x1 + site", cohort, "x4").fit()
    for summary in fit.summary(), fit.review_summary(), fit.surrogate_accuracy().summary():
        assert "case" not in str(summary)
        assert "correlation" in str(summary).lower()


def test_a_missing_categorical_surrogate_is_counted_once(cohort):
    cohort.loc[:29, "site"] = np.nan
    by_arrays = SurrogateLogit(cohort["y"], cohort[["x1"]], cohort[["flag", "site"]])
    for model in SurrogateLogit.from_formula("y ~ x1", cohort, "flag + site"), by_arrays:
        summary = model.fit().review_summary()
        assert summary.tables[2].data[1:] == [["site", "30"]]
        assert dict(summary.tables[0].data)["Surrogate:"] == "flag, site"


def test_the_review_model_is_put_in_words(cohort):
    cohort.loc[:299, "site"] = np.nan
    fit = SurrogateLogit.from_formula("y ~ x1", cohort, "flag + site").fit()
    assert "estimated from flag, site and whether it was recorded" in text(fit.summary())
    assert str(fit.summary(exponentiate=True)).split()[:2] == ["Odds", "Ratios,"]


def test_names_and_title_as_in_statsmodels(results):
    summary = results.summary(0.1, xname=list("abcdef"), yname="Stroke", title="Table 2")
    assert str(summary).split("\n")[0].strip() == "Table 2"
    assert dict(summary.tables[0].data)["Dep. Variable:"] == "Stroke"
    assert [float(cells(summary)[name][0]) for name in "abcdef"] == list(results.params)
    age = cells(results.summary(terms="x1", xname=["Age"]))["Age"]
    assert float(age[0]) == results.params["x1"]
    with pytest.raises(ValueError, match="2 names, but there are 6"):
        results.summary(xname=["a", "b"])


@pytest.mark.parametrize("least", [5, 11, 40, 60])
def test_no_small_count_can_be_read_or_subtracted(cohort, least):
    cohort.loc[:59, "site"] = "rare"
    cohort.loc[100:102, "x1"] = np.nan
    cohort["common"] = 1 * (cohort.index % 50 != 7)
    asked = cohort["y"].notna() | cohort.index.isin([200, 201])
    fit = SurrogateLogit.from_formula(
        "y ~ x1 + site + common", cohort, "flag", selected=asked
    ).fit()
    summary = fit.review_summary(min_count=least)
    flow = dict(map(tuple, summary.tables[1].data))
    hidden = ["In the data", "Dropped for a missing covariate", "Requested for review"]
    assert [name for name, count in flow.items() if count == "*"] == hidden
    assert dict(summary.tables[0].data)["Requested, no verdict:"] == "*"

    def counts(report):
        rows = [row[2:] for row in report.tables[-1].data[1:]]
        return np.array([[float(v.replace(",", "").replace("*", "nan")) for v in r] for r in rows])

    shown, true = counts(summary), counts(fit.review_summary())
    totals, gaps = true[:4].sum(axis=0), np.isnan(shown)
    known = np.vstack([shown, totals - shown[4], totals - np.nansum(shown[:4], axis=0)])
    readable = np.r_[known.ravel(), -np.diff(known[:-1]).ravel()]
    assert not np.any((readable > 0) & (readable < least))
    assert not np.any(gaps[:4].sum(axis=0) == 1)
    assert gaps.any()
    assert np.array_equal(shown[~gaps], true[~gaps])
    assert not gaps[1, 0]
