"""One piece in one file, which is mapped into memory rather than read."""

import mmap
import os
import pickle
import tempfile
from dataclasses import dataclass
from typing import Any

import numpy as np

ALIGNMENT = 64  # bytes; BLAS needs aligned arrays


@dataclass(frozen=True)
class File:
    path: str
    spans: list[tuple[int, int]]  # the bytes of each array, and last those of the pickle
    worker: str | None  # the address of the worker whose disk it is on

    @classmethod
    def write(cls, piece: Any, folder: str, worker: str | None = None) -> File:
        if isinstance(piece, np.ndarray) and not piece.flags.forc:
            piece = piece.copy()
        arrays: list[memoryview] = []

        def in_pickle(buffer: pickle.PickleBuffer) -> bool:
            # Arrow's buffers are shared even by copies, which would hold the file open.
            if mapped := isinstance(memoryview(buffer).obj, np.ndarray):
                arrays.append(buffer.raw())
            return not mapped

        rest = pickle.dumps(piece, protocol=5, buffer_callback=in_pickle)
        descriptor, path = tempfile.mkstemp(dir=folder)
        spans = []
        with os.fdopen(descriptor, "wb") as file:
            for content in [*arrays, memoryview(rest)]:
                file.write(bytes(-file.tell() % ALIGNMENT))
                start = file.tell()
                spans.append((start, start + file.write(content)))
        return cls(path, spans, worker)

    def read(self) -> Any:
        """The piece. Changes to it do not reach the file."""
        with open(self.path, "rb") as file:
            content = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
        *arrays, rest = (content[start:stop] for start, stop in self.spans)
        return pickle.loads(rest, buffers=arrays)
