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
    """The sampler, which cuts a small subgraph out of the graph for each query."""

    heuristic: Heuristic | Plugin = "ppr"
    """How entities are ranked for a place in the subgraph. `ppr` is personalised PageRank (PPR) from the query's
    entity.

    Name a ranker of your own. The other built-in ones are baselines, which `autosub coverage` compares.
    """
    restart: Annotated[float, Field(ge=0.01, lt=1)] = 0.15
    """The chance that PPR's random walk jumps back to its start at each step. PageRank and a ranker of your own get it
    too.

    Raise it to stay nearer to the query's entity, and lower it to reach further.
    """
    r_V: Ratio | Auto = "auto"
    """The share of the graph's entities that a query's subgraph keeps; `auto` keeps up to 1,000 entities.

    Raise it if coverage is low. Lower it for speed.
    """
    r_E: Ratio | Auto = "auto"
    """The share of the graph's edges, inverses counted, that a subgraph may keep; `auto` keeps up to 20,000 edges.

    Lower it for speed on a dense graph, where edges are most of the cost.
    """
    mass: Ratio = 1.0
    """Keep only the fewest entities that hold this share of the total PPR score, and never more than `r_V` allows.

    Lower it for speed: queries with a compact neighbourhood then get smaller subgraphs.
    """
    fill: bool = False
    """Where PPR reaches fewer entities than `r_V` allows, add others up to that number.

    Turn it on only to count coverage as the one-shot paper does.
    """
    prior: Share = 0.0
    """How much the ranking favours entities that often answer the relation, over those near the query's entity. At 0 it
    goes by nearness alone.

    Raise it if a few entities answer most queries, as countries and genres do.
    """
    analogy: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """The share of the ranking's score that goes to the answers of entities like the query's, and to entities like its
    known answers. The predictor sees these votes too.

    Raise it if similar entities have the same answers, as similar drugs have the same targets.
    """
    fanout: Count | All = "all"
    """The fan-out: about how many incoming edges each entity of a subgraph keeps.

    Set 5 to 20 for speed on a dense graph. `all` is usually the most accurate.
    """
    thinning: Literal["labor0", "labor1", "labor_star", "labor_ppr", "ns"] = "labor_ppr"
    """How the edges within a `fanout` are drawn: by a variant of LABOR, or by plain neighbour sampling (`ns`).

    Only to compare the methods. The default did best at equal fan-out.
    """
    estimator: Literal["hajek", "horvitz_thompson", "none"] = "hajek"
    """How the edges that a `fanout` keeps are weighted, to make up for the dropped ones in a sum or mean.

    Only to compare the methods. `horvitz_thompson` is unbiased, and `hajek` varies less.
    """
    leave_out: Literal["edge", "mirror", "pair"] | Auto = "auto"
    """What is hidden from a training query: its own `edge`; also the `mirror` edge that runs the other way; or every
    edge between its `pair` of entities. `auto` hides what validation's queries seldom have.

    Set it if the queries that you will ask differ from validation's in how their two ends are linked already.
    """
    per_relation: dict[str, dict[Literal["tail", "head"], Ratios]] | None = None
    """An `r_V` and `r_E` of their own for some queries, by relation and by the end that is asked for.

    Seldom by hand: a search with `search.tolerance` writes it.
    """

    @classmethod
    def applies(cls, key: str, values: dict[str, Any]) -> bool:
        if key in ("thinning", "estimator"):
            return bool(values["fanout"] != "all")
        if key == "restart":
            return values["heuristic"] not in ("bfs", "random_walk", "random")
        return key not in ("mass", "fill") or values["heuristic"] == "ppr"


