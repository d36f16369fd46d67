"""Real and simulated cohorts for trying the package."""

from ._drug_study import DrugStudy, simulate_drug_study
from ._nhanes import NHANES_TERMS, load_nhanes
from ._simulate import Simulation, simulate

__all__ = [
    "NHANES_TERMS",
    "DrugStudy",
    "Simulation",
    "load_nhanes",
    "simulate",
    "simulate_drug_study",
]
