"""Finds the best knowledge-graph link predictor for a graph and a budget.

Each public name is imported on first use, so that `import autosub` and `autosub --help` stay quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from autosub.api.audit import audit as audit
    from autosub.api.compare import compare as compare
    from autosub.api.coverage import coverage as coverage
    from autosub.api.discover import discover as discover
    from autosub.api.evaluate import evaluate as evaluate
    from autosub.api.export import export as export
    from autosub.api.inspect import inspect as inspect
    from autosub.api.load import load as load
    from autosub.api.predict import predict as predict
    from autosub.api.report import report as report
    from autosub.api.score import score as score
    from autosub.api.search import search as search
    from autosub.api.show import show as show
    from autosub.api.train import train as train
    from autosub.api.ui import ui as ui
    from autosub.api.update import update as update
    from autosub.api.vectors import vectors as vectors
    from autosub.errors import AutosubError as AutosubError
    from autosub.errors import InputError as InputError
    from autosub.models.messages import Message as Message
    from autosub.sampling.layers import CONVERGED as CONVERGED
    from autosub.sampling.layers import Adjacency as Adjacency
    from autosub.sampling.layers import Block as Block
    from autosub.sampling.layers import LaborSampler as LaborSampler
    from autosub.sampling.layers import LadiesSampler as LadiesSampler
    from autosub.sampling.layers import LayerSampler as LayerSampler
    from autosub.sampling.layers import NeighbourSampler as NeighbourSampler
    from autosub.sampling.layers import PladiesSampler as PladiesSampler
    from autosub.sampling.subgraph.ranker import Query as Query
    from autosub.sampling.subgraph.ranker import Ranker as Ranker
    from autosub.scorers.scorer import Asked as Asked
    from autosub.scorers.scorer import Opinion as Opinion
    from autosub.scorers.scorer import Scorer as Scorer

_MODULES = {
    "Adjacency": "sampling.layers",
    "Block": "sampling.layers",
    "CONVERGED": "sampling.layers",
    "LaborSampler": "sampling.layers",
    "LadiesSampler": "sampling.layers",
    "LayerSampler": "sampling.layers",
    "NeighbourSampler": "sampling.layers",
    "PladiesSampler": "sampling.layers",
    "AutosubError": "errors",
    "InputError": "errors",
    "Message": "models.messages",
    "Asked": "scorers.scorer",
    "Opinion": "scorers.scorer",
    "Scorer": "scorers.scorer",
    "Query": "sampling.subgraph.ranker",
    "Ranker": "sampling.subgraph.ranker",
    "coverage": "api.coverage",
    "evaluate": "api.evaluate",
    "load": "api.load",
    "predict": "api.predict",
    "export": "api.export",
    "inspect": "api.inspect",
    "report": "api.report",
    "search": "api.search",
    "show": "api.show",
    "train": "api.train",
    "ui": "api.ui",
    "vectors": "api.vectors",
    "audit": "api.audit",
    "score": "api.score",
    "discover": "api.discover",
    "update": "api.update",
    "compare": "api.compare",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'autosub' has no attribute {name!r}")
    return getattr(import_module(f"autosub.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