class LinkPredictor(Settings):
    """The predictor: the graph neural network that scores the entities of a subgraph."""

    layers: Annotated[Count, Field(le=64)] = 6
    """The number of message-passing layers (the paper's L): how many edges a signal travels from the query's entity.

    Raise it if answers lie at the end of long paths, and the budget is long. Time grows with it.
    """
    aggregation: Literal["sum", "mean", "max"] = "sum"
    """How an entity combines the messages that reach it (the paper's AGG).

    Let a search choose. `sum` can count paths, and `mean` and `max` are less swayed by hubs.
    """
    degree_scaling: bool = False
    """Scale each message by learned powers of the degrees that its two ends have in the whole graph.

    Turn it on, as `kg` does, except to reproduce a published model.
    """
    message: Literal["drum", "nbfnet", "redgnn", "oneshot"] | Plugin = "nbfnet"
    """How an edge turns its source's state into a message (the paper's MESS). Each choice is named after a published
    model.

    Let a search choose, or name a message function of your own.
    """
    dim: Annotated[Count, Field(le=4096)] = 32
    """How many numbers hold an entity's state. Multiples of 16 are fastest.

    Raise it for a long budget. Lower it for speed and memory.
    """
    attention: Annotated[Count, Field(le=1024)] = 8
    """The width of the attention that weighs each edge, under the messages `redgnn` and `oneshot`.

    Seldom. The space `paper` searches 4 to 16.
    """
    rank: Count | All | Auto = "auto"
    """Under the messages `drum` and `nbfnet`, how many weight tables each query relation mixes its own from. `auto`
    limits that on a graph with many relations.

    Lower it, to 2 say, for fewer weights and less memory. `all` is the published model.
    """
    update: Literal["linear", "gru"] = "linear"
    """How an entity's state takes in its messages: by a linear map of both, or by one GRU that all layers share.

    Set `gru` to reproduce the one-shot paper's model. It is slower.
    """
    norm: bool = True
    """Apply layer normalisation before each activation.

    Turn it off only to reproduce a published model.
    """
    activation: Literal["relu", "tanh", "identity"] = "relu"
    """The non-linear function that ends each layer.

    Seldom. The space `paper` searches it.
    """
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """The share of each state's numbers that training sets to zero at random.

    Raise it, to 0.15 or 0.3, if a small graph overfits.
    """
    start: Literal["relational", "binary"] = "relational"
    """The first state of the query's entity: a learned vector for the query's relation, or all ones (`binary`).

    Seldom. The space `paper` searches it.
    """
    shortcut: bool = True
    """Add each layer's input to its output, as a residual connection.

    Seldom. The space `paper` searches it.
    """
    concatenate: bool = False
    """Score an entity from its states in all layers, and not only in the last.

    Try it with many layers and no `shortcut`.
    """
    readout: Literal["mlp", "linear", "dot"] = "mlp"
    """The readout, which turns an entity's last state into its score: a small network over the state and the query, a
    linear map, or the dot product with the state of the query's entity.

    Change it only to reproduce a published model.
    """
    features: bool = True
    """Also give the readout each entity's PPR score, degree and edge counts by relation.

    Turn it off only for an ablation, in which it was the largest single gain.
    """
    rules: bool = False
    """With `features`, also give the readout the confidence of simple rules, which are counted on the whole graph.

    Turn it on, as `kg` does, except to reproduce a published model.
    """
    outside: Literal["popularity", "tied"] = "popularity"
    """How entities outside the subgraph are ordered: by how often they answer the relation, or all tied.

    Set `tied` only to reproduce the one-shot paper.
    """
    mask_unreached: bool = True
    """An entity sends no message until the signal from the query's entity reaches it, so early layers have less to do.

    Let a search choose: the better value differs by graph.
    """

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
    """How the predictor is trained: the optimiser (Adam), its schedule, and which queries it sees."""

    focus: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """The share of training queries whose relations are drawn as often as validation has them. It applies at the start
    and the end of training.

    Raise it if validation asks about only some relations, as under `target_relations`. `kg` uses 0.5.
    """
    matching: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """The share of training queries that are drawn so that their entities are as well connected as those of
    validation's triples.

    Try 0.9 on a sparse graph, where hiding a query's edge often leaves one end with no edge at all.
    """
    cold_start: Share = 0.1
    """The least share of training queries that hide all their known answers, to prepare for entities that have none.

    Set 0 if you will never ask about an entity with no known answer.
    """
    small_entities: Count | All = 256
    """The most entities in the small subgraphs on which training runs until its last `full_size` share; `all` trains at
    full size throughout.

    Raise it for a long budget. `benchmark` uses 400.
    """


class LinkConfig(Config):
    """A config for link prediction."""

    entities: Entities = Entities()
    sampler: LinkSampler = LinkSampler()
    predictor: LinkPredictor = LinkPredictor()
    training: LinkTraining = LinkTraining()
