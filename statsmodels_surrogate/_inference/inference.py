"""One answer for any contrast of the coefficients, and joint tests built from those answers."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._typing import Array
from ..exceptions import ApproximationWarning, InputError
from .curves import AT_95, Z95, Curves

LOPSIDED = 0.2  # of a Wald arm: a 95% limit further than this from Wald's makes a coefficient thin
RANK_TOL = 1e-12


@dataclass(frozen=True, kw_only=True)
class Inference:
    """In the user's units. All but ``evaluate`` outlives the rows of data."""

    coefficients: Curves
    cov: Array  # the one-step's correlations, with ``bse`` squared on the diagonal
    #: The curves of any contrasts (k x p), for as long as the rows are there.
    evaluate: Callable[[Array], Curves] | None = None

    @property
    def thin(self) -> Array:
        """The coefficients whose interval is far from params +- 1.96 bse."""
        curves = self.coefficients
        arms = np.array([curves.below[:, AT_95], curves.above[:, AT_95]])
        return np.abs(arms / (Z95 * curves.bse) - 1).max(axis=0) > LOPSIDED

    def contrasts(self, matrix: Array) -> Curves:
        """The curve of each row of ``matrix`` times the coefficients."""
        involved = np.count_nonzero(matrix, axis=1)
        if not involved.all():
            raise InputError("A contrast is zero on every coefficient, so it tests nothing.")
        single, several = np.flatnonzero(involved == 1), np.flatnonzero(involved > 1)
        which = np.abs(matrix[single]).argmax(axis=1)
        parts = [self.coefficients[which].times(matrix[single, which])]
        if len(several):
            parts.append((self.evaluate or self._from_covariance)(matrix[several]))
        return Curves.joined(parts)[np.argsort(np.concatenate([single, several]))]

    def _warn_if_thin(self, matrix: Array) -> None:
        if np.any(matrix[:, self.thin]):
            warnings.warn(
                "This contrast involves a coefficient with a lopsided interval, and the rows of "
                "data are gone, so it comes from params and cov_params and is only approximate. "
                "Compute it before remove_data().",
                ApproximationWarning,
                stacklevel=5,
            )

    def _from_covariance(self, matrix: Array) -> Curves:
        self._warn_if_thin(matrix)
        variance = np.einsum("kp,kp->k", matrix @ self.cov, matrix)
        curves = Curves.wald(matrix @ self.coefficients.estimate, np.sqrt(variance))
        return curves.not_estimable(np.any(matrix[:, ~self.coefficients.estimable], axis=1))

    def joint(self, matrix: Array, null: Array) -> tuple[float, int]:
        """The chi-squared statistic for matrix @ b = null, and its degrees of freedom.

        Wald's statistic is the squared z of the most significant combination of the rows
        (Scheffe). That z is also read from the combination's own curve, and the smaller is used.
        So a few charts cannot carry the test, and it does not depend on the coding.
        """
        curves = self.coefficients
        used = np.flatnonzero(matrix.any(axis=0))
        rows = matrix[:, used]
        narrowing = curves.se[used] / curves.bse[used]
        cov = (rows * narrowing) @ self.cov[np.ix_(used, used)] @ (rows * narrowing).T
        precision, rank = generalised_inverse(cov)
        _check_consistent(cov, precision, null, rank)
        if rank == 1:
            row = [np.abs(rows).sum(axis=1).argmax()]
            return float(self.contrasts(matrix[row]).z(null[row]).item() ** 2), rank

        gap = rows @ curves.one_step[used] - null
        statistic = self._along(precision @ gap, gap, matrix, null)
        informed = ~rows[:, ~curves.estimable[used]].any(axis=1)
        if informed.any() and not informed.all():  # the others would hide what these can tell
            weights = generalised_inverse(cov[np.ix_(informed, informed)])[0] @ gap[informed]
            rest = self._along(weights, gap[informed], matrix[informed], null[informed])
            statistic = max(statistic, rest)
        return statistic, rank

    def _along(self, weights: Array, gap: Array, matrix: Array, null: Array) -> float:
        """The squared z of the best combination, whose Wald statistic is weights @ gap."""
        if not weights.any():
            return 0.0
        z = self.contrasts((weights @ matrix)[None]).z(weights @ null).item()
        return float(min(z**2, weights @ gap))


def generalised_inverse(cov: Array) -> tuple[Array, int]:
    """With the rank, on the correlation scale so that units do not matter."""
    sd = np.sqrt(np.diag(cov))
    sd = np.where(sd > 0, sd, np.inf)
    sizes, vectors = np.linalg.eigh(cov / np.outer(sd, sd))
    kept = sizes > RANK_TOL
    root = vectors[:, kept] / np.sqrt(sizes[kept]) / sd[:, None]
    return root @ root.T, int(kept.sum())


def _check_consistent(cov: Array, precision: Array, null: Array, rank: int) -> None:
    """A generalised inverse would quietly split the difference between x = 0 and x = 1."""
    gap = null - cov @ precision @ null
    if rank == 0 or (rank < len(null) and np.any(gap**2 > 1e-8 * np.diag(cov))):
        raise InputError("The constraints contradict each other, or constrain nothing.")
