"""A comparison as a table for a paper, or for a spreadsheet."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from autosub.errors import InputError
from autosub.results.plain_text import plain
from autosub.results.row_files import check_row_file, row_file
from autosub.results.saving import check_free, save_files

if TYPE_CHECKING:
    from autosub.results.comparison import Comparison, Contender

HEADERS = {
    "mrr": "MRR",
    "hits_at_1": "Hits@1",
    "hits_at_3": "Hits@3",
    "hits_at_10": "Hits@10",
    "micro_f1": "Micro-F1",
    "macro_f1": "Macro-F1",
}
"""The metrics that papers report."""
_TYPESET = (".tex", ".md")
_IN_LATEX = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
)
_IN_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$!]")


def check_table_file(path: Path, force: bool) -> None:
    """Refuse, before any work, a name of another format, and without `force` a file that has content."""
    if path.suffix.lower() in _TYPESET:
        check_free(path, force)
    elif path.suffix.lower() in (".csv", ".tsv", ".parquet"):
        check_row_file(path, force)
    else:
        raise InputError(f"{path}: the name should end in .tex, .md, .csv, .tsv or .parquet.")


def write_table(comparison: Comparison, path: Path, force: bool) -> None:
    """Write a row for each config into `path`, in the format that its name shows."""
    suffix = path.suffix.lower()
    if suffix in _TYPESET:
        lines = _latex(comparison) if suffix == ".tex" else _markdown(comparison)
        save_files({path: "".join(f"{line}\n" for line in lines).encode()}, force)
        return
    import pandas as pd

    with row_file(path, force) as write:
        write(pd.DataFrame(map(_record, comparison.configs)))


def shown_metrics(comparison: Comparison) -> list[str]:
    """Those of `HEADERS` that the task has."""
    return [key for key in HEADERS if key in comparison.configs[0].metrics]


def mean_and_deviation(contender: Contender, key: str, plus_minus: str = "±", decimals: int = 3) -> str:
    """One cell, such as `0.412 ± 0.003`. A single run has no deviation."""
    mean = f"{contender.metrics[key]:.{decimals}f}"
    return f"{mean} {plus_minus} {contender.deviations[key]:.{decimals}f}" if contender.deviations else mean


def _record(contender: Contender) -> dict[str, object]:
    low, high = contender.interval
    record: dict[str, object] = {"name": contender.name, "runs": len(contender.runs), "low": low, "high": high}
    for key, mean in contender.metrics.items():
        record |= {key: mean, f"{key}_deviation": contender.deviations[key] if contender.deviations else float("nan")}
    return record


def _cells(comparison: Comparison, contender: Contender, plus_minus: str, bold: str) -> list[str]:
    """A row's figures, with each that is the best of its column set in the format `bold`."""
    cells = []
    for key in shown_metrics(comparison):
        cell = mean_and_deviation(contender, key, plus_minus)
        is_best = contender.metrics[key] == max(other.metrics[key] for other in comparison.configs)
        cells.append(bold.format(cell) if is_best else cell)
    return cells


def _latex(comparison: Comparison) -> list[str]:
    """It needs the package booktabs."""
    header = ["Model", *(HEADERS[key] for key in shown_metrics(comparison))]
    rows = [
        [plain(contender.name).translate(_IN_LATEX), *_cells(comparison, contender, r"$\pm$", r"\textbf{{{}}}")]
        for contender in comparison.configs
    ]
    first, *others = (" & ".join(row) + r" \\" for row in (header, *rows))
    opening = rf"\begin{{tabular}}{{l{'c' * (len(header) - 1)}}}"
    return [opening, r"\toprule", first, r"\midrule", *others, r"\bottomrule", r"\end{tabular}"]


def _markdown(comparison: Comparison) -> list[str]:
    header = ["Model", *(HEADERS[key] for key in shown_metrics(comparison))]
    rows = [
        [_IN_MARKDOWN.sub(r"\\\g<0>", plain(contender.name)), *_cells(comparison, contender, "±", "**{}**")]
        for contender in comparison.configs
    ]
    return [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)]
