"""Polars and Arrow tables, and files whose first line is not the header."""

import io
import sys
from types import MappingProxyType

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

from statsmodels_surrogate import SurrogateLogit

FORMULA = "y ~ x1 + site + exposed"
TABLES = {"polars": pl.from_pandas, "arrow": pa.Table.from_pandas}


def fit(data, formula=FORMULA, **options):
    return SurrogateLogit.from_formula(formula, data, "flag", **options).fit()


@pytest.mark.parametrize("convert", [*TABLES.values(), lambda d: pl.from_pandas(d).lazy()])
def test_a_table_goes_through_a_formula(cohort, convert):
    cohort = cohort.astype({"y": "boolean", "exposed": "Int8"})
    cohort.loc[::40, "exposed"] = pd.NA
    ours, local = fit(convert(cohort)), fit(cohort)
    assert str(ours.summary()) == str(local.summary())
    pd.testing.assert_series_equal(ours.predict(convert(cohort)), local.predict(cohort))
    assert str(ours.surrogate_accuracy(by="site")) == str(local.surrogate_accuracy(by="site"))


@pytest.mark.parametrize("library", TABLES)
def test_columns_are_vectors_matched_by_position(cohort, library):
    cohort = cohort.assign(one=1, family=np.arange(3000) // 3, older=cohort["x3"] > -1)
    table, columns = TABLES[library](cohort), ["one", "x1", "x2"]
    relabelled = cohort.set_axis(np.random.default_rng(0).permutation(3000))
    expected = SurrogateLogit(cohort["y"], cohort[columns], cohort["flag"]).fit()
    for endog, exog in [
        (table["y"], table.select(columns)),
        (table["y"], relabelled[columns]),
        (relabelled["y"], table.select(columns)),
    ]:
        ours = SurrogateLogit(endog, exog, table["flag"]).fit()
        pd.testing.assert_series_equal(ours.params, expected.params)
    assert_allclose(ours.predict(table), expected.predict())
    ours = fit(relabelled, groups=table["family"], subset=table["older"])
    assert_allclose(ours.bse, fit(cohort, groups="family", subset=cohort["older"]).bse)


def test_the_reference_level_of_polars_does_not_depend_on_the_first_row(cohort):
    table = pl.from_pandas(cohort).sort("site", descending=True)
    plain = fit(table.with_columns(pl.col("site").cast(pl.Categorical)), "y ~ site")
    assert list(plain.params.index[1:]) == ["site[T.north]", "site[T.west]"]
    declared = pl.Enum(["west", "east", "north"])
    ordered = fit(table.with_columns(pl.col("site").cast(declared)), "y ~ site")
    assert list(ordered.params.index[1:]) == ["site[T.east]", "site[T.north]"]


@pytest.mark.parametrize(
    ("first", "sep", "advice"),
    [
        ("Stroke cohort\n", ",", {"skiprows": 1}),
        ("Stroke cohort, 2024\n\n", ",", {"skiprows": 1}),
        ("Stroke cohort,,,,,,,\n", ",", {"skiprows": 1}),
        ("Stroke cohort,,,,,,,\nExported 1 May,,,,,,,\n,,,,,,,\n", ",", {"skiprows": 3}),
        ("Stroke cohort\n", ";", {"skiprows": 1, "sep": ";"}),
        ("Stroke cohort;;;;;;;\n", ";", {"skiprows": 1, "sep": ";"}),
        ("sep=;\n", ";", {"skiprows": 1, "sep": ";"}),
        ("sep=,\n", ",", {"skiprows": 1}),
    ],
)
def test_a_line_above_the_header_is_explained(cohort, first, sep, advice):
    text = first + cohort.to_csv(index=False, sep=sep)
    with pytest.raises(ValueError, match=r"title|Excel") as refusal:
        fit(pd.read_csv(io.StringIO(text)))
    assert " and ".join(f"{k}={v!r}" for k, v in advice.items()) in str(refusal.value)
    assert_allclose(fit(pd.read_csv(io.StringIO(text), **advice)).params, fit(cohort).params)


@pytest.mark.parametrize("read", [pl.read_csv, dd.read_csv])
def test_a_title_is_explained_for_other_readers(cohort, read, tmp_path):
    (tmp_path / "a.csv").write_text("Stroke cohort,,,,,,,\n" + cohort.to_csv(index=False))
    with pytest.raises(ValueError, match="skiprows=1"):
        fit(read(tmp_path / "a.csv"))


def test_empty_columns_and_text_are_not_taken_for_a_title(cohort):
    data = cohort[["y", "flag", "site"]].replace({0: "no", 1: "yes"})
    data = data.assign(**{f"Unnamed: {j}": np.nan for j in range(3, 9)})
    assert_allclose(fit(data, "y ~ site").params, fit(cohort, "y ~ site").params)


def test_any_mapping_is_read_as_a_dict(cohort):
    def mapping(frame):  # like a frozendict, no subclass of dict
        return MappingProxyType(dict(frame.items()))

    expected = fit(cohort)
    frozen = fit(mapping(cohort))
    assert_allclose(frozen.params, expected.params)
    assert_allclose(frozen.predict(mapping(cohort[:3])), expected.predict(cohort[:3]))
    y, x, flag = cohort["y"], cohort[["x1", "x2"]], cohort["flag"]
    arrays = SurrogateLogit(y, x, mapping(cohort[["flag"]])).fit(disp=0)
    assert_allclose(arrays.params, SurrogateLogit(y, x, flag).fit(disp=0).params)


@pytest.mark.skipif(sys.version_info < (3, 15), reason="needs lazy imports")
def test_a_formula_can_name_what_was_imported_lazily(cohort, tmp_path, monkeypatch):
    (tmp_path / "lazily_read.py").write_text("SCORES = {False: 0.0, True: 2.0}")
    monkeypatch.syspath_prepend(tmp_path)
    script = {"SurrogateLogit": SurrogateLogit, "cohort": cohort}
    exec(
        "lazy from lazily_read import SCORES\n"
        "model = SurrogateLogit.from_formula('y ~ I((x1 > 0).map(SCORES))', cohort, 'flag')",
        script,
    )
    results = script["model"].fit(disp=0)
    results.save(tmp_path / "saved")
    expected = SurrogateLogit.from_formula("y ~ I(2.0 * (x1 > 0))", cohort, "flag").fit(disp=0)
    assert_allclose(results.load(tmp_path / "saved").predict(cohort), expected.predict(cohort))
