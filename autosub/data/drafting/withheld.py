"""*Withheld* triples: facts that the user gave and that no split may hold, because of `target_relations`.

Training on them would give held-out facts away, and they are not scored. But a model that is asked questions knows
them. They are stored by name, since their entities may be in no split and so have no id.
"""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from autosub.data.dataset import WITHHELD_FILE
from autosub.data.drafting.described import read_fields, with_fields

FIELDS = ("head", "relation", "tail", "head_type", "tail_type")
"""An end is a whole name, which includes any type. The types are null where the data has none."""


def none_withheld() -> pa.Table:
    """A table of `FIELDS` with no rows."""
    return with_fields(FIELDS, {})


def read_withheld(folder: Path) -> pa.Table:
    """What `write_withheld` left in `folder`, if anything. Raises `InputError` for a damaged file."""
    return read_fields(folder / WITHHELD_FILE, FIELDS)


def write_withheld(triples: pa.Table, folder: Path) -> None:
    """Write `triples` into `folder`, if there are any."""
    if len(triples):
        pq.write_table(triples, folder / WITHHELD_FILE)
