"""A classifier for saved fixtures. Unlike scikit-learn's, its pickle belongs to no release."""

import numpy as np


class LeastSquares:
    def fit(self, x, y):
        self.coef = np.linalg.lstsq(np.asarray(x), y, rcond=None)[0]
        return self

    def predict_proba(self, x):
        risk = np.clip(np.asarray(x) @ self.coef, 0, 1)
        return np.column_stack([1 - risk, risk])
