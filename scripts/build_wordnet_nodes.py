"""Builds the built-in node-classification set `wordnet-nodes` from WordNet 3.0's database files.

python scripts/build_wordnet_nodes.py /usr/share/wordnet    # Debian's wordnet-base

Nodes are the well-linked nouns and verbs, features the words of their definitions, and classes the lexicographer
files that WordNet's authors put them in.
"""

import argparse
import re
from collections import Counter
from pathlib import Path

import numpy as np
from build_wordnet_small import PARTS_OF_SPEECH, core, read_wordnet, records

STOP_WORDS, WORDS = 12, 640
"""The commonest words are skipped, and the next ones are the features."""
# In the order of their numbers, which start at 3.
NOUN_FILES = (
    "Tops act animal artifact attribute body cognition communication event feeling food group location motive object "
    "person phenomenon plant possession process quantity relation shape state substance time"
)
VERB_FILES = (
    "body change cognition communication competition consumption contact creation emotion motion perception "
    "possession social stative weather"
)
FILES = [*(f"noun.{name}" for name in NOUN_FILES.split()), *(f"verb.{name}" for name in VERB_FILES.split())]


def describe(folder: Path, names: list[str]) -> tuple[list[str], list[set[str]]]:
    """For each synset, named as in dog.n.01, its lexicographer file and the words of its definition."""
    offsets, lines = {}, {}
    for letter in "nv":
        part = PARTS_OF_SPEECH[letter]
        offsets |= {(row[0], letter): row[-int(row[2]) :] for row in records(folder / f"index.{part}")}
        lines |= {(line[:8], letter): line for line in (folder / f"data.{part}").read_text().splitlines()}
    found = [lines[offsets[w, kind][int(sense) - 1], kind] for w, kind, sense in (n.rsplit(".", 2) for n in names)]
    definitions = (line.partition("|")[2].partition('"')[0] for line in found)
    return [FILES[int(line[9:11]) - 3] for line in found], [{*re.findall("[a-z]+", d.lower())} for d in definitions]


def main() -> None:
    parser = argparse.ArgumentParser(description="Build wordnet-nodes.")
    parser.add_argument("wordnet", type=Path, help="the folder that holds data.noun")
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "autosub/data/nodes/wordnet-nodes.npz")
    options = parser.parse_args()
    triples = {row for row in read_wordnet(options.wordnet) if all(re.search(r"\.[nv]\.\d+$", end) for end in row[::2])}
    pairs = {(head, tail) for head, _, tail in core(triples, 3)}
    names = sorted({end for pair in pairs for end in pair})
    ids = {name: index for index, name in enumerate(names)}
    edges = sorted({(ids[pair[end]], ids[pair[1 - end]]) for pair in pairs for end in (0, 1)})
    labels, definitions = describe(options.wordnet, names)
    counts = Counter(word for words in definitions for word in sorted(words))
    column = {word: index for index, (word, _) in enumerate(counts.most_common()[STOP_WORDS:][:WORDS])}
    rows = [sorted(column[word] for word in words if word in column) for words in definitions]
    tenth = np.random.RandomState(0).permutation(len(names)) % 10
    np.savez_compressed(
        options.out,
        edge_index=np.array(edges, np.uint16).T.copy(),
        x_data=np.ones(sum(map(len, rows)), np.uint8),
        x_indices=np.array([index for row in rows for index in row], np.int16),
        x_indptr=np.cumsum([0, *map(len, rows)], dtype=np.int32),
        x_shape=[len(names), WORDS],
        y=np.array(labels, "S"),
        names=np.array(names, "S"),
        train_mask=tenth < 4,
        valid_mask=(tenth >= 4) & (tenth < 7),
        test_mask=tenth >= 7,
    )
    print(f"{len(names):,} nodes, {len(edges):,} edges, {len({*labels})} classes, {options.out.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
