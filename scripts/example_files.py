"""The files that the manual's and the docstrings' examples name: a made-up graph of drugs, genes and diseases.

A drug treats the disease that its target gene causes, but the graph lacks the links in `MISSING`.
"""

from collections.abc import Iterable
from pathlib import Path

GENES = 60
DRUGS = ["aspirin", *(f"drug {number}" for number in range(1, 300))]
MISSING = {(DRUGS[number], "treats", f"disease {number % GENES}") for number in range(6, len(DRUGS), 7)}


def edges() -> list[tuple[str, str, str]]:
    """The graph's triples."""
    triples = [(f"gene {number}", "causes", f"disease {number}") for number in range(GENES)]
    for number, drug in enumerate(DRUGS):
        triples += [(drug, "targets", f"gene {number % GENES}"), (drug, "treats", f"disease {number % GENES}")]
    return [triple for triple in triples if triple not in MISSING]


def nodes() -> list[tuple[str, str, str]]:
    """Each entity's id, label and type."""
    rows = [(drug, drug.upper(), "Drug") for drug in DRUGS]
    for kind in ("gene", "disease"):
        rows += [(f"{kind} {number}", f"{kind.upper()} {number}", kind.title()) for number in range(GENES)]
    return rows


def write_example_files(folder: Path) -> None:
    """Write the graph under two names, the missing links as triples to add, and the entity table."""
    _write_csv(folder / "edges.csv", "head,relation,tail", edges())
    _write_csv(folder / "my_graph.csv", "head,relation,tail", edges())
    _write_csv(folder / "march.csv", "head,relation,tail", sorted(MISSING))
    _write_csv(folder / "nodes.csv", "id,label,type", nodes())


def _write_csv(path: Path, header: str, rows: Iterable[tuple[str, ...]]) -> None:
    path.write_text("\n".join([header, *map(",".join, rows)]), encoding="utf-8")
