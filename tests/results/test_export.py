import io
import shlex

import pandas as pd
import pytest
import yaml

import autosub
from autosub.config.reading import parse_assignments, read_config
from tests.studies import TRIALS, UNSCORED, write_study


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    settings = {"data": "graphs/my: graph.csv", "columns.head": "007", "split.seed": 3, "target_relations": ["no"]}
    return write_study(tmp_path_factory.mktemp("studies") / "kg", **settings).path


@pytest.mark.parametrize(
    ("options", "trials"),
    [
        ({}, [2]),
        ({"trial": 0}, [0]),
        ({"trial": 4}, [4]),
        ({"top": 3}, [2, 1, 0]),
        ({"top": 99}, [2, 1, 0, 5, 3]),
        ({"pareto": True}, [2, 1, 0, 5]),
        ({"pareto": True, "top": 2}, [2, 1]),
        ({"max_latency_ms": 2.5}, [2]),
        ({"max_latency_ms": 1.9}, [0]),
        ({"max_latency_ms": 2.2, "pareto": True}, [1, 0]),
    ],
)
def test_which_configs(study, options, trials):
    made = autosub.export(study, **options)
    assert [config.trial for config in made.configs] == trials
    documents = list(yaml.safe_load_all(made.text))
    assert [document["sampler"] for document in documents] == [config.config["sampler"] for config in made.configs]


def test_each_of_several_configs_gets_a_file_that_reads_back_anywhere(study, tmp_path, monkeypatch):
    summary = autosub.show(study)
    monkeypatch.chdir(tmp_path)
    stream, *files = autosub.export(study, "out/top.yaml", top=3).files
    assert [file.name for file in files] == ["top-1.yaml", "top-2.yaml", "top-3.yaml"]
    for file, trial in zip(files, summary.trials[:3], strict=True):
        config = read_config(file)
        assert (config.section("predictor"), config.section("training")) == (trial.predictor, trial.training)
        assert (config.data, config.columns.head, config.split.seed) == (summary.data, "007", 3)
        assert config.target_relations == ("no",)
        assert f"#   valid_mrr: {trial.metrics['valid_mrr']}\n" in file.read_text()
    with pytest.raises(autosub.InputError, match=r"top-1\.yaml"):
        read_config(stream)


def test_any_trial_is_exported_with_the_settings_and_figures_that_show_gives(tmp_path):
    folder = write_study(tmp_path / "kg", [*TRIALS, UNSCORED], limits={"latency_ms": 3.5})
    for trial in autosub.show(folder.path).trials:
        (made,) = autosub.export(folder.path, tmp_path / f"{trial.id}.yaml", trial=trial.id).configs
        config = read_config(tmp_path / f"{trial.id}.yaml")
        assert (made.trial, made.gain, made.metrics) == (trial.id, trial.gain, trial.metrics)
        for section in ("sampler", "predictor", "training"):
            assert config.section(section) == getattr(trial, section)
    assert (tmp_path / "2.yaml").read_text() == folder.best.read_text()
    assert "which failed" in (tmp_path / "4.yaml").read_text() and "never scored" in (tmp_path / "6.yaml").read_text()


def test_a_runner_up_says_how_to_get_the_usual_schedule(study):
    runner_up = autosub.export(study, top=2).configs[1]
    words = shlex.split(next(line for line in runner_up.yaml.splitlines() if "--set" in line)[1:])
    training = read_config(runner_up.config, parse_assignments(words[1::2])).training
    assert (training.warmup, training.hold, training.full_size) == (0.05, 0, 0.2)


def test_other_content_is_overwritten_only_by_force(study, tmp_path):
    out, mine = tmp_path / "top.yaml", tmp_path / "top-2.yaml"
    mine.write_text("mine")
    with pytest.raises(autosub.InputError, match="--force"):
        autosub.export(study, out, top=2)
    assert mine.read_text() == "mine" and not out.exists()
    forced = autosub.export(study, out, top=2, force=True)
    assert mine.read_text() == forced.configs[1].yaml
    assert autosub.export(study, out, top=2) == forced


def test_csv_has_every_trial_and_no_formula(study, tmp_path):
    made = autosub.export(study, tmp_path / "trials.csv")
    assert made.text == autosub.export(study, csv=True).text == made.files[0].read_text()
    table = pd.read_csv(io.StringIO(made.text), index_col="id")
    assert sorted(table.index) == list(range(len(TRIALS)))
    assert list(table.loc[1, ["gain", "valid_mrr", "sampler.r_V", "predictor.layers"]]) == [0.02, 0.47, 0.1, 3]
    assert table.error[4] == "'=RuntimeError: [red]out of \\x1b[2Jmemory"


def test_an_unfinished_study_gives_its_leaders_within_the_limits(tmp_path):
    folder = write_study(tmp_path / "kg", status="exploring", limits={"latency_ms": 2.5})
    with folder.lock():
        assert [config.trial for config in autosub.export(folder.path, top=9).configs] == [1, 0, 3]


@pytest.mark.parametrize(("trials", "cause"), [([UNSCORED], "has been scored"), (TRIALS[:1], "limits")])
def test_nothing_to_export(tmp_path, trials, cause):
    with pytest.raises(autosub.AutosubError, match=cause):
        autosub.export(write_study(tmp_path / "kg", trials, "exploring", limits={"latency_ms": 0.1}).path)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"max_latency_ms": 0.5}, "The quickest is trial 0, at 1 ms"),
        ({"max_latency_ms": float("nan")}, "above 0"),
        ({"top": 0}, "above 0"),
        ({"csv": True, "top": 2}, "all trials"),
        ({"csv": True, "trial": 0}, "all trials"),
        ({"trial": 1, "pareto": True}, "names one config"),
        ({"trial": 6}, "6 trials, numbered from 0"),
        ({"trial": -1}, "numbered from 0"),
        ({"out": ".", "top": 2}, "is a folder"),
    ],
)
def test_refusals(study, options, cause):
    with pytest.raises(autosub.AutosubError, match=cause):
        autosub.export(study, **options)
