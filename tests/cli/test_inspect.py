import pandas as pd
import pytest

import autosub
from tests.graphs import family_triples

TRIPLES = family_triples()
COLUMNS = {"columns.head": "who", "columns.relation": "how", "columns.tail": "whom"}
SET = [word for key, value in COLUMNS.items() for word in ("--set", f"{key}={value}")]


@pytest.fixture
def frame(tmp_path):
    frame = pd.DataFrame([*TRIPLES, TRIPLES[0]], columns=list(COLUMNS.values()))
    frame.to_csv(tmp_path / "graph.csv", index=False)
    return frame


def counts(report):
    return [report[key] for key in ("entities", "relations", "train", "valid", "test")]


def test_counts_and_notes(run, frame):
    report = run("inspect", "graph.csv", *SET, "--json").json
    assert counts(report)[:2] == [len({*frame.who, *frame.whom}), 4]
    assert sum(counts(report)[2:]) == len(TRIPLES)
    assert "Dropped 1 repeated" in report["notes"][0]
    assert "- Dropped 1 repeated" in run("inspect", "graph.csv", *SET).out


def test_a_dataframe_and_a_space_read_as_the_file_does(run, frame, tmp_path):
    (tmp_path / "space.yaml").write_text("data: graph.csv\ncolumns: {head: who, relation: how, tail: whom}")
    expected = autosub.inspect("graph.csv", overrides=COLUMNS)
    assert autosub.inspect(frame, overrides=COLUMNS) == autosub.inspect("space.yaml") == expected


def test_saved_splits_read_back_and_are_never_overwritten(run, frame, tmp_path):
    arguments = ["inspect", "graph.csv", *SET, "--set", "target_relations=[grandparent]", "--save-splits", "splits"]
    first = run(*arguments, "--json").json
    assert counts(run("inspect", "splits", "--json").json) == counts(first)
    assert set(pd.read_csv(tmp_path / "splits" / "test.tsv", sep="\t").relation) == {"grandparent"}
    assert run(*arguments).status == 2


def test_node_data_is_recognised(run):
    report = run("inspect", "wordnet-nodes", "--json").json
    assert f"{report['nodes']:,}" in run("inspect", "wordnet-nodes").out
    assert run("inspect", "wordnet-nodes", "--save-splits", "splits").status == 2


def test_columns_and_examples_are_shown(run, tmp_path):
    rows = [(head, tail, relation, 1) for head, relation, tail in TRIPLES]
    pd.DataFrame([("x", "y", "knows", 0), *rows]).to_csv(tmp_path / "graph.csv", index=False, header=False)
    arguments = ["inspect", "graph.csv", "--set", "columns={head: 1, relation: 3, tail: 2, truth: 4}"]
    report = run(*arguments, "--json").json
    assert report["columns"] == {"head": 1, "relation": 3, "tail": 2, "truth": 4}
    assert report["examples"] == [list(triple) for triple in TRIPLES[:3]]
    assert "relation from column 3" in report["notes"][-1]
    assert "elder0" not in " ".join(report["notes"])
    text = run(*arguments).out
    assert "relation from column 3" in text
    assert "head 'elder0', relation 'knows', tail 'elder1'" in text
    assert "Dropped 1 rows that are marked false" in text


def test_an_entity_table_labels_the_examples_and_is_counted(run, frame, tmp_path):
    head = TRIPLES[0][0]
    (tmp_path / "nodes.csv").write_text(f"id,name\n{head},Ada\nnobody,Nemo\n")
    out = run("inspect", "graph.csv", *SET, "--entities", "nodes.csv").out
    assert f"head {head!r} ('Ada')" in out
    assert "a row but no edge: 1" in out
