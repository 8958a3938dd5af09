import json

import pytest

from autosub.errors import InputError
from tests.data.triples import as_text, load, named, random_triples, write_folder

ROWS = random_triples(100, ["New York", "Smith, Jo", "007", *"abcdefghi"], 3)
ENTITIES, RELATIONS = ({name: n for n, name in enumerate(dict.fromkeys(row[at] for row in ROWS))} for at in (0, 1))
NUMBERED = [(str(ENTITIES[h]), str(RELATIONS[r]), str(ENTITIES[t])) for h, r, t in ROWS]


def id_first(ids, delimiter="\t"):
    return "".join(f"{number}{delimiter}{name}\n" for name, number in ids.items())


def name_first(ids, delimiter="\t"):
    return "".join(f"{name}{delimiter}{number}\r\n" for name, number in ids.items())


def write(folder, rows, files=("entities.dict", "relations.dict"), form=id_first):
    for file, ids in zip(files, (ENTITIES, RELATIONS), strict=True):
        (folder / file).write_text(form(ids))
    return write_folder(folder, rows[:80], rows[80:90], rows[90:])


@pytest.mark.parametrize(
    ("files", "form"),
    [
        ("entities.dict relations.dict", id_first),
        ("entities.dict relations.dict", name_first),
        ("entities.txt relations.txt", lambda ids: id_first(ids, " ")),
        ("entity2id.txt relation2id.txt", lambda ids: f"{len(ids)}\n{name_first(ids, ' ')}"),
        ("entity2id.txt relation2id.txt", id_first),
        ("entity_ids.del relation_ids.del", id_first),
        ("id2ent.tsv id2rel.tsv", id_first),
        ("entity_to_id.tsv relation_to_id.tsv", lambda ids: "\ufeffid\tlabel\n" + id_first(ids)),
        ("Entities.csv Relations.csv", lambda ids: as_text([("name", "id"), *ids.items()])),
        ("ent2id.json rel2id.json", json.dumps),
    ],
)
def test_ids_become_names(tmp_path, files, form):
    dataset = load(write(tmp_path, NUMBERED, files.split(), form))
    assert named(dataset) == set(ROWS)
    assert sorted(dataset.report.dictionaries) == files.split()


def test_names_stay_names_though_they_are_numbers(tmp_path):
    assert named(load(write(tmp_path, ROWS))) == set(ROWS)
    rows = [(h, r, t) for (h, _, t), (_, r, _) in zip(NUMBERED, ROWS, strict=True)]
    write(tmp_path, rows)
    (tmp_path / "entities.dict").write_text(id_first({(n + 1) % 12: n for n in range(12)}))
    assert named(load(tmp_path)) == set(rows)


def test_ids_become_names_that_are_numbers(tmp_path):
    write(tmp_path, NUMBERED)
    (tmp_path / "entities.dict").write_text(name_first({1000 + n: n for n in range(12)}))
    assert set(load(tmp_path).entities) == {str(1000 + n) for n in range(12)}


def test_a_changed_dictionary_is_read_again(tmp_path):
    load(write(tmp_path, NUMBERED))
    (tmp_path / "relations.dict").write_text("0 x\n1 y\n2 z\n")
    assert load(tmp_path).relations == ["x", "y", "z"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("0 x\n1 y\n", "no name is listed for the id 2"), ("0 x\n1 y\n2 x\n", "'x' is listed twice"), ("", "is empty")],
)
def test_a_dictionary_that_does_not_fit_is_refused(tmp_path, text, cause):
    write(tmp_path, NUMBERED)
    (tmp_path / "relations.dict").write_text(text)
    with pytest.raises(InputError, match=f"relations.dict: .*{cause}.*move it out of the folder"):
        load(tmp_path)
    (tmp_path / "relations.dict").unlink()
    assert load(tmp_path).relations == ["0", "1", "2"]


def test_a_list_of_entities_is_no_dictionary(tmp_path):
    write(tmp_path, NUMBERED, ["entities.txt", "relations.txt"], lambda ids: "".join(f"{n}\n" for n in ids.values()))
    assert named(load(tmp_path)) == set(NUMBERED)


def test_a_single_file_takes_names_only_if_both_dictionaries_fit(tmp_path):
    write(tmp_path, NUMBERED)
    assert named(load(tmp_path / "triples.csv", as_text(NUMBERED))) == set(ROWS)
    other = [*NUMBERED, ("99", "0", "1")]
    assert named(load(tmp_path / "other.csv", as_text(other))) == set(other)
