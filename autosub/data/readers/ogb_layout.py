"""The folders of OGB's link-prediction sets."""

from pathlib import Path

from autosub.data.dataset import SPLITS
from autosub.errors import InputError

SPLIT_FOLDERS = {"ogbl-biokg": "split/random", "ogbl-wikikg2": "split/time"}


def ogb_name(folder: Path) -> str | None:
    """The OGB set whose layout `folder` has, if any."""
    return next((name for name, splits in SPLIT_FOLDERS.items() if (folder / splits).is_dir()), None)


def ogb_files(folder: Path, name: str) -> dict[str, Path]:
    """The files that are read."""
    splits = [folder / SPLIT_FOLDERS[name] / f"{split}.pt" for split in SPLITS]
    for file in (folder / "RELEASE_v1.txt", folder / "raw", *splits):
        if not file.exists():
            raise InputError(f"{folder}: release 1 of {name} has {file.relative_to(folder)}, which is missing.")
    return {str(file): file for file in (*splits, *sorted(folder.glob("raw/**/*.csv.gz")))}
