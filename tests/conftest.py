import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from statsmodels_surrogate import SurrogateLogit, datasets

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture
def cohort():
    """3,000 rows, 300 reviewed: y, flag, x1 to x4, a three-level site and a 0/1 exposure."""
    study = datasets.simulate(3000, 4, 300, effects=[0.8, -0.5], intercept=-0.5, seed=1)
    rng = np.random.default_rng(2)
    return study.data.assign(
        site=rng.choice(["east", "north", "west"], 3000), exposed=rng.binomial(1, 0.3, 3000)
    )


@pytest.fixture
def results(cohort):
    return SurrogateLogit.from_formula("y ~ x1 + x2 + site + exposed", cohort, "flag").fit()
