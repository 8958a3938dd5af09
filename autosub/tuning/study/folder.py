"""A study's folder: `optuna.db`, `best.yaml`, `model/`, and the checkpoints of trials still in the running."""

import errno
import itertools
import os
import random
import shutil
import sqlite3
import tempfile
import traceback
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path

import filelock
from optuna.storages import RDBStorage
from sqlalchemy import URL
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.pool import NullPool

from autosub.errors import AutosubError, InputError, did_you_mean
from autosub.privacy import is_public, make_private, private_files
from autosub.tuning.study.best_file import best_yaml
from autosub.tuning.study.checkpoints import Checkpoints, write_whole
from autosub.tuning.study.migrations import read_format_1
from autosub.tuning.study.records import StudyRecord
from autosub.tuning.study.store import KEY, Store, stored_attributes
from autosub.tuning.study.study import Study

_FULL = (os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT), "database or disk is full")
"""`shutil`, SQLite and Optuna each wrap a full disk in an error of their own, and keep only its words."""
_RESERVE = random.Random(0).randbytes(2**20)
"""Random, so that it takes its room on a disk that compresses."""


class StudyFolder:
    """Nothing in it names its own place, so it can be moved."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.database, self.best, self.model = path / "optuna.db", path / "best.yaml", path / "model"
        self.splits = path / "splits"
        self.staged = path / ".next-model"  # a new winner's, until the record names it
        self.checkpoints, self._reserve = Checkpoints(path / "checkpoints"), path / ".reserve"

    def exists(self) -> bool:
        return self.database.is_file()

    def no_more_open_than(self, data: list[Path]) -> AbstractContextManager[None]:
        """Within this context new files are private, if `data` or the study is. The study's old files become so too."""
        if all(map(is_public, data)) and (not self.exists() or is_public(self.database)):
            return nullcontext()
        if self.exists():
            make_private(self.path)
        return private_files

    def check_vacant(self) -> None:
        """Refuse a place that holds something other than a study."""
        if self.path.exists() and (not self.path.is_dir() or any(self.path.iterdir())):
            raise InputError(f"{self.path} exists and is not a study. It is never overwritten: choose another --name.")

    def create(self, record: StudyRecord, write_splits: Callable[[Path], object] = lambda folder: None) -> None:
        """Make the folder, which appears whole or not at all."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self.path.parent, prefix=".creating-") as scratch:
                draft = StudyFolder(Path(scratch, "study"))
                draft.path.mkdir()
                Store.create(_storage(draft.database, is_new=True), Study(record))
                write_splits(draft.splits)
                draft.path.rename(self.path)
        except OSError as error:
            raise InputError(f"{self.path}: cannot make the study there: {error.strerror}.") from None

    def read(self) -> Study:
        """The study as it stands now, also while a search runs. One of an earlier format is left as it is on disk."""
        with self._reading() as storage:
            return read_format_1(storage) if _format(storage) == 1 else Store(storage).study

    def open(self) -> Store:
        """The study's store, in the present format. Hold the `lock`."""
        with self._reading() as storage:
            if _format(storage) > 1:
                return Store(storage, writing=self._room)
            study = read_format_1(storage)
        draft = self.path / ".migrating.db"
        draft.unlink(missing_ok=True)
        Store.create(_storage(draft, is_new=True), study)
        shutil.copyfile(self.database, self.path / "optuna-format-1.db")
        draft.replace(self.database)
        return self.open()

    @contextmanager
    def _reading(self) -> Iterator[RDBStorage]:
        if not self.exists():
            studies = [path.parent.name for path in self.path.parent.glob("*/optuna.db")]
            raise InputError(
                f"{self.path}: not a study's folder, as it has no optuna.db.{did_you_mean(self.path.name, studies)}"
            )
        try:
            with closing(_connect(self.database)) as database:
                (finding,) = database.execute("PRAGMA integrity_check(1)").fetchone()
            if finding != "ok":
                raise sqlite3.DatabaseError(finding.splitlines()[-1])
            yield _storage(self.database, is_new=False)
        except InputError:
            raise
        except (SQLAlchemyError, sqlite3.Error, KeyError, ValueError) as error:
            cause = str(error).splitlines()[0]
            raise InputError(f"{self.database}: not a study of autosub's, or damaged: {cause}") from None

    def install(self, study: Study) -> None:
        """Make the folder agree with the record. A model that a better one replaces is kept beside it."""
        if study.record.status not in ("finished", "failed"):
            self.discard_staged()
            return
        if self.staged.exists():
            if self.model.exists():
                places = (self.path / f"earlier-model-{number}" for number in itertools.count(1))
                self.model.rename(next(place for place in places if not place.exists()))
            write_whole(self.best, best_yaml(study).encode())
            self.staged.rename(self.model)
        if study.record.winner:  # an extension goes on from the model
            shutil.rmtree(self.checkpoints.folder, ignore_errors=True)

    def discard_staged(self) -> None:
        """Remove a model that the record does not name, and any that a crash left half saved."""
        for folder in (self.staged, *self.path.glob(".saving-*")):
            shutil.rmtree(folder, ignore_errors=True)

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
        """Make room to write a record on a full disk, by deleting a reserve file and writing it again afterwards.

        A full disk then raises its error only once the record is safe.
        """
        self._reserve.unlink(missing_ok=True)
        yield
        self._reserve.write_bytes(_RESERVE)


def _format(storage: RDBStorage) -> int:
    return stored_attributes(storage)[KEY]["format"]


def _connect(database: Path) -> sqlite3.Connection:
    return sqlite3.connect(database, timeout=60)


def _storage(database: Path, is_new: bool) -> RDBStorage:
    url = URL.create("sqlite", database=str(database.absolute())).render_as_string()
    options = {"poolclass": NullPool, "creator": lambda: _connect(database)}
    return RDBStorage(url, options, skip_compatibility_check=not is_new, skip_table_creation=not is_new)
