"""Builds the built-in graph `wordnet-small` from WordNet 3.0's database files.

python scripts/build_wordnet_small.py /usr/share/wordnet    # Debian's wordnet-base
"""

import argparse
import gzip
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from autosub.config.source import Source
from autosub.data.dataset import SPLITS
from autosub.data.loading.load import load_dataset
from autosub.data.splitting.split_files import write_splits

Triple = tuple[str, str, str]

PARTS_OF_SPEECH = {"n": "noun", "v": "verb", "a": "adj", "r": "adv"}
# One pointer of each inverse pair: hypernym without hyponym, has_part without part_of, and so on.
RELATIONS = {
    "@": "hypernym",
    "@i": "instance_of",
    "%m": "has_member",
    "%p": "has_part",
    "%s": "has_substance",
    ";c": "topic",
    ";r": "region",
    ";u": "usage",
    "+": "derivationally_related",
    "^": "also_see",
    "$": "verb_group",
    "&": "similar_to",
    "!": "antonym",
    "=": "attribute",
    "*": "entails",
    ">": "causes",
    "\\": "pertains_to",
}


def records(path: Path) -> Iterator[list[str]]:
    """The fields of each line after the licence, without the gloss."""
    return (line.split("|")[0].split() for line in path.read_text().splitlines() if not line.startswith(" "))


def read_wordnet(folder: Path) -> set[Triple]:
    """Triples between synsets, each named by its first word, part of speech and sense, as in dog.n.01."""
    names, pointers = {}, []
    for letter, part in PARTS_OF_SPEECH.items():
        senses = {fields[0]: fields[-int(fields[2]) :] for fields in records(folder / f"index.{part}")}
        for offset, _, kind, words, *rest in records(folder / f"data.{part}"):
            word = re.sub(r"\(\w+\)$", "", rest[0]).lower()
            names[letter, offset] = f"{word}.{kind}.{senses[word].index(offset) + 1:02}"
            count, *rest = rest[2 * int(words, 16) :]
            for at in range(0, 4 * int(count), 4):
                symbol, target, target_letter = rest[at : at + 3]
                pointers.append(((letter, offset), symbol, (target_letter.replace("s", "a"), target)))
    return {(names[h], RELATIONS[r], names[t]) for h, r, t in pointers if r in RELATIONS and h != t}


def core(triples: set[Triple], neighbours: int) -> set[Triple]:
    """The largest part in which every entity has so many neighbours."""
    while True:
        degree = Counter(end for pair in {frozenset((h, t)) for h, _, t in triples} for end in pair)
        kept = {(h, r, t) for h, r, t in triples if min(degree[h], degree[t]) >= neighbours}
        if len(kept) == len(triples):
            return kept
        triples = kept


def main() -> None:
    parser = argparse.ArgumentParser(description="Build wordnet-small.")
    parser.add_argument("wordnet", type=Path, help="the folder that holds data.noun")
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "autosub/data/wordnet-small")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        whole = Path(scratch) / "wordnet.tsv"
        whole.write_text("".join("\t".join(row) + "\n" for row in sorted(core(read_wordnet(options.wordnet), 3))))
        dataset = load_dataset(Source(data=str(whole)))
        write_splits(dataset, Path(scratch))
        for split in SPLITS:
            text = (Path(scratch) / f"{split}.tsv").read_bytes()
            (options.out / f"{split}.tsv.gz").write_bytes(gzip.compress(text, mtime=0))
    notice = takewhile(lambda line: line[0] == " ", (options.wordnet / "data.noun").read_text().splitlines())
    (options.out / "LICENSE").write_text("".join(line.strip().partition(" ")[2] + "\n" for line in notice))
    print(dataset.report.model_dump_json(include={"entities", "relations", *SPLITS}))


if __name__ == "__main__":
    main()
