import json
import os
import re
import shutil
import subprocess
from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

import autosub
from autosub.config.reading import read_space
from autosub.results.report.chart import Axis
from autosub.results.report.edges import edges
from autosub.results.report.importance import importances
from autosub.results.report.page import render, save
from tests.studies import EVALUATION, TRIALS, write_study

MARKUP = "<img src=x onerror=alert(1)>&amp;"
PROBE = """<iframe src="report.html" width="400" onload="
const page = this.contentDocument, all = selector => [...page.querySelectorAll(selector)];
const box = node => node.getBoundingClientRect();
const inside = (a, b) => a.width > 0 &&
  a.left >= b.left && a.right <= b.right && a.top >= b.top && a.bottom <= b.bottom;
document.body.textContent = encodeURIComponent(JSON.stringify({
  text: page.body.innerText,
  charts: all('svg').length,
  dots: all('circle').map(dot => inside(box(dot), box(dot.ownerSVGElement))),
  foreign: all('script, img, link, [src], [href]').length,
  overflow: page.documentElement.scrollWidth > page.documentElement.clientWidth,
}))"></iframe>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_a_browser_draws_the_page_and_names_stay_text(tmp_path):
    store = (folder := write_study(tmp_path / "kg", [*TRIALS, MARKUP])).open()
    winner, row = store.study.record.winner, EVALUATION | {"relation": MARKUP, "asks": "tail"}
    store.update(notes=[MARKUP], winner=winner.model_copy(update={"test": winner.test | {"by_relation": [row]}}))
    save(render(folder), tmp_path / "report.html", force=False)
    (tmp_path / "probe.html").write_text(PROBE)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update "
    flags += "disable-sync allow-file-access-from-files dump-dom" + " no-sandbox" * (os.geteuid() == 0)
    command = ["chromium", *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path / 'profile'}"]
    dom = subprocess.run([*command, (tmp_path / "probe.html").as_uri()], capture_output=True, text=True, check=True)
    seen = json.loads(unquote(re.search("<body>(.*)</body>", dom.stdout, re.S)[1]))
    assert "Use trial 2" in seen["text"] and "0.688" in seen["text"] and seen["text"].count(MARKUP) == 3
    assert (seen["charts"], seen["foreign"], seen["overflow"], set(seen["dots"])) == (6, 0, False, {True})


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"status": "exploring"}, "Trial 2 leads"),
        ({"status": "exploring", "trials": []}, "no model to recommend"),
        ({"status": "failed", "limits": {"latency_ms": 0.1}}, "No config meets the limits."),
        ({"trials": [[(0.0, 1.0, 0)]]}, "too little to tell"),
    ],
)
def test_a_study_in_any_state_has_a_page(tmp_path, settings, said):
    assert said in render(write_study(tmp_path / "kg", **settings))


def test_plots_appear_where_their_data_does(tmp_path):
    store = (folder := write_study(tmp_path / "kg", objective="valid_micro_f1")).open()
    test = {"split": "test", "queries": 5, "protocol": "made up", "micro_f1": 0.875}
    store.update(winner=store.study.record.winner.model_copy(update={"test": test}))
    page = render(folder)
    assert "micro-F1 is 0.875" in page and page.count("<svg") == 5
    assert not re.search("MRR|overage|by relation", page)


def test_importance_finds_the_setting_that_decides(tmp_path):
    trials = [[(0.5 - 0.01 * number, 1.0, 10)] for number in range(16)]  # falls with lr; layers alternate
    predictors = importances(write_study(tmp_path / "kg", trials).read())[1]
    assert predictors.trials == 16 and predictors.shares["training.lr"] > 0.8


@pytest.mark.parametrize(
    ("key", "dimension", "value", "sides"),
    [
        ("training.lr", {"low": 1e-4, "high": 1e-1, "log": True}, 1.1e-4, ["lower"]),
        ("training.lr", {"low": 1e-4, "high": 1e-1, "log": True}, 1e-3, []),
        ("predictor.layers", [3, 4, 6], 6, ["upper"]),
        ("sampler.fanout", [5, 10, "all"], 10, []),
        ("sampler.r_V", {"low": 0.1, "high": 1.0}, 1.0, []),
    ],
)
def test_edges_are_those_that_could_be_moved(key, dimension, value, sides):
    assert [edge.side for edge in edges(read_space({}, {key: dimension}), {key: value})] == sides


@given(st.lists(st.floats(0, 1e9).map(lambda value: round(value, 6)), min_size=1, max_size=4), st.booleans())
def test_an_axis_holds_its_values_and_some_ticks(values, may_be_log):
    axis = Axis(values, 0, 100, may_be_log)
    assert len(axis.ticks()) >= 2 and all(0 <= axis(value) <= 100 for value in values + axis.ticks())


def test_only_a_report_is_overwritten(tmp_path):
    page, path = render(folder := write_study(tmp_path / "kg")), tmp_path / "notes.html"
    path.write_text("mine")
    with pytest.raises(autosub.InputError, match="--force"):
        autosub.report(folder.path, path)
    assert path.read_text() == "mine"
    save(page, path, force=True)
    save(page + "again", path, force=False)
    assert path.read_text(encoding="utf-8") == page + "again"
