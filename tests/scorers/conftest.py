import pytest

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture(scope="module")
def encoder():
    """The real model, from the hub's cache. `.ci/run` fetches it first, so that no test needs the network."""
    from huggingface_hub import try_to_load_from_cache

    if not isinstance(weights := try_to_load_from_cache(ENCODER, "model.safetensors"), str):
        pytest.skip(f"`make encoder` downloads {ENCODER}")
    return weights.removesuffix("model.safetensors")
