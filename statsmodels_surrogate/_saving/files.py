"""Writing a pickle whole or not at all, and opening one under another release of NumPy."""

import errno
import os
import pickle
import re
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from statsmodels.iolib.openfile import get_file_obj

from . import values

PROTOCOL = 5  # fixed, since a later Python's highest may be unknown to an earlier one


class _Pickler(pickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        """Reaches the arrays inside the user's own objects, such as an imputer."""
        if type(obj) is np.ndarray and obj.dtype.kind in values.BUFFERED:
            return values.array(obj).__reduce_ex__(PROTOCOL)
        if isinstance(obj, np.generic) and obj.dtype.kind in "biuf":
            number = values.encode(obj)
            return type(number), (number,)
        return NotImplemented


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        """Format 1 names NumPy's private modules, which moved in NumPy 2."""
        return super().find_class(re.sub(r"^numpy\.core\b", "numpy._core", module), name)


def load(fname: Any) -> Any:
    with get_file_obj(fname, "rb") as file:
        return _Unpickler(file).load()


def save(instance: Any, fname: Any) -> None:
    with _replacing(fname) as draft, get_file_obj(draft, "wb") as file:
        _Pickler(file, PROTOCOL).dump(instance)


@contextmanager
def _replacing(fname: Any) -> Iterator[Any]:
    """Yield a new file beside the named one, which takes its place if all goes well."""
    is_path = isinstance(fname, str | os.PathLike)
    if not is_path or (os.path.exists(fname) and not os.path.isfile(fname)):
        yield fname  # an open file or a pipe cannot be replaced
        return
    target = Path(os.path.realpath(fname))
    old = target.stat() if target.exists() else None
    if old and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), os.fspath(fname))
    draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        draft.touch(0o600 if old else 0o666, exist_ok=False)
    except OSError as error:
        error.filename = os.fspath(fname)
        raise
    try:
        yield draft
        with draft.open("ab") as file:
            os.fsync(file.fileno())
        if old:
            _copy_permissions(old, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _copy_permissions(old: os.stat_result, draft: Path) -> None:
    mode = stat.S_IMODE(old.st_mode)
    if draft.stat().st_gid != old.st_gid:
        try:
            shutil.chown(draft, group=old.st_gid)
        except OSError:  # another group must not inherit the rights of the old one
            mode &= ~stat.S_IRWXG
    draft.chmod(mode)
