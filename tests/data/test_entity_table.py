import csv
import gzip
import pickle
import random
import re
import shlex
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autosub import InputError
from autosub.config.entities import Entities
from autosub.config.reading import parse_assignments, read_config
from autosub.data.cache import cache_root
from autosub.data.dataset import open_dataset
from autosub.data.entities.table import load_entity_table, open_entity_table
from tests.data.triples import as_text, from_triples, load

TRIPLES = [("007", "binds", "g1"), ("d2", "binds", "g2"), ("Zoë", "binds", "g1")]
HEADER = ("id", "label", "type", "description")
ROWS = [
    ("g9", "TP53", "gene", "Guards; repairs"),
    ("007", "Aspirin", "drug", 'For pain, and "fever"'),
    ("g1", "NA", "gene", ""),
    ("Zoë", "Café", "drug", "A stimulant"),
    ("a0", "Unused", "", ""),
]
EXPECTED = {name: tuple(cell or None for cell in cells) for name, *cells in ROWS}
EXPECTED |= dict.fromkeys(["d2", "g2"], (None, None, None))


@pytest.fixture
def dataset():
    return from_triples(TRIPLES, [], [])


def table_of(dataset, path, content=None, key="table", **more):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return load_entity_table(Entities(**{key: str(path)}, **more), dataset)


def by_name(table):
    nothing = [None] * table.count
    labels, types = (nothing if column is None else column.to_pylist() for column in (table.labels, table.types))
    descriptions = [text or None for text in table.texts()[1].to_pylist()]
    return dict(zip(table.names().to_pylist(), zip(labels, types, descriptions, strict=True), strict=True))


def vectors_by_name(table):
    return {name: row for name, row in zip(table.names().to_pylist(), table.vectors.tolist(), strict=True) if any(row)}


FORMS = {
    "plain.csv": as_text([HEADER, *ROWS]),
    "raw.tsv": "".join("\t".join(row) + "\n" for row in [HEADER, *ROWS]),
    "quoted.tsv": as_text([HEADER, *ROWS], "\t", quoting=csv.QUOTE_ALL),
    "excel.csv": "\ufeffMy nodes;;;\r\n\r\n" + as_text([HEADER, *ROWS, [""] * 4], ";", lineterminator="\r\n"),
    "other-names.csv": as_text([("Node ID", "Name", "Kind", "Definition"), *ROWS]),
    "joined.csv": as_text([HEADER, *ROWS[:3], HEADER, *ROWS[1:]]),
    "decomposed.csv": as_text([HEADER, *ROWS]).replace("ë", "e\u0308 "),
    "pandas.csv": pd.DataFrame(ROWS, columns=HEADER).to_csv(),
    "indexed.csv": pd.DataFrame(ROWS, columns=HEADER).set_index("id").rename_axis(None).to_csv(),
    "commented.tsv": "# A note\n" * 8 + "#" + as_text([HEADER, *ROWS], "\t"),
    "remarks.csv": "# Description\n# Columns: id, label, type\n" + as_text([HEADER, *ROWS]),
    "from-r.csv": as_text([HEADER, *([cell or "NA" for cell in row] for row in ROWS)]),
    "neo4j.csv": as_text([("id:ID", "name", ":LABEL", "description"), *ROWS]).replace("gene", "gene;thing"),
    "packed.csv.gz": gzip.compress(as_text([HEADER, *ROWS]).encode()),
    "table.parquet": pd.DataFrame(ROWS, columns=HEADER).astype({"type": "category"}).to_parquet(),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_of_a_table_reads_the_same(dataset, tmp_path, name):
    table = table_of(dataset, tmp_path / name, FORMS[name])
    assert by_name(table) == EXPECTED
    assert table.names().to_pylist() == [*dataset.entities, "a0", "g9"]
    assert table.fingerprint == table_of(dataset, tmp_path / "a.csv", FORMS["plain.csv"]).fingerprint


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.lists(st.text('ab ,;|"\n', max_size=8).map(str.strip), min_size=3, max_size=3), st.sampled_from(",;\t"))
def test_texts_come_back_as_written(tmp_path_factory, texts, delimiter):
    rows = [("id", "description"), *zip(["007", "d2", "new"], texts, strict=True)]
    table = table_of(from_triples(TRIPLES, [], []), tmp_path_factory.mktemp("t") / "t.csv", as_text(rows, delimiter))
    assert [by_name(table)[name][2] or "" for name in ("007", "d2", "new")] == texts


