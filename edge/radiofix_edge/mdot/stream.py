"""Decodes whatever comes from a serial port: AT replies, a debug log, Box survey rows or JSON lines."""

import re
from collections.abc import Collection

import msgspec

from radiofix_edge.errors import InputError
from radiofix_edge.frame import Frame, Reading
from radiofix_edge.limits import MAX_MESSAGE_BYTES
from radiofix_edge.mdot.box import SURVEY_ROW, read_survey_row
from radiofix_edge.mdot.levels import AtLevels, dot_reading
from radiofix_edge.mdot.lines import LineSplitter
from radiofix_edge.mdot.replies import ReplyReader
from radiofix_edge.messages.box_payload import DOWNLINK
from radiofix_edge.messages.decoder import MessageDecoder
from radiofix_edge.messages.uplink import Packet, Uplink
from radiofix_edge.names import canonical_name

IDLE_SECONDS = 1.0  # of silence, after which an exchange is over and `idle` should be called

# JSON may follow noise or a prefix such as a forwarder's "JSON up:". A dot's own payloads are not for us.
_JSON_START = re.compile(rb'(?:\[ ?)?\{\s{0,8}"|^\s*\{')
_DOT_PAYLOAD = re.compile(rb"AT\+SEND|Rx data:", re.IGNORECASE)
_EUI = r"((?:[0-9a-fA-F]{2}[-:]?){7}[0-9a-fA-F]{2})"
_EUI_REPLY = re.compile(_EUI)
_EUI_SETTING = re.compile(rf"(?:Device ID:|device ID/EUI -+)\s+{_EUI}\s*$".encode())
_ADDRESS = re.compile(rb"Packet for ([0-9a-f]{8})\s*$")
# Each downlink is logged as RxDone too, but so are packets for other devices. cB are tenths of a dB.
_PACKET_LEVEL = re.compile(rb"Packet RSSI: (-?\d{1,5}) dB SNR: (-?\d{1,5}) cB")
_LINK_CHECK_LEVEL = re.compile(
    rb"link check successful\s+Margin \d+\s+RSSI (-?\d{1,5}) dBm\s+SNR (-?\d{1,3}\.\d{3})"
)
_TEXT = bytes(range(0x20, 0x7F)) + b"\t\b"
_MIN_NOISE_BYTES = 8  # a dot that wakes up prints a stray byte or two

Decoded = list[Uplink | InputError]


class SerialDecoder:
    """Decodes one port's bytes, in any chunking. Lines that hold no measurement are passed over.

    A dot's levels belong to `device`; failing that to the DevEUI or the DevAddr that it prints; failing that
    to `source`.
    """

    def __init__(self, source: str, device: str | None = None, boxes: Collection[str] = ()) -> None:
        self._source = canonical_name(source)
        self._given_device = canonical_name(device) if device else None
        self._messages = MessageDecoder(source, boxes)
        self._lines = LineSplitter()
        self._replies = ReplyReader()
        self._levels = AtLevels()
        self._eui: str | None = None
        self._address: str | None = None
        # A Box logs the answer to a link check up to three times, and only the last has the position.
        self._in_link_check = False
        self._link_check: Reading | None = None

    @property
    def device(self) -> str | None:
        """The dot on this port, once it is known."""
        return self._given_device or self._eui or self._address

    def feed(self, data: bytes) -> Decoded:
        return self._read_lines(self._lines.feed(data))

    def idle(self) -> Decoded:
        """Release levels that wait for the rest of their exchange, such as an AT+RSSI with no AT+SNR."""
        return self._measured(*self._levels.flush()) + self._end_link_check()

    def finish(self) -> Decoded:
        """At the end of the input, or on unplugging: the next device on the port may be another."""
        decoded = self._read_lines(self._lines.finish()) + self.idle()
        self._replies = ReplyReader()
        self._eui = self._address = None
        return decoded

    def _read_lines(self, lines: list[bytes]) -> Decoded:
        decoded: Decoded = []
        for line in lines:
            try:
                decoded += self._read_line(line)
            except InputError as error:
                decoded.append(error)
        return decoded

    def _read_line(self, line: bytes) -> Decoded:
        if len(line) > MAX_MESSAGE_BYTES:
            raise InputError(f"a line is over {MAX_MESSAGE_BYTES} bytes: end each message with a line break")
        if (start := _JSON_START.search(line)) and not _DOT_PAYLOAD.search(line, 0, start.start()):
            return list(self._messages.decode(line[start.start() :]))
        if SURVEY_ROW.match(line):
            frame = read_survey_row(line)
            self._in_link_check, self._link_check = False, None
            return [self._uplink(frame)] if frame else []
        if reply := self._replies.read(line):
            decoded = self._measured(*self._levels.read(reply))
            if reply.command == "AT+DI" and (eui := reply.find(_EUI_REPLY)):
                self._eui = canonical_name(eui[1])
            return decoded
        return self._read_log_line(line)

    def _read_log_line(self, line: bytes) -> Decoded:
        if level := _PACKET_LEVEL.search(line):
            reading = dot_reading(DOWNLINK, int(level[1]), int(level[2]) / 10)
            if not self._in_link_check:
                return self._measured(reading)
            self._link_check = reading
        elif level := _LINK_CHECK_LEVEL.search(line):
            self._link_check = dot_reading(DOWNLINK, int(level[1]), float(level[2]))
        elif b"sending link check" in line:
            decoded = self._end_link_check()
            self._in_link_check = True
            return decoded
        elif address := _ADDRESS.search(line):
            self._address = address[1].decode()
        elif eui := _EUI_SETTING.search(line):
            self._eui = canonical_name(eui[1].decode())
        elif line.startswith(b"RECV"):
            self._levels.note_downlink()
        elif len(line.translate(None, _TEXT)) >= max(_MIN_NOISE_BYTES, len(line) // 3):
            raise InputError(f"{len(line)} bytes of noise: check the cable and the baud rate")
        return []

    def _end_link_check(self) -> Decoded:
        reading, self._link_check = self._link_check, None
        if reading:
            self._in_link_check = False
        return self._measured(reading)

    def _measured(self, *readings: Reading | None) -> Decoded:
        heard = tuple(reading for reading in readings if reading)
        return [self._uplink(Frame(heard))] if heard else []

    def _uplink(self, frame: Frame) -> Uplink:
        named = msgspec.structs.replace(frame, device=self.device or self._source)
        return Uplink(named, complete=False, packet=Packet(self._address), from_dot=True)
