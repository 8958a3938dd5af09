from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from autosub.config.source import Source
from autosub.data.loading.load import stage
from autosub.data.splitting.split_files import write_splits
from autosub.errors import InputError
from tests.data.triples import HEADER, SPLITS, as_text, from_triples, load, named, random_triples, staged, write_folder

ROWS = random_triples(100, ["007", "NA", "a b", *"abcdefg"])
PARTS = ROWS[:80], ROWS[80:90], ROWS[90:]


def test_folder_of_mixed_formats(tmp_path):
    pd.DataFrame(PARTS[0], columns=HEADER).astype("category").to_parquet(tmp_path / "Train.parquet")
    pd.DataFrame(PARTS[1], columns=HEADER).to_csv(tmp_path / "dev.csv.gz")
    (tmp_path / "test.txt").write_text(as_text(PARTS[2], "\t"))
    assert load(tmp_path).fingerprint == from_triples(*PARTS).fingerprint


def test_red_gnn_facts_are_training_triples(tmp_path):
    write_folder(tmp_path, ROWS[:30], *PARTS[1:])
    (tmp_path / "facts.txt").write_text(as_text(ROWS[30:80], "\t"))
    assert load(tmp_path).fingerprint == from_triples(*PARTS).fingerprint


def test_openke(tmp_path):
    entity, relation = ({n: i for i, n in enumerate({row[at]: 0 for row in ROWS})} for at in (0, 1))
    files = {"entity": as_text(entity.items(), "\t"), "relation": as_text(relation.items(), "\t")}
    for split, rows in zip(SPLITS, PARTS, strict=True):
        files[split] = as_text([(entity[h], entity[t], relation[r]) for h, r, t in rows], " ")
    for name, text in files.items():
        (tmp_path / f"{name}2id.txt").write_text(f"{len(text.splitlines())}\r\n{text}")
    assert load(tmp_path).fingerprint == from_triples(*PARTS).fingerprint
    for text, message in {
        "1\n0 99 0\n": "line 2: no name is listed for the id '99'",
        "2\n0 1 0\n": "line 1: promises 2 entries, but the file has 1",
        "1\n0 1\n": "line 2: expected the ids",
    }.items():
        (tmp_path / "test2id.txt").write_text(text)
        with pytest.raises(InputError, match=f"test2id.txt, {message}"):
            load(tmp_path)


def test_folder_faults(tmp_path):
    write_folder(tmp_path, PARTS[0], PARTS[0][:5], PARTS[2])
    with pytest.raises(InputError, match="valid split has no triples that are not in training"):
        load(tmp_path)
    (tmp_path / "train.csv").touch()
    with pytest.raises(InputError, match=r"both train\.csv and train\.txt"):
        load(tmp_path)
    (tmp_path / "train.csv").unlink()
    (tmp_path / "valid.txt").rename(tmp_path / "valid_set.txt")
    with pytest.raises(InputError, match=r"no valid file, but there is valid_set\.txt"):
        load(tmp_path)
    with pytest.raises(InputError, match=r"no such file.*Did you mean 'train\.txt'"):
        load(tmp_path / "trian.txt")
    with pytest.raises(InputError, match=r"\.xlsx files are not read"):
        load(tmp_path / "graph.xlsx", "")


def test_ntriples(tmp_path):
    rows = [tuple(f"http://example.org/{name}" for name in row) for row in random_triples(60, 10)]
    text = "\ufeff# comment\n" + "".join(f"<{h}> <{r}> <{t}> .\r\n" for h, r, t in rows)
    text += '_:b <urn:r> <urn:Zo\\u00EB> .\n<urn:a> <urn:label> "a . <b>"@en .\n'
    dataset = load(tmp_path / "graph.nt", text)
    assert named(dataset) == {*rows, ("_:b", "urn:r", "urn:Zoë")}
    assert dataset.report.literals == 1
    with pytest.raises(InputError, match=r"graph\.nt, line 64: not N-Triples"):
        load(tmp_path / "graph.nt", text + "<urn:a> <urn:r> oops .\n")


def test_parquet_faults(tmp_path):
    pd.DataFrame([*ROWS, ("a", None, "b")], columns=HEADER).to_parquet(tmp_path / "graph.parquet")
    with pytest.raises(InputError, match="row 101: the relation is empty"):
        load(tmp_path / "graph.parquet")
    with pytest.raises(InputError, match="cannot be read"):
        load(tmp_path / "graph.parquet", "a,r,b")


@pytest.mark.parametrize(
    "table",
    [ROWS, np.array(ROWS), SimpleNamespace(triples=np.array(ROWS)), pd.DataFrame(ROWS, columns=HEADER)],
    ids=["list", "array", "factory", "frame"],
)
def test_python_tables_read_like_a_file(tmp_path, table):
    assert staged(table).fingerprint == load(tmp_path / "graph.csv", as_text(ROWS)).fingerprint


def test_frame_with_own_columns_numbers_and_a_blank_row():
    rows = random_triples(60, list(range(10)))
    frame = pd.DataFrame([*rows, (None, None, None)], columns=["gene", "how", "illness"])
    frame.loc[:59, ["gene type", "illness type"]] = ["g", "i"]
    dataset = staged(frame, columns={"head": "gene", "relation": "how", "tail": "illness"})
    assert named(dataset) == {(f"g:{h}", r, f"i:{t}") for h, r, t in rows}


@pytest.mark.parametrize(
    ("table", "message"),
    [([*ROWS, ("a", "r", None)], "row 101: the tail is empty"), ([], "no triples"), (5, "not a DataFrame")],
)
def test_python_table_faults(table, message):
    with pytest.raises(InputError, match=message):
        stage(table, Source())


def test_long_ids_that_became_floats_keep_their_digits(tmp_path):
    rows = random_triples(60, [12345678901 + number for number in range(9)] + [2.5])
    frame = pd.DataFrame([*rows, (None, None, None)], columns=HEADER)
    frame.to_parquet(tmp_path / "graph.parquet")
    assert named(staged(frame)) == named(load(tmp_path / "graph.parquet")) == {tuple(map(str, row)) for row in rows}
    with pytest.raises(InputError, match="row 1: the head is a float too large"):
        staged(frame.assign(head=2.0**53))


def test_saved_splits_and_plain_triples_open_under_another_file_s_columns(tmp_path):
    columns = {"head": "drug", "relation": "effect", "tail": "condition"}
    dataset = staged(pd.DataFrame(ROWS, columns=list(columns.values())), columns=columns)
    write_splits(dataset, tmp_path)
    assert (
        load(tmp_path, columns=columns).fingerprint == staged(ROWS, columns=columns).fingerprint == dataset.fingerprint
    )
