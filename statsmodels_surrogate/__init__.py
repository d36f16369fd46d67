"""Regression with an error-prone outcome flag and a few reviewed charts."""

from . import datasets, exceptions
from ._report.accuracy import SurrogateAccuracy
from ._report.bias import BiasAnalysis
from ._report.comparison import Comparison
from ._report.incidence import StandardizedIncidence
from ._report.manuscript import ManuscriptTable
from ._report.margins import MarginalEffects
from ._report.plan import ReviewPlan
from ._report.predictions import PredictionResults
from ._report.scoretest import DecorrelatedScoreTest
from ._report.standardised import StandardizedMeans
from .model import SurrogateGLM, SurrogateLogit
from .phreg import SurrogatePHReg
from .phreg_results import SurrogatePHRegResults
from .pooling import PooledResults, pool
from .results import SurrogateGLMResults, SurrogateLogitResults

__version__ = "0.2.0"
__all__ = [
    "BiasAnalysis",
    "Comparison",
    "DecorrelatedScoreTest",
    "ManuscriptTable",
    "MarginalEffects",
    "PooledResults",
    "PredictionResults",
    "ReviewPlan",
    "StandardizedIncidence",
    "StandardizedMeans",
    "SurrogateAccuracy",
    "SurrogateGLM",
    "SurrogateGLMResults",
    "SurrogateLogit",
    "SurrogateLogitResults",
    "SurrogatePHReg",
    "SurrogatePHRegResults",
    "datasets",
    "exceptions",
    "pool",
]
