"""Adds a study's report and its winner to the search's run in MLflow."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from autosub.results.report.page import FILE, render
from autosub.tracking import mirror
from autosub.tracking.runs import SEARCH
from autosub.tuning.study.checkpoints import write_whole
from autosub.tuning.study.folder import StudyFolder

if TYPE_CHECKING:
    from autosub.tracking.writer import Writer

_MODEL = "autosub.model"
"""The tag that says which winner is logged. It is set last."""


def publish(writer: Writer, folder: StudyFolder, page: str | None = None) -> None:
    """Log the report, which `page` is if it is at hand, and the model if it is new and may go to that store."""
    study, run = folder.read(), writer.stored.get(SEARCH)
    if run is None:  # a search has only just begun
        return
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, FILE).write_text(page or render(folder), encoding="utf-8")
        winner, is_welcome = study.record.winner, writer.store.is_local or study.space.base.tracking.upload_model
        is_installed = not folder.staged.exists()  # until then, `model/` holds an earlier winner
        stamp = str(winner.result.at) if winner and is_welcome and is_installed and folder.model.exists() else None
        if is_new := stamp not in (None, run.tags.get(_MODEL)):
            from autosub.results.pyfunc.saving import save_pyfunc

            save_pyfunc(folder.model, Path(scratch, "model"))
        writer.attach(Path(scratch))
        if is_new:
            writer.client.set_tag(run.id, "model_uri", f"runs:/{run.id}/model")
            writer.client.set_tag(run.id, _MODEL, stamp, synchronous=True)


def publish_at_end(folder: StudyFolder, say: Callable[[str], object]) -> None:
    """Write the report into the folder of a search that has ended, and `publish`. A failure is only a warning."""
    try:
        page = render(folder)
        write_whole(folder.path / FILE, page.encode())
        if folder.read().record.uid in mirror.complete:
            with mirror.caught_up(folder) as writer:
                publish(writer, folder, page)
    except Exception as error:
        say(f"The search is saved, but not its report; `autosub report` tries again. {error}")
