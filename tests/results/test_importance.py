import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from autosub.config.reading import read_space
from autosub.results.report.importance import CHANCE, _TwoSides, importance
from autosub.tuning.study.records import SamplerRecord, StudyRecord, TrialRecord
from autosub.tuning.study.study import Study

SPACE = {
    "sampler": {"prior": {"low": 0.0, "high": 1.0}, "fanout": [5, 10, "all"]},
    "predictor": {"layers": [4, 6, 8], "aggregation": ["sum", "mean", "max"], "mask_unreached": [True, False]},
    "training": {"lr": {"low": 0.001, "high": 0.01}},
}


def draw_sampler(random):
    return {"sampler.prior": random.uniform(), "sampler.fanout": [5, 10, "all"][random.integers(3)]}


def draw_predictor(random):
    return {
        "predictor.layers": [4, 6, 8][random.integers(3)],
        "predictor.aggregation": ["sum", "mean", "max"][random.integers(3)],
        "predictor.mask_unreached": bool(random.integers(2)),
        "training.lr": random.uniform(0.001, 0.01),
    }


def study_of(configs, gains, strategy="nested"):
    """`configs` are pairs of a sampler's settings and a predictor's."""
    space = read_space(SPACE, {"search.strategy": strategy}).document()
    study = Study(StudyRecord(uid="", space=space, fitted=space, fingerprint="", objective="valid_mrr", sample=1))
    for number, ((outer, inner), gain) in enumerate(zip(configs, gains, strict=True)):
        known = [sampler.params for sampler in study.samplers]
        if outer not in known:
            study.samplers.append(SamplerRecord(id=len(known), params=outer, origin="random"))
        sampler = [*known, outer].index(outer)
        study.trials.append(
            TrialRecord(id=number, sampler=sampler, params=inner, origin="random", state="pruned", gain=gain)
        )
    return study


def nested_configs(random, count):
    """The first config, and then by turns one with another predictor and one with another sampler."""
    sampler, predictor = draw_sampler(random), draw_predictor(random)
    pairs = [((sampler, draw_predictor(random)), (draw_sampler(random), predictor)) for _ in range(count // 2)]
    return [(sampler, predictor), *(config for pair in pairs for config in pair)]


@pytest.mark.parametrize("strategy", ["nested", "random"])
def test_it_finds_the_value_that_decides_and_says_which_was_better(strategy):
    random = np.random.default_rng(0)
    flat = [(draw_sampler(random), draw_predictor(random)) for _ in range(20)]
    configs = flat if strategy == "random" else nested_configs(random, 30)
    gains = [random.normal(0, 0.003) - 0.05 * (inner["predictor.aggregation"] == "max") for _, inner in configs]
    (finding,) = importance(study_of(configs, gains, strategy)).findings
    assert (finding.key, finding.worse) == ("predictor.aggregation", "max")
    assert sorted(finding.better.split(" or ")) == ["mean", "sum"]
    assert finding.difference == pytest.approx(0.05, abs=0.005)


def test_a_range_is_reported_in_thirds():
    sampler, predictor = draw_sampler(random := np.random.default_rng(0)), draw_predictor(random)
    configs = [(sampler | {"sampler.prior": step / 20}, predictor) for step in range(15)]
    gains = [random.normal(0, 0.001) + 0.02 * (step >= 10) for step in range(15)]
    found = importance(study_of(configs, gains))
    assert [(each.key, each.better, each.trials) for each in found.findings] == [
        ("sampler.prior", "0.5 to 0.7", (5, 10))
    ]
    assert len(found.untested) == 5


def test_a_sampler_is_not_blamed_for_the_predictors_that_were_tried_on_it():
    configs = nested_configs(random := np.random.default_rng(1), 30)
    gains = [random.normal(0, 0.003) - 0.05 * (inner != configs[0][1]) for _, inner in configs]
    assert not importance(study_of(configs, gains)).findings
    assert importance(study_of(configs, gains, "random")).findings  # where they are all pooled, it is


def test_one_disaster_is_no_finding():
    configs = nested_configs(random := np.random.default_rng(2), 20)
    gains = [random.normal(0, 0.003) - 0.3 * (number == 5) for number in range(len(configs))]
    assert not importance(study_of(configs, gains)).findings


def test_a_finding_holds_when_any_trial_is_left_out():
    random, checked = np.random.default_rng(4), 0
    for _ in range(30):
        configs = [(draw_sampler(random), draw_predictor(random)) for _ in range(12)]
        is_masked = np.array([inner["predictor.mask_unreached"] for _, inner in configs])
        gains = random.normal(0, 0.01, 12) + 0.025 * is_masked
        findings = importance(study_of(configs, gains, "random")).findings
        if any((each.key, each.better) == ("predictor.mask_unreached", "true") for each in findings):
            checked += 1
            for left_out in range(12):
                ranks, side = stats.rankdata(np.delete(gains, left_out)), np.delete(is_masked, left_out)
                assert stats.ttest_ind(ranks[side], ranks[~side], alternative="greater").pvalue <= CHANCE / 2
    assert 5 < checked < 30


def test_noise_rarely_gives_a_finding():
    random, studies = np.random.default_rng(3), 100
    found = 0
    for count in random.integers(6, 31, studies):
        configs = nested_configs(random, count)
        found += bool(importance(study_of(configs, 0.02 * random.standard_t(3, len(configs)))).findings)
    assert found <= CHANCE * studies


@settings(max_examples=30)
@given(st.lists(st.integers(-5, 5), min_size=8, max_size=8, unique=False).filter(lambda gains: len(set(gains)) > 3))
def test_with_one_block_the_test_is_student_s_on_ranks(gains):
    sample = _TwoSides(np.array(gains, float), np.zeros(8, int), np.arange(8) < 3)
    ranks = stats.rankdata(gains)
    expected = stats.linregress(sample.is_inside.astype(float), ranks)
    assert sample.p_value(np.sign(expected.slope)) == pytest.approx(expected.pvalue)
    assert sample.difference(sample.gain) == pytest.approx(np.mean(gains[:3]) - np.mean(gains[3:]))
