"""Runs MLflow's web application on an inherited socket, until the process that started it ends, however it ends.

The first line of its input is a script, which every visitor's browser runs before the application.
"""

import os
import socket
import sys
import threading
from pathlib import Path


def _leave_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # returns when the parent closes the pipe, or dies
    os._exit(0)


def _serve(listener: socket.socket) -> None:
    # Requests probe for this optional extra by importing it, and those beside them trip over the half-made module.
    sys.modules["mlflow.server.auth"] = None  # type: ignore[assignment]

    import mlflow.server
    import uvicorn
    from mlflow.server.fastapi_app import app
    from starlette.responses import HTMLResponse
    from starlette.routing import Route

    if not (script := sys.stdin.readline()):
        return
    threading.Thread(target=_leave_with_parent, daemon=True).start()

    page = Path(str(mlflow.server.app.static_folder), "index.html").read_text(encoding="utf-8")
    page = page.replace("</head>", f"<script>{script}</script></head>")
    app.router.routes.insert(0, Route("/", lambda request: HTMLResponse(page)))
    # MLflow's start-up hooks tidy up after other servers, which is no business of a viewer.
    uvicorn.Server(uvicorn.Config(app, log_level="error", lifespan="off")).run([listener])


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])))
