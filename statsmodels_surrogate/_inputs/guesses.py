"""What a user assumes about the surrogate before any review, checked against the cohort."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._equations.families import BINOMIAL, POISSON, Family
from .._study.study import Study
from ..exceptions import InputError
from . import options

OF_A_FLAG = "sensitivity", "specificity", "ppv"
OF_AN_AMOUNT = "correlation", "sd", "mean"


@dataclass(frozen=True, kw_only=True)
class FlagAccuracy:
    """Of the first 0/1 surrogate, for a binary outcome."""

    sensitivity: float
    specificity: float
    wording: str


@dataclass(frozen=True, kw_only=True)
class Correlation:
    """Of the first surrogate with a count or an amount, which has this mean and SD."""

    correlation: float
    mean: float
    sd: float
    wording: str


def read(study: Study, family: Family, keywords: dict[str, Any]) -> FlagAccuracy | Correlation:
    """The outcome's type decides which guess is needed. With no verdict yet, the guess says it."""
    given = {name: value for name, value in keywords.items() if value is not None}
    about_amount = [name for name in OF_AN_AMOUNT if name in given]
    about_flag = [name for name in OF_A_FLAG if name in given]
    time_to_event = study.follow_up is not None
    must_be_binary = family is BINOMIAL or time_to_event or study.sensitivity is not None
    binary = must_be_binary or (study.is_binary and not about_amount)
    if binary and about_amount:
        raise InputError(
            f"{about_amount[0]}= is for a count or an amount, but this model's outcome is binary. "
            "Give sensitivity= with specificity= or ppv=."
        )
    if not binary and about_flag:
        raise InputError(
            f"{about_flag[0]}= is for a binary outcome. For a count or an amount, give the "
            "surrogate's correlation= with it, and the outcome's sd=."
        )
    return _flag_accuracy(study, **given) if binary else _correlation(study, family, **given)


def _flag_accuracy(
    study: Study, sensitivity: Any = None, specificity: Any = None, ppv: Any = None
) -> FlagAccuracy:
    if study.sensitivity is not None:
        own = float(study.sensitivity.mean())
        if sensitivity is not None and not np.isclose(
            options.rate(sensitivity, "sensitivity"), own
        ):
            raise InputError(f"The model assumes a sensitivity of {own:g}. Give only ppv= here.")
        sensitivity = own
    if sensitivity is None or (specificity is None) == (ppv is None):
        raise InputError(
            "Without a fit, this needs a guess at the flag's accuracy: sensitivity=, and either "
            "specificity= or ppv=. For a count or an amount, give correlation= and sd= instead."
        )
    if not study.surrogates.flags:
        raise InputError(
            "Planning from a flag's accuracy needs a 0/1 surrogate. Add one, as in "
            "surrogate='score + I(score > 0.5)'."
        )
    share = float(np.nanmean(study.surrogates.given[study.surrogates.flags[0]]))
    sensitivity = options.rate(sensitivity, "sensitivity")
    if ppv is None:
        sensitivity, specificity = options.accuracy(sensitivity, specificity)
        second = f"specificity {specificity:g}"
    else:
        ppv = options.rate(ppv, "ppv")
        second = f"PPV {ppv:g}"
    if share >= sensitivity:
        raise InputError(
            f"{share:.1%} of the cohort is flagged, so a flag that finds only {sensitivity:.1%} of "
            "the cases would be no better than chance. Assume a higher sensitivity."
        )
    if ppv is not None:
        prevalence = share * ppv / sensitivity
        specificity = 1 - share * (1 - ppv) / (1 - prevalence)
    if share <= 1 - specificity:
        raise InputError(
            f"{share:.1%} of the cohort is flagged, but a specificity of {specificity:g} would "
            f"flag {1 - specificity:.1%} with no case at all. Assume a higher specificity, or give "
            "ppv= in its place."
        )
    wording = f"assumed sensitivity {sensitivity:g} and {second}"
    return FlagAccuracy(sensitivity=sensitivity, specificity=specificity, wording=wording)


def _correlation(
    study: Study, family: Family, correlation: Any = None, sd: Any = None, mean: Any = None
) -> Correlation:
    if correlation is None or sd is None or (mean is None and family is POISSON):
        needed = "mean= and sd=" if family is POISSON else "sd="
        raise InputError(
            "Without a fit, a count or an amount needs a guess at the surrogate's correlation= "
            f"with it, and at the outcome's {needed}."
        )
    correlation = options.number(correlation, "correlation", -1, 1, "between -1 and 1")
    sd = options.positive(sd, "sd")
    if family is POISSON:
        mean = options.positive(mean, "mean")
    else:
        mean = 0.0 if mean is None else options.finite(mean, "mean")
    surrogates = study.surrogates
    if surrogates.names[0] != surrogates.given_names[0]:
        raise InputError(
            f"correlation= describes the first surrogate, but {surrogates.given_names[0]!r} never "
            "varies. Put another first."
        )
    wording = f"assumed correlation {correlation:g} and SD {sd:g}"
    return Correlation(correlation=correlation, mean=mean, sd=sd, wording=wording)
