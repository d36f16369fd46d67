"""What a user's imputer receives."""

import numpy as np
import pytest

from statsmodels_surrogate import SurrogateLogit, SurrogatePHReg, datasets

from .imputers import LeastSquares

DATA = datasets.simulate_drug_study(3000, 300, seed=3).data
NAMES = ["code", "Intercept", "smoking[T.Former]", "smoking[T.Current]", "age"]


class Picking(LeastSquares):
    def __init__(self, pick, pick_later=None):
        self.pick, self.pick_later = pick, pick_later or pick

    def fit(self, x, y):
        return super().fit(self.pick(x), y)

    def predict_proba(self, x):
        return super().predict_proba(self.pick_later(x))


def params(imputer):
    model = SurrogateLogit.from_formula("stroke ~ smoking + age", DATA, "code", imputer=imputer)
    return model.fit().params


def test_columns_can_be_picked_by_name_or_by_position():
    by_name = params(Picking(lambda x: x[["code", "Intercept", "age"]]))
    np.testing.assert_allclose(params(Picking(lambda x: x[:, [0, 1, 4]])), by_name)
    only_later = Picking(lambda x: np.asarray(x)[:, [0, 1, 4]], lambda x: x[:, [0, 1, 4]])
    np.testing.assert_allclose(params(only_later), by_name)
    assert not np.allclose(params(Picking(lambda x: x[NAMES[:4]])), by_name)


def test_a_wrong_name_is_reported_with_the_right_ones():
    with pytest.raises(KeyError, match="Age") as caught:
        params(Picking(lambda x: x[["Age"]]))
    assert str(NAMES) in caught.value.__notes__[0]


def test_cox_names_its_columns_too():
    imputer = Picking(lambda x: x[["code", "age", "Intercept"]])
    model = SurrogatePHReg.from_formula(
        "years ~ age", DATA, "code", status="stroke", imputer=imputer
    )
    assert np.isfinite(model.fit().params).all()


@pytest.mark.parametrize("vary", ["sensitivity", "verdicts"])
def test_the_refits_of_a_bias_analysis_name_their_columns_too(vary):
    data = DATA.assign(stroke=DATA["stroke"].where(DATA["code"] == 1))
    asked = data["stroke"].notna()
    data.loc[data.index[asked][::8], "stroke"] = np.nan

    def analysis(pick):
        model = SurrogateLogit.from_formula(
            "stroke ~ drug + age", data, "code", selected=asked, sensitivity=0.8, imputer=pick
        )
        return model.fit().bias_analysis("drug", [0.9], vary=vary).summary_frame()["coef"]

    by_name = analysis(Picking(lambda x: x[["Intercept", "age"]]))
    np.testing.assert_allclose(by_name, analysis(Picking(lambda x: x[:, [1, 3]])))
