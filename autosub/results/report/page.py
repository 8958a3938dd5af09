"""Fills in the report's template, which escapes every name."""

import shlex
from collections import defaultdict
from pathlib import Path

import jinja2

from autosub.results.plain_text import plain
from autosub.results.report import chart, glossary, relations, words
from autosub.results.report.edges import edges
from autosub.results.report.importance import importance
from autosub.results.report.outcomes import outcome
from autosub.results.report.plots import Plots
from autosub.results.report.probabilities import probabilities
from autosub.results.saving import save_files
from autosub.results.summary import read_with_summary
from autosub.tuning.study.folder import StudyFolder

FILE = "report.html"
_SIGNATURE = b'<meta name="generator" content="autosub">'
_FILTERS = words.readable, words.tick, words.duration, words.metric_name, words.score, words.signed


def render(folder: StudyFolder, may_calibrate: bool = False) -> str:
    """The page for a study, finished or not.

    The plot of the probabilities' reliability takes seconds, so it is drawn only if `may_calibrate`.
    """
    study, summary = read_with_summary(folder)
    best, by_relation = summary.best, (summary.test or {}).get("by_relation") or []
    failures = defaultdict(list)
    for trial in study.trials:
        if trial.error:
            failures[trial.error].append(trial.id)
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {each.__name__: each for each in _FILTERS} | {"percent": "{:.1%}".format}
    return templates.get_template("page.html").render(
        study=summary,
        best=best,
        test=summary.test,
        data_name=Path(summary.data).name,
        folder=shlex.quote(plain(str(folder.path.absolute()))),
        trials={trial.id: trial for trial in summary.trials},
        outcomes={trial.id: outcome(study, trial) for trial in summary.trials},
        edges=list(edges(study.space, {key: best.setting(key) for key in summary.searched})) if best else [],
        plots=Plots(study, summary),
        frame=chart,
        probabilities=probabilities(folder, study, may_calibrate),
        importance=importance(study),
        relations=relations.by_queries(by_relation),
        worst_relations=relations.worst(by_relation),
        failures=failures,
        terms=glossary.terms(study.space),
        meanings=glossary.settings(study.space),
    )


def save(page: str, path: Path, force: bool) -> None:
    """Write `page`. Without `force`, only an earlier report is overwritten."""
    save_files({path: page.encode()}, force, lambda content: _SIGNATURE in content[:500])
