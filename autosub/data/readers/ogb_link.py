"""OGB's link-prediction sets, through ogb's readers.

ogb's dataset class is not used: it prompts, writes into the data's folder and unpickles without limits.
"""

import io
import pickle
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from autosub.data.dataset import SPLITS
from autosub.data.readers.ogb_layout import SPLIT_FOLDERS
from autosub.data.readers.torch_file import load_arrays
from autosub.errors import InputError
from autosub.offline import silence_ogb

if TYPE_CHECKING:
    from autosub.data.drafting.draft import Draft


def read_ogb(folder: Path, name: str) -> "Draft":
    """Entities are named by their OGB number, as `type:number` where numbers are local to a type."""
    import pyarrow as pa

    from autosub.data.drafting.draft import Draft

    where = folder / "raw"
    try:
        sizes, relations = _read_raw(where, typed=name == "ogbl-biokg")
        entities = [f"{kind}:{n}" if kind else str(n) for kind, size in sizes.items() for n in range(size)]
        draft = Draft(name, pa.array(entities), pa.array(relations), {}, evaluator=name)
        draft.declared_entities, draft.declared_relations = len(entities), len(relations)
        if "" not in sizes:
            draft.types = pa.array(np.repeat(list(sizes), list(sizes.values())))
        for split in SPLITS:
            where = folder / SPLIT_FOLDERS[name] / f"{split}.pt"
            _add_split(draft, split, load_arrays(where), sizes)
    except pickle.UnpicklingError as error:
        raise InputError(f"{where}: damaged, or holds more than arrays, so it was not unpickled.") from error
    except (OSError, EOFError, RuntimeError, LookupError, ValueError, TypeError) as error:
        raise InputError(f"{where}: not as in {name}: {error!r}") from error
    return draft


def _read_raw(raw: Path, typed: bool) -> tuple[dict[str, int], list[str]]:
    """The number of entities by type ("" if there are no types), and the relations' names."""
    silence_ogb()
    from ogb.io.read_graph_raw import read_csv_graph_raw, read_csv_heterograph_raw

    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        [graph] = (read_csv_heterograph_raw if typed else read_csv_graph_raw)(
            str(raw), additional_edge_files=["edge_reltype"]
        )
    if not typed:
        return {"": int(graph["num_nodes"])}, list(map(str, range(graph["edge_reltype"].max() + 1)))
    names = {int(ids[0, 0]): kinds[1] for kinds, ids in graph["edge_reltype"].items()}
    sizes = {kind: int(size) for kind, size in sorted(graph["num_nodes_dict"].items())}
    return sizes, [names[index] for index in range(len(names))]


def _add_split(draft: "Draft", split: str, fields: dict[str, Any], sizes: dict[str, int]) -> None:
    relation = np.asarray(fields["relation"])
    if ((relation < 0) | (relation >= len(draft.relations))).any():
        raise ValueError("a relation is out of range")
    size = np.array(list(sizes.values()))
    kind_id = {kind: index for index, kind in enumerate(sizes)}

    def global_ids(key: str) -> np.ndarray:
        """[n, k] for the local ids under `key`, which leave memory."""
        local = np.asarray(fields.pop(key)).reshape(len(relation), -1).astype(np.int32)
        kind = [0] if "" in sizes else [kind_id[kind] for kind in fields[f"{key[:4]}_type"]]
        if local.min() < 0 or (local.max(1) >= size[kind]).any():
            raise ValueError(f"an id of {key} is out of range")
        local += (np.cumsum(size) - size)[kind, None].astype(np.int32)
        return local

    draft.splits[split] = np.column_stack([global_ids("head"), relation.astype(np.int32), global_ids("tail")])
    if split != "train":
        draft.negatives[split] = np.stack([global_ids("tail_neg"), global_ids("head_neg")], axis=1)
