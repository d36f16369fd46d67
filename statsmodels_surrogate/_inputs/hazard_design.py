"""The design matrix of Cox's model: the user's columns, and then a hidden constant."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse

from .._equations.cox_bins import TABLE_CELLS
from .._matrix import symmetric
from .._matrix.design_matrix import DesignMatrix
from .._matrix.scaling import Scaling
from .._typing import Array, Block
from ..exceptions import InputError
from .labels import Labels

#: What a message calls the hidden constant.
BASELINE = "the baseline hazard"
ABSORBED = 1e-9  # a column with this share of its variance left is explained but for rounding


def with_hidden_constant(labels: Labels, exog: DesignMatrix) -> tuple[Labels, DesignMatrix]:
    """A formula's intercept, which is first, has set the coding and now leaves the labels."""
    design = labels.design
    skipped = int(labels.formula is not None)
    if exog.p == skipped:
        raise InputError("The model has no covariates, so there is no hazard ratio to estimate.")
    for j in np.flatnonzero(exog.scaling.flat[skipped:]):
        raise InputError(
            f"{design.names[j + skipped]!r} has the same value on every row used. Cox's model has "
            "no intercept, as the baseline hazard takes its place. Leave the column out."
        )
    if skipped:
        terms = {
            t: [j - 1 for j in columns] for t, columns in design.terms.items() if columns != [0]
        }
        design = replace(design, products=design.products[1:], names=design.names[1:], terms=terms)
    scaling = Scaling(
        mean=np.append(exog.scaling.mean[skipped:], 1), sd=np.append(exog.scaling.sd[skipped:], 0)
    )
    parts = exog.parts.transform(partial(_ending_in_ones, skipped))
    return replace(labels, design=design), DesignMatrix(parts, scaling)


def _ending_in_ones(skipped: int, block: Block) -> Block:
    ones = np.ones((block.shape[0], 1))
    if sparse.issparse(block):
        joined = sparse.hstack([block[:, skipped:], sparse.csr_array(ones)], format="csr")
        return sparse.csr_array(joined)
    return np.concatenate([block[:, skipped:], ones], axis=1)


def check_strata(exog: DesignMatrix, names: list[str], strata: Array, column: object) -> None:
    """Refuse a covariate that the strata explain, alone or with other covariates."""
    sizes = np.bincount(strata)
    members = sparse.csc_array((sizes[strata] ** -0.5, strata, np.arange(exog.n + 1))).tocsr()
    within = exog.gram(np.ones(exog.n), exact=True)
    step = TABLE_CELLS // exog.p
    for first in range(0, len(sizes), step):
        sums = exog.column_sums(members[first : first + step])
        within -= sums.T @ sums
    pivots = symmetric.pivots(within[:-1, :-1] / exog.n)
    j = int(np.argmax(np.append(pivots, 0) < ABSORBED))
    if j < len(names):
        raise InputError(
            f"{names[j]!r} does not vary within the strata of {column!r}, or does so only with "
            "other covariates, so the baseline hazards absorb its effect. Leave it out, or do "
            "not stratify by it."
        )
