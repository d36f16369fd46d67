"""What a fit's matrices say about some contrasts, before any row is looked at."""

from dataclasses import dataclass

import numpy as np

from .._estimation.covariance import Variances
from .._estimation.fit import Fit
from .._typing import Array


@dataclass(frozen=True, kw_only=True)
class Contrasts:
    """k contrasts c of the coefficients, in the user's units."""

    one_step: Array
    variances: Variances
    directions: Array  # k x p: c'H^-1, over the model standard error
    #: How much of each contrast is a covariate that the imputation added, from 0 to 1.
    added: Array
    #: The largest size of each contrast in the surrogates' own regressions, over c'H^-1 c and
    #: times the model standard error. Times an influence, it is in logits on that row.
    on_surrogate: Array

    @classmethod
    def of(cls, fit: Fit, matrix: Array | None) -> Contrasts:
        """For the rows of ``matrix``, or for every column of the design."""
        scaling, imputation = fit.study.exog.scaling, fit.nuisance.imputation
        inverse = fit.covariance.inverse
        if matrix is not None:  # Cox's model has a constant that no contrast involves
            matrix = np.pad(matrix, [(0, 0), (0, len(inverse) - matrix.shape[1])])

        def times(values: Array) -> Array:
            return values if matrix is None else matrix @ values

        directions = times(inverse)
        own = np.diag(inverse) if matrix is None else np.einsum("kp,kp->k", directions, matrix)
        variances = fit.covariance.variances(matrix)
        se = np.sqrt(variances.model)
        j = np.flatnonzero(imputation.chosen)
        squared_correlation = directions[:, j] ** 2 / np.outer(own, np.diag(inverse)[j])
        centred = np.reshape(imputation.indexes, (-1, len(inverse))) * ~scaling.flat
        indexes = times(scaling.to_raw(centred).T)
        return cls(
            one_step=times(scaling.to_raw(fit.pilot.coef + fit.step)),
            variances=variances,
            directions=directions / se[:, None],
            added=(squared_correlation * imputation.chosen[j]).max(axis=1, initial=0),
            on_surrogate=np.abs(indexes).max(axis=1, initial=0) * se / own,
        )

    def __getitem__(self, which: Array) -> Contrasts:
        return Contrasts(**{name: values[which] for name, values in vars(self).items()})

    def __len__(self) -> int:
        return len(self.one_step)
