"""Other tools' files: their triples, and what they say of entities and relations."""

import gzip
import json

import networkx as nx
import pandas as pd
import pyarrow.parquet as pq
import pytest

from autosub.config.source import Source
from autosub.data.dataset import DESCRIBED_FILES, open_dataset
from autosub.data.loading.load import align, all_known
from autosub.data.loading.whole import load_whole
from autosub.data.splitting.split_files import write_splits
from autosub.errors import InputError
from tests.data.tables import NAMED_FORMS, UNNAMED_FORMS, advised, reader
from tests.data.triples import HEADER, as_text, load, named, random_triples, staged, write_folder

ROWS = random_triples(70, 14, 3)
PAIRS = {(head, "related_to", tail) for head, _, tail in ROWS}
NAMES = [f"e{n}" for n in range(14)]


def described(dataset, file=DESCRIBED_FILES[0]):
    """By id, the other cells of its row."""
    rows = pq.read_table(dataset.folder / file).to_pylist()
    return {row.pop("id"): tuple(row.values()) for row in rows}


@pytest.mark.parametrize("form", ["csv", "parquet", "frame"])
@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("source metaedge target", "{h} {r} {t}"),
        ("id node1 label node2", "{h}{r}{t} {h} {r} {t}"),
        ("id node1 relation node2 source", "{h}{r}{t} {h} {r} {t} WN"),
        (":START_ID since:int :END_ID :TYPE", "{h} 1999 {t} {r}"),
        ("a:START_ID(Folk) b:END_ID(Folk) :TYPE", "{h} {t} {r}"),
        ("head_id:token relation_id:token tail_id:token", "{h} {r} {t}"),
        ("relation display_relation x_index y_index", "{r} shown {h} {t}"),
    ],
)
def test_known_headers(tmp_path, form, header, cells):
    rows = [cells.format(h=h, r=r, t=t).split() for h, r, t in ROWS]
    assert named(reader(form, tmp_path, header.split(), rows)()) == set(ROWS)


@pytest.mark.parametrize(
    ("header", "kinds"),
    [
        ([":START_ID(Person)", ":END_ID(Film)"], ("Person", "Film")),
        (["user_id:token", "item_id:token"], ("user", "item")),
    ],
)
def test_ids_of_different_spaces_are_different_entities(tmp_path, header, kinds):
    dataset = reader("csv", tmp_path, header, [(h, t) for h, _, t in ROWS])()
    assert named(dataset) == {(f"{kinds[0]}:{h}", r, f"{kinds[1]}:{t}") for h, r, t in PAIRS}


def test_advice_on_a_flag_keeps_the_id_spaces(tmp_path):
    rows = [(h, t, r, ["true", "false"][at % 2]) for at, (h, r, t) in enumerate(ROWS)]
    read = reader("csv", tmp_path, [":START_ID(A)", ":END_ID(B)", ":TYPE", "paid:boolean"], rows)
    dataset = read(columns=advised(read, "may mark false rows")[-1])
    assert named(dataset) == {(f"A:{h}", r, f"B:{t}") for h, r, t in ROWS}


@pytest.mark.parametrize("form", NAMED_FORMS)
def test_primekg(tmp_path, form):
    header = ["relation", "display_relation"]
    header += [f"{end}_{field}" for end in "xy" for field in ("index", "id", "type", "name", "source")]
    rows = [(r, "shown", 7, h, "drug", f"Drug {h}", "DB", 8, t, "gene/protein", t.upper(), "NCBI") for h, r, t in ROWS]
    dataset = reader(form, tmp_path, header, rows)()
    assert named(dataset) == {(f"drug:{h}", r, f"gene/protein:{t}") for h, r, t in ROWS}
    assert described(dataset)["drug:e1"] == ("Drug e1", "drug", None)
    assert described(dataset)["gene/protein:e1"] == ("E1", "gene/protein", None)


def test_kgtk_literals_and_label_edges(tmp_path):
    literals = [
        ("e1", "label", "'Eins'@de"),
        ("e1", "label", r"'One\'s'@en"),
        ("e1", "description", r'"the \"first\""'),
        ("r0", "label", '"knows"'),
        ("e1", "born", "^1952-03-11T00:00:00Z/11"),
        ("e1", "height", "+1.96Q11573"),
        ("alone", "label", '"Alone"'),
    ]
    text = "".join("\t".join(row) + "\n" for row in [("node1", "label", "node2"), *ROWS, *literals])
    dataset = load(tmp_path / "claims.tsv", text)
    assert (named(dataset), dataset.report.literals) == (set(ROWS), len(literals))
    assert described(dataset) == {"e1": ("One's", None, 'the "first"'), "alone": ("Alone", None, None)}
    assert described(dataset, DESCRIBED_FILES[1]) == {"r0": ("knows",)}


