"""Giving a user's imputer its features as a frame with named columns."""

from copy import deepcopy
from typing import Any

import pandas as pd
from scipy import sparse

from .._estimation.imputer import TakesNames
from .._typing import Array, Block

TRIAL_ROWS = 20


class NamedImputer(TakesNames):
    """Passes a frame if the imputer can fit to one and predict from one, and else the matrix.

    Many cannot: code that slices as ``x[:, 0]``, and libraries that refuse a name with brackets.
    """

    def __init__(self, imputer: Any) -> None:
        self._imputer = imputer
        self._named = False

    def fit(self, features: Block, y: Array) -> None:
        if sparse.issparse(features):  # a frame would be dense
            self._imputer.fit(features, y)
            return
        try:
            trial = deepcopy(self._imputer)
            trial.fit(self._frame(features), y)
            binary = y.dtype.kind == "i"
            (trial.predict_proba if binary else trial.predict)(self._frame(features[:TRIAL_ROWS]))
        except Exception as error:
            try:
                self._imputer.fit(features, y)
            except Exception:
                error.add_note(f"The imputer's columns are {self.names}.")
                raise error from None
        else:
            self._imputer, self._named = trial, True

    def predict_proba(self, features: Block) -> Any:
        return self._imputer.predict_proba(self._frame(features) if self._named else features)

    def predict(self, features: Block) -> Any:
        return self._imputer.predict(self._frame(features) if self._named else features)

    def _frame(self, features: Block) -> pd.DataFrame:
        return pd.DataFrame(features, columns=self.names, copy=True)


def named(imputer: Any) -> NamedImputer | None:
    return None if imputer is None else NamedImputer(imputer)
