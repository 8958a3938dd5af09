"""The names that stand for data, in any letter case."""

BUILT_IN = "wordnet-small"
BUILT_IN_NODES = "wordnet-nodes"
OGB_LINK = ("ogbl-biokg", "ogbl-wikikg2")
LINK_NAMES = (BUILT_IN, "WN18RR", "NELL-995", "YAGO3-10", "FB15k-237", "CoDEx-S", "CoDEx-M", *OGB_LINK)
NODE_NAMES = (BUILT_IN_NODES, "ogbn-arxiv", "ogbn-products", "reddit", "yelp", "flickr")


def official_name(data: str) -> str | None:
    """The usual spelling of a built-in or benchmark name; None for anything else."""
    return next((name for name in LINK_NAMES + NODE_NAMES if name.lower() == data.lower()), None)
