"""The bundled NHANES extract."""

from importlib.resources import files
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ..exceptions import InputError

_FILES = files("statsmodels_surrogate.datasets")

#: Credit for the NHANES extract and the conditions on its use.
NHANES_TERMS: str = (_FILES / "nhanes_terms.txt").read_text(encoding="utf-8")

_GOLD_STANDARDS = ("obese", "high_hba1c", "bmi")

# A formula takes the first level as its reference.
_LEVELS = {
    "race": ["White", "Black", "Asian", "Mexican American", "Other Hispanic", "Other"],
    "education": ["High school", "No diploma", "Some college", "College"],
    "marital_status": ["Married", "Partnered", "Never married", "Divorced", "Separated", "Widowed"],
    "diet": ["Good", "Poor", "Fair", "Very good", "Excellent"],
}


def load_nhanes(reviewed: int | None = None, seed: Any = 0) -> pd.DataFrame:
    """Load US adults with both measured and self-reported obesity and diabetes.

    The rows are the participants aged 20 or more in the National Health and Nutrition
    Examination Survey (NHANES) 2017-2018 whose body mass index (BMI) and HbA1c were both
    measured. The measurements play the part of a chart review, and what participants said
    about themselves plays the part of the surrogate.

    Parameters
    ----------
    reviewed : int, optional
        Keep ``obese``, ``bmi`` and ``high_hba1c`` on this many rows, a simple random sample,
        and set them to NaN on the rest. By default every row keeps them.
    seed : optional
        Chooses the reviewed rows; anything ``numpy.random.default_rng`` takes. With the same
        seed, a larger review contains a smaller one.

    Returns
    -------
    DataFrame
        One row per adult, with the columns listed in the notes.

    Notes
    -----
    Yes/no columns hold 1 and 0. Answers that were missing, refused or "don't know" are NaN.
    Text columns are categorical, with the reference level first.

    ======================= ==================================================================
    Gold standard           Meaning
    ======================= ==================================================================
    ``bmi``                 Measured BMI, kg/m²
    ``obese``               ``bmi`` of 30 or more
    ``high_hba1c``          Measured HbA1c of 6.5% or more
    ======================= ==================================================================

    ======================= ==================================================================
    Surrogate               Meaning
    ======================= ==================================================================
    ``says_obese``          ``bmi_self_report`` of 30 or more
    ``bmi_self_report``     BMI from self-reported height and weight, kg/m²
    ``says_diabetes``       Told by a doctor they have diabetes ("borderline" counts as no)
    ``takes_insulin``       Says they take insulin now
    ======================= ==================================================================

    ======================= ==================================================================
    Covariate               Meaning
    ======================= ==================================================================
    ``age``                 Years; 80 stands for 80 or more
    ``female``              Female
    ``race``                White, Black, Asian (all non-Hispanic), Mexican American,
                            Other Hispanic, Other (includes multiracial)
    ``education``           High school, No diploma, Some college, College
    ``marital_status``      Married, Partnered, Never married, Divorced, Separated, Widowed
    ``household_size``      People in the household; 7 stands for 7 or more
    ``income_ratio``        Family income over the poverty line; 5 stands for 5 or more.
                            Missing for about one adult in eight
    ``insured``             Has health insurance
    ``veteran``             Served on active duty in the US armed forces
    ``smoker``              Has smoked at least 100 cigarettes, now or in the past
    ``diet``                Own rating of their diet: Good, Poor, Fair, Very good, Excellent
    ``sleep_hours``         Sleep on a workday; 2 stands for under 3, and 14 for 14 or more
    ``sedentary_hours``     Time spent sitting on a typical day
    ``vigorous_work``       Work involves vigorous activity
    ``moderate_work``       Work involves moderate activity
    ``vigorous_recreation`` Does vigorous sport or recreation in a typical week
    ``moderate_recreation`` Does moderate sport or recreation in a typical week
    ``walks_or_cycles``     Walks or cycles to get to places
    ``arthritis``           Ever told they had arthritis
    ``asthma``              Ever told they had asthma
    ``heart_attack``        Ever told they had a heart attack
    ``stroke``              Ever told they had a stroke
    ``cancer``              Ever told they had cancer
    ``hard_of_hearing``     Serious difficulty hearing
    ``trouble_seeing``      Serious difficulty seeing
    ``trouble_walking``     Serious difficulty walking
    ``trouble_sleeping``    Ever told a doctor they had trouble sleeping
    ``cholesterol``         Measured total cholesterol, mg/dL
    ``hdl``                 Measured HDL cholesterol, mg/dL
    ======================= ==================================================================

    Treated diabetes can have an HbA1c below 6.5%, so ``says_diabetes`` and ``high_hba1c``
    can differ without either being wrong.

    NHANES oversamples some groups, and the extract has no survey weights, strata or clusters,
    because its source omits them. A fit describes this extract, not the US population.

    The data are from the CDC's National Center for Health Statistics (public domain), by
    way of Russ Poldrack's ``nhanes`` package. They may be used for statistical reporting
    and analysis only; ``datasets.NHANES_TERMS`` gives the conditions.

    Examples
    --------
    >>> from statsmodels_surrogate import datasets
    >>> int(datasets.load_nhanes(reviewed=300)["obese"].count())
    300
    """
    dtypes = {name: pd.CategoricalDtype(levels) for name, levels in _LEVELS.items()}
    with (_FILES / "nhanes.csv.gz").open("rb") as file:
        data = pd.read_csv(file, compression="gzip", dtype=dtypes)
    if reviewed is None:
        return data
    whole = isinstance(reviewed, Integral) and not isinstance(reviewed, bool)
    if not whole or not 0 <= reviewed <= len(data):
        raise InputError(
            f"reviewed must be None or a whole number from 0 to {len(data):,}, not {reviewed!r}."
        )
    read = data.index.isin(np.random.default_rng(seed).permutation(len(data))[:reviewed])
    return data.assign(**{name: data[name].where(read) for name in _GOLD_STANDARDS})
