"""Type aliases shared by every layer."""

from typing import Any

from numpy.typing import NDArray

type Array = NDArray[Any]
#: Some rows of a design matrix: an ndarray or a SciPy CSR array.
type Block = Any
