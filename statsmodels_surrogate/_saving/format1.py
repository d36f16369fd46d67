"""The reader of format 1, which release 0.1 wrote."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._analyses.estimates import Estimates
from .._analyses.record import Record
from .._inference.curves import Curves
from .._inference.inference import Inference
from . import format2
from .format2 import State


def read_model(state: State) -> Any:
    rows = state["rows"] and state["rows"] | dict.fromkeys(["weights", "offset", "sensitivity"])
    logit = {"equation": "Binomial", "effect": "odds_ratio", "rows": rows}
    return format2.read_model(state | logit)


def read_results(state: State) -> Any:
    saved = state["estimates"]
    curves = Curves.wald(saved["params"], np.sqrt(np.diag(saved["cov"])))
    estimates = Estimates(
        inference=Inference(coefficients=curves, cov=saved["cov"]),
        shrunk=saved["predict_params"],
        equivalent_reviews=saved["equivalent_reviews"],
        moved=saved["widened"],
    )
    nobs, reviewed = state["counts"]
    return state["model"], estimates, Record(nobs=nobs, reviewed=reviewed, **state["record"])
