"""Turns a YAML file or a mapping, with overrides, into a validated space or config."""

import copy
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from autosub.config.entities import FILE_KEYS
from autosub.config.fields import Settings
from autosub.config.link import LinkConfig
from autosub.config.node import NodeConfig
from autosub.config.settings import Config
from autosub.config.space import INNER, OUTER, Choice, Dimension, Range, Space
from autosub.config.validation import validated
from autosub.config.yaml_file import MAX_DEPTH, NULLS, parse_yaml, read_yaml
from autosub.errors import InputError, did_you_mean
from autosub.paths import as_path

CONFIGS: dict[str, type[Config]] = {"link": LinkConfig, "node": NodeConfig}
MAX_CHOICES = 1000
_NARROWED_BY = {"sampler.r_V": "search.entities", "sampler.r_E": "search.edges"}

Document = str | os.PathLike[str] | Mapping[str, Any]
"""A YAML file, the name of a shipped space, or the same content as a mapping."""


class _Bounds(Settings):
    low: Any
    high: Any
    log: bool = False


def shipped_spaces() -> dict[str, Path]:
    """The spaces that come with autosub, by name: inside the installed package, or beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    folder = package / "search_spaces" if (package / "search_spaces").is_dir() else package.parent / "search_spaces"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def read_space(
    source: Document, overrides: Mapping[str, Any] | None = None, sections: Mapping[str, Any] | None = None
) -> Space:
    """Read a space. `overrides` replace its values by dotted key; paths among them are relative to the cwd.

    `sections` stand in for those of `source`, before the overrides.
    """
    document, origin = (copy.deepcopy(dict(source)), "the space") if isinstance(source, Mapping) else _read(source)
    document |= copy.deepcopy(dict(sections or {}))
    for key, value in (overrides or {}).items():
        if key.count(".") >= MAX_DEPTH:
            raise InputError(f"the options: {key:.60}... is past the limit of {MAX_DEPTH} levels of nesting.")
        _assign(document, key, value)
        bounds = _NARROWED_BY.get(key)
        if bounds and bounds not in (overrides or {}):  # a range given here is meant as it is
            _assign(document, bounds, None)
        if key.count(".") < 2 and document.get("task", "link") in tuple(CONFIGS):
            # Refused alone, a bad override is not looked for in the file.
            parse_space(_assign({"task": document.get("task")}, key, value), "the options")
    if isinstance(data := document.get("data", ()), str | os.PathLike | None):
        if not data:  # the default would be a search on the wrong graph
            where = "the options" if "data" in (overrides or {}) else origin
            raise InputError(f"{where}: data is empty: give a file, a folder, or a built-in or benchmark name.")
        document["data"] = _locate(os.fspath(data), Path())
    _locate_entity_files(document, Path())
    space = parse_space(document, origin)
    return space if isinstance(source, Mapping) else replace(space, shipped=_shipped_name(Path(origin)))


def read_config(source: Document, overrides: Mapping[str, Any] | None = None) -> Config:
    """Read a space in which everything is fixed."""
    space = read_space(source, overrides)
    if space.dimensions:
        raise InputError(
            f"{space.origin}: {', '.join(space.dimensions)} must be fixed in a config. "
            "Choose with --set KEY=VALUE, or run a search and export its best config."
        )
    return space.base


def parse_assignments(assignments: list[str]) -> dict[str, Any]:
    """Overrides from `KEY=VALUE` texts, whose values are YAML."""
    overrides = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set {assignment}: write KEY=VALUE, such as predictor.dim=64.")
        overrides[key.strip()] = value if value.startswith("#") else parse_yaml(value, f"--set {key}")
    return overrides


def parse_space(document: Mapping[str, Any], origin: str) -> Space:
    """Validate a document, taking its `data` as it stands."""
    fixed = {key: value for key, value in document.items() if value is not None or key not in Config.model_fields}
    task = str(fixed.get("task", "link"))
    if task not in CONFIGS:
        raise InputError(f"{origin}: task is {task!r}: should be {' or '.join(CONFIGS)}.{did_you_mean(task, CONFIGS)}")
    if "format" in fixed:  # first, since a later format explains any other complaint
        validated(CONFIGS[task], {"format": fixed["format"]}, origin)
    dimensions: dict[str, Dimension] = {}
    for section in OUTER + INNER:
        if not isinstance(fixed.get(section), Mapping):
            continue
        model: Any = CONFIGS[task].model_fields[section].annotation
        if unknown := [key for key in fixed[section] if key not in model.model_fields]:
            validated(CONFIGS[task], {section: {unknown[0]: None}}, origin)
        parsed = {key: _dimension(model, section, key, item, origin) for key, item in fixed[section].items()}
        fixed[section] = {key: item.low if isinstance(item, Range) else item.values[0] for key, item in parsed.items()}
        for key in model.model_fields:
            if isinstance(item := parsed.get(key), Range) or (item and len(item.values) > 1):
                dimensions[f"{section}.{key}"] = item
    return Space(validated(CONFIGS[task], fixed, origin), dimensions, origin)


def _dimension(model: type[Settings], section: str, key: str, written: Any, origin: str) -> Dimension:
    """A setting as it was written; a fixed one is a choice of one."""

    def typed(value: Any) -> Any:
        value = None if value in NULLS else value
        value = value["value"] if isinstance(value, Mapping) and set(value) == {"value"} else value
        return validated(model, {key: value}, origin, f"{section}.").model_dump(mode="json")[key]

    where = f"{origin}: {section}.{key}"
    if isinstance(written, list | tuple):
        if not 0 < len(written) <= MAX_CHOICES:
            raise InputError(f"{where} lists {len(written):,} choices: give from 1 to {MAX_CHOICES:,}.")
        return Choice(tuple({repr(value): value for value in map(typed, written)}.values()))
    if not isinstance(written, Mapping) or set(written) == {"value"}:
        return Choice((typed(written),))
    if written and all(isinstance(item, Mapping) for item in written.values()):
        raise InputError(f"{where} is a collection: write it under `value:`.")
    bounds = validated(_Bounds, written, origin, f"{section}.{key}.")
    low, high = typed(bounds.low), typed(bounds.high)
    if {type(low), type(high)} - {int, float}:
        raise InputError(f"{where} is a range, which needs two numbers. For a choice write [{low}, {high}].")
    if low > high:
        raise InputError(f"{where} is an empty range: low ({low}) is above high ({high}).")
    if bounds.log and low <= 0:
        raise InputError(f"{where} is a log range, so low must be above 0.")
    return Range(low, high, bounds.log) if low < high else Choice((low,))


def _read(source: str | os.PathLike[str]) -> tuple[dict[str, Any], str]:
    path, shipped = as_path(source), shipped_spaces()
    if not path.is_file() and str(path) in (path.stem, f"search_spaces/{path.stem}.yaml") and path.stem in shipped:
        path = shipped[path.stem]
    if not path.exists():
        hint = did_you_mean(path.name, (other.name for other in path.parent.glob("*.y*ml")))
        raise InputError(f"{path}: no such file. The shipped spaces are {', '.join(shipped)}.{hint}")
    document = read_yaml(path)
    if not isinstance(document, dict):
        raise InputError(f"{path}: should hold keys and values, such as `data: my_graph.csv`.")
    if isinstance(data := document.get("data"), str):
        document["data"] = _locate(data, path.parent)
    _locate_entity_files(document, path.parent)
    if isinstance(search := document.get("search"), dict) and isinstance(search.get("warm_start"), str):
        search["warm_start"] = str(path.parent / as_path(search["warm_start"]))
    return {**document, "name": document.get("name") or path.stem}, str(path)


def _shipped_name(path: Path) -> str | None:
    """The name of the shipped space that `path` is, or is an unchanged copy of."""
    shipped = shipped_spaces().get(path.stem)
    return path.stem if shipped and path.is_file() and shipped.read_bytes() == path.read_bytes() else None


def _locate(data: str, folder: Path) -> str:
    """A path made absolute. A bare word that is no file stays as it is: it may be a benchmark's name."""
    path = folder / as_path(data)
    is_word = re.fullmatch(r"[\w-]+", data) and not os.path.exists(path)  # noqa: PTH110 (never raises)
    return data if is_word else os.path.abspath(path)  # noqa: PTH100 (keeps symbolic links)


def _locate_entity_files(document: dict[str, Any], folder: Path) -> None:
    """Make the paths under `entities` absolute. An encoder that is no folder stays as it is: it names a hub's model."""
    if not isinstance(entities := document.get("entities"), dict):
        return
    for key in (*FILE_KEYS, "encoder"):
        if isinstance(name := entities.get(key), str | os.PathLike) and name:
            path = os.path.abspath(folder / as_path(name))  # noqa: PTH100 (keeps symbolic links)
            is_hub_name = key == "encoder" and not os.path.isdir(path)  # noqa: PTH112 (never raises)
            entities[key] = os.fspath(name) if is_hub_name else path


def _assign(document: dict[str, Any], key: str, value: Any) -> dict[str, Any]:
    first, _, rest = key.partition(".")
    if rest:
        inner = document.get(first)
        value = _assign(inner if isinstance(inner, dict) else {}, rest, value)
    document[first] = os.fspath(value) if isinstance(value, os.PathLike) else value
    return document
