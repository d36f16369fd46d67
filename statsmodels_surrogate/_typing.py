"""Type aliases shared by every layer."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
#: Some rows of a design matrix: an ndarray or a SciPy CSR array.
Block: TypeAlias = Any
