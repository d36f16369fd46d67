"""The base of every result object that has a summary."""

from abc import ABC, abstractmethod

from .report import Report


class Printable(ABC):
    """Shows its summary in a console or a notebook."""

    @abstractmethod
    def summary(self) -> Report: ...

    def __repr__(self) -> str:
        return self.summary().as_text()

    def _repr_html_(self) -> str:
        return self.summary().as_html()
