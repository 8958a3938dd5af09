"""One table in each of the forms that autosub reads, and the settings that a refusal advises."""

import json
import re
import shlex
from functools import partial

import pandas as pd
import pytest

from autosub.config.reading import parse_assignments
from autosub.errors import InputError
from tests.data.triples import as_text, load, staged, write_folder

NAMED_FORMS = ["csv", "quoted", "folder", "parquet", "frame", "list"]
UNNAMED_FORMS = [*NAMED_FORMS, "spaces"]


def reader(form, folder, header, rows):
    """A function from settings to the dataset of `rows`, below `header` unless that is None."""
    top = [header] if header else []
    if form == "list":
        return partial(staged, top + rows)
    if form == "folder":
        return partial(load, write_folder(folder / "graph", top + rows[20:], top + rows[:14], top + rows[14:20]))
    if form in ("frame", "parquet"):
        frame = pd.DataFrame(rows, columns=header)
        if form == "frame":
            return partial(staged, frame)
        frame.rename(columns=str).to_parquet(folder / "graph.parquet")
        return partial(load, folder / "graph.parquet")
    options = {"csv": {}, "quoted": {"quoting": 1, "delimiter": ";"}, "spaces": {"delimiter": " "}}[form]
    (folder / "graph.csv").write_text(as_text(top + rows, **options))
    return partial(load, folder / "graph.csv")


def advised(read, match, **columns):
    """Each value of the setting `columns` that the refusal of `read` advises, added to those given."""
    with pytest.raises(InputError, match=match) as refusal:
        read(columns=columns)
    message = str(refusal.value)
    overrides = [json.loads(found) for found in re.findall(r"overrides=(\{.*?\})", message)]
    for options in re.findall(r"(?:--set columns\.\w+=\w+ ?)+", message):
        overrides.append(parse_assignments(shlex.split(options)[1::2]))
    return [columns | {key.removeprefix("columns."): value for key, value in each.items()} for each in overrides]
