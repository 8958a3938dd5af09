import math
import shutil
from pathlib import Path

import pytest

import autosub
from tests.studies import EVALUATION, MARGIN, TRIALS, MadeUpTrial, relation_result, write_study

FIRST = TRIALS[0]


def verdict_of(tmp_path, *arguments, **settings):
    return autosub.show(write_study(tmp_path / "kg", *arguments, **settings).path).verdict


def test_the_gain_is_the_sum_of_the_races_that_led_to_the_winner(tmp_path):
    verdict, margin = verdict_of(tmp_path), MARGIN * math.sqrt(2)
    assert verdict.gain == pytest.approx(0.05) and verdict.interval == pytest.approx((0.05 - margin, 0.05 + margin))
    assert (verdict.baselines, verdict.warnings) == ({"popularity": 0.0625}, [])
    assert "MRR is 0.688 (95% interval 0.512 to 0.812), where ranking by popularity gets 0.062." in verdict.text
    assert "The search paid off: trial 2 beat the first config by 0.050" in verdict.text


@pytest.mark.parametrize(
    ("trials", "limits", "gain", "said"),
    [
        ([FIRST], {}, 0, "The first config won: no other was scored."),
        (["Error", FIRST, TRIALS[3]], {}, 0, "The first config won: the one challenger did not beat it"),
        ([FIRST, TRIALS[3], TRIALS[5]], {}, 0, "none of 2 challengers beat it on validation, so the search gained"),
        ([FIRST, MadeUpTrial(MARGIN / 2, [0.3])], {}, MARGIN / 2, "which could be chance"),
        (
            [FIRST, MadeUpTrial(0.2, [0.5], latency=9)],
            {"latency_ms": 5},
            0,
            "did not beat it on validation within the limits",
        ),
        (
            [MadeUpTrial(0, [0.5], latency=9), MadeUpTrial(-0.2, [0.3])],
            {"latency_ms": 5},
            0,
            "Trial 1 (the first incumbent within",
        ),
        (
            [MadeUpTrial(0, [0.5], latency=9), MadeUpTrial(-0.2, [0.3]), MadeUpTrial(-0.1, [0.4])],
            {"latency_ms": 5},
            0.1,
            "trial 2 beat trial 1 (the first incumbent within the limits) by 0.100",
        ),
    ],
)
def test_it_says_who_won_and_against_whom(tmp_path, trials, limits, gain, said):
    verdict = verdict_of(tmp_path, trials, limits=limits)
    assert said in verdict.text and verdict.gain == pytest.approx(gain)


@pytest.mark.parametrize(("gain", "said"), [(0.03, "though no race confirmed it"), (-0.01, "gained nothing")])
def test_a_winner_that_never_raced_has_a_gain_but_no_interval(tmp_path, gain, said):
    store = (folder := write_study(tmp_path / "kg", TRIALS[:2])).open()
    store.put_trial(store.study.trials[1].changed(races=[], gain=gain))
    verdict = autosub.show(folder.path).verdict
    assert (verdict.gain, verdict.interval) == (gain, None) and said in verdict.text


@pytest.mark.parametrize(
    ("scores", "settings", "said"),
    [
        ([0.3, 0.4, 0.45], {}, "More time would help"),
        ([0.45, 0.45, 0.451], {}, "More training is unlikely to help"),
        ([0.3, 0.4, 0.45], {"budget": "10m", "search.trials": 1}, "`search.trials` allows no more trials"),
    ],
)
def test_it_says_whether_more_time_would_help(tmp_path, scores, settings, said):
    assert said in verdict_of(tmp_path, [MadeUpTrial(0, scores)], **{"training.queries": None}, **settings).text


def test_it_warns_of_relations_that_trail_popularity(tmp_path):
    behind = [relation_result(f"r{number}", 0.2, popularity=0.3 + number / 10) for number in range(5)]
    harmless = [relation_result("ahead", 0.5), relation_result("rare", 0.1, popularity=0.5, queries=2)]
    *named, rest = verdict_of(tmp_path, test=EVALUATION | {"by_relation": harmless + behind}).warnings
    assert [warning.split("'")[1] for warning in named] == ["r4", "r3", "r2"] and "2 more" in rest


def test_it_warns_of_a_model_that_is_no_better_than_its_baseline_and_of_a_small_test(tmp_path):
    warnings = verdict_of(tmp_path, test=EVALUATION | {"popularity_mrr": 0.7, "warning": "Too small."}).warnings
    assert warnings[0] == "Too small." and "no better than ranking by popularity" in warnings[1]


def test_there_is_none_without_a_model_and_no_gain_in_format_1(tmp_path):
    assert verdict_of(tmp_path, status="exploring") is None
    verdict = autosub.show(shutil.copytree(Path(__file__).parents[1] / "stored" / "link-1", tmp_path / "old")).verdict
    assert (verdict.gain, verdict.interval) == (None, None) and "MRR is" in verdict.text
