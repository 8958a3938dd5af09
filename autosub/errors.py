"""The errors that autosub explains to its users without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class AutosubError(Exception):
    """The work could not be done. The command exits with status 1.

    Every error that autosub explains is one of these. Its one argument is the message.

    Example:
        >>> try:
        ...     autosub.export("studies/kg", max_latency_ms=1e-9)
        ... except autosub.AutosubError as error:
        ...     print(error)
        No config takes 1e-09 ms or less. The quickest is trial ...
    """


class InputError(AutosubError, ValueError):
    """A file, setting or argument is wrong. The command exits with status 2.

    Example:
        >>> try:
        ...     autosub.train({"predictor": {"layer": 3}}, "models/typo")
        ... except autosub.InputError as error:
        ...     print(error)
        the space: unknown key predictor.layer. Did you mean 'layers'?
    """


class DivergedError(AutosubError):
    """A loss or a score is not finite."""


def did_you_mean(word: str, names: Iterable[str]) -> str:
    """A sentence that offers the names nearest to `word`, with a leading space; empty if none is near."""
    by_folded = {name.casefold(): name for name in names}
    nearest = [word.casefold()] if word.casefold() in by_folded else get_close_matches(word.casefold(), by_folded, n=3)
    return f" Did you mean {' or '.join(repr(by_folded[name]) for name in nearest)}?" if nearest else ""
