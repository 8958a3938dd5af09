import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autosub.errors import InputError
from tests.data.triples import SPLITS, as_text, load, named, random_triples, write_folder

ROWS = random_triples(4000, entities=400)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(10, 120), st.integers(1, 12), st.integers(0, 2**32 - 1), st.sampled_from([0.01, 0.1, 0.45]))
def test_invariants(tmp_path_factory, entities, relations, seed, share):
    rows = random_triples(80, entities, relations, seed) + random_triples(30, 8, 1)
    rows += [(t, r, h) for h, r, t in rows[:30]]
    path = tmp_path_factory.mktemp("split") / "graph.csv"
    text = "head,relation,tail\n" + as_text(rows)
    dataset = load(path, text, split={"seed": seed, "valid": share, "test": share})
    parts = [named(dataset, split) for split in SPLITS]
    assert named(dataset) == set(rows)
    assert sum(map(len, parts)) == len(set(rows))
    assert {name for row in parts[0] for name in row} == {name for row in rows for name in row}
    for part in parts:
        assert {(t, r, h) for h, r, t in part} & set(rows) <= part


def test_shares_and_seed(tmp_path):
    first = load(tmp_path / "graph.csv", as_text(ROWS), split={"valid": 0.1, "test": 0.2})
    assert (len(first.valid), len(first.test)) == pytest.approx((400, 800), abs=75)
    second = load(tmp_path / "graph.csv", split={"valid": 0.1, "test": 0.2, "seed": 1})
    assert len(named(first, "test") & named(second, "test")) == pytest.approx(160, abs=45)


def test_grown_file_keeps_old_triples_in_place(tmp_path):
    old = load(tmp_path / "old.csv", as_text(ROWS))
    new = load(tmp_path / "new.csv", as_text(random_triples(2000, 600, 6, seed=1) + ROWS))
    assert all(named(old, split) <= named(new, split) for split in SPLITS)


def test_rare_relations_reach_every_split_that_they_can(tmp_path):
    sizes = [1, 2, 3, 4] * 10
    rare = [(f"e{n}", f"rare{at}", f"e{at + 9}") for at, size in enumerate(sizes) for n in range(size)]
    dataset = load(tmp_path / "graph.csv", as_text(ROWS + rare), split={"valid": 0.3, "test": 0.3})
    for needed, split in enumerate(SPLITS, 1):
        found = {relation for _, relation, _ in named(dataset, split)}
        assert found >= {f"rare{at}" for at, size in enumerate(sizes) if size >= needed + (split == "valid")}


def test_target_relations(tmp_path):
    dataset = load(tmp_path / "graph.csv", as_text(ROWS), target_relations=["r1"])
    assert named(dataset) == set(ROWS)
    assert {relation for _, relation, _ in named(dataset, "valid", "test")} == {"r1"}
    with pytest.raises(InputError, match=r"no relation 'R1'\. Did you mean 'r1'"):
        load(tmp_path / "graph.csv", target_relations=["R1"])

    dataset = load(write_folder(tmp_path, ROWS[200:], ROWS[:100], ROWS[100:200]), target_relations=["r1"])
    kept = {row for row in ROWS[:200] if row[1] == "r1"}
    assert named(dataset, "valid", "test") == kept
    assert dataset.report.off_target == 200 - len(kept)
