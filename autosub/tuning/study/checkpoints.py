"""A study's checkpoints: files in one folder, each of which ends in the CRC-32 of its content."""

import os
import zlib
from collections.abc import Iterator, MutableMapping
from pathlib import Path

from autosub.errors import InputError

_CHECKSUM_BYTES = 4


def write_whole(path: Path, content: bytes) -> None:
    """Replace a file in one step, so that a crash leaves the old content or the new."""
    draft = path.with_name(f".{path.name}.part")
    with draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())  # or a power cut could keep the record that names it, and lose the content
    draft.replace(path)


class Checkpoints(MutableMapping[str, bytes]):
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def __getitem__(self, name: str) -> bytes:
        path = self.folder / name
        stored = path.read_bytes() if path.is_file() else b""
        content = stored[:-_CHECKSUM_BYTES]
        if not content or stored[-_CHECKSUM_BYTES:] != _checksum(content):
            raise InputError(f"{path} is damaged or missing. Restore it from a copy, or start anew with --name NAME.")
        return content

    def __setitem__(self, name: str, content: bytes) -> None:
        self.folder.mkdir(exist_ok=True)
        write_whole(self.folder / name, content + _checksum(content))

    def __delitem__(self, name: str) -> None:
        (self.folder / name).unlink(missing_ok=True)

    def __iter__(self) -> Iterator[str]:
        return iter([path.name for path in self.folder.glob("*")])

    def __len__(self) -> int:
        return len(list(iter(self)))


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(_CHECKSUM_BYTES)
