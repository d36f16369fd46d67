"""Formulas mean what they mean to patsy, with the dot and without its traps."""

import numpy as np
import pandas as pd
import patsy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from statsmodels_surrogate import SurrogateLogit
from statsmodels_surrogate._inputs.formula import syntax

from .inputs import assert_same_fit, by_formula, refused


@pytest.fixture(scope="module")
def data():
    rng, n = np.random.default_rng(0), 1000
    columns = {name: rng.normal(size=n) for name in ["u", "v", "w", "E11.9", "two words"]}
    columns |= {"a": rng.choice(list("pqr"), n), "b": rng.choice(list("st"), n)}
    columns |= {"k": rng.integers(1, 4, n), "t": rng.random(n) < 0.5}
    y = np.where(rng.random(n) < 0.2, rng.integers(0, 2, n), np.nan)
    return pd.DataFrame(columns | {"y": y, "flag": rng.integers(0, 2, n)}).astype({"a": "category"})


def assert_as_patsy(model, expected):
    assert model.exog_names == expected.design_info.column_names
    np.testing.assert_allclose(model.exog, expected, atol=1e-12)
    terms = {
        t: list(range(s.start, s.stop)) for t, s in expected.design_info.term_name_slices.items()
    }
    assert model._labels.design.terms == terms


@pytest.mark.parametrize(
    "right",
    [
        *["u + a + v + b", "a * b", "a:b", "a / b", "a / u", "u:a + v:b + u", "u * v * w", "t * u"],
        *["(u + a + b) ** 2", "a * b * u - a:b:u", "u:u", "b:a + a:b", "u + v - u", "u - v"],
        *["0 + a + b", "a:b - 1", "-1 + u", "0 + u + 1", "u + 0", "u - 0", "+u"],
        *["0 + (1 + u)", "(u - 1)", "u + v - (v + 1)", "(0 + a) + u", "0 + (u + v):a", "u +\n v"],
        *["C(k)", "C(k, Sum)", "C(k, Poly)", "C(a, Helmert) * u", "C(a, Diff):C(k)", "C(t)"],
        *["C(a, Treatment('q'))", 'C(a,Treatment(reference="r"))', "C(k, levels=[3, 1, 2])"],
        *["C(a, [[1, 0], [0, 2], [1, 1]])", "C(a, contrast=Sum('p'))", "C(u > 0)", "C(data=k)"],
        *["bs(u, df=5)", "bs(u, knots=[0], degree=1):b", "cr(u, df=4) - 1", "cc(u, df=4) - 1"],
        *["cr(u, df=3, constraints='center')", "te(cr(u, df=3), cr(v, df=3)) - 1"],
        *["center(u) + standardize(v)", "scale(center(u) ** 2)", "I(u - u.mean())", "abs(u)"],
        *["I(u + v) + I(u**2)", "I(u > 0):v", "np.log(k) + np.exp(-u)", "I(1e-3 * u)", "I(~t)"],
        *['Q("E11.9") * b', "Q('two words')", "np.abs(Q('E11.9'))", "I(a == 'p')"],
        *["pd.cut(u, [-9, 0, 1, 9])", "np.where(u > 0, 'hi', 'lo')", "np.column_stack([u, v])"],
        *["bs(u, knots=np.percentile(u, [30, 60]))", "I(u > np.median(u))"],
    ],
)
def test_the_design_is_patsy_s(data, right):
    model = SurrogateLogit.from_formula(f"y ~ {right}", data, "flag")
    assert_as_patsy(model, patsy.dmatrix(right, data))


FACTORS = st.sampled_from(["u", "v", "a", "b", "t", "C(k, Sum)", "bs(w, df=3)"])
PARTS = st.recursive(
    FACTORS,
    lambda part: st.builds("({} {} {})".format, part, st.sampled_from("+-*:/"), part),
    max_leaves=3,
)


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(st.sampled_from("+++-"), PARTS | st.sampled_from("01")), min_size=1, max_size=4
    )
)
def test_random_formulas_are_patsy_s(data, chunks):
    right = "1 " + " ".join(f"{sign} {part}" for sign, part in chunks)
    if not patsy.ModelDesc.from_formula(right).rhs_termlist:
        with refused("no covariates"):
            by_formula(data, [right])
        return
    expected = patsy.dmatrix(right, data)
    if np.linalg.matrix_rank(expected) < expected.shape[1]:
        with refused("collinear"):
            by_formula(data, [right])
    else:
        assert_as_patsy(by_formula(data, [right]), expected)


