"""Reads data to reason over, of which nothing needs to be held out."""

import numpy as np

from autosub.config.source import Source
from autosub.data.dataset import SPLITS, Dataset
from autosub.data.drafting.draft import Draft
from autosub.data.loading.load import Located, cached_dataset, load_other
from autosub.data.loading.read import read_triples
from autosub.data.readers.options import Options


def load_whole(source: Source) -> Dataset:
    """Every triple of `source`, whatever its `target_relations`. Nothing is split, so the data may be tiny.

    A folder that has all three splits keeps them.
    """
    data = Located.of(source.data)
    if data.evaluator or {*SPLITS} <= data.files.keys():
        return load_other(source.model_copy(update={"target_relations": None}))
    options = Options.of(source, can_be_set=False)

    def read() -> Draft:
        draft = read_triples(data.name, data.path, data.files, source.columns, options)
        rows = np.concatenate(list(draft.splits.values()))
        draft.splits = {"train": rows} | dict.fromkeys(SPLITS[1:], rows[:0])
        draft.tidy()
        return draft

    return cached_dataset(read, "whole", data.name, data.content, source.columns.model_dump(), vars(options))
