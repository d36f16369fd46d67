"""What the tests of input share: both ways to build a model, and ways to store a column."""

from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest

from statsmodels_surrogate import SurrogateLogit


def by_formula(data, covariates=("x1", "x2"), surrogate="flag", **sides):
    return SurrogateLogit.from_formula("y ~ " + " + ".join(covariates), data, surrogate, **sides)


def by_arrays(data, covariates=("x1", "x2"), surrogate="flag", **sides):
    exog = data[list(covariates)].copy()
    exog.insert(0, "Intercept", 1.0)
    sides = {k: data[v] if isinstance(v, str) else v for k, v in sides.items()}
    return SurrogateLogit(data["y"], exog, data[surrogate], missing="drop", **sides)


both_ways = pytest.mark.parametrize("build", [by_formula, by_arrays])


def assert_same_fit(model, expected, tolerance=1e-7):
    got, want = model.fit(), expected.fit()
    assert (got.nobs, got.nobs_reviewed) == (want.nobs, want.nobs_reviewed)
    np.testing.assert_allclose(got.tvalues, want.tvalues, atol=tolerance)
    np.testing.assert_allclose(got.bse, want.bse, rtol=tolerance)


@contextmanager
def refused(*phrases, error=ValueError):
    """Expect an error whose message has every phrase."""
    with pytest.raises(error) as caught:
        yield
    for phrase in phrases:
        assert phrase in str(caught.value)


def spelt(column, yes, no, blank):
    """A 0/1 column as objects, cycling through each list of spellings."""
    choices = [blank if np.isnan(v) else yes if v else no for v in column]
    return pd.Series([c[i % len(c)] for i, c in enumerate(choices)], column.index, object)


def words(column):
    return spelt(column, ["yes", "Yes", " YES ", "y"], ["no", "No ", "N"], [None, "", "  "])


BINARY_FORMS = {
    **{
        dtype: lambda c, dtype=dtype: c.astype(dtype)
        for dtype in ["float32", "Float64", "Int8", "UInt64", "boolean", "object", "category"]
    },
    "arrow int": lambda c: c.astype("Int64").astype("int64[pyarrow]"),
    "arrow float": lambda c: c.astype("double[pyarrow]"),
    "arrow bool": lambda c: c.astype("boolean").astype("bool[pyarrow]"),
    "sparse": lambda c: c.astype(pd.SparseDtype(float)),
    "objects": lambda c: spelt(c, [True, np.True_], [False], [None, np.nan, pd.NA]),
    "mixed objects": lambda c: spelt(c, [1, "1", 1.0, True, "1.00"], [0, " 0", False], [None]),
    "words": words,
    "string": lambda c: words(c).astype("string"),
    "arrow string": lambda c: words(c).astype("large_string[pyarrow]"),
    "word category": lambda c: words(c).astype("category"),
    "true and false": lambda c: spelt(c, ["TRUE", "true", "T"], ["False", " false"], [np.nan]),
    "written gaps": lambda c: spelt(c, ["1.0"], ["0.0"], ["NA", "nan", "None", "<NA>", "."]),
}
