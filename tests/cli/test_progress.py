import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from autosub.cli.formatting import duration
from autosub.cli.live import Display
from autosub.cli.output import table
from autosub.cli.watching import PlainLog
from autosub.config.fields import parse_duration
from autosub.tuning.progress import Progress
from autosub.tuning.study.folder import StudyFolder


@pytest.fixture(scope="module")
def records(study):
    return StudyFolder(study).read()


@pytest.mark.parametrize(("budget", "lines"), [(60, 4), (7200, 40)])
def test_plain_lines_are_sparse(capsys, records, budget, lines):
    log = PlainLog()
    for tick in range(budget * 10):
        log(Progress("exploring", tick / 10, budget, records))
    said = capsys.readouterr().err.splitlines()
    assert len(said) == lines
    assert said[0].endswith("exploring: 5 trials scored, 1 failed, trial 2 leads with valid_mrr 0.7000")


def test_the_live_display_shows_the_clock_the_leaders_and_the_training(records, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    display = Display()

    def drawn(progress):
        display.watch(progress)
        console = Console(file=io.StringIO(), width=80)
        console.print(display.frame())
        return console.file.getvalue()

    frame = drawn(Progress("exploring", 7200, 10800, records, note="[red]a\x07"))
    assert "Exploring" in frame and "2h of 3h" in frame
    assert [line.split()[0] for line in frame.splitlines()[-5:]] == ["2", "1", "0", "5", "3"]
    assert "[red]a\\x07" in capsys.readouterr().err
    assert "25% done, 1,600 queries, loss 1.500" in drawn(Progress("training", 1, None, training=(1600, 1.5, 0.25)))


@given(st.integers(0, 10**6))
def test_a_printed_time_is_a_valid_budget(seconds):
    assert 0 <= seconds - parse_duration(duration(seconds)) < (1 if seconds < 3600 else 60)


@given(st.lists(st.tuples(st.text(), st.integers()), min_size=1))
def test_a_table_holds_every_figure_and_no_control_character(rows):
    lines = table((), rows)
    assert [int(line.split()[-1]) for line in lines] == [number for _, number in rows]
    assert not any(ord(letter) < 32 or 127 <= ord(letter) < 160 for line in lines for letter in line)
