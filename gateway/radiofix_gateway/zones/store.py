"""Each device's zone state, and the events that the broker does not have yet. They are saved together."""

import logging
import sqlite3
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from radiofix_edge.errors import InputError, RadiofixError
from radiofix_edge.locator.devices import MAX_DEVICES
from radiofix_edge.zones.state import DeviceState, decode_state, encode_state
from radiofix_gateway.delivery.database import open_database
from radiofix_gateway.sources.mqtt.topics import Message

log = logging.getLogger(__name__)

FORMAT_VERSION = 1  # of the tables; each device's state has a version of its own
MAX_WAITING = MAX_DEVICES  # events, so that all devices can fall silent at once; about 10 MB
MAX_IN_FLIGHT = 10  # half of Mosquitto's max_inflight_messages, past which it refuses QoS 2

_TABLES = """
    CREATE TABLE IF NOT EXISTS devices (key TEXT PRIMARY KEY, state BLOB) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS events (id INTEGER PRIMARY KEY, topic TEXT, payload BLOB, received INTEGER);
"""


@dataclass(slots=True, eq=False)
class Waiting:
    number: int
    topic: str
    payload: bytes
    received: bool = False  # the broker holds it, and passes it on once it is released


class ZoneStore:
    """Changes gather until `save`. While the disk refuses they stay in memory, and events still go out."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._db = open_database(path, _TABLES, FORMAT_VERSION)
        self.waiting = deque(Waiting(*row) for row in self._db.execute("SELECT * FROM events ORDER BY id"))
        self._last = self._last_saved = self.waiting[-1].number if self.waiting else 0
        self._states: dict[str, DeviceState | None] = {}
        self._events: dict[int, Waiting | None] = {}

    def states(self) -> list[DeviceState]:
        try:
            return [decode_state(state) for (state,) in self._db.execute("SELECT state FROM devices")]
        except (InputError, sqlite3.DatabaseError) as error:
            raise RadiofixError(f"{self._path}: {error}") from error

    def change(self, states: Mapping[str, DeviceState | None]) -> None:
        self._states |= states

    def add(self, messages: Iterable[Message]) -> int:
        """Returns how many of the oldest were dropped to make room."""
        for message in messages:
            self._last += 1
            self._events[self._last] = event = Waiting(self._last, message.topic, message.payload)
            self.waiting.append(event)
        excess = max(len(self.waiting) - MAX_WAITING, 0)
        for _ in range(excess):
            self.remove(self.waiting[MAX_IN_FLIGHT])  # those before it may be half delivered
        return excess

    def mark_received(self, event: Waiting) -> None:
        event.received = True
        self._events[event.number] = event

    def remove(self, event: Waiting) -> None:
        self.waiting.remove(event)
        if event.number <= self._last_saved:
            self._events[event.number] = None
        else:
            del self._events[event.number]

    def save(self) -> None:
        if not (self._states or self._events):
            return
        try:
            with self._db as db:
                for key, state in self._states.items():
                    if state:
                        db.execute("REPLACE INTO devices VALUES (?, ?)", (key, encode_state(state)))
                    else:
                        db.execute("DELETE FROM devices WHERE key = ?", (key,))
                for number, event in self._events.items():
                    if event:
                        row = number, event.topic, event.payload, event.received
                        db.execute("REPLACE INTO events VALUES (?, ?, ?, ?)", row)
                    else:
                        db.execute("DELETE FROM events WHERE id = ?", (number,))
        except sqlite3.OperationalError as error:
            log.error("cannot save the zone state; free some disk space: file=%s cause=%s", self._path, error)
            return
        self._last_saved = self._last
        self._states.clear()
        self._events.clear()

    def close(self) -> None:
        self.save()
        self._db.close()
