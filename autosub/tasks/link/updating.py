"""Link prediction that goes on from a trained model, on its graph with more triples."""

import numpy as np
import torch

from autosub.config.link import LinkConfig
from autosub.config.settings import Config
from autosub.data.entities.table import EntityTable
from autosub.data.loading.additions import Grown
from autosub.sampling.hashing import derive_key
from autosub.scorers.scorer import Scorer
from autosub.tasks.link.draws import Purpose, draws
from autosub.tasks.link.ensemble import ScorerEnsemble
from autosub.tasks.link.growing import inherit_weights, with_same_rank
from autosub.tasks.link.learner import LinkLearner
from autosub.tasks.link.scorer_selection import ScorerTrainer
from autosub.tasks.link.task import LinkTask
from autosub.tasks.order import shuffled
from autosub.tasks.scorer_budget import ScorerBudget, ScorerReport

LEAST_LENGTH = 0.1
"""The shortest update, as a share of the first training's queries."""
NEW_RELATION_QUERIES = 8000
"""New relations have new weights, which need some hundreds of steps however few their triples are."""
RATE = 0.1
"""An update's peak learning rate, as a share of the first training's. With new relations it is the whole."""
WARMUP = 0.1
MOST_ADDED = 0.5
"""The largest share of queries that are drawn from the added triples. The others keep the model from forgetting."""


class UpdateTask(LinkTask):
    """Its learners start from the weights of `trained`."""

    def __init__(self, trained: LinkLearner, grown: Grown, table: EntityTable) -> None:
        super().__init__(grown.dataset, table, trained.task.direction)
        self.trained, self.added = trained, grown.added
        self.scorers: dict[str, Scorer] = {}
        config, before = trained.config, trained.dataset
        self._has_new_relations = grown.dataset.graph.relations > before.graph.relations
        self.config = config
        """What the updated model keeps: the first training's settings, from which each later update starts too."""
        if self._has_new_relations:
            self.config = config.model_copy(
                update={"predictor": with_same_rank(config.predictor, before.graph.relations)}
            )

        # The added triples are due as many queries each as the earlier ones have had.
        first_queries = config.training.queries or trained.task.default_queries
        due = first_queries * len(grown.added) / len(before.train)
        least = max(LEAST_LENGTH * first_queries, NEW_RELATION_QUERIES * self._has_new_relations)
        self._queries = max(round(min(max(due, least), first_queries)), config.training.batch_size)
        self.added_share = min(due / self._queries, MOST_ADDED)

    def update_config(self) -> Config:
        """`config`, with the short schedule of an update, and only the scorers that the model kept."""
        rate = self.config.training.lr * (1 if self._has_new_relations else RATE)
        # Another seed, or the update would begin with the very queries that the first training began with.
        seed = derive_key(self.config.seed, self.examples) % 2**31
        reseeded = self.config.model_copy(update={"seed": seed, "scorers": self.trained.scorers})
        return reseeded.replace("training", queries=self._queries, lr=rate, warmup=WARMUP, hold=0.0)

    def grow_scorers(self, seed: int) -> None:
        """Carry the model's scorers over to the larger graph, for a learner to train on.

        Raises:
            InputError: New texts need an encoder that is not on this machine. A saved model may come from anyone, so
                the one that it names is never downloaded.
        """
        kept = self.trained.ensemble.scorers if self.trained.ensemble else {}
        self.scorers = {name: scorer.grown(self.table, seed) for name, scorer in kept.items()}

    def learner(self, config: Config, device: torch.device) -> LinkLearner:
        assert isinstance(config, LinkConfig)
        learner = UpdateLearner(self, config, device)
        inherit_weights(learner.model, self.trained.model)
        return learner


class UpdateLearner(LinkLearner):
    """Draws a share of its queries from the added triples, and trains its task's scorers on."""

    task: UpdateTask

    def examples(self, done: int, left: float, key: int) -> np.ndarray:
        usual, added = super().examples(done, left, key), self.task.added
        among_added = shuffled(done, len(usual), 2 * len(added), self.config.seed)
        is_added = draws(key, Purpose.ADDED, np.arange(len(usual))) < self.task.added_share
        return np.where(is_added, 2 * added[among_added >> 1] + (among_added & 1), usual)

    def train_scorers(self, scorer_budget: ScorerBudget, threads: int) -> list[ScorerReport]:
        """Train the model's scorers further. All are kept, since the first training chose them."""
        learning = [scorer for scorer in self.task.scorers.values() if scorer.most_examples]
        for scorer in learning:
            ScorerTrainer(scorer, scorer_budget.training_seconds / len(learning), threads).run(1.0)
        self._adopt(ScorerEnsemble(self.task.scorers))
        return []
