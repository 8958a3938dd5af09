"""Which scorers a model keeps, and that their figures are honest."""

import json

import numpy as np
import pandas as pd
import pytest
import torch

import autosub
from autosub.config.reading import read_config
from autosub.errors import InputError
from autosub.scorers.registry import SCORERS
from autosub.tasks.intervals import Scores
from autosub.tasks.link import combining
from autosub.tasks.link.scorer_selection import is_better
from autosub.tasks.registry import load_task
from autosub.tasks.saved import open_model
from autosub.tasks.scorer_budget import ScorerBudget
from tests.graphs import write_folder
from tests.scorers.worlds import config_of, made_up_words, train, write_world
from tests.studies import SPACE, in_process


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    return write_world(tmp_path_factory.mktemp("world"))


def kept(made):
    return [each.name for each in made.runs[0].scorers if not each.dropped]


def test_auto_keeps_texts_that_tell_and_drops_shuffled_ones(world, tmp_path):
    made = train(world, tmp_path / "sound", "auto")
    assert "words" in kept(made)
    assert json.loads((made.model_path / "model.json").read_text())["config"]["scorers"] == kept(made)
    shuffled = train(write_world(tmp_path, shuffle=True), tmp_path / "shuffled", "auto")
    assert not {"words", "vectors"} & set(kept(shuffled))


def test_the_triples_as_read_have_their_labels(world):
    labels = pd.read_csv(world / "table.csv", index_col="id")["label"]
    first = load_task(read_config(config_of(world, []))).as_read()[0]
    assert f"'thing0' ({labels['thing0']!r})" in first and f"'maker0' ({labels['maker0']!r})" in first


@pytest.mark.parametrize(
    ("leads", "entities", "expected"),
    [
        ([2.0] * 50 + [0, -0.01], [0] * 50 + [1, 2], False),  # one entity gains, however many queries it has
        ([0.0] * 50 + [0.1] * 50, [0] * 50 + list(range(1, 51)), True),  # a hub that gains nothing hides no gain
        ([0.1, -0.1] * 50, range(100), False),
    ],
)
def test_a_scorer_must_help_more_than_one_entity(leads, entities, expected):
    scores = Scores(np.array(leads), np.array(entities), np.arange(len(leads)))
    assert is_better(scores, scores._replace(value=0 * scores.value)) == expected


def test_a_scorer_that_breaks_a_limit_is_left_out(world, tmp_path):
    made = autosub.train(config_of(world, "auto") | {"limits": {"latency_ms": 1e-3}}, tmp_path / "model", device="cpu")
    assert {each.dropped for each in made.runs[0].scorers} == {"over the latency limit"}
    assert not (made.model_path / "scorers.safetensors").exists()


def test_auto_tries_no_scorer_once_its_time_is_up(world):
    config = read_config(config_of(world, "auto"))
    learner = load_task(config).learner(config, torch.device("cpu"))
    reports = learner.train_scorers(ScorerBudget(sample=16, most_seconds=0), threads=1)
    assert {each.dropped for each in reports} == {"no time was left"} and learner.ensemble is None


def test_random_triples_with_random_texts_score_at_chance(encoder, tmp_path):
    random, count = np.random.default_rng(0), 300
    triples = [(f"e{h}", f"r{r}", f"e{t}") for h, r, t in random.integers(0, [count, 3, count], (2400, 3))]
    write_folder(tmp_path / "graph", {"train": triples[:1600], "valid": triples[1600:2000], "test": triples[2000:]})
    ids, words = [f"e{i}" for i in range(count)], made_up_words(100, random)
    labels = [" ".join(random.choice(words, 4)) for _ in ids]
    pd.DataFrame({"id": ids, "label": labels}).to_csv(tmp_path / "table.csv", index=False)
    pd.DataFrame({"id": ids, "v": list(random.normal(size=(count, 8)))}).to_parquet(tmp_path / "vectors.parquet")
    made = train(tmp_path, tmp_path / "model", list(SCORERS), encoder=encoder)
    chance = np.mean(1 / np.arange(1, count + 1))
    assert made.metrics["valid_mrr"] == pytest.approx(chance, abs=0.01)
    assert autosub.evaluate(made.model_path, device="cpu").mrr == pytest.approx(chance, abs=0.01)


