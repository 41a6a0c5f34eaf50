"""Keeps the service's zones: answers and the clock in, verdicts and stored events out."""

import asyncio
import logging
import time
from collections import Counter, deque
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path

from radiofix_edge.answer import Answer
from radiofix_edge.errors import InputError
from radiofix_edge.frame import Frame
from radiofix_edge.model import Model
from radiofix_edge.zones.drawing import read_drawing
from radiofix_edge.zones.events import Event
from radiofix_edge.zones.rules import Rules
from radiofix_edge.zones.watch import Verdict, ZoneWatch
from radiofix_edge.zones.zones import Zones
from radiofix_gateway.settings import Settings
from radiofix_gateway.status import Counters
from radiofix_gateway.zones.store import ZoneStore

log = logging.getLogger(__name__)

RECENT_EVENTS = 50
_LOOK_INTERVAL = 2.0  # seconds between looks for silent devices and an edited file
_CLOCK_STEP = 5.0  # seconds; a Pi that learns the time has not listened meanwhile


class ZoneKeeper:
    def __init__(self, path: Path, settings: Settings, store: ZoneStore, counters: Counters) -> None:
        self._path, self._store, self._counters = path, store, counters
        self._has_broker = bool(settings.mqtt)
        self.on_events: Callable[[Sequence[Event]], None] = lambda events: None  # once they are stored
        self._rules = Rules.given(settings.zone_confidence, settings.zone_dwell, settings.zone_silence)
        self._stamp = self._file_stamp()
        self._drawing = read_drawing(path, _note)
        self._model: Model | None = None
        self._watch: ZoneWatch | None = None
        self.zones: Zones | None = None  # None until there is a model that they fit
        self.problem: str | None = None
        self.recent: deque[Event] = deque(maxlen=RECENT_EVENTS)

    @property
    def waiting(self) -> int:
        return len(self._store.events)

    def inside(self, device: str) -> tuple[str, ...]:
        state = self._watch and self._watch.state(device)
        return state.inside if state else ()

    def is_silent(self, device: str) -> bool:
        state = self._watch and self._watch.state(device)
        return bool(state and state.silent)

    def silent(self) -> list[str]:
        return [state.device for state in self._watch.states() if state.silent] if self._watch else []

    def occupancy(self) -> dict[str, int]:
        """How many devices are in each zone, silent ones included."""
        if not self._watch:
            return {}
        counts = Counter(zone for state in self._watch.states() for zone in state.inside)
        return {zone: counts[zone] for zone in self._watch.zones.names}

    def use_model(self, model: Model) -> None:
        """If the zones do not fit it they rest, with their state kept, and `problem` says why."""
        self._model = model
        try:
            self._use(Zones.on_site(self._drawing, model, _note))
        except InputError as error:
            self.zones = None
            self._report(error)

    def check(self) -> None:
        """At the start, a problem is a mistake in the settings."""
        if self.problem:
            raise InputError(self.problem)

    def observe(
        self, frames: list[Frame], answers: list[Answer], redelivered: Collection[int]
    ) -> list[Verdict]:
        """A verdict for each frame. Its events are stored on return."""
        if not (self._watch and self.zones):
            return [Verdict(self.inside(frame.device) if frame.device else ()) for frame in frames]
        verdicts = self._watch.observe(frames, answers, time.time(), redelivered)
        self._commit([event for each in verdicts for event in (each.heard_again, *each.events) if event])
        return verdicts

    async def run(self, is_listening: Callable[[], bool]) -> None:
        offset = time.time() - time.monotonic()
        while True:
            before, offset = offset, time.time() - time.monotonic()
            self._follow_file()
            if self._watch:
                if self.zones and is_listening() and abs(offset - before) < _CLOCK_STEP:
                    self._commit(self._watch.silences(time.time()))
                else:
                    self._watch.deafened()
            await asyncio.sleep(_LOOK_INTERVAL)

    def _use(self, zones: Zones) -> None:
        if self._watch:
            self._watch.use(zones)
        else:
            self._watch = ZoneWatch(zones, self._rules, self._store.states())
        self.zones, self.problem = zones, None

    def _commit(self, events: Sequence[Event]) -> None:
        assert self._watch
        changes = self._watch.take_changes()
        if not (changes or events):
            return
        self._store.save(changes, events if self._has_broker else ())
        self.recent += events
        self._counters.zone_events += len(events)
        self.on_events(events)

    def _follow_file(self) -> None:
        stamp = self._file_stamp()
        if stamp == self._stamp or self._model is None:
            return
        self._stamp = stamp
        try:
            drawing = read_drawing(self._path, _note)
            self._use(Zones.on_site(drawing, self._model, _note))
        except InputError as error:
            self._report(error)
            return
        self._drawing = drawing
        log.info("new zones: file=%s", self._path)

    def _file_stamp(self) -> tuple[int, int, int] | None:
        with suppress(OSError):
            status = self._path.stat()
            return status.st_ino, status.st_mtime_ns, status.st_size
        return None

    def _report(self, error: InputError) -> None:
        self.problem = str(error)
        log.error("zones not taken: cause=%s", error)


def _note(text: str) -> None:
    log.warning("zones: %s", text)
