"""A frame's whole way through the service."""

import logging
from collections.abc import Collection
from typing import TYPE_CHECKING

from radiofix_edge.answer import Answer, Position
from radiofix_edge.frame import Frame
from radiofix_edge.intake import dated
from radiofix_edge.locator import Locator
from radiofix_edge.locator.centroid import is_placeable, locate_by_centroid, site_around
from radiofix_edge.model import Model
from radiofix_edge.site import Site
from radiofix_gateway.delivery.outbox import Outbox
from radiofix_gateway.outlets.record import Outlet, Record
from radiofix_gateway.settings import Settings
from radiofix_gateway.status import Counters
from radiofix_gateway.zones.keeper import ZoneKeeper

if TYPE_CHECKING:
    from radiofix_gateway.survey.collector import Arrival, Collector

log = logging.getLogger(__name__)

MAX_BATCH = 256  # frames to one call of the locator, which bounds its memory


class Pipeline:
    """Use it from the event loop only."""

    def __init__(
        self,
        settings: Settings,
        counters: Counters,
        zones: ZoneKeeper | None,
        collector: "Collector | None",
        outbox: Outbox,
    ) -> None:
        self._settings, self._counters, self._outbox = settings, counters, outbox
        self.zones, self.collector = zones, collector
        self.outlets: list[Outlet] = []  # in any order
        self.locator: Locator | None = None  # None without a model
        self.site: Site | None = None  # the model's, or else that of the first frame with coordinates
        self._wants_beliefs = bool(zones or settings.http)

    def take(self, arrivals: list["Arrival"], redelivered: Collection[int]) -> None:
        """Answer and collect whole frames. `redelivered` has the indices of those that may be repeats."""
        # A service that only collects says nothing of the frames that it cannot place.
        is_quiet = self.locator is None and self.collector is not None
        due = [number for number, (frame, _) in enumerate(arrivals) if not is_quiet or is_placeable(frame)]
        self._counters.frames += len(arrivals) - len(due)
        for start in range(0, len(due), MAX_BATCH):
            batch = due[start : start + MAX_BATCH]
            repeats = [index for index, number in enumerate(batch) if number in redelivered]
            self._answer_safely([dated(*arrivals[number]) for number in batch], {*repeats})
        if self.collector:
            self.collector.add(arrivals)

    def answer(self, frames: list[Frame], redelivered: Collection[int] = ()) -> list[Answer]:
        """Locate dated frames, judge them by the zones, and tell every outlet."""
        answers = self.locate(frames)
        verdicts = self.zones.observe(frames, answers, redelivered) if self.zones else [None] * len(frames)
        repeats = [index in redelivered for index in range(len(frames))]
        records = list(map(Record, frames, answers, verdicts, repeats))
        self._outbox.send([message for outlet in self.outlets for message in outlet(records)])
        return answers

    def locate(self, frames: list[Frame]) -> list[Answer]:
        """Locate and count, but tell nobody."""
        if self.locator:
            answers = self.locator.locate(frames, beliefs=self._wants_beliefs)
        else:
            self.site = self.site or next(
                (site_around(frame) for frame in frames if is_placeable(frame)), None
            )
            answers = [
                locate_by_centroid(frame, self.site if self._wants_beliefs else None) for frame in frames
            ]
        positions = sum(isinstance(answer.message, Position) for answer in answers)
        self._counters.frames += len(frames)
        self._counters.positions += positions
        self._counters.no_fixes += len(frames) - positions
        return answers

    def use_model(self, model: Model) -> None:
        """Every model comes through here. It answers from the next batch on."""
        settings = self._settings
        self.locator = Locator(
            model, tracking=settings.tracking, speed=settings.speed, aliases=settings.aliases
        )
        self.site = model.manifest.site
        if self.zones:
            self.zones.use_model(model)

    def _answer_safely(self, frames: list[Frame], redelivered: Collection[int]) -> None:
        """A frame that trips a fault must cost neither its batch nor, sent again, every restart."""
        try:
            self.answer(frames, redelivered)
        except OSError:
            raise  # not the frame's doing
        except Exception as error:
            if len(frames) > 1:
                for index, frame in enumerate(frames):
                    self._answer_safely([frame], (0,) if index in redelivered else ())
                return
            self._counters.failed += 1
            log.exception(
                "a fault in radiofix, please report it: device=%s cause=%r", frames[0].device, error
            )
