"""Real and simulated cohorts for trying the package."""

from ._nhanes import NHANES_TERMS, load_nhanes
from ._simulate import Simulation, simulate

__all__ = ["NHANES_TERMS", "Simulation", "load_nhanes", "simulate"]
