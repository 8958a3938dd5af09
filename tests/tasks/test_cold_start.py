"""Training for entities with no known answer, and for one direction."""

import pickle

import numpy as np
import pytest

from autosub.config.link import LinkConfig
from autosub.tasks.link import cold_start
from autosub.tasks.link.task import LinkTask
from autosub.tasks.registry import load_task
from tests.graphs import write_folder
from tests.tasks.test_training import CPU, small


def write_drugs(folder, drugs=240, kinds=6, targets=8):
    """A drug binds all the genes of its kind. Held-out drugs have a kind, and no known target."""
    facts = [(f"drug{drug}", "is", f"kind{drug % kinds}") for drug in range(drugs)]
    binds = [(f"drug{d}", "binds", f"gene{d % kinds}.{gene}") for d in range(drugs) for gene in range(targets)]
    held = 2 * kinds * targets
    return write_folder(
        folder, {"train": facts + binds[2 * held :], "valid": binds[:held], "test": binds[held:][:held]}
    )


def test_a_share_of_the_queries_is_cold_however_a_step_is_divided(tmp_path):
    config = small(write_drugs(tmp_path), target_direction="head")  # every gene has known drugs
    task = load_task(config)

    def is_cold(examples, key, share=0.25):
        return task.training_queries(examples, config.sampler, key, share).is_cold

    everyone = np.arange(task.examples)
    assert is_cold(everyone, 1).mean() == pytest.approx(0.25, abs=0.03) and not is_cold(everyone, 1, 0).any()
    assert is_cold(everyone[::3], 1).tolist() == is_cold(everyone, 1)[::3].tolist()
    assert (is_cold(everyone, 1) & is_cold(everyone, 2)).mean() == pytest.approx(0.25**2, abs=0.02)


def test_the_share_rises_only_where_validation_has_no_known_answers(tmp_path):
    config = small(write_drugs(tmp_path))
    task = load_task(config)
    queries = task.training_queries(np.arange(task.examples), config.sampler, 0, 0.1)
    asks_for_genes = queries.relation == 2 * task.dataset.relations.index("binds")
    shares = [queries.is_cold[chosen].mean() for chosen in (asks_for_genes, ~asks_for_genes)]
    assert shares == pytest.approx([cold_start.MOST_RAISED, 0.1], abs=0.03)


@pytest.mark.parametrize("share", [0, 1])
def test_a_cold_query_trains_with_its_other_answers_unseen_and_masked(tmp_path, share):
    settings = {"training.cold_start": share, "sampler.r_V": 1, "sampler.heuristic": "random"}
    config = small(write_drugs(tmp_path, drugs=36), **settings)
    learner = load_task(config).learner(config, CPU)
    binds = learner.dataset.relations.index("binds")
    row = np.flatnonzero(learner.dataset.train[:, 1] == binds)[0]
    batch, table, _ = learner.sample(np.array([2 * row]), 0, False)
    seen = (batch.edges.source == batch.head[0]) & (batch.edges.relation == 2 * binds)
    assert seen.sum() == (0 if share else 7) and (table > len(batch.entity)).sum() == 7


def test_a_hub_is_never_cold(tmp_path, monkeypatch):
    monkeypatch.setattr(cold_start, "MOST_HIDDEN", 8)
    config = small(write_drugs(tmp_path))
    task = load_task(config)
    queries = task.training_queries(np.arange(task.examples), config.sampler, 0, 1.0)
    assert queries.is_cold.tolist() == [task.dataset.entities[head].startswith("drug") for head in queries.head]


@pytest.mark.parametrize(("direction", "side"), [("tail", 0), ("head", 1)])
def test_a_task_holds_out_one_direction(family, direction, side):
    config = small(family, target_direction=direction)
    task = pickle.loads(pickle.dumps(load_task(config)))
    assert task.size("test") == len(task.dataset.test) and set(task.probe(10)[1] % 2) == {side}
    assert task.distinct_queries("valid", slice(None)) == len(set(task.dataset.valid[:, 2 * side]))
    evaluation = task.learner(config, CPU).evaluate("valid")
    assert [row.asks for row in evaluation.by_relation] == [direction] and evaluation.queries == task.size("valid")


def test_focus_follows_the_direction(family):
    task = load_task(small(family, target_direction="head"))
    examples = task.focus(0.8, 0.0, "edge").examples(np.arange(task.examples), 1, is_focused=True)
    is_target = task.dataset.train[:, 1] == task.dataset.valid[0, 1]
    drawn = [np.mean(is_target[examples >> 1] & (examples & 1 == side)) for side in (0, 1)]
    unfocused = 0.2 * is_target.mean() / 2
    assert drawn == pytest.approx([unfocused, 0.8 + unfocused], abs=0.02)


@pytest.mark.parametrize("unseen", [None, "head"])
def test_matching_leaves_the_target_relation_its_share_of_training(tmp_path, unseen):
    random = np.random.default_rng(0)
    rows = {f"drug{drug}\ttargets\tgene{gene}" for drug in range(100) for gene in random.integers(80, size=20)}
    rows |= {f"drug{drug}\tin\tclass{drug % 7}" for drug in range(100)}
    rows |= {f"protein{one}\tbinds\tgene{other}" for one, other in random.integers([900, 80], size=(2000, 2))}
    (tmp_path / "graph.tsv").write_text("\n".join(sorted(rows)))
    split = {"unseen": unseen, "valid": 0.2}
    task = LinkTask.load(LinkConfig(data=str(tmp_path / "graph.tsv"), target_relations=["targets"], split=split))
    train, target = task.dataset.train, task.dataset.relations.index("targets")
    drawn = task.focus(0.0, 0.9, "edge").triples(np.arange(len(train)), key=0, is_focused=False)
    assert np.mean(train[drawn, 1] == target) == pytest.approx(np.mean(train[:, 1] == target), abs=0.01)
