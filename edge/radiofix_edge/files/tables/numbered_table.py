"""The CSV that `survey export` writes: a long table whose first column numbers the frames.

A plain long table cannot part two frames that share a device and a time, or have neither.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, groupby
from typing import Any, BinaryIO

import msgspec

from radiofix_edge.errors import InputError
from radiofix_edge.files.options import ReadOptions
from radiofix_edge.files.tables.cells import flag_in
from radiofix_edge.files.tables.columns import role_of, unquote
from radiofix_edge.files.tables.numbers import Numbers
from radiofix_edge.files.tables.table import Row, Table
from radiofix_edge.files.tables.time_cells import Times
from radiofix_edge.files.tables.writing import Rows, start_table, text_cell, text_in
from radiofix_edge.frame import Frame, Truth
from radiofix_edge.messages.frame_json import checked_frame
from radiofix_edge.times import as_datetime

NUMBER_COLUMN = "radiofix_frame"
_PLACE_ROLES = ("latitude", "longitude", "x", "y", "z")
_FRAME_ROLES = ("device", "time", "counter", "sf", *_PLACE_ROLES, "floor")
_READING_ROLES = ("network", "receiver", "rssi", "snr")
_PLACE_COLUMNS = ("receiver_latitude", "receiver_longitude")
_WHOLE_NUMBER = re.compile(r"\s*([-+]?[0-9]{1,99})([.,]0*)?\s*")
_NOWHERE = Truth()


def write_numbered_table(frames: Iterable[Frame], file: BinaryIO) -> int:
    """Returns the number of frames. One that heard nothing has a row without a receiver."""
    write_rows = start_table(
        file, [NUMBER_COLUMN, *_FRAME_ROLES, *_READING_ROLES, *_PLACE_COLUMNS, "adr", "power"]
    )
    number = 0
    for number, frame in enumerate(frames, 1):
        truth = frame.truth or _NOWHERE
        cells = (
            number,
            frame.device and text_cell(frame.device),
            None if frame.time is None else msgspec.to_builtins(as_datetime(frame.time)),
            frame.counter,
            frame.spreading_factor,
            *(truth.latitude, truth.longitude, truth.x, truth.y, truth.z),
            text_cell(truth.floor) if isinstance(truth.floor, str) else truth.floor,
        )
        sending = frame.adr, frame.power
        rows: Rows = [
            (
                *cells,
                each.network,
                text_cell(each.receiver),
                each.rssi,
                each.snr,
                each.latitude,
                each.longitude,
                *sending,
            )
            for each in frame.readings
        ]
        write_rows(rows or [(*cells, *[None] * len(_READING_ROLES + _PLACE_COLUMNS), *sending)])
    return number


def is_numbered(table: Table) -> bool:
    return NUMBER_COLUMN in _plain(table.header)


def _plain(headers: Iterable[str]) -> list[str]:
    return [unquote(header).lower().replace(" ", "_") for header in headers]


def numbered_frames(table: Table, options: ReadOptions, note: Callable[[str], None]) -> Iterator[Frame]:
    note("long table with numbered frames")
    cells = _Cells(table, options)
    last = 0.0
    for _, run in groupby(table.rows(), lambda item: item[1][cells.roles[NUMBER_COLUMN]]):
        lines, rows = zip(*run, strict=True)
        try:
            number = cells.number(rows[0], NUMBER_COLUMN)
            if number is None or number <= last:
                raise InputError(f"the frame number is missing or out of order; sort by {NUMBER_COLUMN}")
            last = number
            yield cells.frame(rows)
        except InputError as error:
            place = f"line {lines[0]}" if len(lines) == 1 else f"lines {lines[0]} to {lines[-1]}"
            raise InputError(f"{place}: {error}") from None


class _Cells:
    """Turns a frame's rows into frame JSON, whose reader has all the checks."""

    def __init__(self, table: Table, options: ReadOptions) -> None:
        ignored, sample = _plain(options.ignore), table.sample()
        self.roles = {
            role_of(header) or name: index
            for index, (header, name) in enumerate(zip(table.header, _plain(table.header), strict=True))
            if name == NUMBER_COLUMN or name not in ignored
        }
        if not {"receiver", "rssi"} <= self.roles.keys():
            raise InputError("the columns 'receiver' and 'rssi' are not both there; export the survey again")
        self._not_heard = options.not_heard
        self._numbers = Numbers(set(chain.from_iterable(sample)), table.delimiter)
        self._times = (
            Times(table, self.roles, sample, self._numbers, options.day_first)
            if "time" in self.roles
            else None
        )

    def frame(self, rows: tuple[Row, ...]) -> Frame:
        first = rows[0]
        body = {
            "device": text_in(self._cell(first, "device")),
            "time": self._times and self._times.read(first),
            "counter": self.number(first, "counter"),
            "spreading_factor": self.number(first, "sf"),
            "truth": {role: self.number(first, role) for role in _PLACE_ROLES}
            | {"floor": self._floor(first)},
            "adr": flag_in(self._cell(first, "adr")),
            "power": self.number(first, "power"),
            "readings": [self._reading(row) for row in rows],
        }
        return checked_frame(body)

    def number(self, row: Row, role: str) -> float | None:
        cell = self._cell(row, role)
        try:
            number = self._numbers.read(cell) if cell else None
        except ValueError as error:
            raise InputError(f"column {role!r}: {cell[:40]!r} {error}") from None
        return int(number) if number is not None and number.is_integer() and abs(number) <= 2**53 else number

    def _reading(self, row: Row) -> dict[str, Any]:
        level = self.number(row, "rssi")
        return {
            "receiver": text_in(self._cell(row, "receiver")) or "",
            "rssi": None if level == self._not_heard else level,
            "snr": self.number(row, "snr"),
            "network": text_in(self._cell(row, "network")),
            "latitude": self.number(row, _PLACE_COLUMNS[0]),
            "longitude": self.number(row, _PLACE_COLUMNS[1]),
        }

    def _floor(self, row: Row) -> int | str | None:
        cell = self._cell(row, "floor")
        return int(whole[1]) if (whole := _WHOLE_NUMBER.fullmatch(cell)) else text_in(cell)

    def _cell(self, row: Row, role: str) -> str:
        return row[self.roles[role]] if role in self.roles else ""
