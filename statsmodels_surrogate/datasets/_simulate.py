"""Simulated cohorts whose true coefficients are known."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import special


@dataclass(frozen=True, eq=False)
class Simulation:
    """A simulated cohort and the truth behind it.

    Attributes
    ----------
    data : DataFrame
        What an analyst sees: the outcome ``y`` (NaN where the chart was not reviewed), the
        surrogate ``flag`` and the covariates ``x1``, ``x2``, ...
    params : Series
        The true coefficients, indexed ``Intercept``, ``x1``, ``x2``, ...
    outcome : Series
        The true outcome on every row.
    """

    data: pd.DataFrame
    params: pd.Series
    outcome: pd.Series


def simulate(
    nobs: int = 10_000,
    covariates: int = 50,
    reviewed: int = 100,
    *,
    effects: ArrayLike | None = None,
    intercept: float = 0.0,
    beta6: float = 0.0,
    rho: float = 0.5,
    sensitivity: float = 0.8,
    specificity: float = 0.8,
    differential: float = 0.0,
    rare_codes: bool = False,
    seed: Any = None,
) -> Simulation:
    """Simulate a logistic outcome, an error-prone flag for it and a random chart review.

    Parameters
    ----------
    nobs : int
        Number of patients.
    covariates : int
        Number of covariates. They are standard normal, and ``xi`` and ``xj`` have
        correlation ``rho ** abs(i - j)``.
    reviewed : int
        Number of charts reviewed, a simple random sample.
    effects : array_like, optional
        Coefficients of ``x1``, ``x2``, ...; later covariates have none. By default the first
        five are drawn from a normal distribution with mean 0 and variance ``1 / sqrt(5)``.
    intercept : float
        Log odds of the outcome when every covariate is 0.
    beta6 : float
        Coefficient of ``x6``, the one to vary in a study of size or power. When it is not 0,
        ``effects`` must stop before ``x6`` or hold 0 in its place.
    rho : float
        Correlation of neighbouring covariates.
    sensitivity, specificity : float
        Chance that a case is flagged and that a non-case is not, at ``x6 = 0``.
    differential : float
        Effect of ``x6`` on the log odds of being flagged, for cases and non-cases alike.
        Any value but 0 makes the misclassification differential.
    rare_codes : bool
        Cut ``x4`` and later covariates into 0/1 codes, like diagnoses in a health record.
        Their prevalence falls geometrically from 30% to 1%.
    seed : optional
        Anything ``numpy.random.default_rng`` takes. With the same seed, changing ``reviewed``
        leaves the cohort as it is, and a larger review contains a smaller one.

    Returns
    -------
    Simulation
        The ``data``, the true ``params`` and the true ``outcome`` of every patient.

    References
    ----------
    The design follows Wang, Chen, Ning and Chen, "Robust and Efficient High-dimensional
    Inference With Surrogate Outcomes", ICSA 2024.

    Examples
    --------
    >>> from statsmodels_surrogate import datasets
    >>> study = datasets.simulate(1000, covariates=2, effects=[1.0, -0.5], seed=0)
    >>> list(study.data)
    ['y', 'flag', 'x1', 'x2']
    """
    _check_count("nobs", nobs, 1)
    _check_count("covariates", covariates, 1)
    _check_count("reviewed", reviewed, 0)
    if reviewed > nobs:
        raise ValueError(f"reviewed ({reviewed:,}) cannot exceed nobs ({nobs:,}).")
    _check_number("rho", rho, -1, 1)
    _check_number("sensitivity", sensitivity, 0, 1)
    _check_number("specificity", specificity, 0, 1)
    _check_number("intercept", intercept)
    for name, value in {"beta6": beta6, "differential": differential}.items():
        _check_number(name, value)
        if value and covariates < 6:
            raise ValueError(f"{name} acts on x6, so it needs covariates >= 6, not {covariates}.")

    rng = np.random.default_rng(seed)
    if effects is None:
        effects = rng.normal(scale=5**-0.25, size=min(5, covariates))
    slopes = _slopes(effects, beta6, covariates)

    # One covariate per row keeps the recursion contiguous and lets pandas adopt the array.
    x = rng.standard_normal((covariates, nobs))
    for j in range(1, covariates):
        x[j] = rho * x[j - 1] + np.sqrt(1 - rho**2) * x[j]
    if rare_codes:
        codes = x[3:]
        codes[:] = codes < special.ndtri(np.geomspace(0.3, 0.01, len(codes)))[:, None]

    y = rng.random(nobs) < special.expit(intercept + slopes @ x)
    log_odds = np.where(y, special.logit(sensitivity), -special.logit(specificity))
    if differential:
        log_odds += differential * x[5]
    flag = rng.random(nobs) < special.expit(log_odds)

    names = [f"x{j + 1}" for j in range(covariates)]
    data = pd.DataFrame(x.T, columns=names, copy=False)
    data.insert(0, "flag", flag.astype(int))
    data.insert(0, "y", np.where(rng.permutation(nobs) < reviewed, y, np.nan))
    params = pd.Series([intercept, *slopes], index=["Intercept", *names], dtype=float)
    return Simulation(data, params, pd.Series(y.astype(int), name="y"))


def _slopes(effects: ArrayLike, beta6: float, covariates: int) -> NDArray[np.float64]:
    given = np.asarray(effects)
    if given.ndim != 1 or given.dtype.kind not in "iuf" or not np.isfinite(given).all():
        raise ValueError(f"effects must be a list of finite numbers, not {effects!r}.")
    if len(given) > covariates:
        raise ValueError(f"effects has {len(given)} values but covariates is {covariates}.")
    slopes = np.pad(given.astype(float), (0, covariates - len(given)))
    if beta6:
        if slopes[5]:
            raise ValueError("effects and beta6 both set the coefficient of x6; use one of them.")
        slopes[5] = beta6
    return slopes


def _check_count(name: str, value: int, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or value < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def _check_number(name: str, value: float, low: float = -np.inf, high: float = np.inf) -> None:
    if not isinstance(value, Real) or not np.isfinite(value):
        raise ValueError(f"{name} must be a finite number, not {value!r}.")
    if not low <= value <= high:
        raise ValueError(f"{name} must be between {low} and {high}, not {value!r}.")
