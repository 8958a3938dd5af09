import pandas as pd
import pytest
import yaml

from tests.api.test_update import CONFIG, LATER, write
from tests.graphs import family_triples

SHORT = ("--set", "training.queries=32")


@pytest.fixture
def config(tmp_path):
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump(CONFIG))
    return "mine.yaml"


def test_a_model_is_updated_and_evaluated_by_degree(run, config, family, tmp_path):
    run("train", "--config", config, "--data", family, "--out", "old", *SHORT, "--set", "target_direction=tail")
    ran = run("update", "old", "--add", write(tmp_path / "later.csv", LATER), "--out", "new")
    assert "Saved in new" in ran.out and f"Added {len(LATER)} triples" in ran.err
    shown = " ".join(run("evaluate", "new", "--by-degree", "-o", "ranks.parquet").out.split())
    assert "no known answer: 40," in shown and "answer's degree" in shown and "tails only" in shown
    assert pd.read_parquet(tmp_path / "ranks.parquet").asks.tolist() == ["tail"] * 40


def test_a_config_is_compared_with_a_tool(run, config, family, tmp_path):
    true = [(*triple, 1) for triple in family_triples()]
    false = [(head, relation, f"elder{other}", 0) for head, relation, _, _ in true for other in (0, 1)]
    pd.DataFrame(true + false, columns=["head", "relation", "tail", "score"]).to_csv(tmp_path / "oracle.csv")
    command = ("compare", config, "--data", family, "--seeds", "0,1", "--scores", "oracle.csv", *SHORT)
    mine, oracle = run(*command, "--json").json["configs"]
    assert (oracle["name"], oracle["mean"], oracle["deviation"], mine["name"]) == ("oracle", 1, None, "mine")
    ran = run(*command)
    assert f"{mine['mean']:.4f} ± {mine['deviation']:.4f}" in ran.out and "fewer than 10 rivals" in ran.err
