"""The history's file. Other processes may read it while the service writes."""

import shutil
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from radiofix_edge.answer import Position
from radiofix_edge.errors import refuse_newer
from radiofix_edge.frame import Frame
from radiofix_edge.names import canonical_name
from radiofix_edge.times import format_time, parse_time
from radiofix_edge.zones.events import Event, PresenceEvent, ZoneEvent
from radiofix_gateway.delivery.database import salvage

FILE_NAME = "history.sqlite"
FORMAT_VERSION = 1
DAY = 86_400

# A position is stored as a JSON array of these. Later releases may only add to the end.
_FIELDS = (
    *("counter", "device", "name", "latitude", "longitude", "x", "y", "z", "floor", "floor_probability"),
    *("radius68", "radius95", "outside", "likeliest_zone", "receivers", "model", "late"),
)
# `day` is that of arrival, so that old rows lie together, and so do one device's within it.
_TABLES = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    PRAGMA journal_size_limit = 8000000;
    CREATE TABLE IF NOT EXISTS positions (
        day INTEGER, device TEXT, time REAL, counter INTEGER, fields TEXT,
        PRIMARY KEY (day, device, time, counter)
    ) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS latest (
        device TEXT PRIMARY KEY, day INTEGER, time REAL, fields TEXT
    ) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS events (id INTEGER PRIMARY KEY, day INTEGER, device TEXT, body TEXT);
    CREATE INDEX IF NOT EXISTS events_by_device ON events (device);
    CREATE INDEX IF NOT EXISTS events_by_day ON events (day);
