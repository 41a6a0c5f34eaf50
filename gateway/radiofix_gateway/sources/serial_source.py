"""A serial port as a source of frames, with polling where the user asked for it."""

import logging
import time
from collections.abc import Callable, Collection

from radiofix_edge.intake.merge import Merger
from radiofix_edge.mdot.poller import Poller
from radiofix_edge.mdot.stream import IDLE_SECONDS, Decoded, SerialDecoder
from radiofix_gateway.alarm import Alarm
from radiofix_gateway.settings import SerialSettings
from radiofix_gateway.sources.serial_port import SerialPort

log = logging.getLogger(__name__)

Decode = Callable[[], Decoded]


class SerialSource:
    def __init__(
        self,
        settings: SerialSettings,
        boxes: Collection[str],
        merger: Merger,
        take: Callable[[str, Decode], None],
    ) -> None:
        """`take` is given the port's name, and a call that decodes what has come."""
        self.port = SerialPort(settings, self._received, self._opened_or_closed)
        self._interval = settings.poll
        self._decoder = SerialDecoder(settings.port, settings.device, boxes)
        self._merger, self._hand_over = merger, take
        self._poller: Poller | None = None
        self._poll_alarm = Alarm(self._poll)
        self._idle_alarm = Alarm(lambda: self._take(self._decoder.idle))

    def _received(self, data: bytes) -> None:
        now = time.monotonic()
        self._take(lambda: self._decoder.feed(data))
        self._idle_alarm.set(now + IDLE_SECONDS)
        if self._poller:
            self._poller.feed(data, now)
            self._poll()

    def _opened_or_closed(self) -> None:
        self._poller = Poller(self._interval) if self._interval and self.port.is_open else None
        self._poll()
        if self.port.is_open:
            self._expect_dot()
        else:
            self._take(self._decoder.finish)

    def _expect_dot(self) -> None:
        if self.port.is_open and self._decoder.device:
            self._merger.expect_dot(self._decoder.device, time.monotonic())

    def _poll(self) -> None:
        if not self._poller:
            return
        unanswered = self._poller.unanswered
        if command := self._poller.poll(time.monotonic()):
            self.port.write(command)
        if self._poller.unanswered > unanswered:
            log.warning("no reply; polling needs the AT firmware's command port: port=%s", self.port.label)
        self._poll_alarm.set(self._poller.wake_at)

    def _take(self, decode: Decode) -> None:
        self._hand_over(self.port.label, decode)
        self._expect_dot()
