"""Scores by OGB's own Evaluator."""

from functools import cache
from importlib.resources import files
from runpy import run_path
from typing import Any

import numpy as np
import torch

from autosub.errors import DivergedError
from autosub.offline import silence_ogb


def ogb_metrics(name: str, positive: np.ndarray, negative: np.ndarray) -> dict[str, np.ndarray]:
    """By query, `mrr` and `hits_at_1`, `_3` and `_10`, from scores of answers [n] and negatives [n, k]."""
    scores = {"y_pred_pos": torch.as_tensor(positive), "y_pred_neg": torch.as_tensor(negative)}
    if not all(part.isfinite().all() for part in scores.values()):
        raise DivergedError("A score is not finite.")  # the Evaluator would rank NaN first
    results = _evaluator(name).eval(scores)
    return {key.removesuffix("_list").replace("@", "_at_"): value.numpy() for key, value in results.items()}


@cache
def _evaluator(name: str) -> Any:
    """Runs the Evaluator's file alone: its package imports any PyTorch Geometric, which fails on torch 2.16."""
    silence_ogb()
    source = files("ogb") / "linkproppred" / "evaluate.py"
    return run_path(str(source))["Evaluator"](name)
