"""Saving results, with or without their rows."""

import copy
from collections.abc import Callable
from typing import Any

from .. import _saving
from .._inference.multiplicity import Guide
from ..exceptions import ReviewError
from .fitted import FittedResults


class Saveable:
    """The files of single and of pooled results."""

    remove_data: Callable[[], None]

    def save(self, fname: Any, remove_data: bool = False) -> None:
        """Save to a pickle that later releases can open with `load`.

        If saving fails, any file of that name and these results are left as they were.

        Parameters
        ----------
        fname : str, path or file
            Where to write.
        remove_data : bool
            Whether to leave out the rows and, once the file is written, to call `remove_data`.
            Otherwise the file holds the rows and columns that were analysed.
        """
        saved = self
        if remove_data:
            saved = copy.copy(self)
            saved.remove_data()
        _saving.save(saved, fname)
        if remove_data:
            self.remove_data()

    @classmethod
    def load(cls, fname: Any) -> Any:
        """Open results that this release or an earlier one saved.

        Loading a pickle can run any code, so open only files that you trust.

        Parameters
        ----------
        fname : str, path or file
            What to read.

        Returns
        -------
        results
            Of the class that was saved.
        """
        return _saving.load(fname)


class Persistence(Saveable, FittedResults):
    """The results of a single fit, as they are saved."""

    def remove_data(self) -> None:
        """Drop every row of data and every row label from these results.

        Summaries, tests and prediction on new rows still work. The model object that was fitted
        keeps its data; ``results.model`` becomes a copy without.
        """
        # What is computed on first use must be computed while the rows are there.
        self._record = self._record
        self._guide = self._lasting_guide()
        self.model = self.model._without_rows()

    def _lasting_guide(self) -> Guide | None:
        try:
            return self._guide
        except ReviewError:  # a file of format 1 may hold a review that is now refused
            return None

    def __getstate__(self) -> _saving.State:
        guide = self._lasting_guide()
        return _saving.write_results(self.model, self._estimates, self._record, guide)

    def __setstate__(self, state: _saving.State) -> None:
        model, estimates, record, guide = _saving.read_results(state)
        FittedResults.__init__(self, model, estimates, record)
        if guide is not None:
            self._guide = guide
