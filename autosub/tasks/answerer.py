"""What `autosub.load` returns: a saved model that answers questions by name."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from autosub.tasks.task import Learner

if TYPE_CHECKING:
    import pandas as pd


class Answerer(ABC):
    """Each task has one, which says what may be asked."""

    mismatches: Sequence[str] = ()
    """What had to be left out of other data, in sentences."""
    entity_notes: Sequence[str] = ()
    """How far an entity table and the graph cover each other, in sentences."""
    warn: Callable[[str], object] = staticmethod(warnings.warn)
    """Is told what a call leaves unanswered, and of queries that look mistaken."""

    @abstractmethod
    def __init__(self, learner: Learner, data: str | None) -> None:
        """Answer with `learner`'s model, over its own data or over other `data`."""

    @abstractmethod
    def answer(self, *args: Any, **asked: Any) -> Sequence[BaseModel]:
        """One result for each query, as `autosub predict --json` prints them."""

    @abstractmethod
    def table(self, results: Sequence[Any]) -> "pd.DataFrame":
        """The results of `answer`, with one row for each answer."""

    def predict(self, *args: Any, **asked: Any) -> "pd.DataFrame":
        """As `answer`, but a table with one row for each answer."""
        return self.table(self.answer(*args, **asked))
