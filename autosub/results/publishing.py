"""Uploads a study's files, its report and its winner to MLflow: to the search's run, and to the winner's."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from autosub.results.report.page import FILE, render
from autosub.results.verdict import verdict
from autosub.tracking import mirror
from autosub.tracking.failures import UploadError
from autosub.tracking.runs import SEARCH, runs, winner_key
from autosub.tracking.store import BRIEF
from autosub.tuning.study.checkpoints import write_whole
from autosub.tuning.study.folder import StudyFolder

if TYPE_CHECKING:
    from autosub.tracking.writer import Writer

_MODEL = "autosub.model"
"""The tag that says which winner is logged. It is set last."""


def publish(writer: Writer, folder: StudyFolder, page: str | None = None) -> None:
    """Log the runs' files, the report, which `page` is if it is at hand, and the model if it is new and may go there.

    Raises:
        UploadError: The store did not take a file.
    """
    study = folder.read()
    winner, answer = study.record.winner, verdict(study)
    wanted = [SEARCH, winner_key(winner)] if winner else [SEARCH]
    keys = [key for key in wanted if key in writer.stored]  # a running search may not have logged them yet
    if not keys:
        return
    for key in keys:
        writer.tag(key, {"verdict": answer.text} if answer else {})
    report, files = {FILE: page or render(folder)}, {run.key: run.files for run in runs(study, None)}
    for key in keys:
        with tempfile.TemporaryDirectory() as scratch:
            for name, text in (files[key] | report).items():
                Path(scratch, name).write_text(text, encoding="utf-8")
            writer.attach(Path(scratch), key)
    is_welcome = writer.store.is_local or study.space.base.tracking.upload_model
    is_installed = folder.model.exists() and not folder.staged.exists()  # until then, it is an earlier winner
    if winner and is_welcome and is_installed:
        _publish_model(writer, folder.model, keys, stamp=str(winner.result.at))


def _publish_model(writer: Writer, model: Path, keys: list[str], stamp: str) -> None:
    """Log it to those of some runs that lack it."""
    if not (lacking := [key for key in keys if writer.stored[key].tags.get(_MODEL) != stamp]):
        return
    from autosub.results.pyfunc.saving import save_pyfunc

    with tempfile.TemporaryDirectory() as scratch:
        save_pyfunc(model, Path(scratch, "model"))
        for key in lacking:
            writer.attach(Path(scratch), key)
            writer.tag(key, {"model_uri": f"runs:/{writer.stored[key].id}/model", _MODEL: stamp})


def publish_at_end(folder: StudyFolder, say: Callable[[str], object]) -> None:
    """Write the report into the folder of a search that has ended, and `publish`. A failure is only a warning."""
    try:
        page = render(folder)
        write_whole(folder.path / FILE, page.encode())
        if folder.read().record.uid in mirror.complete:
            with mirror.caught_up(folder, BRIEF) as writer:
                if not writer.store.is_local:
                    say(f"The search is saved. Uploading its files to MLflow at {writer.store}.")
                publish(writer, folder, page)
    except UploadError as error:
        say(str(error))
    except Exception as error:
        say(f"The search is saved, but not its report; `autosub report` tries again. {error}")