def test_kgtk_label_columns(tmp_path):
    header = ("node1", "relation", "node2", "node1;label", "node2;label", "relation;label")
    rows = [(h, r, t, f"{h}!|other", f"'{t}!'@en", f'"{r}?"') for h, r, t in ROWS]
    dataset = load(tmp_path / "cskg.tsv", "".join("\t".join(row) + "\n" for row in [header, *rows]))
    assert described(dataset) == {name: (f"{name}!", None, None) for name in NAMES}
    assert described(dataset, DESCRIBED_FILES[1]) == {f"r{n}": (f"r{n}?",) for n in range(3)}


APOC_HEADER = ["_id", "_labels", "name", "title", "type", "description", "_start", "_end", "_type", "roles"]
APOC_ROWS = [
    ("e1", ":Person:Actor", "Ada", "", "x", "Two\nlines", "", "", "", ""),
    ("alone", ":Film", "", "Heat", "", "", "", "", "", ""),
    *(("", "", "", "", "", "", h, t, r, '["Neo"]') for h, r, t in ROWS),
]
APOC_NODES = {"e1": ("Ada", "Person", "Two\nlines"), "alone": ("Heat", "Film", None)}


@pytest.mark.parametrize("form", ["csv", "quoted", "parquet", "frame"])
def test_apoc_csv(tmp_path, form):
    dataset = reader(form, tmp_path, APOC_HEADER, APOC_ROWS)()
    assert (named(dataset), described(dataset)) == (set(ROWS), APOC_NODES)


def test_apoc_ids_that_became_floats(tmp_path):
    rows = [(1, ":A", "Zoe\u0308", "", "", ""), *(("", "", "", h[1:], t[1:], r) for h, r, t in ROWS)]
    (tmp_path / "all.csv").write_text(as_text([("_id", "_labels", "name", "_start", "_end", "_type"), *rows]))
    text = pd.read_csv(tmp_path / "all.csv").to_csv()
    dataset = load(tmp_path / "saved.csv", text)
    assert (named(dataset), described(dataset)) == (
        {(h[1:], r, t[1:]) for h, r, t in ROWS},
        {"1": ("Zo\xeb", "A", None)},
    )
    with pytest.raises(InputError, match=r"the id '1E\+00' has an exponent"):
        load(tmp_path / "saved.csv", text.replace(",1.0,", ",1E+00,"))


def test_apoc_json(tmp_path):
    lines = [
        {"type": "node", "id": "e1", "labels": ["Person"], "properties": {"name": "Ada", "description": "Two\nlines"}},
        {"type": "node", "id": "alone", "labels": ["Film"], "properties": {"title": "Heat"}},
        *({"id": 0, "type": "relationship", "label": r, "start": {"id": h}, "end": {"id": t}} for h, r, t in ROWS),
    ]
    dataset = load(tmp_path / "all.jsonl", "\n".join(map(json.dumps, lines)))
    assert (named(dataset), described(dataset)) == (set(ROWS), APOC_NODES)


def test_descriptions_survive_every_copy_and_leave_the_fingerprint_alone(tmp_path):
    dataset = load(tmp_path / "all.csv", as_text([APOC_HEADER, *APOC_ROWS]))
    assert dataset.fingerprint == load(tmp_path / "plain.csv", as_text(ROWS)).fingerprint
    dataset.save(tmp_path / "saved")
    write_splits(dataset, tmp_path / "splits")
    whole = load_whole(Source(data=str(tmp_path / "all.csv")))
    aligned = align(whole, load(tmp_path / "other.csv", as_text(ROWS[5:])))
    for copy in (open_dataset(tmp_path / "saved"), load(tmp_path / "splits"), whole, aligned, all_known(aligned)):
        assert described(copy) == APOC_NODES
    assert described(all_known(dataset)) == APOC_NODES
    renamed = load(tmp_path / "all.csv", as_text([APOC_HEADER, *APOC_ROWS]).replace("Ada", "Eve"))
    assert described(all_known(renamed))["e1"][0] == "Eve"


