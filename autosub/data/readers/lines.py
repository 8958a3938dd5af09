"""A file's bytes and lines, gzipped or not, within the limits."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO, cast

from autosub.data import limits
from autosub.errors import InputError

_NOT_TEXT = re.compile("[\0\udc80-\udcff]")


def open_bytes(path: Path) -> BinaryIO:
    """The file's content, unpacked if its name ends in .gz."""
    return cast(BinaryIO, gzip.open(path)) if path.suffix.lower() == ".gz" else path.open("rb")


def scan(path: Path) -> bool:
    """Refuse a file that unpacks to more than the limits. Says whether it is free of quotes and NULs."""
    size, lines, plain = 0, 0, True
    with open_bytes(path) as file:
        while block := file.read(2**22):
            size, lines = size + len(block), lines + block.count(b"\n")
            limits.refuse_over(limits.FILE_BYTES, size, "bytes unpacked", path)
            limits.refuse_over(limits.ROWS, lines, "lines", path)
            plain = plain and b'"' not in block and b"\0" not in block
    return plain


def read_lines(path: Path) -> Iterator[str]:
    """The lines of a UTF-8 file."""
    with io.TextIOWrapper(open_bytes(path), encoding="utf-8", errors="surrogateescape") as file:
        for number, line in enumerate(iter(partial(file.readline, limits.LINE_CHARACTERS + 1), ""), 1):
            if ("\0" in line or not line.isascii()) and (bad := _NOT_TEXT.search(line)):
                cause = f"the byte {ord(bad[0]) & 255:#04x} is not UTF-8 text"
                raise InputError(f"{path}, line {number}: {cause}. Save the file as CSV UTF-8.")
            if len(line) > limits.LINE_CHARACTERS:
                limits.refuse_over(limits.LINE_CHARACTERS, len(line), "characters", f"{path}, line {number}")
            yield line.removeprefix("\ufeff")  # on any line, as files joined end to end each bring a BOM


@contextmanager
def unreadable(path: Path) -> Iterator[None]:
    """Turns a failure to unpack or parse `path` into a message."""
    import pyarrow as pa

    try:
        yield
    except (OSError, EOFError, zlib.error, pa.ArrowException) as error:
        raise InputError(f"{path}: cannot be read: {error}") from error


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns a failure to open or read `path` into a message. Unlike `unreadable`, it does not import Arrow."""
    try:
        yield
    except (OSError, EOFError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}.") from None
