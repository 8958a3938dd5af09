"""Every public function and class documents its arguments, result and errors, with an example that runs."""

import ast
import contextlib
import doctest
import inspect
import itertools
import re

import numpy as np
import pytest

import autosub
from scripts.example_files import write_example_files
from tests.studies import in_process

PUBLIC = [name for name in autosub.__all__ if callable(getattr(autosub, name))]
FUNCTIONS = [name for name in PUBLIC if inspect.isfunction(getattr(autosub, name))]
SPACE = {"predictor": {"layers": [2, 3]}, "training": {"queries": 1024, "lr": 0.01}, "scorers": ["embedding"]}


def section(docstring, title):
    """The indented lines under a heading such as `Args:`."""
    found = re.search(rf"^{title}:\n((?:    .*\n?|\n)+)", docstring, re.MULTILINE)
    return found[1] if found else ""


def documented_arguments(public):
    """Those under `Args:` or `Attributes:`, and a class's fields that have a docstring of their own."""
    docstring = inspect.getdoc(public)
    entries = re.findall(r"^    (\w+(?:, \w+)*): ", section(docstring, "Args") + section(docstring, "Attributes"), re.M)
    names = {name for entry in entries for name in entry.split(", ")}
    if inspect.isclass(public):
        body = ast.parse(inspect.getsource(public)).body[0].body
        for field, following in itertools.pairwise(body):
            if isinstance(field, ast.AnnAssign) and isinstance(following, ast.Expr):
                names.add(field.target.id)
    return names


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The files that the examples name, and the finished study `studies/kg`."""
    folder = tmp_path_factory.mktemp("examples")
    write_example_files(folder)
    with contextlib.chdir(folder), in_process():
        autosub.search(SPACE, data="edges.csv", entities="nodes.csv", name="kg", workers=1, device="cpu")
    return folder


@pytest.mark.parametrize("name", PUBLIC)
def test_every_argument_is_documented(name):
    public = getattr(autosub, name)
    is_error = inspect.isclass(public) and issubclass(public, Exception)
    arguments = set() if is_error else set(inspect.signature(public).parameters)
    documented = documented_arguments(public)
    assert arguments <= documented
    assert inspect.isclass(public) or documented == arguments


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_result_and_the_errors_are_documented(name):
    function = getattr(autosub, name)
    docstring = inspect.getdoc(function)
    has_result = "-> None:" not in inspect.getsource(function).partition('"""')[0]
    assert bool(section(docstring, "Returns")) == has_result
    assert "Error: " in section(docstring, "Raises")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", PUBLIC)
def test_the_example_runs_and_gives_what_it_shows(name, folder, monkeypatch):
    monkeypatch.chdir(folder)
    text = section(inspect.cleandoc(getattr(autosub, name).__doc__), "Example")
    assert f"autosub.{name}" in text
    example = doctest.DocTestParser().get_doctest(text, {"autosub": autosub, "np": np}, name, None, None)
    failures = []
    with in_process() if name == "search" else contextlib.nullcontext():
        results = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example, out=failures.append)
    assert results.attempted and not results.failed, "".join(failures)
