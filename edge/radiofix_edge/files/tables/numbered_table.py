"""The CSV that `survey export` writes: a long table whose first column numbers the frames.

A plain long table cannot part two frames that share a device and a time, or have neither.
"""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from functools import lru_cache
from itertools import chain, groupby
from typing import Any, BinaryIO

import msgspec

from radiofix_edge.errors import InputError
from radiofix_edge.files.options import ReadOptions
from radiofix_edge.files.tables.columns import role_of, unquote
from radiofix_edge.files.tables.numbers import Numbers, is_missing
from radiofix_edge.files.tables.table import Row, Table
from radiofix_edge.files.tables.time_cells import Times
from radiofix_edge.frame import Frame, Truth
from radiofix_edge.messages import frame_json
from radiofix_edge.messages.origin import Origin

NUMBER_COLUMN = "radiofix_frame"
_PLACE_ROLES = ("latitude", "longitude", "x", "y", "z")
_FRAME_ROLES = ("device", "time", "counter", "sf", *_PLACE_ROLES, "floor")
_READING_ROLES = ("network", "receiver", "rssi", "snr")
_TEXT_MARK = "'"
# What a spreadsheet would run as a formula, or turn into a number, a date or a truth value.
_NOT_KEPT_AS_TEXT = re.compile(
    r"\W.*|\d[\d.,]*(e[-+]?\d+|%)?|\d+([-/: ]\w+){1,2}|true|false|inf(inity)?"
    r"|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-/ ]?\d+",
    re.IGNORECASE | re.DOTALL,
)
_NEEDS_QUOTES = re.compile(r'[,;|\t"\r\n]')
_INNER_FORMULA = re.compile(r"""(?<=[;\t\r\n])(?=[\s"]*[-=+@'])""")  # where ; parts columns, it starts a cell
_INNER_MARK = re.compile(r"(?<=[;\t\r\n])'")
_WHOLE_NUMBER = re.compile(r"\s*([-+]?[0-9]{1,99})([.,]0*)?\s*")
_NOWHERE = Truth()
_ORIGIN = Origin("", frozenset())


def write_numbered_table(frames: Iterable[Frame], file: BinaryIO) -> int:
    """Returns the number of frames. One that heard nothing has a row without a receiver."""
    header = ",".join([NUMBER_COLUMN, *_FRAME_ROLES, *_READING_ROLES])
    file.write(codecs.BOM_UTF8 + f"{header}\n".encode())  # without the mark, Excel garbles accents
    number = 0
    for number, frame in enumerate(frames, 1):
        truth = frame.truth or _NOWHERE
        cells = (
            number,
            frame.device and text_cell(frame.device),
            None if frame.time is None else msgspec.to_builtins(datetime.fromtimestamp(frame.time, UTC)),
            frame.counter,
            frame.spreading_factor,
            *(truth.latitude, truth.longitude, truth.x, truth.y, truth.z),
            text_cell(truth.floor) if isinstance(truth.floor, str) else truth.floor,
        )
        start = ",".join(["" if cell is None else str(cell) for cell in cells])
        rows = [
            f"{start},{r.network or ''},{text_cell(r.receiver)},{r.rssi},{'' if r.snr is None else r.snr}\n"
            for r in frame.readings
        ]
        file.write(("".join(rows) or f"{start},,,,\n").encode())
    return number


@lru_cache(8192)
def text_cell(text: str) -> str:
    needs_mark = _NOT_KEPT_AS_TEXT.fullmatch(text) or is_missing(text) or unquote(text) != text
    text = _TEXT_MARK * bool(needs_mark) + _INNER_FORMULA.sub(_TEXT_MARK, text)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


@lru_cache(8192)
def _text_in(cell: str) -> str | None:
    text = _INNER_MARK.sub("", cell)
    return text[1:] if text.startswith(_TEXT_MARK) else unquote(text) or None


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
        except (InputError, msgspec.ValidationError) as error:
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
            "device": _text_in(self._cell(first, "device")),
            "time": self._times and self._times.read(first),
            "counter": self.number(first, "counter"),
            "spreading_factor": self.number(first, "sf"),
            "truth": {role: self.number(first, role) for role in _PLACE_ROLES}
            | {"floor": self._floor(first)},
            "readings": [self._reading(row) for row in rows],
        }
        return frame_json.decode(msgspec.json.encode(body), _ORIGIN)[0].frame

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
            "receiver": _text_in(self._cell(row, "receiver")) or "",
            "rssi": None if level == self._not_heard else level,
            "snr": self.number(row, "snr"),
            "network": _text_in(self._cell(row, "network")),
        }

    def _floor(self, row: Row) -> int | str | None:
        cell = self._cell(row, "floor")
        return int(whole[1]) if (whole := _WHOLE_NUMBER.fullmatch(cell)) else _text_in(cell)

    def _cell(self, row: Row, role: str) -> str:
        return row[self.roles[role]] if role in self.roles else ""
