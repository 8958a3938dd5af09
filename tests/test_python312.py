"""benchmarks/cuda_check.py runs on GPU machines that have only Python 3.12, and so must all that it imports."""

import ast
import json
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SCRIPT = "benchmarks/cuda_check.py"
NEWER_MODULES = {"annotationlib", "compression", "concurrent.interpreters", "string.templatelib"}


def ruff(*arguments):
    return subprocess.run([sys.executable, "-m", "ruff", *arguments], cwd=ROOT, capture_output=True, text=True)


def faults_under_312(*files):
    """Newer syntax, and annotations that 3.12 would evaluate before their names exist (F821, TC004)."""
    rules = ["--isolated", "--target-version=py312", "--select=F821,TC004", "--ignore-noqa"]
    return json.loads(ruff("check", "--no-cache", "--output-format=json", *rules, *files).stdout)


@pytest.fixture(scope="module")
def imported():
    """The files that the script can import, directly or not, at the top of a module or inside a function."""
    graph = json.loads(ruff("analyze", "graph", "--no-type-checking-imports", "autosub", SCRIPT).stdout)
    found, waiting = set(), {SCRIPT}
    while waiting:
        file = waiting.pop()
        found.add(file)
        packages = {f"{folder}/__init__.py" for folder in Path(file).parents} & graph.keys()
        waiting |= {*graph[file], *packages} - found
    assert {"autosub/models/gpu/backend.py", "autosub/errors.py"} <= found
    return sorted(found)


def test_the_syntax_and_annotations_suit_it(imported):
    assert faults_under_312(*imported) == []


def test_no_newer_standard_module_is_imported(imported):
    for file in imported:
        names = set()
        for node in ast.walk(ast.parse((ROOT / file).read_bytes(), file, feature_version=(3, 12))):
            if isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                names |= {f"{node.module}.{alias.name}" for alias in node.names}
        assert not [name for name in names for newer in NEWER_MODULES if f"{name}.".startswith(f"{newer}.")], file


def test_ruff_holds_each_of_them_to_it(imported):
    """Otherwise `ruff check --fix` and `ruff format` would rewrite a file for 3.14."""
    targets = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["ruff"]["per-file-target-version"]
    patterns = [pattern for pattern, version in targets.items() if version == "py312"]
    excluding_them = ["--force-exclude", f"--config=exclude={json.dumps(patterns)}"]
    not_held = ruff("check", "--show-files", *excluding_them, *imported, "autosub/cli/main.py").stdout.splitlines()
    assert not_held == [str(ROOT / "autosub/cli/main.py")]


@pytest.mark.parametrize(
    "source",
    [
        "try:\n    pass\nexcept KeyError, OSError:\n    pass",
        "class Node:\n    def parent(self) -> Node: ...",
        "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    import numpy\ndef f(x: numpy.ndarray): ...",
    ],
)
def test_what_only_newer_pythons_run_is_noticed(tmp_path, source):
    (tmp_path / "newer.py").write_text(source)
    assert faults_under_312(tmp_path / "newer.py")
