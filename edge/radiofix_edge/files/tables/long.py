"""Long tables: a row for each reading. Rows with the same device and time are one frame."""

import sqlite3
from array import array
from collections.abc import Callable, Hashable, Iterator
from contextlib import closing
from functools import lru_cache
from itertools import groupby
from operator import itemgetter

import msgspec
import numpy as np

from radiofix_edge.errors import InputError
from radiofix_edge.files.tables.cells import Cells, name_in
from radiofix_edge.files.tables.columns import unquote
from radiofix_edge.files.tables.numbers import is_missing
from radiofix_edge.files.tables.table import Row, Table
from radiofix_edge.frame import NETWORKS, Frame, Reading
from radiofix_edge.messages.fields import NETWORK_NAMES
from radiofix_edge.names import name_key

_CACHED_READINGS = 32_768

Run = list[tuple[int, Row]]


def network_in(cell: str) -> str | None:
    return NETWORK_NAMES.get(unquote(cell).lower())


def _known_network(cell: str) -> str | None:
    network = network_in(cell)
    if network is None and not is_missing(cell):
        raise ValueError(f"is not one of {', '.join(NETWORKS)}; correct it, or --ignore the column")
    return network


class LongTable:
    def __init__(self, table: Table, cells: Cells, not_heard: float | None) -> None:
        self._table = table
        self._cells = cells
        self._not_heard = not_heard
        self._roles = roles = cells.columns.roles
        self._timed = "time" in roles or "counter" in roles
        # Without a time or a counter, only the place tells one frame from the next.
        parts = ["device", "date", "time", "counter"]
        if not self._timed or table.frames_part_by_place:
            parts += ["latitude", "longitude", "x", "y", "z", "floor"]
        indices = [roles[role] for role in parts if role in roles]
        self._spelling: Callable[[Row], Hashable] = itemgetter(*indices) if indices else lambda row: None

    def describe(self) -> str:
        if self._timed:
            return "long table"
        return "long table without times, so a frame ends where the place changes or a receiver repeats"

    def frames(self) -> Iterator[Frame]:
        runs = self._regrouped_runs() if self._timed and self._is_scattered() else self._runs()
        read = self._reading_reader()
        for key, run in runs:
            heard: dict[str, Reading] = {}
            line, first = run[0]
            try:
                for line, row in run:  # noqa: B007 (the error names the line)
                    if (found := read(row)) is None:
                        continue
                    name, reading = found
                    if name in heard:
                        if key is None:
                            yield self._cells.frame(first, tuple(heard.values()))
                            heard = {}
                        elif heard[name].rssi >= reading.rssi:  # the stronger of two antennas
                            continue
                    heard[name] = reading
                line = run[0][0]
                frame = self._cells.frame(first, tuple(heard.values()))
                if frame.truth is None and len(run) > 1:
                    truth = next(filter(None, (self._cells.truth(row) for _, row in run)), None)
                    frame = msgspec.structs.replace(frame, truth=truth)
            except InputError as error:
                raise InputError(f"line {line}, {error}") from None
            yield frame

    def _reading_reader(self) -> Callable[[Row], tuple[str, Reading] | None]:
        cells = self._cells
        receiver = cells.reader("receiver", name_in)
        level = cells.reader("rssi", lambda cell: cells.level(cell, self._not_heard))
        snr = cells.reader("snr", cells.snr)
        network = cells.reader("network", _known_network)
        indices = [
            self._roles[role] for role in ("receiver", "rssi", "snr", "network") if role in self._roles
        ]
        pick = itemgetter(*indices)

        @lru_cache(_CACHED_READINGS)
        def convert(texts: tuple[str, ...]) -> tuple[str, Reading] | None:
            row = [""] * len(self._table.header)
            for index, text in zip(indices, texts, strict=True):
                row[index] = text
            name, rssi, ratio = receiver(row), level(row), snr(row)
            if rssi is None:
                return None
            if name is None:
                raise InputError("the level has no receiver; name it, or remove the row")
            return name_key(name), Reading(name, rssi, ratio, network(row))

        return lambda row: convert(pick(row))

    def _runs(self) -> Iterator[tuple[str | None, Run]]:
        """Neighbouring rows of one frame, with the frame's identity where it has one."""
        spelling_of = self._spelling
        run: Run = []
        key: str | None = None
        spelling: Hashable = object()
        for item in self._table.rows():
            if (next_spelling := spelling_of(item[1])) != spelling:
                if run:
                    yield key, run
                spelling, key, run = next_spelling, self._key(*item), []
            run.append(item)
        if run:
            yield key, run

    def _key(self, line: int, row: Row) -> str | None:
        try:
            time, counter = self._cells.time(row), self._cells.counter(row)
            place = self._cells.truth(row) if self._table.frames_part_by_place else ""
        except InputError as error:
            raise InputError(f"line {line}, {error}") from None
        if time is None and counter is None:
            return None
        return f"{time} {counter} {place} {name_key(self._cells.device(row) or '')}"

    def _is_scattered(self) -> bool:
        """Whether some frame's rows lie apart. Costs 8 bytes a frame."""
        hashes = array("q")
        next_check = 1024
        for key, _ in self._runs():
            if key is not None:
                hashes.append(hash(key))
            if len(hashes) == next_check:
                if _has_repeats(hashes):
                    return True
                next_check *= 2
        return _has_repeats(hashes)

    def _regrouped_runs(self) -> Iterator[tuple[str | None, Run]]:
        """Each frame's rows together, in the order of first rows, sorted in a temporary file."""
        decode = msgspec.msgpack.Decoder(Run).decode
        try:
            with closing(sqlite3.connect("")) as spill:
                spill.execute("CREATE TABLE runs (key TEXT, line INTEGER, rows BLOB)")
                spill.executemany(
                    "INSERT INTO runs VALUES (?, ?, ?)",
                    ((key, run[0][0], msgspec.msgpack.encode(run)) for key, run in self._runs()),
                )
                ordered = spill.execute(
                    "SELECT min(line) OVER (PARTITION BY coalesce(key, line)) AS first, key, rows "
                    "FROM runs ORDER BY first, line"
                )
                for (_, key), parts in groupby(ordered, itemgetter(0, 1)):
                    yield key, [item for part in parts for item in decode(part[2])]
        except sqlite3.OperationalError as error:
            raise InputError(
                f"its rows cannot be sorted into frames ({error}); point TMPDIR at a folder with room"
            ) from None


def _has_repeats(hashes: "array[int]") -> bool:
    ordered = np.frombuffer(hashes, np.int64)
    ordered.sort()
    return bool((ordered[1:] == ordered[:-1]).any())
