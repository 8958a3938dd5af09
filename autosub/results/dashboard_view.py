"""How MLflow's dashboard first shows a study. Left to itself it folds all runs into one row, with no metric."""

import json
from dataclasses import dataclass
from typing import Any

from autosub.tuning.study.study import Study

_NAME = "attributes.`Run Name`"
_NAME_WIDTH = 220
_HEADING_WIDTH = 44, 7
"""In pixels: a column's padding with its sorting arrow, and a letter."""
_PREFERENCES = {
    "mlflow.workflowType_v1": '"machine_learning"',  # or a run's page has the menus for language models
    "mlflow.assistant.fab.autoOpenedOnFirstLoad_v1": "true",  # or a chat panel covers half of the columns
}


@dataclass(frozen=True)
class View:
    """The columns of an experiment's table of runs, and their order."""

    experiment: str
    name: str
    state: dict[str, Any]
    """In the fields of MLflow's web application."""

    def address(self, site: str) -> str:
        """That of the experiment's runs."""
        return f"{site.rstrip('/')}/#/experiments/{self.experiment}/runs?workflowType=machine_learning"

    def script(self) -> str:
        """One line of JavaScript that makes this the browser's own view, which is what outlasts a reload.

        It does so once, so that the user's changes stay. Another study may have had this experiment's id on this port.
        """
        mark, state = f"autosub-view-{self.experiment}", json.dumps(self.state)
        table = f'MLflowLocalStorage-1.1-ExperimentPage-["{self.experiment}"]-ReactComponentState'
        items = json.dumps({mark: state, table: state} | _PREFERENCES)
        return f"if (localStorage[{json.dumps(mark)}] !== {json.dumps(state)}) Object.assign(localStorage, {items});"

    def shared_tag(self) -> tuple[str, str]:
        """The experiment's tag that offers this view on a server that is not ours, where no script can be added."""
        return f"mlflow.sharedViewState.{self.name}", json.dumps(self.state)

    def shared_address(self, site: str) -> str:
        """The address that opens the view of `shared_tag`."""
        return f"{self.address(site)}&viewStateShareKey={self.name}"


def view_of(study: Study, experiment: str) -> View:
    """Sorting by a metric unfolds the runs. Only the winner and the search have a test score, so they come first."""
    objective, is_tested = study.record.objective, study.record.winner is not None
    tested = objective.replace("valid_", "test_")
    has_coverage = study.space.base.task == "link"
    metrics = ["gain", objective, tested, *["coverage"] * has_coverage, "latency_ms", "peak_memory_mb", "queries"]
    has_limits = study.space.base.limits.latency_ms or study.space.base.limits.memory_mb
    tags = ["within_limits", "state"] if has_limits else ["state"]

    columns = {f"metrics.`{name}`": name for name in metrics} | {f"tags.`{name}`": name for name in tags}
    padding, letter = _HEADING_WIDTH
    widths = {column: padding + letter * max(len(name), 8) for column, name in columns.items()}
    state = {
        "selectedColumns": [*columns],
        "columnOrder": [_NAME, *columns],
        "columnWidths": {_NAME: _NAME_WIDTH} | widths,
        "orderByKey": f"metrics.`{tested if is_tested else 'gain'}`",
        "orderByAsc": False,
    }
    return View(experiment, f"autosub-{objective}", state)
