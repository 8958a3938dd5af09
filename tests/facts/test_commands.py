import csv
import shutil
import stat
from collections import Counter

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import autosub
from autosub.tasks.facts import discovering, triple_tables
from autosub.tasks.facts.calibration import Calibration
from tests.cli.conftest import run as run
from tests.facts.clinic import DRUGS, GENES, KNOWN, MISSING, ROLES, TRAIN, TREATS, WRONG, ids_of, triples_of


def false_of(triples):
    return [(head, relation, f"disease{(int(tail[7:]) + 11) % GENES}") for head, relation, tail in triples]


def write(path, text):
    path.write_bytes(text.encode())
    return path


class TestDiscover:
    def test_it_finds_the_missing_links_and_no_known_fact_or_mirror(self, clinic):
        rows = autosub.discover(clinic, top=60)
        found = triples_of(rows)
        assert set(found[: len(MISSING)]) == set(MISSING)
        assert len(set(found)) == 60 and rows["probability"].is_monotonic_decreasing
        mirrors = {(tail, relation, head) for head, relation, tail in [*KNOWN, *found] if relation == "binds"}
        assert not set(found) & (KNOWN | mirrors)
        assert (rows["head_label"] == "The " + rows["head"]).all() and rows["tail_type"][0] == "Disease"
        assert autosub.score(clinic, found)["probability"].tolist() == pytest.approx(rows["probability"], rel=1e-3)

    def test_asking_few_queries_finds_the_best_of_all_triples(self, clinic, answerer, monkeypatch):
        monkeypatch.setattr(discovering, "LEAST_QUERIES", 100)
        every = [(drug, "treats", f"disease{number}") for drug in DRUGS for number in range(GENES)]
        every = [triple for triple in every if triple not in KNOWN]
        best = np.argsort(-answerer.probability_model.probabilities(ids_of(answerer, every)))[:10]
        told = []
        rows = autosub.discover(clinic, relations="treats", top=10, watch=told.append)
        assert set(triples_of(rows)) == {every[row] for row in best}
        assert any("of at most" in message for message in told)

    def test_no_entity_is_in_more_rows_than_its_limit(self, clinic):
        rows = autosub.discover(clinic, relations=["treats"], top=40, per_entity=2)
        assert len(rows) == 40 and max(Counter([*rows["head"], *rows["tail"]]).values()) == 2

    def test_lists_restrict_both_ends_and_unknown_names_are_left_out(self, clinic, tmp_path):
        heads, told = write(tmp_path / "heads.txt", "007\r\nnobody\r\nThe drug30\r\n"), []
        tails = ["disease1", "disease6", "disease20"]
        rows = autosub.discover(clinic, relations="treats", heads=heads, tails=tails, warn=told.append)
        assert set(triples_of(rows)) == {(h, "treats", t) for h in ("007", "drug30") for t in tails} - KNOWN
        assert told == ["Left out 1 unknown or ambiguous heads: 'nobody'."]
        assert triples_of(autosub.discover(clinic, tails=["disease1"], top=1))[0] in MISSING

    def test_an_unusual_type_or_an_entity_with_no_edge_is_listed_only_if_named(self, clinic):
        options = {"entities": pd.DataFrame({"id": ["new drug"], "type": ["Drug"]}), "warn": lambda message: None}
        rows = autosub.discover(clinic, relations="treats", top=300, **options)
        assert (set(rows["head_type"]), set(rows["tail_type"])) == ({"Drug"}, {"Disease"})
        assert "new drug" not in set(rows["head"])
        named = autosub.discover(clinic, relations="treats", heads=["new drug", "gene1"], top=300, **options)
        assert set(named["head"]) == {"new drug", "gene1"} and "no edge" in named.attrs["meaning"]
        scored = autosub.score(clinic, triples_of(named), **options)
        assert scored["probability"].tolist() == pytest.approx(named["probability"].tolist(), rel=1e-3)

    def test_with_nothing_to_find_the_file_has_a_header(self, clinic, tmp_path):
        head, relation, tail = TRAIN[0]
        rows = autosub.discover(clinic, relations=relation, heads=[head], tails=[tail], out=tmp_path / "none.csv")
        assert rows.empty and list(pd.read_csv(tmp_path / "none.csv")) == list(rows)

    def test_the_command_explains_and_says_what_probabilities_mean(self, clinic, run):
        ran = run("discover", clinic, "--relation", "treats", "--top", 3, "--explain", "--json", "-o", "new.parquet")
        assert all(row["reasons"] and "held-out" in row["meaning"] for row in ran.json) and len(ran.json) == 3
        assert pq.read_table("new.parquet").to_pylist() == ran.json
        assert b"held-out" in pq.read_schema("new.parquet").metadata[b"note"]
        shown = run("discover", clinic, "--relation", "treats", "--top", 3, "--explain").out
        assert ran.json[0]["reasons"][0] in shown and "held-out facts" in " ".join(shown.split())


