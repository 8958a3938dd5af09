"""Fills in the report's template, which escapes every name."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import jinja2

from autosub.results.report import chart, words
from autosub.results.report.edges import edges
from autosub.results.report.importance import importances
from autosub.results.report.plots import charts
from autosub.results.saving import save_files
from autosub.results.summary import summarise
from autosub.tuning.study.folder import StudyFolder

FILE = "report.html"
_SIGNATURE = b'<meta name="generator" content="autosub">'


def render(folder: StudyFolder) -> str:
    """The page for a study, finished or not."""
    summary, study = summarise(folder), folder.read()  # in this order, the study has every trial of the summary
    best, failures = summary.best, defaultdict(list)
    for trial in study.trials:
        if trial.error:
            failures[trial.error].append(trial.id)
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {each.__name__: each for each in (words.figure, words.tick, words.duration, words.metric_name)}
    templates.filters |= {"score": "{:.3f}".format, "percent": "{:.1%}".format}
    return templates.get_template("page.html").render(
        study=summary,
        best=best,
        test=summary.test,
        data_name=Path(summary.data).name,
        edges=list(edges(study.space, {key: best.setting(key) for key in summary.searched})) if best else [],
        charts=charts(study, summary.pareto),
        frame=chart,
        importances=importances(study),
        relations=_by_relation(summary.test or {}),
        failures=failures,
    )


def save(page: str, path: Path, force: bool) -> None:
    """Write `page`. Without `force`, only an earlier report is overwritten."""
    save_files({path: page.encode()}, force, lambda content: _SIGNATURE in content[:500])


def _by_relation(test: dict[str, Any]) -> list[tuple[str, int, dict[str, Any]]]:
    """Each relation with its queries, and its results by the end asked for; the most asked first."""
    ends: dict[str, dict[str, Any]] = defaultdict(dict)
    for row in test.get("by_relation") or []:
        ends[row["relation"]][row["asks"]] = row
    rows = [(name, sum(row["queries"] for row in own.values()), own) for name, own in ends.items()]
    return sorted(rows, key=lambda row: -row[1])
