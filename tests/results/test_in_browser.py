"""The report and MLflow's dashboard, as Chromium draws them, for a study in each state."""

import re
import shlex
import subprocess

import pytest

import autosub
from autosub.results import dashboard
from autosub.results.report.page import render
from autosub.results.report.probabilities import Probabilities, reliability_chart
from autosub.tasks.facts.reliability import Bin
from autosub.tracking.mirror import caught_up
from tests.browser import chromium
from tests.studies import EVALUATION, TRIALS, UNSCORED, MadeUpTrial, relation_result, write_study
from tests.tracking import with_store

MARKUP = "<img src=x onerror=alert(1)>&amp;"
RELATIONS = [
    relation_result(name, mrr=(number + 1) / 30, popularity=0.01, queries=100 + number, asks=end)
    for number, name in enumerate([MARKUP, "/a/very/long/name" * 8, *(f"relation {n}" for n in range(23))])
    for end in ("tail", "head")
]
MANY_TRIALS = [
    TRIALS[0],
    *(MadeUpTrial(-0.01 - 0.03 * (n % 2) - n / 9999, [0.2], 1 + n / 9, 40 - n) for n in range(1, 24)),
]
STUDIES = {
    "finished": {"trials": [*TRIALS, MARKUP]},
    "running": {"trials": [*TRIALS, UNSCORED], "status": "exploring"},
    "interrupted": {"trials": [*TRIALS, UNSCORED], "status": "exploring"},
    "failed": {"status": "failed", "limits": {"latency_ms": 0.1}},
    "limited": {"limits": {"latency_ms": 2.6}},
    "large": {"trials": MANY_TRIALS, "test": EVALUATION | {"by_relation": RELATIONS}, "search.strategy": "random"},
}
ALL = "const all = selector => [...document.querySelectorAll(selector)], box = node => node.getBoundingClientRect();"
HIDDEN = """all('td, code, pre, p, dd').filter(node =>
    !node.checkVisibility() || box(node).right > innerWidth ||
    node.clientWidth && node.scrollWidth > node.clientWidth + 1
).map(node => node.innerText)"""
UNLABELLED_CELLS = """all('td:not(.title, .line, .bar)').filter(cell =>
    !cell.closest('table').tHead.checkVisibility() && getComputedStyle(cell, '::before').content.length < 5
).length"""
OUTSIDE_THEIR_CHART = """all('circle, text').filter(node => {
    const [own, chart] = [box(node), box(node.ownerSVGElement)];
    return own.left < chart.left - 1 || own.right > chart.right + 1 ||
        own.top < chart.top - 3 || own.bottom > chart.bottom
}).map(node => node.outerHTML)"""


@pytest.fixture(scope="module")
def tab():
    with chromium() as tab:
        yield tab


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    """By name, in a folder whose name a shell would take apart."""
    root = with_store(tmp_path_factory.mktemp("browser") / "ann's $studies")
    folders = {name: write_study(root / name, name=name, **settings) for name, settings in STUDIES.items()}
    with folders["running"].lock():
        yield folders


@pytest.fixture
def report(tab, studies, tmp_path):
    """Opens a study's report, with all its parts unfolded, and gives a way to query it."""

    def report(name, width=1280):
        (tmp_path / "report.html").write_text(render(studies[name]), encoding="utf-8")
        tab.resize(width)
        tab.open((tmp_path / "report.html").as_uri())
        tab.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
        return lambda expression: tab.evaluate(f"{{{ALL} {expression}}}")

    return report


def rows(query, section):
    """The cells' texts of each entry of a section's tables."""
    return query(f"all('#{section} tbody').map(row => [...row.querySelectorAll('td')].map(td => td.innerText.trim()))")


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("finished", ["MRR is 0.688", "popularity gets 0.062", "trial 2 beat the first config by 0.050"]),
        ("running", ["Trial 2 leads", "still running"]),
        ("interrupted", ["Trial 2 leads", "was interrupted"]),
        ("failed", ["There is no model.", "No config meets the limits."]),
        ("limited", ["The winner is trial 1", "latency, limit 2.6"]),
        ("large", ["The first config won", f"It does worst on the tails of {MARKUP} (MRR 0.033)"]),
    ],
)
def test_a_report_opens_with_its_verdict_and_hides_nothing_at_any_width(report, tab, name, said):
    query = report(name)
    opening = query("document.querySelector('section').innerText")
    assert [words for words in said if words not in opening] == []
    assert query("all('script, img, link, [src], [href]').length") == 0
    for width in (1280, 820, 390):
        tab.resize(width)
        assert query("document.documentElement.scrollWidth") == width
        assert (query(HIDDEN), query(UNLABELLED_CELLS), query(OUTSIDE_THEIR_CHART)) == ([], 0, [])


def test_the_reliability_plot_fits_a_phone(report, monkeypatch):
    chart = reliability_chart([Bin(0.004, 0.0, 0.0, 0.02, 300), Bin(0.95, 1.0, 0.7, 1.0, 20)])
    monkeypatch.setattr("autosub.results.report.page.probabilities", lambda *given: Probabilities(["So."], chart))
    query = report("finished", width=390)
    assert (query("all('#probabilities circle').length"), query("document.documentElement.scrollWidth")) == (2, 390)
    assert (query(HIDDEN), query(OUTSIDE_THEIR_CHART)) == ([], [])