"""
# A whole batch is one statement, which leaves Python's lock free for the frames.
_EACH = "json_extract(value, '$[0]'), json_extract(value, '$[1]')"
_ADD = f"""INSERT OR IGNORE INTO positions
    SELECT ?, {_EACH}, ifnull(json_extract(value, '$[3]'), -1), json_extract(value, '$[2]')
    FROM json_each(?)"""
_ADD_LATEST = f"""REPLACE INTO latest (day, device, time, fields)
    SELECT ?, {_EACH}, json_extract(value, '$[2]') FROM json_each(?)"""
_ADD_EVENTS = f"INSERT INTO events (day, device, body) SELECT ?, {_EACH} FROM json_each(?)"
_DROP_LATEST = "DELETE FROM latest WHERE device IN (SELECT value FROM json_each(?))"
_DROP_OLDEST = """DELETE FROM positions WHERE (day, device, time, counter) IN
    (SELECT day, device, time, counter FROM positions WHERE day < ? LIMIT ?)"""
_KEPT_EVENTS = 200_000
_DROPPED_AT_ONCE = 20_000  # rows
_LEFT_FREE = 100e6  # bytes of the disk, for the spool and the system

Row = tuple[str, float, tuple[Any, ...], int]  # the device's key, the time, the fields and `number_of`
fields_of = attrgetter(*_FIELDS)


class Batch(NamedTuple):
    """Each is JSON."""

    positions: str  # of rows
    latest: str
    events: str  # of pairs of a device's key and an event
    evicted: str  # of the keys of devices that have made room for others

    @classmethod
    def of(
        cls,
        positions: Sequence[Row],
        latest: Sequence[Row],
        events: Sequence[Event],
        evicted: Sequence[str] = (),
    ) -> "Batch":
        keyed = [(key_of(event.device), event) for event in events]
        return cls(*(msgspec.json.encode(each).decode() for each in (positions, latest, keyed, evicted)))


def key_of(device: str) -> str:
    return device.casefold().replace("\0", "\ufffd")  # SQLite's JSON ends a text at NUL


def number_of(frame: Frame) -> int:
    """Tells a repeat from another frame of the same time: the counter, or else a negative checksum."""
    return -1 - zlib.crc32(msgspec.msgpack.encode(frame.readings)) if frame.counter is None else frame.counter


class HistoryStore:
    """One thread at a time may use it."""

    def __init__(self, path: Path, writable: bool = False) -> None:
        self._path = path
        if writable:
            path.touch(0o600)
        self._db = sqlite3.connect(f"{path.resolve().as_uri()}?mode=rw", uri=True, check_same_thread=False)
        try:
            self._db.executescript("PRAGMA cache_size = -1000; PRAGMA secure_delete = FAST;")
            refuse_newer(f"{path}: history", found := self._number("PRAGMA user_version"), FORMAT_VERSION)
            if writable:
                self._db.executescript(_TABLES + f"PRAGMA user_version = {FORMAT_VERSION};" * (not found))
        except BaseException:
            self._db.close()
            raise

    def add(self, day: int, batch: Batch) -> None:
        with self._db:
            self._db.execute(_ADD, (day, batch.positions))
            self._db.execute(_ADD_LATEST, (day, batch.latest))
            self._db.execute(_ADD_EVENTS, (day, batch.events))
            self._db.execute(_DROP_LATEST, (batch.evicted,))

    def salvage(self, damaged: Path) -> None:
        salvage(damaged, self._db)

    def trim(self, first_day: int, max_bytes: float) -> bool:
        """Drops some of what is older, or of the oldest if room is short. False if more may have to go."""
        page = self._number("PRAGMA page_size")
        spare, size = (page * self._number(f"PRAGMA {each}_count") for each in ("freelist", "page"))
        is_full = size - spare > max_bytes or shutil.disk_usage(self._path).free + spare < _LEFT_FREE
        with self._db:
            dropped = self._db.execute(_DROP_OLDEST, (1 << 60 if is_full else first_day, _DROPPED_AT_ONCE))
            self._db.execute("DELETE FROM latest WHERE day < ?", (first_day,))
            self._db.execute("DELETE FROM events WHERE day < ?", (first_day,))
            self._db.execute(
                "DELETE FROM events WHERE id <= (SELECT max(id) FROM events) - ?", (_KEPT_EVENTS,)
            )
        return dropped.rowcount < _DROPPED_AT_ONCE

    def positions(
        self, device: str | None, since: float, before: float, most: int = -1
    ) -> Iterator[Position]:
        """In time order, late ones included. A repeat that arrived on another day counts once."""
        days = ", ".join(map(str, self._days()))
        chosen = "" if device is None else "AND device IN (SELECT value FROM json_each(:keys))"
        keys = [] if device is None else [key_of(each) for each in self.ids_of(device)]
        rows = self._db.execute(
            f"""SELECT time, min(fields) FROM positions
            WHERE day IN ({days}) {chosen} AND time >= :since AND time < :before
            GROUP BY time, device, counter ORDER BY time, device, counter LIMIT :most""",
            {"keys": msgspec.json.encode(keys).decode(), "since": since, "before": before, "most": most},
        )
        return (_position(*row) for row in rows)

    def ids_of(self, device: str) -> list[str]:
        """Of the devices that have this name, unless it is an id. What is neither is taken for an id."""
        given, name = canonical_name(device), device.strip().casefold()
        if self._db.execute("SELECT 1 FROM latest WHERE device = ?", (key_of(given),)).fetchone():
            return [given]
        rows = self._db.execute(
            "SELECT json_extract(fields, '$[1]'), json_extract(fields, '$[2]') FROM latest"
        )
        return [each for each, its_name in rows if its_name and its_name.casefold() == name] or [given]

    def latest(self) -> list[tuple[float, Position]]:
        """Each device's, with its time, the oldest first."""
        rows = self._db.execute("SELECT time, fields FROM latest ORDER BY time")
        return [(time, _position(time, fields)) for time, fields in rows]

    def events(self, count: int) -> list[Event]:
        """The newest, the oldest of them first."""
        rows = self._db.execute("SELECT body FROM events ORDER BY id DESC LIMIT ?", (count,))
        return [_event(body) for (body,) in rows][::-1]

    def events_of(self, device: str, since: float, before: float) -> Iterator[Event]:
        """In the order in which they were noticed."""
        for (body,) in self._db.execute(
            "SELECT body FROM events WHERE device = ? ORDER BY id", (key_of(device),)
        ):
            if (event := _event(body)).time and since <= parse_time(event.time) < before:
                yield event

    def forget(self, device: str) -> int:
        """Gives the number of its positions. No trace of them stays in the file."""
        days, key = ", ".join(map(str, self._days())), (key_of(device),)
        self._db.execute("PRAGMA secure_delete = ON")
        with self._db:
            count = self._db.execute(
                f"DELETE FROM positions WHERE day IN ({days}) AND device = ?", key
            ).rowcount
            for table in ("latest", "events"):
                self._db.execute(f"DELETE FROM {table} WHERE device = ?", key)
        self._db.executescript("PRAGMA secure_delete = FAST; PRAGMA wal_checkpoint(TRUNCATE);")
        return count

    def close(self) -> None:
        self._db.close()

    def _days(self) -> Iterator[int]:
        day = -1
        while (
            day := self._db.execute("SELECT min(day) FROM positions WHERE day > ?", (day,)).fetchone()[0]
        ) is not None:
            yield day

    def _number(self, query: str) -> int:
        return int(self._db.execute(query).fetchone()[0])


def _position(time: float, fields: str) -> Position:
    return Position(time=format_time(time), **dict(zip(_FIELDS, msgspec.json.decode(fields), strict=False)))


def _event(body: str) -> Event:
    fields = msgspec.json.decode(body)
    return msgspec.convert(fields, ZoneEvent) if "zone" in fields else msgspec.convert(fields, PresenceEvent)
