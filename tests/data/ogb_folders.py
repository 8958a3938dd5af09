"""Small folders in the layouts of ogbl-biokg and ogbl-wikikg2, which ogb's own loader opens too."""

import numpy as np
import pandas as pd
import torch

SIZES = {"disease": 12, "drug": 20, "protein": 30}
KINDS = [
    ("disease", "disease-protein", "protein"),
    ("drug", "drug-disease", "disease"),
    ("drug", "drug-drug_allergy", "drug"),
    ("protein", "protein-protein_binding", "protein"),
]


def save_as_in_2020(split, path):
    """As torch wrote before 1.6, and with NumPy 1's module names."""
    torch.save(split, path, _use_new_zipfile_serialization=False)
    path.write_bytes(path.read_bytes().replace(b"numpy._core.", b"numpy.core."))


def write_biokg(root, negatives=10, seed=0, save=torch.save):
    """Write `root`/ogbl_biokg, whose ids are local to each type, and return it."""
    folder, rng = _start(root, "ogbl_biokg", "random"), np.random.default_rng(seed)
    head_size, tail_size = (np.array([SIZES[kind[end]] for kind in KINDS]) for end in (0, 2))
    relation = rng.integers(len(KINDS), size=400)
    splits = _splits(rng.integers(head_size[relation]), relation, rng.integers(tail_size[relation]), rng)
    for name, split in splits.items():
        for end, at, size in (("head", 0, head_size), ("tail", 2, tail_size)):
            split[f"{end}_type"] = [KINDS[r][at] for r in split["relation"]]
            if name != "train":
                high = size[split["relation"], None]
                split[f"{end}_neg"] = rng.integers(high, size=(len(high), negatives))
        save(split, folder / "split" / "random" / f"{name}.pt")
    _csv(folder / "raw" / "num-node-dict", [SIZES], header=True)
    _csv(folder / "raw" / "triplet-type-list", KINDS)
    for index, kind in enumerate(KINDS):
        rows = splits["train"]["relation"] == index
        _edges(folder / "raw" / "relations" / "___".join(kind), splits["train"], rows)
    return folder


def write_wikikg2(root, negatives=10, seed=0, entities=120, save=torch.save):
    """Write `root`/ogbl_wikikg2, whose last entity has no triple, and return it."""
    folder, rng = _start(root, "ogbl_wikikg2", "time"), np.random.default_rng(seed)
    head, tail = rng.integers(entities - 1, size=(2, 400))
    splits = _splits(head, rng.integers(12, size=400), tail, rng)
    for name, split in splits.items():
        if name != "train":
            split["head_neg"], split["tail_neg"] = rng.integers(entities, size=(2, len(split["head"]), negatives))
        save(split, folder / "split" / "time" / f"{name}.pt")
    _csv(folder / "raw" / "num-node-list", [entities])
    _edges(folder / "raw", splits["train"], slice(None))
    return folder


def _start(root, name, split):
    folder = root / name
    for inner in ("processed", f"split/{split}"):
        (folder / inner).mkdir(parents=True)
    (folder / "RELEASE_v1.txt").write_text("A stand-in for tests.\n")
    return folder


def _splits(head, relation, tail, rng):
    rows = rng.permutation(np.unique(np.column_stack([head, relation, tail]), axis=0))
    parts = {"train": rows[60:], "valid": rows[:30], "test": rows[30:60]}
    return {name: dict(zip(("head", "relation", "tail"), part.T.copy(), strict=True)) for name, part in parts.items()}


def _edges(folder, train, rows):
    _csv(folder / "edge", np.column_stack([train["head"][rows], train["tail"][rows]]))
    _csv(folder / "edge_reltype", train["relation"][rows])
    _csv(folder / "num-edge-list", [len(train["relation"][rows])])


def _csv(stem, rows, header=False):
    stem.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(rows).to_csv(f"{stem}.csv.gz", header=header, index=False)
