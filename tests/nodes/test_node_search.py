"""A real study of the shipped space, and everything that reads one."""

import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import autosub
from autosub.cli.main import app
from autosub.errors import InputError
from tests.nodes.planted import NODES, planted, saved
from tests.studies import in_process

NAMES = np.array([f"paper {number}" for number in range(NODES)])
GRAPH = planted() | {"names": NAMES}
GRAPH["y"] = np.array(["ai", "bio", "chem"])[GRAPH["y"]]
SHORT = {"budget": None, "search.trials": 8, "search.predictors": 1, "training.queries": 6400, "predictor.dim": 16}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    with in_process():
        return autosub.search("node", data=GRAPH, studies=tmp_path_factory.mktemp("s"), workers=1, overrides=SHORT)


def printed(*words):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def test_every_trial_reports_its_own_layers(study):
    assert len(study.trials) == 8 and {trial.predictor["layers"] for trial in study.trials} == {2, 3}
    for trial in study.trials:
        layers = trial.predictor["layers"]
        assert {"valid_micro_f1", "iterations_per_second", "peak_memory_mb", "latency_ms"} < {*trial.metrics}
        assert {key for key in trial.metrics if key.startswith("edges_")} == {f"edges_{n}" for n in range(layers)}
    assert study.test["micro_f1"] > 0.85
    assert autosub.evaluate(study.model_path).micro_f1 == study.test["micro_f1"]


def test_a_small_outer_space_is_explored(study):
    assert len({trial.sampler_id for trial in study.trials}) >= 7  # on so small a graph, some samplers are twins


def test_the_exported_config_rebuilds_the_winner(study, tmp_path):
    printed("export", study.path, "-o", tmp_path / "best.yaml")
    autosub.train(tmp_path / "best.yaml", tmp_path / "again")
    first, again = (autosub.load(model).predict(range(20)) for model in (study.model_path, tmp_path / "again"))
    pd.testing.assert_frame_equal(first, again)


def test_predictions_agree_with_the_evaluation(study):
    table = autosub.load(study.model_path).predict(GRAPH["test_idx"])
    best = table[table["rank"] == 1]
    assert best["node"].tolist() == NAMES[GRAPH["test_idx"]].tolist()
    assert (best["label"] == GRAPH["y"][GRAPH["test_idx"]]).mean() == best["known"].mean() == study.test["micro_f1"]
    assert np.allclose(table.groupby("query")["score"].sum(), 1) and table["predicted"].equals(table["rank"] == 1)


def test_nodes_are_asked_for_in_several_ways(study, tmp_path):
    (tmp_path / "nodes.txt").write_text("\ufeffpaper 7\r\n\r\n3\r\n7\r\n", encoding="utf-8")
    words, model = ["predict", study.model_path, "--top", 2], autosub.load(study.model_path)
    results = json.loads(printed(*words, "--node", "paper 7", "--node", 3, "--node", 7, "--json"))
    assert [result["node"] for result in results] == ["paper 7", "paper 3", "paper 7"]
    assert results == json.loads(printed(*words, "--queries", tmp_path / "nodes.txt", "--json"))
    assert f"1  {results[0]['answers'][0]['label']}" in printed(*words, "--node", 7)
    assert model.predict(queries=pd.DataFrame({"node": [7]})).equals(model.predict("paper 7"))
    wrong = [({"nodes": ["papr 7"]}, "Did you mean 'paper 7'"), ({"head": "a"}, "takes no head"), ({}, "Give either")]
    for asked, message in wrong:
        with pytest.raises(InputError, match=message):
            autosub.predict(study.model_path, **asked)


def test_a_new_graph_needs_no_labels(study, tmp_path):
    other = planted(seed=1)
    path = saved(tmp_path / "new.npz", {key: other[key] for key in ("x", "edge_index")})
    model = autosub.load(study.model_path, data=path)
    best = model.predict(range(NODES), top=1)
    assert (best["label"] == GRAPH["y"]).mean() > 0.8 and not best["known"].any()
    with pytest.raises(InputError, match="ids run from 0 to 239"):
        model.predict(NODES)
    with pytest.raises(InputError, match=r"new\.npz: .*test split"):
        autosub.evaluate(study.model_path, data=path)


def test_the_other_commands_read_a_node_study(study, tmp_path):
    assert "valid_micro_f1" in printed("show", study.path)
    assert json.loads(printed("evaluate", study.model_path, "--json"))["micro_f1"] == study.test["micro_f1"]
    printed("report", study.path, "-o", tmp_path / "report.html")
    assert "micro-F1" in (tmp_path / "report.html").read_text(encoding="utf-8")
    report = json.loads(printed("inspect", saved(tmp_path / "g.npz", GRAPH), "--json"))
    assert [report[key] for key in ("nodes", "classes", "train", "valid", "test")] == [NODES, 3, 90, 70, 80]
