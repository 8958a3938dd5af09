"""The tasks, by name."""

from autosub.config.settings import Config
from autosub.tasks.link.task import LinkTask
from autosub.tasks.node.task import NodeTask
from autosub.tasks.task import Task

TASKS: dict[str, type[Task]] = {"link": LinkTask, "node": NodeTask}


def load_task(config: Config) -> Task:
    """The task that `config` names, with its data read."""
    return TASKS[config.task].load(config)