TURTLE = """@prefix : <urn:x/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:e1 a :Actor, :Person, <http://www.w3.org/2002/07/owl#Thing> ; rdfs:label "Eins"@de, "One"@en-GB .
:e1 rdfs:comment "First" .
:e2 a :Person ; :r0 [ :r1 :e3 ], ( :e4 :e5 ) .
:Person rdfs:label "human" . :r0 rdfs:label "knows" . :alone rdfs:label "Seul"@fr .
""" + "".join(f":{h} :{r} :{t} .\n" for h, r, t in ROWS)


def test_turtle(tmp_path):
    dataset = load(tmp_path / "graph.ttl", TURTLE)
    assert named(dataset) > {tuple(f"urn:x/{name}" for name in row) for row in ROWS}
    assert described(dataset) == {
        "urn:x/e1": ("One", "human", "First"),
        "urn:x/e2": (None, "human", None),
        "urn:x/Person": ("human", None, None),
        "urn:x/alone": ("Seul", None, None),
    }
    assert described(dataset, DESCRIBED_FILES[1]) == {"urn:x/r0": ("knows",)}
    # Blank nodes without a label get the same names each time.
    assert load(tmp_path / "graph.ttl.gz", gzip.compress(TURTLE.encode())).fingerprint == dataset.fingerprint
    with pytest.raises(InputError, match="line 2: not Turtle"):
        load(tmp_path / "graph.ttl", "<a:a> <a:b> <a:c> .\nno:a no:b no:c .")


def test_nquads_join_their_graphs(tmp_path):
    text = "".join(f"<a:{h}> <a:{r}> <a:{t}> {graph} .\n" for h, r, t in ROWS for graph in ("", "<a:g>"))
    dataset = load(tmp_path / "graph.nq", text)
    assert named(dataset) == {tuple(f"a:{name}" for name in row) for row in ROWS}
    assert dataset.report.duplicates == len(ROWS)


@pytest.mark.parametrize("shape", [list, lambda row: {"note": [1], **dict(zip(HEADER, row, strict=True))}])
def test_json_lines_keep_names_as_written(tmp_path, shape):
    rows = random_triples(60, ["2020-01-01", "007", 7, 2**70, 1.5, "Zoë", "a", "b", "c"])
    lines = [json.dumps(row if shape is list else shape(row)) for row in rows]
    assert named(load(tmp_path / "graph.jsonl", "\ufeff" + "\r\n\r\n".join(lines))) == {
        tuple(map(str, r)) for r in rows
    }


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"head": "a", "relation": "r"', "expected one whole JSON object"),
        ("5", "expected one whole JSON object"),
        ('{"head": "\\ud800", "relation": "r", "tail": "b"}', "expected one whole JSON object"),
        ('{"head": "a", "relation": "r", "tail": NaN}', "the tail is empty"),
        ('{"head": "a", "relation": "r", "tail": ["b"]}', "the tail is empty"),
    ],
)
def test_json_lines_faults(tmp_path, line, message):
    lines = [json.dumps(dict(zip(HEADER, row, strict=True))) for row in ROWS]
    with pytest.raises(InputError, match=f"line 71: {message}"):
        load(tmp_path / "graph.jsonl", "\n".join([*lines, line]))


def test_graphml_from_networkx(tmp_path):
    graph = nx.MultiDiGraph()
    graph.add_node("alone", name="Ada", kind="Person", description="Text", age=3)
    graph.add_edges_from((h, t, {"relation": r, "source": "PubMed", "weight": 0.5}) for h, r, t in ROWS)
    nx.write_graphml(graph, tmp_path / "graph.graphml")
    dataset = load(tmp_path / "graph.graphml")
    assert (named(dataset), described(dataset)) == (set(ROWS), {"alone": ("Ada", "Person", "Text")})

    nx.write_graphml(nx.DiGraph([(h, t, {"weight": 2}) for h, _, t in ROWS]), tmp_path / "graph.graphml")
    assert named(load(tmp_path / "graph.graphml")) == PAIRS

    nx.write_graphml(nx.MultiDiGraph([(h, t, {"how": r}) for h, r, t in ROWS]), tmp_path / "graph.graphml")
    with pytest.raises(InputError, match=r"--set columns\.relation=how"):
        load(tmp_path / "graph.graphml")
    columns = {"head": "edge source", "relation": "how", "tail": "edge target"}
    assert named(load(tmp_path / "graph.graphml", columns=columns)) == set(ROWS)


