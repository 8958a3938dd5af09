"""A saved model: a folder that holds no pickle and needs nothing outside it.

`model.json` has the format's version and the whole config, `weights.safetensors` the weights, and the
task adds its data.
"""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError

from autosub.config.reading import parse_space
from autosub.config.space import Space
from autosub.errors import InputError, did_you_mean
from autosub.tasks.registry import TASKS
from autosub.tasks.task import Learner

FORMAT = 1


def check_vacant(folder: Path) -> None:
    """Refuse, before any work, a place where a model would overwrite something or could not be written."""
    try:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise InputError(f"{folder} already exists, and is never overwritten. Choose another folder.")
        with tempfile.TemporaryDirectory(dir=next(above for above in folder.absolute().parents if above.exists())):
            pass
    except OSError as error:
        raise InputError(f"{folder}: cannot write a model there: {error.strerror}.") from None


def save_model(learner: Learner, folder: Path) -> None:
    """Write the model, which appears whole or not at all."""
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".saving-") as scratch:
        draft = Path(scratch, "model")
        draft.mkdir()
        manifest = {"format": FORMAT, "config": Space(learner.config, {}, "").document()}
        (draft / "model.json").write_text(json.dumps(manifest, indent=1), encoding="utf-8")
        weights = {name: weight.clone() for name, weight in learner.model.state_dict().items()}  # no shared memory
        (draft / "weights.safetensors").write_bytes(safetensors.torch.save(weights))
        learner.store(draft)
        draft.rename(folder)


def open_model(folder: Path, data: Any, device: torch.device) -> Learner:
    """The model in `folder`, or in the study there, on its own data or on other `data`."""
    folder = folder / "model" if (folder / "model" / "model.json").is_file() else folder
    if not (folder / "model.json").is_file():
        study = folder.parent if folder.name == "model" else folder
        if (study / "optuna.db").is_file():
            raise InputError(
                f"{study} has no model yet. `autosub show` says whether its search runs, stopped or failed."
            )
        hint = did_you_mean(study.name, (path.name for path in study.parent.glob("*/") if path != study))
        raise InputError(f"{folder}: not a model folder. `search` writes one in its study, and `train` at --out.{hint}")
    with _intact(folder):
        manifest = json.loads((folder / "model.json").read_bytes())
        if manifest["format"] != FORMAT:
            raise InputError(f"{folder}: the model has format {manifest['format']}, which needs a later autosub.")
        config = parse_space(manifest["config"], str(folder / "model.json")).base
        if data is not None:
            data = os.fspath(data) if isinstance(data, str | os.PathLike) else TASKS[config.task].stage(data, config)
        learner = TASKS[config.task].learner_type.reopen(folder, config, data, device)
    with _intact(folder, SafetensorError, RuntimeError):  # above, a RuntimeError is more likely a full GPU
        learner.model.load_state_dict(safetensors.torch.load_file(folder / "weights.safetensors"))
    return learner


@contextmanager
def _intact(folder: Path, *signs: type[Exception]) -> Iterator[None]:
    damage: tuple[type[Exception], ...] = (OSError, json.JSONDecodeError, KeyError, *signs)
    try:
        yield
    except damage as error:
        raise InputError(f"{folder}: the model is damaged: {error}") from None
