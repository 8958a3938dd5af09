import shutil
import statistics

import pytest

from autosub.cli.evaluation_view import relation_lines

SHORT = ("--set", "training.queries=64", "--device", "cpu")


def test_an_exported_trial_trains_to_its_own_score_from_another_folder(run, real_study):
    trial = run("export", real_study.path, "--top", 2, "-o", "configs/top.yaml", "--json").json["configs"][1]
    trained = run("train", "--config", "configs/top-2.yaml", "--out", "model", "--device", "cpu", "--json").json
    assert trained["metrics"]["queries"] == trial["metrics"]["queries"]
    assert trained["metrics"]["valid_mrr"] == pytest.approx(trial["metrics"]["valid_mrr"], abs=0.05)
    assert run("evaluate", "model", "--split", "valid", "--json").json["mrr"] == trained["metrics"]["valid_mrr"]


def test_train_says_where_the_model_is(run, real_study):
    ran = run("train", "--config", real_study.best, "--out", "my model", *SHORT)
    assert "Results on the valid split" in ran.out and "autosub evaluate 'my model'" in ran.out


def test_seeds_get_a_row_each_with_their_mean_and_deviation(run, real_study, tmp_path):
    ran = run("train", "--config", real_study.best, "--out", "model", "--seeds", "0, 5", *SHORT)
    scores = {row[0]: float(row[1]) for row in map(str.split, ran.out.splitlines()[1:5])}
    assert scores["mean"] == pytest.approx(statistics.mean([scores["0"], scores["5"]]), abs=2e-4)
    assert scores["deviation"] == pytest.approx(statistics.stdev([scores["0"], scores["5"]]), abs=2e-4)
    assert (tmp_path / "model" / "seed-5" / "model.json").is_file()


def test_evaluate_repeats_the_studys_test(run, real_study):
    results = run("evaluate", real_study.model, "--json").json
    assert results["mrr"] == pytest.approx(run("show", real_study.path, "--json").json["test"]["mrr"])
    assert results.keys() >= {"hits_at_1", "hits_at_3", "hits_at_10", "coverage", "queries", "protocol"}
    short, long = run("evaluate", real_study.model).out, run("evaluate", real_study.model, "--by-relation").out
    assert "95% interval" in short and "Protocol: filtered" in short and f"{results['popularity_mrr']:.4f}" in short
    assert "grandparent" not in short and "grandparent" in long


@pytest.mark.parametrize(("name", "lines"), [("薬[b]", 3), ("r" * 70, 4)])
def test_relation_names_never_push_figures_off_the_line(monkeypatch, name, lines):
    monkeypatch.setenv("COLUMNS", "80")
    shown = list(relation_lines([{"relation": name, "asks": end, "queries": 1200, "mrr": 0.5} for end in "ab"]))
    assert len(shown) == lines and name in shown[1]
    assert shown[-1].split()[-2:] == ["1,200", "0.5000"] and max(map(len, shown)) <= 80


def test_a_budget_and_a_length_are_not_both_taken(run, real_study):
    for budget in (["--budget", "1m"], ["--set", "budget=1m"]):
        ran = run("train", "--config", real_study.best, "--out", "model", *budget, *SHORT)
        assert ran.status == 2 and "Give one of them" in ran.err


def test_what_a_plugin_prints_stays_out_of_the_json(run, real_study, family):
    chatty = "tests.plugins:Chatty"
    run("train", "--config", real_study.best, "--out", "model", "--set", f"sampler.heuristic={chatty}", *SHORT)
    for command in (
        ["coverage", "--data", family, "--heuristic", chatty, "--r-v", 0.1],
        ["predict", "model", "--head", "elder1", "--relation", "knows", "--trust-code"],
    ):
        ran = run(*command, "--json")
        assert len(ran.json) == 1 and "ranking" in ran.err


def test_triples_that_a_model_cannot_use_are_counted(run, real_study, family, tmp_path):
    other = shutil.copytree(family, tmp_path / "other")
    with (other / "train.txt").open("a") as file:
        file.write("elder1\tteaches\telder2\nelder3\tteaches\telder2\n")
    for command in (["evaluate"], ["predict", "--head", "elder1", "--relation", "knows"]):
        assert "Dropped 2 triples whose relation" in run(*command, real_study.model, "--data", other).err
        assert "Dropped" not in run(*command, real_study.model).err


def test_a_name_that_starts_with_a_tilde_is_a_name(run, real_study):
    ran = run("evaluate", real_study.model, "--data", "~draft.csv")
    assert ran.status == 2 and "~draft.csv: no such file" in ran.err
