"""Which files of a folder hold the data."""

from pathlib import Path

from autosub.data.dataset import SPLITS
from autosub.errors import InputError

PARQUET = (".parquet", ".pq")
_EXTENSIONS = ("", ".txt", ".tsv", ".csv", ".tab", ".nt", *PARQUET)
_OPENKE = ("train2id", "valid2id", "test2id", "entity2id", "relation2id")
_SYNONYMS = {"validation": "valid", "val": "valid", "dev": "valid"}


def stem_and_extension(path: Path) -> tuple[str, str]:
    """("train", ".txt") for train.TXT.gz."""
    unpacked = path.with_suffix("") if path.suffix.lower() == ".gz" else path
    return unpacked.stem, unpacked.suffix.lower()


def find_files(path: Path) -> dict[str, Path]:
    """The files to read, by part: `all` for a single file, the splits and perhaps `facts`, or OpenKE's."""
    if path.is_file():
        return {"all": path}
    if not path.is_dir():
        raise InputError(f"{path}: not a regular file or a folder. Save the data to a file first.")
    found: dict[str, list[Path]] = {}
    for file in sorted(path.iterdir()):
        stem, extension = stem_and_extension(file)
        if extension in _EXTENSIONS and file.is_file():
            found.setdefault(_SYNONYMS.get(stem.lower(), stem.lower()), []).append(file)
    parts: tuple[str, ...] = ("facts", *SPLITS) if "facts" in found else SPLITS
    if "train2id" in found and "train" not in found:
        parts = _OPENKE
    for part in parts:
        if part not in found:
            raise InputError(
                f"{path}: no {part} file, such as {part}.txt or {part}.csv.gz. A folder needs "
                "train, valid and test files. To have one file split for you, give that file's path."
            )
        if len(found[part]) > 1:
            raise InputError(f"{path}: both {found[part][0].name} and {found[part][1].name} could be {part}.")
    return {part: found[part][0] for part in parts}