def test_names_come_from_the_caller_s_scope(data):
    def double(values):
        return 2 * values

    def helper(eval_env):
        return SurrogateLogit.from_formula(f"y ~ {right}", data, "flag", eval_env=eval_env)

    cutoff, order, extra, v = 0.5, ["t", "s"], data["w"].to_numpy(), "hidden by a column"  # noqa: F841
    right = "double(u) + I(v > cutoff) + C(b, levels=order) + extra"
    expected = patsy.dmatrix(right, data)
    assert_as_patsy(SurrogateLogit.from_formula(f"y ~ {right}", data, "flag"), expected)
    assert_as_patsy(helper(1), expected)
    assert_as_patsy(helper(patsy.EvalEnvironment.capture()), expected)
    for empty in 0, -1:
        with refused("'double'"):
            helper(empty)


def test_a_series_in_scope_is_aligned_and_loses_the_same_rows(data):
    extra = data["w"].sample(frac=1, random_state=0)  # noqa: F841
    gappy = data.assign(u=data["u"].mask(data.index < 50))
    model = SurrogateLogit.from_formula("y ~ u + extra", gappy, "flag")
    np.testing.assert_array_equal(model.exog[:, 2], data["w"][50:])


@pytest.mark.parametrize("term", ["data.u", "matrix", "store['u']"])
def test_rows_from_outside_the_data_are_refused(data, term):
    matrix, store = data[["u", "v"]].to_numpy(), {"u": data["u"]}  # noqa: F841
    with refused(term, "into the data"):
        SurrogateLogit.from_formula(f"y ~ {term}", data, "flag")


def test_columns_may_be_named_after_patsy_s_functions(data):
    renamed = data.rename(columns={"u": "C", "v": "I", "w": "center"})
    model = by_formula(renamed, ["C(k)", "C", "I(I * 2)", "center(center)"])
    expected = patsy.dmatrix("C(k) + u + I(v * 2) + center(w)", data)
    np.testing.assert_allclose(model.exog, expected, atol=1e-12)


@pytest.mark.parametrize("term", ["center(u)", "standardize(u)", "bs(u, df=4)", "I(u > 0)"])
def test_a_gap_inside_a_term_drops_just_its_row(data, term):
    gappy = data.assign(u=data["u"].mask(data.index % 9 == 0))
    assert_as_patsy(by_formula(gappy, [term]), patsy.dmatrix(term, gappy.dropna(subset="u")))


def test_a_lambda_s_argument_hides_a_column(data):
    model = by_formula(data, ["k.map(lambda k: k**2)"])
    np.testing.assert_array_equal(model.exog[:, 1], data["k"] ** 2)


def test_an_expression_may_fill_its_own_gaps(data):
    gappy = data.assign(u=data["u"].mask(data.index < 100), v=data["v"].mask(data.index >= 950))
    assert len(by_formula(gappy, ["u.fillna(0)", "u.isna()"]).exog) == 1000
    assert len(by_formula(gappy, ["I(u.fillna(0) > v)"]).exog) == 950


def test_gaps_made_by_an_expression_are_counted(data):
    model = by_formula(data, ["pd.cut(u, [-1, 0, 9])"], eval_env=patsy.EvalEnvironment.capture())
    assert model._labels.missing == {"pd.cut(u, [-1, 0, 9])": (data["u"] <= -1).sum()}
    assert len(model.exog) == (data["u"] > -1).sum()


def test_the_dot_is_every_column_without_another_role(data):
    data = data.assign(p=0.2, asked=data["y"].notna(), patient=data.index // 2, row=data.index)
    sides = {"sampling_prob": "p", "selected": "asked", "groups": "patient"}
    model = SurrogateLogit.from_formula("y ~ . - row - a + u:v", data, "flag + np.abs(w)", **sides)
    expected = ["Intercept", "b[T.t]", "t[T.True]", "u", "v", "E11.9", "two words", "k", "u:v"]
    assert model.exog_names == expected


def test_the_dot_leaves_out_a_column_passed_as_a_series(cohort):
    cohort["patient"] = cohort.index % 40
    assert "patient" not in by_formula(cohort, ["."], groups=cohort["patient"]).exog_names


def test_powers_of_integers_do_not_overflow(data):
    model = by_formula(data.assign(income=data["k"] * 10**6), ["I(income ** 4)"])
    np.testing.assert_allclose(model.exog[:, 1], data["k"] ** 4 * 1e24)


def test_padded_text_is_not_silently_unequal(data):
    padded = data.assign(b=data["b"] + " ")
    with refused("'b'", "spaces around", ".str.strip()"):
        by_formula(padded, ["I((b == 's') | t)"])
    model = by_formula(padded, ["I(b.str.strip() == 's')"])
    np.testing.assert_array_equal(model.exog[:, 1], data["b"] == "s")


def test_odd_names_work_through_the_dot(cohort):
    names = {"x1": "E11.9", "x2": "LDL-C (mg/dL)", "x3": 7, "x4": "class"}
    data = cohort[["y", "flag", *names]]
    model = by_formula(data.rename(columns=names), ["."])
    assert_same_fit(model, by_formula(data, names))
    assert model.fit().t_test("E11.9 = 0").effect == model.fit().params["E11.9"]
    fewer = by_formula(data.rename(columns=names), ['. - E11.9 - Q("LDL-C (mg/dL)")'])
    assert fewer.exog_names == ["Intercept", "7", "class"]


def test_five_thousand_terms_parse():
    names = [f"code{j}" for j in range(5000)]
    terms = syntax.parse(" + ".join(names), set(names))
    assert [syntax.term_name(term) for term in terms] == ["Intercept", *names]


CODES = [f"c{j}" for j in range(60)]


@pytest.mark.parametrize(
    "right",
    [
        *[f"({' + '.join(CODES)}) ** 4", " * ".join(CODES), ":".join(f"C({c})" for c in CODES)],
        *["bs(u, df=20000)", "cr(u, 10**6)", "te(bs(u, df=150), bs(v, df=150))"],
    ],
    ids=range(6),
)
def test_an_oversized_formula_is_refused_unexpanded(data, right):
    codes = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (1000, 60)), columns=CODES)
    with refused("10,000"):
        by_formula(data.join(codes), [right])


