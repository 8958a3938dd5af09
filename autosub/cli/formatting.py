"""Words numbers for tables."""

import math
from collections.abc import Iterable
from typing import Any

_LABELS = {"peak_memory_mb": "memory_mb", "train_seconds": "train_s"}


def metric_text(key: str, value: float | None) -> str:
    """A metric, with as many decimals as its kind deserves, so that a column lines up."""
    if value is None:
        return "-"
    decimals = {"latency_ms": 3, "peak_memory_mb": 1, "train_seconds": 1, "parameters": 0, "queries": 0}.get(key, 4)
    return f"{value:,.{decimals}f}"


def signed(gain: float | None) -> str:
    """A difference in score."""
    return "-" if gain is None else f"{gain:+.4f}"


def label(key: str) -> str:
    """A metric's name at the top of a column."""
    return _LABELS.get(key, key)


def metric_columns(objective: str, present: Iterable[str]) -> list[str]:
    """The metrics worth a column, the most telling first."""
    have = set(present)
    rest = ("queries", "coverage", "parameters", "train_seconds")
    return [objective, "latency_ms", "peak_memory_mb", *(key for key in rest if key in have)]


def setting(value: Any) -> str:
    """A setting's value as YAML spells it, to three digits; a dash where it has no effect."""
    if isinstance(value, float):
        return f"{value:.3g}"
    return "-" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def duration(seconds: float) -> str:
    """A time as `--budget` takes it, such as `45s`, `3m` or `1h05m`."""
    minutes, rest = divmod(math.floor(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}h{minutes % 60:02}m".removesuffix("00m")
    return f"{minutes}m{rest:02}s".removesuffix("00s") if minutes else f"{rest}s"


def counted(count: int, noun: str) -> str:
    """Such as `1 trial` or `1,200 trials`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
