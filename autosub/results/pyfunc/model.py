"""MLflow copies this file into a logged model, and runs it to load the model."""

import sys
from typing import Any

import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel, PythonModelContext


class Winner(PythonModel):
    def load_context(self, context: PythonModelContext) -> None:
        sys.path.append(context.artifacts["source"])  # last: an installed autosub has its kernels compiled already
        import autosub

        # Whoever loads an MLflow model already runs the code in its folder, such as this file.
        self.answerer = autosub.load(context.artifacts["model"], trust_code=True)

    def predict(self, context: Any, model_input: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """A row for each answer to the queries in `model_input`, as `autosub.load(MODEL).predict` gives them."""
        # MLflow fills in every parameter, and has no None: an empty text or list stands for one that was not given.
        given = {key: list(value) if key == "candidates" else value for key, value in (params or {}).items()}
        options = {key: value for key, value in given.items() if value not in ("", [])}
        return self.answerer.predict(queries=model_input, **options)


set_model(Winner())
