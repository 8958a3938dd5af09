"""Both of torch's file formats, with `torch.save` as the writer."""

import os
import pickle
from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from autosub.data.readers.torch_file import load_arrays
from tests.data.ogb_folders import save_as_in_2020

save_old_format = partial(torch.save, _use_new_zipfile_serialization=False)
OLD_WRITERS = [save_as_in_2020, save_old_format, partial(save_old_format, pickle_protocol=4)]


class MakesFolder:
    """Unpickling it without limits makes a folder."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


@pytest.mark.parametrize("save", [torch.save, *OLD_WRITERS])
@settings(max_examples=25)
@given(
    ids=arrays.arrays(st.sampled_from(["i4", "i8"]), arrays.array_shapes(max_dims=2)),
    types=st.lists(st.text("aé藥", min_size=1), min_size=1),
)
def test_what_was_saved_is_loaded(tmp_path, save, ids, types):
    text = np.array(types)
    saved = {
        "ids": ids,
        "columns": ids.T,
        "list": types,
        "text": text,
        "objects": text.astype(object),
        "cells": [*text],
    }
    save(saved, tmp_path / "split.pt")
    loaded = load_arrays(tmp_path / "split.pt")
    assert loaded.keys() == saved.keys()
    for key, value in saved.items():
        np.testing.assert_array_equal(loaded[key], value, strict=True)


@pytest.mark.parametrize("save", OLD_WRITERS)
def test_an_empty_array(tmp_path, save):
    save(np.zeros((0, 5), int), tmp_path / "split.pt")
    assert load_arrays(tmp_path / "split.pt").shape == (0, 5)


@pytest.mark.parametrize("save", [torch.save, *OLD_WRITERS])
@pytest.mark.parametrize("wrap", [lambda code: {"head": code}, lambda code: np.array([code])], ids=["dict", "array"])
def test_code_in_the_object_is_refused_and_not_run(tmp_path, save, wrap):
    save(wrap(MakesFolder(tmp_path / "ran")), tmp_path / "split.pt")
    with pytest.raises(pickle.UnpicklingError, match="mkdir"):
        load_arrays(tmp_path / "split.pt")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("position", range(3))
def test_code_in_the_old_header_is_refused_and_not_run(tmp_path, position):
    parts = [torch.serialization.MAGIC_NUMBER, torch.serialization.PROTOCOL_VERSION, {}, {"head": [1]}, []]
    parts[position] = MakesFolder(tmp_path / "ran")
    (tmp_path / "split.pt").write_bytes(b"".join(map(pickle.dumps, parts)))
    with pytest.raises(pickle.UnpicklingError, match="mkdir"):
        load_arrays(tmp_path / "split.pt")
    assert not (tmp_path / "ran").exists()


def test_an_old_file_that_is_cut_anywhere_in_its_object_is_refused(tmp_path):
    path = tmp_path / "split.pt"
    save_as_in_2020({"head": np.arange(3)}, path)
    through_object = path.read_bytes().removesuffix(pickle.dumps([], protocol=2))  # the list of tensors follows it
    for length in range(len(through_object)):
        path.write_bytes(through_object[:length])
        with pytest.raises(pickle.UnpicklingError):
            load_arrays(path)


def test_pickles_that_torch_did_not_write_are_refused(tmp_path):
    (tmp_path / "split.pt").write_bytes(pickle.dumps({"head": [1]}) * 5)
    with pytest.raises(pickle.UnpicklingError, match="torch did not write"):
        load_arrays(tmp_path / "split.pt")
