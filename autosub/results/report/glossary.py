"""The terms that the report uses, in plain words."""

from autosub.config.space import Space

_TASK_TERMS = {
    "link": {
        "query": "A fact with one end hidden. The model ranks all entities as the missing head, or the missing tail.",
        "MRR": "Mean reciprocal rank: a query scores 1 if its right answer is ranked first, 1/2 if second, 1/3 if "
        "third and so on, and MRR is the mean of these. 1 is perfect.",
        "filtered": "Other right answers to a query do not count against the one that is ranked.",
        "popularity": "The baseline that needs no model: it ranks entities by how often they answer the relation.",
        "sampler": "What cuts a small subgraph out of the graph for each query, around the entity that it asks about.",
        "predictor": "The graph neural network that ranks the entities of the subgraph.",
        "coverage": "The share of queries whose right answer is in their subgraph, or is proposed by a scorer. Other "
        "answers are ranked by popularity alone.",
        "scorer": "What proposes answers from the whole graph, for example by their descriptions. The combiner weighs "
        "its evidence with the predictor's.",
    },
    "node": {
        "query": "A node whose class the model must tell.",
        "micro-F1": "With one label a node, the share of nodes that get the right one. With several, the F1 score of "
        "all labels together. 1 is perfect.",
        "sampler": "What picks the neighbours that the model looks at.",
        "predictor": "The graph neural network that classifies a node.",
    },
}
_SEARCH_TERMS = {
    "validation, test": "Two parts of the data that training never sees. The search chooses on validation. The test is "
    "used only on the winner, so it is the fair measure.",
    "95% interval": "Where the figure would probably lie on other queries of the same kind.",
    "config, trial": "A config is a sampler and a predictor with all their settings. A trial is a config that the "
    "search trained and scored.",
    "budget": "The time that the whole search may take.",
    "first config": "The config that the search began with: what you would get without searching.",
    "gain": "An estimate of how much a trial would beat the first config on validation, if each had the whole budget. "
    "Unlike scores, gains compare across trials that trained for different lengths.",
    "incumbent": "The trial that would win if the search ended now. It trains all the time.",
    "challenger": "Any other trial. It trains only for as long as it might end ahead of the incumbent.",
    "race": "A challenger and the incumbent answer the same validation queries. Only a clear lead wins, and makes the "
    "challenger the incumbent.",
    "Pareto front": "The trials that no other beats on gain, latency and memory at once.",
    "latency": "The milliseconds (ms) that an answer to one query takes, sampling included.",
    "memory": "The megabytes (MB) that training takes at its peak.",
    "loss": "The error on training queries, which training lowers.",
    "parameters": "How many numbers the model learns.",
}


def terms(space: Space) -> dict[str, str]:
    """The meaning of each term of the space's task and of the search."""
    return _TASK_TERMS[space.base.task] | _SEARCH_TERMS


def settings(space: Space) -> dict[str, str]:
    """The meaning of each searched setting, by dotted key."""
    return {key: _effect(space, key) for key in space.dimensions}


def _effect(space: Space, key: str) -> str:
    section, name = key.split(".")
    effect, _ = getattr(space.base, section).documentation(name)
    return effect.replace("`", "")
