"""Each held-out query's rank, as rows for people."""

import numpy as np
import pandas as pd

from autosub.data.entities.table import EntityTable
from autosub.sampling.subgraph.sizes import SIDES
from autosub.tasks.link.metrics import Ranked
from autosub.tasks.link.vocabulary import Vocabulary


def rank_rows(ranked: Ranked, table: EntityTable) -> pd.DataFrame:
    """A row for each query, in the split's order: the triple, the end that it `asks` for, and its rank."""
    side, vocabulary = ranked.relation & 1, Vocabulary(table)
    head, tail = np.where(side, [ranked.answer, ranked.head], [ranked.head, ranked.answer])
    names = (
        vocabulary.entity_columns("head", head)
        | vocabulary.relation_columns(ranked.relation >> 1)
        | vocabulary.entity_columns("tail", tail)
    )
    metrics = {
        "asks": np.array(SIDES)[side],
        "rank": ranked.rank,
        "rivals": ranked.rivals,
        "popularity_rank": ranked.popularity_rank,
        "covered": ranked.covered,
        "known_answers": ranked.known_answers,
        "entity_degree": ranked.head_degree,
        "answer_degree": ranked.answer_degree,
    }
    return pd.DataFrame(names | metrics).take(np.lexsort((side, ranked.row)))
