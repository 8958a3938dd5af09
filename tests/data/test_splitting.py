"""Splits by date, by a column and by unseen entity, and data that lacks a split."""

import random
from datetime import date, timedelta

import pandas as pd
import pytest

from autosub.config.reading import read_config
from autosub.config.source import Source
from autosub.data.dataset import open_dataset
from autosub.data.loading.additions import add_triples
from autosub.data.loading.comparing import same_facts
from autosub.data.loading.load import align, all_known, load_other
from autosub.data.loading.whole import load_whole
from autosub.data.splitting.split_files import write_splits
from autosub.errors import InputError
from autosub.tasks.link.task import LinkTask
from tests.data.tables import NAMED_FORMS, reader
from tests.data.triples import HEADER, SPLITS, as_text, from_triples, load, named, random_triples, staged, write_folder

ROWS = [(h, r, t) for h, r, t in random_triples(260, 60, 3) if h < t][:100]
DAYS = [date(2024, 1, 1) + timedelta(at) for at in range(len(ROWS))]
DATED = [(*row, str(day)) for row, day in zip(ROWS, DAYS, strict=True)]
DATED_HEADER = (*HEADER, "date")
BY_SHARES = [set(ROWS[:90]), set(ROWS[90:95]), set(ROWS[95:])]


def splits(dataset):
    return [named(dataset, split) for split in SPLITS]


def by_date(tmp_path, rows=DATED, target_relations=None, **split):
    text = as_text([DATED_HEADER, *rows])
    return load(tmp_path / "graph.csv", text, split={"by": "date", **split}, target_relations=target_relations)


@pytest.mark.parametrize("form", NAMED_FORMS)
def test_the_latest_shares_are_held_out(tmp_path, form):
    dataset = reader(form, tmp_path, DATED_HEADER, DATED)(split={"by": "Date"})
    assert splits(dataset) == BY_SHARES
    assert (dataset.report.division.valid_from, dataset.report.division.test_from) == (DATED[90][3], DATED[95][3])


def test_a_date_column_by_position_and_as_timestamps(tmp_path):
    assert splits(load(tmp_path / "graph.tsv", as_text(DATED, "\t"), split={"by": 4})) == BY_SHARES
    frame = pd.DataFrame(ROWS, columns=HEADER).assign(date=pd.to_datetime(DAYS, utc=True))
    frame.to_parquet(tmp_path / "graph.parquet")
    assert splits(staged(frame, split={"by": "date"})) == BY_SHARES
    assert splits(load(tmp_path / "graph.parquet", split={"by": "date"})) == BY_SHARES


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%dT10:00:00+02:00",
        "%Y/%m/%d",
        "%Y%m%d",
        "%d/%m/%Y",
        "%-m/%-d/%Y 3:04 PM",
        "%d.%m.%Y",
        "%B %-d, %Y",
        "%-d-%b-%Y",
        "^%Y-%m-%dT00:00:00Z/11",
    ],
)
def test_spellings_of_dates(tmp_path, form):
    rows = [(*row, day.strftime(form)) for row, day in zip(ROWS, DAYS, strict=True)]
    dataset = by_date(tmp_path, rows, valid_from=DAYS[70], test_from=str(DAYS[80]))
    assert splits(dataset) == [set(ROWS[:70]), set(ROWS[70:80]), set(ROWS[80:])]


@pytest.mark.parametrize(
    ("start", "form"), [(0, "{}"), (1900, "{}"), (1900, "{}.0"), (1900, "{}-##-##"), (17**8, "{}")]
)
def test_years_and_time_steps(tmp_path, start, form):
    rows = [(*row, form.format(start + at)) for at, row in enumerate(ROWS)]
    assert splits(by_date(tmp_path, rows, test_from=start + 80)) == [set(ROWS[:75]), set(ROWS[75:80]), set(ROWS[80:])]


def test_ambiguous_dates_need_a_setting(tmp_path):
    rows = [(*row, f"{at // 10 + 1}/{at % 10 + 1}/2024") for at, row in enumerate(ROWS)]
    with pytest.raises(InputError, match=r"'1/2/2024' could have .* --set split\.day_first=true"):
        by_date(tmp_path, rows)
    assert splits(by_date(tmp_path, rows, day_first=False)) == BY_SHARES
    assert named(by_date(tmp_path, rows, day_first=True), "test") == set(ROWS[59::10])


@pytest.mark.parametrize("seed", range(5))
def test_a_fact_has_its_earliest_date_and_no_later_fact_is_in_training(tmp_path, seed):
    rng = random.Random(seed)
    rows = [(*row, rng.choice([*range(30), ""])) for row in ROWS * 2]
    rows += [(t, "inverse", h, rng.randrange(30)) for h, r, t in ROWS if r == "r0"]
    earliest = {}
    for h, r, t, day in rows:
        fact = (t, "r0", h) if r == "inverse" else (h, r, t)
        earliest[fact] = min(earliest.get(fact, 99), 99 if day == "" else day)
    period = {fact: 0 if day == 99 else (day >= 8) + (day >= 14) for fact, day in earliest.items()}

    dataset = by_date(tmp_path, rows, ["r0", "r1"], valid_from=8, test_from=14)
    train = {fact for fact in period if period[fact] == 0}
    train |= {(t, "inverse", h) for h, r, t in train if r == "r0"}
    held_out = [{fact for fact in period if period[fact] == part and fact[1] != "r2"} for part in (1, 2)]
    assert splits(dataset) == [train, *held_out]
    assert dataset.report.undated_rows == sum(row[3] == "" for row in rows)
    assert dataset.report.later_off_target == sum(fact[1] == "r2" and part > 0 for fact, part in period.items())


