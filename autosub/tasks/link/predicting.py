"""Answers queries by name or label, over every triple that is known."""

from collections.abc import Sequence
from functools import partial
from itertools import batched, chain
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from autosub.errors import InputError
from autosub.sampling.subgraph.queries import make_queries
from autosub.tasks.answerer import Answerer
from autosub.tasks.facts.probability_model import ProbabilityModel
from autosub.tasks.link.answer_distribution import AnswerDistribution
from autosub.tasks.link.answer_order import AnswerSorter
from autosub.tasks.link.answers import LABEL_COLUMNS, TYPE_COLUMNS, Answer, Prediction, answer_table
from autosub.tasks.link.known import over_all_known, sources
from autosub.tasks.link.learner import LinkLearner
from autosub.tasks.link.questions import Pair, Question, Unknown, question, read_questions
from autosub.tasks.link.reasons import Reasoner
from autosub.tasks.link.restrictions import Restrictions
from autosub.tasks.link.type_filter import ANY, TypeFilter
from autosub.tasks.link.vocabulary import Vocabulary
from autosub.tasks.names import MOST_LISTED, NameList
from autosub.tasks.task import Learner
from autosub.tasks.threads import available_cores, thread_pool

if TYPE_CHECKING:
    import pandas as pd

_QUERIES_A_THREAD = 64
_LEAST_PROBABILITY = 1e-300
LARGE_GRAPH = 200_000
"""From so many entities on, a model's first answer takes long: it indexes all known triples, and calibrates."""
_SLOW_PROBABILITIES = (
    "On a graph this large, a model's first probabilities can take a minute or more. "
    "--no-probabilities, or probabilities=False, gives the same ranking without them."
)


class _Options(NamedTuple):
    restrictions: Restrictions
    top: int
    include_known: bool
    explain: bool


class _Answered(NamedTuple):
    prediction: Prediction
    triples: np.ndarray
    """`[answers, 3]`: the head, relation and tail that each answer proposes."""


