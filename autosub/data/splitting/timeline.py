"""Reads a column of dates, as people and programs write them, or of numbers that count time."""

import re
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa

from autosub.data.readers.choice import as_options
from autosub.data.readers.values import BLANK
from autosub.errors import InputError

UNDATED = (*BLANK, "nat", "-", "–", "?", "unknown", "#n/a", "####-##-##", "0000-00-00")
_NUMBER = r"[+\-]?\d+(\.\d+)?(e[+\-]?\d+)?"
_CALENDAR_NUMBER = r"[12]\d{3}((0[1-9]|1[0-2])([0-3]\d)?)?"
"""2024, 202403 and 20240301."""
_YEAR_LAST = re.compile(r"(\d\d?)([/.\-]) ?(\d\d?)\2 ?(\d{4})\b(.*)")
_FULL_YEAR = r"(?:^|\D)\d{4}(?:\D|$)"
_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_EPOCH = pd.Timestamp("1970-01-01", tz="UTC").as_unit("s")


class Timeline:
    """The `cells` of a column as `times`: seconds since 1970, or the column's own numbers. NaN stands for no date.

    `day_first` is the setting of that name. `origin` and `row_name` say where a refused cell stands. Raises
    `InputError` for a cell that is no date, and for dates that could be read in two ways.
    """

    def __init__(
        self, cells: pa.ChunkedArray, day_first: bool | None, origin: object, row_name: Callable[[int], str]
    ) -> None:
        coded = cells.dictionary_encode().combine_chunks()
        written = pd.Series(coded.dictionary.to_pylist(), dtype=object)
        texts = _tidy(written[~written.str.lower().isin(UNDATED)])
        self._origin = origin
        self._is_numeric = bool(texts.str.fullmatch(_NUMBER).all() and not texts.str.fullmatch(_CALENDAR_NUMBER).all())
        self._day_first = _shows_day_first(texts) if day_first is None else day_first
        times = self._parse(texts, origin)
        index = coded.indices.to_numpy()
        if len(unread := times.index[times.isna()]):
            raise InputError(
                f"{origin}: split.by needs dates, or the words train, valid and test, but the row of "
                f"{row_name(int(np.argmax(index == unread[0])))} has {written[unread[0]][:40]!r}. "
                "Write a date as 2024-03-01, or leave the cell empty."
            )
        self.times: np.ndarray = times.reindex(written.index).to_numpy(float)[index]

    def time_of(self, text: str, setting: str) -> float:
        """The time of a cut-off, the value of `setting`. Raises `InputError` unless it is of the column's kind."""
        [time] = self._parse(_tidy(pd.Series([text.strip()], dtype=object)), f"{self._origin}: {setting}")
        if np.isnan(time):
            wanted = "a number, as the column holds numbers" if self._is_numeric else "a date such as 2024-03-01"
            raise InputError(f"{self._origin}: {setting} is {text!r}: should be {wanted}.")
        return time

    def show(self, time: float) -> str:
        """`time` as a user would write it."""
        if self._is_numeric:
            return f"{time:.15g}"
        return str(np.datetime64(int(time), "s")).removesuffix("T00:00:00")

    def _parse(self, texts: pd.Series, where: object) -> pd.Series:
        """The time of each text, or NaN."""
        if self._is_numeric:
            return texts.where(texts.str.fullmatch(_NUMBER)).astype(float)
        texts = texts.map(lambda text: self._year_first(text, where)).astype(object)
        texts = texts.str.replace(r"^(\d{4})(\d\d)$", r"\1-\2", regex=True)
        times = _seconds(texts.where(texts.str.match(r"\d{4}")), "ISO8601")
        # The lenient parser guesses at whatever is missing or unclear, so it gets only what leaves it no choice.
        has_month_name = texts.str.contains(_FULL_YEAR) & texts.str.contains(_MONTH, case=False)
        is_clear = has_month_name | texts.str.match(r"\d{4}-(0?\d|1[0-2])-\d\d? ")
        return times.fillna(_seconds(texts[times.isna() & is_clear], "mixed"))

    def _year_first(self, text: str, where: object) -> str:
        if not (match := _YEAR_LAST.fullmatch(text)):
            return text
        first, _, second, year, clock = match.groups()
        is_day_first = int(first) > 12 if self._day_first is None else self._day_first
        if self._day_first is None and int(first) != int(second) and max(int(first), int(second)) <= 12:
            options = [as_options(self._origin, {"split.day_first": choice}) for choice in (True, False)]
            raise InputError(
                f"{where}: {text!r} could have the day or the month first. Give {options[0]} or {options[1]}."
            )
        day, month = (first, second) if is_day_first else (second, first)
        return f"{year}-{month:0>2}-{day:0>2}{clock}"


def _tidy(texts: pd.Series) -> pd.Series:
    """Without the .0 of a year that became a float, YAGO's -## for an unknown part, and Wikidata's marks."""
    texts = texts.str.replace(r"(?<=^\d{4})\.0+$|(?<=^\d{8})\.0+$|(-##)+$", "", regex=True)
    return texts.str.replace(r"^\^?\+?(\d{4}-.*Z)(/\d+)?$", r"\1", regex=True).str.replace(r"\s+", " ", regex=True)


def _shows_day_first(texts: pd.Series) -> bool | None:
    """What the dates that end in their year show; None if they do not settle it. Dots always follow the day."""
    matches = [match for match in map(_YEAR_LAST.fullmatch, texts) if match]
    if any(int(match[1]) > 12 for match in matches):
        return True
    if any(int(match[3]) > 12 for match in matches):
        return False
    return True if matches and all(match[2] == "." for match in matches) else None


def _seconds(texts: pd.Series, form: str) -> pd.Series:
    with warnings.catch_warnings(action="ignore"):  # of a time zone's name, which is too small a matter to split on
        moments = pd.to_datetime(texts, format=form, errors="coerce", utc=True)
    return (moments.dt.as_unit("ms") - _EPOCH).dt.total_seconds()
