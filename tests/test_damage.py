"""Half of a file zeroed, as a crash or a bad copy leaves it, must never change a figure."""

import shutil
from pathlib import Path

import pytest

import autosub
from autosub.data.cache import cache_root

STORED = Path(__file__).parent / "stored"


def zero_half(path, half):
    content = bytearray(path.read_bytes())
    middle = len(content) // 2
    part = slice(0, middle) if half == "first" else slice(middle, None)
    content[part] = bytes(len(content[part]))
    is_changed = content != path.read_bytes()
    path.write_bytes(content)
    return is_changed


def files_in(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file() and path.stat().st_size)


@pytest.fixture(scope="module")
def model(family, tmp_path_factory):
    config = {"predictor": {"layers": 2, "dim": 16}, "training": {"queries": 320}}
    return autosub.train(config, tmp_path_factory.mktemp("damage") / "model", data=family).model_path


@pytest.mark.parametrize("half", ["first", "second"])
def test_a_damaged_cache_is_rebuilt(model, family, half, tmp_path, monkeypatch):
    monkeypatch.setenv("AUTOSUB_CACHE", str(tmp_path))
    expected = autosub.evaluate(model, data=family)
    for file in files_in(cache_root()):
        intact = file.read_bytes()
        zero_half(file, half)
        assert autosub.evaluate(model, data=family) == expected
        assert file.read_bytes() == intact


@pytest.mark.parametrize("half", ["first", "second"])
@pytest.mark.parametrize("stored", [None, "link-1", "kg-1", "node-1"])
def test_a_damaged_model_is_refused_by_file_name(model, stored, half, tmp_path):
    copy = shutil.copytree(STORED / stored / "model" if stored else model, tmp_path / "model")
    for file in files_in(copy):
        intact = file.read_bytes()
        if zero_half(file, half):
            with pytest.raises(autosub.InputError, match=file.name):
                autosub.evaluate(copy)
        file.write_bytes(intact)
    assert autosub.evaluate(copy).queries


def test_a_missing_file_is_named(model, tmp_path):
    copy = shutil.copytree(model, tmp_path / "model")
    for file in files_in(copy):
        aside = file.rename(tmp_path / "aside")
        with pytest.raises(autosub.InputError, match=file.name):
            autosub.load(copy)
        aside.rename(file)
