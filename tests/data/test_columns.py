import json
import random
from itertools import permutations

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autosub.data.splitting.split_files import write_splits
from autosub.errors import InputError
from tests.data.tables import NAMED_FORMS, UNNAMED_FORMS, advised, reader
from tests.data.triples import HEADER, as_text, load, named, random_triples, staged, write_folder

ROWS = random_triples(150, 20, 3)
NUMBERED = [tuple(name[1:] for name in row) for row in ROWS]
TWO_KINDS = [(f"drug{h}", r, f"illness{t}") for h, r, t in ROWS]
PAIRS = {(h, "related_to", t) for h, _, t in ROWS}
GRAPHS = {"named": ROWS, "numbered": NUMBERED, "two kinds": TWO_KINDS}


@pytest.mark.parametrize("form", UNNAMED_FORMS)
@pytest.mark.parametrize("graph", GRAPHS)
@pytest.mark.parametrize(("order", "words"), [((0, 2, 1), "head, tail, relation"), ((1, 0, 2), "relation, head, tail")])
def test_another_order_is_refused_with_the_settings_that_read_it(tmp_path, form, graph, order, words):
    rows = [tuple(row[at] for at in order) for row in GRAPHS[graph]]
    read = reader(form, tmp_path, None, rows)
    likely, *_, as_they_are = advised(read, f"seem to be {words}")
    assert named(read(columns=likely)) == set(GRAPHS[graph])
    assert named(read(columns=as_they_are)) == set(rows)


@pytest.mark.parametrize("form", ["spaces", "parquet", "list"])
@pytest.mark.parametrize("graph", GRAPHS)
@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize(
    "weight", [lambda n: n % 4 + 0.5, lambda n: (n + 1) / 977, lambda n: f"2030-01-{n % 28 + 1:02}"]
)
def test_weights_and_dates_are_no_names(tmp_path, form, graph, place, weight):
    pairs = [(h, t) for h, _, t in GRAPHS[graph]]
    read = reader(form, tmp_path, None, [(*pair[:place], weight(n), *pair[place:]) for n, pair in enumerate(pairs)])
    dataset = read(columns=advised(read, "seem to be .*(weight|date)")[0])
    assert named(dataset) == {(h, "related_to", t) for h, t in pairs}


@pytest.mark.parametrize("counts", [1, 5, 150])
def test_whole_numbers_as_weights(tmp_path, counts):
    read = reader("spaces", tmp_path, None, [(h, t, n % counts + 1) for n, (h, _, t) in enumerate(ROWS)])
    [columns] = [columns for columns in advised(read, "weight") if columns["relation"] == "none"]
    assert named(read(columns=columns)) == PAIRS


@settings(max_examples=60)
@given(st.integers(6, 300), st.integers(1, 200), st.sampled_from(["{}", "n{}"]), st.sampled_from(["{}", "r{}"]))
def test_a_graph_in_the_right_order_is_never_refused(entities, relations, entity, relation):
    rng = random.Random(entities * relations)
    draws = [[rng.randrange(size) for size in (entities, relations, entities)] for _ in range(600)]
    rows = [(entity.format(h), relation.format(r), entity.format(t)) for h, r, t in draws]
    assert named(staged(rows)) == set(rows)


@pytest.mark.parametrize(
    "rows",
    [
        [(h, r, f"{int(t[1:]) + 250}.01") for h, r, t in ROWS],
        [(h, r, f"kind{int(t[1:]) % 2}") for h, r, t in ROWS],
        [(f"(+)-{h}", r, f"{t} (film)") for h, r, t in ROWS],
        [("head", "Antonym", "tail"), *ROWS, ("tail", "Antonym", "head")],
        [*ROWS, *((f"r{n}", "r0", "e1") for n in range(3))],
        [("0", "1", "2"), *NUMBERED],
    ],
    ids=["codes", "few tails", "brackets", "role words", "relations as entities", "starts with 0 1 2"],
)
def test_unusual_graphs_are_read(tmp_path, rows):
    assert named(load(tmp_path / "graph.csv", as_text(rows))) == named(staged(rows)) == set(rows)


def test_one_file_of_a_folder_in_another_order(tmp_path):
    write_folder(tmp_path, ROWS[20:], ROWS[:10], [(h, t, r) for h, r, t in ROWS[10:20]])
    with pytest.raises(InputError, match=r"test\.txt: its columns seem to be in another order"):
        load(tmp_path)


