"""Writes a random graph of ogbl-wikikg2's size and shape, and times loading it.

python benchmarks/large_graph.py FOLDER [--scale 0.1]    # write train.txt, valid.txt, test.txt and texts/table.tsv
python benchmarks/large_graph.py FOLDER --time           # load it twice, each in a new process
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from autosub.data.keys import distinct

ENTITIES, TRIPLES, RELATIONS = 2_500_000, 17_000_000, 535
HELD_OUT = 0.03
WORDS = 300_000


def generate(folder: Path, scale: float = 1.0, held_out: int | None = None, seed: int = 0) -> None:
    """Every entity is a head. Tails and relations follow Zipf's law, and each relation has its own hubs."""
    rng = np.random.default_rng(seed)
    entities, size = round(ENTITIES * scale), round(TRIPLES * scale)
    drawn = round(size * 1.1)  # some are repeats
    head = np.r_[np.arange(entities), _power_law(rng, entities, 0.4, drawn - entities)]
    relation = _power_law(rng, RELATIONS, 1.0, drawn)
    tail = (_power_law(rng, entities, 1.0, drawn) + rng.integers(entities, size=8)[relation % 8]) % entities
    triples = distinct(np.column_stack([head, relation, tail]))
    triples = triples[rng.permutation(len(triples))[:size]]

    names = pa.array([f"Q{number}" for number in rng.permutation(entities)])
    pools = (names, pa.array([f"P{number}" for number in range(RELATIONS)]), names)
    held = held_out or round(len(triples) * HELD_OUT)
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
    folder.mkdir(parents=True, exist_ok=True)
    for split, rows in zip(("valid", "test", "train"), np.split(triples, [held, 2 * held]), strict=True):
        table = pa.table({str(at): pool.take(rows[:, at]) for at, pool in enumerate(pools)})
        pyarrow.csv.write_csv(table, folder / f"{split}.txt", options)
    _write_texts(folder / "texts" / "table.tsv", names, rng)


def _write_texts(file: Path, names: pa.Array, rng: np.random.Generator) -> None:
    """A label of two words and a description of ten for each entity. Words follow Zipf's law."""
    letters = rng.integers(ord("a"), ord("z") + 1, (WORDS, 7), np.uint8)
    words = pa.array(letters.view("S7").ravel().astype(str))

    def phrases(length: int) -> pa.Array:
        return pc.binary_join_element_wise(
            *(words.take(_power_law(rng, WORDS, 1.0, len(names))) for _ in range(length)), " "
        )

    file.parent.mkdir(exist_ok=True)
    table = pa.table({"id": names, "label": phrases(2), "description": phrases(10)})
    pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(delimiter="\t"))


def _power_law(rng: np.random.Generator, count: int, exponent: float, size: int) -> np.ndarray:
    weights = np.arange(1, count + 1) ** -exponent
    return rng.permutation(np.repeat(np.arange(count), rng.multinomial(size, weights / weights.sum())))


def time_loading(data: Path) -> None:
    """Print the wall time, imports included, and the peak memory of a first and a second load."""
    program = (
        "import sys; from autosub.config.source import Source; from autosub.data.loading.load import load_dataset\n"
        "print(load_dataset(Source(data=sys.argv[1])))"
    )
    with tempfile.TemporaryDirectory() as cache:
        for load in ("first", "second"):
            start = time.perf_counter()
            child = subprocess.Popen([sys.executable, "-c", program, data], env=os.environ | {"AUTOSUB_CACHE": cache})
            _, status, usage = os.wait4(child.pid, 0)
            if status:
                sys.exit(f"The {load} load failed.")
            print(f"{load} load: {time.perf_counter() - start:.1f} s, peak {usage.ru_maxrss / 2**20:.2f} GiB")


def main() -> None:
    parser = argparse.ArgumentParser(description="Write a large random graph, or time loading one.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scale", type=float, default=1.0, help="the share of wikikg2's size")
    parser.add_argument("--held-out", type=int, help="the triples of each held-out split; by default 3%%")
    parser.add_argument("--time", action="store_true", help="time loading what is there")
    options = parser.parse_args()
    if options.time:
        time_loading(options.folder)
    else:
        generate(options.folder, options.scale, options.held_out)


if __name__ == "__main__":
    main()
