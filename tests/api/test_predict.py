import json
import shutil
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import autosub
from autosub.cli.main import main
from autosub.sampling.subgraph.edges import Edges
from autosub.sampling.subgraph.queries import make_queries
from autosub.tasks.link.explaining import Explainer
from autosub.tasks.link.learner import LinkLearner
from autosub.tasks.link.task import LinkTask
from autosub.tasks.names import Names
from autosub.tasks.saved import open_model
from tests.data.triples import from_triples
from tests.graphs import family_triples, write_family

TRIPLES = family_triples()
ENTITIES = sorted({name for head, _, tail in TRIPLES for name in (head, tail)})
RELATIONS = sorted({relation for _, relation, _ in TRIPLES})
NEWCOMERS = [("Zoë", "parent", "007"), ("007", "parent", "NA"), ("Al, Jr", "parent", "007"), ("NA", "owns", "cat")]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A model that was moved away from its data, which is gone."""
    root = tmp_path_factory.mktemp("predict")
    predictor = {
        "layers": 3,
        "features": False,
    }  # features alone would tell a grandparent, and leave no path to explain
    config = {"sampler": {"r_V": 0.06}, "predictor": predictor, "training": {"queries": 3000}}
    autosub.train(config, root / "work" / "model", data=write_family(root / "work" / "family"), device="cpu")
    shutil.copytree(root / "work" / "model", root / "copy")
    shutil.rmtree(root / "work")
    return root / "copy"


@pytest.fixture(scope="module")
def model(folder):
    return autosub.load(folder, device="cpu")


def learner_over(folder, train, test=()):
    """The saved weights and sizes, on a graph that is built straight from names."""
    saved = open_model(folder, None, torch.device("cpu"))
    learner = LinkLearner(LinkTask(from_triples(train, [], test)), saved.config, saved.device, saved.sizes)
    learner.model = saved.model
    return learner


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as stopped:
        main(["predict", *map(str, arguments), "--device", "cpu"])
    return stopped.value.code, *capsys.readouterr()


def test_a_copied_model_predicts_with_an_empty_cache(folder, model, tmp_path, monkeypatch):
    monkeypatch.setenv("AUTOSUB_CACHE", str(tmp_path))
    asked = {"head": "child3.0.0", "relation": "grandparent", "include_known": True}
    pd.testing.assert_frame_equal(autosub.load(folder, device="cpu").predict(**asked), model.predict(**asked))
    assert any(tmp_path.iterdir())


@settings(max_examples=25)
@given(st.sampled_from(ENTITIES), st.sampled_from(RELATIONS), st.booleans(), st.booleans(), st.integers(1, 500))
def test_rankings_agree_with_brute_force(folder, model, entity, relation, for_heads, include_known, top):
    facts = [(tail, r, head) for head, r, tail in TRIPLES] if for_heads else TRIPLES
    known = {answer for start, r, answer in facts if (start, r) == (entity, relation)}
    count = Counter(answer for _, r, answer in facts if r == relation)
    degree = Counter(name for head, _, tail in TRIPLES for name in (head, tail))
    learner = learner_over(folder, TRIPLES)
    query = [ENTITIES.index(entity)], [2 * RELATIONS.index(relation) + for_heads]
    scored = learner.predict(make_queries(learner.dataset.graph, *query)).scored
    inside = {ENTITIES[node]: float(score) for node, score in zip(scored.entity, scored.score, strict=True)}
    standing = {name: (1, inside[name]) if name in inside else (0, count[name], degree[name]) for name in ENTITIES}
    rivals = [name for name in ENTITIES if include_known or name not in known]

    end = {"tail" if for_heads else "head": entity}
    (result,) = model.answer(relation=relation, top=top, include_known=include_known, probabilities=False, **end)
    names, scores = [a.entity for a in result.answers], [a.score for a in result.answers]
    expected = sorted((standing[name] for name in rivals), reverse=True)[:top]
    assert np.concatenate([standing[name] for name in names]) == pytest.approx(np.concatenate(expected), abs=1e-4)
    assert result.candidates == len(rivals) and len(set(names)) == len(names) and set(names) <= set(rivals)
    assert np.isfinite(scores).all() and scores == sorted(scores, reverse=True)
    flags = [(rank, name in inside, name in known) for rank, name in enumerate(names, 1)]
    assert [(a.rank, a.in_subgraph, a.known) for a in result.answers] == flags


def test_a_triple_has_the_rank_that_the_list_gives_it(model):
    (listed,) = model.answer("child5.1.0", "sibling", top=1000, probabilities=False)
    for answer in listed.answers[:30] + listed.answers[30::40]:
        (result,) = model.answer("child5.1.0", "sibling", answer.entity, probabilities=False)
        assert result.answers == [answer]
        assert result.tied == sum(other.score == answer.score for other in listed.answers) - 1


@pytest.mark.parametrize("triple", [("child2.0.1", "grandparent", "elder2"), ("child2.0.0", "parent", "parent2.0")])
def test_a_known_triple_ranks_as_evaluation_would_rank_it_held_out(folder, model, triple):
    learner = learner_over(folder, [other for other in TRIPLES if other != triple], [triple])
    ranked = learner.rank("test", slice(None), 1)
    (result,) = model.answer(*triple)
    (answer,) = result.answers
    assert answer.known and abs(answer.rank - ranked.rank[ranked.relation % 2 == 0][0]) <= result.tied / 2


def test_a_tiny_newer_graph_is_used_whole(folder):
    newer = autosub.load(folder, data=NEWCOMERS, device="cpu")
    for child in ("Zoë", "Al, Jr"):
        table = newer.predict(head=child, relation="grandparent")
        assert table.entity[0] == table["tail"][0] == "NA" and len(table) == 5
    assert set(newer.predict(tail="007", relation="parent", include_known=True).query("known").entity) == {
        "Zoë",
        "Al, Jr",
    }
    with pytest.raises(autosub.InputError, match="'owns' is no relation that the model knows"):
        newer.predict(head="NA", relation="owns")


def test_a_larger_graph_keeps_the_stored_sizes_and_all_its_splits(folder, tmp_path):
    newer = autosub.load(folder, data=write_family(tmp_path, 120), device="cpu")
    facts = [triple for triple in family_triples(120) if triple[1] == "grandparent"]
    assert newer.predict(queries=facts, probabilities=False).known.all()
    stored = json.loads((folder / "sizes.json").read_text())["entities"][0]
    assert (
        newer.predict("elder1", "knows", top=1000, include_known=True, probabilities=False).in_subgraph.sum() == stored
    )


def test_types_and_candidates_restrict_the_answers(folder, model, tmp_path):
    typed = pd.DataFrame(TRIPLES[:40], columns=["head", "relation", "tail"])
    typed = typed.assign(head_type=typed["head"].str[:5], tail_type=typed["tail"].str[:5])
    newer = autosub.load(folder, data=typed, device="cpu")
    everyone = newer.predict("child:child0.0.0", "sibling", top=100, type="any").entity
    elders = newer.predict("child:child0.0.0", "sibling", top=100, type="elder").entity
    assert list(elders) == [name for name in everyone if name.startswith("elder:")] != []
    asked = pd.DataFrame({"head": ["child0.0.0"], "head_type": ["child"], "relation": ["sibling"]})
    assert list(newer.predict(queries=asked, top=100, type="any").entity) == list(everyone)
    with pytest.raises(autosub.InputError, match="Did you mean 'elder:elder0'"):
        newer.predict("elder0", "knows")

    (tmp_path / "names.txt").write_bytes(b"\xef\xbb\xbfelder40\r\n\r\n elder3 \r\nparent3.0\r\n")
    for candidates in (tmp_path / "names.txt", ["elder40", "elder3", "parent3.0"]):
        table = model.predict("child3.0.0", "parent", candidates=candidates)
        assert list(zip(table.entity, table["rank"], strict=True)) == [("elder3", 1), ("elder40", 2)]
    assert model.predict("child3.0.0", "parent", candidates=["parent3.0"]).empty


def test_queries_come_as_files_tables_or_rows(model, tmp_path):
    rows = [("child1.0.0", "sibling", None), (None, "parent", "elder2"), ("elder1", "knows", "elder2")] * 50
    alone = [model.predict(*row).drop(columns="query") for row in rows[:3]]
    expected = pd.concat(alone * 50, ignore_index=True)
    text = "".join("\t".join(name or "?" for name in row) + "\n" for row in rows)
    (tmp_path / "a.tsv").write_text(text)
    (tmp_path / "b.csv").write_text("\ufeffHead,Relation,Tail\n\n" + text.replace("\t", " , "), newline="\r\n")
    for queries in (rows, pd.DataFrame(rows, columns=["head", "relation", "tail"]), *tmp_path.iterdir()):
        pd.testing.assert_frame_equal(model.predict(queries=queries).drop(columns="query"), expected, atol=1e-4)


def test_explanations_are_real_paths_that_matter_more_than_other_edges(folder, model):
    learner, generator, falls = learner_over(folder, TRIPLES), np.random.default_rng(0), []
    for family in range(8):
        (result,) = model.answer(f"parent{family}.0", "grandparent", top=1, explain=True)
        (answer,), used = result.answers, set()
        for path in answer.paths:
            at = result.head
            for step in path.steps:
                start, end = (step.head, step.tail) if step.forwards else (step.tail, step.head)
                assert start == at and (step.head, step.relation, step.tail) in TRIPLES
                at, used = end, used | {(step.head, step.relation, step.tail)}
            assert at == answer.entity
        asked = [ENTITIES.index(result.head)], [2 * RELATIONS.index("grandparent")]
        batch = learner.subgraphs(make_queries(learner.dataset.graph, *asked), learner.sizes)
        names = [ENTITIES[entity] for entity in batch.entity]
        edges = [
            (names[s], RELATIONS[r >> 1], names[t])[:: -1 if r & 1 else 1] for s, t, r in zip(*batch.edges, strict=True)
        ]
        near = [triple for triple in sorted(set(edges) - used) if {result.head, answer.entity} & set(triple)]
        others = [{near[i] for i in generator.permutation(len(near))[: len(used)]} for _ in range(5)]
        with torch.no_grad():
            gates = (torch.tensor([edge not in gone for edge in edges]).float() for gone in (used, *others))
            falls.append(
                [answer.score - learner.model(batch, gate=g)[names.index(answer.entity)].item() for g in gates]
            )
    assert all(own > max(0, *rest) for own, *rest in falls)


def test_paths_that_stand_in_for_each_other_are_still_shown():
    def best_of_two(batch, gate):
        return torch.maximum(gate[0] * gate[1], gate[2] * gate[3]).expand(4)

    best_of_two.backend, best_of_two.settings = SimpleNamespace(tensor=torch.tensor), SimpleNamespace(layers=2)
    edges = Edges(*np.array([[0, 1, 0, 2], [1, 3, 2, 3], [0, 0, 0, 0]], np.int32))
    explainer = Explainer(best_of_two, SimpleNamespace(edges=edges, entity=range(4), head=[0]))
    assert sorted(explainer.paths(3)) == [(0, [0, 1]), (0, [2, 3])]


def test_a_masked_max_model_explains_and_ties_those_outside(family, tmp_path):
    predictor = {"layers": 2, "aggregation": "max", "features": False, "mask_unreached": True, "outside": "tied"}
    autosub.train({"predictor": predictor, "training": {"queries": 2000}}, tmp_path / "max", data=family, device="cpu")
    diamond = [(a, "parent", b) for parent in ("mum", "dad") for a, b in (("kid", parent), (parent, "gran"))]
    model = autosub.load(tmp_path / "max", data=[*diamond, ("x", "knows", "y"), ("x", "knows", "z")], device="cpu")
    (result,) = model.answer("kid", "grandparent", "gran", explain=True)
    assert {path.steps[0].tail for path in result.answers[0].paths} == {"mum", "dad"}
    assert model.predict("kid", "grandparent").query("not in_subgraph").score.value_counts().tolist() == [3]


def test_the_command_prints_json_and_text(folder, capsys, tmp_path):
    code, out, _ = run(capsys, folder, "--tail", "elder1", "--relation", "grandparent", "--top", 3, "--json")
    (result,) = json.loads(out)
    assert code == 0 and [answer["rank"] for answer in result["answers"]] == [1, 2, 3]
    assert {"entity", "score", "in_subgraph", "known"} <= set(result["answers"][0])

    (tmp_path / "new.tsv").write_text("kid\tparent\tmum\nmum\tparent\t\x1b[2Jgran\n")
    code, out, _ = run(
        capsys, folder, "--head", "kid", "--relation", "grandparent", "--explain", "--data", tmp_path / "new.tsv"
    )
    assert code == 0 and "kid -parent-> mum -parent-> \\x1b[2Jgran" in out and "\x1b" not in out

    (tmp_path / "asked.tsv").write_text("elder1\tknows\t?\n\n?\tknows\teldre2\n")
    code, out, error = run(capsys, folder, "--queries", tmp_path / "asked.tsv")
    assert code == 0 and "asked.tsv, line 3: 'eldre2'" in error and "'elder2'" in error
    assert out.index("(elder1, knows, ?)") < out.index("(?, knows, eldre2)\nNo answers.")


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"relation": "knows"}, "needs a relation, and a head"),
        ({"head": "elder1"}, "needs a relation"),
        ({"head": "elder1", "relation": "know"}, "Did you mean 'knows'"),
        ({"head": "Elder1", "relation": "knows"}, "Did you mean 'elder1'"),
        ({"head": "", "relation": "knows"}, "Its names look like"),
        ({"head": "elder1", "relation": "knows", "top": 0}, "top is 0"),
        ({"head": "elder1", "relation": "knows", "type": "elder"}, "no entity types"),
        ({"head": "elder1", "relation": "knows", "candidates": []}, "hold no entity"),
        ({"head": "elder1", "queries": []}, "not both"),
        ({"queries": [("nobody", "knows", "?")]}, "Query 0: 'nobody' is no entity"),
        ({"head": "elder1", "relation": "knows", "candidates": ["eldre2"]}, "hold no entity. 'eldre2' is no entity"),
        ({"queries": [("?", "knows", "?")]}, "Query 0: A query needs"),
        ({"queries": ("elder1", "knows", "?")}, r"should be \(head, relation, tail\)"),
        ({"queries": "nowhere.tsv"}, "nowhere.tsv: No such file"),
    ],
)
def test_bad_questions_are_refused(model, asked, message):
    with pytest.raises(autosub.InputError, match=message):
        model.predict(**asked)


def test_the_nearest_name_is_found_among_many():
    names = Names([f"protein_{number * 7919 % 100_003}_kinase" for number in range(30_000)], "entity")
    with pytest.raises(autosub.InputError, match=r"Did you mean 'protein_79190_kinase'"):
        names.find("protien_79190_kinase")


def test_a_large_graph_s_first_probabilities_come_with_a_note(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("AUTOSUB_CACHE", str(tmp_path))
    monkeypatch.setattr("autosub.tasks.link.predicting.LARGE_GRAPH", 1)
    model, (head, relation, _) = autosub.load(folder, warn=(notes := []).append), TRIPLES[0]
    model.answer(head, relation, probabilities=False)
    assert notes == []
    model.answer(head, relation), model.answer(head, relation)
    autosub.predict(folder, head=head, relation=relation, warn=notes.append)
    assert len(notes) == 1 and "--no-probabilities" in notes[0]


def test_names_are_found_alike_before_and_after_their_index_is_built():
    names = Names(["b", "a"], "letter")
    assert [names.get(name) for name in "abc" * 5] == [1, 0, None] * 5
