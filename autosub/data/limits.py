"""How much data autosub reads."""

from autosub.errors import InputError

FILE_BYTES = 8 * 2**30
ROWS = 200_000_000
LINE_CHARACTERS = 100_000
NAME_CHARACTERS = 4_096
KEYS = 1_000
# Together these two keep a triple within one 64-bit sort key.
ENTITIES = 20_000_000
RELATIONS = 20_000


def refuse_over(limit: int, count: int, what: str, where: object) -> None:
    """Raise if `where` has more than `limit` of `what`."""
    if count > limit:
        raise InputError(f"{where}: more than {limit:,} {what}, which is the limit.")
