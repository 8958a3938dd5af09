import os

import pytest
from hypothesis import HealthCheck, settings

from autosub.offline import silence_mlflow, silence_ogb
from tests.graphs import write_family

silence_mlflow()
silence_ogb()
os.environ.pop("MLFLOW_TRACKING_URI", None)
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    os.environ["AUTOSUB_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def family(tmp_path_factory):
    """A data folder that a second of training can learn."""
    return write_family(tmp_path_factory.mktemp("data") / "family")


@pytest.fixture(scope="session")
def real_study(tmp_path_factory, family):
    """The `StudyFolder` of a finished search on `family`. Copy it before changing it."""
    from tests.studies import search_study

    return search_study(tmp_path_factory.mktemp("studies"), family)
