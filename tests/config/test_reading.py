import pytest

from autosub.config.fields import parse_duration
from autosub.config.reading import parse_assignments, read_config, read_space, shipped_spaces
from autosub.config.space import Choice, Range

CLEAN = """\
budget: 1h30m
sampler:
  r_V: {low: 1e-3, high: 1, log: true}
  fanout: [5, all, 5]  # a repeat counts once
  per_relation: {value: {café: {tail: {r_V: 0.5}}}}
predictor:
  layers: {low: 2, high: 4}
  dim: [64]
  dropout: {low: 0.1, high: 0.1}
  norm: no
training:
  queries: 3e5
"""


def test_scalars_are_fixed_lists_are_choices_and_bounds_are_ranges(read):
    space = read(CLEAN)
    assert space.dimensions == {
        "sampler.r_V": Range(0.001, 1.0, True),
        "sampler.fanout": Choice((5, "all")),
        "predictor.layers": Range(2, 4),
    }
    base = space.base
    assert (base.name, base.budget, base.training.queries) == ("mine", 5400, 300_000)
    assert (base.predictor.dim, base.predictor.dropout, base.predictor.norm) == (64, 0.1, False)
    assert base.sampler.per_relation["café"]["tail"].r_V == 0.5


def test_a_range_is_whole_only_if_its_setting_is():
    dimensions = read_space({"sampler": {"prior": {"low": 0, "high": 1}, "fanout": {"low": 1, "high": 9}}}).dimensions
    assert [dimension.whole for dimension in dimensions.values()] == [False, True]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "  \n\n").replace("  ", "    "),
        f"---\n{CLEAN}...\n",
        f"name:\nlimits:\n{CLEAN}",
        CLEAN.replace("[5, all, 5]", "\n  - '5'\n  - \"all\""),
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(read, content):
    assert read(content) == read(CLEAN)


def test_names_stay_text(read):
    base = read("name: 007\ncolumns: {head: no, tail: 1.10}\ntarget_relations: [null, on, 1e3]").base
    assert (base.name, base.columns.head, base.columns.tail) == ("007", "no", "1.10")
    assert base.target_relations == ("null", "on", "1e3")


def test_data_is_relative_to_the_file_but_an_option_to_the_working_folder(read, tmp_path, monkeypatch):
    (tmp_path / "graph").mkdir()
    monkeypatch.chdir(tmp_path / "graph")
    assert read("data: graph").base.data == str(tmp_path / "graph")
    assert read("data: ~draft.csv").base.data == str(tmp_path / "~draft.csv")
    assert read("data: WN18RR").base.data == "WN18RR"
    assert read("data:", {"data": "a.csv"}).base.data == str(tmp_path / "graph" / "a.csv")
    assert read_config({"data": tmp_path}).data == str(tmp_path)


def test_overrides_fix_open_and_adjust(read):
    changes = ["predictor.layers=3", "predictor.dim=[16, 32]", "sampler.r_V.high=0.5", "columns.head=#id", "budget="]
    space = read(CLEAN, parse_assignments(changes))
    assert (space.base.predictor.layers, space.base.columns.head, space.base.budget) == (3, "#id", None)
    assert space.within(("predictor",)) == {"predictor.dim": Choice((16, 32))}
    assert space.dimensions["sampler.r_V"] == Range(0.001, 0.5, True)


def test_a_mapping_is_left_as_it_was():
    document = {"predictor": {"dim": 16}}
    assert read_config(document, {"predictor.dim": 32}).predictor.dim == 32
    assert document == {"predictor": {"dim": 16}}


@pytest.mark.parametrize("name", shipped_spaces())
def test_shipped_spaces_are_found_by_name_from_any_folder(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert read_space(name) == read_space(f"search_spaces/{name}.yaml") == read_space(shipped_spaces()[name])


@pytest.mark.parametrize(("text", "seconds"), [("90s", 90), ("1.5 Hours", 5400), ("2 min 5 sec", 125), ("1d", 86400)])
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


def test_null_may_be_a_choice_and_in_a_list_of_names_is_a_name(read):
    space = read("target_relations: [null]\ntraining:\n  queries: [null, 5000]\n")
    assert space.dimensions["training.queries"].values == (None, 5000) and space.base.target_relations == ("null",)


@pytest.mark.parametrize(
    ("task", "sampler", "key", "kept"),
    [
        ("link", {"heuristic": "mine:Ranker"}, "restart", True),
        ("link", {"heuristic": "bfs"}, "restart", False),
        ("node", {"method": "labor0"}, "estimator", True),
        ("node", {"method": "ns"}, "estimator", False),
    ],
)
def test_an_exported_config_holds_the_settings_that_have_an_effect(task, sampler, key, kept):
    assert (key in read_config({"task": task, "sampler": sampler}).document()["sampler"]) is kept
