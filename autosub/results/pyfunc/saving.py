"""Wraps a model's folder for `mlflow.pyfunc.load_model`, with no pickle."""

import re
import shutil
import tempfile
import warnings
from importlib import metadata
from pathlib import Path
from unittest import mock

from autosub.results.pyfunc.signature import signature_of

with warnings.catch_warnings(action="ignore"):  # MLflow warns about its own classes
    import mlflow.pyfunc

_NOT_FOR_PREDICTING = {"greenlet", "jinja2", "matplotlib", "ogb", "optuna", "ray", "typer"}


def save_pyfunc(model: Path, out: Path) -> None:
    """autosub's source goes with it, since a package of that name on PyPI is somebody else's."""
    # MLflow would list the files of every installed package, to check versions that were read from those packages.
    no_version_check = mock.patch("mlflow.utils.environment.warn_dependency_requirement_mismatches", create=True)
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"), no_version_check:
        source = Path(scratch, "source")
        left_out = shutil.ignore_patterns("__pycache__", "*.gz", "*.npz", "cli", "results", "tracking", "tuning")
        shutil.copytree(Path(__file__).parents[2], source / "autosub", ignore=left_out)
        mlflow.pyfunc.save_model(
            str(out),
            python_model=str(Path(__file__).with_name("model.py")),
            artifacts={"model": model.absolute().as_uri(), "source": source.as_uri()},
            signature=signature_of(model),
            pip_requirements=requirements(),
        )


def requirements() -> list[str]:
    """What predicting needs, at the versions in use, less any build label such as `+cpu`."""
    lines = [line for line in metadata.requires("autosub-search") or [] if "extra ==" not in line]
    names = {re.split(r"[^\w.-]", line)[0] for line in lines} - _NOT_FOR_PREDICTING
    return [f"{name}=={metadata.version(name).partition('+')[0]}" for name in sorted(names)]