def test_a_stray_quote_in_tab_separated_text_swallows_no_row(dataset, tmp_path):
    table = table_of(dataset, tmp_path / "t.tsv", 'id\tlabel\nd2\t"Open\ng1\tPlain\ng2\t12"\n')
    assert [by_name(table)[name][0] for name in ("d2", "g1", "g2")] == ['"Open', "Plain", '12"']


def test_columns_may_be_named_or_counted(dataset, tmp_path):
    named = table_of(dataset, tmp_path / "a.csv", "key,title\nd2,Two\n", columns={"id": "key", "label": "title"})
    counted = table_of(dataset, tmp_path / "b.tsv", "d2\tTwo\n", columns={"id": 1, "label": 2})
    assert by_name(named) == by_name(counted) and by_name(named)["d2"][0] == "Two"
    assert by_name(named.with_rows(pd.DataFrame({"id": ["g1"], "label": ["One"]})))["g1"][0] == "One"


def test_marks_of_missing_labels_are_no_labels(dataset, tmp_path):
    table = table_of(dataset, tmp_path / "t.csv", "id,label\nd2,NULL\ng1,\\N\ng2,null\n")
    assert table.labels.drop_null().to_pylist() == ["null"]


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("node_index,node_id,node_name", "{name},{shifted},L{name}"),
        ("Gene no: 1,name,type", "{name},L{name},gene"),
        ("id,name", "L{name},{name}"),
    ],
)
def test_names_in_another_column_than_the_ids_get_advice_that_works(tmp_path, suffix, header, cells):
    dataset = from_triples([(str(n), "next", str(n + 1)) for n in range(9)], [], [])
    rows = [cells.format(name=n, shifted=n + 3).split(",") for n in range(10)]
    frame, path = pd.DataFrame(rows, columns=header.split(",")), tmp_path / f"t{suffix}"
    (frame.to_csv if suffix == ".csv" else frame.to_parquet)(path, index=False)
    with pytest.raises(InputError, match="holds 10 of the 10 entities") as refusal:
        table_of(dataset, path)
    changed, kept = (
        read_config({}, parse_assignments(shlex.split(options)[1::2])).entities.columns
        for options in re.findall(r"give (.*?)\.(?: |$)", str(refusal.value))
    )
    assert table_of(dataset, path, columns=changed).labels.to_pylist() == [f"L{name}" for name in dataset.entities]
    assert table_of(dataset, path, columns=kept).count > 10


def test_a_few_names_in_another_column_are_no_fault(dataset, tmp_path):
    assert table_of(dataset, tmp_path / "t.csv", "id,label,like\nnew,New,d2\n").count == dataset.entity_count + 1


def test_a_table_in_a_format_for_triples_is_refused(dataset, tmp_path):
    with pytest.raises(InputError, match="Save it as CSV"):
        table_of(dataset, tmp_path / "t.jsonl", '{"id": "d2", "label": "Two"}')


def test_what_does_not_match_is_counted(dataset, tmp_path):
    unlinked, missing = table_of(dataset, tmp_path / "t.csv", FORMS["plain.csv"]).notes()
    assert "no edge: 2." in unlinked and "no row in the entity table: 2 of 5." in missing


def test_a_type_in_two_spellings_is_remarked_on(dataset, tmp_path):
    table = table_of(dataset, tmp_path / "t.csv", "id,type\nd1,drug\nd2,Drug\nd3,drug.\ng1,gene\n")
    assert "a final period: 2." in table.notes()[-1]


def test_without_a_table_there_is_nothing(dataset, tmp_path):
    table = load_entity_table(Entities(), dataset)
    table.save(tmp_path / "saved")
    assert (table.fingerprint, table.labels, table.types, table.vectors, table.has_text) == (None,) * 4 + (False,)
    assert table.notes() == [] and not (tmp_path / "saved").exists()
    named = load_entity_table(Entities(names_as_text=True), dataset)
    assert named.texts()[0].to_pylist() == dataset.entities and named.has_text and named.fingerprint


