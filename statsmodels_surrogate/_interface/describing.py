"""The parts of a manuscript that only a single fit can supply."""

from collections.abc import Sequence
from typing import Any

from .._analyses import balance, crude
from .._inference.curves import Curves
from .._inputs import options
from .._inputs.captions import Captions
from .._report import footnotes
from .._report.cohort_table import cohort_table
from .._report.manuscript import ManuscriptTable
from .fitted import FittedResults


class Describing(FittedResults):
    """Results that describe their cohort."""

    def characteristics(
        self, variables: Any = None, labels: Any = None, min_count: int | None = None
    ) -> ManuscriptTable:
        """Describe the analysed patients: all, reviewed and not reviewed.

        Each row has the standardised difference between the reviewed and the rest, and the one
        that remains between the weighted charts and the cohort. Analysis weights are not used.

        Parameters
        ----------
        variables : str or list of str, optional
            Columns of the data; by default those behind the covariates, and the surrogates.
            Numbers get a mean and SD, unless they are 0/1, categorical or in the model's ``C()``.
        labels : mapping, optional
            As for `table`.
        min_count : int, optional
            Hide counts from 1 to ``min_count - 1``, and others of the same variable from which
            they could be worked out.

        Returns
        -------
        ManuscriptTable
        """
        captions = Captions(labels)
        least = 0
        if min_count is not None:
            least = options.count(min_count, "min_count", 0, self.nobs, "the rows analysed")
        found = balance.characteristics(self.model._data, self.model._review.prob, variables)
        chance = balance.chance_difference(self.model._study, self.model._review.prob)
        return cohort_table(found, self._record, captions, least, chance)

    @property
    def mle_retvals(self) -> dict[str, bool]:
        """Only ``converged``, as there is no one optimiser to describe."""
        return {"converged": self.converged}

    def _crude(self, columns: Sequence[int]) -> Curves:
        return crude.crude(self.model._fit, columns)

    def _basis(self) -> footnotes.Basis:
        return footnotes.Basis.of(self._labels, self._effect, self._record, self._estimates)
