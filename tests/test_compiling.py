import json
import os
import subprocess
import sys
from pkgutil import resolve_name

import numba
import numpy as np
import pytest

from autosub.compiling import background, listing
from autosub.compiling.signatures import decode, encode
from autosub.data.graph import build_graph
from autosub.environment import variables
from autosub.jit import leaf, step

SHUFFLED = "autosub.tasks.order:shuffled"


@pytest.mark.parametrize(
    "value",
    [
        True,
        0.5,
        np.zeros((2, 3), np.float32).T,
        np.zeros(6, bool)[::2],
        (1, 2),
        (1, (np.zeros(1), 0.5)),
        build_graph(np.array([[0, 0, 1]]), 2, 1, 2),
    ],
)
def test_a_type_survives_json(value):
    kind = numba.typeof(value)
    assert decode(json.loads(json.dumps(encode(kind)))) == kind


def test_a_type_with_no_form_is_refused():
    with pytest.raises(ValueError, match="no form"):
        encode(numba.types.List(numba.int64))


def test_the_list_is_up_to_date():
    """If not, run scripts/list_kernels.py."""
    for name, arguments in (entry for group in listing.read_groups().values() for entry in group):
        kinds = tuple(map(decode, arguments))
        assert len(kinds) == resolve_name(name).py_func.__code__.co_argcount, name
        assert all(len(kind) == len(kind.fields) for kind in kinds if hasattr(kind, "fields")), name


def test_another_process_finds_what_was_compiled_despite_outdated_entries(tmp_path):
    program = f"""if True:
        from autosub.compiling.__main__ import compile_in_parallel
        from autosub.compiling.listing import read_groups
        from autosub.tasks.order import shuffled
        outdated = [("autosub.gone:kernel", []), ("autosub.tasks.order:gone", []), ({SHUFFLED!r}, ["int64"])]
        compile_in_parallel(outdated + [entry for entry in read_groups()["link"] if entry[0] == {SHUFFLED!r}])
        shuffled(0, 4, 10, 0)
        print(len(shuffled.stats.cache_hits), len(shuffled.stats.cache_misses))
    """
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True)
    assert done.stdout.split() == ["1", "0"], done.stderr


def test_a_mark_is_void_once_a_kernel_s_file_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(listing, "_PACKAGES", tmp_path)
    (source := tmp_path / "mine.py").touch()
    before = listing.mark_of([("mine:kernel", [])])
    assert listing.mark_of([("mine:kernel", [])]) == before
    os.utime(source, (1, 1))
    assert listing.mark_of([("mine:kernel", [])]) != before


@pytest.mark.parametrize("is_compiled", [True, False])
def test_only_missing_groups_start_a_process_and_leaving_ends_it(tmp_path, monkeypatch, is_compiled):
    monkeypatch.setattr(background, "mark_of", lambda listed: tmp_path if is_compiled else tmp_path / "missing")
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    notes = []
    with background.compiling(["link"], notes.append) as wait:
        pass
    assert (notes, wait()) == (([], None) if is_compiled else ([background.NOTE], -9))


def test_variables_may_overlap_without_nesting(monkeypatch):
    monkeypatch.setenv("FIRST", "mine")
    first, second = variables({"FIRST": "1"}), variables({"SECOND": "2"})
    first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
    assert (os.environ["FIRST"], os.environ["SECOND"]) == ("mine", "2")
    second.__exit__(None, None, None)
    assert (os.environ["FIRST"], os.environ.get("SECOND")) == ("mine", None)


def test_steps_have_no_machine_code_and_still_work_inside_kernels():
    @leaf
    def halved(number):
        if number % 2:
            raise ValueError("odd")
        return number // 2

    @step
    def halves(number):
        return np.full(2, halved(number))

    whole = numba.njit(lambda number: halves(number))
    assert whole(6).tolist() == [3, 3]
    with pytest.raises(ValueError, match="odd"):
        whole(3)
    [compiled] = halves.overloads.values()
    assert compiled.library.get_pointer_to_function(compiled.fndesc.mangled_name) == 0
