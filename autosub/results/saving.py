"""Writes the files that a user asks for, and loses none of theirs."""

from collections.abc import Mapping
from pathlib import Path

from autosub.errors import InputError


def save_files(contents: Mapping[Path, str], force: bool) -> None:
    """Write them all; or none, if one exists with other content and `force` is off."""
    try:
        for path, text in contents.items():
            if path.is_dir():
                raise InputError(f"{path} is a folder: give a file's name.")
            if not force and path.is_file() and path.stat().st_size and path.read_bytes() != text.encode():
                raise InputError(f"{path} exists and has other content. Give another name, or --force to overwrite it.")
        for path, text in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode())
    except OSError as error:
        raise InputError(f"{path}: cannot write there: {error.strerror}.") from None
