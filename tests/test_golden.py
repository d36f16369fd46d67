"""Whole fits, pinned, so that no number moves by accident.

After a deliberate change to the estimator, and once the studies have been rerun, rewrite the
numbers with ``python -m tests.test_golden``.
"""

import json
from pathlib import Path

import numpy as np
import pytest

from . import cohorts
from .imputers import LeastSquares

FILE = Path(__file__).parent / "fixtures" / "golden.json"


def continuous(rng):
    truth = cohorts.exposure(rng, None, 0.3, misfire=1.0, rows=3000, others=3)
    return truth.model(truth.by_flag(rng, 300))


def rare(rng):
    truth = cohorts.exposure(rng, 0.04, -0.5, misfire=2.5, rows=25_000, others=3)
    return truth.model(truth.random(rng, 400))


def wide(rng):
    truth = cohorts.talk(rng, nobs=2000, covariates=120)
    return truth.model(truth.random(rng, 100))


def clustered(rng):
    truth, groups = cohorts.clustered(rng, clusters=30, mean_size=100)
    return truth.model(truth.random(rng, 300), groups=groups)


def proxies(rng):
    truth = cohorts.exposure(rng, 0.3, 0.5, rows=3000, others=3, intercept=-1)
    noisy = rng.standard_normal((3000, 6)) + truth.y[:, None]
    return truth.model(truth.random(rng, 300), noisy, imputer=LeastSquares())


CASES = [continuous, rare, wide, clustered, proxies]


def numbers(case):
    fit = case(np.random.default_rng(11)).fit()
    table = np.column_stack([fit.params, fit.conf_int(), fit.bse, fit.predict_params])
    return table[:6].clip(-99, 99).round(6).tolist()


@pytest.mark.parametrize("case", CASES)
def test_the_numbers_stand(case):
    pinned = json.loads(FILE.read_text())[case.__name__]
    np.testing.assert_allclose(numbers(case), pinned, atol=2e-4)


if __name__ == "__main__":
    lines = [f' "{case.__name__}": {json.dumps(numbers(case))}' for case in CASES]
    FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")
