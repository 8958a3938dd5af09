import pytest

from autosub.config.reading import read_space


@pytest.fixture
def read(tmp_path):
    """Reads text or bytes as the file `mine.yaml`."""

    def read(content, overrides=None):
        path = tmp_path / "mine.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_space(path, overrides)

    return read