def test_a_trial_has_the_same_figures_in_every_table_and_chart(report, studies):
    query = report("finished")
    board = {row[0]: row[1:8] for row in rows(query, "leaderboard")}
    assert board["trial 2"] == ["winner", "+0.050", "0.700", "2.5", "40", "864", "90.0%"]
    assert [row[0] for row in rows(query, "front")] == ["trial 2", "trial 1", "trial 0", "trial 5"]
    assert all(row[1:8] == board[row[0]] for row in rows(query, "front"))
    tips = {f"{name}: gain {row[1]}, MRR {row[2]}, {row[3]} ms, {row[4]} MB" for name, row in board.items()}
    assert set(query("all('circle').map(dot => dot.textContent)")) == tips
    texts = "kind => [...svg.querySelectorAll(kind)].map(node => node.textContent)"
    for dots, labels in query(f"all('svg').map(svg => ['circle', '.label'].map({texts}))"):
        assert sorted(re.match(r"trial (\d+)", tip)[1] for tip in dots) == sorted(labels)
    assert MARKUP in query("document.body.innerText")


def test_a_command_of_the_front_survives_a_click_a_copy_and_a_shell(report, tab, studies):
    query = report("limited")
    assert rows(query, "front")[0][:2] == ["trial 2", "over a limit"]
    place = "const code = all('#front .command').at(-1); code.scrollIntoView(); [box(code).x + 9, box(code).y + 5]"
    x, y = query(place)
    for event in ("mousePressed", "mouseReleased"):
        tab.call("Input.dispatchMouseEvent", type=event, x=x, y=y, button="left", clickCount=1)
    copied = query("getSelection().toString()")
    words = subprocess.run(["sh", "-c", f"printf '%s\\n' {copied}"], capture_output=True, text=True).stdout.splitlines()
    assert words == shlex.split(copied) == ["autosub", "export", str(studies["limited"].path), "--trial", "5"]


def test_a_large_study_shows_every_relation_and_trial_and_explains_its_terms(report):
    query = report("large")
    shown = rows(query, "relations")
    assert len(shown) == len(RELATIONS) and len(rows(query, "leaderboard")) == len(MANY_TRIALS)
    assert shown[-2][:7] == [MARKUP, "tail", "100", "0.033", "0.017 to 0.517", "0.010", "75.0%"]
    assert ["layers", "2", "3"] in [row[:3] for row in rows(query, "importance")]
    explained = set(query("all('#terms dt').map(term => term.innerText)"))
    assert explained >= {"MRR", "gain", "coverage", "incumbent", "race", "popularity", "r_V", "fanout", "layers", "lr"}


TABLE = """{
    const cells = [...document.querySelectorAll('.ag-row .ag-cell')], rows = [];
    for (const cell of cells.filter(cell => cell.getBoundingClientRect().right <= innerWidth)) {
        const row = rows[cell.closest('.ag-row').getAttribute('row-index')] ??= {};
        row[cell.getAttribute('col-id').replace(/.*\\.`|`/g, '')] = cell.innerText.split('\\n').at(-1);
    }
    rows.length > 5 && rows.every(row => row['Run Name'] && row.gain) && rows
}"""


def by_name(table):
    return {row["Run Name"].split(":")[0]: row for row in table}


def test_the_dashboard_shows_the_winner_and_keeps_its_columns(tab, studies):
    def visit(address):
        tab.resize(1280, 900)
        tab.open(address)
        first = tab.wait_for(TABLE)
        assert first[0]["Run Name"] == "winner: trial 2"
        figures = [first[0][key] for key in ("gain", "valid_mrr", "test_mrr", "coverage", "latency_ms")]
        assert figures == ["0.05", "0.7", "0.6875", "0.9", "2.5"] and by_name(first)["trial 2"]["valid_mrr"] == "0.7"
        shown = f"(table => table && table[0].test_mrr && table[0].coverage)(eval({TABLE!r}))"
        tab.reload()
        tab.wait_for(shown)
        tab.evaluate("[...document.querySelectorAll('a')].find(link => link.innerText.startsWith('winner')).click()")
        tab.wait_for("document.body.innerText.includes('tested once')")
        tab.evaluate("history.back()")
        tab.wait_for(shown)
        check_other_states(address.partition("/#")[0])
        raise KeyboardInterrupt

    def check_other_states(site):
        """One server shows them all, each by the address that a team's server would get."""
        tab.resize(1920, 1200)
        with caught_up(studies["running"]) as writer:
            writer.write(studies["running"].read(), is_live=True)  # as its search would
        for name, run, column, value in [
            ("running", "running", "state", "exploring"),
            ("interrupted", "trial 6", "state", "interrupted"),
            ("failed", "failed", "state", "failed"),
            ("limited", "trial 2", "within_limits", "False"),
            ("large", "winner", "test_mrr", "0.6875"),
        ]:
            tab.open(dashboard._prepare(studies[name], pytest.fail).shared_address(site))
            assert by_name(tab.wait_for(TABLE))[run][column] == value

    with pytest.raises(KeyboardInterrupt):
        autosub.ui(studies["finished"].path, port=0, ready=visit)
