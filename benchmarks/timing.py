"""What the benchmarks share: timing rivals in turn, and printing a table."""

import platform
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from autosub.tasks.threads import available_cores


def in_turn(*rivals: Callable[[], object], rounds: int = 5) -> list[float]:
    """Each rival's median milliseconds. They take turns, after a warm-up, so that noise falls on all alike."""
    times: list[list[float]] = [[] for _ in rivals]
    for _ in range(rounds + 1):
        for rival, own in zip(rivals, times, strict=True):
            start = time.perf_counter()
            rival()
            own.append(1000 * (time.perf_counter() - start))
    return [statistics.median(own[1:]) for own in times]


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    name = next((line.split(": ")[1] for line in lines if line.startswith("model name")), platform.processor())
    return f"{name}, {available_cores()} cores"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A Markdown table, each row as soon as it is measured."""
    print(f"{hardware()}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(f'{cell:.3g}' if isinstance(cell, float) else str(cell) for cell in row)} |", flush=True)
