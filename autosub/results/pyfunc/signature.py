"""What a model takes and gives, as MLflow records and enforces it."""

import warnings
from pathlib import Path

from autosub.data.dataset import read_json
from autosub.data.readers.column_names import ROLES, TYPE_ROLES
from autosub.tasks.link.answers import COLUMNS, LABEL_COLUMNS, TYPE_COLUMNS

with warnings.catch_warnings(action="ignore"):  # MLflow warns about its own classes
    from mlflow.models import ModelSignature
    from mlflow.types import ColSpec, DataType, ParamSchema, ParamSpec, Schema, TensorSpec
    from mlflow.types.schema import AnyType, Array

_KINDS = {int: "long", float: "double", str: "string", bool: "boolean"}
_NODE_COLUMNS = {
    "query": int, "node": str, "label": str, "score": float, "rank": int, "predicted": bool, "known": bool,
}  # fmt: skip


def signature_of(model: Path) -> ModelSignature:
    """The signature of the model in a folder. Names may be text or numbers, so inputs are of any type."""
    top = ParamSpec("top", "long", 10)
    if read_json(model / "model.json")["config"].get("task") == "node":
        return ModelSignature(Schema([ColSpec(AnyType(), "node")]), Schema(_typed(_NODE_COLUMNS)), ParamSchema([top]))
    inputs = [ColSpec(AnyType(), name, required=False) for name in (*ROLES, *TYPE_ROLES)]
    outputs = [
        *_typed(COLUMNS),
        *(ColSpec("string", name, required=False) for name in (*LABEL_COLUMNS, "relation_label", *TYPE_COLUMNS)),
        *(ColSpec(Array(DataType.string), name, required=False) for name in ("paths", "reasons")),
    ]
    params = [
        top,
        ParamSpec("include_known", "boolean", False),
        ParamSpec("explain", "boolean", False),
        ParamSpec("probabilities", "boolean", True),
        ParamSpec("type", "string", ""),
        ParamSpec("candidates", "string", [], shape=(-1,)),
    ]
    return ModelSignature(Schema([*inputs]), Schema(outputs), ParamSchema(params))


def _typed(columns: dict[str, type]) -> list[ColSpec | TensorSpec]:
    return [ColSpec(_KINDS[kind], name) for name, kind in columns.items()]
