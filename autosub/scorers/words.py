"""The scorer `words`: which words two entities' texts share. It needs no model and no training."""

import threading

import numpy as np

from autosub.data.entities.table import EntityTable
from autosub.sampling.subgraph.tally import new_tally
from autosub.scorers.lists import Lists, Sparse, add_up, dot_rows, multiply, weights_of
from autosub.scorers.peers import PEERS, Surroundings, with_logs
from autosub.scorers.scorer import Asked, Opinion, Scorer, State
from autosub.scorers.terms import has_linked_text, term_index

TERMS = 48
"""A text is represented by this many of its rarest terms."""
PROPOSED = 8
"""How many entities each way of searching proposes."""
PIECE_WEIGHT = 0.3
"""How much a likeness of titles adds to that of whole texts, in choosing peers."""


class WordsScorer(Scorer):
    """Compares a candidate's text with that of the head, of the head's neighbours and of its known answers.

    Entities whose texts resemble the head's also vote for what they are linked to.
    """

    def __init__(self, table: EntityTable, seed: int, state: State | None = None) -> None:
        super().__init__(table, seed, state)
        self._index = term_index(table)
        terms = 1 + max(int(field.column.max(initial=0)) for field in self._index[:5])
        self._texts, self._around = _Texts(terms, table.count), Surroundings(self.graph)

    @classmethod
    def lacks(cls, table: EntityTable, state: State | None = None) -> str | None:
        needed = "labels or descriptions in `entities.table`, or `entities.names_as_text`"
        return None if has_linked_text(table) else needed

    def consult(self, asked: Asked) -> Opinion:
        index, texts, head = self._index, self._texts, Lists.single(asked.head)
        neighbours = self._around.neighbours(asked)
        text, title, description, words, pieces = (texts.terms(head, field) for field in index[:5])
        neighbour_text = texts.terms(neighbours, index.text)
        neighbour_pieces = texts.terms(neighbours, index.title_pieces)
        answer_text = texts.terms(self._around.known_answers(asked), index.text)

        by_text = texts.search(text, index.text_by_stem, asked, PEERS)
        by_title = texts.search(pieces, index.title_by_piece, asked, PEERS)
        votes = self._around.votes(asked, texts.peers(by_text, by_title))
        found = [by_text, by_title, *votes, texts.search(neighbour_pieces, index.title_by_piece, asked, PROPOSED)]
        for terms in (title, neighbour_text, answer_text):
            found.append(texts.search(terms, index.text_by_stem, asked, PROPOSED))

        comparisons = [
            (text, index.text),
            (words, index.title_words),
            (pieces, index.title_pieces),
            (title, index.description),
            (description, index.title),
            (description, index.description),
            (neighbour_text, index.text),
            (neighbour_pieces, index.title_pieces),
            (answer_text, index.text),
        ]

        def figures(candidates: np.ndarray) -> np.ndarray:
            cosines = [texts.cosines(terms, field, candidates) for terms, field in comparisons]
            voted = [weights_of(each, candidates) for each in votes]
            is_other = candidates != asked.head[:, None]
            return with_logs([(cosines[0] + sum(voted)) * is_other, *cosines[1:], *voted])

        return Opinion(np.concatenate([each.item[:, :PROPOSED] for each in found], axis=1), figures)


class _Texts(threading.local):
    """Looks things up in the index. Each thread gets scratch space of its own."""

    def __init__(self, terms: int, entities: int) -> None:
        self._terms, self._term_tally, self._entity_tally = terms, new_tally(terms), new_tally(entities)

    def terms(self, entities: Lists, field: Sparse) -> Lists:
        """The weightiest terms of some entities together, scaled to length one."""
        return multiply(entities, field, self._term_tally, TERMS, self._terms).unit()

    def search(self, terms: Lists, by_term: Sparse, asked: Asked, count: int) -> Lists:
        """The entities that match `terms` best."""
        return multiply(terms, by_term, self._entity_tally, count, asked.entities)

    def peers(self, by_text: Lists, by_title: Lists) -> Lists:
        """The best of two searches together."""
        item = np.concatenate([by_text.item, by_title.item], axis=1)
        weight = np.concatenate([by_text.weight, PIECE_WEIGHT * by_title.weight], axis=1)
        return add_up(Lists(item, weight), self._entity_tally, PEERS)

    def cosines(self, terms: Lists, field: Sparse, candidates: np.ndarray) -> np.ndarray:
        return dot_rows(terms, field, candidates, self._term_tally.value)
