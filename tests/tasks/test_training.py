"""Training, saving and evaluating link predictors."""

import json
import time
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import autosub
from autosub.config.reading import read_config, read_space, shipped_spaces
from autosub.config.settings import Training
from autosub.config.space import Choice
from autosub.errors import DivergedError
from autosub.tasks.link.focus import Focus
from autosub.tasks.link.learner import PASS_VALUES
from autosub.tasks.link.matching import DEGREE_STEPS, kinds_of
from autosub.tasks.memory import MemoryMeter
from autosub.tasks.order import shuffled
from autosub.tasks.registry import load_task
from autosub.tasks.schedule import QuerySchedule, TimedSchedule
from autosub.tasks.trainer import Trainer
from tests.data.ogb_folders import write_biokg, write_wikikg2
from tests.graphs import directed, family_triples, graph_of, random_triples, write_family, write_folder

CPU = torch.device("cpu")


def small(data, queries=960, **overrides):
    sections = {
        "sampler": {"r_V": 0.05},
        "predictor": {"layers": 3, "dim": 16},
        "training": {"queries": queries, "lr": 0.01},
    }
    return read_config({"data": str(data), **sections}, overrides)


def trained(config, threads=1):
    trainer = Trainer(load_task(config).learner(config, CPU), threads)
    trainer.run(QuerySchedule(config.training, config.training.queries))
    return trainer


def weights(trainer):
    return torch.cat([weight.detach().flatten() for weight in trainer.learner.model.parameters()])


@pytest.mark.parametrize("message", ["drum", "nbfnet", "redgnn", "oneshot", "tests.plugins:Gated"])
def test_every_message_learns_a_two_step_rule(family, message):
    config = small(family, 2400, **{"predictor.message": message, "predictor.features": False})
    assert trained(config).learner.evaluate("test").mrr > 0.9


def test_rules_find_what_the_layers_cannot_reach(tmp_path):
    """People speak the language of the others in their town, whom one layer cannot reach."""
    homes = [(f"person{i}", "lives", f"town{i % 20}") for i in range(400)]
    tongues = [(f"person{i}", "speaks", f"language{i % 20}") for i in range(400)]
    folder = write_folder(tmp_path, {"train": homes + tongues[80:], "valid": tongues[:40], "test": tongues[40:80]})

    def mrr(rules):
        settings = {"sampler.r_V": 1, "sampler.heuristic": "random", "predictor.layers": 1, "predictor.rules": rules}
        result = trained(small(folder, **settings | {"training.small_entities": "all"})).learner.evaluate("test")
        return next(row.mrr for row in result.by_relation if row.asks == "tail")

    assert mrr(True) > 0.95 and mrr(False) < 0.5


@pytest.mark.parametrize("prior", [0, 1])
def test_random_triples_stay_at_chance(tmp_path, prior):
    triples = np.random.default_rng(0).permutation(
        np.unique(np.random.default_rng(1).integers(0, [200, 4, 200], (3000, 3)), axis=0)
    )
    folder = write_folder(tmp_path, {"train": triples[1000:], "valid": triples[:500], "test": triples[500:1000]})
    extras = dict.fromkeys(["predictor.rules", "predictor.degree_scaling"], bool(prior))
    config = small(folder, **{"sampler.r_V": 1, "sampler.prior": prior}, **extras)
    trainer, losses = Trainer(load_task(config).learner(config, CPU)), []
    trainer.run(QuerySchedule(config.training, 3200), report=lambda point: losses.append(point.loss))
    chance = np.mean(1 / np.arange(1, 199))
    assert trainer.learner.evaluate("test").mrr == pytest.approx(chance, abs=0.01)
    assert losses[-1] > np.log(198) - 0.1, "the training queries give their answers away"


def test_the_loss_is_a_softmax_with_other_answers_masked(tmp_path):
    triples = random_triples(0, 12, 2, 80)
    config = small(
        write_folder(tmp_path, {"train": triples[4:], "valid": triples[:2], "test": triples[2:4]}),
        **{"sampler.r_V": 0.6},
    )
    learner, examples = load_task(config).learner(config, CPU), np.arange(60)
    queries, sample = learner.task.training_queries(examples, config.sampler), learner.sample(examples, 0, False)
    true = {*map(tuple, directed(learner.dataset.train).tolist())}
    scores, expected = learner.model(sample.batch).tolist(), 0
    for i, (head, relation, answer) in enumerate(zip(*(column.tolist() for column in queries[:3]), strict=True)):
        assert (head, relation, answer) in true
        inside = {
            e: s for e, s, q in zip(sample.batch.entity.tolist(), scores, sample.batch.query, strict=True) if q == i
        }
        rivals = [score for entity, score in inside.items() if entity == answer or (head, relation, entity) not in true]
        expected += np.logaddexp.reduce([*rivals, 0.0]) - inside.get(answer, 0.0)
    assert learner.loss(sample, 0).item() == pytest.approx(expected, rel=1e-5)


