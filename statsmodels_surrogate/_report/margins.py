"""Marginal effects, with the members of statsmodels' ``DiscreteMargins``."""

from collections.abc import Callable
from dataclasses import replace

import pandas as pd

from .._equations.effects import MEAN_DIFFERENCE
from .._inference.inference import Inference
from .._inputs import options
from .._typing import Array
from . import coefficients
from .derived import Derived
from .footnotes import Basis
from .report import Report
from .summaries import z_note
from .table import Table

HEADINGS = {"dydx": "dy/dx", "eyex": "d(lny)/d(lnx)", "dyex": "dy/d(lnx)", "eydx": "d(lny)/dx"}
#: As statsmodels spells them, so that code written for it finds them.
COLUMNS = ["Std. Err.", "z", "Pr(>|z|)", "Conf. Int. Low", "Cont. Int. Hi."]


class MarginalEffects(Derived):
    """The marginal effect of each column but the constant. Returned by ``results.get_margeff``.

    Attributes
    ----------
    margeff, margeff_se, tvalues, pvalues : ndarray
        The effects, their standard errors, z and p. An interval may be lopsided, and then z is not
        the effect over its standard error.
    margeff_cov : ndarray
        Their covariance.
    margeff_options : dict
        ``method`` and ``at``.
    """

    def __init__(
        self,
        inference: Inference,
        names: list[str],
        outcome: str,
        basis: Callable[[], Basis],
        method: str,
        at: str,
    ) -> None:
        self._find_basis = basis
        self._inference = replace(inference, evaluate=None)  # that function would hold the rows
        self._names, self._outcome = names, outcome
        curves = inference.coefficients
        self.margeff = curves.estimate.copy()
        self.margeff_se = curves.bse.copy()
        self.margeff_cov = inference.cov.copy()
        self.tvalues = curves.z()
        self.pvalues = curves.pvalues()
        self.margeff_options = {"method": method, "at": at}

    def conf_int(self, alpha: float = 0.05) -> Array:
        """Return the lower and upper limits of the ``1 - alpha`` intervals, as two columns."""
        return self._inference.coefficients.limits(options.fraction(alpha, "alpha"))

    def _frame(self, alpha: float) -> pd.DataFrame:
        return coefficients.frame(self._names, self._inference.coefficients, MEAN_DIFFERENCE, alpha)

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return a row for each effect, under statsmodels' column names."""
        heading = HEADINGS[self.margeff_options["method"]]
        return self._frame(alpha).set_axis([heading, *COLUMNS], axis=1)

    def summary(self, alpha: float = 0.05) -> Report:
        """Return the effects as a printable summary."""
        method, at = self.margeff_options["method"], self.margeff_options["at"]
        shown = coefficients.printed(self._frame(alpha), MEAN_DIFFERENCE, alpha, False)
        table = Table(shown.rename(columns={"coef": HEADINGS[method]}), "", coefficients.FORMATS)
        facts = [("Dep. Variable", self._outcome), ("Method", method), ("At", at)]
        note = (
            "Each column moves alone. For a factor, a spline or a variable in an interaction, use "
            "standardize()."
        )
        notes = [note, *z_note(shown), *self._basis.caveats()]
        return Report("Marginal Effects", facts, [table], notes)