@pytest.mark.parametrize(
    ("split", "last", "message"),
    [
        ({"by": "dat"}, "", r"split.by is 'dat', but the columns are .*Did you mean 'date'"),
        ({"by": None, "test_from": "2024"}, "", "need split.by"),
        ({}, "soon", "the row of 'a', 'r0', 'b' has 'soon'"),
        ({}, "1/2/24", "has '1/2/24'"),
        ({}, "2024-13-01", "has '2024-13-01'"),
        ({}, "test", "should say train, valid or test"),
        ({"test_from": "2030-01-01"}, "", "leave the test split no target fact. .* from 2024-01-01 to 2024-04-09"),
        ({"valid_from": "2024-03-01", "test_from": "2024-02-01"}, "", "must be earlier"),
        ({"valid_from": "2030"}, "", "too few dates are left"),
        ({"test_from": "March"}, "", "should be a date"),
    ],
)
def test_date_faults(tmp_path, split, last, message):
    with pytest.raises(InputError, match=message):
        by_date(tmp_path, [*DATED, ("a", "r0", "b", last)], **split)


@pytest.mark.parametrize("prefix", ["", "thing:"])
def test_withheld_facts_are_known_wherever_the_data_goes(tmp_path, prefix):
    restatements = [(t, "inverse", h, day) for h, r, t, day in DATED if r == "r0"]
    rows = [*DATED, *restatements, ("late", "r2", ROWS[0][0], "2030-01-01")]
    types = ("thing", "thing") if prefix else ()
    header = (*DATED_HEADER, "head_type", "tail_type")[: len(DATED_HEADER) + len(types)]
    settings = {"split": {"by": "date", "valid": 0.2, "test": 0.2}, "target_relations": ["r0", "r1"]}
    dataset = load(tmp_path / "graph.csv", as_text([header, *((*row, *types) for row in rows)]), **settings)
    assert dataset.report.later_off_target and dataset.report.restated_off_target
    assert f"{prefix}late" not in dataset.entities

    dataset.save(tmp_path / "saved")
    write_splits(dataset, tmp_path / "splits")
    given = {(prefix + h, r, prefix + t) for h, r, t, _ in rows}
    for copy in (dataset, open_dataset(tmp_path / "saved"), load(tmp_path / "splits", **settings)):
        known = all_known(copy)
        assert named(known, "train") == given and known.entities[: dataset.entity_count] == dataset.entities
        assert known.entity_types == (["thing"] * known.entity_count if prefix else None)

    (tmp_path / "new.csv").write_text(as_text([header, ("late", "r2", "later", "2031-01-01", *types)]))
    grown = add_triples(dataset, Source(data=str(tmp_path / "new.csv"))).dataset
    assert named(all_known(grown), "train") == {*given, (f"{prefix}late", "r2", f"{prefix}later")}


def test_a_column_of_words(tmp_path):
    words = ["Train"] * 69 + [""] + ["dev"] * 10 + ["TEST"] * 20
    rows = [(*row, word) for row, word in zip(ROWS, words, strict=True)]
    dataset = by_date(tmp_path, [*rows, (*ROWS[0], "test")])
    assert splits(dataset) == [set(ROWS[:70]), set(ROWS[70:80]), set(ROWS[80:])]
    assert (dataset.report.unassigned_rows, dataset.report.held_out_in_train) == (1, 1)
    train, valid, test = splits(by_date(tmp_path, rows[:70] + rows[80:]))
    assert valid and (train | valid, test) == (set(ROWS[:70]), set(ROWS[80:]))
    with pytest.raises(InputError, match=r"no row is marked test.*split\.test=0"):
        by_date(tmp_path, rows[:80])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("end", "at"), [("head", 0), ("tail", 2)])
def test_unseen_entities_keep_no_target_fact(tmp_path, end, at, seed):
    targets = [(h, "binds", f"gene {t}") for h, _, t in ROWS]
    rows = [*ROWS, *targets, *((t, "bound_by", h) for h, _, t in targets)]
    split = {"unseen": end, "seed": seed, "valid": 0.1, "test": 0.2}
    train, valid, test = splits(load(tmp_path / "graph.csv", as_text(rows), split=split, target_relations=["binds"]))
    ends = [{row[at] for row in part if row[1] == "binds"} for part in (targets, valid, test)]
    assert [len(part) for part in ends[1:]] == [round(share * len(ends[0])) for share in (0.1, 0.2)]
    assert [valid, test] == [{row for row in targets if row[at] in part} for part in ends[1:]]
    kept = set(targets) - valid - test
    assert train == {*ROWS, *kept, *((t, "bound_by", h) for h, _, t in kept)}


