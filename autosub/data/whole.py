"""Reads data to reason over, of which nothing needs to be held out."""

from autosub.config.source import Source
from autosub.data import limits
from autosub.data.cache import digest
from autosub.data.dataset import SPLITS, Dataset
from autosub.data.draft import Draft
from autosub.data.encode import encode
from autosub.data.layouts import stem_and_extension
from autosub.data.lines import reading
from autosub.data.load import load_dataset, stored
from autosub.data.locate import locate
from autosub.data.read import read_file
from autosub.errors import InputError


def load_whole(source: Source) -> Dataset:
    """Every triple of `source`, whatever its `target_relations`. A file is not split, so it may be tiny."""
    path = locate(source.data)[1]
    if not path.is_file():
        return load_dataset(source.model_copy(update={"target_relations": None}))
    limits.refuse_over(limits.FILE_BYTES, path.stat().st_size, "bytes", path)
    with reading(path):
        content = digest(path)

    def read() -> Draft:
        draft = encode(stem_and_extension(path)[0], [("train", read_file(path, source.columns))])
        if not len(rows := draft.splits["train"]):
            raise InputError(f"{path}: the file holds no triples.")
        draft.splits |= dict.fromkeys(SPLITS[1:], rows[:0])
        draft.tidy()
        return draft

    return stored(read, "whole", path.name, content, source.columns.model_dump())
