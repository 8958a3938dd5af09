"""Validates settings, and words pydantic's complaints for people."""

import re
from typing import Any, TypeVar, get_args

from pydantic import ValidationError

from autosub.config.fields import Settings
from autosub.errors import InputError, did_you_mean

S = TypeVar("S", bound=Settings)


def validated(model: type[S], values: Any, origin: str, prefix: str = "") -> S:
    """`values` as a `model`, or an error that names `origin` and the key, which follows `prefix`."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise InputError(f"{origin}: {_explain(model, error, prefix)}") from None


def _explain(model: type[Settings], error: ValidationError, prefix: str) -> str:
    first = error.errors()[0]
    path: list[str] = []
    for part in map(str, first["loc"]):
        path.append(part)
        inner = model.model_fields[part].annotation if part in model.model_fields else None
        if not (isinstance(inner, type) and issubclass(inner, Settings)):
            break
        model = inner
    key = prefix + ".".join(path)
    if first["type"] == "extra_forbidden" and len(path) == len(first["loc"]):
        hint = did_you_mean(path[-1], model.model_fields) or _elsewhere(model, path[-1])
        return f"unknown key {key}.{hint}"
    if first["type"] == "missing":
        return f"{key} is missing."
    if first["type"] == "model_type":
        return f"{key} must hold keys and values, one `key: value` a line."
    causes = [item for item in error.errors() if [*map(str, item["loc"][: len(path)])] == path]
    names = [name for item in causes for name in re.findall(r"'(\w+)'", item.get("ctx", {}).get("expected", ""))]
    wording = dict.fromkeys(_reword(item["type"], item["msg"]) for item in causes)
    shown = "empty" if first["input"] is None else f"{first['input']!r:.80}"
    return f"{key} is {shown}: {', or '.join(wording)}.{did_you_mean(str(first['input']), names)}"


def _reword(kind: str, message: str) -> str:
    if kind == "string_pattern_mismatch":
        return "should be module:Class"
    if kind in ("tuple_type", "list_type"):
        return "should be a list, such as [a, b]"
    return re.sub(r"^(Value error, |Input )|, unable to .*", "", message)


def _elsewhere(model: type[Settings], key: str) -> str:
    """Point to the section that has a misplaced key, or else list the keys here."""
    for name, field in model.model_fields.items():
        for inner in (field.annotation, *get_args(field.annotation)):
            if isinstance(inner, type) and issubclass(inner, Settings) and key in inner.model_fields:
                return f" Did you mean {name}.{key}?"
    return f" The keys here are {', '.join(model.model_fields)}."
