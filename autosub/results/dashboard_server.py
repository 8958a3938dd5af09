"""Runs MLflow's web application on an inherited socket, until the process that started it ends, however it ends."""

import os
import socket
import sys
import threading


def _leave_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # returns when the parent closes the pipe, or dies
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_leave_with_parent, daemon=True).start()

    # Requests probe for this optional extra by importing it, and those beside them trip over the half-made module.
    sys.modules["mlflow.server.auth"] = None  # type: ignore[assignment]

    import uvicorn

    # MLflow's start-up hooks tidy up after other servers, which is no business of a viewer.
    config = uvicorn.Config("mlflow.server.fastapi_app:app", log_level="error", lifespan="off")
    uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])
