"""Seconds until a search's first training step, and for one `predict` in a new process. Each is timed once."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from timing import print_table

from autosub.data.dataset import mapped, read_json

AUTOSUB = [sys.executable, "-m", "autosub"]
COMPILE = [sys.executable, "-m", "autosub.compiling"]


def seconds(command: list[object], **variables: object) -> float:
    start, environment = time.perf_counter(), os.environ | {name: str(value) for name, value in variables.items()}
    subprocess.run(list(map(str, command)), env=environment, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def until_training(**variables: str) -> float:
    """For the default search, which is then stopped. Its first trial has by then been timed on a few steps."""
    hook = [str(Path(__file__).with_name("first_step").absolute()), *filter(None, [os.environ.get("PYTHONPATH")])]
    with tempfile.TemporaryDirectory() as scratch:
        sign, start = Path(scratch, "training"), time.perf_counter()
        environment = os.environ | variables | {"PYTHONPATH": os.pathsep.join(hook), "FIRST_STEP": str(sign)}
        command = [*AUTOSUB, "search", "--studies", scratch]
        with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as search:
            while not sign.exists():
                assert search.poll() is None, "The search ended before it trained."
                time.sleep(0.05)
            took = time.perf_counter() - start
            search.terminate()
    return took


def searches(with_empty_cache: bool) -> Iterator[tuple[str, float]]:
    with tempfile.TemporaryDirectory() as scratch:
        if with_empty_cache:
            empty = {"NUMBA_CACHE_DIR": f"{scratch}/numba", "AUTOSUB_CACHE": f"{scratch}/first"}
            yield "First search, with no kernel compiled", until_training(**empty)
        seconds(COMPILE)
        yield "First search after `make`", until_training(AUTOSUB_CACHE=f"{scratch}/data")
        yield "A later search", until_training(AUTOSUB_CACHE=f"{scratch}/data")


def predictions(model: Path, with_probabilities: bool) -> Iterator[tuple[str, float]]:
    """The first finds the cache as a search leaves it: with the index of the training triples alone."""
    head, relation, _ = mapped(model / "data" / "train.npy")[0]
    manifest, entities = (read_json(model / "data" / name) for name in ("dataset.json", "entities.json"))
    command = [*AUTOSUB, "predict", model, "--head", entities[head], "--relation", manifest["relations"][relation]]
    index = f"from autosub.data.dataset import open_dataset; open_dataset({str(model / 'data')!r})"
    for options in [["--no-probabilities"], []][: 1 + with_probabilities]:
        with tempfile.TemporaryDirectory() as cache:
            seconds([sys.executable, "-c", index], AUTOSUB_CACHE=cache)
            for turn in ("first", "later"):
                name = f"{manifest['name']}: {turn} `{' '.join(['predict', *options])}`"
                yield name, seconds([*command, *options], AUTOSUB_CACHE=cache)


def rows(arguments: argparse.Namespace) -> Iterator[tuple[str, float]]:
    if "search" not in arguments.skip:
        yield from searches("compiling" not in arguments.skip)
    seconds(COMPILE)
    for model in arguments.models:
        yield from predictions(model, "probabilities" not in arguments.skip)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path, help="Folders of link predictors.")
    parser.add_argument("--skip", action="append", default=[], choices=["search", "compiling", "probabilities"])
    print_table(["", "Seconds"], rows(parser.parse_args()))