@pytest.mark.parametrize(
    "data",
    [
        '<data key="label">{}</data>',
        '<data key="d9"><y:PolyLineEdge><y:EdgeLabel>{}</y:EdgeLabel></y:PolyLineEdge></data>',
    ],
    ids=["Neo4j", "yEd"],
)
def test_graphml_with_undeclared_keys_and_a_default(tmp_path, data):
    edges = "".join(f'<edge source="{h}" target="{t}">{data.format(r) * (r != "r0")}</edge>' for h, r, t in ROWS)
    edges = edges.replace("></edge>", ">  </edge>")
    text = (
        '<graphml xmlns:y="urn:y"><key id="k" for="edge" attr.name="label"><default>r0</default></key>'
        f'<graph edgedefault="undirected"><node id="e1" labels=":Person:Actor"/>{edges}</graph></graphml>'
    )
    dataset = load(tmp_path / "graph.graphml", text)
    assert (named(dataset), described(dataset)) == (set(ROWS), {"e1": (None, "Person", None)})
    with pytest.raises(InputError, match=r"not GraphML: .*line 1"):
        load(tmp_path / "graph.graphml", text[:-5])


@pytest.mark.parametrize("form", NAMED_FORMS)
@pytest.mark.parametrize("header", [["source", "target"], ["Source", "Target", "Weight"], ["from", "to", "p"]])
def test_edge_lists(tmp_path, form, header):
    assert named(reader(form, tmp_path, header, [(h, t, 0.5)[: len(header)] for h, _, t in ROWS])()) == PAIRS


@pytest.mark.parametrize("form", UNNAMED_FORMS)
def test_edge_lists_without_a_header(tmp_path, form):
    assert named(reader(form, tmp_path, None, [("e1", "e2")] + [(h, t) for h, _, t in ROWS])()) == {
        ("e1", "related_to", "e2"),
        *PAIRS,
    }


def test_edge_list_below_comments(tmp_path):
    text = "# Directed graph: web.txt, from 2002\n# FromNodeId\tToNodeId\n" + as_text(
        [(h, t) for h, _, t in ROWS], "\t"
    )
    dataset = load(tmp_path / "web.txt", text)
    assert (named(dataset), dataset.report.title_lines) == (PAIRS, 2)


def test_comments_above_rows_that_end_in_a_space(tmp_path):
    text = "% bip unweighted\n% 70 14 14\n" + "".join(f"{h} {t} \n" for h, _, t in ROWS)
    assert named(load(tmp_path / "out.konect", text)) == PAIRS


def test_the_keys_of_a_multigraph_may_be_its_relations(tmp_path):
    graph = nx.MultiDiGraph([(h, t, r, {}) for h, r, t in ROWS])
    nx.write_graphml(graph, tmp_path / "graph.graphml")
    nx.to_pandas_edgelist(graph, edge_key="key").to_csv(tmp_path / "graph.csv")
    for path in tmp_path.glob("graph.*"):
        with pytest.raises(InputError, match=r"--set columns\.relation=key"):
            load(path)
        assert named(load(path, columns={"relation": "key"})) == set(ROWS)


@pytest.mark.parametrize("name", ["id", "edge_id", "key"])
def test_the_ids_of_edges_are_no_relations(tmp_path, name):
    rows = [(f"x{n}", h, t) for n, (h, _, t) in enumerate(ROWS)]
    assert named(reader("csv", tmp_path, [name, "source", "target"], rows)()) == PAIRS


def test_the_id_of_an_edge_that_is_listed_both_ways_is_not_taken_for_the_relation(tmp_path):
    rows = [(f"{n}", *ends) for n, (h, _, t) in enumerate(ROWS) for ends in ((h, t), (t, h))]
    with pytest.raises(InputError, match=r"columns\.relation"):
        reader("csv", tmp_path, ["edge_id", "source", "target"], rows)()


def test_an_edge_list_with_attributes_gets_advice_that_works(tmp_path):
    graph, path = nx.DiGraph([(h, t, {"weight": 2}) for h, _, t in ROWS]), tmp_path / "graph.edgelist"
    nx.write_edgelist(graph, path)
    with pytest.raises(InputError, match="data=False"):
        load(path)
    nx.write_edgelist(graph, path, data=False)
    assert named(load(path)) == PAIRS


