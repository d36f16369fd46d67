"""The base of estimates that are derived from a fit, and must carry its caveats."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from .footnotes import Basis
from .printable import Printable


class Derived(Printable):
    """The basis takes passes over the rows, so it is found only when something is printed."""

    _find_basis: Callable[[], Basis]

    @cached_property
    def _basis(self) -> Basis:
        return self._find_basis()

    def __getstate__(self) -> dict[str, Any]:
        """The function that finds the basis holds the rows."""
        return vars(self) | {"_basis": self._basis, "_find_basis": None}