def test_an_edited_file_is_read_again_and_a_pickle_holds_no_rows(dataset, tmp_path):
    before = table_of(dataset, tmp_path / "t.csv", "id,label\nd2,Old\n")
    after = table_of(dataset, tmp_path / "t.csv", "id,label\nd2,New\n" + "".join(f"x{n},X\n" for n in range(5000)))
    assert by_name(after)["d2"][0] == "New" and after.fingerprint != before.fingerprint
    assert len(pickled := pickle.dumps(after)) < 2000 and by_name(pickle.loads(pickled)) == by_name(after)
    assert after.folder.parents[1] == cache_root()


def test_a_saved_table_needs_no_file_and_follows_names_to_other_data(dataset, tmp_path):
    (tmp_path / "user").mkdir()
    (tmp_path / "user" / "v.csv").write_text("id,x,y\ng1,1,2\nnew,3,4\n")
    table = table_of(dataset, tmp_path / "user" / "t.csv", FORMS["plain.csv"], vectors=str(tmp_path / "user" / "v.csv"))
    table.save(tmp_path / "saved")
    shutil.rmtree(tmp_path / "user")
    assert open_entity_table(tmp_path / "saved", table.settings, dataset).fingerprint == table.fingerprint

    other = from_triples([("new", "binds", "g9"), ("stranger", "binds", "g1")], [], [])
    moved = open_entity_table(tmp_path / "saved", table.settings, other)
    assert moved.names().to_pylist() == [*other.entities, "007", "Zoë", "a0"]
    assert all(by_name(moved)[name] == EXPECTED[name] for name, *_ in ROWS)
    assert vectors_by_name(moved) == {"g1": [1, 2], "new": [3, 4]}


def test_the_users_cells_win_over_what_the_data_says(dataset, tmp_path):
    dataset.save(folder := tmp_path / "data")
    said = pd.DataFrame({"id": ["d2", "g2"], "label": ["Two", "Gene two"], "type": ["drug", None]})
    said.to_parquet(folder / "described.parquet")
    pd.DataFrame({"id": ["binds"], "label": ["binds to"]}).to_parquet(folder / "described_relations.parquet")
    table = load_entity_table(Entities(), open_dataset(folder))
    assert by_name(table)["d2"] == ("Two", "drug", None) and table.relation_labels == ["binds to"]
    table = table.with_rows(pd.DataFrame({"label": ["Mine", "attaches to"]}, index=["d2", "binds"]))
    assert by_name(table)["d2"] == ("Mine", "drug", None) and by_name(table)["g2"][0] == "Gene two"
    assert table.relation_labels == ["attaches to"] and table.count == dataset.entity_count

    other = from_triples([("g1", "binds", "new")], [], [])
    assert table.on(other).names().to_pylist() == ["g1", "new", "d2"]
    assert by_name(table.on(from_triples([("g2", "binds", "new")], [], [])))["g2"][0] == "Gene two"


def test_ids_find_entities_whose_names_hold_their_types(tmp_path):
    rows = [("drug", str(a), "binds", "gene", str(b)) for a in range(8) for b in range(4, 14)]
    typed = load(tmp_path / "e.csv", as_text([("head_type", "head", "relation", "tail_type", "tail"), *rows]))
    content = "id,type,label\n5,drug,D5\n5,gene,G5\n1,,D1\ngene:13,,G13\n2,gene,G2\n"
    table = by_name(table_of(typed, tmp_path / "t.csv", content))
    assert {name: cells[:2] for name, cells in table.items() if cells[0]} == {
        "drug:5": ("D5", "drug"),
        "gene:5": ("G5", "gene"),
        "drug:1": ("D1", "drug"),
        "gene:13": ("G13", "gene"),
        "gene:2": ("G2", "gene"),
    }
    assert table["drug:2"] == (None, "drug", None)


VECTORS = pd.DataFrame([[0.5, -1.0], [2.0, 1e-3], [4.0, 8.0]], index=["g1", "007", "new"])
LISTS = pd.DataFrame({"id": VECTORS.index, "note": "text", "embedding": VECTORS.to_numpy().tolist()})
VECTOR_FORMS = {
    "columns.parquet": VECTORS.rename(columns=str).to_parquet(),
    "lists.parquet": LISTS.to_parquet(),
    "columns.csv": VECTORS.to_csv(),
    "no-header.tsv": VECTORS.to_csv(sep="\t", header=False),
    "commas.csv": VECTORS.rename_axis("id").to_csv(sep=";", decimal=","),
    "lists.csv": LISTS.to_csv(),
    "arrays.csv": LISTS.assign(embedding=list(VECTORS.to_numpy())).to_csv(index=False) + "d2,none,\n",
}