def test_whole_scores_are_not_advised_as_names(tmp_path):
    rows = [(h, t, 400 + 7 * n) for n, (h, _, t) in enumerate(ROWS)]
    read = reader("spaces", tmp_path, ["protein1", "protein2", "combined_score"], rows)
    assert [named(read(columns=columns)) for columns in advised(read, "`columns`")] == [PAIRS]


def test_an_unknown_header_over_row_numbers_gets_advice_that_works(tmp_path):
    read = reader("quoted", tmp_path, ["", "drug", "effect", "gene"], [(2 * n, *row) for n, row in enumerate(ROWS)])
    assert named(read(columns=advised(read, "`columns`")[0])) == set(ROWS)


def test_row_names_without_a_heading_get_advice_that_works(tmp_path):
    text = as_text([HEADER, *((n, *row) for n, row in enumerate(ROWS))], "\t")
    with pytest.raises(InputError, match="as R writes them, start the header with a name"):
        load(tmp_path / "graph.tsv", text)
    assert named(load(tmp_path / "graph.tsv", f"row\t{text}")) == set(ROWS)


def test_a_short_first_row_is_named_where_columns_go_by_position(tmp_path):
    text, columns = "My graph\n" + as_text([(*row, 0.5) for row in ROWS], "\t"), {"head": 1, "relation": 2, "tail": 3}
    with pytest.raises(InputError, match=r"line 1: expected 4 fields, found 1.*incomplete_rows=skip"):
        load(tmp_path / "graph.tsv", text, columns=columns)
    assert named(load(tmp_path / "graph.tsv", columns=columns, incomplete_rows="skip")) == set(ROWS)


def test_a_header_alone_is_no_triple(tmp_path):
    with pytest.raises(InputError, match="holds no triples"):
        load(tmp_path / "graph.sif", "source\tmetaedge\ttarget\n")


def test_a_name_that_may_mark_a_missing_value_is_remarked_on(tmp_path):
    report = load(tmp_path / "graph.csv", as_text([*ROWS, ("e1", "r0", "NA"), ("e1", "r0", "Na")])).report
    assert report.missing_marks == ["NA"] and any("missing value" in note for note in report.findings())


def test_a_triple_that_starts_like_a_comment_is_kept(tmp_path):
    rows = [("% fat", "r0", "e1"), *ROWS]
    assert named(load(tmp_path / "graph.tsv", "# made by hand\n" + as_text(rows, "\t"))) == set(rows)


def test_an_unknown_third_column_may_be_the_relation_or_not(tmp_path):
    read = reader("csv", tmp_path, ["source", "target", "how"], [(h, t, r) for h, r, t in ROWS])
    assert [named(read(columns=columns)) for columns in advised(read, "`columns`")] == [set(ROWS), PAIRS]


def test_a_folder_s_text_files_win_over_other_formats(tmp_path):
    (write_folder(tmp_path, ROWS[:50], ROWS[50:60], ROWS[60:]) / "train.jsonl").write_text("{}")
    assert named(load(tmp_path)) == set(ROWS)


def test_a_file_that_lost_its_relations_is_no_edge_list(tmp_path):
    with pytest.raises(InputError, match=r"test\.txt has no column of relations"):
        load(write_folder(tmp_path, ROWS[:50], ROWS[50:60], [(h, t) for h, _, t in ROWS[60:]]))


@pytest.mark.parametrize("form", ["csv", "quoted", "parquet", "frame", "list"])
@pytest.mark.parametrize("header", [HEADER, None])
def test_incomplete_rows_are_refused_or_skipped_and_counted(tmp_path, form, header):
    rows = [("a", "r0", ""), *ROWS[:30], ("", "r0", "b"), ("", "", ""), *ROWS[30:], ("a", " ", "b")]
    read = reader(form, tmp_path, header, rows)
    with pytest.raises(InputError, match="incomplete_rows"):
        read()
    dataset = read(incomplete_rows="skip")
    assert (named(dataset), dataset.report.incomplete_rows) == (set(ROWS), 3)


def test_short_rows_are_incomplete(tmp_path):
    dataset = load(tmp_path / "graph.tsv", as_text([*ROWS, ("a", "r0")], "\t"), incomplete_rows="skip")
    assert (named(dataset), dataset.report.incomplete_rows) == (set(ROWS), 1)


def test_label_columns_need_both_ends():
    frame = pd.DataFrame(ROWS, columns=HEADER).assign(head_name="PubMed")
    assert not staged(frame).report.described_entities
    assert staged(frame.assign(tail_name="x")).report.described_entities == len(NAMES)
