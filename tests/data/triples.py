"""Triples by name: making them, saving them and reading them back out of a dataset."""

import csv
import io
import random

from autosub.config.source import Columns, Source
from autosub.data.loading.load import cached_dataset, load_dataset, stage
from autosub.data.readers.encode import encode
from autosub.data.readers.tables import read_python

SPLITS = ("train", "valid", "test")
HEADER = ("head", "relation", "tail")


def random_triples(count, entities=40, relations=4, seed=0):
    """Distinct triples. `entities` is a count or a list of names."""
    rng, rows = random.Random(seed), {}
    names = [f"e{n}" for n in range(entities)] if isinstance(entities, int) else entities
    while len(rows) < count:
        rows[rng.choice(names), f"r{rng.randrange(relations)}", rng.choice(names)] = None
    return list(rows)


def as_text(rows, delimiter=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, **{"lineterminator": "\n"} | options).writerows(rows)
    return text.getvalue()


def write_folder(folder, train, valid, test):
    folder.mkdir(parents=True, exist_ok=True)
    for split, rows in zip(SPLITS, (train, valid, test), strict=True):
        (folder / f"{split}.txt").write_bytes(as_text(rows, "\t").encode())
    return folder


def load(path, content=None, **settings):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return load_dataset(Source(data=str(path), **settings))


def named(dataset, *splits):
    """The triples of some splits, or of all."""
    entity, relation = dataset.entities, dataset.relations
    return {(entity[h], relation[r], entity[t]) for s in splits or SPLITS for h, r, t in getattr(dataset, s)}


def from_triples(*parts):
    """A dataset of three lists of (head, relation, tail) names. The last two may be empty."""
    splits = {split: [list(map(str, row)) for row in rows] for split, rows in zip(SPLITS, parts, strict=True)}

    def read():
        draft = encode("triples", [(split, read_python(rows, Columns())) for split, rows in splits.items()])
        draft.tidy()
        return draft

    return cached_dataset(read, splits)


def staged(table, **settings):
    """The dataset of a table from Python."""
    return load_dataset(Source(data=stage(table, Source(**settings)), **settings))