class LinkAnswerer(Answerer):
    """A link predictor, and the graph that it reasons over: all splits of its own data, or of other data."""

    def __init__(self, learner: Learner, data: str | None) -> None:
        assert isinstance(learner, LinkLearner)
        self.learner = over_all_known(learner, data)
        table = self.learner.task.table
        self.mismatches = ([] if data is None else table.dataset.report.mismatches()) + self.learner.remarks
        self.entity_notes = table.notes()
        self.vocabulary = Vocabulary(table)
        self.entities, self.relations = self.vocabulary.entities, self.vocabulary.relations
        self.types = TypeFilter(table, None if data is None else learner.task.table)
        self.probability_model = ProbabilityModel(learner, self.learner)
        self._leave_out = learner.task.leave_out(learner.config.sampler)
        self._graph = table.dataset.graph
        self._sorter = AnswerSorter(self._graph, by_popularity=learner.model.outside is not None)

    def answer(
        self,
        head: str | None = None,
        relation: str | None = None,
        tail: str | None = None,
        *,
        queries: Any = None,
        top: int = 10,
        include_known: bool = False,
        type: str | None = None,
        candidates: NameList | None = None,
        explain: bool = False,
        probabilities: bool = True,
    ) -> list[Prediction]:
        """Rank the tails, the heads or the relations that a query leaves open, or the tail of a whole triple.

        Args:
            head, relation, tail: One query, by names or labels.
            queries: Many: a file, a DataFrame, or rows with "?" or None for the part asked for. One with an unknown
                name keeps its place, with an `error` and no answers.
            top: The most answers for each query.
            include_known: Also rank the answers that the graph holds already.
            type: Only answers of this type, or "any". By default, those of a type that the graph has at that end.
            candidates: Only these answers: names, or a file of them. Unknown ones are left out.
            explain: Give each answer its paths and its other reasons.
            probabilities: Give each answer its probability, which takes about one more query for each.

        Returns:
            A `Prediction` for each query. `warn` is told of unknown names, and of queries from the wrong end.

        Raises:
            InputError: A query is malformed, the only query has an unknown name, or no candidate is left.
        """
        if not isinstance(top, int | np.integer) or top < 1:
            raise InputError(f"top is {top!r}: should be a whole number, 1 or more.")
        questions: Sequence[Question | Pair | Unknown]
        if queries is None:
            questions = [question(head, relation, tail, self.entities, self.relations)]
        elif any(given is not None for given in (head, relation, tail)):
            raise InputError("Give either queries, or a relation with a head or a tail, but not both.")
        else:
            questions = read_questions(queries, self.entities, self.relations)
        options = _Options(Restrictions(self.vocabulary, self.types, type, candidates), top, include_known, explain)

        answered = self._rank_entities([asked for asked in questions if isinstance(asked, Question)], options)
        if probabilities:
            self._add_probabilities(answered)
        in_order, predictions = iter(answered), []
        for asked in questions:
            if isinstance(asked, Question):
                prediction = next(in_order).prediction
            elif isinstance(asked, Pair):
                prediction = self._rank_relations(asked, options)
            else:
                prediction = Prediction(**asked._asdict(), candidates=0, answers=[])
            prediction.unknown_candidates = options.restrictions.unknown_candidates
            predictions.append(prediction)
        if any(answer.probability is not None for each in predictions for answer in each.answers):
            for prediction in predictions:
                prediction.probability_meaning = self.probability_model.meaning
        for warning in (*options.restrictions.warnings(), *_warnings(predictions)):
            self.warn(warning)
        return predictions

    def table(self, results: Sequence[Prediction]) -> "pd.DataFrame":
        described = (
            *(LABEL_COLUMNS if self.entities.labels is not None else ()),
            *(("relation_label",) if self.relations.labels is not None else ()),
            *(TYPE_COLUMNS if self.entities.types is not None else ()),
        )
        return answer_table(results, described)

    def reasons(self, head: int, relation: int, tail: int) -> list[str]:
        """The evidence for a triple of ids, the strongest first. A known triple is judged without its own edge."""
        distribution = self._predict([Question(int(head), 2 * int(relation), int(tail))], explain=True)
        return list(map(str, Reasoner(self.learner.model, distribution, self.vocabulary).explain(int(tail))[1]))

    def _rank_entities(self, questions: Sequence[Question], options: _Options) -> list[_Answered]:
        size = 1 if options.explain else self.learner.scoring_batch(self.learner.sizes)
        with thread_pool(min(available_cores(), len(questions) // _QUERIES_A_THREAD)) as pool:
            batches = pool.map(partial(self._rank_batch, options), batched(questions, size))
            return list(chain.from_iterable(batches))

    def _rank_batch(self, options: _Options, questions: Sequence[Question]) -> list[_Answered]:
        distribution = self._predict(questions, options.explain)
        return [self._rank_one(distribution, query, asked, options) for query, asked in enumerate(questions)]

    def _predict(self, questions: Sequence[Question], explain: bool) -> AnswerDistribution:
        """A known triple is judged as in training: by the rest of the graph, not by its own edge."""
        rows = []
        for entity, relation, target in questions:
            is_known = target is not None and target in sources(self._graph, entity, relation ^ 1)
            rows.append((entity, relation, target if is_known else -1))
        heads, relations, left_out = np.array(rows).T
        queries = make_queries(self._graph, heads, relations, left_out, self._leave_out)
        return self.learner.predict(queries, explain=explain)

    def _rank_one(self, distribution: AnswerDistribution, query: int, asked: Question, options: _Options) -> _Answered:
        words, restrictions = self.vocabulary, options.restrictions
        allowed = restrictions.allowed(asked.relation)
        chosen = self._sorter.of(distribution, query, allowed, options.top, options.include_known, asked.target)
        in_subgraph = np.isin(chosen.entity, distribution.batch.entity[distribution.batch.query == query])
        relation = words.relation_fields(asked.relation >> 1)
        answers = [
            Answer(
                **words.entity_fields("entity", entity),
                **relation,
                score=chosen.score[place],
                rank=chosen.first_rank + place,
                in_subgraph=bool(in_subgraph[place]),
                known=bool(chosen.known[place]),
            )
            for place, entity in enumerate(chosen.entity.tolist())
        ]
        if options.explain:
            reasoner = Reasoner(self.learner.model, distribution, words)
            for answer, entity in zip(answers, chosen.entity.tolist(), strict=True):
                answer.paths, answer.reasons = reasoner.explain(entity)

        given_end, open_end = ("tail", "head") if asked.relation & 1 else ("head", "tail")
        prediction = Prediction(
            **words.entity_fields(given_end, asked.entity),
            **words.entity_fields(open_end, asked.target),
            **relation,
            candidates=chosen.ranked,
            answer_types=restrictions.answer_types(asked.relation),
            tied=chosen.tied,
            answers=answers,
            notes=restrictions.notes(asked),
        )
        triples = np.column_stack(np.broadcast_arrays(asked.entity, asked.relation >> 1, chosen.entity))
        return _Answered(prediction, triples[:, ::-1] if asked.relation & 1 else triples)

    def _add_probabilities(self, answered: Sequence[_Answered]) -> None:
        if answers := [answer for each in answered for answer in each.prediction.answers]:
            if self._graph.entities >= LARGE_GRAPH and not self.probability_model.calibration.is_sampled:
                self.warn(_SLOW_PROBABILITIES)
            values = self.probability_model.probabilities(np.concatenate([each.triples for each in answered]))
            for answer, probability in zip(answers, values.tolist(), strict=True):
                answer.probability = probability

    def _rank_relations(self, pair: Pair, options: _Options) -> Prediction:
        """Each relation is an answer, whose score is its log-probability."""
        relations, values = self.probability_model.rank_relations(
            pair.head, pair.tail, options.top, options.include_known
        )
        triples = [Question(pair.head, 2 * relation, pair.tail) for relation in relations.tolist()]
        unrestricted = options._replace(restrictions=Restrictions(self.vocabulary, self.types, ANY, None))
        answers = [each.prediction.answers[0] for each in self._rank_entities(triples, unrestricted)]
        for rank, (answer, probability) in enumerate(zip(answers, values.tolist(), strict=True), 1):
            answer.rank, answer.probability = rank, probability
            answer.score = float(np.log(max(probability, _LEAST_PROBABILITY)))
        ends = self.vocabulary.entity_fields("head", pair.head) | self.vocabulary.entity_fields("tail", pair.tail)
        every = np.column_stack(np.broadcast_arrays(pair.head, np.arange(self._graph.relations // 2), pair.tail))
        hidden = 0 if options.include_known else int(self.probability_model.known(every).sum())
        return Prediction(**ends, candidates=len(every) - hidden, answers=answers)


def _warnings(predictions: Sequence[Prediction]) -> list[str]:
    """One message for the queries that have no answers, and one for the distinct remarks on the others."""
    errors = [each.error for each in predictions if each.error]
    notes = list(dict.fromkeys(note for each in predictions for note in each.notes))
    warnings = []
    if errors:
        warnings.append(f"No answers for {len(errors):,} of the {len(predictions):,} queries:\n{_lines(errors)}")
    return [*warnings, _lines(notes)] if notes else warnings


def _lines(messages: Sequence[str]) -> str:
    rest = len(messages) - MOST_LISTED
    return "\n".join(messages[:MOST_LISTED]) + (f"\nThe results list {rest:,} more." if rest > 0 else "")