class TestAudit:
    def test_the_wrong_facts_come_first(self, clinic, run):
        rows = pd.DataFrame(run("audit", clinic, "--relation", "treats", "--top", 8, "--json").json)
        assert set(triples_of(rows)[: len(WRONG)]) == set(WRONG)
        assert rows["probability"].is_monotonic_increasing and set(rows["relation"]) == {"treats"}

    def test_it_finds_an_error_that_stands_in_place_of_the_truth(self, clinic):
        swapped = false_of(MISSING[:3])
        rows = autosub.audit(clinic, top=10_000, data=[*(KNOWN - set(WRONG)), *swapped])
        assert len(rows) == len(KNOWN) - len(WRONG) + 3
        assert set(triples_of(rows[rows["relation"] == "treats"])[:3]) == set(swapped)


class TestScore:
    def test_every_row_and_column_is_kept(self, clinic, run, tmp_path):
        head, _, tail = TRAIN[0]
        text = (
            f'note,head,relation,tail,truth,probability\n"a\nb",007,treats,disease1,0,-0.50\n,{head},treats,{tail},1,\n'
        )
        text += "x,nobody,treats,disease1,1,\ny,007,cures,disease1,1,\nz,007,treats,,1,\nw,007,treats,disease1,1,\n"
        ran = run("score", clinic, write(tmp_path / "rows.csv", text), "--json")
        rows = ran.json
        assert [row["note"] for row in rows] == ["a\nb", "", "x", "y", "z", "w"]
        assert [row["known"] for row in rows] == [False, True, None, None, None, False]
        assert [row["probability"] is None for row in rows] == [False, False, True, True, True, False]
        assert rows[0]["probability"] == rows[5]["probability"] and rows[0]["given_probability"] == "-0.50"
        assert "3 of 6 rows" in ran.err and "'nobody'" in ran.err and "'cures'" in ran.err

    @pytest.mark.parametrize(
        "text",
        [
            "007\ttreats\tdisease1\ndrug9\ttreats\tdisease1\n",
            "007\ttreats\tdisease1\t1\ndrug9\ttreats\tdisease1\t0\n",
            '\ufeffTail;Head;Relation\r\n disease1 ;"007";treats\r\n;;\r\nThe disease1;drug9;treats',
        ],
    )
    def test_a_file_as_users_save_it_reads_as_the_list(self, clinic, tmp_path, text):
        expected = autosub.score(clinic, [("007", "treats", "disease1"), ("drug9", "treats", "disease1")])
        found = autosub.score(clinic, write(tmp_path / "rows.csv", text))
        assert found["probability"].tolist() == expected["probability"].tolist()

    def test_a_frame_keeps_its_index_and_types_and_may_name_its_columns(self, clinic):
        frame = pd.DataFrame({"a": ["007"] * 2, "b": "treats", "c": ["disease1", None], "n": [3, 4]}, index=[9, 9])
        overrides = {"columns.head": "a", "columns.relation": "b", "columns.tail": "c"}
        with pytest.warns(UserWarning, match="1 of 2 rows"):
            rows = autosub.score(clinic, frame, overrides=overrides, explain=True)
        pd.testing.assert_frame_equal(rows[list(frame)], frame)
        assert rows["reasons"].iloc[0] and rows["probability"].isna().tolist() == [False, True]

    @pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.parquet"])
    def test_a_long_table_is_written_in_batches_and_reads_back(self, clinic, tmp_path, monkeypatch, name):
        monkeypatch.setattr(triple_tables, "BATCH_ROWS", 4)
        triples = [("nobody", "treats", "disease1")] * 4 + MISSING[:5]
        pd.DataFrame(triples, columns=ROLES).assign(n=range(9)).to_parquet(tmp_path / "rows.parquet")
        quiet = {"warn": lambda message: None, "explain": True}
        whole = autosub.score(clinic, tmp_path / "rows.parquet", **quiet)
        first = autosub.score(clinic, tmp_path / "rows.parquet", out=tmp_path / name, keep=5, **quiet)
        assert (len(first), first.attrs["rows"]) == (5, 9)
        again = autosub.score(clinic, tmp_path / name, warn=lambda message: None)
        reasons = whole["reasons"].tolist()[-1]
        assert again["reasons"].tolist()[-1] == (reasons if name == "out.parquet" else " | ".join(reasons))
        assert list(map(int, again["n"])) == list(range(9))
        assert again["probability"].tolist() == pytest.approx(whole["probability"].tolist(), nan_ok=True)

    def test_quick_rows_meet_no_full_subgraph_and_still_tell_true_from_false(self, clinic, monkeypatch):
        triples = MISSING + false_of(MISSING)
        monkeypatch.setattr(Calibration, "whole", property(lambda _: pytest.fail("the whole model was asked")))
        true, false = np.split(autosub.score(clinic, triples, quick=True)["probability"].to_numpy(), 2)
        assert true.min() > 0.3 > 0.05 > false.max()

    def test_a_given_column_of_reasons_is_printed_as_a_column(self, clinic, run, tmp_path):
        rows = write(tmp_path / "rows.csv", "head,relation,tail,reasons\n007,treats,disease1,hunch\n")
        header, row, *_ = run("score", clinic, rows).out.splitlines()
        assert "reasons" in header and "hunch" in row

    def test_text_stays_text_in_a_spreadsheet(self, clinic, tmp_path):
        frame = pd.DataFrame(MISSING[:3], columns=ROLES).assign(**{"@note": ["-2+3", "-0.5", "a\r=b"]})
        autosub.score(clinic, frame, out=tmp_path / "out.csv")
        with (tmp_path / "out.csv").open(newline="") as file:
            rows = list(csv.DictReader(file))
        assert [row["head"] for row in rows] == ["'=1+1", "007", 'Al, "Jr"']
        assert [row["'@note"] for row in rows] == ["'-2+3", "-0.5", "a\r=b"]

    def test_an_interrupted_job_leaves_the_earlier_file_and_no_other(self, clinic, tmp_path, monkeypatch):
        def interrupt(message):
            if message.startswith("Scored"):
                raise KeyboardInterrupt

        monkeypatch.setattr(triple_tables, "BATCH_ROWS", 4)
        out = write(tmp_path / "out.csv", "mine")
        with pytest.raises(KeyboardInterrupt):
            autosub.score(clinic, MISSING, out=out, force=True, watch=interrupt)
        assert list(tmp_path.iterdir()) == [out] and out.read_text() == "mine"

    def test_rows_of_a_private_model_are_private(self, clinic, tmp_path):
        model = shutil.copytree(clinic, tmp_path / "model")
        model.chmod(0o700)
        autosub.discover(model, heads=["007"], top=1, out=tmp_path / "out.csv")
        assert stat.S_IMODE((tmp_path / "out.csv").stat().st_mode) == 0o600

    @pytest.mark.parametrize("in_graph", [True, False])
    def test_labelled_triples_give_the_chance_of_being_true(self, clinic, in_graph):
        true = TREATS[3:150:2]
        labelled = pd.DataFrame(true + false_of(true), columns=ROLES).assign(truth=np.repeat([1, 0], len(true)))
        data = sorted(KNOWN | set(true) if in_graph else KNOWN - set(true))
        asked = MISSING[:3] + false_of(MISSING[:3]) + WRONG[2:3]
        rows = autosub.score(clinic, asked, calibrate=labelled, data=data)
        assert (rows["probability"] > 0.5).tolist() == [True] * 3 + [False] * 4
        assert "labelled" in rows.attrs["meaning"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["discover", "--relation", "treat"], "Did you mean 'treats'"),
        (["discover", "--top", 0], "whole number"),
        (["discover", "--per-entity", 0], "whole number"),
        (["discover", "--heads", "rows.csv"], "no known entity"),
        (["discover", "--heads", "nowhere.txt", "-o", "out.csv"], "nowhere.txt"),
        (["audit", "-o", "out.xlsx"], ".csv, .tsv or .parquet"),
        (["audit", "-o", "rows.csv"], "--force"),
        (["score", "nowhere.csv"], "nowhere.csv"),
        (["score", "."], "not a regular file"),
        (["score", "ragged.csv", "-o", "out.csv"], "line 3"),
        (["score", "rows.csv", "--set", "seed=1"], "only `columns`"),
        (["score", "rows.csv", "--calibrate", "rows.csv"], "column named truth"),
        (["score", "rows.csv", "--calibrate", "few.csv"], "1 true and 0 false"),
        (["score", "rows.csv", "--calibrate", "unclear.csv"], "'maybe'"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(clinic, run, tmp_path, arguments, cause):
    header, row = "head,relation,tail", "007,treats,disease1"
    write(tmp_path / "rows.csv", f"{header}\n{row}\n")
    write(tmp_path / "ragged.csv", f"{header}\n{row}\n{row},x\n")
    write(tmp_path / "few.csv", f"{header},truth\n{row},1\n")
    write(tmp_path / "unclear.csv", f"{header},truth\n{row},maybe\n")
    ran = run(arguments[0], clinic, *arguments[1:])
    assert (ran.status, ran.out) == (2, "") and cause in ran.err
    assert len(list(tmp_path.iterdir())) == 4
