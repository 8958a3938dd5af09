"""`autosub.export`."""

from typing import TYPE_CHECKING

from autosub.errors import InputError
from autosub.paths import PathLike, as_path
from autosub.privacy import no_more_open_than

if TYPE_CHECKING:
    from autosub.results.export import Export


def export(
    study: PathLike,
    out: PathLike | None = None,
    *,
    trial: int | None = None,
    top: int | None = None,
    pareto: bool = False,
    max_latency_ms: float | None = None,
    csv: bool = False,
    force: bool = False,
) -> "Export":
    """Give a study's best config as YAML, which `autosub.train` reads. The options choose other trials instead.

    Args:
        study: The study's folder.
        out: Also write the text to this file. Since `train` reads one config a file, each of several configs gets a
            file beside it as well: `top-1.yaml` and `top-2.yaml` for `top.yaml`.
        trial: The config of the trial with this number. It combines with no other choice.
        top: The first so many configs of the leaderboard.
        pareto: The configs of the Pareto front, and the winner.
        max_latency_ms: Only configs whose measured latency is at most this. It combines with `top` and `pareto`.
        csv: All trials as CSV, with their figures and settings. An `out` that ends in `.csv` implies it.
        force: Overwrite files that have other content.

    Returns:
        The `text`, the `files` that were written, and the `configs`, best first. Each holds its settings as `config`.

    Raises:
        InputError: The folder holds no study, the options contradict each other, or a file is in the way.
        AutosubError: No trial has been scored, or none is within the limits and `max_latency_ms`.

    Example:
        >>> [best] = autosub.export("studies/kg", "best.yaml").configs
        >>> best.winner, best.config["task"]
        (True, 'link')
    """
    path = None if out is None else as_path(out)
    csv = csv or (path is not None and path.suffix.lower() == ".csv")
    is_selection = top is not None or pareto or max_latency_ms is not None
    if csv and (is_selection or trial is not None):
        raise InputError("CSV holds all trials, so it takes no --trial, --top, --pareto or --max-latency-ms.")
    if trial is not None and is_selection:
        raise InputError("--trial names one config, so it takes no --top, --pareto or --max-latency-ms.")
    for option, value in (("--top", top), ("--max-latency-ms", max_latency_ms)):
        if value is not None and not value > 0:
            raise InputError(f"{option} is {value}: give a number above 0.")

    from autosub.results.export import Export, best_configs, trial_config, trials_csv
    from autosub.results.saving import save_files
    from autosub.results.summary import summarise
    from autosub.tuning.study.folder import StudyFolder

    folder = StudyFolder(as_path(study))
    if trial is not None:
        configs = [trial_config(folder.read(), trial)]
    else:
        configs = [] if csv else best_configs(folder.read(), top or (None if pareto else 1), pareto, max_latency_ms)
    text = trials_csv(summarise(folder).trials) if csv else "---\n".join(config.yaml for config in configs)
    files = {path: text} if path else {}
    if path and len(configs) > 1 and (path.is_file() or not path.exists()):
        files |= {path.with_stem(f"{path.stem}-{place}"): config.yaml for place, config in enumerate(configs, 1)}
    with no_more_open_than(folder.database):
        save_files({each: content.encode() for each, content in files.items()}, force)
    return Export(text=text, configs=configs, files=list(files))
