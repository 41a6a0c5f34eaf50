"""A table's times. A whole column settles what one cell leaves open, such as the order of day and month."""

import math
import re
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise

from radiofix_edge.errors import InputError
from radiofix_edge.files.tables.columns import unquote
from radiofix_edge.files.tables.numbers import Numbers, is_missing
from radiofix_edge.files.tables.table import Row, Table
from radiofix_edge.times import parse_time

_SHORT_DATE = re.compile(r"(?<![\d/.-])(\d{1,2})([/.-])(\d{1,2})\2(\d{4})(?!\d)")
_TIME_OF_DAY = re.compile(r"\d{1,2}:\d\d")
_SPREADSHEET_DAY = re.compile(r"[45]\d{4}(?:[.,]\d{5,})?")  # days since 1899, from 2009 to 2064
_SPREADSHEET_EPOCH = 25569  # its count on 1 January 1970
_DAY_ROUNDING = 0.05  # seconds, in a day number with six decimals
_SHORTEST_STEP = 0.01  # seconds; no survey has frames closer than this


class Times:
    def __init__(
        self, table: Table, roles: dict[str, int], sample: list[Row], numbers: Numbers, day_first: bool | None
    ) -> None:
        self._table = table
        self._time, self._date = roles["time"], roles.get("date")
        self._numbers = numbers
        self._day_first = day_first
        self._in_days = _counts_days([self._text(row) for row in sample])
        self._parse: Callable[[str], float | None] = lru_cache(16)(self._seconds)

    def read(self, row: Row) -> float | None:
        try:
            return self._parse(self._text(row))
        except InputError as error:
            raise InputError(f"column '{unquote(self._table.header[self._time])}': {error}") from None

    def _text(self, row: Row) -> str:
        text = unquote(row[self._time])
        if self._date is not None and _TIME_OF_DAY.match(text):
            return f"{unquote(row[self._date]).removesuffix('T00:00:00')} {text}"
        return text

    def _seconds(self, text: str) -> float | None:
        if is_missing(text):
            return None
        if ":" not in text:
            try:
                number = self._numbers.read(text) or 0.0
            except ValueError:
                pass
            else:
                return (
                    round((number - _SPREADSHEET_EPOCH) * 86400, 3) if self._in_days else parse_time(number)
                )
        return parse_time(text if text[:4].isdigit() else _SHORT_DATE.sub(self._year_first, text, count=1))

    def _year_first(self, date: re.Match[str]) -> str:
        first, mark, second, year = date.groups()
        if self._day_first is None and mark != "." and int(first) != int(second):
            self._day_first = self._find_order(date[0])
        day, month = (second, first) if self._day_first is False else (first, second)
        if int(month) > 12:
            raise InputError(f"{date[0]!r} has no month {month}; give all dates one order of day and month")
        return f"{year}-{month:0>2}-{day:0>2}"

    def _find_order(self, example: str) -> bool:
        """Whether the day comes first, from any date in the table that is past the 12th."""
        for _, row in self._table.rows():
            if (date := _SHORT_DATE.search(self._text(row))) and max(int(date[1]), int(date[3])) > 12:
                return int(date[1]) > 12
        raise InputError(
            f"{example!r} could have the day or the month first; add --day-first or --month-first"
        )


def _counts_days(texts: list[str]) -> bool:
    """Whether these are a spreadsheet's day numbers rather than seconds from a track's start."""
    if not all(_SPREADSHEET_DAY.fullmatch(text) for text in texts if text):
        return False
    values = sorted({float(text.replace(",", ".")) for text in texts if text})
    steps = [later - earlier for earlier, later in pairwise(values)]
    on_whole_seconds = any(value % 1 for value in values) and all(
        abs(math.remainder(value * 86400, 1)) < _DAY_ROUNDING for value in values
    )
    return on_whole_seconds or 2 * sum(step < _SHORTEST_STEP for step in steps) > len(steps)
