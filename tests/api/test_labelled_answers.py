"""Predicting with an entity table: labels, types, unknown names, reasons, and the MLflow model."""

import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import autosub
from autosub.cli.main import main
from autosub.tasks.link.ranking import Scored
from tests.graphs import family_triples, write_family

TRIPLES = family_triples()
LINKED = sorted({name for head, _, tail in TRIPLES for name in (head, tail)})
TYPES = {name: re.match("[a-z]+", name)[0] for name in LINKED} | {"hermit": "elder", "rex": "dog"}
LABELS = {name: f"The {name}" for name in TYPES} | {"elder7": "Smith", "child7.0.0": "Smith"}
QUICK = {"probabilities": False}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A model whose entity table is gone."""
    root = tmp_path_factory.mktemp("labelled")
    rows = [*((name, LABELS[name], TYPES[name]) for name in TYPES), ("grandparent", "has grandparent", None)]
    data = write_family(root / "work" / "family")
    pd.DataFrame(rows, columns=["id", "name", "kind"]).to_csv(root / "work" / "nodes.csv", index=False)
    config = {
        "sampler": {"r_V": 0.06, "analogy": 0.2},
        "predictor": {"layers": 2, "rules": True},
        "training": {"queries": 2000},
    }
    autosub.train(config, root / "model", data=data, entities=root / "work" / "nodes.csv", device="cpu")
    shutil.rmtree(root / "work")
    return root / "model"


@pytest.fixture
def told():
    return []


@pytest.fixture
def model(folder, told):
    return autosub.load(folder, device="cpu", warn=told.append)


def test_labels_and_types_stand_beside_the_ids(model):
    table = model.predict(tail="the ELDER3", relation="has grandparent", include_known=True, **QUICK)
    pd.testing.assert_frame_equal(table, model.predict(None, "grandparent", "elder3", include_known=True, **QUICK))
    assert set(table["tail"]) == {"elder3"} and set(table.relation_label) == {"has grandparent"}
    for role in ("head", "tail", "entity"):
        assert list(table[f"{role}_label"]) == [LABELS[name] for name in table[role]]
        assert list(table[f"{role}_type"]) == [TYPES[name] for name in table[role]]
    with pytest.raises(autosub.InputError, match=r"'child7.0.0' \(child\), 'elder7' \(elder\)"):
        model.predict("Smith", "knows")


def test_answers_have_a_type_that_the_graph_shows_at_that_end(model, told):
    everyone = list(model.predict("child3.0.0", "parent", top=1000, type="any", **QUICK).entity)
    assert sorted(everyone) == sorted(set(TYPES) - {"parent3.0"})
    for kind, kept in ((None, {"parent", "elder"}), ("dog", {"dog"})):
        table = model.predict("child3.0.0", "parent", top=1000, type=kind, **QUICK)
        assert list(table.entity) == [name for name in everyone if TYPES[name] in kept]
    assert not told

    [asked] = model.answer("elder3", "grandparent", **QUICK)
    assert told == asked.notes and "of type child. Did you mean it as the tail?" in told[0]


def test_an_entity_with_no_edge_can_be_asked_about_and_be_an_answer(folder, model):
    [asked] = model.answer("The hermit", "knows", top=100, explain=True)
    assert {answer.entity for answer in asked.answers} == {name for name in TYPES if TYPES[name] == "elder"}
    last = model.answer("elder1", "knows", top=100)[0].answers[-1]
    assert (last.entity, last.in_subgraph) == ("hermit", False) and 0 <= last.probability < 1


def test_a_table_can_be_added_and_follows_names_to_other_data(folder, told):
    data = [("kid", "parent", "parent3.0"), ("parent3.0", "parent", "elder3"), ("x", "knows", "y")]
    added = pd.DataFrame({"id": ["kid", "elder3"], "label": ["Kim", "Gran"]})
    model = autosub.load(folder, data=data, entities=added, device="cpu", warn=told.append)
    best = model.predict("Kim", "grandparent", **QUICK).iloc[0]
    assert (best["head"], best.entity, best.entity_label, best.entity_type) == ("kid", "elder3", "Gran", "elder")
    assert "no row in the entity table: 2 of 5" in told[-1]


def test_unknown_names_are_listed_and_the_rest_is_answered(model, told):
    queries = [("elder1", "knows", "?"), ("nobody", "knows", "?"), ("Smith", "knows", "?"), ("?", "knows", "elder9")]
    options = {"candidates": ["elder4", "ghost", "The elder5", "Smith", "ghost"], **QUICK}
    results = model.answer(queries=queries, **options)
    assert [sorted(answer.entity for answer in each.answers) for each in results] == [
        ["elder4", "elder5"], [], [], ["elder4", "elder5"]
    ]  # fmt: skip
    assert results[1].head == "nobody" and "label of 2 ids" in results[2].error
    assert "'ghost', 'Smith'" in told[0] and "2 of the 4 queries" in told[1]
    table = model.table(results)
    assert list(table["query"]) == [0, 0, 3, 3] and list(table.attrs["unknown_queries"]) == [1, 2]
    assert table.attrs["unknown_candidates"] == ["ghost", "Smith"]


def test_a_fact_has_one_probability_however_it_is_asked(model):
    triple = "child3.0.0", "grandparent", "elder4"
    ways = [
        model.predict(*triple),
        model.predict(*triple[:2], candidates=[triple[2]]),
        model.predict(None, *triple[1:], candidates=[triple[0]]),
        model.predict(triple[0], None, triple[2]).query("relation == 'grandparent'"),
    ]
    assert [table.probability.item() for table in ways] == pytest.approx([ways[0].probability.item()] * 4, rel=1e-3)
    assert all("held-out" in table.attrs["probability_meaning"] for table in ways)


def test_relations_between_two_entities_are_ranked(model, tmp_path):
    [every] = model.answer("child3.0.0", None, "elder3", include_known=True)
    assert (every.answers[0].relation, every.answers[0].known, every.candidates) == ("grandparent", True, 4)
    [missing] = model.answer(queries=pd.DataFrame({"head": ["child3.0.0"], "tail": ["elder3"]}))
    assert [answer.relation for answer in missing.answers] == [answer.relation for answer in every.answers[1:]]

    (tmp_path / "pairs.csv").write_text("head,tail\nchild3.0.0,elder3\n")
    assert model.answer(queries=tmp_path / "pairs.csv") == [missing]
    (tmp_path / "short.csv").write_text("child3.0.0,parent\nchild4.0.0,parent\n")
    with pytest.raises(autosub.InputError, match="three fields"):
        model.answer(queries=tmp_path / "short.csv")


def fitting(pattern, triples):
    """The labels of the entities that fit a pattern such as (The elder1, knows, ?)."""
    head, relation, tail = pattern.replace("has grandparent", "grandparent").split(", ")
    rows = [(LABELS[h], LABELS[t]) for h, r, t in triples if r == relation]
    return {h for h, t in rows if t == tail} if head == "?" else {t for h, t in rows if h == head}


@pytest.mark.parametrize("asked", [("child3.0.0", "grandparent", "elder3"), ("child3.0.0", "parent", None)])
def test_every_answer_has_reasons_that_the_graph_bears_out(model, asked):
    [result] = model.answer(*asked, top=30, explain=True, **QUICK)
    seen = [triple for triple in TRIPLES if triple != asked]
    for answer in result.answers:
        assert sum(reason.kind == "popularity" for reason in answer.reasons) == 1
        for reason in answer.reasons:
            first, last = (re.findall(r"\((.*?)\)", reason.text) or ["?, , "])[0], reason.text.rpartition("(")[2]
            if reason.kind == "popularity":
                assert int(reason.text.split()[0]) == len(fitting(first, seen) - {result.head_label})
            elif reason.kind == "rule":
                assert reason.text.partition(" fits ")[0] in fitting(first, seen)
                both = fitting(first, seen) & fitting(last[:-1], seen) - {result.head_label}
                assert int(re.search(r"(\d+) of", reason.text)[1]) == len(both)
            elif reason.kind == "analogy":
                assert re.search(r"is like (.*?)(,| and)", reason.text)[1] in fitting(first, seen)
    kinds = {reason.kind for answer in result.answers for reason in answer.reasons}
    assert "rule" in kinds or "analogy" in kinds
    assert list(model.table([result]).reasons) == [list(map(str, answer.reasons)) for answer in result.answers]


def test_what_a_scorer_proposes_is_ranked_with_the_subgraph_and_explained(model, monkeypatch):
    predict, hermit = model.learner.predict, model.entities.find("hermit")

    def with_a_scorer(queries, explain=False):
        distribution = predict(queries)
        scored = Scored(
            *(np.append(column, new) for column, new in zip(distribution.scored, (0, hermit, 99), strict=True))
        )
        return replace(distribution, scored=scored, parts={"words": 7.0 * (scored.entity == hermit)})

    monkeypatch.setattr(model.learner, "predict", with_a_scorer)
    best = model.answer("elder1", "knows", explain=True, **QUICK)[0].answers[0]
    assert (best.entity, best.score, best.in_subgraph) == ("hermit", 99, False)
    assert str(best.reasons[0]) == "scorer (+7.00): words"


def test_the_command_shows_labels(folder, capsys):
    def run(*words):
        with pytest.raises(SystemExit) as stopped:
            main(["predict", str(folder), "--head", "The child3.0.0", *words, "--device", "cpu"])
        assert stopped.value.code == 0
        return capsys.readouterr().out

    out = run("--relation", "grandparent", "--include-known", "--explain", "--top", "1")
    assert "(The child3.0.0 [child3.0.0], has grandparent [grandparent], ?)" in out
    assert re.search(r"1  elder3 +The elder3", out) and "-> The elder3" in out and "of type elder" in out
    [result] = json.loads(run("--tail", "elder3", "--include-known", "--json"))
    assert result["relation"] is None and result["answers"][0]["relation"] == "grandparent"


def test_the_mlflow_model_takes_the_same_options(folder, model, tmp_path):
    from mlflow.pyfunc import load_model

    from autosub.results.pyfunc.saving import save_pyfunc

    save_pyfunc(folder, tmp_path / "logged")
    logged = load_model(str(tmp_path / "logged"))
    queries = pd.DataFrame(
        {"head": ["The elder1", "nobody", None], "relation": "knows", "tail": [None, None, "elder2"]}
    )
    params = {"type": "child", "candidates": ["child1.0.0", "ghost", "elder5"], "explain": True}
    with pytest.warns(UserWarning, match="ghost|nobody") as warned:
        answers = logged.predict(queries, params=params)
    pd.testing.assert_frame_equal(answers, model.predict(queries=queries, **params))
    assert list(answers["query"]) == [0, 2] and len(warned) == 2
    assert list(answers.columns) == logged.metadata.get_output_schema().input_names()

    assert len(logged.predict(pd.DataFrame({"head": ["elder1"], "relation": "knows", "tail": np.nan}))) == 10
    with pytest.raises(autosub.InputError, match="'7' is no entity"):
        logged.predict(pd.DataFrame({"head": [7], "relation": "knows"}))
