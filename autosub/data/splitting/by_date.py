"""Holds out the latest facts."""

from typing import TYPE_CHECKING

import numpy as np

from autosub.config.source import Split
from autosub.data.drafting.draft import Draft
from autosub.data.report import Division
from autosub.data.splitting.facts import TRAIN, Facts
from autosub.errors import InputError

if TYPE_CHECKING:
    from autosub.data.splitting.timeline import Timeline


def split_by_date(
    draft: Draft, facts: Facts, rows: np.ndarray, timeline: "Timeline", split: Split, where: object
) -> None:
    """Make the splits of `draft`, given the `timeline` of its `rows`, which may repeat.

    A fact has the earliest date of its rows, and is in training if it has none. Facts outside the targets that date
    from after training are withheld, since they would tell the model of the future. Raises `InputError` if a split
    would be empty.
    """
    time = np.full(facts.count, np.nan)
    np.fmin.at(time, facts.of(rows), timeline.times)
    is_dated, is_target = ~np.isnan(time), facts.are_targets()
    valid_from, test_from = _cut_offs(np.sort(time[is_dated & is_target]), timeline, split, where)

    part = (time >= valid_from).astype(np.int8) + (time >= test_from)
    part[(part != TRAIN) & ~is_target] = -1
    facts.divide(draft, part)
    draft.counts["later_off_target"] += int((part[facts.of(facts.triples)] < 0).sum())
    draft.counts["undated_rows"] += int(np.isnan(timeline.times).sum())

    valid_start, test_start = timeline.show(valid_from), timeline.show(test_from) if split.test else None
    summary = f"Split by date: validation from {valid_start}" + (
        f", and the test from {test_start}." if test_start else "."
    )
    draft.division = Division(
        method="date", settings=split.model_dump(), summary=summary, valid_from=valid_start, test_from=test_start
    )


def _cut_offs(times: np.ndarray, timeline: "Timeline", split: Split, where: object) -> tuple[float, float]:
    """When validation and the test start, given the sorted `times` of the target facts. No test starts at infinity."""
    dates = np.unique(times)
    needed = 3 if split.test else 2
    if len(dates) < needed:
        raise InputError(
            f"{where}: the target facts have only {len(dates)} different dates in column {split.by!r}, and each of "
            f"the {needed} splits needs one."
        )
    span = f"The target facts date from {timeline.show(dates[0])} to {timeline.show(dates[-1])}."

    def start_of_last(share: float, end: float, allowed: np.ndarray) -> float:
        """The date among `allowed` from which the facts before `end` come nearest to `share` of all."""
        if not len(allowed):
            raise InputError(f"{where}: too few dates are left for the split that has no cut-off date. {span}")
        held_out = np.searchsorted(times, end) - np.searchsorted(times, allowed)
        return allowed[np.abs(held_out - share * len(times)).argmin()]

    valid_from = None if split.valid_from is None else timeline.time_of(split.valid_from, "split.valid_from")
    test_from = np.inf
    if split.test_from is not None:
        test_from = timeline.time_of(split.test_from, "split.test_from")
    elif split.test:
        # One date must remain for validation, and one for training unless that ends at a given date.
        allowed = dates[2:] if valid_from is None else dates[dates >= valid_from][1:]
        test_from = start_of_last(split.test, np.inf, allowed)
    if valid_from is None:
        valid_from = start_of_last(split.valid, test_from, dates[dates < test_from][1:])

    if valid_from >= test_from:
        raise InputError(f"{where}: split.valid_from must be earlier than split.test_from.")
    periods = {"train": (-np.inf, valid_from), "valid": (valid_from, test_from), "test": (test_from, np.inf)}
    for name, (start, end) in list(periods.items())[:needed]:
        if not ((dates >= start) & (dates < end)).any():
            raise InputError(f"{where}: the cut-off dates leave the {name} split no target fact. {span}")
    return valid_from, test_from
