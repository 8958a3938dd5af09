"""Writes a dataset's splits by name."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from autosub.config.source import Split
from autosub.data.dataset import SPLITS, Dataset, read_json
from autosub.data.drafting.described import Described
from autosub.data.drafting.withheld import read_withheld, write_withheld
from autosub.data.readers.layouts import SPLIT_SETTINGS_FILE
from autosub.data.report import Division
from autosub.errors import InputError

_UNSAFE_AS_TEXT = r'^[=+\-@]|["\x00-\x1f]'  # a spreadsheet's formula, or in need of quoting


def write_splits(dataset: Dataset, folder: Path) -> None:
    """Write `<split>.tsv` with a header or, if some name would not stay plain text there, Parquet.

    Beside them go what the data describes, its withheld triples, and a `Division` that `saved_division` must recognise.
    """
    names, types = dataset.entities, dataset.entity_types
    if types:
        names = [name[len(kind) + 1 :] for name, kind in zip(names, types, strict=True)]
    entities, relations, kinds = (pa.array(part, pa.string()) for part in (names, dataset.relations, types or []))
    sources = {"head": (entities, 0), "relation": (relations, 1), "tail": (entities, 2)}
    if types:
        sources |= {"head_type": (kinds, 0), "tail_type": (kinds, 2)}
    unsafe = pc.any(pc.match_substring_regex(pa.chunked_array([entities, relations, kinds]), _UNSAFE_AS_TEXT))
    folder.mkdir(parents=True, exist_ok=True)
    Described.read(dataset.folder).write(folder)
    write_withheld(read_withheld(dataset.folder), folder)
    if (division := dataset.report.division) and division.method != "validation_cut":
        (folder / SPLIT_SETTINGS_FILE).write_text(division.model_dump_json(indent=1), encoding="utf-8")
    for split in SPLITS if len(dataset.test) else SPLITS[:2]:
        rows = getattr(dataset, split)
        table = pa.table({role: pool.cast(pa.large_string()).take(rows[:, at]) for role, (pool, at) in sources.items()})
        if unsafe.as_py():
            pq.write_table(table, folder / f"{split}.parquet")
            continue
        with (folder / f"{split}.tsv").open("wb") as file:
            file.write("\t".join(sources).encode() + b"\n")
            options = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
            pyarrow.csv.write_csv(table, file, options)


def saved_division(folder: Path, split: Split) -> Division | None:
    """How the splits in `folder` came about, if `write_splits` wrote them and the setting `split` made them."""
    path = folder / SPLIT_SETTINGS_FILE
    if (split.by is None and split.unseen is None) or not path.is_file():
        return None
    try:
        division = Division.model_validate(read_json(path))
        return division if Split(**division.settings) == split else None
    except ValueError as error:
        raise InputError(f"{path} is damaged. Remove it to have the folder's triples split anew.") from error
