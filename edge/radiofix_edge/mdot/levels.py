"""The levels in the replies of the AT firmware, gathered into one frame's readings for each exchange."""

import re

from radiofix_edge.frame import Reading
from radiofix_edge.mdot.replies import Reply
from radiofix_edge.messages.box_payload import DOWNLINK
from radiofix_edge.messages.fields import usable_readings

PING = "ping"  # the receiver of the level that the network reports back to AT+PING

_WEAKEST_RSSI = -140  # dBm; old firmware prints its stored numbers before anything has been received
_PING_REPLY = re.compile(r"(-?\d{1,5}), ?(-?\d{1,5}(?:\.\d+)?)")
_STATISTICS = re.compile(r"(-?\d{1,5}(?:\.\d+)?)(?:, ?-?[\d.]+){3}")  # last, minimum, maximum, average
_PAYLOAD = re.compile(r"(?:[0-9a-f]{2})+")
_JOINED = re.compile("Successfully joined network")
TRANSMITTING = ("AT+PING", "AT+NLC", "AT+SEND", "AT+SENDB", "AT+JOIN")


def dot_reading(receiver: str, rssi: float, snr: float | None = None) -> Reading | None:
    readings = usable_readings([(receiver, float(rssi), snr, None)]) if _WEAKEST_RSSI <= rssi < 0 else ()
    return readings[0] if readings else None


class AtLevels:
    """AT+RSSI measures nothing: it repeats the last downlink's level. This passes each level on once."""

    def __init__(self) -> None:
        self._ping: Reading | None = None
        self._downlink: Reading | None = None
        self._snr: float | None = None
        self._last_statistics: str | None = None
        self._fresh = True  # whether AT+RSSI would tell of a downlink that has not been reported

    def note_downlink(self) -> None:
        self._fresh, self._snr = True, None

    def read(self, reply: Reply) -> tuple[Reading, ...]:
        """The readings of the exchange that this reply ends, if it ends one."""
        if reply.command == "AT+RSSI":
            return self._read_rssi(reply)
        if reply.command == "AT+SNR":
            statistics = reply.find(_STATISTICS)
            self._snr = float(statistics[1]) if statistics and (self._downlink or self._fresh) else None
            return self.flush() if self._downlink else ()
        ended = self.flush()
        if reply.command in TRANSMITTING:
            self._read_transmission(reply)
        return ended

    def flush(self) -> tuple[Reading, ...]:
        """The readings that wait for the rest of their exchange."""
        downlink = self._downlink and dot_reading(DOWNLINK, self._downlink.rssi, self._snr)
        readings = tuple(reading for reading in (self._ping, downlink) if reading)
        self._ping = self._downlink = self._snr = None
        return readings

    def _read_rssi(self, reply: Reply) -> tuple[Reading, ...]:
        ended = self.flush() if self._downlink else ()
        if statistics := reply.find(_STATISTICS):
            if self._fresh or self._last_statistics not in (None, statistics[0]):
                self._downlink = dot_reading(DOWNLINK, float(statistics[1]))
            self._fresh, self._last_statistics = False, statistics[0]
        return ended or (self.flush() if self._downlink and self._snr is not None else ())

    def _read_transmission(self, reply: Reply) -> None:
        # Without an answer, whatever is stored belongs to an earlier time and place.
        demands_answer = reply.command in ("AT+PING", "AT+NLC")
        self._fresh = bool((demands_answer and reply.ok) or reply.find(_PAYLOAD) or reply.find(_JOINED))
        if reply.command == "AT+PING" and (answer := reply.find(_PING_REPLY)):
            self._ping = dot_reading(PING, int(answer[1]), float(answer[2]))
