"""Whether several fits are of one model, to data that differ only in imputed covariates."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._inputs.formula.factor import Factor
from .._inputs.wording import listing
from .._study.study import Study
from ..exceptions import InputError
from .fitted import FittedResults

SAME_TO = 1e-9  # knots or means that were computed from the same numbers in another order
KEEP_OUTCOME = (
    "Impute the covariates alone: put the original outcome back, blanks and all, and keep the "
    "rows in the same order."
)


def checked(results: Any) -> list[FittedResults]:
    if isinstance(results, Mapping):
        results = results.values()
    if isinstance(results, str) or not hasattr(results, "__iter__"):
        raise InputError("pool needs a list of results, one for each completed data set.")
    fits = list(results)
    for fit in fits:
        if not isinstance(fit, FittedResults):
            raise InputError(
                "pool needs the results of this package's models, as model.fit() returns them, "
                f"not {type(fit).__name__}."
            )
    if len(fits) < 2:
        raise InputError(
            f"pool needs at least 2 fits to measure the imputations' spread, not {len(fits)}."
        )
    for number, fit in enumerate(fits[1:], 2):
        difference = _models(fits[0], fit) or _rows(fits[0], fit) or _designs(fits[0], fit)
        if difference:
            raise InputError(f"Fits 1 and {number} cannot be pooled: {difference}")
    return fits


def _models(first: FittedResults, other: FittedResults) -> str | None:
    for what, (a, b) in {
        "effects": (fit._effect.name.lower() for fit in (first, other)),
        "outcomes": (fit._labels.outcome for fit in (first, other)),
        "surrogates": (", ".join(fit._labels.surrogates) for fit in (first, other)),
    }.items():
        if a != b:
            return f"their {what} differ ({a!r} and {b!r}). Fit the same model to each data set."
    return None


def _rows(first: FittedResults, other: FittedResults) -> str | None:
    if first.nobs != other.nobs:
        return (
            f"they have {first.nobs:,} and {other.nobs:,} rows. Fill every gap in the covariates, "
            "and do not choose the subset by an imputed one."
        )
    if first.nobs_reviewed != other.nobs_reviewed:
        return f"their reviewed rows differ. {KEEP_OUTCOME}"
    if first.model._rows is None or other.model._rows is None:
        same = first._record.cases == other._record.cases
        return None if same else f"their outcomes differ. {KEEP_OUTCOME}"
    a, b = first.model._study, other.model._study
    if not np.array_equal(a.rows, b.rows):
        return f"their reviewed rows differ. {KEEP_OUTCOME}"
    if not np.array_equal(a.verdicts, b.verdicts):
        return f"their outcomes differ. {KEEP_OUTCOME}"
    times = [study.follow_up and study.follow_up.time for study in (a, b)]
    if not _same(*times):
        return f"their event times differ. {KEEP_OUTCOME}"
    for argument in sorted(_arguments(a) ^ _arguments(b)):
        return f"only one has {argument}. Fit the same model to each data set."
    if not _same(a.sensitivity, b.sensitivity):
        return "they assume different sensitivities. Fit the same model to each data set."
    return None


def _arguments(study: Study) -> set[str]:
    """Those that were given, of the ones that change what is estimated or how precisely."""
    given = {
        "weights=": study.weights,
        "offset= or exposure=": study.offset,
        "groups=": study.groups,
        "sensitivity=": study.sensitivity,
        "strata=": study.follow_up and study.follow_up.strata,
        "entry=": study.follow_up and study.follow_up.entry,
    }
    return {name for name, values in given.items() if values is not None}


def _designs(first: FittedResults, other: FittedResults) -> str | None:
    a, b = first._labels.design, other._labels.design
    if a.names != b.names:
        odd = [name for name in a.names + b.names if (name in a.names) != (name in b.names)]
        return (
            f"their design columns differ ({listing(odd) if odd else 'in their order'}). Use one "
            "formula, give an imputed factor the same levels each time, and cut an imputed "
            "number at fixed points."
        )
    for name in [name for name in a.factors if name in b.factors]:
        if not _same(_learnt(a.factors[name]), _learnt(b.factors[name])):
            return (
                f"{name!r} takes its knots, centre or levels from the imputed values, so its "
                "coefficients mean something else in each fit. Write them as numbers, as in "
                "'bs(x, knots=[60, 90], lower_bound=0, upper_bound=200)' or 'I((x - 75) / 15)'."
            )
    codings = [[[matrix for _, matrix in parts] for parts in d.products] for d in (a, b)]
    if not _same(*codings):
        return "they code a factor differently. Use the same contrasts in each."
    return None


def _learnt(factor: Factor) -> list[Any]:
    """What a term took from its data, or from the caller's scope."""
    if factor.expression is None:
        return [factor.levels]
    state = factor.expression.dump()
    return [factor.levels, *(state[k] for k in ("transforms", "statistics", "scope", "categories"))]


def _same(a: Any, b: Any) -> bool:
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(_same(a[key], b[key]) for key in a)
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(map(_same, a, b, strict=True))
    if np.shape(a) != np.shape(b):
        return False
    if np.asarray(a).dtype.kind == np.asarray(b).dtype.kind == "f":
        return np.allclose(a, b, rtol=SAME_TO, atol=0, equal_nan=True)
    return a is b or np.array_equal(a, b)