def test_a_checkpoint_continues_exactly(family):
    config = small(family, 320, **{"predictor.dropout": 0.2, "sampler.fanout": 2})
    schedule, first = QuerySchedule(config.training, 320), Trainer(load_task(config).learner(config, CPU))
    first.run(schedule, until=160)
    second = Trainer(load_task(config).learner(config, CPU))
    second.restore(first.checkpoint())
    second.run(schedule)
    assert torch.equal(weights(second), weights(trained(config)))


@pytest.mark.parametrize("threads", [2, 3, 7, 40])
@pytest.mark.parametrize("message", ["nbfnet", "drum"])
@pytest.mark.parametrize("pass_values", [2**18, 2**12])
def test_threads_share_a_step_without_changing_it(family, monkeypatch, message, threads, pass_values):
    monkeypatch.setitem(PASS_VALUES, "cpu", pass_values)
    config = small(family, 48, **{"predictor.activation": "tanh", "predictor.message": message})
    one, several = trained(config), trained(config, threads)
    assert torch.quantile((weights(one) - weights(several)).abs(), 0.9) < 1e-5
    assert torch.equal(weights(several), weights(trained(config, threads)))


@pytest.mark.parametrize("message", ["nbfnet", "tests.plugins:Gated"])
def test_little_free_memory_gives_smaller_passes_and_the_same_step(family, monkeypatch, message):
    config = small(family, 48, **{"predictor.activation": "tanh", "predictor.message": message})
    roomy = trained(config)
    monkeypatch.setattr("autosub.tasks.link.learner.free_bytes", lambda device: 10**6)
    tight = trained(config)
    passes = [len(trainer.learner.parts(np.arange(16), 1, False)) for trainer in (roomy, tight)]
    assert passes == [1, 16] and torch.quantile((weights(roomy) - weights(tight)).abs(), 0.9) < 1e-5


def test_a_diverged_model_neither_trains_nor_scores(family):
    config = small(family, 32, **{"predictor.message": "tests.plugins:Diverges"})
    with pytest.raises(DivergedError, match="loss is nan"):
        trained(config)
    learner = load_task(config := small(family)).learner(config, CPU)
    learner.model.query.data[:] = torch.nan
    with pytest.raises(DivergedError, match="not finite"):
        learner.evaluate("valid")


@given(st.integers(1, 3000), st.integers(0, 2**32 - 1))
def test_each_epoch_has_each_example_once(examples, seed):
    first, second = shuffled(0, 2 * examples, examples, seed).reshape(2, -1)
    assert sorted(first) == sorted(second) == list(range(examples))
    assert examples < 20 or first.tolist() != second.tolist()


@given(share=st.floats(0.01, 0.99), key=st.integers(0, 2**62))
def test_focus_draws_each_triple_as_often_as_is_due(share, key):
    train, wanted = random_triples(0), {0: 0.75, 2: 0.25}
    valid = np.array([[0, 0, 1]] * 3 + [[0, 2, 1], [0, 9, 1]])  # training lacks the last relation
    focus = Focus(SimpleNamespace(train=train, valid=valid, graph=graph_of(train)), share, 0, "edge")
    drawn = np.bincount(focus.triples(np.arange(len(train)), key, True), minlength=len(train))
    due = [1 - share + share * wanted.get(r, 0) / np.mean(train[:, 1] == r) for r in train[:, 1]]
    assert np.abs(drawn - due).max() <= 1


@given(seed=st.integers(0, 50), leave_out=st.sampled_from([None, "edge", "mirror", "pair"]))
def test_a_triple_s_kind_is_what_its_ends_look_like_without_what_its_query_hides(seed, leave_out):
    triples = random_triples(seed, entities=30, count=120)
    triples = triples[triples[:, 0] != triples[:, 2]]
    train = np.unique(np.r_[triples[:60], triples[:20, ::-1]], axis=0)
    graph, asked = graph_of(train, entities=30), train if leave_out else triples[60:]

    def looks(triple):
        ends = {triple[0], triple[2]}
        pair = [other for other in train.tolist() if {other[0], other[2]} == ends]
        hidden = {None: [], "edge": [triple], "mirror": [triple, triple[::-1]], "pair": pair}[leave_out]
        others = [{other[0], other[2]} for other in train.tolist() if other not in hidden]
        degrees = [sum(end in other for other in others) for end in ends]
        return *sorted(int((degree >= DEGREE_STEPS).sum()) for degree in degrees), ends in others

    kinds, expected = kinds_of(graph, asked, leave_out).tolist(), list(map(looks, asked.tolist()))
    assert len(set(kinds)) == len(set(expected)) == len(set(zip(kinds, expected, strict=True)))


