"""What differs on Databricks: an experiment's name is a path in the workspace, and its page lies elsewhere."""

from mlflow.utils.databricks_utils import get_databricks_host_creds
from mlflow.utils.rest_utils import http_request_safe

_CURRENT_USER = "/api/2.0/preview/scim/v2/Me"


def experiment_path(uri: str, name: str) -> str:
    """`name` if it is an absolute path; or else that name in the user's home folder, which others cannot read."""
    if name.startswith("/"):
        return name
    user = http_request_safe(get_databricks_host_creds(uri), _CURRENT_USER, "GET").json()["userName"]
    return f"/Users/{user}/{name}"


def experiment_address(uri: str, experiment: str) -> str:
    """The page of the experiment with this id."""
    return f"{get_databricks_host_creds(uri).host.rstrip('/')}/ml/experiments/{experiment}"
