import os
import signal
import subprocess
import sys
from importlib.util import find_spec

import pytest

import autosub
from autosub.cli.main import COMMANDS

HEAVY = {"torch", "numba", "ray", "mlflow"}


def imported_by(*commands):
    """The packages that a new process has loaded after these commands."""
    script = f"""
import contextlib, sys
from autosub.cli.main import main
for arguments in {[[str(word) for word in command] for command in commands]!r}:
    with contextlib.suppress(SystemExit), contextlib.redirect_stdout(sys.stderr):
        main(arguments)
print(*sys.modules)
"""
    return set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    )


def test_help_and_a_refused_space_import_nothing_slow():
    loaded = imported_by(["--help"], ["search", "--help"], ["search", "--set", "predictor.dim=wide"])
    assert "autosub.config.reading" in loaded
    assert not loaded & {*HEAVY, "optuna", "numpy"}


def test_show_and_export_import_no_training_library(study):
    loaded = imported_by(["show", study], ["export", study], ["export", study, "--csv"])
    assert "autosub.results.export" in loaded
    assert not loaded & HEAVY


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help_and_a_public_function(run, command):
    ran = run(command, "--help")
    assert ran.status == 0 and f"Usage: autosub {command}" in ran.out
    assert command in autosub.__all__


def test_a_command_that_imported_triton_ends_silently():
    if not find_spec("triton"):
        pytest.skip("Triton is not installed")
    script = "import triton; from autosub.cli.main import main; main(['--version'])"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stderr == ""


def test_version(run):
    assert run("--version").out.startswith("autosub 0.")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["show", "nowhere"], "not a study's folder"),
        (["export", "nowhere", "--json"], "not a study's folder"),
        (["search", "--space", "nowhere.yaml", "--json"], "no such file"),
        (["search", "--budget", "90"], "with its unit"),
        (["search", "--data", ""], "data is empty"),
        (["search", "--set", "predictor.layer=3"], "Did you mean 'layers'?"),
        (["search", "--workers", "many"], "--workers"),
        (["train", "--config", "kg", "--out", "model"], "must be fixed"),
        (["train", "--config", "kg", "--out", "model", "--seeds", "0;1"], "such as 0,1,2"),
        (["evaluate", "nowhere", "--split", "train"], "'valid' or 'test'"),
        (["inspect", "nowhere.csv"], "nowhere.csv"),
    ],
)
def test_bad_input_exits_with_2_and_leaves_nothing(run, tmp_path, arguments, cause):
    ran = run(*arguments)
    assert (ran.status, ran.out) == (2, "")
    assert cause in ran.err
    assert not list(tmp_path.iterdir())


def test_a_system_error_is_one_line(run, monkeypatch):
    def full(study):
        raise OSError(28, "No space left on device", "a\x1b[2Jb")

    monkeypatch.setattr(autosub, "show", full, raising=False)
    ran = run("show", "kg")
    assert ran.status == 1 and "No space left" in ran.err
    assert ran.err.count("\n") == 1 and "\x1b" not in ran.err


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_search_with_130(run, monkeypatch, number):
    monkeypatch.setattr(autosub, "search", lambda *given, **named: signal.raise_signal(number), raising=False)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    ran = run("search", "--json")
    signal.signal(signal.SIGINT, before)
    assert (ran.status, ran.out) == (130, "")
    assert "The same command carries on" in ran.err


def test_a_closed_pipe_is_quiet(study):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "autosub", "show", study, "--json"]
    ended = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert ended.stderr == b""
