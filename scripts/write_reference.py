"""Writes docs/yaml.md's tables of keys from the settings themselves. With --check, fails if they are out of date."""

import sys
from pathlib import Path
from typing import Any

from autosub.config.fields import Settings
from autosub.config.reading import CONFIGS

PAGE = Path(__file__).parents[1] / "docs" / "yaml.md"
MARK = "<!-- What follows is written by scripts/write_reference.py. -->\n"
KINDS = {
    "integer": "whole number",
    "boolean": "`true`, `false`",
    "string": "text",
    "array": "list",
    "object": "mapping",
}
BOUNDS = {
    "minimum": "≥",
    "ge": "≥",
    "exclusiveMinimum": ">",
    "gt": ">",
    "maximum": "≤",
    "le": "≤",
    "exclusiveMaximum": "<",
}


def values(schema: dict[str, Any]) -> str:
    if "anyOf" in schema:
        return ", ".join(values(option) for option in schema["anyOf"] if option.get("type") != "null")
    if names := schema.get("enum") or ("const" in schema and [schema["const"]]):
        return ", ".join(f"`{name}`" for name in names)
    if "pattern" in schema:
        return "`module:Class`"
    bounds = [f"{sign} {schema[key]:g}" for key, sign in BOUNDS.items() if schema.get(key, 2**62) < 2**32]
    return " ".join([KINDS.get(schema["type"], schema["type"]), " and ".join(bounds)]).strip()


def table(title: str, model: type[Settings]) -> str:
    schema, lines = model.model_json_schema()["properties"], []
    for key, field in model.model_fields.items():
        if field.description and "$ref" not in schema[key]:
            default = field.get_default(call_default_factory=True)
            shown = (
                "" if default in (None, {}) else f"`{str(default).lower() if isinstance(default, bool) else default}`"
            )
            kind = "a time" if key == "budget" else values(schema[key])
            lines.append(f"| `{key}` | {kind} | {shown} | {' '.join(field.description.split())} |\n")
    return f"\n## {title}\n\n| Key | Values | Default | Meaning |\n|---|---|---|---|\n{''.join(lines)}"


def reference() -> str:
    titles: dict[Any, str] = {CONFIGS["link"]: "Top level"}
    for task, config in CONFIGS.items():
        for key, field in config.model_fields.items():
            if isinstance(field.default, Settings):
                titles.setdefault(type(field.default), f"`{key}`" if task == "link" else f"`{key}` for `task: {task}`")
    return "".join(table(title, model) for model, title in titles.items())


if __name__ == "__main__":
    page = PAGE.read_text(encoding="utf-8")
    current = page.partition(MARK)[0] + MARK + reference()
    if "--check" not in sys.argv:
        PAGE.write_text(current, encoding="utf-8")
    elif page != current:
        sys.exit(f"{PAGE} is out of date: run scripts/write_reference.py.")
