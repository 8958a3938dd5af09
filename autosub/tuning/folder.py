"""A study's folder: `optuna.db`, `best.yaml`, `model/`, and the checkpoints of trials still in the running."""

import errno
import os
import random
import sqlite3
import tempfile
import traceback
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager
from pathlib import Path

import filelock
from optuna.storages import RDBStorage
from sqlalchemy import URL
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.pool import NullPool

from autosub.errors import AutosubError, InputError, did_you_mean
from autosub.tuning.records import StudyRecord
from autosub.tuning.store import Store
from autosub.tuning.study import Study

_FULL = (os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT), "database or disk is full")
"""`shutil`, SQLite and Optuna each wrap a full disk in an error of their own, and keep only its words."""
_RESERVE = random.Random(0).randbytes(2**20)
"""Random, so that it takes its room on a disk that compresses."""


def write_whole(path: Path, content: bytes) -> None:
    """Replace a file in one step, so that a crash leaves the old content or the new."""
    draft = path.with_name(f".{path.name}.part")
    draft.write_bytes(content)
    draft.replace(path)


class Checkpoints(MutableMapping[str, bytes]):
    """Files in one folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def __getitem__(self, name: str) -> bytes:
        try:
            return (self.folder / name).read_bytes()
        except FileNotFoundError:
            raise KeyError(name) from None

    def __setitem__(self, name: str, content: bytes) -> None:
        self.folder.mkdir(exist_ok=True)
        write_whole(self.folder / name, content)

    def __delitem__(self, name: str) -> None:
        (self.folder / name).unlink(missing_ok=True)

    def __iter__(self) -> Iterator[str]:
        return iter([path.name for path in self.folder.glob("*")])

    def __len__(self) -> int:
        return len(list(iter(self)))


class StudyFolder:
    """Nothing in it names its own place, so it can be moved."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.database, self.best, self.model = path / "optuna.db", path / "best.yaml", path / "model"
        self.staged = path / ".next-model"  # a new winner's, until the record names it
        self.checkpoints, self._reserve = Checkpoints(path / "checkpoints"), path / ".reserve"

    def exists(self) -> bool:
        return self.database.is_file()

    def check_vacant(self) -> None:
        """Refuse a place that holds something other than a study."""
        if self.path.exists() and (not self.path.is_dir() or any(self.path.iterdir())):
            raise InputError(f"{self.path} exists and is not a study. It is never overwritten: choose another --name.")

    def create(self, record: StudyRecord) -> None:
        """Make the folder, which appears whole or not at all."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self.path.parent, prefix=".creating-") as scratch:
                draft = StudyFolder(Path(scratch, "study"))
                draft.path.mkdir()
                Store(draft._storage(new=True), record)
                draft.path.rename(self.path)
        except OSError as error:
            raise InputError(f"{self.path}: cannot make the study there: {error.strerror}.") from None

    def open(self) -> Store:
        """The study's store. To change it, hold the `lock`."""
        if not self.exists():
            studies = [path.parent.name for path in self.path.parent.glob("*/optuna.db")]
            raise InputError(
                f"{self.path}: not a study's folder, as it has no optuna.db.{did_you_mean(self.path.name, studies)}"
            )
        try:
            return Store(self._storage(new=False), writing=self._room)
        except (SQLAlchemyError, sqlite3.Error, KeyError) as error:
            raise InputError(
                f"{self.database}: not a study of autosub's, or damaged: {str(error).splitlines()[0]}"
            ) from None

    def read(self) -> Study:
        """The study as it stands now, also while a search runs."""
        return self.open().study

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Be the only search on this study. The system releases the lock if the process dies."""
        try:
            held = filelock.FileLock(self.path / ".lock").acquire(timeout=1)
        except filelock.Timeout:
            raise InputError(f"A search is already running on {self.path}. Watch it with `autosub show`.") from None
        with held:
            try:
                yield
            except Exception as error:
                if not any(words in "".join(traceback.format_exception(error)) for words in _FULL):
                    raise
                raise AutosubError(
                    f"The disk is full. {self.path} keeps every finished trial: free some space, and run the same "
                    "command to carry on."
                ) from None
            finally:
                self._reserve.unlink(missing_ok=True)

    def is_running(self) -> bool:
        """Whether a search holds the lock."""
        try:
            with filelock.FileLock(self.path / ".lock").acquire(timeout=0):
                return False
        except filelock.Timeout:
            return True
        except OSError:  # a read-only folder
            return False

    @contextmanager
    def _room(self) -> Iterator[None]:
        """Give up a reserve for a record and then take it back, so that a full disk shows once the record is safe."""
        self._reserve.unlink(missing_ok=True)
        yield
        self._reserve.write_bytes(_RESERVE)

    def _storage(self, new: bool) -> RDBStorage:
        url = URL.create("sqlite", database=str(self.database.absolute())).render_as_string()
        options = {"poolclass": NullPool, "creator": lambda: sqlite3.connect(self.database, timeout=60)}
        return RDBStorage(url, options, skip_compatibility_check=not new, skip_table_creation=not new)
