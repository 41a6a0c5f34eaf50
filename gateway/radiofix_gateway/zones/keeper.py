"""Keeps the service's zones and presence: answers and the clock in, verdicts and stored events out."""

import asyncio
import logging
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence

from radiofix_edge.answer import Answer
from radiofix_edge.errors import InputError
from radiofix_edge.frame import Frame
from radiofix_edge.model import Model
from radiofix_edge.zones.drawing import Drawing
from radiofix_edge.zones.events import Event
from radiofix_edge.zones.rules import Rules
from radiofix_edge.zones.state import DeviceState
from radiofix_edge.zones.watch import Verdict, ZoneWatch
from radiofix_edge.zones.zones import Zones
from radiofix_gateway.settings import Settings
from radiofix_gateway.status import Counters
from radiofix_gateway.zones.file import ZonesFile, note
from radiofix_gateway.zones.store import ZoneStore

log = logging.getLogger(__name__)

RECENT_EVENTS = 50
_LOOK_INTERVAL = 2.0  # seconds between looks for silent devices and an edited file
_CLOCK_STEP = 5.0  # seconds; a Pi that learns the time has not listened meanwhile


class ZoneKeeper:
    """Without a zones file it keeps only presence."""

    def __init__(self, settings: Settings, store: ZoneStore, file: ZonesFile, counters: Counters) -> None:
        self.file, self._store, self._counters = file, store, counters
        self._has_broker = bool(settings.mqtt)
        # These are told before the events are stored, so a crash makes a repeat and not a loss.
        self.listeners: list[Callable[[Sequence[Event]], None]] = []
        self.on_events: Callable[[Sequence[Event]], None] = lambda events: None  # once they are stored
        rules = Rules.given(settings.zone_confidence, settings.zone_dwell, settings.zone_silence)
        self._watch = ZoneWatch(None, rules, store.states())
        self._model: Model | None = None
        self.drawing: Drawing | None = None  # the last that was taken, or that waits for a model
        self._in_degrees = file.kept_in_degrees
        self._file_problem: str | None = None
        self._fit_problem: str | None = None
        self._is_new = False  # the drawing has not been taken yet
        self.recent: deque[Event] = deque(maxlen=RECENT_EVENTS)
        if not file.is_yet_to_be_drawn:
            try:
                self.drawing = file.read()
                self._is_new = not file.is_kept(self.drawing)
            except InputError as error:
                self.drawing = file.kept()
                if self.drawing is None and not file.is_drawn:
                    raise
                self._file_problem = _reported(error)

    @property
    def has_file(self) -> bool:
        return self.drawing is not None or not self.file.is_drawn

    @property
    def zones(self) -> Zones | None:
        """None until there is a model that they fit."""
        return self._watch.zones

    @property
    def problem(self) -> str | None:
        return self._file_problem or self._fit_problem

    @property
    def waiting(self) -> int:
        return len(self._store.events)

    def states(self) -> list[DeviceState]:
        return self._watch.states()

    def inside(self, device: str) -> tuple[str, ...]:
        state = self._watch.state(device)
        return state.inside if state and self.has_file else ()

    def is_silent(self, device: str) -> bool:
        state = self._watch.state(device)
        return bool(state and state.silent)

    def silent(self) -> list[str]:
        return [state.device for state in self._watch.states() if state.silent]

    def unplaced(self) -> list[DeviceState]:
        return [state for state in self._watch.states() if state.unplaced]

    def occupancy(self) -> dict[str, int]:
        """How many devices are in each zone, silent ones included."""
        counts = Counter(zone for state in self._watch.states() for zone in state.inside)
        return {zone: counts[zone] for zone in self.zones.names} if self.zones else {}

    def use_model(self, model: Model) -> None:
        """If the zones do not fit it they send no events, their state is kept, and `problem` says why."""
        self._model = model
        if self._is_new and self.drawing and self._take(self.drawing):
            return
        if self._is_new and (kept := self.file.kept()):
            self.drawing, self._is_new = kept, False
        if self._is_new or self.drawing is None:
            return
        try:
            zones = Zones.on_site(self.drawing, model, note)
            if zones.areas and self._in_degrees not in (None, zones.in_degrees):
                units = "degrees" if self._in_degrees else "metres"
                raise InputError(
                    f"{self.file.path}: the zones are in {units}, and the new model is not; draw them again"
                )
            self._in_degrees, self._fit_problem = zones.in_degrees, None
            self._watch.use(zones)
        except InputError as error:
            self._watch.use(None)
            self._fit_problem = _reported(error)
        if self._file_problem:
            self.file.look_again()  # it may suit this model

    def check(self) -> None:
        """At the first start, a problem is a mistake in the settings. Later the service must come up."""
        if self.problem and not (self.file.is_drawn or self.file.kept()):
            raise InputError(self.problem)

    def save(self, drawing: Drawing, is_of_the_model: bool) -> None:
        """Write zones from the editor, and use them. Those that are not for this model wait for the next."""
        zones = Zones.on_site(drawing, self._model, note) if self._model and is_of_the_model else None
        self.file.write(drawing)
        self._use(drawing._replace(source=str(self.file.path)), zones)

    def observe(self, frames: Sequence[Frame], answers: list[Answer]) -> list[Verdict]:
        """A verdict for each frame. Its events are stored on return."""
        verdicts = self._watch.observe(frames, answers, time.time())
        events: list[Event] = []
        for verdict in verdicts:
            events += verdict.presence
            events += verdict.events
        self._commit(events)
        return verdicts

    def forget(self, device: str) -> None:
        self._watch.forget(device)
        self._commit([])
        self._store.forget(device)
        kept = [event for event in self.recent if event.device.casefold() != device.casefold()]
        self.recent = deque(kept, RECENT_EVENTS)

    async def run(self, is_listening: Callable[[], bool]) -> None:
        offset = time.time() - time.monotonic()
        while True:
            before, offset = offset, time.time() - time.monotonic()
            self._follow_file()
            if is_listening() and abs(offset - before) < _CLOCK_STEP:
                self._commit(self._watch.silences(time.time()))
            else:
                self._watch.deafened()
            await asyncio.sleep(_LOOK_INTERVAL)

    def _commit(self, events: Sequence[Event]) -> None:
        for listener in self.listeners if events else ():
            listener(events)
        if (changes := self._watch.take_changes()) or events:
            self._store.save(changes, events if self._has_broker else ())
        if events:
            self.recent += events
            self._counters.zone_events += len(events)
            self.on_events(events)

    def _follow_file(self) -> None:
        if not self.file.has_changed() or (self.drawing is None and not self.file.path.exists()):
            return
        try:
            drawing = self.file.read()
        except InputError as error:
            self._file_problem = _reported(error)
            return
        if self._model is None:
            self.drawing, self._is_new, self._file_problem = drawing, True, None
        elif self._take(drawing):
            log.info("new zones: file=%s", self.file.path)

    def _take(self, drawing: Drawing) -> bool:
        assert self._model
        try:
            self._use(drawing, Zones.on_site(drawing, self._model, note))
        except InputError as error:
            self._file_problem = _reported(error)
        return self._file_problem is None

    def _use(self, drawing: Drawing, zones: Zones | None) -> None:
        self._watch.use(zones)
        self.drawing, self._in_degrees, self._is_new = drawing, zones.in_degrees if zones else None, False
        self._file_problem = self._fit_problem = None
        self.file.keep(drawing, self._in_degrees)


def _reported(error: InputError) -> str:
    log.error("zones not taken: cause=%s", error)
    return str(error)
