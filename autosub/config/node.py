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
BUDGET_METHODS = ("ladies", "pladies")


class NodeSplit(Split):
    """How labelled nodes that come without a split are divided."""

    valid: HeldOutShare = 0.2
    """The share held out for validation."""
    test: HeldOutShare = 0.2
    """The share held out for the test."""


class NodeSampler(Settings):
    """How the neighbourhood of a batch of nodes is sampled."""

    method: Literal["ns", "labor0", "labor1", "labor2", "labor_star", "ladies", "pladies", "ppr"] = "labor0"
    """A layer sampler, or `ppr` for one subgraph around each node."""
    fanout: Size | All | ByLayer = 10
    """k of NS and LABOR: one for all layers, or a list from the batch outwards whose last entry repeats."""
    layer_nodes: Size | All | ByLayer = 1000
    """The nodes that LADIES and PLADIES draw for a layer, written like `fanout`."""
    estimator: Literal["hajek", "horvitz_thompson"] = "hajek"
    """The weights that make up for dropped edges."""
    layer_dependency: bool = False
    """Use the same random numbers in all layers of a batch, so that they share more nodes."""
    scoring_fanout: Size | All = 20
    """The fan-out at which a model trained with a layer sampler is validated, tested and served."""
    subgraph_nodes: Annotated[Count, Field(le=4096)] = 32
    """The most nodes in a `ppr` subgraph."""
    restart: Annotated[float, Field(ge=0.01, lt=1)] = 0.15
    """The restart probability of PPR."""

    @classmethod
    def applies(cls, key: str, values: dict[str, Any]) -> bool:
        users = {"fanout": FANOUT_METHODS, "layer_nodes": BUDGET_METHODS, "subgraph_nodes": ["ppr"], "restart": ["ppr"]}
        if key == "estimator" and values["method"] == "ns":  # both give a uniform draw the same weights
            return False
        return key == "method" or values["method"] in users.get(key, FANOUT_METHODS + BUDGET_METHODS)


class NodePredictor(Settings):
    """The GNN that classifies a node."""

    model: Literal["sage", "gcn"] = "sage"
    """GraphSAGE or GCN."""
    layers: Annotated[Count, Field(le=16)] = 2
    """L."""
    aggregation: Literal["mean", "sum", "max"] = "mean"
    """How GraphSAGE reduces its neighbours' messages."""
    dim: Annotated[Count, Field(le=4096)] = 64
    """The width of a hidden state; multiples of 16 are fastest."""
    level_features: bool = False
    """Scale each node's features to the same length, which suits word counts."""
    norm: bool = False
    """Layer normalisation before each activation."""
    dropout: Rate = 0.5
    """Dropout on hidden states."""
    input_dropout: Rate = 0.0
    """Dropout on the features."""

    @classmethod
    def applies(cls, key: str, values: dict[str, Any]) -> bool:
        return key != "aggregation" or values["model"] == "sage"


class NodeTraining(Training):
    """The optimiser (Adam) and its schedule. A query is one training node."""

    batch_size: Annotated[Count, Field(le=65536)] = 128
    """Nodes a step."""
    l2: Share = 0.0
    """Adds l2 / 2 times the squared weights to the loss. With few labels it helps more than `weight_decay`."""

    @classmethod
    def applies(cls, key: str, values: dict[str, Any]) -> bool:
        return key != "full_size"


class NodeConfig(Config):
    """A config for node classification."""

    data: str = "wordnet-nodes"
    """A built-in or benchmark name, an .npz file or a folder, relative to the YAML file."""
    split: NodeSplit = NodeSplit()
    """How data without a split is divided."""
    name: str = "node"
    """The study's folder; by default the file's stem."""
    task: str = "node"
    """`link` or `node`."""
    sampler: NodeSampler = NodeSampler()
    predictor: NodePredictor = NodePredictor()
    training: NodeTraining = NodeTraining()

    @field_validator("columns", "target_relations", "target_direction", "incomplete_rows", "scorers")
    @classmethod
    def _for_triples(cls, value: Any, field: ValidationInfo) -> Any:
        if value != cls.model_fields[str(field.field_name)].default:
            raise ValueError("only `task: link` has this setting")
        return value
