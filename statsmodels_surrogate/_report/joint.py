"""Tests of several coefficients at once, by formula term."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc
from statsmodels.stats.contrast import MultiCompResult, WaldTestResults, t_test_multi

from .._inputs.labels import Labels
from .._inputs.wording import unknown
from .._typing import Array
from ..exceptions import InputError


def inverse(cov: Array) -> tuple[Array, int]:
    """A generalised inverse and the rank, on the correlation scale so that units do not matter."""
    sd = np.sqrt(np.diag(cov))
    sd = np.where(sd > 0, sd, np.inf)
    sizes, vectors = np.linalg.eigh(cov / np.outer(sd, sd))
    kept = sizes > 1e-12
    root = vectors[:, kept] / np.sqrt(sizes[kept]) / sd[:, None]
    return root @ root.T, int(kept.sum())


def by_term(
    results: Any,
    labels: Labels,
    skip_single: bool,
    extra: Sequence[tuple[str, Any]],
    combine: Sequence[str],
) -> WaldTestResults:
    params, cov, terms = (
        np.asarray(results.params),
        results.normalized_cov_params,
        labels.design.terms,
    )
    groups = [(t, columns) for t, columns in terms.items() if len(columns) > 1 or not skip_single]
    for part in combine:
        groups.append((part, [j for t, columns in terms.items() if part in t for j in columns]))
        if not groups[-1][1]:
            raise unknown(part, "part of any term of the model", terms)
    rows = []
    for _, columns in groups:
        weights, rank = inverse(np.asarray(cov)[np.ix_(columns, columns)])
        rows.append((params[columns] @ weights @ params[columns], rank))
    rows += [(t.statistic, int(t.df_denom)) for t in (results.wald_test(c) for _, c in extra)]
    names = [name for name, _ in [*groups, *extra]]
    table = pd.DataFrame(rows, names, ["statistic", "df_constraint"]).astype({"statistic": float})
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
    frame = t_test_multi(results, contrasts, method, alpha, contrast_names=pairs)
    frame[["Conf. Int. Low", "Conf. Int. Upp."]] = results.t_test(contrasts).conf_int(alpha)
    return MultiCompResult(
        result_frame=frame,
        contrasts=contrasts,
        term=found[0],
        contrast_labels=pairs,
        term_encoding_matrix=matrix,
    )
