import re
import shutil
from itertools import combinations
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import autosub
from autosub.config.reading import read_space
from autosub.results.report import glossary
from autosub.results.report.chart import Axis
from autosub.results.report.edges import edges
from autosub.results.report.labels import LETTER_WIDTH, LINE_HEIGHT, Box, Label, place
from autosub.results.report.page import render, save
from autosub.results.report.relations import worst
from autosub.tasks.facts.reliability import Bin, Reliability
from autosub.tuning.study.folder import StudyFolder
from tests.studies import UNSCORED, MadeUpTrial, relation_result, write_study

STORED = sorted((Path(__file__).parents[1] / "stored").iterdir())


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"status": "exploring", "trials": []}, "There is no model."),
        ({"status": "exploring", "trials": [UNSCORED]}, "There is no model."),
        ({"status": "exploring", "trials": [MadeUpTrial(None, [0.25])]}, "Trial 0 leads"),
        ({"status": "failed", "trials": ["Error: one"]}, "Error: one"),
        ({"trials": [MadeUpTrial(0.0, [0.0], 1.0, 0)]}, "no other was scored"),
    ],
)
def test_a_study_with_next_to_nothing_has_a_page(tmp_path, settings, said):
    assert said in render(write_study(tmp_path / "kg", **settings))


@pytest.mark.parametrize("stored", STORED, ids=lambda path: path.name)
def test_a_stored_study_has_a_page(stored, tmp_path):
    folder = StudyFolder(shutil.copytree(stored, tmp_path / "study"))
    page, summary = render(folder), autosub.show(folder.path)
    assert f"--trial {summary.pareto.trials[0].id}</code>" in page
    for row in (summary.test or {}).get("by_relation", []):
        assert f"{row['popularity_mrr']:.3f}" in page


def test_only_the_command_calibrates_and_it_does_without_a_model(tmp_path):
    folder = write_study(tmp_path / "kg")
    assert "`autosub report` adds a reliability plot" in render(folder)
    assert "model is missing" in render(folder, may_calibrate=True)
    folder.model.mkdir()
    assert "no reliability plot" in render(folder, may_calibrate=True)
    assert "eliability" not in render(write_study(tmp_path / "unfinished", status="exploring"), may_calibrate=True)


@pytest.mark.parametrize(("count", "dots"), [(1, 0), (3, 3)])
def test_the_reliability_plot_has_a_dot_for_each_bin(real_study, monkeypatch, count, dots):
    bins = [Bin(share, share / 2, share / 4, share, 20) for share in (0.8, 0.2, 0.004)[:count]]
    monkeypatch.setattr("autosub.tasks.facts.reliability.reliability", lambda model: Reliability(bins, "It means so."))
    part = render(real_study, may_calibrate=True).partition('id="probabilities"')[2].partition("</section>")[0]
    assert "It means so." in part and part.count("<circle") == dots
    assert ("promised 0.800, observed 0.400" if dots else "too few facts") in part


def test_a_real_study_says_what_its_probabilities_mean(real_study):
    assert "as estimated on the model" in render(real_study, may_calibrate=True)


def test_a_page_on_nodes_says_nothing_of_links(tmp_path):
    test = {"queries": 5, "protocol": "made up", "micro_f1": 0.875}
    folder = write_study(tmp_path / "kg", objective="valid_micro_f1", test=test)
    store = folder.open()
    store.update(fitted=read_space({"task": "node"}, {}).document())
    page = render(folder)
    assert "micro-F1 is 0.875" in page and page.count("<svg") == 5
    assert not re.search("MRR|overage|by relation", page)


@pytest.mark.parametrize("name", ["kg", "node"])
def test_every_setting_of_a_shipped_space_is_explained_in_a_sentence(name):
    space = read_space(name, {})
    meanings = glossary.settings(space)
    assert meanings.keys() == space.dimensions.keys() and all(len(text.split()) > 2 for text in meanings.values())


def test_the_worst_relations_are_not_those_of_a_few_unlucky_queries():
    rows = [relation_result(str(number), number / 10) for number in range(8, 0, -1)]
    rare = relation_result("rare", 0.0, queries=2)
    assert [row["relation"] for row in worst([rare, *rows])] == ["1", "2", "3"]
    assert worst([rare, rows[0]]) == [rare] and worst(rows[:1]) == []


@given(st.lists(st.tuples(st.integers(10, 90), st.integers(10, 90)), min_size=1, max_size=15))
def test_labels_stay_apart_and_inside_the_chart(dots):
    labels = place([Label(str(7 * number), *dot) for number, dot in enumerate(dots)], Box(0, 0, 100, 100))
    for one, other in combinations(labels, 2):
        room = LETTER_WIDTH * len(one.text + other.text) / 2
        assert abs(one.x - other.x) >= room or abs(one.y - other.y) >= LINE_HEIGHT
    assert all(0 < label.x < 100 and 0 < label.y < 100 for label in labels) and (labels or len(dots) > 1)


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
