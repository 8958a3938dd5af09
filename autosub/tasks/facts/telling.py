"""How a long job reports its progress."""

from collections.abc import Callable

type Tell = Callable[[str], object]
"""Takes a sentence."""


def ignore(message: str) -> None:
    """For progress that nobody watches."""
