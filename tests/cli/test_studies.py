import json
import shlex

import pytest

import autosub
from tests.studies import SPACE, TRIALS, UNSCORED, in_process, write_study


def rows(page, heading):
    """The words of each line of the block that starts with `heading`."""
    block = next(block for block in page.split("\n\n") if block.startswith(heading))
    return [line.split() for line in block.splitlines()[1:]]


def test_show_prints_the_leaderboard_the_front_and_the_test(run, study):
    page = run("show", study).out
    header, *board = rows(page, "Leaderboard")
    assert header[:5] == ["trial", "gain", "valid_mrr", "latency_ms", "memory_mb"]
    leaders = [["2*", "+0.0500", "0.7000"], ["1", "+0.0200", "0.4700"], ["0", "+0.0000", "0.4500"]]
    assert [row[:3] for row in board[:3]] == [row[:3] for row in rows(page, "Pareto")[1:4]] == leaders
    assert ["predictor.layers", "2", "3", "2", "3", "3"] in rows(page, "Settings")
    assert " ".join(word for row in rows(page, "Verdict") for word in row) == autosub.show(study).verdict.text
    assert "0.6875  95% interval 0.5125 to 0.8125" in page and "0.0625" in page and "Protocol: made up" in page
    assert "[red]out of \\x1b[2Jmemory" in page
    assert max(map(len, page.splitlines())) <= 80
    assert len(rows(run("show", study, "--top", 2).out, "Leaderboard")) == len(board) + 1 - 3


def test_a_narrow_terminal_drops_whole_columns(run, study, monkeypatch):
    wide = rows(run("show", study).out, "Leaderboard")[1]
    monkeypatch.setenv("COLUMNS", "30")
    assert rows(run("show", study).out, "Leaderboard")[1] == wide[:5]


def test_show_json_has_the_promised_fields(run, study):
    shown = run("show", study, "--json").json
    assert (shown["status"], shown["model_path"], shown["test"]["mrr"]) == ("finished", str(study / "model"), 0.6875)
    assert shown["verdict"].keys() >= {"text", "gain", "interval", "baselines", "warnings"}
    assert shown["best"] == shown["trials"][0]
    for trial in shown["trials"]:
        assert trial.keys() >= {"id", "gain", "state", "sampler", "predictor", "metrics"}


@pytest.mark.parametrize("trials", [[], [UNSCORED], ["Error: one", "Error: two", "Error: three", "Error: four"]])
def test_show_before_any_score(run, tmp_path, trials):
    ran = run("show", write_study(tmp_path / "kg", trials, "exploring").path)
    assert ran.status == 0 and "interrupted" in ran.out and "Leaderboard" not in ran.out


def test_columns_follow_the_objective(run, tmp_path):
    page = run("show", write_study(tmp_path / "kg", TRIALS, "exploring", "valid_micro_f1").path).out
    assert "valid_micro_f1" in page and "mrr" not in page and "coverage" not in page


def test_export_prints_or_writes(run, study, tmp_path):
    printed = run("export", study)
    assert (printed.out, printed.err) == ((study / "best.yaml").read_text(), "")
    written = run("export", study, "-o", "best.yaml")
    assert (written.out, (tmp_path / "best.yaml").read_text()) == ("", printed.out)
    assert run("export", study, "--pareto", "-o", "best.yaml").status == 2
    assert [each["trial"] for each in run("export", study, "--top", 2, "--json").json["configs"]] == [2, 1]
    assert run("export", study, "--trial", 5).out.startswith("# Trial 5,")
    assert run("export", study, "--trial", 6).status == 2
    assert run("export", study, "--max-latency-ms", 0.1).status == 1


@pytest.fixture
def search(run, family, tmp_path):
    (tmp_path / "space.yaml").write_text(json.dumps(SPACE))
    short = ["--set", "search.trials=2", "--set", "training.queries=64", "--workers", 1, "--device", "cpu"]
    with in_process():
        yield lambda *more: run("search", "--space", "space.yaml", "--data", family, *short, *more)


def test_search_ends_with_its_results_and_commands_that_work(search, run):
    ran = search("--studies", "it's mine")
    assert ran.status == 0 and "Leaderboard" in ran.out and "Results on the test split" in ran.out
    stages = [line.split()[1].rstrip(":") for line in ran.err.splitlines() if line.startswith("[")]
    assert list(dict.fromkeys(stages)) == ["preparing", "exploring", "training", "validating", "testing"]
    assert "\x1b" not in ran.out + ran.err
    steps = [shlex.split(line, comments=True)[1:] for line in ran.out.split("Next\n")[1].splitlines()]
    assert [step[0] for step in steps] == ["show", "ui", "report", "export", "predict"]
    assert ran.out.startswith(run(*steps[0]).out)
    assert run(*steps[3]).status == 0


def test_a_search_that_misses_the_limits_still_prints_its_study(search):
    for _ in range(2):  # the second finds it ended
        ran = search("--set", "limits.latency_ms=1e-9", "--json")
        assert ran.status == 1 and "No config meets the limits" in ran.err
        assert (ran.json["status"], ran.json["best"], ran.json["model_path"]) == ("failed", None, None)
        assert not any(trial["within_limits"] for trial in ran.json["trials"])


def test_what_a_plugin_prints_stays_out_of_the_json(run, study, monkeypatch):
    monkeypatch.setattr(autosub, "search", lambda *given, **named: print("hello") or autosub.show(study), raising=False)
    ran = run("search", "--json")
    assert ran.json["status"] == "finished" and "hello" in ran.err
