import pytest


@pytest.fixture(autouse=True, scope="module")
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AUTOSUB_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("AUTOSUB_DATA", raising=False)
        yield