@pytest.mark.parametrize(("matching", "leaves"), [(0, 0.5), (0.9, 0.06)])
def test_matching_seldom_draws_a_kind_of_triple_that_validation_lacks(matching, leaves):
    ring = [[entity, 0, (entity + 1) % 400] for entity in range(400)]
    train = np.array(ring + [[entity, 0, 400 + entity] for entity in range(400)])  # each has an end with no other edge
    valid = np.array([[entity, 0, (entity + 7) % 400] for entity in range(400)])
    train = np.r_[train, [[entity, 1, (entity + step) % 400] for entity in range(400) for step in (2, 3)]]
    focus = Focus(
        SimpleNamespace(train=train, valid=valid, graph=graph_of(train, entities=800)), 0.999, matching, "edge"
    )
    drawn = train[focus.triples(np.arange(len(train)), 0, is_focused=True)]
    assert np.mean(drawn[:, 2] >= 400) == pytest.approx(leaves, abs=0.01)


@pytest.mark.parametrize("share", [0, 0.8])
def test_an_epoch_has_its_focus_s_share_of_validation_s_relations(family, share):
    config = small(family, **{"training.focus": share})
    task = load_task(config)
    learner = task.learner(config.replace("training", batch_size=task.examples), CPU)
    asked = learner.sample(learner.examples(0, np.inf, 1), 1, True).batch.relation
    held = task.dataset.valid[:, 1]
    usual = np.isin(task.dataset.train[:, 1], held).mean()
    assert usual < 0.7 and np.isin(asked // 2, held).mean() == pytest.approx(share + (1 - share) * usual, abs=0.01)
    assert np.mean(asked % 2) == 0.5


def test_a_long_training_is_focused_only_at_its_two_ends(family):
    config = small(family, 10**6, **{"training.focus": 0.99, "training.batch_size": 200})
    learner, schedule = load_task(config).learner(config, CPU), QuerySchedule(config.training, 10**6)

    def is_focused(done):
        relations = learner.dataset.train[learner.examples(done, schedule.at(done).left, 1) // 2, 1]
        return np.isin(relations, learner.dataset.valid[:, 1]).mean() > 0.9

    assert list(map(is_focused, [0, 7_800, 8_000, 967_800, 968_000])) == [True, True, False, False, True]


def test_the_queries_that_are_left_are_known_once_the_rate_falls():
    training = Training(batch_size=10, hold=0.5)
    for schedule in QuerySchedule(training, 1000), TimedSchedule(training, np.inf, 1, 1000):
        assert [schedule.at(done).left for done in (0, 490, 750)] == [np.inf, np.inf, 250]


def test_the_rate_rises_holds_and_falls_to_zero():
    schedule = QuerySchedule(Training(batch_size=10, warmup=0.1, hold=0.5, full_size=0.2), 1000)
    assert [schedule.at(done).rate for done in (0, 40, 90, 500, 750, 990)] == pytest.approx([0.1, 0.5, 1, 1, 0.5, 0.02])
    assert schedule.at(790).small and not schedule.at(800).small and schedule.at(1000) is None


def test_a_timed_schedule_is_repeated_by_its_count_of_queries(monkeypatch):
    now, done, rates = 0.0, 200, {}
    monkeypatch.setattr(time, "monotonic", lambda: now)
    timed = TimedSchedule(Training(batch_size=1), deadline=1400, slowdown=3, most=10**9, first=200, warmed=20, start=0)
    while phase := timed.at(done):
        rates[done], done, now = phase, done + 1, now + (1 if phase.small else 3)
    repeated = QuerySchedule(Training(batch_size=1, **timed.as_trained(done)), done)
    assert now == pytest.approx(1400, abs=3)
    for count, phase in rates.items():
        assert (repeated.at(count).rate, repeated.at(count).small) == (
            pytest.approx(phase.rate, abs=0.005),
            phase.small,
        )


def test_peak_memory_is_the_work_s_own():
    peaks = []
    for megabytes in (120, 20):
        meter = MemoryMeter(CPU)
        blocks = [torch.ones(250_000) for _ in range(megabytes)]
        meter.look()
        del blocks
        peaks.append(meter.peak_mb)
    assert peaks == pytest.approx([120, 20], abs=8)


@pytest.mark.parametrize("name", [name for name in shipped_spaces() if read_space(name).base.task == "link"])
def test_every_option_of_every_shipped_space_trains(family, name):
    task = load_task((space := read_space(name, {"data": str(family)})).base)
    space = task.fit(space)
    typical = space.config(space.nearest({}))
    changes = [{}] + [
        {key: value}
        for key, dimension in space.dimensions.items()
        for value in (dimension.values if isinstance(dimension, Choice) else (dimension.low, dimension.high))
    ]
    for change in changes:
        config = typical.replace("training", batch_size=2)
        for key, value in change.items():
            config = config.replace(key.split(".")[0], **{key.split(".")[1]: value})
        trainer = Trainer(task.learner(config, CPU))
        before = weights(trainer)
        trainer.run(QuerySchedule(config.training, 4))
        assert not torch.equal(before, weights(trainer)) and weights(trainer).isfinite().all(), change


@pytest.fixture(scope="module")
def model(family, tmp_path_factory):
    return autosub.train(small(family, 2400).document(), tmp_path_factory.mktemp("trained") / "model")


def test_a_saved_model_gives_the_results_that_training_reported(model):
    assert autosub.evaluate(model.model_path, split="valid").mrr == model.metrics["valid_mrr"] > 0.9


def test_a_model_is_never_overwritten(model, family):
    before = (model.model_path / "weights.safetensors").read_bytes()
    with pytest.raises(autosub.InputError, match="never overwritten"):
        autosub.train(small(family).document(), model.model_path)
    assert (model.model_path / "weights.safetensors").read_bytes() == before


def test_a_model_runs_on_other_entities_with_relations_matched_by_name(model, tmp_path):
    folder = write_family(tmp_path, families=20)
    for path in folder.iterdir():
        triples = [line.split("\t") for line in path.read_text().splitlines()]
        extra = "x\tadmires\ty\n" * (path.stem == "train")  # sorts first, so it shifts every id
        path.write_text("".join(f"new {h}\t{r}\tnew {t}\n" for h, r, t in triples if r != "knows") + extra)
    assert autosub.evaluate(model.model_path, data=folder).mrr > 0.9


def test_a_model_is_not_scored_on_what_it_trained_on(model, tmp_path):
    parents = [triple for triple in family_triples() if triple[1] == "parent"]
    folder = write_folder(tmp_path, {"train": parents[8:], "valid": parents[:4], "test": parents[4:8]})
    with pytest.raises(autosub.InputError, match="trained on every triple"):
        autosub.evaluate(model.model_path, data=folder)


@pytest.mark.parametrize(("content", "cause"), [(json.dumps({"format": 99}), "later autosub"), ("{", "damaged")])
def test_an_unreadable_model_says_why(tmp_path, content, cause):
    (tmp_path / "model.json").write_text(content)
    with pytest.raises(autosub.InputError, match=cause):
        autosub.evaluate(tmp_path)


def test_a_study_with_no_model_says_so(tmp_path):
    (tmp_path / "optuna.db").touch()
    with pytest.raises(autosub.InputError, match="no model yet"):
        autosub.evaluate(tmp_path / "model")


def test_seeds_report_each_run_with_mean_and_deviation(family, tmp_path):
    result = autosub.train(small(family, 32).document(), tmp_path / "out", seeds=[0, 1, 2])
    scores = [autosub.evaluate(tmp_path / "out" / f"seed-{seed}", split="valid").mrr for seed in range(3)]
    assert result.metrics["valid_mrr"] == pytest.approx(np.mean(scores))
    assert result.deviation["valid_mrr"] == pytest.approx(np.std(scores, ddof=1)) != 0


@pytest.mark.parametrize(("write", "space"), [(write_biokg, "ogbl-biokg"), (write_wikikg2, "ogbl-wikikg2")])
def test_ogb_sets_train_and_score_through_their_shipped_spaces(write, space, tmp_path):
    write(tmp_path)
    space = read_space(space, {"data": str(next(tmp_path.iterdir())), "training.queries": 32})
    config = space.config(space.nearest({}))
    result = autosub.evaluate(autosub.train(config.document(), tmp_path / "model").model_path)
    assert "OGB's Evaluator" in result.protocol and 0 < result.mrr <= 1
