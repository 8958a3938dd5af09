"""Checksums of a stored folder, which show damage such as a crash or a bad copy leaves. They prove no origin."""

import json
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

FILE = "checksums.json"
_BLOCK_BYTES = 2**20


def write_checksums(folder: Path) -> None:
    """Record the checksum of every file in and below `folder`."""
    files = [path for path in sorted(folder.rglob("*")) if path.is_file() and path != folder / FILE]
    names = [path.relative_to(folder).as_posix() for path in files]
    checksums = dict(zip(names, _checksums(files), strict=True))
    (folder / FILE).write_text(json.dumps(checksums, indent=1), encoding="utf-8")


def damaged_file(folder: Path) -> Path | None:
    """The first file that is missing or differs from its checksum, if any. Files added since are ignored."""
    try:
        recorded = dict(json.loads((folder / FILE).read_bytes()))
    except (OSError, ValueError, TypeError):
        return folder / FILE
    files = [folder / name for name in recorded]
    for path, found, expected in zip(files, _checksums(files), recorded.values(), strict=True):
        if found != expected:
            return path
    return None


def _checksums(files: list[Path]) -> list[int | None]:
    with ThreadPoolExecutor() as pool:  # zlib releases the GIL
        return list(pool.map(_checksum, files))


def _checksum(path: Path) -> int | None:
    """CRC-32, which reads a gigabyte in well under a second. None if there is no such file."""
    if not path.is_file():
        return None
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES):
            checksum = zlib.crc32(block, checksum)
    return checksum
