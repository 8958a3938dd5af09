"""Figures and metrics' keys as people read them."""

from typing import Any

from autosub.results.verdict import METRIC_NAMES


def metric_name(key: str) -> str:
    """`valid_mrr` is `MRR`."""
    return METRIC_NAMES[key.removeprefix("valid_")]


def score(value: float) -> str:
    return f"{value:.3f}"


def signed(gain: float | None) -> str:
    """A difference in score."""
    return "–" if gain is None else f"{gain:+z.3f}"


def readable(value: Any) -> str:
    """Three significant digits, or a whole number with separators."""
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, int | float):
        return "–" if value is None else str(value)
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def tick(value: float) -> str:
    """Short, yet different from its neighbours."""
    unit, suffix = (1e6, "M") if abs(value) >= 1e6 else (1e3, "k") if abs(value) >= 1e3 else (1, "")
    return f"{value / unit:g}{suffix}"


def duration(seconds: float) -> str:
    unit, name = (1, "s") if seconds < 300 else (60, "min") if seconds < 3 * 3600 else (3600, "h")
    return f"{readable(round(seconds / unit, 1))} {name}"
