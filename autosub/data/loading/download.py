"""Downloads benchmarks into the cache."""

import hashlib
import logging
import sys
from dataclasses import dataclass
from pathlib import Path

import pooch

from autosub.data.cache import cached
from autosub.errors import AutosubError, InputError

_GITHUB = "https://raw.githubusercontent.com"
_CONVE = f"{_GITHUB}/TimDettmers/ConvE/f3c0eb286025410fa5b4c04696c918264163d0ca"
_NELL = f"{_GITHUB}/tmlr-group/one-shot-subgraph/23e1983f5e0cfb48730c8e0991a6ad3f1f746be8/data/nell"
_CODEX = f"{_GITHUB}/tsafavi/codex/3132e426c2a6b643b70bad679905a3a6270be440/data/triples"
_OGB = "https://snap.stanford.edu/ogb/data"
_DGL = "https://data.dgl.ai/dataset"
_UNPACKERS = {".gz": pooch.Untar, ".zip": pooch.Unzip}


@dataclass(frozen=True)
class Remote:
    """Files under one address, each with its SHA-256, its `git:` blob id, or None if neither is known."""

    base: str
    files: dict[str, str | None]


REMOTES = {
    "WN18RR": Remote(_CONVE, {"WN18RR.tar.gz": "1eb9152f804c140d163462c0d49f65e5a0b30ab5fbb375c5e3353c11a6249060"}),
    "FB15k-237": Remote(
        _CONVE, {"FB15k-237.tar.gz": "311df7930f842a02979eaa7a802484a6afe62303c07f915f1e6edbc30cbe05e8"}
    ),
    "YAGO3-10": Remote(_CONVE, {"YAGO3-10.tar.gz": "9a3bdd5fd08c064bd4b9ffdbe972f37ba0b8799f4e9f868ff70f5d2f5331fb92"}),
    "NELL-995": Remote(
        _NELL,
        {
            "facts.txt": "git:8944bd16a78a96d6e22b42458e0b7588a076edd3",
            "train.txt": "0b4289005fcc5c73b943107bb525eb3ade6eb7df737dd5757f7a355554a92a7d",
            "valid.txt": "9c02548083036fd7ccc4ccec649a633fc3a58c544a0d28496cd751c35fef23a8",
            "test.txt": "5fce32ea11fcf6f7da8da032fd989f8c028338c4debfc8077215bffd85e56ebd",
        },
    ),
    "CoDEx-S": Remote(
        f"{_CODEX}/codex-s",
        {
            "train.txt": "64f93b7f314f3936a6f65739721429db3f6a7c8f5a1e1104ec3bb544f7434f59",
            "valid.txt": "3831c0e57daef03c3a18cdd1a72e370b496f696c5218883d35c7d2ab8a6a772c",
            "test.txt": "27127fcb34688c4778e88a39ef3c9b540807da846021e9d9685660ac1838aca1",
        },
    ),
    "CoDEx-M": Remote(
        f"{_CODEX}/codex-m",
        {
            "train.txt": "d99c3437ab51690391a26d96976adf6e5494dba7ef6902e77000551bfa566556",
            "valid.txt": "11c323096367354940846b9ed940c5dabddc1d20a70474222babe7e7fd28b28d",
            "test.txt": "0575ce05e4ce915e395bb4f708e8df9547989dd4c8c71407cbfd78c19daffcf7",
        },
    ),
    "ogbl-biokg": Remote(f"{_OGB}/linkproppred", {"biokg.zip": None}),
    "ogbl-wikikg2": Remote(f"{_OGB}/linkproppred", {"wikikg-v2.zip": None}),
    **{f"ogbn-{name}": Remote(f"{_OGB}/nodeproppred", {f"{name}.zip": None}) for name in ("arxiv", "products")},
    **{name: Remote(_DGL, {f"{name}.zip": None}) for name in ("reddit", "yelp", "flickr")},
}


def download(name: str) -> Path:
    """The cache's folder of the benchmark `name`, fetched and unpacked on first use."""
    remote = REMOTES[name]
    pooch.get_logger().setLevel("WARNING")

    def fill(folder: Path) -> None:
        for file, checksum in remote.files.items():
            address = f"{remote.base}/{file}"
            logging.getLogger(__name__).info("Downloading %s", address)
            try:
                pooch.HTTPDownloader(progressbar=sys.stderr.isatty())(address, str(folder / file), None)
            except OSError as error:
                addresses = ", ".join(f"{remote.base}/{file}" for file in remote.files)
                raise InputError(
                    f"Cannot download {name} ({type(error).__name__}). Fetch {addresses} elsewhere, put the "
                    f"files, unpacked, in a folder DIR/{name}, and set AUTOSUB_DATA=DIR."
                ) from error
            if checksum and _checksum(folder / file, checksum) != checksum:
                raise AutosubError(f"{address} does not have the expected checksum, and was not kept.")
            if unpack := _UNPACKERS.get(Path(file).suffix):
                unpack(extract_dir=".")(str(folder / file), "download", None)
                (folder / file).unlink()

    folder = cached("downloads", name, fill)
    # OGB's archives hold one folder.
    return next((inner for inner in folder.iterdir() if inner.is_dir() and inner.name[0].isalnum()), folder)


def _checksum(path: Path, like: str) -> str:
    if like.startswith("git:"):
        return "git:" + hashlib.sha1(b"blob %d\0%b" % (path.stat().st_size, path.read_bytes())).hexdigest()
    return pooch.file_hash(str(path))
