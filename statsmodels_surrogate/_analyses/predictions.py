"""A confidence curve for each row's linear predictor."""

from hashlib import blake2b

import numpy as np

from .._inference.curves import Curves
from .._inference.functions import any_contrasts, recentred
from .._inference.inference import Inference
from .._matrix import blocks
from .._matrix.partitions import Partitions
from .._typing import Array

CELLS_AT_ONCE = 2**21  # of the rows that are dense in memory at one time


def row_curves(inference: Inference, parts: Partitions) -> tuple[Curves, Array]:
    """The curves of the distinct rows, centred on x'params, and each row's position among them.

    The position is -1 for a row that lacks a covariate.
    """
    params = inference.coefficients.estimate
    step = max(CELLS_AT_ONCE // len(params), 1)
    seen: dict[bytes, int] = {}
    found = [inference.coefficients[:0]]
    positions = [np.zeros(0, np.intp)]
    for piece in parts.map(lambda x: x):
        for start in range(0, piece.shape[0], step):
            rows = np.ascontiguousarray(blocks.dense(piece[start : start + step]), float)
            known = np.isfinite(rows).all(axis=1)
            before = len(seen)
            position = np.full(len(rows), -1)
            position[known] = [seen.setdefault(_key(row), len(seen)) for row in rows[known]]
            codes, first = np.unique(position, return_index=True)
            new = rows[first[codes >= before]]
            found.append(recentred(any_contrasts(inference, new), new @ params))
            positions.append(position)
    return Curves.joined(found), np.concatenate(positions)


def _key(row: Array) -> bytes:
    """Short, so that remembering every row of a wide sparse design does not make it dense."""
    return blake2b(row.data, digest_size=16).digest()
