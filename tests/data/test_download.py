import hashlib
import shutil
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from autosub.data.loading import download
from autosub.data.loading.names import BUILT_IN, BUILT_IN_NODES, LINK_NAMES, NODE_NAMES
from autosub.errors import AutosubError, InputError
from tests.data.ogb_folders import write_wikikg2
from tests.data.triples import load, named, random_triples, write_folder

ROWS = random_triples(100)
PARTS = ROWS[:80], ROWS[80:90], ROWS[90:]


@pytest.fixture
def offer(tmp_path, monkeypatch):
    """Serves tmp_path on loopback, as the only address that any benchmark has."""
    monkeypatch.setenv("AUTOSUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "REMOTES", {})
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        base = f"http://127.0.0.1:{server.server_port}"
        yield lambda name, files: download.REMOTES.update({name: download.Remote(base, files)})
        server.shutdown()


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def test_every_benchmark_has_an_address():
    assert {BUILT_IN, BUILT_IN_NODES, *download.REMOTES} == {*LINK_NAMES, *NODE_NAMES}


def test_archive_downloads_once_with_a_bar(tmp_path, offer, monkeypatch, capsys):
    shutil.make_archive(tmp_path / "WN18RR", "gztar", write_folder(tmp_path / "files", *PARTS))
    offer("WN18RR", {"WN18RR.tar.gz": sha256(tmp_path / "WN18RR.tar.gz")})
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert named(load("wn18rr")) == set(ROWS)
    assert "100%" in capsys.readouterr().err
    (tmp_path / "WN18RR.tar.gz").unlink()
    assert load("WN18RR").name == "WN18RR"


def test_checksums(tmp_path, offer):
    write_folder(tmp_path, *PARTS)
    (tmp_path / "test.txt").write_bytes(b"a\tr\tb\n")
    files = {name: sha256(tmp_path / name) for name in ("train.txt", "valid.txt")}
    offer("NELL-995", files | {"test.txt": "0" * 64})
    with pytest.raises(AutosubError, match=r"test\.txt does not have the expected checksum"):
        load("NELL-995")
    assert not list((tmp_path / "cache").rglob("*.txt"))
    offer("NELL-995", files | {"test.txt": "git:eb365133a3b6c6ae45e81b5653f5361354170ccb"})  # from git hash-object
    assert named(load("NELL-995"), "test") == {("a", "r", "b")}


def test_ogb_archive(tmp_path, offer):
    write_wikikg2(tmp_path / "files")
    shutil.make_archive(tmp_path / "wikikg-v2", "zip", tmp_path / "files")
    offer("ogbl-wikikg2", {"wikikg-v2.zip": None})
    assert load("ogbl-wikikg2").negatives["test"].shape == (30, 2, 10)


def test_failed_download_says_what_to_put_where(tmp_path, offer, monkeypatch):
    offer("CoDEx-S", {"train.txt": "0" * 64})
    with pytest.raises(InputError, match=r"/train\.txt elsewhere.*DIR/CoDEx-S.*AUTOSUB_DATA=DIR"):
        load("CoDEx-S")
    write_folder(tmp_path / "mine" / "CoDEx-S", *PARTS)
    monkeypatch.setenv("AUTOSUB_DATA", str(tmp_path / "mine"))
    assert named(load("CoDEx-S")) == set(ROWS)
