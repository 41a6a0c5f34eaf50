"""Frames from captured messages, serial logs and recordings, as the service would make them."""

from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import BinaryIO

from msgspec.structs import replace

from radiofix_edge.errors import InputError
from radiofix_edge.files.options import ReadOptions
from radiofix_edge.files.pieces import Piece
from radiofix_edge.files.recording import MqttEvent, read_recording
from radiofix_edge.frame import Frame
from radiofix_edge.intake import Intake
from radiofix_edge.intake.merge import DEFAULT_WINDOW, Merged
from radiofix_edge.mdot.stream import IDLE_SECONDS, Decoded, SerialDecoder
from radiofix_edge.messages.uplink import Uplink

# A file has no arrival times and gateways' clocks differ, so its messages are given an even pace.
MERGED_WITHIN = 4000  # messages
_PACE = DEFAULT_WINDOW / MERGED_WITHIN
_READ_SIZE = 1 << 16

Arrival = tuple[float | None, Uplink]


class Capture:
    """Reads one file. `source` names a gateway or a dot that does not name itself."""

    def __init__(self, source: str, options: ReadOptions, note: Callable[[str], None]) -> None:
        self._source = source
        self._options = options
        self._note = note
        self._rejected = 0
        self._first_rejection = ""
        self._first_fault = ""  # the first rejection that is not to be expected in live traffic

    def messages(self, pieces: Iterable[Piece]) -> Iterator[Frame]:
        intake = self._intake()

        def arrivals() -> Iterator[Arrival]:
            for line, topic, payload in pieces:
                decoded = intake.decode(self._source, topic or self._options.topic, payload)
                yield from self._sorted_out(decoded, None, f"line {line}", expected=topic is not None)

        return self._frames(arrivals(), intake)

    def serial_log(self, stream: BinaryIO) -> Iterator[Frame]:
        def arrivals() -> Iterator[Arrival]:
            decoder, line = SerialDecoder(self._source, boxes=self._options.boxes), 0
            for line, data in enumerate(iter(partial(stream.readline, _READ_SIZE), b""), 1):
                yield from self._sorted_out(decoder.feed(data), None, f"line {line}")
            yield from self._sorted_out(decoder.finish(), None, f"line {line}")

        return self._frames(arrivals(), self._intake())

    def recording(self, stream: BinaryIO) -> Iterator[Frame]:
        intake = Intake(self._options.devices, self._options.boxes)
        return self._frames(self._recorded(stream, intake), intake)

    def _intake(self) -> Intake:
        """Whoever saves a gateway's own packets is after those, so only a list of devices leaves any out."""
        return Intake(self._options.devices or None, self._options.boxes)

    def _recorded(self, stream: BinaryIO, intake: Intake) -> Iterator[Arrival]:
        port = cache(partial(SerialDecoder, boxes=self._options.boxes))
        ports: set[str] = set()
        busy: OrderedDict[str, float] = OrderedDict()  # when each port falls idle, the soonest first
        now, place = 0.0, ""
        for number, event in enumerate(read_recording(stream), 1):
            now, place = event.time, f"event {number}"
            while busy and next(iter(busy.values())) <= now:
                source, idle_at = busy.popitem(last=False)
                yield from self._sorted_out(port(source).idle(), idle_at, place)
            if isinstance(event, MqttEvent):
                decoded = intake.decode(event.source, event.topic, event.payload)
            else:
                decoded = port(event.source).feed(event.data)
                if dot := port(event.source).device:
                    intake.merger.expect_dot(dot, now)
                ports.add(event.source)
                busy[event.source] = now + IDLE_SECONDS
                busy.move_to_end(event.source)
            yield from self._sorted_out(decoded, now, place)
        for source in sorted(ports):
            yield from self._sorted_out(port(source).finish(), now, place)

    def _sorted_out(
        self, decoded: Decoded, now: float | None, place: str, expected: bool = True
    ) -> Iterator[Arrival]:
        for item in decoded:
            if isinstance(item, InputError):
                self._reject(place, item, expected)
            else:
                yield now, item

    def _reject(self, place: str, error: InputError, expected: bool) -> None:
        self._rejected += 1
        self._first_rejection = self._first_rejection or f"{place}: {error}"
        if not expected:
            self._first_fault = self._first_fault or f"{place}: {error}"

    def _frames(self, arrivals: Iterable[Arrival], intake: Intake) -> Iterator[Frame]:
        merger, count = intake.merger, 0
        for frame in _merged_in_order(arrivals, intake):
            count += 1
            yield frame
        if self._rejected and not (count or intake.strangers):
            raise InputError(self._first_rejection)
        if self._first_fault and not self._options.skip_bad:
            raise InputError(
                f"{self._first_fault} ({self._rejected:,} unreadable; --skip-bad passes over them)"
            )
        parts = [f"{count:,} frame{'s' * (count != 1)}" if count else "no signal levels found"]
        if merger.merged_copies:
            parts.append(f"{merger.merged_copies:,} copies merged")
        if merger.late_copies:
            parts.append(f"{merger.late_copies:,} copies came too late to merge")
        if intake.strangers:
            parts.append(f"{intake.strangers:,} overheard from other devices left out (--device lists yours)")
        if self._rejected:
            parts.append(f"{self._rejected:,} skipped, the first at {self._first_rejection}")
        self._note("; ".join(parts))


def _merged_in_order(arrivals: Iterable[Arrival], intake: Intake) -> Iterator[Frame]:
    """Each frame takes the place of its first copy, although a complete message is finished sooner."""
    waiting: OrderedDict[object, float | None] = OrderedDict()  # the arrival time under each receipt
    finished: dict[object, Frame | None] = {}

    def release(done: list[Merged]) -> Iterator[Frame]:
        for merged in done:
            finished.update(dict.fromkeys(merged.receipts))
            finished[merged.receipts[0]] = merged.frame
        while waiting and next(iter(waiting)) in finished:
            receipt, arrived = waiting.popitem(last=False)
            if frame := finished.pop(receipt):
                yield _dated(frame, arrived)

    for number, (now, uplink) in enumerate(arrivals):
        done = intake.add(uplink, number * _PACE if now is None else now, number)
        if not waiting and len(done) == 1 and done[0].frame:  # the usual case, at a third of the cost
            yield _dated(done[0].frame, now)
        else:
            waiting[number] = now
            yield from release(done)
    yield from release(intake.due())


def _dated(frame: Frame, arrived: float | None) -> Frame:
    """A frame without a time of its own gets that of its arrival."""
    return frame if frame.time is not None or arrived is None else replace(frame, time=arrived)
