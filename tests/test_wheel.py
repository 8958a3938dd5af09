"""The tests run on an editable install, which would hide a file that the wheel lacks."""

import zipfile
from pathlib import Path

from hatchling.build import build_wheel

ROOT = Path(__file__).parents[1]


def files_in(folder):
    paths = (path for path in (ROOT / folder).rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(ROOT).as_posix() for path in paths if not path.name.startswith(".")}


def test_the_wheel_holds_every_module_and_data_file(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    with zipfile.ZipFile(tmp_path / build_wheel(str(tmp_path))) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert packed == files_in("autosub") | {f"autosub/{name}" for name in files_in("search_spaces")}
    assert {"autosub/search_spaces/kg.yaml", "autosub/data/wordnet-small/train.tsv.gz"} <= packed
