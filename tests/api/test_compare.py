"""`compare`, other tools' scores, and the ranks that `evaluate` writes."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata, ttest_ind

import autosub
from autosub.config.reading import read_config
from autosub.results.comparison import RunResult, compare_runs
from autosub.results.comparison_table import write_table
from autosub.tasks.intervals import Scores
from autosub.tasks.link.outside_scores import rank_by_file
from autosub.tasks.registry import load_task
from autosub.tasks.task import Evaluation
from tests.api.test_update import CONFIG, named
from tests.graphs import random_triples, write_folder

UNTRAINED = CONFIG | {"name": "untrained", "training": {"queries": 16, "lr": 1e-9}}


@pytest.fixture(scope="module")
def compared(tmp_path_factory, family):
    folder = tmp_path_factory.mktemp("compare")
    options = {"data": family, "seeds": [0, 4], "models": folder / "models", "out": folder / "table.csv"}
    return folder, autosub.compare([UNTRAINED, CONFIG | {"name": "trained"}], **options)


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    triples = np.random.default_rng(0).permutation(random_triples(0, 30, 2, 200))
    splits = {"train": triples[40:], "valid": triples[:20], "test": triples[20:40]}
    return load_task(read_config({"data": str(write_folder(tmp_path_factory.mktemp("tool"), splits))}))


def every_triple(task):
    rows = pd.MultiIndex.from_product([task.dataset.entities, task.dataset.relations, task.dataset.entities])
    scores = 1 + 1e-12 * np.random.default_rng(1).integers(50, size=len(rows))  # ties, and all ties in single precision
    return rows.to_frame(index=False, name=["head", "relation", "tail"]).assign(score=scores)


def outcome(values):
    evaluation = Evaluation(split="test", queries=len(values), protocol="", mrr=float(np.mean(values)))
    return RunResult(Scores(values, np.arange(len(values)), np.arange(len(values))), evaluation)


def test_each_config_gets_the_mean_and_deviation_of_its_models(compared):
    folder, comparison = compared
    for config in comparison.configs:
        scores = [autosub.evaluate(folder / "models" / config.name / f"seed-{seed}").mrr for seed in (0, 4)]
        assert (config.mean, config.deviation) == pytest.approx((np.mean(scores), np.std(scores, ddof=1)))
    [pair], (untrained, trained) = comparison.pairs, comparison.configs
    assert (pair.first, pair.difference) == ("trained", pytest.approx(trained.mean - untrained.mean))
    assert pd.read_csv(folder / "table.csv").mrr.tolist() == pytest.approx([untrained.mean, trained.mean])


def test_evaluate_writes_each_query_s_rank_with_labels(compared, task, tmp_path):
    model, labels = compared[0] / "models/untrained/seed-0", pd.DataFrame({"id": ["elder8"], "label": ["Ada"]})
    evaluation = autosub.evaluate(model, out=tmp_path / "ranks.csv", entities=labels, warn=lambda note: None)
    rows = pd.read_csv(tmp_path / "ranks.csv")
    assert evaluation == autosub.evaluate(model) and np.mean(1 / rows["rank"]) == pytest.approx(evaluation.mrr)
    assert rows.asks.tolist() == ["tail", "head"] * 40 and set(rows["tail"].str[:5]) == {"elder"}
    assert (rows.tail_label == "Ada").tolist() == (rows["tail"] == "elder8").tolist() != [False] * 80
    for result in evaluation.by_relation:
        assert np.mean(1 / rows["rank"][rows.asks == result.asks]) == pytest.approx(result.mrr)
    with pytest.raises(autosub.InputError, match="--force"):
        autosub.evaluate(model, out=tmp_path / "ranks.csv")


def test_pairing_finds_a_small_steady_lead():
    values = np.random.default_rng(0).random(2000) * 0.9
    comparison = compare_runs({"a": [outcome(values)], "b": [outcome(values + 0.005)]}, "mrr", [0])
    assert comparison.pairs[0].is_clear and comparison.configs[0].interval[1] > comparison.configs[1].mean


def test_a_lead_within_the_seeds_variation_is_not_clear():
    values, shifts = np.random.default_rng(0).random(20_000) * 0.9, {"a": [0, 0.02, 0.05], "b": [0.01, 0.04, 0.04]}
    results = {name: [outcome(values + shift) for shift in own] for name, own in shifts.items()}
    [pair] = compare_runs(results, "mrr", [0, 1, 2]).pairs
    welch = ttest_ind(shifts["b"], shifts["a"], equal_var=False).confidence_interval()
    assert pair.interval == pytest.approx(tuple(welch), abs=1e-5) and not pair.is_clear


@pytest.mark.parametrize(("suffix", "kept"), [("parquet", 1.0), ("csv", 1.0), ("tsv", 0.7)])
def test_a_file_of_scores_is_ranked_by_the_filtered_protocol(task, tmp_path, suffix, kept):
    rows, path = every_triple(task).sample(frac=kept, random_state=0), tmp_path / f"tool.{suffix}"
    rows.to_parquet(path) if suffix == "parquet" else rows.to_csv(path, sep=",\t"[suffix == "tsv"], index=False)
    ranked, dataset = rank_by_file(task, "test", path, lambda note: None), task.dataset
    score = {row[:3]: row[3] for row in rows.itertuples(index=False, name=None)}
    true = set().union(*(named(dataset, split) for split in ("train", "valid", "test")))
    for row, asked, rank in zip(ranked.row, ranked.relation, ranked.rank, strict=True):
        h, r, t = dataset.test[row]
        head, relation, tail = dataset.entities[h], dataset.relations[r], dataset.entities[t]
        others = [(other, relation, tail) if asked % 2 else (head, relation, other) for other in dataset.entities]
        listed = [(head, relation, tail), *(triple for triple in others if triple not in true)]
        assert rank == rankdata([-score.get(triple, 0) for triple in listed])[0]


def test_a_row_serves_only_the_end_that_it_asks_for(task, tmp_path):
    every_triple(task).assign(asks="Head").to_csv(tmp_path / "tool.csv")
    notes = []
    ranked = rank_by_file(task, "test", tmp_path / "tool.csv", notes.append)
    assert ranked.covered.tolist() == (ranked.relation % 2 == 1).tolist() and "20 of the 40 queries" in notes[0]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rows: rows.drop(columns="score"), "no column score"),
        (lambda rows: rows.assign(score="0,5"), "line 2: the score is '0,5'"),
        (lambda rows: rows.assign(asks="both"), "should be tail or head"),
        (lambda rows: rows.assign(head="x" + rows["head"]), "scores no rival"),
    ],
)
def test_a_bad_file_of_scores_is_refused(task, tmp_path, change, cause):
    change(every_triple(task)).to_csv(tmp_path / "tool.csv", index=False)
    with pytest.raises(autosub.InputError, match=cause):
        rank_by_file(task, "test", tmp_path / "tool.csv", lambda note: None)


def test_scores_of_the_true_triples_alone_are_refused(task, tmp_path):
    rows = pd.DataFrame(named(task.dataset, "test"), columns=["head", "relation", "tail"])
    rows.assign(score=1).to_csv(tmp_path / "tool.csv")
    with pytest.raises(autosub.InputError, match="scores no rival"):
        rank_by_file(task, "test", tmp_path / "tool.csv", lambda note: None)


@pytest.mark.parametrize(
    ("other", "options", "cause"),
    [
        ({"target_direction": "tail"}, {}, "different queries"),
        ({"name": "untrained"}, {}, "given twice"),
        ({}, {"seeds": [1, 1]}, "different seeds"),
        ({}, {"out": "table.docx"}, "should end in .tex"),
        ({}, {"scores": "absent.csv"}, "absent.csv"),
    ],
)
def test_bad_input_is_refused_before_any_training(family, tmp_path, other, options, cause):
    with pytest.raises(autosub.InputError, match=cause):
        autosub.compare([UNTRAINED, CONFIG | other], data=family, models=tmp_path / "models", **options)
    assert not (tmp_path / "models").exists()


@pytest.mark.parametrize(
    ("suffix", "row"),
    [
        ("tex", r"\textbackslash{}x\_1\textbar{}50\% & \textbf{0.500 $\pm$ 0.141} \\"),
        ("md", r"| \\x\_1\|50% | **0.500 ± 0.141** |"),
    ],
)
def test_a_name_stays_text_in_a_paper_s_table(tmp_path, suffix, row):
    results = {r"\x_1|50%": [outcome(np.full(9, 0.4)), outcome(np.full(9, 0.6))], "tool": [outcome(np.zeros(9))]}
    write_table(compare_runs(results, "mrr", [0, 1]), tmp_path / f"table.{suffix}", force=False)
    assert row in (tmp_path / f"table.{suffix}").read_text().splitlines()
