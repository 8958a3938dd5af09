"""Loads a user's own class, named `module:Class`."""

import importlib
import sys
from pathlib import Path
from typing import Any

from autosub.errors import InputError, did_you_mean


def check_trusted(plugins: list[str], stored: Path, trust_code: bool) -> None:
    """Refuse a `stored` model or study that names `plugins`, unless the user trusts it: importing one runs its code."""
    if plugins and not trust_code:
        raise InputError(
            f"{stored} needs {' and '.join(map(repr, plugins))}, and importing that would run its code. "
            "If you trust where it came from, pass --trust-code, or trust_code=True in Python."
        )


def load_plugin(name: str, base: type) -> Any:
    """The subclass of `base` that `name` stands for, from an installed module or one in the cwd."""
    module, _, attribute = name.partition(":")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        members = vars(importlib.import_module(module))
    except (ImportError, SyntaxError) as error:
        raise InputError(f"Cannot load {name}: {error}. Its module must be installed, or lie in this folder.") from None
    if (found := members.get(attribute)) is None:
        raise InputError(f"Cannot load {name}: {module} has no {attribute}.{did_you_mean(attribute, members)}")
    if not (isinstance(found, type) and issubclass(found, base)):
        raise InputError(f"{name} must be a subclass of autosub.{base.__name__}.")
    return found
