"""A frame's whole way through the service."""

import logging
import time
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING

from msgspec.structs import replace

from radiofix_edge.answer import Answer, Position
from radiofix_edge.frame import Frame
from radiofix_edge.locator import Locator
from radiofix_edge.locator.centroid import is_placeable, locate_by_centroid, site_around
from radiofix_edge.locator.health import ReceiverHealth
from radiofix_edge.model import Model
from radiofix_edge.names import name_key
from radiofix_edge.site import Site
from radiofix_edge.timeline import Timeline, Timing
from radiofix_gateway.delivery.outbox import Outbox
from radiofix_gateway.layout.store import LayoutStore
from radiofix_gateway.outlets.record import Forgetter, Outlet, Record
from radiofix_gateway.service.live_error import LiveScore
from radiofix_gateway.settings import Settings
from radiofix_gateway.status import Counters
from radiofix_gateway.zones.keeper import ZoneKeeper

if TYPE_CHECKING:
    from radiofix_gateway.survey.collector import Arrival, Collector

log = logging.getLogger(__name__)

MAX_BATCH = 256  # frames to one call of the locator, which bounds its memory

_Timed = tuple[Frame, Timing, bool]  # the last says that it may have been answered before


class Pipeline:
    """Use it from the event loop only."""

    def __init__(
        self,
        settings: Settings,
        counters: Counters,
        zones: ZoneKeeper,
        collector: "Collector | None",
        outbox: Outbox,
        layout: LayoutStore,
    ) -> None:
        self._settings, self._counters, self._outbox = settings, counters, outbox
        self.zones, self.collector, self.layout = zones, collector, layout
        self.outlets: list[Outlet] = []  # in any order
        self.forgetters: list[Forgetter] = []  # of the outlets that keep something
        self.hearers: list[Callable[[list[Arrival]], None]] = []  # of every frame, answered or not
        self.timeline = Timeline()
        self.locator: Locator | None = None  # None without a model
        self.site: Site | None = None  # the model's, or else that of the first frame with coordinates
        self.score = LiveScore(None)
        self._configured_names = {name_key(device): name for device, name in settings.names.items()}
        self._names = self._configured_names | layout.layout.names
        for state in zones.states():
            self.timeline.restore(state.device, state.name, state.time, state.counter)

    def take(self, arrivals: list["Arrival"], redelivered: Collection[int]) -> None:
        """Answer and collect whole frames. `redelivered` has the indices of those that may be repeats."""
        # A service that only collects says nothing of the frames that it cannot place.
        is_quiet = self.locator is None and self.collector is not None
        due = [
            self._timed(frame, arrived, number in redelivered)
            for number, (frame, arrived) in enumerate(arrivals)
            if not is_quiet or is_placeable(frame)
        ]
        self._counters.frames += len(arrivals) - len(due)
        for start in range(0, len(due), MAX_BATCH):
            self._answer_safely(due[start : start + MAX_BATCH])
        if self.collector:
            self.collector.add(arrivals)
        for hear in self.hearers:
            hear(arrivals)

    def ask(self, frame: Frame) -> Answer:
        """For a phone that waits for its answer. Only one that names itself is told to the outlets."""
        timed = [self._timed(frame, now := time.time(), False)]
        for hear in self.hearers:
            hear([(frame, now)])
        return (self._answer(timed) if frame.device else self._locate(timed))[0]

    def _answer(self, timed: list[_Timed]) -> list[Answer]:
        """Locate the frames, judge them by the zones, and tell every outlet."""
        frames, timings, repeats = zip(*timed, strict=True)
        answers = self._locate(timed)
        verdicts = self.zones.observe(frames, answers)
        records = list(map(Record, frames, answers, verdicts, repeats))
        self._outbox.send([message for outlet in self.outlets for message in outlet(records)])
        for device in [timing.forgotten for timing in timings if timing.forgotten]:
            self._clear(device)
        return answers

    def forget(self, device: str) -> None:
        """All that is kept of it, here and with the broker."""
        for spelling in {device, self.timeline.forget(device) or device}:
            self._clear(spelling)
        if self.locator:
            self.locator.forget(device)
        self.zones.forget(device)
        self.score.forget(device)
        self.rename(device, None)

    def rename(self, device: str, name: str | None) -> None:
        """With None it goes by the config's name again, or the server's."""
        self.layout.set_name(device, name)
        self._names = self._configured_names | self.layout.layout.names
        self.timeline.rename(device, self.own_name(device))

    @property
    def _wants_beliefs(self) -> bool:
        return self.zones.has_file or bool(self._settings.http)

    def own_name(self, device: str) -> str | None:
        """The user's, which overrules the server's."""
        return self._names.get(name_key(device))

    def receiver_health(self) -> ReceiverHealth:
        return self.locator.receiver_health() if self.locator else ReceiverHealth()

    def use_model(self, model: Model) -> None:
        """Every model comes through here. It answers from the next batch on."""
        settings = self._settings
        self.locator = Locator(
            model, tracking=settings.tracking, speed=settings.speed, aliases=settings.aliases
        )
        self.site, validation = model.manifest.site, model.manifest.validation
        self.score = LiveScore(validation.errors if validation else None)
        self.zones.use_model(model)

    def _timed(self, frame: Frame, arrived: float, redelivered: bool) -> _Timed:
        if self._names and frame.device and (name := self.own_name(frame.device)):
            frame = replace(frame, name=name)
        if self.collector:
            frame = self.collector.marked(frame, arrived)
        timing = self.timeline.judge(frame, arrived, redelivered)
        if timing.missed and not redelivered:
            self._counters.missed_frames += timing.missed
            log.info("gap in the counter: device=%s missed=%d", frame.device, timing.missed)
        self._counters.late_frames += timing.order == "late"
        return frame, timing, redelivered

    def _locate(self, timed: list[_Timed]) -> list[Answer]:
        frames, timings, _ = zip(*timed, strict=True)
        if self.locator:
            answers = self.locator.locate(frames, beliefs=self._wants_beliefs, timings=timings)
        else:
            self.site = self.site or next((site_around(each) for each in frames if is_placeable(each)), None)
            site = self.site if self._wants_beliefs else None
            answers = [locate_by_centroid(frame, site, timing) for frame, timing, _ in timed]
        self.score.add(frames, answers)
        positions = sum(isinstance(answer.message, Position) for answer in answers)
        self._counters.frames += len(frames)
        self._counters.positions += positions
        self._counters.no_fixes += len(frames) - positions
        return answers

    def _clear(self, device: str) -> None:
        self._outbox.send([message for forgetter in self.forgetters for message in forgetter(device)])

    def _answer_safely(self, timed: list[_Timed]) -> None:
        """A frame that trips a fault must cost neither its batch nor, sent again, every restart."""
        try:
            self._answer(timed)
        except OSError:
            raise  # not the frame's doing
        except Exception as error:
            if len(timed) > 1:
                for each in timed:
                    self._answer_safely([each])
                return
            self._counters.failed += 1
            log.exception(
                "a fault in radiofix, please report it: device=%s cause=%r", timed[0][0].device, error
            )