def test_repeated_terms_count_once():
    assert len(syntax.parse("(a + b + c) ** 50 * " + " * ".join("abc" * 8), set("abc"))) == 8


def test_more_terms_than_patsy_can_parse():
    rng = np.random.default_rng(0)
    codes = pd.DataFrame(rng.normal(size=(3100, 600))).add_prefix("code")
    data = pd.concat(
        [codes, pd.DataFrame(rng.integers(0, 2, (3100, 2)), None, ["y", "flag"])], axis=1
    )
    np.testing.assert_array_equal(by_formula(data, codes.columns).exog[:, 1:], codes)


@pytest.mark.parametrize(
    ("formula", "phrases"),
    [
        ("u + v", ["outcome ~ covariates"]),
        ("y ~ ", ["outcome ~ covariates"]),
        ("y ~ u +", ["missing"]),
        ("y ~ u + -1", ["missing"]),
        ("y ~ (u + v", ["Cannot read"]),
        ("y ~ u * * v", ["Cannot read"]),
        ("y ~ u v", ["Cannot read", "Q("]),
        ("y ~ 0", ["no covariates"]),
        ("Y ~ u", ["'Y'", "Did you mean 'y'"]),
        ("y ~ np.log(K)", ["'K'", "Did you mean 'k'"]),
        ("y ~ id", ["'id' is not a column"]),
        ("y ~ center", ["'center' is not a column"]),
        ("y ~ . - U", ["Did you mean 'u'"]),
        ("y ~ . - E11.8", ["E11.8"]),
        ("y ~ . - Q('two word')", ["'two words'"]),
        ("y ~ . - C(a)", ["C(a)"]),
        ("y ~ . * u", ["'.'"]),
        ("y ~ np.log(b)", ["'b' holds text"]),
        ("y ~ C(a, Treatment('z'))", ["C(a, Treatment('z'))", "'z'"]),
        ("y ~ C(a, levels=['p', 'q'])", ["'r'"]),
        ("y ~ u + I(y > 0)", ["outcome 'y'", "'I(y > 0)'"]),
        ("y ~ u + flag:u", ["surrogate 'flag'"]),
        ("y ~ a + C(a)", ["collinear"]),
    ],
)
def test_faulty_formulas(data, formula, phrases):
    with refused(*phrases):
        SurrogateLogit.from_formula(formula, data, "flag")


def test_surrogate_terms_may_use_covariates(data):
    model = by_formula(data, ["u", "b"], "flag * b + np.abs(w)")
    assert model._labels.surrogates == ["flag", "flag:b[T.t]", "np.abs(w)"]
    assert by_formula(data, ["u"], ["flag", "E11.9"])._labels.surrogates == ["flag", "E11.9"]
    with refused("'.' cannot tell", "y ~ . + b"):
        by_formula(data, ["."], "flag * b")
    assert "b[T.t]" in by_formula(data, [". + b"], "flag * b").exog_names


@pytest.mark.parametrize(
    ("surrogate", "phrase"),
    [
        ("flags", "Did you mean 'flag'"),
        ("flag + y", "among the surrogates"),
        ("flag + I(u > 0)", "among the covariates"),
        (np.zeros(1000), "must name columns"),
        ("y ~ flag", "must name columns"),
        ("1", "says nothing"),
    ],
)
def test_faulty_surrogate_formulas(data, surrogate, phrase):
    with refused(phrase):
        by_formula(data, ["u"], surrogate)


def test_data_may_be_a_dict_but_not_a_matrix(cohort):
    assert_same_fit(by_formula(cohort.to_dict("list")), by_formula(cohort))
    with refused("DataFrame", error=TypeError):
        by_formula(cohort.to_numpy())
    with refused("no rows"):
        by_formula(cohort[:0])
