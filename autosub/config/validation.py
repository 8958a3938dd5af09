"""Validates settings, and words pydantic's complaints for people."""

import re
from typing import Any, get_args

from pydantic import ValidationError

from autosub.config.fields import Settings
from autosub.errors import InputError, did_you_mean


def validated[S: Settings](model: type[S], values: Any, origin: str, prefix: str = "") -> S:
    """`values` as a `model`, or an error that names `origin` and the key, which follows `prefix`."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise InputError(f"{origin}: {_explain(model, error, prefix)}") from None


def _explain(root: type[Settings], error: ValidationError, prefix: str) -> str:
    # An unknown key comes first: it is often why another is missing.
    model, first = root, min(error.errors(), key=lambda item: item["type"] != "extra_forbidden")
    path: list[str] = []
    for part in map(str, first["loc"]):
        path.append(part)
        inner = model.model_fields[part].annotation if part in model.model_fields else None
        if not (isinstance(inner, type) and issubclass(inner, Settings)):
            break
        model = inner
    key = prefix + ".".join(path)
    is_whole = len(path) == len(first["loc"])
    if first["type"] == "extra_forbidden":
        if not is_whole:
            return f"unknown key {prefix}{'.'.join(map(str, first['loc']))}."
        return f"unknown key {key}.{_advice(root, model, path[-1])}"
    if first["type"] == "missing" and is_whole:
        return f"{key} is missing."
    if first["type"] == "model_type":
        return f"{key} must hold keys and values, one `key: value` a line."
    causes = [item for item in error.errors() if [*map(str, item["loc"][: len(path)])] == path]
    names = [name for item in causes for name in re.findall(r"'(\w+)'", item.get("ctx", {}).get("expected", ""))]
    wording = dict.fromkeys(_reword(item["type"], item["msg"]) for item in causes)
    shown = "empty" if first["input"] is None else f"{first['input']!r:.80}"
    hint = did_you_mean(str(first["input"]), names)
    if isinstance(first["input"], str) and re.fullmatch(r"[\d.]+(, ?[\d.]+)+", first["input"]):
        hint = " Write a number with no comma, such as 0.05 or 100000, and a choice in brackets, such as [16, 32]."
    elif (
        isinstance(first["input"], list) and not prefix and first["type"] not in ("value_error", "missing", "too_long")
    ):
        hint = " Only what is under sampler, predictor and training can be searched."
    return f"{key} is {shown}: {', or '.join(wording)}.{hint}"


def _reword(kind: str, message: str) -> str:
    if kind == "string_pattern_mismatch":
        return "should be module:Class"
    if kind == "missing":
        return "has too few items"
    if kind in ("tuple_type", "list_type"):
        return "should be a list, such as [a, b]"
    return re.sub(r"^(Value error, |Input )|, unable to .*", "", message)


def _advice(root: type[Settings], model: type[Settings], key: str) -> str:
    """For a key that `model` lacks: the section of `root` that has it, or the nearest name, or all the names."""
    if key.partition(".")[0] in model.model_fields:
        return f" In a file, write `{key.partition('.')[0]}:` and indent its keys below it."
    for name, field in root.model_fields.items():
        for inner in (field.annotation, *get_args(field.annotation)):
            if isinstance(inner, type) and issubclass(inner, Settings) and key in inner.model_fields:
                return f" Did you mean {name}.{key}?"
    if key in root.model_fields:
        return f" {key} belongs at the top level, with no indent."
    return did_you_mean(key, model.model_fields) or f" The keys here are {', '.join(model.model_fields)}."
