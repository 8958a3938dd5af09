import json
import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autosub.data import cache
from autosub.data.dataset import open_dataset
from autosub.data.graph import build_graph
from autosub.data.loading.load import align, all_known
from autosub.data.splitting.split_files import write_splits
from autosub.errors import AutosubError, InputError
from tests.data.triples import SPLITS, as_text, from_triples, load, named, random_triples, write_folder

ROWS = random_triples(300, entities=200)
PARTS = ROWS[:200], ROWS[200:250], ROWS[250:]
ANY = st.tuples(st.sampled_from("abcdefgh"), st.sampled_from("pqrs"), st.sampled_from("abcdefgh"))


def ends(rows):
    return {name for head, _, tail in rows for name in (head, tail)}


def mirror(rows, relation=None):
    return [(t, relation or r, h) for h, r, t in rows]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(ANY, min_size=1, max_size=15), st.lists(ANY, max_size=8), st.lists(ANY, max_size=8))
def test_ids_and_report_match_plain_sets(train, valid, test):
    dataset = from_triples(train, valid, test)
    held = {"valid": set(valid) - set(train), "test": set(test) - set(train)}
    seen = ends(train + valid)
    assert dataset.entities == sorted(ends(train)) + sorted(seen - ends(train)) + sorted(ends(test) - seen)
    assert (dataset.graph.entities, dataset.valid_entities) == (len(ends(train)), len(seen))
    for split, rows in ({"train": set(train)} | held).items():
        array = getattr(dataset, split)
        assert named(dataset, split) == rows
        assert array.tolist() == sorted(array.tolist())
        assert (type(array), array.dtype, array.shape) == (np.ndarray, np.int32, (len(rows), 3))
        assert not array.flags.writeable

    report = dataset.report
    assert report.duplicates == sum(len(rows) - len(set(rows)) for rows in (train, valid, test))
    assert report.held_out_in_train == len(set(valid) & set(train)) + len(set(test) & set(train))
    assert report.self_loops == sum(h == t for h, _, t in set(train))
    assert report.unseen_entities == len(ends(valid + test) - ends(train))
    assert report.unseen_relations == len({r for _, r, _ in valid + test} - {r for _, r, _ in train})
    for split, rows in held.items():
        linked = sum(any({h, t} == {x, y} for x, _, y in train) for h, _, t in rows)
        assert report.held_out[split].linked_share * len(rows) == pytest.approx(linked)


def test_nothing_before_test_depends_on_test():
    first, second = from_triples(*PARTS), from_triples(*PARTS[:2], [("0", "0", "e1")])
    assert np.array_equal(first.train, second.train)
    assert np.array_equal(first.valid, second.valid)
    assert first.fingerprint != second.fingerprint


def test_leave_out_follows_what_validation_offers():
    train, valid = ROWS[:250], ROWS[250:]
    assert from_triples(train, valid, []).leave_out == "edge"
    assert from_triples(train + mirror(ROWS), valid, []).leave_out == "edge"
    assert from_triples(train + mirror(train), valid + mirror(valid), []).leave_out == "mirror"
    assert from_triples(train + mirror(train, "back"), valid, []).leave_out == "pair"


def test_notes_name_mirrors_and_look_alikes():
    rows = [(h, "parent", t) for h, _, t in ROWS]
    notes = " ".join(from_triples([*rows, *mirror(rows, "child"), ("Rome", "x", "rome")], [], []).report.notes())
    assert "'child' by 'parent' (100%)" in notes
    assert "'Rome' and 'rome'" in notes


