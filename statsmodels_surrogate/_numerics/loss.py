"""What a solver needs to know about a likelihood."""

from typing import Protocol

from .._typing import Array


class Loss(Protocol):
    """A negative log-likelihood under its canonical link, whose slope in eta is mean - y."""

    #: The most that one Newton step may move a linear predictor.
    max_step: float

    def loss_and_mean(self, eta: Array, y: Array) -> tuple[Array, Array]: ...

    def variance(self, mean: Array) -> Array: ...
