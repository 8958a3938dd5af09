"""What each kind of probability means. A graph holds no false triples, so every output has to say."""

from typing import NamedTuple

WRONG_FACTS = 20
"""`audit` assumes that one fact in so many is wrong."""


class Meaning(NamedTuple):
    phrase: str
    """Short enough to stand in every row."""
    sentence: str


HELD_OUT = Meaning(
    "share of such candidates that are held-out facts",
    "A probability is the share of such candidates that turn out to be held-out facts, as estimated on the model's "
    "validation data. Most missing facts were never in the data, so it understates the chance of being true.",
)
LEAST_VALID = 10
"""With fewer validation facts than this, `HELD_OUT` would promise too much."""
UNCALIBRATED = Meaning(
    "rough guess at the share that are held-out facts (too few validation facts)",
    "A probability is only a rough guess at the share of such candidates that turn out to be held-out facts: fewer "
    f"than {LEAST_VALID} of the model's validation facts could be used to calibrate it, since both entities of such a "
    "fact need an edge in training. Use it to rank, or give labelled triples to `score --calibrate`.",
)
LABELLED = Meaning(
    "share of such labelled triples that are true",
    "A probability is the share of such triples that are true among your labelled ones. It holds for triples that "
    "were chosen in the same way as those.",
)
CREDIBLE = Meaning(
    f"chance of being true if 1 fact in {WRONG_FACTS} is wrong",
    f"A probability is the chance that the fact is true, judged without its own edge, if one fact in {WRONG_FACTS} is "
    "an error such as a replaced head or tail. A true but unusual fact scores low too.",
)
_NEWCOMER = (
    " For an entity with no edge, it is the share among such entities of the validation data, whose facts are all "
    "held out"
)


def with_newcomers(meaning: Meaning, facts: int) -> Meaning:
    """`meaning`, on a graph that has entities with no edge. Validation has so many `facts` about such entities."""
    doubt = f"; a rough guess, since there are fewer than {LEAST_VALID} such facts" if facts < LEAST_VALID else ""
    return meaning._replace(sentence=f"{meaning.sentence}{_NEWCOMER}{doubt}.")
