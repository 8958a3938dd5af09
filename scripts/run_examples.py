"""Runs the examples of the README and of the manual's guides, as a user would type them. Fails if one does.

Searches get a shorter budget than the pages give them. `--page NAME` runs only one page.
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

from example_files import MISSING, write_example_files

ROOT = Path(__file__).parents[1]
SHORTER_BUDGETS = {"10m": "30s", "--budget 3m": "--budget 1m"}


@contextmanager
def user_folder() -> Iterator[Path]:
    """A new folder with the files that the examples name."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_example_files(folder)
        (folder / ".venv").symlink_to(sys.prefix)
        yield folder


def examples(markdown: str) -> list[tuple[str, str]]:
    """The language and the code of each example."""
    return re.findall(r"^```(sh|python|yaml)\n(.*?)^```", markdown, re.DOTALL | re.MULTILINE)


def run(language: str, code: str, folder: Path) -> None:
    """Run one example; or save it, if its first line is a comment that names a file."""
    if file := re.match(r"# (\w+\.(?:py|yaml))\n", code):
        (folder / file[1]).write_text(code, encoding="utf-8")
        return
    for budget, shorter in SHORTER_BUDGETS.items():
        code = code.replace(budget, shorter)
    runner = {"sh": ["bash", "-e"], "python": [sys.executable]}[language]
    programs = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"AUTOSUB_CACHE": f"{folder}/cache", "PATH": programs}
    subprocess.run([*runner, "-c", code], cwd=folder, env=environment, check=True)


def run_page(name: str, folder: Path) -> None:
    """Run a page's examples in turn, in one folder."""
    found = examples((ROOT / "docs" / f"{name}.md").read_text(encoding="utf-8"))
    assert found
    for language, code in found:
        run(language, code, folder)


def check_readme() -> None:
    """The shell example and the Python example each work alone."""
    found = examples((ROOT / "README.md").read_text(encoding="utf-8").partition("## Your own graph")[2])
    assert {language for language, _ in found} == {"sh", "python"}
    for language, code in found:
        with user_folder() as folder:
            run(language, code, folder)


def check_tutorial() -> None:
    with user_folder() as folder:
        run_page("tutorial", folder)


def check_extending() -> None:
    with user_folder() as folder:
        run_page("extending", folder)


def check_new_links() -> None:
    """The page's table must be ranked, labelled and explained, and be led by links that are really missing."""
    with user_folder() as folder:
        run_page("new-links", folder)
        with (folder / "new_links.csv").open(encoding="utf-8", newline="") as file:
            rows = list(csv.DictReader(file))
    probabilities = [float(row["probability"]) for row in rows]
    assert probabilities == sorted(probabilities, reverse=True)
    assert all(row["head_label"] == row["head"].upper() and row["reasons"] for row in rows)
    assert sum((row["head"], row["relation"], row["tail"]) in MISSING for row in rows[:20]) >= 18


if __name__ == "__main__":
    pages = {
        "readme": check_readme,
        "tutorial": check_tutorial,
        "new-links": check_new_links,
        "extending": check_extending,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--page", choices=list(pages))
    chosen = parser.parse_args().page
    for page in [chosen] if chosen else pages:
        pages[page]()