def test_built_in_graph(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dataset = load("wordnet-small")
    assert (dataset.entity_count, len(dataset.train), dataset.leave_out) == (18420, 56591, "mirror")
    assert ("dog.n.01", "hypernym", "canine.n.02") in named(dataset)
    write_folder(tmp_path / "wordnet-small", *PARTS)
    assert named(load("wordnet-small")) == set(ROWS)


def test_saved_copy_opens_without_the_cache(tmp_path, monkeypatch):
    dataset = from_triples(*PARTS)
    dataset.save(tmp_path / "copy")
    monkeypatch.setenv("AUTOSUB_CACHE", str(tmp_path / "empty"))
    copy = pickle.loads(pickle.dumps(open_dataset(tmp_path / "copy")))
    assert (copy.fingerprint, copy.report, named(copy)) == (dataset.fingerprint, dataset.report, set(ROWS))
    expected = build_graph(copy.train, len(ends(PARTS[0])), 4, len(ends(ROWS)))
    assert all(map(np.array_equal, copy.graph, expected, strict=False))


def test_damaged_or_newer_copy_is_refused(tmp_path):
    from_triples(*PARTS).save(tmp_path)
    np.save(tmp_path / "train.npy", np.array([[0, 0, 999]], np.int32))
    with pytest.raises(InputError, match="do not match"):
        open_dataset(tmp_path)
    (tmp_path / "dataset.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match="format 99"):
        open_dataset(tmp_path)


def test_formula_names_are_not_written_as_text(tmp_path):
    write_splits(from_triples([*PARTS[0], ("=1+1", "r0", "e1")], *PARTS[1:]), tmp_path)
    assert {file.name for file in tmp_path.iterdir()} == {f"{split}.parquet" for split in SPLITS}


@pytest.mark.parametrize("large", [0, 2**28])
def test_cache_follows_content_and_leaves_the_data_alone(tmp_path, monkeypatch, large):
    monkeypatch.setattr(cache, "_LARGE_BYTES", large)
    path = tmp_path / "graph.csv"
    first, stat = load(path, as_text(ROWS)), path.stat()
    assert load(path).folder == first.folder
    path.write_text(as_text(ROWS).replace("r0", "r9"))
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert "r9" in load(path).relations
    assert list(tmp_path.iterdir()) == [path]


def test_cache_hit_imports_no_reader(tmp_path):
    folder = load(write_folder(tmp_path, *PARTS)).folder
    program = (
        "import sys; from autosub.data.loading.load import Source, load_dataset\n"
        "print(load_dataset(Source(data=sys.argv[1])).folder,"
        "{'pyarrow', 'pandas', 'torch'} & {*sys.modules})"
    )
    output = subprocess.check_output([sys.executable, "-c", program, tmp_path], text=True)
    assert output.strip() == f"{folder} set()"


def test_cache_fills_once_and_keeps_nothing_of_a_failure(tmp_path, monkeypatch):
    def fail(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cache.cached("kind", "key", fail)
    fills = []
    with ThreadPoolExecutor(4) as pool:
        [folder] = set(pool.map(lambda _: cache.cached("kind", "key", fills.append), range(8)))
    assert (len(fills), (folder / "half").exists()) == (1, False)
    monkeypatch.setenv("AUTOSUB_CACHE", shutil.copy(__file__, tmp_path))
    with pytest.raises(AutosubError, match="Set AUTOSUB_CACHE"):
        cache.cached("kind", "key", fills.append)


def test_a_large_entry_is_read_again_only_after_a_change_or_a_restart(tmp_path, monkeypatch):
    monkeypatch.setenv("AUTOSUB_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "_LARGE_BYTES", 0)
    monkeypatch.setattr("psutil.boot_time", lambda: 1)

    def opened():
        return cache.cached("kind", "key", lambda folder: (folder / "file").write_text("sound")) / "file"

    file, checks, damaged_file = opened(), [], cache.damaged_file
    monkeypatch.setattr(cache, "damaged_file", lambda folder: checks.append(folder) or damaged_file(folder))
    opened()
    assert len(checks) == 0
    monkeypatch.setattr("psutil.boot_time", lambda: 2)
    opened(), opened()
    assert len(checks) == 1
    file.write_text("damaged")
    assert opened().read_text() == "sound"


def test_align():
    trained_on = from_triples([("a", "p", "b"), ("b", "q", "c"), ("c", "s", "d")], [("a", "new", "c")], [])
    other = from_triples(
        [("x", "s", "a"), ("x", "new", "y"), ("a", "q", "x")],
        [("b", "q", "c"), ("x", "q", "a")],
        [("a", "new", "x"), ("a", "p", "b"), ("z", "p", "a")],
    )
    dataset = align(other, trained_on)
    assert (dataset.relations, dataset.graph.relations) == (["p", "q", "s", "new"], 6)
    assert named(dataset, "train") == {("x", "s", "a"), ("a", "q", "x"), ("b", "q", "c"), ("a", "p", "b")}
    assert named(dataset, "valid") == {("x", "q", "a")}
    assert named(dataset, "test") == {("a", "new", "x"), ("z", "p", "a")}
    assert dataset.entities[dataset.graph.entities :] == ["z"]
    report = dataset.report
    assert (report.trained_on, report.unknown_relation_edges, report.unseen_relations) == (2, 1, 1)
    with pytest.raises(InputError, match="no relation in common"):
        align(from_triples(*PARTS), trained_on)


def test_all_known():
    dataset = from_triples(*PARTS[:2], [*PARTS[2], ("0", "new", "e1")])
    known = all_known(dataset)
    assert (known.entities, known.relations) == (dataset.entities, dataset.relations[:4])
    assert named(known, "train") == set(ROWS)
    assert (known.graph.edges, known.graph.entities) == (2 * len(ROWS), dataset.entity_count)