def test_another_test_file_changes_no_validation_figure(world, encoder, tmp_path):
    one = train(world, tmp_path / "one", list(SCORERS), encoder=encoder)
    other = train(write_world(tmp_path, test_rows=slice(7)), tmp_path / "other", list(SCORERS), encoder=encoder)
    assert one.runs[0].valid.mrr == other.runs[0].valid.mrr


def test_no_validation_fact_is_judged_by_a_combiner_that_saw_it(world, tmp_path, monkeypatch):
    learner = open_model(train(world, tmp_path / "model", ["words"]).model_path, None, torch.device("cpu"))
    before, fitted_before = learner.rank("valid", slice(None), 1), learner.ensemble.combiners
    held = learner.task.held_out("valid", None, 360)
    is_spoilt = held.row % combining.FOLDS == 0
    spoilt = held._replace(answer=np.where(is_spoilt, held.head, held.answer))
    with monkeypatch.context() as patch:
        patch.setattr(learner.task, "held_out", lambda *bounds: spoilt)
        learner.combine_scorers(360, 1)
    after = learner.rank("valid", slice(None), 1)
    assert np.array_equal(before.rank[is_spoilt], after.rank[is_spoilt])
    refitted = zip(fitted_before, learner.ensemble.combiners, strict=True)
    is_changed = [not torch.equal(old.weights["slope"], new.weights["slope"]) for old, new in refitted]
    assert is_changed == [False] + [True] * (combining.FOLDS - 1)


@pytest.mark.parametrize(
    ("scorer", "cause"),
    [("words", "names_as_text"), ("vectors", "entities.vectors"), ("tests.plugins:NotFinite", "finite figures")],
)
def test_a_scorer_that_cannot_work_is_refused_before_training(family, tmp_path, scorer, cause):
    with pytest.raises(InputError, match=cause):
        autosub.train({"data": str(family), "scorers": [scorer]}, tmp_path / "model", device="cpu")


def test_a_plugin_needs_trust_and_cannot_hide_in_the_scorers_file(world, tmp_path):
    model = train(world, tmp_path / "model", ["tests.plugins:SameInitial"]).model_path
    with pytest.raises(InputError, match="trust"):
        autosub.evaluate(model)
    learner = open_model(model, None, torch.device("cpu"), trust_code=True)
    learner.config = learner.config.model_copy(update={"scorers": ("words",)})
    with pytest.raises(InputError, match="does not name"):
        learner.evaluate("valid")


def test_exported_vectors_can_be_read_again(world, tmp_path):
    rows = autosub.vectors(train(world, tmp_path / "model", ["embedding"]).model_path, tmp_path / "own.csv")
    assert rows.shape == (310 + 45, 129) and {"thing0", "maker0"} <= set(rows["id"])
    again = train(world, tmp_path / "again", ["vectors"], vectors=str(tmp_path / "own.csv"))
    with pytest.raises(InputError, match="no embedding"):
        autosub.vectors(again.model_path)


def test_a_search_keeps_its_scorers_and_says_what_they_add(world, tmp_path):
    space = config_of(world, "auto") | {"predictor": {"layers": [1, 2], "dim": 16}, "search": {"trials": 2}}
    with in_process():
        summary = autosub.search(space, studies=tmp_path, device="cpu")
    verdict = summary.verdict
    assert verdict.interval[0] > 0.3 and "words" in verdict.text
    assert verdict.baselines["words"] > 0.4 > max(verdict.baselines[name] for name in ("predictor", "paths"))
    assert autosub.evaluate(summary.model_path, device="cpu").mrr == pytest.approx(summary.test["mrr"])
    assert "words" in autosub.export(summary.path).configs[0].config["scorers"]


def test_a_search_needs_no_test_split(family, tmp_path):
    space = SPACE | {"data": str(family / "train.txt"), "split": {"test": 0}, "search": {"trials": 1}}
    with in_process():
        summary = autosub.search(space, studies=tmp_path, device="cpu")
    assert summary.status == "finished" and summary.test is None
    assert "no test split" in summary.verdict.text and "no test split" in (summary.path / "report.html").read_text()
