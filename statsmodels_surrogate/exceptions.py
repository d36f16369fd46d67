"""The errors and warnings that this package raises. Every refusal is a ``ValueError``."""

from statsmodels.tools import sm_exceptions


class InputError(ValueError):
    """The data, the formula or an argument cannot be used as it stands."""


class ReviewError(ValueError):
    """The chart review is too small, or too narrow, to support a fit."""


class DataRemovedError(ValueError):
    """The call needs rows of data that these results no longer hold."""


class SurrogateWarning(UserWarning):
    """The base of this package's warnings."""


class ConvergenceWarning(SurrogateWarning, sm_exceptions.ConvergenceWarning):
    """A solver stopped before it had converged."""


class SeparationWarning(SurrogateWarning, sm_exceptions.PerfectSeparationWarning):
    """The covariates tell cases from non-cases perfectly, so some effect has no finite size."""


class FullReviewWarning(SurrogateWarning):
    """The outcome has no blanks, which usually means that unreviewed rows were filled in."""


class ApproximationWarning(SurrogateWarning):
    """A contrast of thin coefficients came from their covariance, as the rows are gone."""


class PredictionWarning(SurrogateWarning):
    """Predictions are mostly noise, far from the data or outside the outcome's range."""
