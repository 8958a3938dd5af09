"""Small graphs with texts and vectors."""

import numpy as np
import pandas as pd

import autosub
from tests.graphs import write_folder

ANIMALS = [
    "otter",
    "heron",
    "badger",
    "lizard",
    "falcon",
    "beaver",
    "salmon",
    "weasel",
    "spider",
    "turtle",
    "walrus",
    "parrot",
]


def made_up_words(count, random):
    return ["".join(random.choice(list("abcdefghijklmnopqrtuvwxyz"), 7)) for _ in range(count)]


def write_world(folder, prefix="", seed=0, shuffle=False, test_rows=slice(None)):
    """Things and their makers. Only texts and vectors tell who made a thing: each has one maker, and no other edge.

    The table also has a thing and a maker with no edge, `stray thing` and `stray maker`.
    """
    random = np.random.default_rng(seed)
    makers, things = 60, 600
    words, places = made_up_words(makers + 1, random), random.normal(size=(makers + 1, 16))
    maker_of = np.r_[np.arange(things) % makers, makers]
    ids = [f"{prefix}thing{i}" for i in range(things)] + ["stray thing"]
    ids += [f"{prefix}maker{i}" for i in range(makers)] + ["stray maker"]
    # No two texts are the same, or rounding would decide which of two equal peers is taken.
    texts = [f"{random.choice(ANIMALS)} {i} by {words[maker]}" for i, maker in enumerate(maker_of)] + words
    vectors = np.r_[places[maker_of] + 0.2 * random.normal(size=(things + 1, 16)), places]
    order = random.permutation(len(ids)) if shuffle else np.arange(len(ids))

    triples = [(ids[i], "made_by", ids[things + 1 + maker_of[i]]) for i in range(things)]
    train = [triples[i] for i in range(400) if maker_of[i] < 45]  # so some held-out makers have no edge either
    held_out = [triples[i] for i in random.permutation(things) if triples[i] not in train]
    write_folder(folder / "graph", {"train": train, "valid": held_out[:180], "test": held_out[180:][test_rows]})
    pd.DataFrame({"id": ids, "label": np.array(texts)[order]}).to_csv(folder / "table.csv", index=False)
    pd.DataFrame({"id": ids, "vector": list(vectors[order])}).to_parquet(folder / "vectors.parquet")
    return folder


def config_of(world, scorers, **entities):
    return {
        "data": str(world / "graph"),
        "entities": {"table": str(world / "table.csv"), "vectors": str(world / "vectors.parquet"), **entities},
        "scorers": scorers,
        "sampler": {"r_V": 0.1},
        "predictor": {"layers": 2, "dim": 16},
        "training": {"queries": 640, "lr": 0.01},
    }


def train(world, out, scorers, **entities):
    return autosub.train(config_of(world, scorers, **entities), out, device="cpu")
