"""Writes docs/yaml.md's tables of keys from the settings' own docstrings. With --check, fails if they are out of date.

It also fails if a setting does not say both what it does and when to change it.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

from autosub.config.fields import Settings
from autosub.config.link import LinkConfig
from autosub.config.node import NodeConfig
from autosub.config.settings import ScorerName

PAGE = Path(__file__).parents[1] / "docs" / "yaml.md"
MARK = "<!-- What follows is written by scripts/write_reference.py. -->\n"
HEADER = "| Key | Values | Default | What it does | When to change it |\n|---|---|---|---|---|\n"
TYPE_NAMES = {
    "integer": "whole number",
    "boolean": "`true`, `false`",
    "string": "text",
    "array": "list",
    "object": "mapping",
}
BOUND_SIGNS = {
    "minimum": "≥",
    "ge": "≥",
    "exclusiveMinimum": ">",
    "gt": ">",
    "maximum": "≤",
    "le": "≤",
    "exclusiveMaximum": "<",
}
SPECIAL_VALUES = {
    "budget": "a time",
    "scorers": f"`auto`, or a list of {', '.join(f'`{name}`' for name in get_args(ScorerName))}, `module:Class`",
}
LARGEST_SHOWN_BOUND = 2**32 - 1
"""A larger bound only keeps a number from overflowing."""


def allowed_values(schema: dict[str, Any]) -> str:
    """A field's JSON schema in words."""
    if "anyOf" in schema:
        return ", ".join(allowed_values(option) for option in schema["anyOf"] if option.get("type") != "null")
    if "const" in schema:
        return f"`{schema['const']}`"
    if "enum" in schema:
        return ", ".join(f"`{name}`" for name in schema["enum"])
    if "pattern" in schema:
        return "`module:Class`"
    shown = [key for key in BOUND_SIGNS if key in schema and schema[key] <= LARGEST_SHOWN_BOUND]
    bounds = " and ".join(f"{BOUND_SIGNS[key]} {schema[key]:g}" for key in shown)
    return f"{TYPE_NAMES.get(schema['type'], schema['type'])} {bounds}".strip()


def as_yaml(default: Any) -> str:
    """A default as one would write it; empty for a setting that is unset by default."""
    if default is None or default == {}:
        return ""
    if isinstance(default, tuple):
        return f"`{list(default)}`"
    return f"`{str(default).lower() if isinstance(default, bool) else default}`"


def rows(model: type[Settings], keys: list[str]) -> Iterator[str]:
    schemas = model.model_json_schema()["properties"]
    for key in keys:
        effect, advice = model.documentation(key)
        if not (effect and advice):
            sys.exit(
                f"{model.__name__}.{key} needs a docstring of two paragraphs: what it does, and when to change it."
            )
        values = SPECIAL_VALUES.get(key) or allowed_values(schemas[key])
        default = as_yaml(model.model_fields[key].get_default(call_default_factory=True))
        yield f"| `{key}` | {values} | {default} | {effect} | {advice} |\n"


def sections(model: type[Settings], path: str = "") -> Iterator[tuple[str, type[Settings]]]:
    """`model` and every group of settings within it, each with its dotted key."""
    yield path, model
    for key, field in model.model_fields.items():
        if isinstance(field.default, Settings):
            yield from sections(type(field.default), f"{path}.{key}".lstrip("."))


def plain_keys(model: type[Settings]) -> list[str]:
    """The keys that hold a value, and not a group of settings."""
    return [key for key, field in model.model_fields.items() if not isinstance(field.default, Settings)]


def reference() -> Iterator[str]:
    for path, model in sections(LinkConfig):
        heading = f"`{path}`\n\n{model.__doc__}" if path else "Top level"
        yield f"\n## {heading}\n\n{HEADER}"
        yield from rows(model, plain_keys(model))

    link_models = dict(sections(LinkConfig)).values()
    for path, model in sections(NodeConfig):
        if model in link_models:
            continue
        own_keys = [key for key in plain_keys(model) if key in model.__annotations__]
        title = f"`{path}`" if path else "Top level"
        others = "" if own_keys == plain_keys(model) else " Only the keys that differ from those above are listed."
        yield f"\n## {title} for `task: node`\n\n{model.__doc__}{others}\n\n{HEADER}"
        yield from rows(model, own_keys)


if __name__ == "__main__":
    page = PAGE.read_text(encoding="utf-8")
    current = page.partition(MARK)[0] + MARK + "".join(reference())
    if "--check" not in sys.argv:
        PAGE.write_text(current, encoding="utf-8")
    elif page != current:
        sys.exit(f"{PAGE} is out of date: run scripts/write_reference.py.")
