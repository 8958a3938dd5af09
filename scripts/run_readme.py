"""Runs the examples of the README and of docs/new-links.md on a made-up graph of drugs. Fails if one does.

Each search gets half a minute. `--page readme` or `--page new-links` runs only that page.
"""

import argparse
import csv
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[1]
DRUGS = ["aspirin", *(f"drug {number}" for number in range(1, 300))]
GENES = 60
MISSING = {(DRUGS[number], "treats", f"disease {number % GENES}") for number in range(6, len(DRUGS), 7)}


def edges() -> str:
    """A drug treats the disease of the gene that it targets, but the graph lacks the links in `MISSING`."""
    triples = [(f"gene {number}", "causes", f"disease {number}") for number in range(GENES)]
    for number, drug in enumerate(DRUGS):
        triples += [(drug, "targets", f"gene {number % GENES}"), (drug, "treats", f"disease {number % GENES}")]
    return "\n".join(["head,relation,tail", *(",".join(triple) for triple in triples if triple not in MISSING)])


def nodes() -> str:
    """A label and a type for each entity."""
    rows = [f"{drug},{drug.upper()},Drug" for drug in DRUGS]
    for kind in ("gene", "disease"):
        rows += [f"{kind} {number},{kind.upper()} {number},{kind.title()}" for number in range(GENES)]
    return "\n".join(["id,label,type", *rows])


def examples(markdown: str) -> list[tuple[str, str]]:
    """The language and the code of each example."""
    return re.findall(r"^```(sh|python)\n(.*?)^```", markdown, re.DOTALL | re.MULTILINE)


@contextmanager
def user_folder() -> Iterator[Path]:
    """A new folder with the files that the examples name."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, content in (("my_graph.csv", edges()), ("edges.csv", edges()), ("nodes.csv", nodes())):
            (folder / file).write_text(content, encoding="utf-8")
        (folder / ".venv").symlink_to(sys.prefix)
        yield folder


def run(language: str, code: str, folder: Path) -> None:
    runner = ["bash", "-e"] if language == "sh" else [sys.executable]
    programs = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"AUTOSUB_CACHE": f"{folder}/cache", "PATH": programs}
    subprocess.run([*runner, "-c", code.replace("10m", "30s")], cwd=folder, env=environment, check=True)


def run_readme() -> None:
    found = examples((ROOT / "README.md").read_text(encoding="utf-8").partition("## Your own graph")[2])
    assert {language for language, _ in found} == {"sh", "python"}
    for language, code in found:
        with user_folder() as folder:
            run(language, code, folder)


def run_new_links() -> None:
    """The page's table must be ranked, labelled and explained, and be led by links that are really missing."""
    with user_folder() as folder:
        for language, code in examples((ROOT / "docs" / "new-links.md").read_text(encoding="utf-8")):
            run(language, code, folder)
        with (folder / "new_links.csv").open(encoding="utf-8", newline="") as file:
            rows = list(csv.DictReader(file))
    probabilities = [float(row["probability"]) for row in rows]
    assert probabilities == sorted(probabilities, reverse=True)
    assert all(row["head_label"] == row["head"].upper() and row["reasons"] for row in rows)
    assert sum((row["head"], row["relation"], row["tail"]) in MISSING for row in rows[:20]) >= 18


if __name__ == "__main__":
    pages = {"readme": run_readme, "new-links": run_new_links}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--page", choices=list(pages))
    chosen = parser.parse_args().page
    for page in [chosen] if chosen else pages:
        pages[page]()
