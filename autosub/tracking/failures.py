"""Tells apart what goes wrong with a store."""

from http import HTTPStatus

from autosub.errors import AutosubError
from autosub.tracking.store import MlflowStore


class UploadError(AutosubError):
    """A store took the runs, but not their files."""


def cause(error: BaseException) -> str:
    """The first error of a chain, in a line. Those that wrap it are long, and may quote a password."""
    first = _first(error)
    return (str(first) or type(first).__name__).splitlines()[0][:200].rstrip(".")


def is_passing(error: BaseException, store: MlflowStore) -> bool:
    """Whether the server answered that it is busy or failing, so that another try may succeed. Silence is not that."""
    from mlflow.exceptions import MlflowException

    if not store.is_server:  # MLflow gives its own errors the status 500 too
        return False
    first = _first(error)
    status = first.get_http_status_code() if isinstance(first, MlflowException) else 0
    return status == HTTPStatus.TOO_MANY_REQUESTS or status >= HTTPStatus.INTERNAL_SERVER_ERROR


def _first(error: BaseException) -> BaseException:
    while earlier := error.__cause__ or error.__context__:
        error = earlier
    return error
