"""Live frames on their way into the survey database, which may be slow, locked, full or away.

A broker stops sending while too much is unacknowledged. So frames that the database does not take at once
go to a backlog in the state folder, where they are safe to acknowledge, and positions never wait for it.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import msgspec

from radiofix_edge.frame import Frame
from radiofix_gateway.alarm import Alarm
from radiofix_gateway.background import Result, in_background
from radiofix_gateway.delivery.database import StateDatabase
from radiofix_gateway.delivery.outbox import ANSWERS
from radiofix_gateway.delivery.queue import DurableQueue, Table
from radiofix_gateway.status import Counters
from radiofix_gateway.survey.errors import SurveyError, SurveyUnavailableError
from radiofix_gateway.survey.files import is_placed
from radiofix_gateway.survey.marks import Mark, marked
from radiofix_gateway.survey.store import SurveyStore
from radiofix_gateway.survey.traffic import Sampler

log = logging.getLogger(__name__)

_BATCH = 500  # frames to a transaction
_SLOW = 0.5  # seconds that an acknowledgement waits for the database
_RETRY = 1.0  # seconds between attempts, and the wait for another writer in each
_STOP_PATIENCE = 2.0  # seconds
_SUBMIT_PATIENCE = 10.0  # seconds

Arrival = tuple[Frame, float]  # a frame as it was decoded, and when it came by the wall clock

_decode = msgspec.msgpack.Decoder(Arrival).decode
_BACKLOG: Table[Arrival] = Table(
    ANSWERS.name,  # the file has the spool's table, and uses one of its columns
    ANSWERS.columns,
    lambda _topic, payload, _retain: _decode(payload),
    lambda arrival: ("", msgspec.msgpack.encode(arrival), False),
)


class Collector:
    """Use it from the event loop only, and keep `run` running."""

    def __init__(self, location: str, backlog_file: Path, max_bytes: float, counters: Counters) -> None:
        """A mistake in `location` raises at once. A fault that may pass does not."""
        self._location, self._counters = location, counters
        self._backlog = StateDatabase(backlog_file, _BACKLOG.definition)
        self.queue = DurableQueue(self._backlog, _BACKLOG, self._count_lost, max_bytes=max_bytes)
        self._marks: list[Mark] = []
        self._is_behind = bool(self.queue)
        self._wake, self._turn = asyncio.Event(), asyncio.Lock()
        self._slow_alarm = Alarm(self._fall_behind)
        self._store: SurveyStore | None = None
        self.sampler, self._sampled = Sampler(), asyncio.Event()
        self.problem: str | None = None
        self.on_progress: Callable[[], None] = lambda: None
        try:
            self._marks = self._opened().marks.recent()
        except SurveyUnavailableError as error:
            self._report(error)

    @property
    def is_stuck(self) -> bool:
        """Whether neither the database nor the backlog takes frames."""
        return self._is_behind and self.queue.is_refused

    def marked(self, frame: Frame, arrived: float) -> Frame:
        """With the place of its mark, if that has been read already."""
        return marked(frame, arrived, self._marks) if self._marks else frame

    def add(self, arrivals: list[Arrival]) -> None:
        self.sampler.add(arrivals)
        if self.sampler.wait:
            self._sampled.set()
        wanted = [each for each in arrivals if each[0].device or is_placed(each[0])]
        if wanted := _placed(wanted, self._marks) if self._is_behind else wanted:
            self.queue.add(wanted)
            self._wake.set()
            if self._is_behind and not self.queue.is_refused:
                self.queue.save()

    async def submit(self, arrivals: list[Arrival]) -> None:
        """Store now or raise `SurveyError`, for a sender that keeps its frames until it hears."""
        async with self._in_turn():
            await self._write(_placed(arrivals, await self._read_marks()))

    async def call(self, work: Callable[[SurveyStore], Result]) -> Result:
        """Anything else, away from the loop. It raises `SurveyError`."""
        async with self._in_turn():
            result = await in_background(lambda: work(self._opened()))
            self._marks = await self._read_marks()
        return result

    async def read(self, work: Callable[[SurveyStore], Result]) -> Result:
        """Like `call`, but it may take long, and holds up no frame."""
        store = self._store or await self.call(lambda store: store)
        return await in_background(lambda: work(store))

    @asynccontextmanager
    async def _in_turn(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(_SUBMIT_PATIENCE), self._turn:
                yield
        except TimeoutError:
            raise SurveyUnavailableError("the database does not answer") from None

    async def run(self) -> None:
        while True:
            if not (self.queue or self.problem):
                self._wake.clear()
                await self._wake.wait()
            self._slow_alarm.set(time.monotonic() + _SLOW)
            try:
                await self._advance()
            except SurveyError as error:
                self._report(error)
                self._fall_behind()
                await asyncio.sleep(_RETRY)
            finally:
                self._slow_alarm.set(None)
            self.on_progress()

    def forget(self, device: str) -> None:
        """Its frames that still wait for the database."""
        for number, (frame, _) in self.queue.after(0, len(self.queue)):
            if frame.device and frame.device.casefold() == device.casefold():
                self.queue.remove(number)
        self.queue.save_changes()

    async def sample(self) -> None:
        """Keep this running too."""
        while True:
            await self._sampled.wait()
            await asyncio.sleep(self.sampler.wait or 0)
            await self._write_sample()

    async def _write_sample(self) -> None:
        """A sample can spare what the database does not take."""
        self._sampled.clear()
        with suppress(SurveyError):
            async with self._turn:
                if frames := self.sampler.take():
                    await in_background(lambda: self._opened().traffic.add(frames))

    async def finish(self) -> None:
        """After `run`: give the database a moment for what is in hand."""
        with suppress(TimeoutError, SurveyError):
            async with asyncio.timeout(_STOP_PATIENCE):
                while self.queue:
                    await self._advance()
                await self._write_sample()
        self.save()

    def save(self) -> None:
        """Move what is in memory to the backlog. Frames without a place stay off the disk."""
        for number, arrival in list(self.queue.unsaved.items()):
            if placed := _placed([arrival], self._marks):
                self.queue.replace(number, placed[0])
            else:
                self.queue.remove(number)
        self.queue.save()

    def close(self) -> None:
        self.save()
        if self.queue.unsaved:
            log.error("no room for these survey frames at the stop: count=%d", len(self.queue.unsaved))
        self._backlog.close()
        if self._store:
            self._store.close()

    async def _advance(self) -> None:
        """One transaction."""
        async with self._turn:
            newest = self.queue.last  # a later frame may fall under a later mark
            self._marks = await self._read_marks()
            due = {number: each for number, each in self.queue.after(0, _BATCH) if number <= newest}
            await self._write(_placed(due.values(), self._marks))
            for number in due:
                self.queue.remove(number)
            self.queue.save_changes()
        if not self.queue.saved:
            self._is_behind = False
        if self.problem:
            log.info("the survey database works again")
            self.problem = None

    async def _read_marks(self) -> list[Mark]:
        return await in_background(lambda: self._opened().marks.recent())

    async def _write(self, arrivals: list[Arrival]) -> None:
        """A frame that trips a fault must cost neither its batch nor, from the backlog, every restart."""
        try:
            added = await in_background(lambda: self._opened().add(arrivals)) if arrivals else 0
            self._counters.stored += added
        except SurveyError:
            raise
        except Exception:
            if len(arrivals) > 1:
                for arrival in arrivals:
                    await self._write([arrival])
                return
            self._counters.failed += 1
            log.exception("a fault in radiofix, please report it: device=%s", arrivals[0][0].device)

    def _opened(self) -> SurveyStore:
        if self._store is None:
            self._store = SurveyStore(self._location, create=True, patience=_RETRY)
            log.info("collecting: database=%s", self._store.name)
        return self._store

    def _fall_behind(self) -> None:
        self._is_behind = True
        self.save()
        self.on_progress()

    def _report(self, error: SurveyError) -> None:
        if str(error) != self.problem:
            log.error("cannot store survey frames, trying again: cause=%s", error)
        self.problem = str(error)

    def _count_lost(self, count: int) -> None:
        self._counters.survey_dropped += count
        log.error("no room for survey frames, oldest dropped: count=%d", count)


def _placed(arrivals: Iterable[Arrival], marks: list[Mark]) -> list[Arrival]:
    labelled = ((marked(frame, arrived, marks), arrived) for frame, arrived in arrivals)
    return [arrival for arrival in labelled if is_placed(arrival[0])]
