"""What the results of a single fit hold."""

from dataclasses import replace
from functools import cached_property
from typing import Any

from .._analyses.estimates import Estimates
from .._analyses.guide import guide
from .._analyses.record import Record
from .._inference.evaluation import evaluate
from .._inference.inference import Inference
from .._inference.multiplicity import Guide
from .._typing import Array
from .model_core import ModelCore
from .publishing import Publishing


class FittedResults(Publishing):
    """The estimates and the record outlive the rows; everything else goes through the model."""

    model: ModelCore

    def __init__(self, model: Any, estimates: Estimates, record: Record | None = None) -> None:
        super().__init__(model, estimates.inference)
        self._estimates = estimates
        self.predict_params = self._vector(estimates.shrunk)
        self.converged = estimates.converged
        if record is None:
            self.nobs, self.nobs_reviewed = model._study.exog.n, len(model._study.rows)
        else:
            self._record = record
            self.nobs, self.nobs_reviewed = record.nobs, record.reviewed

    @cached_property
    def _record(self) -> Record:
        model = self.model
        return Record.of(model._study, self._labels, model._review, model._data.imputer)

    @cached_property
    def _guide(self) -> Guide | None:
        return None if self.model._rows is None else guide(self.model._fit, self._curves)

    @property
    def _inference(self) -> Inference:
        model = self.model
        # A file of format 1 holds another estimator's numbers, which a refit would contradict.
        if model._rows is None or self._estimates.moved is not None:
            return self._stored
        return replace(self._stored, evaluate=lambda matrix: evaluate(model._fit, matrix).curves)

    def _more_columns(self) -> dict[str, Array]:
        return {"equivalent_reviews": self._estimates.equivalent_reviews}
