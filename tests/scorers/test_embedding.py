"""The fused training step, against autograd on the formula."""

import numpy as np
import pytest
import torch

from autosub.config.link import LinkConfig
from autosub.scorers import embedding
from autosub.scorers.contrast import BATCH, Step
from autosub.tasks.link.task import LinkTask


@pytest.fixture
def scorer(family):
    return embedding.EmbeddingScorer(LinkTask.load(LinkConfig(data=str(family))).table, seed=0)


def step_of(scorer, negatives=20):
    random = np.random.default_rng(0)
    head, relation, answer = random.choice(scorer.table.dataset.train, BATCH).astype(np.int64).T.copy()
    return Step(head, 2 * relation, answer, random.choice(scorer.members, negatives))


def test_gradients_agree_with_autograd(scorer, monkeypatch):
    monkeypatch.setattr(embedding, "FEW_NEIGHBOURS", 4)
    scorer.weights *= 30
    step = step_of(scorer)
    rows = scorer.query_rows(*step[:3])
    table = torch.tensor(scorer.weights, dtype=torch.float64, requires_grad=True)
    numbers = torch.complex(*table.chunk(2, dim=1))
    head, turn, context_turn, offset = numbers[rows[:, :4].T]
    is_there = torch.tensor(rows[:, 4:, None] >= 0)
    context = (numbers[rows[:, 4:]] * is_there).sum(1) / is_there.sum(1).clamp(min=1)
    queries = head * turn + context * context_turn + offset * torch.tensor(rows[:, 3:4] >= 0)
    entities = numbers[-len(scorer.members) :]
    right = (queries * entities[step.answer].conj()).real.sum(1, keepdim=True)
    wrong = (queries @ entities[step.negatives].conj().T).real + np.log(len(entities) / len(step.negatives))
    cubes = sum((each.abs() ** 3).sum() for each in (head, turn, context, context_turn, entities[step.answer]))
    (embedding.PENALTY * cubes - torch.cat([right, wrong], 1).log_softmax(1)[:, 0].sum()).backward()

    used, gradients = scorer.gradients(step, rows)
    ours = np.zeros_like(scorer.weights)
    ours[used] = gradients
    assert ours == pytest.approx(table.grad.numpy(), abs=2e-3)


def test_a_training_query_does_not_see_its_answer(scorer):
    step = step_of(scorer)
    answer_rows = len(scorer.weights) - len(scorer.members) + step.answer
    neighbours = scorer.query_rows(*step[:3])[:, 4:]
    assert (neighbours >= 0).any() and not (neighbours == answer_rows[:, None]).any()
