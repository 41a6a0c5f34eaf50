"""Each device's zone state, and the events that the broker does not have yet. They are saved together."""

import logging
from collections.abc import Iterable, Mapping
from pathlib import Path

from radiofix_edge.limits import MAX_DEVICES
from radiofix_edge.zones.events import Event
from radiofix_edge.zones.state import DamagedStateError, DeviceState, decode_state, encode_state
from radiofix_gateway.delivery.database import StateDatabase
from radiofix_gateway.delivery.events import EVENTS, waiting
from radiofix_gateway.delivery.queue import DurableQueue
from radiofix_gateway.sources.mqtt.topics import is_of_device
from radiofix_gateway.status import Counters

log = logging.getLogger(__name__)

FORMAT_VERSION = 1  # of the tables; each device's state has a version of its own
MAX_WAITING = MAX_DEVICES  # events, so that all devices can fall silent at once; about 10 MB

_DEVICES = "CREATE TABLE IF NOT EXISTS devices (key TEXT PRIMARY KEY, state BLOB) WITHOUT ROWID;"


class ZoneStore:
    """While the disk refuses, changes stay in memory, and events still go out."""

    def __init__(self, path: Path, counters: Counters) -> None:
        self._database = StateDatabase(path, _DEVICES + EVENTS.definition, FORMAT_VERSION)
        self._counters = counters
        self.events = DurableQueue(self._database, EVENTS, self._dropped, max_entries=MAX_WAITING)
        self._unsaved: dict[str, DeviceState | None] = {}

    def states(self) -> list[DeviceState]:
        """In the order in which they should make room: those that were heard only once come first."""
        states = []
        for (stored,) in self._database.rows("SELECT state FROM devices"):
            try:
                states.append(decode_state(stored))
            except DamagedStateError as error:
                log.error("a device starts afresh: file=%s cause=%s", self._database.path, error)
        return sorted(states, key=lambda state: (state.interval is not None, state.time or 0))

    def forget(self, device: str) -> None:
        """Also its events that still wait."""
        for number, event in self.events.after(0, len(self.events)):
            if is_of_device(event.message.topic, device) and not event.sent:
                self.events.remove(number)
        self.save({device.casefold(): None}, ())
        self._database.scrub()

    def save(self, states: Mapping[str, DeviceState | None], events: Iterable[Event]) -> None:
        """`states` has None for a device that is forgotten."""
        self._unsaved |= states
        self.events.add(map(waiting, events))
        kept = ((key, encode_state(state)) for key, state in self._unsaved.items() if state)
        gone = ((key,) for key, state in self._unsaved.items() if not state)
        if self.events.save(
            ("REPLACE INTO devices VALUES (?, ?)", kept), ("DELETE FROM devices WHERE key = ?", gone)
        ):
            self._unsaved.clear()

    def close(self) -> None:
        self.save({}, ())
        self._database.close()

    def _dropped(self, count: int) -> None:
        self._counters.answers_dropped += count
        log.error("too many zone events wait for the broker, oldest dropped: count=%d", count)
