"""Reads data to reason over, of which nothing needs to be held out."""

from autosub.config.source import Source
from autosub.data.dataset import SPLITS, Dataset
from autosub.data.draft import Draft
from autosub.data.load import content_digest, load_dataset, stored
from autosub.data.locate import locate
from autosub.data.readers.layouts import stem_and_extension
from autosub.data.readers.lines import reading
from autosub.data.readers.read import read_triples


def load_whole(source: Source) -> Dataset:
    """Every triple of `source`, whatever its `target_relations`. A file is not split, so it may be tiny."""
    path = locate(source.data)[1]
    if not path.is_file():
        return load_dataset(source.model_copy(update={"target_relations": None}))
    files = {"all": path}
    with reading(path):
        content = content_digest(path, files)

    def read() -> Draft:
        draft = read_triples(stem_and_extension(path)[0], path, files, source.columns)
        rows = draft.splits["all"]
        draft.splits = {"train": rows} | dict.fromkeys(SPLITS[1:], rows[:0])
        draft.tidy()
        return draft

    return stored(read, "whole", content, source.columns.model_dump())