@pytest.mark.parametrize("name", VECTOR_FORMS)
def test_every_form_of_vectors_reads_the_same(dataset, tmp_path, name):
    table = table_of(dataset, tmp_path / name, VECTOR_FORMS[name], key="vectors")
    assert vectors_by_name(table) == dict(zip(VECTORS.index, VECTORS.to_numpy(np.float32).tolist(), strict=True))
    assert table.vectors.dtype == np.float32 and table.count == 6 and not table.has_text


def test_vectors_lose_the_apostrophe_that_guards_an_id_unless_it_is_part_of_the_name(tmp_path):
    dataset = from_triples([("@alice", "knows", "'=bob"), ("@alice", "knows", "'t Hooft")], [], [])
    table = table_of(dataset, tmp_path / "v.csv", "id,v0,v1\n'@alice,1,2\n'=bob,3,4\n't Hooft,5,6\n", key="vectors")
    assert vectors_by_name(table) == {"@alice": [1, 2], "'=bob": [3, 4], "'t Hooft": [5, 6]} and table.count == 3


def test_vectors_keep_their_ids_across_batches(dataset, tmp_path):
    numbers = random.Random(0).sample(range(1, 20_001), 20_000)
    content = pd.DataFrame({"id": [f"x{n}" for n in numbers], "v": [[n, -n] for n in numbers]}).to_parquet()
    table = table_of(dataset, tmp_path / "v.parquet", content, key="vectors")
    assert vectors_by_name(table) == {f"x{n}": [n, -n] for n in numbers}


@pytest.mark.parametrize(
    ("key", "content", "message"),
    [
        ("table", None, "no such file"),
        ("table", "", "is empty"),
        ("table", "id,label\n", "no rows"),
        ("table", "d2\tTwo\n", "no column of ids"),
        ("table", "id,title\nd2,Two\n", "no column of labels"),
        ("table", "id,label,Label\nd2,a,b\n", "mean the same"),
        ("table", "id,label\nd2,Two\n\n,None\n", "line 4: the id is empty"),
        ("table", "id,label\nd2,Two, three\ng1,One\n", "line 2: expected 2 fields, found 3"),
        ("table", "id,label\n1,d2,Two\n2,g1,One\n", "line 2: .* as R writes them"),
        ("table", 'id,label\nd2,"Two\ng1,One\n', "line 2: a quote"),
        ("table", "id,label\nd2,Two\nd2,Too\n", "'d2' has two rows, with the labels 'Too' and 'Two'"),
        ("table", b"id,label\nd2,Caf\xe9\n", "line 2: the byte 0xe9"),
        ("vectors", "id,note\nd2,text\n", "no vectors"),
        ("vectors", "id,v\nd2,1 2\ng1,1 2 3\n", "line 3: the vector has 3 numbers, and the first has 2"),
        ("vectors", "id,x,y\nd2,1,2\ng1,1,\n", "line 3: the vector has a number that is missing"),
        ("vectors", "id,x,y\nd2,1,2\ng1,1,1e99\n", "line 3: .* not finite"),
        ("vectors", "id,x,y\nd2,1,2\nd2,1,3\n", "'d2' has two different vectors"),
        ("vectors", "id,x,y\nd2,1,2\ng1,1,3\nGrand total,2,5\n", "'Grand total', looks like a row of totals"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(dataset, tmp_path, key, content, message):
    with pytest.raises(InputError, match=message):
        table_of(dataset, tmp_path / "t.csv", content, key)


def test_paths_are_relative_to_the_yaml_file(tmp_path, monkeypatch):
    (tmp_path / "project" / "encoder").mkdir(parents=True)
    (tmp_path / "project" / "c.yaml").write_text("entities: {table: t.csv, vectors: ../v.csv, encoder: encoder}")
    monkeypatch.chdir(tmp_path)
    found = read_config("project/c.yaml").entities
    assert [found.table, found.vectors, found.encoder] == [
        str(tmp_path / name) for name in ("project/t.csv", "v.csv", "project/encoder")
    ]
    found = read_config("project/c.yaml", {"entities.table": "mine.csv", "entities.encoder": "maker/model"}).entities
    assert (found.table, found.encoder) == (str(tmp_path / "mine.csv"), "maker/model")