@pytest.mark.parametrize("form", ["csv", "folder", "parquet", "frame"])
@pytest.mark.parametrize("header", [None, ["who", "whom", "how"], ["from", "to", "kind"], ["0", "1", "2"]])
@pytest.mark.parametrize("kind", [int, str])
def test_positions_with_and_without_a_header(tmp_path, form, header, kind):
    columns = {"head": kind(1), "relation": kind(3), "tail": kind(2)}
    dataset = reader(form, tmp_path, header, [(h, t, r) for h, r, t in ROWS])(columns=columns)
    assert named(dataset) == set(ROWS)
    if header:
        assert dataset.report.columns == {"head": header[0], "relation": header[2], "tail": header[1]}


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_saved_splits_open_under_the_positions_that_made_them(tmp_path, order):
    columns = {role: order.index(at) + 1 for at, role in enumerate(HEADER)} | {"truth": 4}
    rows = [(*(row[at] for at in order), n % 3 > 0) for n, row in enumerate(ROWS)]
    dataset = load(tmp_path / "graph.csv", as_text(rows), columns=columns)
    assert named(dataset) == set(ROWS) - set(ROWS[::3])
    write_splits(dataset, tmp_path / "splits")
    assert load(tmp_path / "splits", columns=columns).fingerprint == dataset.fingerprint


def test_positions_and_the_usual_header(tmp_path):
    """A model's settings meet other files, whose header then wins unless it is plainly wrong."""
    columns = {"head": 1, "relation": 3, "tail": 2}
    assert named(load(tmp_path / "a.csv", as_text([HEADER, *ROWS]), columns=columns)) == set(ROWS)
    mislabelled = as_text([HEADER, *((h, t, r) for h, r, t in ROWS)])
    assert named(load(tmp_path / "b.csv", mislabelled, columns=columns)) == set(ROWS)
    assert named(load(tmp_path / "a.csv", columns={"head": 3, "tail": 1})) == {row[::-1] for row in ROWS}


@pytest.mark.parametrize("form", ["csv", "parquet", "frame"])
@pytest.mark.parametrize("rows", [ROWS, NUMBERED], ids=["named", "numbered"])
def test_numbers_that_the_header_has_are_names(tmp_path, form, rows):
    read = reader(form, tmp_path, ["0", "1", "2"], [(h, t, r) for h, r, t in rows])
    assert named(read(columns={"head": "0", "relation": "2", "tail": "1"})) == set(rows)
    read = reader(form, tmp_path, ["0", "1", "2", "3"], [("x", *row) for row in rows])
    assert named(read(columns={"head": "1", "relation": "2", "tail": "3"})) == set(rows)


def test_a_list_takes_the_labels_that_pandas_gives_it():
    assert named(staged(ROWS, columns={"head": "2", "relation": "1", "tail": "0"})) == {row[::-1] for row in ROWS}


@pytest.mark.parametrize("position", [0, 9])
def test_a_position_out_of_range(tmp_path, position):
    with pytest.raises(InputError, match=f"columns.tail is {position}, but positions run from 1 to 3"):
        load(tmp_path / "graph.csv", as_text(ROWS), columns={"head": 1, "relation": 2, "tail": position})


@pytest.mark.parametrize("form", UNNAMED_FORMS)
@pytest.mark.parametrize(
    "widen", [lambda n, row: (*row, n / 200), lambda n, row: (*row, "2030-01-02"), lambda n, row: (n, *row)]
)
def test_an_unnamed_fourth_column_gets_advice_that_works(tmp_path, form, widen):
    rows = [widen(n, row) for n, row in enumerate(ROWS)]
    if form == "folder" and rows[0][0] == 0:  # each file numbers its own rows
        rows = [(n - (n >= 14) * 14 - (n >= 20) * 6, *row) for n, *row in rows]
    read = reader(form, tmp_path, None, rows)
    assert named(read(columns=advised(read, "cannot tell which")[0])) == set(ROWS)


@pytest.mark.parametrize("index", [True, False])
def test_what_pandas_writes_for_unnamed_columns(tmp_path, index):
    pd.DataFrame(ROWS).to_csv(tmp_path / "graph.csv", index=index)
    assert named(load(tmp_path / "graph.csv")) == set(ROWS)


@pytest.mark.parametrize("form", NAMED_FORMS)
@pytest.mark.parametrize("name", ["Label", "Kind", "relation", "Relationship"])
def test_gephi_s_type_is_no_relation(tmp_path, form, name):
    rows = [(h, t, "Undirected" if n % 3 else "Directed", n, r, 1.0) for n, (h, r, t) in enumerate(ROWS)]
    dataset = reader(form, tmp_path, ["Source", "Target", "Type", "Id", name, "Weight"], rows)()
    assert named(dataset) == set(ROWS)
    assert dataset.report.columns == {"head": "Source", "relation": name, "tail": "Target"}


@pytest.mark.parametrize("form", NAMED_FORMS)
def test_gephi_without_labels(tmp_path, form):
    read = reader(form, tmp_path, ["Source", "Target", "Type", "Label"], [(h, t, "Directed", "") for h, _, t in ROWS])
    assert named(read(columns=advised(read, "whether an edge is directed")[0])) == PAIRS


