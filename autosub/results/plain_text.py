"""Keeps text from users' files from acting as anything else."""

import re

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    """`text` for a terminal: its control characters are written out, as in `\\x1b`."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def cell(text: str) -> str:
    """`text` for a spreadsheet. If it could be taken for a formula, a leading apostrophe keeps it text."""
    return f"'{plain(text)}" if text.lstrip().startswith(("=", "+", "-", "@")) else plain(text)
