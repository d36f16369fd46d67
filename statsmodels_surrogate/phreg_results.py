"""The results of Cox's model."""

from typing import Any, ClassVar

from ._analyses.incidence import Incidence
from ._inputs import follow_up, options
from ._inputs.scenarios import Scenarios
from ._interface.bias import BiasAnalyses
from ._interface.diagnostics import Diagnostics
from ._interface.persistence import Persistence
from ._interface.planning import ResultsPlanning
from ._interface.population import population
from ._interface.prediction import Prediction
from ._report.incidence import StandardizedIncidence


class SurrogatePHRegResults(BiasAnalyses, Diagnostics, Prediction, ResultsPlanning, Persistence):
    """A fitted `SurrogatePHReg`, whose `params` are log hazard ratios.

    Its attributes, tables, tests and plots are those of `SurrogateGLMResults`.
    """

    model: Any
    _advice: ClassVar = {
        "get_margeff get_prediction get_distribution baseline_cumulative_hazard*": (
            "Cox's model gives risks only by a stated time. For those, with their differences and "
            "curves, use standardize(variable, time=...). For a hazard ratio between two patients, "
            "with its interval, use t_test."
        )
    }

    def predict(  # type: ignore[override]
        self,
        exog: Any = None,
        transform: bool = True,
        pred_type: str = "lhr",
        *,
        shrunk: bool = False,
    ) -> Any:
        """Return each row's log hazard ratio, or hazard ratio, against a row of zeros.

        For risks by a given time, use `standardize`.

        Parameters
        ----------
        exog, transform, shrunk
            As for `SurrogateGLMResults.predict`.
        pred_type : {"lhr", "hr"}
            As in ``PHReg``: the linear predictor, or its exponential.

        Returns
        -------
        Series or ndarray
            A Series if the rows have labels.
        """
        return super().predict(exog, transform, pred_type, shrunk=shrunk)

    def standardize(
        self,
        variable: str,
        values: Any = None,
        *,
        time: float,
        by: Any = None,
        over: Any = None,
        alpha: float = 0.05,
    ) -> StandardizedIncidence:
        """Estimate the risk by a stated time, were everyone given each value of a variable.

        The baseline hazard is corrected by the charts as the coefficients are, and the intervals
        allow for that. Like one minus a Kaplan-Meier curve, it is the risk were nobody censored.

        Parameters
        ----------
        variable, values, by, over, alpha
            As for `SurrogateGLMResults.standardize`.
        time : float
            In the units of the model's times. With ``entry``, the risk runs from the earliest
            entry.

        Returns
        -------
        StandardizedIncidence

        Raises
        ------
        InputError
            If follow-up does not reach `time`.
        ReviewError
            If the review found fewer than 5 events by then.
        """
        alpha = options.fraction(alpha, "alpha")
        time = follow_up.horizon(time)
        data = self.model._data
        risks = Incidence(
            inference=self.model._baseline,
            scenarios=Scenarios.of(data, variable, values),
            population=population(data, by, over),
        )
        risks.check(time)
        return StandardizedIncidence(
            risks.at(time),
            self._labels.outcome,
            alpha,
            self._basis,
            time,
            lambda: risks.curve(time, alpha),
        )
