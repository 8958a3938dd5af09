"""The model's work for `speed.py`, as autosub does it and as a user of torch-scatter would."""

import ctypes
import itertools
import re
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import torch_scatter

from autosub.config.reading import read_config
from autosub.models.operands import Wiring, by_layer
from autosub.models.plain import PlainBackend
from autosub.tasks import trainer
from autosub.tasks.registry import load_task
from autosub.tasks.schedule import QuerySchedule

ENTITIES, DIM = 4094, 64


class Spec(NamedTuple):
    work: str
    data: str
    message: str
    reduce: str = "sum"
    rival: str = "baseline"
    """`ours`; `baseline`, which takes the batch whole; or `aided`, which takes it in our cache-sized parts."""


class Baseline(PlainBackend):
    """The plain back end on torch-scatter, spared its multiplication by weights that are all one here."""

    def aggregate(self, state: Any, scale: Any, shift: Any, weight: Any, wiring: Wiring, is_max: bool) -> Any:
        return self.reduce(_messages(state, scale, shift, weight, wiring), wiring.target, wiring.rows, is_max)


def learner_of(data: str, entities: int, **predictor: Any) -> Any:
    """A learner on subgraphs of that many entities, with all their edges."""
    predictor |= {"mask_unreached": False}  # every layer does all its work
    config = read_config({"data": data, "predictor": predictor, "training": {"small_entities": "all"}})
    task: Any = load_task(config)
    config = config.replace("sampler", r_V=min(1, entities / task.dataset.graph.entities), r_E=1, fill=True)
    return task.learner(config, torch.device("cpu"))


def use_stock_allocator() -> None:
    torch.set_num_threads(1)
    trainer.keep_freed_memory = lambda: None


def run(spec: Spec) -> None:
    _prepared(spec)()


def peak_mb(spec: Spec) -> float:
    """The growth of the kernel's high-water mark of resident memory."""

    def high_water() -> int:
        return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])

    work = _prepared.__wrapped__(spec)  # anew, since a trainer that has run keeps its working memory
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = high_water()
    work()
    return (high_water() - before) * 1024 / 1e6


@lru_cache(2)
def _prepared(spec: Spec) -> Callable[[], object]:
    update, count = "gru" if spec.message == "oneshot" else "linear", 8 if spec.work == "op" else 16
    learner = learner_of(spec.data, ENTITIES, dim=DIM, message=spec.message, aggregation=spec.reduce, update=update)
    if spec.rival != "ours":
        learner.model.backend = Baseline()
    if spec.rival == "baseline":
        learner.parts = lambda examples, *_: [examples]
    samples = [
        learner.sample(part, 0, False)
        for part in learner.parts(np.arange(count) * 9973 % learner.task.examples, 1, False)
    ]
    if spec.work == "op":
        passes = [_op(learner, sample.batch) for sample in samples]
        return lambda: [each() for each in passes]
    if spec.work == "inference":
        return lambda: [learner.model.infer(sample.batch) for sample in samples]
    ready, stepper = itertools.cycle(samples), trainer.Trainer(learner)
    learner.sample = lambda *_: next(ready)
    return lambda: stepper.run(QuerySchedule(learner.config.training, 10**9), stepper.queries + count)


def _messages(state: Any, scale: Any, shift: Any, weight: Any, wiring: Wiring) -> torch.Tensor:
    messages = state.index_select(0, wiring.source)
    if scale is not None:
        messages = messages * scale.index_select(0, wiring.slot)
    if shift is not None:
        messages = messages + shift.index_select(0, wiring.slot)
    return messages * weight[:, None] if weight.requires_grad else messages


def _op(learner: Any, batch: Any) -> Callable[[], None]:
    model, backend, reduce, rows = (
        learner.model,
        learner.model.backend,
        learner.config.predictor.aggregation,
        len(batch.entity),
    )
    flow, relation = model.flow(backend.send(model.inputs(batch))), backend.indices(batch.relation)
    scale, shift, attention, by_query = by_layer(model.message(relation, model.query[relation]), model.settings.layers)[
        0
    ]
    inputs = [
        None if x is None else x.detach().clone().requires_grad_() for x in (torch.randn(rows, DIM), scale, shift)
    ]
    weight, grad = backend.tensor(model.edge_weights(batch)).requires_grad_(bool(attention)), torch.randn(rows, DIM)
    wiring = Wiring(flow.source, flow.target, flow.slot if by_query else flow.relation, rows)

    def both_ways() -> None:
        if isinstance(backend, Baseline):
            out = torch_scatter.scatter(_messages(*inputs, weight, wiring), wiring.target, 0, None, rows, reduce)
        else:
            out = backend.aggregate(*inputs, weight, wiring, reduce == "max")
        torch.autograd.grad(out, [x for x in (*inputs, weight) if x is not None and x.requires_grad], grad)

    return both_ways
