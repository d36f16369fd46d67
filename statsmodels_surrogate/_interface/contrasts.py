"""Contrasts and joint tests, in statsmodels' classes for them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc
from statsmodels.stats.contrast import ContrastResults, MultiCompResult, WaldTestResults

from .._inference import multiplicity
from .._inference.curves import Curves
from .._inference.inference import Inference
from .._inputs import options
from .._inputs.formula.syntax import constraints
from .._inputs.labels import Labels
from .._inputs.wording import unknown
from .._typing import Array
from ..exceptions import InputError


class Contrasts(ContrastResults):
    """What ``t_test`` returns: statsmodels' class, with limits that may be lopsided."""

    def __init__(self, curves: Curves, null: Array) -> None:
        self._curves = curves
        z = curves.z(null)
        super().__init__(
            effect=curves.estimate, statistic=z, sd=curves.bse, df_denom=np.inf, distribution="norm"
        )

    def conf_int(self, alpha: float = 0.05) -> Array:
        """Return the lower and upper limits of each contrast's ``1 - alpha`` interval."""
        return self._curves.limits(options.fraction(alpha, "alpha"))

    def summary_frame(self, xname: Any = None, alpha: float = 0.05) -> pd.DataFrame:
        """Return a row for each contrast."""
        frame = super().summary_frame(xname, alpha)
        frame[frame.columns[-2:]] = self.conf_int(alpha)  # statsmodels fills them at 95%
        return frame


def chi_squared(statistic: Any, df: int) -> ContrastResults:
    return ContrastResults(
        chi2=statistic, df_denom=df, statistic=statistic, distribution="chi2", dist_args=(df,)
    )


def by_term(
    inference: Inference,
    labels: Labels,
    skip_single: bool,
    extra: Sequence[tuple[str, Any]],
    combine: Sequence[str],
) -> WaldTestResults:
    terms, names = labels.design.terms, labels.design.names
    groups = [(t, columns) for t, columns in terms.items() if len(columns) > 1 or not skip_single]
    for part in combine:
        groups.append((part, [j for t, columns in terms.items() if part in t for j in columns]))
        if not groups[-1][1]:
            raise unknown(part, "part of any term of the model", terms)
    z = inference.coefficients.z()
    rows = []
    for _, columns in groups:
        if len(columns) == 1:
            rows.append((z[columns[0]] ** 2, 1))
        else:
            matrix = 1.0 * np.equal.outer(columns, np.arange(len(names)))
            rows.append(inference.joint(matrix, np.zeros(len(columns))))
    rows += [inference.joint(*constraints(given, names)) for _, given in extra]
    index = [name for name, _ in [*groups, *extra]]
    table = pd.DataFrame(rows, index, ["statistic", "df_constraint"]).astype({"statistic": float})
    table.insert(1, "pvalue", chdtrc(table["df_constraint"].astype(float), table["statistic"]))
    return WaldTestResults(None, "chi2", None, table=table)


def pairwise(
    results: Any, labels: Labels, term: str, method: Any, alpha: float, names: list[str] | None
) -> MultiCompResult:
    columns, codings = labels.columns(term), labels.design.codings()
    found = [t for t in codings if np.array_equal(labels.design.terms[t], columns)]
    if not found:
        raise unknown(term, "a categorical term of the formula", codings)
    levels, matrix = codings[found[0]]
    if names is not None and len(names) != len(levels):
        raise InputError(f"factor_labels needs {len(levels)} labels, one for each level of {term}.")
    shown = levels if names is None else names
    first, second = np.triu_indices(len(levels), 1)
    contrasts = np.zeros((len(first), len(labels.design.names)))
    contrasts[:, columns] = matrix[second] - matrix[first]
    pairs = [f"{shown[b]}-{shown[a]}" for a, b in zip(first, second, strict=True)]
    tests = results.t_test(contrasts)
    frame = tests.summary_frame(pairs, alpha)
    for name in [method] if isinstance(method, str) else method:
        frame[f"pvalue-{name}"] = multiplicity.adjusted(tests.pvalue.ravel(), name, alpha)
        frame[f"reject-{name}"] = frame[f"pvalue-{name}"] <= alpha
    return MultiCompResult(
        result_frame=frame,
        contrasts=contrasts,
        term=found[0],
        contrast_labels=pairs,
        term_encoding_matrix=matrix,
    )
