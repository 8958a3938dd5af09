"""Node classification's predictions as lines of text."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from autosub.cli.output import Heading, table

if TYPE_CHECKING:
    from autosub.tasks.node.predicting import NodePrediction


def label_lines(predictions: Sequence[NodePrediction]) -> Iterator[str]:
    """Each node's classes, best first."""
    for index, asked in enumerate(predictions):
        yield from [""] * (index > 0)
        yield Heading(f"Node {asked.node}")
        rows = [
            [a.rank, a.label, f"{a.score:.3f}", ", ".join(["predicted"] * a.predicted + ["known"] * a.known)]
            for a in asked.answers
        ]
        yield from map(str, table(["rank", "label", "probability", ""], rows, left=(1, 3)))
