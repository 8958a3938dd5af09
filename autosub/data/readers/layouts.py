"""Which files of a folder hold the data."""

import re
from pathlib import Path

from autosub.data.dataset import EXTRA_FILES, SPLITS
from autosub.errors import InputError

PARQUET = (".parquet", ".pq")
RDF = (".nt", ".nq", ".ttl", ".trig")
JSON_LINES = (".jsonl", ".ndjson")
GRAPHML = ".graphml"
SPLIT_SETTINGS_FILE = "split.json"
"""In a folder of saved splits, the setting `split` that made them."""
_USUAL_EXTENSIONS = ("", ".txt", ".tsv", ".csv", ".tab", ".nt", *PARQUET)
_EXTENSIONS = (*_USUAL_EXTENSIONS, ".sif", ".kg", GRAPHML, *RDF, *JSON_LINES)
_OPENKE = ("train2id", "valid2id", "test2id", "entity2id", "relation2id")
SPLIT_WORDS = {split: split for split in SPLITS} | dict.fromkeys(("validation", "val", "dev"), "valid")
"""The splits, by the words for them."""
_KINDS = {"entities": "(ent|ents|entity|entities|node|nodes)", "relations": "(rel|rels|relation|relations)"}
_DICTIONARY_EXTENSIONS = ("", ".txt", ".tsv", ".csv", ".tab", ".dict", ".del", ".json")
_MAPPING = "{0}((2|to)?(ids?|idx|index)(map|mapping)?|dict|map|mapping|vocab)|(id|idx|index)(2|to){0}"


def stem_and_extension(path: Path) -> tuple[str, str]:
    """("train", ".txt") for train.TXT.gz."""
    unpacked = path.with_suffix("") if path.suffix.lower() == ".gz" else path
    return unpacked.stem, unpacked.suffix.lower()


def is_split_file(path: Path) -> bool:
    """Whether `path` is named as one of the splits."""
    return stem_and_extension(path)[0] in SPLITS


def find_dictionaries(path: Path) -> dict[str, list[Path]]:
    """The files in the folder `path`, or beside the file, that may name the ids of `entities` and of `relations`.

    The surest come first.
    """
    folder = path if path.is_dir() else path.parent
    files = sorted(folder.glob("*"), key=lambda file: (not is_surely_dictionary(file), file.name))
    files = [file for file in files if file != path and (path.is_dir() or is_surely_dictionary(file))]
    return {
        kind: [file for file in files if _is_named(file, f"{word}|{_MAPPING.format(word)}") and file.is_file()]
        for kind, word in _KINDS.items()
    }


def is_surely_dictionary(path: Path) -> bool:
    """True for `entities.dict` and `entity2id.txt`, and false for `entities.txt`, which may be any list or table."""
    is_mapping = any(_is_named(path, _MAPPING.format(word)) for word in _KINDS.values())
    return is_mapping or stem_and_extension(path)[1] == ".dict"


def _is_named(path: Path, pattern: str) -> bool:
    stem, extension = stem_and_extension(path)
    return extension in _DICTIONARY_EXTENSIONS and bool(re.fullmatch(pattern, re.sub(r"[_\-. ]", "", stem.lower())))


def saved_beside_splits(folder: Path) -> list[Path]:
    """The files in `folder` that autosub saves along with splits."""
    return [file for name in (*EXTRA_FILES, SPLIT_SETTINGS_FILE) if (file := folder / name).is_file()]


def find_files(path: Path) -> dict[str, Path]:
    """The files to read, by part: `all` for a single file, the splits and perhaps `facts`, or OpenKE's.

    Of the splits, only `train` must be there.
    """
    if path.is_file():
        return {"all": path}
    if not path.is_dir():
        raise InputError(f"{path}: not a regular file or a folder. Save the data to a file first.")
    found: dict[str, list[Path]] = {}
    for file in sorted(path.iterdir()):
        stem, extension = stem_and_extension(file)
        if extension in _EXTENSIONS and file.is_file():
            found.setdefault(SPLIT_WORDS.get(stem.lower(), stem.lower()), []).append(file)
    for part, files in found.items():  # a train.jsonl beside train.txt holds the same, or some other program's input
        found[part] = [file for file in files if stem_and_extension(file)[1] in _USUAL_EXTENSIONS] or files
    parts: tuple[str, ...] = ("facts", *SPLITS) if "facts" in found else SPLITS
    if "train2id" in found and "train" not in found:
        parts = _OPENKE
    parts = tuple(part for part in parts if part in found or part not in ("valid", "test", "valid2id", "test2id"))
    if not {"valid", "valid2id"} & {*parts}:
        _refuse_unread_validation(path)
    for part in parts:
        if part not in found:
            raise InputError(
                f"{path}: no {part} file, such as {part}.txt or {part}.csv.gz. A folder needs "
                "train and test files. To have one file split for you, give that file's path."
            )
        if len(found[part]) > 1:
            raise InputError(f"{path}: both {found[part][0].name} and {found[part][1].name} could be {part}.")
    return {part: found[part][0] for part in parts}


def _refuse_unread_validation(folder: Path) -> None:
    """A validation file under a slightly other name must not be passed over in silence."""
    for file in sorted(folder.iterdir()):
        if file.is_file() and re.search(r"(^|[_\-. ])(valid|validation|val|dev)([_\-. ]|$)", file.name.lower()):
            raise InputError(
                f"{folder}: no valid file, but there is {file.name}. Name it valid.txt or the like, or move it out of "
                "the folder to have validation cut from training."
            )
