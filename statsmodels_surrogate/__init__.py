"""Logistic regression with an error-prone outcome flag and a few reviewed charts."""

from . import datasets
from ._planning.plan import ReviewPlan
from ._report.accuracy import SurrogateAccuracy
from ._report.comparison import Comparison
from ._report.scoretest import DecorrelatedScoreTest
from .model import SurrogateLogit
from .results import SurrogateLogitResults

__version__ = "0.1.0"
__all__ = [
    "Comparison",
    "DecorrelatedScoreTest",
    "ReviewPlan",
    "SurrogateAccuracy",
    "SurrogateLogit",
    "SurrogateLogitResults",
    "datasets",
]
