"""Writes the files that a user asks for, and loses none of theirs."""

from collections.abc import Callable, Mapping
from pathlib import Path

from autosub.errors import InputError


def check_free(path: Path, force: bool, is_ours: Callable[[bytes], bool] = lambda content: False) -> None:
    """Raise `InputError` unless `path` may be written.

    A file that has content may be replaced only with `force`, or if `is_ours` recognises that content as autosub's.
    """
    if path.is_dir():
        raise InputError(f"{path} is a folder: give a file's name.")
    if not (above := next(folder for folder in path.absolute().parents if folder.exists())).is_dir():
        raise InputError(f"{path}: cannot write there: {above} is no folder.")
    if not force and path.is_file() and path.stat().st_size and not is_ours(path.read_bytes()):
        raise InputError(f"{path} exists and has other content. Give another name, or --force to overwrite it.")


def save_files(contents: Mapping[Path, bytes], force: bool, is_ours: Callable[[bytes], bool] | None = None) -> None:
    """Write each of `contents` to its path; or none, if `check_free` refuses one.

    Without `is_ours`, only a file that has the very same content counts as autosub's.
    """
    try:
        for path, content in contents.items():
            check_free(path, force, is_ours or content.__eq__)
        for path, content in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
    except OSError as error:
        raise InputError(f"{path}: cannot write there: {error.strerror}.") from None
