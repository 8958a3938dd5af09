"""Link prediction on one dataset."""

import hashlib
import time
from collections.abc import Callable
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from autosub.config.entities import Entities
from autosub.config.link import LinkConfig, LinkSampler
from autosub.config.settings import Config
from autosub.config.space import Range, Space
from autosub.data.dataset import Dataset, LeaveOut, check_fingerprint, open_dataset, read_json
from autosub.data.entities.table import EntityTable, load_entity_table, open_entity_table
from autosub.data.loading.load import align, load_dataset, load_other, stage
from autosub.errors import InputError
from autosub.sampling.subgraph.queries import Queries, example_queries, make_queries
from autosub.sampling.subgraph.sampler import SubgraphSampler
from autosub.sampling.subgraph.sizes import Sizes, sizes_of
from autosub.tasks.link.cold_start import choose_cold, wanted_shares
from autosub.tasks.link.evaluation import protocol
from autosub.tasks.link.focus import Focus
from autosub.tasks.link.heldout import Direction, HeldOut, directed, hold_out, query_keys, query_order
from autosub.tasks.link.learner import LinkLearner
from autosub.tasks.link.metrics import LinkEvaluation, Ranked, summarise
from autosub.tasks.task import Profile, Task

PROFILE_QUERIES = 128
LEAST_REFINED = 500
"""On fewer validation queries, a choice of sizes by relation would lose more than it could save."""