@pytest.mark.parametrize("header", [["drug", "gene"], ["drug", "gene", "weight"]])
def test_a_header_without_a_relation_gets_advice_that_works(tmp_path, header):
    read = reader("csv", tmp_path, header, [(h, t, 0.5)[: len(header)] for h, _, t in ROWS])
    assert named(read(columns=advised(read, "`columns`")[0])) == PAIRS


def database(n):
    return ("PubMed", "ChEMBL", "curated")[n % 3]


@pytest.mark.parametrize("form", NAMED_FORMS)
@pytest.mark.parametrize("graph", ["named", "two kinds"])
@pytest.mark.parametrize(
    ("header", "cells", "rivals"),
    [
        ("from type target source", lambda n, h, r, t: (h, r, t, database(n)), "'from' or 'source'"),
        ("source src type target", lambda n, h, r, t: (database(n), h, r, t), "'src' or 'source'"),
        ("drug type target source", lambda n, h, r, t: (h, r, t, database(n)), "'drug' or 'source'"),
        ("source drug relation tail", lambda n, h, r, t: (database(n), h, r, t), "'drug' or 'source'"),
        ("source_id type target source", lambda n, h, r, t: (h, r, t, database(n)), "'source_id' or 'source'"),
        ("source type to target", lambda n, h, r, t: (h, r, t, "mouse"), "'to' or 'target'"),
        ("source target type label", lambda n, h, r, t: (h, t, "Gerichtet", r), "'label' or 'type'"),
        ("source target type interaction", lambda n, h, r, t: (h, t, database(n), r), "'interaction' or 'type'"),
    ],
)
def test_a_vague_name_with_a_rival_is_refused(tmp_path, form, graph, header, cells, rivals):
    read = reader(form, tmp_path, header.split(), [cells(n, *row) for n, row in enumerate(GRAPHS[graph])])
    rival, vague = advised(read, f"could be {rivals}")
    assert named(read(columns=rival)) == set(GRAPHS[graph])
    assert [*vague.values()] == [rivals.split("'")[3]]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("id source type target", lambda n, h, r, t: (f"edge{n}", h, r, t)),
        ("id type target source", lambda n, h, r, t: (f"edge{n}", r, t, h)),
        ("source source_name type target", lambda n, h, r, t: (h, h.upper(), r, t)),
        ("source type target from to", lambda n, h, r, t: (h, r, t, 1990 + n % 30, "2031-01-02")),
        ("source type target evidence", lambda n, h, r, t: (h, r, t, f"paper{n % 70}")),
        ("source type target origin", lambda n, h, r, t: (h, r, t, database(n))),
        ("source type target label", lambda n, h, r, t: (h, r, t, f"edge {n}")),
    ],
)
def test_other_columns_are_no_rivals(tmp_path, header, cells):
    read = reader("csv", tmp_path, header.split(), [cells(n, *row) for n, row in enumerate(TWO_KINDS)])
    assert named(read()) == set(TWO_KINDS)


def test_the_vague_name_may_be_chosen(tmp_path):
    read = reader("csv", tmp_path, ["from", "type", "target", "source"], [(*row, row[0].upper()) for row in ROWS])
    assert named(read(columns=advised(read, "could be")[1])) == {(h.upper(), r, t) for h, r, t in ROWS}


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(map(str, ROWS)),
        "head,relation,tail\n" + "\n".join(map(str, ROWS)),
        ",\n".join(str(list(row)) for row in ROWS),
        "\n".join(map(json.dumps, ROWS)),
        "\n".join(json.dumps(dict(zip(HEADER, row, strict=True))) for row in ROWS),
        json.dumps(ROWS),
        "\n".join(f"({h} {r} {t})" for h, r, t in ROWS),
        "\n".join(f"<{h}; {r}; {t}>" for h, r, t in ROWS),
        "\n".join(f"triple({h}, {r}, {t})." for h, r, t in ROWS),
        as_text([[str(row)] for row in ROWS]),
    ],
    ids=lambda text: text[:20],
)
def test_rows_in_brackets_are_refused(tmp_path, text):
    with pytest.raises(InputError, match="the rows are in brackets"):
        load(tmp_path / "graph.txt", text)


def test_tuples_that_pandas_cut_at_their_commas():
    with pytest.raises(InputError, match="the rows are in brackets"):
        staged(pd.DataFrame(str(row).split(",") for row in ROWS))


def test_parquet_with_nested_columns(tmp_path):
    frame = pd.DataFrame(ROWS, columns=["source", "type", "target"]).assign(papers=[[1, 2]] * len(ROWS), raw=b"\xff")
    frame.to_parquet(tmp_path / "graph.parquet")
    assert named(load(tmp_path / "graph.parquet")) == named(staged(frame)) == set(ROWS)
