"""Runs the README's examples on a made-up graph of drugs, with half a minute for a budget. Fails if one does."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def drugs() -> str:
    """A drug treats the diseases of the gene that it targets."""
    rows = ["head,relation,tail"]
    for number, drug in enumerate(["aspirin", *(f"drug {number}" for number in range(1, 300))]):
        rows += [f"{drug},targets,gene {number % 60}", f"{drug},treats,disease {number % 60}"]
    return "\n".join(rows + [f"gene {number},causes,disease {number}" for number in range(60)])


if __name__ == "__main__":
    section = (ROOT / "README.md").read_text(encoding="utf-8").partition("## Your own graph")[2]
    examples = re.findall(r"^```(sh|python)\n(.*?)^```", section, re.DOTALL | re.MULTILINE)
    assert {language for language, _ in examples} == {"sh", "python"}
    for language, code in examples:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "my_graph.csv").write_text(drugs(), encoding="utf-8")
            Path(folder, ".venv").symlink_to(sys.prefix)
            runner = ["bash", "-e"] if language == "sh" else [sys.executable]
            environment = os.environ | {"AUTOSUB_CACHE": f"{folder}/cache"}
            subprocess.run([*runner, "-c", code.replace("10m", "30s")], cwd=folder, env=environment, check=True)
