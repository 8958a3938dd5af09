"""The scorers by name."""

from pkgutil import resolve_name

from autosub.plugins import load_plugin
from autosub.scorers.scorer import Scorer

SCORERS = {
    "popularity": "autosub.scorers.popularity:PopularityScorer",
    "words": "autosub.scorers.words:WordsScorer",
    "vectors": "autosub.scorers.vectors:VectorsScorer",
    "encoder": "autosub.scorers.vectors:EncoderScorer",
    "embedding": "autosub.scorers.embedding:EmbeddingScorer",
    "reverse": "autosub.scorers.reverse:ReverseScorer",
}
"""In the order in which `scorers: auto` tries them: those that usually gain most for their cost come first."""


def scorer_class(name: str) -> type[Scorer]:
    """A built-in scorer, or a user's `module:Class`."""
    return resolve_name(SCORERS[name]) if name in SCORERS else load_plugin(name, Scorer)
