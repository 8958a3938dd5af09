"""The settings of node classification."""

from typing import Annotated, Any, Literal

from pydantic import Field, ValidationInfo, field_validator

from autosub.config.fields import All, Count, Settings, Share
from autosub.config.settings import Config, Training
from autosub.config.source import HeldOutShare, Split

Size = Annotated[Count, Field(lt=2**31)]
ByLayer = Annotated[tuple[Size | All, ...], Field(min_length=1)]
Rate = Annotated[float, Field(ge=0, lt=1)]

FANOUT_METHODS = ("ns", "labor0", "labor1", "labor2", "labor_star")
LAYER_SIZE_METHODS = ("ladies", "pladies")


class NodeSplit(Split):
    """How labelled nodes that come without a split are divided. It takes only `seed`, `valid` and `test`."""

    valid: HeldOutShare = 0.2
    """The share of labelled nodes held out for validation.

    Lower it if labels are plentiful.
    """
    test: HeldOutShare = 0.2
    """The share of labelled nodes held out for the test.

    As `valid`.
    """


class NodeSampler(Settings):
    """How the neighbourhood of a batch of nodes is sampled."""

    method: Literal["ns", "labor0", "labor1", "labor2", "labor_star", "ladies", "pladies", "ppr"] = "labor0"
    """How a batch's neighbours are drawn: by one of the layer samplers, or as one `ppr` subgraph around each node.

    Let a search choose. LABOR reaches fewer nodes than neighbour sampling (`ns`) at the same fan-out.
    """
    fanout: Size | All | ByLayer = 10
    """Under `ns` and LABOR, about how many neighbours a node keeps: one number for all layers, or a list from the batch
    outwards whose last entry repeats.

    Raise it for accuracy, and lower it for speed and memory.
    """
    layer_nodes: Size | All | ByLayer = 1000
    """Under `ladies` and `pladies`, how many nodes are drawn for a layer. It is written like `fanout`.

    As `fanout`. Raise it with the batch size.
    """
    estimator: Literal["hajek", "horvitz_thompson"] = "hajek"
    """How the edges that are kept are weighted, to make up for the dropped ones.

    Only to compare the methods. `horvitz_thompson` is unbiased, and `hajek` varies less.
    """
    layer_dependency: bool = False
    """Use the same random numbers in all layers of a batch, so that the layers have more nodes in common.

    Turn it on for smaller batches in memory, at the price of some bias.
    """
    scoring_fanout: Size | All = 20
    """The fan-out at which a model that was trained with a layer sampler is validated, tested and served.

    Lower it, or search it, to meet `limits.latency_ms`.
    """
    subgraph_nodes: Annotated[Count, Field(le=4096)] = 32
    """The most nodes in a `ppr` subgraph.

    Raise it for accuracy, and lower it for speed.
    """
    restart: Annotated[float, Field(ge=0.01, lt=1)] = 0.15
    """The chance that PPR's random walk jumps back to its start at each step.

    Raise it to stay nearer to the node, and lower it to reach further.
    """

    @classmethod
    def applies(cls, key: str, values: dict[str, Any]) -> bool:
        users = {
            "fanout": FANOUT_METHODS,
            "layer_nodes": LAYER_SIZE_METHODS,
            "subgraph_nodes": ["ppr"],
            "restart": ["ppr"],
        }
        if key == "estimator" and values["method"] == "ns":  # both give a uniform draw the same weights
            return False
        return key == "method" or values["method"] in users.get(key, FANOUT_METHODS + LAYER_SIZE_METHODS)


class NodePredictor(Settings):
    """The GNN that classifies a node."""

    model: Literal["sage", "gcn"] = "sage"
    """The kind of network: GraphSAGE or GCN.

    Let a search choose. GraphSAGE has separate weights for a node's own features, which helps where neighbours differ
    in class.
    """
    layers: Annotated[Count, Field(le=16)] = 2
    """The number of message-passing layers: how many edges away the model can see.

    Raise it if distant nodes matter. Each layer multiplies the nodes that a batch reaches.
    """
    aggregation: Literal["mean", "sum", "max"] = "mean"
    """How a node combines its neighbours' messages in GraphSAGE.

    Try `sum` if the number of neighbours says something of the class.
    """
    dim: Annotated[Count, Field(le=4096)] = 64
    """How many numbers hold a node's state. Multiples of 16 are fastest.

    Raise it if there are many labelled nodes. Lower it for speed.
    """
    level_features: bool = False
    """Scale each node's features to the same length.

    Turn it on if the features are word counts.
    """
    norm: bool = False
    """Apply layer normalisation before each activation.

    Try it with three or more layers, or with `sum`.
    """
    dropout: Rate = 0.5
    """The share of each hidden state's numbers that training sets to zero at random.

    Lower it if labels are plentiful.
    """
    input_dropout: Rate = 0.0
    """The share of the features that training sets to zero at random.

    Raise it if there are many features and few labels.
    """

    @classmethod
    def applies(cls, key: str, values: dict[str, Any]) -> bool:
        return key != "aggregation" or values["model"] == "sage"


class NodeTraining(Training):
    """The optimiser (Adam) and its schedule. A query is one training node."""

    batch_size: Annotated[Count, Field(le=65536)] = 128
    """The nodes in one step of training.

    Raise it for speed on a large graph.
    """
    l2: Share = 0.0
    """Adds l2 / 2 times the squared weights to the loss.

    Raise it if there are few labels, where it helps more than `weight_decay`.
    """

    @classmethod
    def applies(cls, key: str, values: dict[str, Any]) -> bool:
        return key != "full_size"


class NodeConfig(Config):
    """The top level of a config for node classification."""

    data: str = "wordnet-nodes"
    """The graph: an .npz file or a folder, relative to the YAML file, or the name of a built-in graph or a benchmark.

    Set it, or pass `--data`, for any graph of your own.
    """
    split: NodeSplit = NodeSplit()
    """How data without a split is divided."""
    name: str = "node"
    """The name of the study's folder; by default the YAML file's name without its ending.

    As for link prediction.
    """
    task: str = "node"
    """`node` selects the settings of this section and those below.

    Always set it for node classification.
    """
    sampler: NodeSampler = NodeSampler()
    predictor: NodePredictor = NodePredictor()
    training: NodeTraining = NodeTraining()

    @field_validator("columns", "target_relations", "target_direction", "incomplete_rows", "scorers")
    @classmethod
    def _for_triples(cls, value: Any, field: ValidationInfo) -> Any:
        if value != cls.model_fields[str(field.field_name)].default:
            raise ValueError("only `task: link` has this setting")
        return value
