"""OpenKE's layout: each file has a count on its first line, and triples are `head tail relation` ids."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from autosub.data.dataset import SPLITS
from autosub.data.readers.column_names import ROLES
from autosub.data.readers.lines import read_lines, scan
from autosub.data.readers.rows import Rows, clean
from autosub.errors import InputError


def read_openke(files: dict[str, Path]) -> list[tuple[str, Rows]]:
    """Each split's triples, by the names that entity2id and relation2id give."""
    entities, relations = _names(files["entity2id"]), _names(files["relation2id"])
    return [(split, _triples(files[f"{split}2id"], entities, relations)) for split in SPLITS if f"{split}2id" in files]


def _entries(path: Path) -> Iterator[tuple[int, str]]:
    scan(path)
    lines = ((number, line.strip()) for number, line in enumerate(read_lines(path), 1) if line.strip())
    first, stated = next(lines, (1, ""))
    count = 0
    if not stated.isdecimal():
        raise InputError(f"{path}, line {first}: expected the number of entries, found {stated[:80]!r}.")
    for entry in lines:
        count += 1
        yield entry
    if stated.lstrip("0") != str(count).lstrip("0"):
        raise InputError(f"{path}, line {first}: promises {stated[:20]} entries, but the file has {count}.")


def _names(path: Path) -> dict[str, str]:
    names: dict[str, str] = {}
    taken = set()
    for number, line in _entries(path):
        *name, key = line.rsplit(maxsplit=1)
        if not name or not key.isdecimal():
            raise InputError(f"{path}, line {number}: expected a name and its id.")
        if key in names or name[0] in taken:
            raise InputError(f"{path}, line {number}: this name or id was given before.")
        names[key] = name[0]
        taken.add(name[0])
    return names


def _triples(path: Path, entities: dict[str, str], relations: dict[str, str]) -> Rows:
    rows = []
    for number, line in _entries(path):
        try:
            head, tail, relation = line.split()
            rows.append((entities[head], relations[relation], entities[tail]))
        except ValueError:
            raise InputError(f"{path}, line {number}: expected the ids of head, tail and relation.") from None
        except KeyError as error:
            raise InputError(f"{path}, line {number}: no name is listed for the id {error}.") from None
    table = pa.table({role: pa.array([row[at] for row in rows], pa.string()) for at, role in enumerate(ROLES)})
    table = clean(table, lambda row: f"{path}, triple {row + 1}")
    return Rows(path, table, columns={"head": 1, "relation": 3, "tail": 2})
