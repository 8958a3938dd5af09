"""The unit that autosub splits. A *fact* is a triple, its exact mirror and its restatements under other relations."""

import numpy as np
import pyarrow as pa

from autosub.data.dataset import SPLITS
from autosub.data.drafting.draft import Draft
from autosub.data.drafting.links import Links
from autosub.data.drafting.restatements import find_restatements, number_facts
from autosub.data.report import Grouping

TRAIN, VALID, TEST = range(len(SPLITS))
_EXAMPLES = 5


class Facts:
    """The facts of some distinct `triples`, numbered from 0. `targets` marks the relations that may be held out."""

    def __init__(self, triples: np.ndarray, targets: np.ndarray) -> None:
        self.triples, self.targets = triples, targets
        self.links = Links(triples)
        self._restatements = find_restatements(self.links)
        self.of_link = number_facts(self.links, self._restatements)
        self.count = int(self.of_link.max()) + 1

    def of(self, triples: np.ndarray) -> np.ndarray:
        """The fact of each of `triples`, which must be among those that the facts were made from."""
        return self.of_link[self.links.find(triples)]

    def are_targets(self) -> np.ndarray:
        """By fact, whether it stands under a target relation."""
        return np.bincount(self.of_link[self.targets[self.links.relation]], minlength=self.count) > 0

    def divide(self, draft: Draft, part: np.ndarray) -> None:
        """Make the splits of `draft`. `part` is each fact's position in SPLITS, or -1 to withhold it.

        Restatements of a held-out fact that are outside the targets are withheld and counted.
        """
        fact = self.of(self.triples)
        triple_part = part[fact]
        draft.splits = {name: self.triples[triple_part == index] for index, name in enumerate(SPLITS)}
        draft.withhold(self.triples[triple_part < 0])
        for name in SPLITS[1:]:
            draft.keep_targets(name, self.targets, "restated_off_target")
        is_restated = (np.bincount(self.of_link) > 1)[fact]
        draft.grouping = Grouping(
            restated=int(is_restated.sum()),
            target_share=float(is_restated[self.targets[self.triples[:, 1]]].mean()),
            relations=self._largest_pairs(draft.relations),
        )

    def _largest_pairs(self, names: pa.Array) -> list[list[str]]:
        """A few pairs of relations that restate each other, by name: those whose smaller relation is largest."""
        sizes = np.bincount(self.links.relation)
        pairs = np.unique(np.sort(self._restatements, axis=1), axis=0)
        largest = pairs[np.argsort(-sizes[pairs].min(1), kind="stable")[:_EXAMPLES]]
        return [names.take(pair).to_pylist() for pair in largest]
