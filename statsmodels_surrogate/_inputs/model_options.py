"""Checks on the arguments that choose and configure a model."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from statsmodels.genmod import families as sm

from .._equations.families import BINOMIAL, FAMILIES, Family
from ..exceptions import InputError
from . import options

CANONICAL = {"Binomial": "logit", "Poisson": "log", "Gaussian": "identity"}
SAME_EFFECT = {
    "log": "Poisson() gives the same ratios, for any outcome",
    "identity": "Gaussian() gives the same differences, for any outcome",
}
WEIGHTS = "Use weights= for propensity or survey weights"
#: statsmodels' arguments that mean something else here, with what to use.
REPLACED = {
    "freq_weights": f"{WEIGHTS}. For counts of identical rows, repeat the rows.",
    "var_weights": f"{WEIGHTS}, or sampling_prob= for the chance of review.",
    "cov_type": "Standard errors are always robust. For clusters, give the model groups=.",
    "cov_kwds": "Standard errors are always robust. For clusters, give the model groups=.",
}


def family(given: Any) -> Family:
    """One of statsmodels' three families with its default link, or its name."""
    if isinstance(given, str) and given.capitalize() in FAMILIES:
        return FAMILIES[given.capitalize()]
    if isinstance(given, type) and issubclass(given, sm.Family):
        given = given()
    if not isinstance(given, sm.Family):
        raise InputError(
            "family must be sm.families.Binomial() for odds ratios, Poisson() for risk ratios, "
            f"rate ratios and ratios of means, or Gaussian() for differences, not {given!r:.60}."
        )
    name, link = type(given).__name__, type(given.link).__name__.lower()
    if CANONICAL.get(name) != link:
        advice = SAME_EFFECT.get(link, "Binomial(), Poisson() and Gaussian() are available")
        raise InputError(
            f"The {name} family with the {link} link is not available. The family only names the "
            f"effect, since standard errors are robust: {advice}."
        )
    return FAMILIES[name]


def refuse_unknown(extra: Mapping[str, Any], function: str) -> None:
    for name in extra:
        if name in REPLACED:
            raise InputError(f"{name} is not an argument here. {REPLACED[name]}")
        raise TypeError(f"{function}() got an unexpected keyword argument {name!r}")


def sides(**given: Any) -> dict[str, Any]:
    """The row-wise arguments that were given."""
    return {name: values for name, values in given.items() if values is not None}


def shared_sides(weights: Any, sampling_prob: Any, selected: Any, groups: Any) -> dict[str, Any]:
    """Those of the `sides` that every model takes."""
    return sides(weights=weights, sampling_prob=sampling_prob, selected=selected, groups=groups)


def missing(given: str) -> str:
    # statsmodels' "none" means no check, which here could only give NaN.
    return options.choice("raise" if given == "none" else given, "missing", ["drop", "raise"])


def imputer(given: Any, outcome: Family) -> Any:
    """A private copy, so that the user's object is never fitted and later changes do not count."""
    kind, method = (
        ("classifier", "predict_proba") if outcome is BINOMIAL else ("regressor", "predict")
    )
    usable = hasattr(given, "fit") and hasattr(given, method) and not isinstance(given, type)
    if given is not None and not usable:
        raise TypeError(
            f"imputer must be a {kind} instance with fit and {method}, such as "
            f"RandomForest{kind.capitalize()}(), not {given!r:.60}."
        )
    return deepcopy(given)
