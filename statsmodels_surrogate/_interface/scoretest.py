"""A request for the decorrelated score tests: checked, run and handed back."""

from typing import Any

import numpy as np

from .._analyses.augmentation import NAMED, Choice, augmentation
from .._analyses.scoretest import score_tests
from .._inputs import cells, options
from .._inputs.dataset import Dataset
from .._report.scoretest import DecorrelatedScoreTest
from .._study.surrogates import IS_MISSING
from .._typing import Array
from ..exceptions import InputError
from .fitted import FittedResults

JUST_BELOW_ZERO = -1e-300  # the limits of `options.number` are strict, and a penalty may be 0


def decorrelated_score_test(
    results: FittedResults, terms: Any, h: Any, penalty: Any, g: Any, accuracy: tuple[Any, Any]
) -> DecorrelatedScoreTest:
    data = results.model._data
    nuisance = results.model._fit.nuisance
    which = data.labels.columns(terms)
    if penalty is not None:
        penalty = options.number(penalty, "penalty", JUST_BELOW_ZERO, np.inf, "a number, 0 or more")
    choice = _choice(data, h, g, accuracy)
    tests = score_tests(data.study, nuisance.prob, which, augmentation(choice, nuisance), penalty)
    return DecorrelatedScoreTest(data, which, choice, tests, results._required_guide()[which])


def _choice(data: Dataset, h: Any, g: Any, accuracy: tuple[Any, Any]) -> Choice:
    name = options.choice(h, "augmentation", NAMED) if isinstance(h, str) else "user"
    if g is not None and name not in ("residual", "corrected"):
        raise InputError("g applies only to augmentation='residual' or 'corrected'.")
    columns = None if g is None else data.labels.columns(g)
    if name == "corrected":
        surrogates = data.study.surrogates
        observed = [column for column in surrogates.names if not column.endswith(IS_MISSING)]
        if len(observed) != 1 or not all(surrogates.binary):
            raise InputError("augmentation='corrected' needs a single binary surrogate.")
        return Choice(name=name, g=columns, accuracy=options.accuracy(*accuracy))
    if any(value is not None for value in accuracy):
        raise InputError("sensitivity and specificity apply only to augmentation='corrected'.")
    return Choice(name=name, g=columns, values=_own_values(data, h) if name == "user" else None)


def _own_values(data: Dataset, h: Any) -> Array:
    """The user's h, as entries x N."""
    if callable(h):
        given = data.study.surrogates.given
        surrogates = given[0] if len(given) == 1 else given.T
        h = h(surrogates.copy(), data.study.exog.matrix())
    columns = data.vector(h, "augmentation").items()
    values = np.array([cells.numbers(column) for _, column in columns])
    if not np.isfinite(values).all():
        raise InputError(
            "augmentation has missing or infinite values. h must be known on every row used, "
            "reviewed or not, so it cannot involve the outcome."
        )
    return values