def test_no_test_split(tmp_path):
    train, valid, test = splits(load(tmp_path / "graph.csv", as_text(ROWS), split={"test": 0}))
    assert valid and (train | valid, test) == (set(ROWS), set())
    assert splits(by_date(tmp_path, test=0)) == [set(ROWS[:95]), set(ROWS[95:]), set()]
    folder = write_folder(tmp_path / "folder", ROWS[:80], ROWS[80:90], ROWS[90:])
    assert splits(load(folder, split={"test": 0})) == [{*ROWS[:80], *ROWS[90:]}, set(ROWS[80:90]), set()]
    (folder / "test.txt").unlink()
    with pytest.raises(InputError, match=r"no test file.*split\.test=0"):
        load(folder)
    assert named(load_whole(Source(data=str(folder)))) == set(ROWS[:90])


def test_validation_is_cut_from_training_whatever_the_test_file(tmp_path):
    found = []
    for test in (ROWS[80:], [("new", "r9", "e1"), *ROWS[:85]]):
        (write_folder(tmp_path, ROWS[:80], [], test) / "valid.txt").unlink()
        found.append(splits(load(tmp_path)))
        assert found[-1][2] == set(test) - set(ROWS[:80])
    assert found[0][:2] == found[1][:2]
    assert found[0][1] and found[0][0] | found[0][1] == set(ROWS[:80])


SETTINGS = [{"by": "date"}, {"by": 4, "test_from": "2024-03-20"}, {"unseen": "head"}, {"test": 0}, {"by": 4, "test": 0}]


@pytest.mark.parametrize("split", SETTINGS)
def test_saved_splits_open_under_their_settings(tmp_path, split):
    dataset = by_date(tmp_path, DATED, ["r0", "r1"], **{"by": None, **split})
    write_splits(dataset, tmp_path / "splits")
    saved = load(tmp_path / "splits", split=split, target_relations=["r0", "r1"])
    assert saved.fingerprint == dataset.fingerprint
    assert same_facts(Source(data=str(tmp_path / "graph.csv"), split=split, target_relations=["r0", "r1"]), saved)


@pytest.mark.parametrize("split", SETTINGS)
def test_other_data_opens_under_a_model_s_settings(tmp_path, split):
    trained_on = by_date(tmp_path, **{"by": None, **split})
    source = Source(data=str(tmp_path / "graph.csv"), split=split)
    assert load_other(source, source.data).fingerprint == trained_on.fingerprint

    rows = [(h.upper(), r, t.upper()) for h, r, t in ROWS]
    folder = write_folder(tmp_path / "folder", rows[:80], rows[80:90], rows[90:])
    assert splits(align(load_other(source, str(folder)), trained_on)) == [{*rows[:80]}, {*rows[80:90]}, {*rows[90:]}]
    (tmp_path / "other.csv").write_text(as_text(rows))
    assert all(splits(load_other(source, str(tmp_path / "other.csv"))))
    for data in (folder, tmp_path / "other.csv"):
        assert named(load_whole(source.model_copy(update={"data": str(data)}))) == set(rows)


@pytest.mark.parametrize(
    ("before", "now"), [({}, {"by": "date"}), ({"by": "date"}, {"by": "date", "test": 0.2}), ({"test": 0}, {})]
)
def test_splits_that_were_saved_under_other_settings_are_passed_over(tmp_path, before, now):
    write_splits(by_date(tmp_path, **{"by": None, **before}), tmp_path / "splits")
    config = read_config({"data": str(tmp_path / "graph.csv"), "split": now}, {})
    task = LinkTask.load(config)
    assert task.with_stored_split(config, tmp_path / "splits") is task


def test_a_folder_is_split_anew_when_asked(tmp_path):
    folder = write_folder(tmp_path / "folder", ROWS[:80], ROWS[80:90], ROWS[90:])
    split = {"unseen": "tail"}
    assert load(folder, split=split).fingerprint == load(tmp_path / "a.csv", as_text(ROWS), split=split).fingerprint


def test_three_tables_are_a_split():
    parts = ROWS[:80], ROWS[80:90], ROWS[90:]
    frames = [pd.DataFrame(part, columns=HEADER) for part in parts]
    expected = from_triples(*parts).fingerprint
    for data in (frames, parts, dict(zip(("test", "dev", "train"), frames[::-1], strict=True))):
        assert staged(data).fingerprint == expected
    assert named(staged({"train": frames[0], "test": frames[2]}), "train", "valid") == set(parts[0])
    with pytest.raises(InputError, match="The data is 2 tables"):
        staged(frames[:2])
    with pytest.raises(InputError, match="should be train, valid and test"):
        staged({"train": frames[0], "tst": frames[2]})
    with pytest.raises(InputError, match="The given valid split, row 1: the tail is empty"):
        staged([frames[0], frames[1].assign(tail=None), frames[2]])
