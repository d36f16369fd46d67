"""Saving results, with or without their rows."""

from __future__ import annotations

from typing import Any

from .. import _saving
from .fitted import FittedResults


class Persistence(FittedResults):
    """Results that can be saved."""

    def save(self, fname: Any, remove_data: bool = False) -> None:
        """Save to a pickle that later releases can open with ``load``.

        Parameters
        ----------
        fname : str, path or file
            Where to write.
        remove_data : bool
            Whether to call `remove_data` first. Otherwise the file holds the patients' rows.
        """
        super().save(fname, remove_data)

    def remove_data(self) -> None:
        """Drop every row of data and every row label from these results.

        Summaries, tests and prediction on new rows still work. The model object that was fitted
        keeps its data; ``results.model`` becomes a copy without.
        """
        self._record = self._record
        self._guide = self._guide
        self.model = self.model._without_rows()

    def __getstate__(self) -> _saving.State:
        return _saving.write_results(self.model, self._estimates, self._record, self._guide)

    def __setstate__(self, state: _saving.State) -> None:
        model, estimates, record = _saving.read_results(state)
        FittedResults.__init__(self, model, estimates, record)
        if (guide := _saving.read_guide(state)) is not None:
            self._guide = guide
