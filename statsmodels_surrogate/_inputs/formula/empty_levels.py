"""Keeping a contrast's meaning when levels that have no rows are dropped."""

from typing import Any

import numpy as np
import patsy

from ...exceptions import InputError
from ..wording import listing


def without_empty_levels(name: str, contrast: Any, declared: list[Any], levels: list[Any]) -> Any:
    """The contrast for ``levels`` that says what ``contrast`` said of the ``declared`` ones."""
    if contrast is None or len(declared) == len(levels):
        return contrast
    kept = [declared.index(level) for level in levels]
    contrast = contrast() if callable(contrast) else contrast
    if type(contrast) in (patsy.Treatment, patsy.Sum):
        (level,) = vars(contrast).values()  # the reference, or the level omitted
        if level not in declared and isinstance(level, int) and -len(declared) <= level:
            level = declared[level] if level < len(declared) else level
        if level is None or level in levels or level not in declared:
            return type(contrast)(level)
    elif type(contrast) is patsy.Poly:
        scores = np.arange(len(declared)) if contrast.scores is None else contrast.scores
        return patsy.Poly(np.asarray(scores)[kept]) if len(scores) == len(declared) else contrast
    elif hasattr(contrast, "code_without_intercept"):
        # Helmert and Diff compare each level with those before it.
        if kept == list(range(len(kept))):
            return contrast
    else:
        matrix = np.asarray(getattr(contrast, "matrix", contrast))
        if matrix.ndim != 2 or len(matrix) != len(declared):
            return contrast
        if np.linalg.matrix_rank(matrix[kept] - matrix[kept[0]]) == matrix.shape[1]:
            suffixes = getattr(contrast, "column_suffixes", None)
            return patsy.ContrastMatrix(matrix[kept], suffixes) if suffixes else matrix[kept]
    raise InputError(
        f"{name!r} has no rows at {listing(v for v in declared if v not in levels)}, which its "
        "contrast needs. Choose a contrast among the levels that occur, after dropping the others "
        "with .cat.remove_unused_categories()."
    )
