import pytest

import autosub
from tests.facts.clinic import write_clinic


@pytest.fixture(scope="session")
def clinic(tmp_path_factory):
    """The folder of a model that was trained on the graph of `clinic.py`."""
    root = tmp_path_factory.mktemp("clinic")
    data, entities = write_clinic(root)
    config = {"predictor": {"layers": 3, "dim": 16}, "sampler": {"r_V": 0.15}, "training": {"queries": 4000}}
    autosub.train(config, root / "model", data=data, entities=entities, device="cpu")
    return root / "model"


@pytest.fixture(scope="session")
def answerer(clinic):
    return autosub.load(clinic, device="cpu")
