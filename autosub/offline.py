"""Keeps libraries from contacting outside hosts unasked. Call before importing each."""

import os
import sys


def silence_mlflow() -> None:
    """Turn off telemetry and the remote model catalogue, here and in child processes."""
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    os.environ["MLFLOW_MODEL_CATALOG_URI"] = ""
    os.environ["MLFLOW_DISABLE_AGENT_HINT"] = "1"


def silence_ogb() -> None:
    """ogb's version check has no switch, but is skipped when `outdated` cannot be imported."""
    sys.modules["outdated"] = None  # type: ignore[assignment]


def silence_hugging_face() -> None:
    """Turn off telemetry, and the requests that ask the hub to convert a model's weights."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"
