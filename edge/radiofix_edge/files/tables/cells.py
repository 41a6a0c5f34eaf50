"""The cells that wide and long tables share: who sent a frame, when, and from where."""

from collections.abc import Callable
from functools import lru_cache
from itertools import chain
from typing import TypeVar

from radiofix_edge.errors import InputError
from radiofix_edge.files.options import ReadOptions
from radiofix_edge.files.tables.columns import Columns, unquote
from radiofix_edge.files.tables.numbers import Numbers, is_missing
from radiofix_edge.files.tables.table import Row, Table
from radiofix_edge.files.tables.time_cells import Times
from radiofix_edge.frame import Frame, Reading, Truth
from radiofix_edge.limits import WEAKEST_RSSI
from radiofix_edge.messages.fields import (
    NOT_HEARD,
    optional_name,
    stated_power,
    stated_snr,
    stated_spreading_factor,
)

WEAKEST_LEVEL = float(WEAKEST_RSSI)
STRONGEST_LEVEL = 0.0
_SHOWN_CHARACTERS = 40
_FLAGS = dict.fromkeys(["true", "t", "1", "1.0", "yes", "on"], True) | dict.fromkeys(
    ["false", "f", "0", "0.0", "no", "off"], False
)

Value = TypeVar("Value")


@lru_cache(4096)
def name_in(cell: str) -> str | None:
    return optional_name(unquote(cell))


def flag_in(cell: str) -> bool | None:
    return _FLAGS.get(unquote(cell).lower())


class Cells:
    def __init__(self, table: Table, columns: Columns, sample: list[Row], options: ReadOptions) -> None:
        self.columns = columns
        self.numbers = numbers = Numbers(set(chain.from_iterable(sample)), table.delimiter)
        self.device = self.reader("device", name_in)
        self.counter = self.reader("counter", self._whole_number)
        self.time: Callable[[Row], float | None] = lambda row: None
        if "time" in columns.roles:
            self.time = Times(table, columns.roles, sample, numbers, options.day_first).read
        self._spreading_factor = self.reader("sf", lru_cache(64)(self._sf_number))
        self._adr, self._power = (
            self.reader("adr", flag_in),
            self.reader("power", lru_cache(64)(self._power_number)),
        )
        self._floor = self.reader("floor", lru_cache(256)(self._floor_name))
        self._z = self.reader("z", numbers.read)
        self._planar = "x" in columns.roles
        self._first = self.reader("x" if self._planar else "latitude", numbers.read)
        self._second = self.reader("y" if self._planar else "longitude", numbers.read)

    def frame(self, row: Row, readings: tuple[Reading, ...]) -> Frame:
        return Frame(
            readings,
            self.device(row),
            self.time(row),
            self.counter(row),
            self._spreading_factor(row),
            self.truth(row),
            self._adr(row),
            self._power(row),
        )

    def truth(self, row: Row) -> Truth | None:
        first, second = self._first(row), self._second(row)
        if first is None or second is None:
            return None
        if self._planar:
            return Truth(None, None, first, second, self._z(row), self._floor(row))
        if not (-90 <= first <= 90 and -180 <= second <= 180):
            east, north = (self.columns.headers[self.columns.roles[r]] for r in ("longitude", "latitude"))
            raise InputError(
                f"latitude {first:.10g} and longitude {second:.10g} cannot be degrees; "
                f"if they are metres, add --x '{east}' --y '{north}'"
            )
        if first == 0 and second == 0:  # what a GPS receiver without a fix reports
            return None
        return Truth(first, second, None, None, None, self._floor(row))

    def level(self, cell: str, not_heard: float | None) -> float | None:
        level = self.numbers.read(cell)
        if level is None or level in NOT_HEARD or level == not_heard:
            return None
        if not WEAKEST_LEVEL < level <= STRONGEST_LEVEL:
            raise ValueError(
                "is not a level in dBm; correct it, or give it as --not-heard, or --ignore the column"
            )
        return level

    def snr(self, cell: str) -> float | None:
        return stated_snr(self.numbers.read(cell))

    def reader(self, role: str, convert: Callable[[str], Value | None]) -> Callable[[Row], Value | None]:
        """A function from a row to its value in one role, which is None where there is no such column."""
        index = self.columns.roles.get(role)
        if index is None:
            return lambda row: None

        def read(row: Row) -> Value | None:
            try:
                return convert(row[index])
            except ValueError as error:
                raise self.refusal(index, row[index], error) from None

        return read

    def refusal(self, index: int, cell: str, error: ValueError) -> InputError:
        quoted = "" if isinstance(error, InputError) else f"{cell[:_SHOWN_CHARACTERS]!r} "  # those name it
        return InputError(f"column {self.columns.headers[index]!r}: {quoted}{error}")

    def _whole_number(self, cell: str) -> int | None:
        number = self.numbers.read(cell)
        if number is not None and not (number.is_integer() and 0 <= number < 2**32):
            raise ValueError("is not a whole number from 0 up; correct it, or --ignore the column")
        return None if number is None else int(number)

    def _sf_number(self, cell: str) -> int | None:
        digits = unquote(cell).upper().removeprefix("SF").partition("BW")[0]
        return stated_spreading_factor(self._whole_number(digits))

    def _power_number(self, cell: str) -> float | None:
        try:
            return stated_power(self.numbers.read(cell))
        except ValueError:
            return None

    def _floor_name(self, cell: str) -> int | str | None:
        if is_missing(cell):
            return None
        try:
            number = self.numbers.read(cell)
        except ValueError:
            number = None
        return int(number) if number is not None and number.is_integer() else unquote(cell)
