"""The settings of link prediction."""

from typing import Annotated, Any, Literal

from pydantic import Field

from autosub.config.entities import Entities
from autosub.config.fields import All, Auto, Count, Plugin, Ratio, Settings, Share
from autosub.config.settings import Config, Training

Heuristic = Literal["ppr", "bfs", "random_walk", "pagerank", "random"]


class Ratios(Settings):
    """The subgraph size for one kind of query."""

    r_V: Ratio | None = None
    """Replaces the sampler's r_V."""
    r_E: Ratio | None = None
    """Replaces the sampler's r_E."""


class LinkSampler(Settings):
    """How a query's subgraph is cut out."""

    heuristic: Heuristic | Plugin = "ppr"
    """What ranks the entities, or `module:Class` for your own."""
    restart: Annotated[float, Field(ge=0.01, lt=1)] = 0.15
    """The restart probability of PPR and PageRank. A ranker of your own is given it too."""
    r_V: Ratio | Auto = "auto"
    """The share of the graph's entities to keep; `auto` keeps up to 1,000."""
    r_E: Ratio | Auto = "auto"
    """The share of the graph's edges to keep, inverses counted; `auto` keeps up to 20,000."""
    mass: Ratio = 1.0
    """Keep the fewest entities that hold this share of the PPR mass, up to r_V."""
    fill: bool = False
    """Where PPR reaches fewer entities than r_V allows, add others up to it, as the paper's top-k does."""
    prior: Share = 0.0
    """w, the weight of the relation prior in the ranking."""
    analogy: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """The share of the ranking's score that goes to answers by analogy, which the readout then sees too."""
    fanout: Count | All = "all"
    """k, the incoming edges that an entity keeps, in expectation."""
    thinning: Literal["labor0", "labor1", "labor_star", "labor_ppr", "ns"] = "labor_ppr"
    """How those edges are chosen."""
    estimator: Literal["hajek", "horvitz_thompson", "none"] = "hajek"
    """The weights that make up for dropped edges in sum and mean."""
    leave_out: Literal["edge", "mirror", "pair"] | Auto = "auto"
    """What a training query may not see: its edge, also the mirrored one, or all between its two entities."""
    per_relation: dict[str, dict[Literal["tail", "head"], Ratios]] | None = None
    """By relation, and by the end that is asked for, ratios of its own. `search.tolerance` has them tuned."""

    @classmethod
    def applies(cls, key: str, values: dict[str, Any]) -> bool:
        if key in ("thinning", "estimator"):
            return bool(values["fanout"] != "all")
        if key == "restart":
            return values["heuristic"] not in ("bfs", "random_walk", "random")
        return key not in ("mass", "fill") or values["heuristic"] == "ppr"


class LinkPredictor(Settings):
    """The GNN that scores a subgraph's entities."""

    layers: Annotated[Count, Field(le=64)] = 6
    """L, the rounds of message passing, and so the longest path from the query's entity that the GNN can follow."""
    aggregation: Literal["sum", "mean", "max"] = "sum"
    """AGG, how an entity combines the messages that reach it."""
    degree_scaling: bool = False
    """Scale each message by learned powers of the degrees that its two ends have in the whole graph."""
    message: Literal["drum", "nbfnet", "redgnn", "oneshot"] | Plugin = "nbfnet"
    """MESS, how an edge makes a message from its source's state; or `module:Class` for your own."""
    dim: Annotated[Count, Field(le=4096)] = 32
    """The width of an entity's state; multiples of 16 are fastest."""
    attention: Annotated[Count, Field(le=1024)] = 8
    """The width of the attention of `redgnn` and `oneshot`."""
    rank: Count | All | Auto = "auto"
    """The rank of the weights by which `drum` and `nbfnet` depend on the query; `auto` limits it for many relations."""
    update: Literal["linear", "gru"] = "linear"
    """How a state takes in its messages: a linear map of both, or one GRU shared by all layers."""
    norm: bool = True
    """Layer normalisation before the activation."""
    activation: Literal["relu", "tanh", "identity"] = "relu"
    """The activation of each layer."""
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """Dropout after the activation."""
    start: Literal["relational", "binary"] = "relational"
    """The query entity's first state: the query relation's vector, or ones."""
    shortcut: bool = True
    """Add each layer's input to its output."""
    concatenate: bool = False
    """Read out from all layers' states, not just the last."""
    readout: Literal["mlp", "linear", "dot"] = "mlp"
    """An MLP over state and query, a linear map, or the dot product with the query entity's state."""
    features: bool = True
    """Give the readout each entity's PPR, degree and edge counts by relation."""
    rules: bool = False
    """With `features`, also give it the confidence of rules counted on the whole graph, weighed by the query."""
    outside: Literal["popularity", "tied"] = "popularity"
    """The order of entities outside the subgraph: by how often they answer the relation, or all tied."""
    mask_unreached: bool = True
    """Keep entities silent until the query's signal reaches them, so that early layers skip them."""

    @property
    def has_rules(self) -> bool:
        return self.features and self.rules

    @classmethod
    def applies(cls, key: str, values: dict[str, Any]) -> bool:
        if key == "rules":
            return bool(values["features"])
        users = {"attention": ("redgnn", "oneshot"), "rank": ("drum", "nbfnet")}
        return key not in users or values["message"] in users[key]


class LinkTraining(Training):
    """The optimiser (Adam) and its schedule."""

    focus: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """The share of queries whose relations are drawn as often as validation has them, at both ends of training."""
    matching: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """The share of queries drawn so that their entities are as well connected as those of validation triples."""
    cold_start: Share = 0.1
    """The least share of queries that hide all their known answers, to prepare for entities with none; 0 for never."""
    small_entities: Count | All = 256
    """The most entities in a small subgraph (see `full_size`); `all` trains at full size throughout."""


class LinkConfig(Config):
    """A config for link prediction."""

    entities: Entities = Entities()
    sampler: LinkSampler = LinkSampler()
    predictor: LinkPredictor = LinkPredictor()
    training: LinkTraining = LinkTraining()
