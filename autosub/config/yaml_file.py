"""Reads and writes YAML. Scalars are read as text, so that `007` and `no` mean what their key's type says."""

import io
import re
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError, events
from ruamel.yaml.error import MarkedYAMLError

from autosub.errors import InputError

MAX_BYTES = 2_000_000
MAX_DEPTH = 16
MAX_VALUES = 200_000
NULLS = ("", "~", "null")
"""Read as no value, except in a list, where they may be names."""

_HARD_SPACE = re.compile(rb"^ *(?:\w+:)?\xc2\xa0", re.MULTILINE)
"""Where YAML needs a space. It would take this one for a part of a name."""
_BACKSLASH_HINT = "Between double quotes a backslash starts an escape. Use single quotes to keep it."
_HINTS = {
    "escape sequence": _BACKSLASH_HINT,
    "escape character": _BACKSLASH_HINT,
    "chr()": _BACKSLASH_HINT,
    "\\t": "Indent with spaces, not tabs.",
    "'`'": "Remove the ``` lines around it.",
    "mapping values are not allowed": "Check the indent, and that a space follows the colon on the line before.",
    "single document": "Keep one config in a file: `export -o top.yaml` also writes top-1.yaml, top-2.yaml and so on.",
}


def read_yaml(path: Path) -> Any:
    """The document in a file."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: larger than {MAX_BYTES:,} bytes, the limit for a YAML file.")
    return parse_yaml(content, str(path))


def parse_yaml(content: str | bytes, origin: str) -> Any:
    """The document in `content`, which messages call `origin`."""
    encoded = content if isinstance(content, bytes) else content.encode(errors="replace")
    if found := _HARD_SPACE.search(encoded):
        number = encoded.count(b"\n", 0, found.start()) + 1
        raise InputError(f"{origin}, line {number}: has a non-breaking space, as pasted text may. Type a plain one.")
    try:
        _check_extent(content, origin)
        return _with_nulls(YAML(typ="base").load(content))
    except MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        cause = ", ".join(filter(None, [error.context, error.problem]))
        raise InputError(f"{origin}{line}: not valid YAML: {cause}.{_hint(cause)}") from None
    except YAMLError as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{origin}: not valid YAML: {cause}. Save it as UTF-8 text.") from None
    except InputError:
        raise
    except (AssertionError, OverflowError, TypeError, ValueError) as error:
        # ruamel lets Python's own errors through, for an unknown %YAML version, an escape past Unicode or a nested key.
        raise InputError(f"{origin}: not valid YAML: {error}.{_hint(str(error))}") from None


def format_yaml(document: Any) -> str:
    """`document` as block-style YAML, with its keys in their own order."""
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style = False
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.dump(document, text)
    return text.getvalue()


def _hint(cause: str) -> str:
    """Advice for the parser's complaint, with a leading space; empty if there is none."""
    return next((f" {advice}" for sign, advice in _HINTS.items() if sign in cause), "")


def _check_extent(content: str | bytes, origin: str) -> None:
    """Refuse deep nesting, and aliases that multiply, before anything is built from them."""
    values = 0
    opened: list[tuple[str | None, int]] = []
    sizes: dict[str | None, int] = {}
    for event in YAML(typ="base").parse(content):
        values += sizes.get(event.anchor, 1) if isinstance(event, events.AliasEvent) else 1
        if isinstance(event, events.CollectionStartEvent):
            opened.append((event.anchor, values))
            sizes[event.anchor] = MAX_VALUES  # an alias inside its own anchor never ends
        elif isinstance(event, events.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = values - before
        if len(opened) > MAX_DEPTH or values > MAX_VALUES:
            raise InputError(
                f"{origin}, line {event.start_mark.line + 1}: past the limit of {MAX_DEPTH} levels "
                f"of nesting and {MAX_VALUES:,} values."
            )


def _with_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _with_nulls(item) for key, item in value.items()}
    return None if value in NULLS else value
