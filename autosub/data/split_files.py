"""Writes a dataset's splits by name."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from autosub.data.dataset import SPLITS, Dataset

_UNSAFE_AS_TEXT = r'^[=+\-@]|["\x00-\x1f]'  # a spreadsheet's formula, or in need of quoting


def write_splits(dataset: Dataset, folder: Path) -> None:
    """Write `<split>.tsv` with a header or, if some name would not stay plain text there, Parquet."""
    names, types = dataset.entities, dataset.entity_types
    if types:
        names = [name[len(kind) + 1 :] for name, kind in zip(names, types, strict=True)]
    entities, relations, kinds = (pa.array(part, pa.string()) for part in (names, dataset.relations, types or []))
    sources = {"head": (entities, 0), "relation": (relations, 1), "tail": (entities, 2)}
    if types:
        sources |= {"head_type": (kinds, 0), "tail_type": (kinds, 2)}
    unsafe = pc.any(pc.match_substring_regex(pa.chunked_array([entities, relations, kinds]), _UNSAFE_AS_TEXT))
    folder.mkdir(parents=True, exist_ok=True)
    for split in SPLITS:
        rows = getattr(dataset, split)
        table = pa.table({role: pool.cast(pa.large_string()).take(rows[:, at]) for role, (pool, at) in sources.items()})
        if unsafe.as_py():
            pq.write_table(table, folder / f"{split}.parquet")
            continue
        with (folder / f"{split}.tsv").open("wb") as file:
            file.write("\t".join(sources).encode() + b"\n")
            options = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
            pyarrow.csv.write_csv(table, file, options)