class LinkTask(Task):
    objective = "valid_mrr"
    can_inherit = True
    training_threads = 32  # the queries of a usual step
    most_epochs = 16
    is_split_here = False

    def __init__(self, dataset: Dataset, table: EntityTable | None = None, direction: Direction = "both") -> None:
        self.direction = direction
        self.table = table or load_entity_table(Entities(), dataset)
        self.dataset, self.fingerprint, self.examples = dataset, dataset.fingerprint, 2 * len(dataset.train)
        self.held_out: Callable[..., HeldOut] = lru_cache(16)(partial(hold_out, dataset, direction=direction))
        self.focus: Callable[[float, float, LeaveOut], Focus] = lru_cache(2)(
            partial(Focus, dataset, direction=direction)
        )
        probe = directed(dataset.valid)[query_order(dataset.valid, direction)]
        self._probe = probe[probe[:, 1] < dataset.graph.relations]

    def __reduce__(self) -> tuple[Any, ...]:
        return LinkTask, (self.dataset, self.table, self.direction)

    def with_table(self, table: EntityTable) -> "LinkTask":
        """The same task with another table of its entities."""
        return LinkTask(self.dataset, table, self.direction)

    @classmethod
    def load(cls, config: Config) -> "LinkTask":
        assert isinstance(config, LinkConfig)
        dataset = load_dataset(config)
        task = cls(dataset, load_entity_table(config.entities, dataset), config.target_direction)
        task.is_split_here = Path(config.data).is_file()
        if not len(task._probe):
            raise InputError(f"{config.data}: no validation triple has a relation that training has.")
        return task

    @classmethod
    def reopen(cls, folder: Path, config: LinkConfig, data: str | None) -> "LinkTask":
        """The data that `store` wrote into `folder`; or other `data`, as the model in that folder needs it."""
        dataset = open_dataset(folder / "data")
        if data is not None:
            dataset = align(load_other(config, data), dataset)
        return cls(dataset, open_entity_table(folder / "entities", config.entities, dataset), config.target_direction)

    @classmethod
    def reopen_learner(cls, folder: Path, config: Config, data: str | None, device: torch.device) -> LinkLearner:
        assert isinstance(config, LinkConfig)
        task = cls.reopen(folder, config, data)
        counts = read_json(folder / "sizes.json")
        return LinkLearner(task, config, device, Sizes(np.array(counts["entities"]), np.array(counts["edges"])))

    def store(self, folder: Path) -> None:
        """Write the data into a model's `folder`."""
        self.dataset.save(folder / "data")
        self.table.save(folder / "entities")

    @classmethod
    def stage(cls, data: Any, config: Config) -> str:
        return stage(data, config)

    def size(self, split: str) -> int:
        return len(getattr(self.dataset, split)) * (2 if self.direction == "both" else 1)

    def distinct_queries(self, split: str, queries: slice) -> int:
        triples = getattr(self.dataset, split)
        head, relation, _ = directed(triples)[query_order(triples, self.direction)[queries]].T
        return len(np.unique(query_keys(head, relation)))

    def summarise(self, ranked: Ranked, split: str) -> LinkEvaluation:
        """The metrics for people, of all the queries of `split` or of a sample."""
        words = protocol(self.dataset, split, self.direction)
        if len(ranked.rank) < self.size(split):
            words += f"; a fixed sample of the {self.size(split):,} queries"
        return summarise(ranked, self.dataset.relations, split, words, self.table.relation_labels)

    def as_read(self) -> list[str]:
        report = self.dataset.report.model_copy(update={"example_labels": self.table.example_labels()})
        return [f"As read: {line}" for line in report.as_read()]

    def notes(self) -> list[str]:
        return self.dataset.report.notes() + self.table.notes()

    def mismatches(self) -> list[str]:
        return self.dataset.report.mismatches()

    @classmethod
    def check_stored(cls, folder: Path) -> None:
        check_fingerprint(folder / "data")

    def with_stored_split(self, config: Config, folder: Path) -> "LinkTask":
        from autosub.data.loading.comparing import same_facts

        assert isinstance(config, LinkConfig)
        # The column `split.by` is part of the data, and the saved splits cannot show that it is unchanged.
        if not (self.is_split_here and folder.is_dir()) or config.split.by is not None:
            return self
        try:
            stored = load_dataset(config.model_copy(update={"data": str(folder)}))
        except InputError:  # they were saved under other settings, which the study's refusal will name
            return self
        if not same_facts(config, stored):
            return self
        return LinkTask(stored, load_entity_table(config.entities, stored), self.direction)

    def learner(self, config: Config, device: torch.device) -> LinkLearner:
        assert isinstance(config, LinkConfig)
        return LinkLearner(self, config, device)

    def training_queries(
        self, examples: np.ndarray, sampler: LinkSampler, key: int = 0, cold_start: float = 0.0
    ) -> Queries:
        """Example 2i asks for the tail of training triple i, and 2i + 1 for its head.

        The share `cold_start` of them, drawn by `key`, hide all their known answers. Unless it is 0, the share rises
        for a relation whose validation queries often have no known answer.
        """
        graph, (head, relation, answer) = self.dataset.graph, example_queries(self.dataset.train, examples)
        is_cold = None
        if cold_start:
            share = np.maximum(cold_start, self._cold_shares[relation])
            is_cold = choose_cold(graph, examples, head, relation, share, key)
        return make_queries(graph, head, relation, answer, self.leave_out(sampler), is_cold)

    @cached_property
    def _cold_shares(self) -> np.ndarray:
        return wanted_shares(self.dataset.graph, self._probe[:, 0], self._probe[:, 1])

    def leave_out(self, sampler: LinkSampler) -> LeaveOut:
        """What a training query hides, with `auto` settled by the data."""
        return self.dataset.leave_out if sampler.leave_out == "auto" else sampler.leave_out

    def probe(self, count: int) -> np.ndarray:
        """`[3, count]`: the heads, relations and answers of a fixed sample of validation queries."""
        return self._probe[:count].T

    def write_splits(self, folder: Path) -> None:
        if self.is_split_here:
            from autosub.data.splitting.split_files import write_splits

            write_splits(self.dataset, folder)

    def can_refine(self, space: Space, queries: int) -> bool:
        is_open = any(key in space.dimensions for key in ("sampler.r_V", "sampler.r_E"))
        is_asked = space.base.search.refine and space.base.search.tolerance is not None
        return is_asked and is_open and queries >= LEAST_REFINED

    def fit(self, space: Space) -> Space:
        graph, search = self.dataset.graph, space.base.search
        for key, bounds, total in (
            ("sampler.r_V", search.entities, graph.entities),
            ("sampler.r_E", search.edges, graph.edges),
        ):
            if bounds and isinstance(ratios := space.dimensions.get(key), Range):
                low, high = max(ratios.low, min(bounds[0] / total, 0.5)), min(ratios.high, bounds[1] / total)
                space = space.with_dimension(key, Range(low, high, ratios.log)) if low < high else space
        return space

    def profile(self, config: Config) -> Profile:
        assert isinstance(config, LinkConfig)
        graph, digest = self.dataset.graph, hashlib.sha256(config.sampler.leave_out.encode())
        sampler = SubgraphSampler(graph, config.sampler)
        sizes = sizes_of(config.sampler, graph, self.dataset.relations)
        probe, totals = self.probe(PROFILE_QUERIES), np.zeros(4)
        for head, relation, answer in np.array_split(probe, min(probe.shape[1], 32), axis=1):
            start = time.thread_time()
            batch = sampler.sample(make_queries(graph, head, relation), sizes)
            spent = time.thread_time() - start
            totals += (batch.entity == answer[batch.query]).sum(), len(batch.entity), len(batch.weight), spent
            assert batch.features is not None
            for array in (batch.entity, *batch.edges, batch.weight, batch.in_degree, batch.features.value.round(2)):
                digest.update(array.tobytes())
        coverage, entities, edges, seconds = (totals / probe.shape[1]).tolist()
        sampled = {"entity_ratio": entities / graph.entities, "edge_ratio": edges / graph.edges}
        metrics = {"coverage": coverage, "entities": entities, "edges": edges, "sampling_ms": 1000 * seconds}
        return Profile(digest.hexdigest()[:16], metrics | sampled)

    def totals(self) -> dict[str, int]:
        return {"sampler.r_V": self.dataset.graph.entities, "sampler.r_E": self.dataset.graph.edges}

    def shrunk(self, config: Config, space: Space, factor: float) -> Config:
        ratios = {}
        for key in self.totals().keys() & space.dimensions.keys():
            name = key.removeprefix("sampler.")
            if isinstance(ratio := getattr(config.sampler, name), float):
                ratios[name] = space.dimensions[key].at_most(ratio * factor)
        return config.replace("sampler", **ratios)
