"""An assumed sensitivity, for a review of flagged patients alone, checked against the data."""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from .._study.study import ReviewDesign, Study
from .._typing import Array
from ..exceptions import InputError
from . import review
from .dataset import Dataset
from .wording import bad_numbers


def sides(given: dict[str, Any], sensitivity: Any) -> dict[str, Any]:
    """The row-wise arguments, for a model that may assume a sensitivity."""
    if sensitivity is None:
        return given
    # Only the flagged need a probability, so its checks wait until the flag has been read.
    found = {review.AMONG_FLAGGED if k == "sampling_prob" else k: v for k, v in given.items()}
    return found if isinstance(sensitivity, Real) else found | {"sensitivity": sensitivity}


def assume(data: Dataset, sensitivity: Any) -> Dataset:
    """Complete the data that was read with `sides`."""
    if sensitivity is None:
        return data
    study = data.study
    _check_flag(study)
    _check_charts(study)
    values = study.sensitivity
    if values is None:
        values = np.full(len(study.y), float(sensitivity))
    checked = replace(study, sensitivity=_sensitivities(values, study), design=_design(study))
    return replace(data, study=checked)


def _check_flag(study: Study) -> None:
    name = study.surrogates.given_names[0]
    if not study.is_binary:
        raise InputError(f"sensitivity= is for a yes/no outcome, and {study.outcome!r} is not one.")
    if study.surrogates.flags[:1] != [0]:
        raise InputError(
            f"sensitivity= describes the first surrogate, which must be a 0/1 flag, and {name!r} "
            "is not. Put first the flag that chose the charts, as in 'I(n_codes > 0) + n_codes'."
        )
    if blanks := int(np.isnan(study.surrogates.given[0]).sum()):
        raise InputError(
            f"sensitivity= needs the flag on every row, but {name!r} is missing on {blanks:,}. If "
            "a blank means not flagged, fill it with 0. Otherwise leave those out with subset=."
        )


def _check_charts(study: Study) -> None:
    unflagged = study.verdicts[~study.flagged[study.rows]]
    if len(unflagged):
        flag = study.surrogates.given_names[0]
        raise InputError(
            f"sensitivity= is for a review of flagged patients alone, but {study.outcome!r} is "
            f"known on {len(unflagged):,} unflagged rows ({unflagged.sum():,.0f} of them cases). "
            "If those charts were reviewed, leave out sensitivity=, and the fit will learn from "
            "them what the flag misses. If they were not, or are too few for that, make the "
            f"outcome blank wherever {flag!r} is 0."
        )


def _sensitivities(values: Array, study: Study) -> Array:
    """Only a flagged row's value enters the fit, so any other may be blank.

    A plan needs one for the cases that the flag misses, and takes the flagged rows' mean.
    """
    unused = np.isnan(values) & ~study.flagged
    bad = values[~((values > 0) & (values <= 1) | unused)]
    if len(bad):
        shown = bad_numbers(bad)
        hint = " For 80%, pass 0.8." if np.all(bad > 1) else ""
        raise InputError(
            f"sensitivity must be above 0 and at most 1, but {len(bad):,} rows have {shown}.{hint}"
        )
    return np.where(unused, values[study.flagged].mean(), values)


def _design(study: Study) -> ReviewDesign:
    """Unflagged rows are never requested, and need no weight."""
    design, flagged = study.design, study.flagged
    if design.selected is not None:
        design = replace(design, selected=design.selected & flagged)
    if design.prob is None:
        return design
    picked = study.reviewed if design.selected is None else design.selected
    prob = np.ones(len(flagged))
    prob[flagged] = review.probabilities(
        pd.Series(design.prob[flagged], name="among the flagged"),
        picked[flagged],
        None if study.groups is None else study.groups[flagged],
    )
    return replace(design, prob=prob)
