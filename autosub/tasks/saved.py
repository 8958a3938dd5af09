"""A saved model: a folder that holds no pickle and needs nothing outside it.

`model.json` has the format's version and the whole config, `weights.safetensors` the predictor's weights, and
`scorers.safetensors` the scorers, if the config names any. The task adds its data. `checksums.json` covers them all.
Format 1 is the same without that file, and never has scorers.
"""

import json
import os
import tempfile
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError

from autosub.config.reading import parse_space
from autosub.config.settings import Config
from autosub.config.space import Space
from autosub.data import checksums
from autosub.data.dataset import read_json
from autosub.data.readers.lines import reading
from autosub.errors import InputError, did_you_mean
from autosub.plugins import check_trusted
from autosub.tasks.registry import TASKS
from autosub.tasks.task import Learner
from autosub.tasks.zeroed import has_zeroed_weights

FORMAT = 2
SCORERS_FILE = "scorers.safetensors"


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
        config = learner.config.model_copy(update={"scorers": learner.scorers})
        manifest = {"format": FORMAT, "config": Space(config, {}, "").document()}
        (draft / "model.json").write_text(json.dumps(manifest, indent=1), encoding="utf-8")
        weights = {name: weight.clone() for name, weight in learner.model.state_dict().items()}  # no shared memory
        (draft / "weights.safetensors").write_bytes(safetensors.torch.save(weights))
        if scorers := learner.scorer_state():
            (draft / SCORERS_FILE).write_bytes(scorers)
        learner.store(draft)
        checksums.write_checksums(draft)
        for file in filter(Path.is_file, draft.rglob("*")):
            with file.open("r+b") as written:
                os.fsync(written.fileno())  # or a power cut could keep the folder's name, and lose its content
        draft.rename(folder)


def open_model(folder: Path, data: Any, device: torch.device, trust_code: bool = False) -> Learner:
    """The model in `folder`, or in the study there, on its own data or on other `data`.

    A damaged model is refused. So is one that names a plugin, unless `trust_code` allows importing it.
    """
    folder = _find_model(folder)
    config, has_checksums = _read_manifest(folder)
    check_trusted(config.plugins(), folder, trust_code)
    task_type = TASKS[config.task]
    if not has_checksums:
        task_type.check_stored(folder)
    if data is not None:
        data = os.fspath(data) if isinstance(data, str | os.PathLike) else task_type.stage(data, config)
    learner = task_type.reopen_learner(folder, config, data, device)
    _load_weights(folder, learner, has_checksums)
    if config.scorers:
        with reading(folder / SCORERS_FILE):
            learner.restore_scorers((folder / SCORERS_FILE).read_bytes())
    return learner


def load_weights(folder: Path, learner: Learner) -> None:
    """Give an untrained `learner` the weights of the model in `folder`, which has the same predictor."""
    _load_weights(folder, learner, has_checksums=_read_manifest(folder)[1])


def _load_weights(folder: Path, learner: Learner, has_checksums: bool) -> None:
    file = folder / "weights.safetensors"
    try:
        weights = safetensors.torch.load_file(file)
        if not has_checksums and has_zeroed_weights(weights, learner.model.state_dict(), learner.config.training):
            raise InputError(f"{file} is damaged: a part of it is zeroed.")
        learner.model.load_state_dict(weights)
    except (OSError, SafetensorError, RuntimeError) as error:
        raise InputError(f"{file} is damaged: {error}") from None


def _find_model(folder: Path) -> Path:
    for candidate in (folder / "model", folder):
        if (candidate / "model.json").is_file() or (candidate / "weights.safetensors").is_file():
            return candidate
    study = folder.parent if folder.name == "model" else folder
    if (study / "optuna.db").is_file():
        raise InputError(f"{study} has no model yet. `autosub show` says whether its search runs, stopped or failed.")
    hint = did_you_mean(study.name, (path.name for path in study.parent.glob("*/") if path != study))
    raise InputError(f"{folder}: not a model folder. `search` writes one in its study, and `train` at --out.{hint}")


def _read_manifest(folder: Path) -> tuple[Config, bool]:
    """The model's config, and whether checksums have vouched for its files."""
    file = folder / "model.json"
    match read_json(file):
        case {"format": int(version)} if version > FORMAT:
            raise InputError(f"{folder}: the model has format {version}, which needs a later autosub.")
        case {"format": int(version), "config": dict(document)}:
            has_checksums = version > 1
        case _:
            raise InputError(f"{file} is damaged: it lacks the format or the config.")
    if has_checksums and (damaged := checksums.damaged_file(folder)):
        raise InputError(f"{damaged} is damaged or missing: it differs from what was saved. Copy the model again.")
    return parse_space(document, str(file)).base, has_checksums
