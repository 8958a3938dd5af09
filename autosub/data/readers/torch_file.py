"""Reads NumPy arrays from a file that `torch.save` wrote, and refuses a pickle that asks for any other code."""

import pickle
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy._core import multiarray

_ZIP_SIGNATURE = b"PK\x03\x04"
"""Begins what torch has written since version 1.6."""
_OLD_MAGIC_NUMBER = 0x1950A86A20F9469CFC6C
"""The first pickle in what torch wrote before."""

_NUMPY_GLOBALS: dict[str, Any] = {
    "numpy.ndarray": np.ndarray,
    "numpy.dtype": np.dtype,
    "numpy._core.multiarray._reconstruct": multiarray._reconstruct,
    "numpy._core.multiarray.scalar": multiarray.scalar,
    "numpy.core.multiarray._reconstruct": multiarray._reconstruct,  # NumPy 1's names
    "numpy.core.multiarray.scalar": multiarray.scalar,
}
"""What pickles of arrays and of their elements call, by the name that they use."""


def load_arrays(path: Path) -> Any:
    """The object in `path`, made of dicts, lists, numbers, text and arrays.

    Raises `pickle.UnpicklingError` if the file holds anything else.
    """
    with path.open("rb") as file:
        is_zip = file.read(len(_ZIP_SIGNATURE)) == _ZIP_SIGNATURE
        file.seek(0)
        return _load_zip_format(file) if is_zip else _load_old_format(file)


def _load_zip_format(file: BinaryIO) -> Any:
    import torch

    allowed: list[Any] = [(value, name) for name, value in _NUMPY_GLOBALS.items()]
    allowed += [type(np.dtype(code)) for code in "ilqUO"]  # torch also vets each class whose state is set
    with torch.serialization.safe_globals(allowed):
        return torch.load(file, weights_only=True)


def _load_old_format(file: BinaryIO) -> Any:
    """torch loads this format only without limits. It is pickles in a row: three of header, then the object."""
    try:
        magic_number, _version, _platform = (_ArrayUnpickler(file).load() for _ in range(3))
        if magic_number != _OLD_MAGIC_NUMBER:
            raise pickle.UnpicklingError("torch did not write this file")
        return _ArrayUnpickler(file).load()
    except Exception as error:  # pickle documents that damaged input may raise any exception
        raise pickle.UnpicklingError(str(error)) from error


class _ArrayUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        # Pickle's protocol 2, torch's default, writes bytes as a call that encodes Latin-1 text, or as `bytes()`.
        allowed = _NUMPY_GLOBALS | {"_codecs.encode": _latin1_bytes, "__builtin__.bytes": _no_bytes}
        if f"{module}.{name}" not in allowed:
            raise pickle.UnpicklingError(f"{module}.{name} is no part of an array")
        return allowed[f"{module}.{name}"]


def _latin1_bytes(text: str, _encoding: str) -> bytes:
    return text.encode("latin-1")


def _no_bytes() -> bytes:
    return b""
