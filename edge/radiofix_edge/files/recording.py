"""Raw serial bytes and MQTT messages with their timing: a header line, then one JSON line an event."""

from collections.abc import Iterator
from typing import IO

import msgspec

from radiofix_edge.errors import InputError, refuse_newer

VERSION = 1
MAX_EVENT_BYTES = 16 << 20  # many times the largest message that decodes

_MAGIC = b'{"radiofix_recording":'


class SerialEvent(msgspec.Struct, frozen=True, gc=False, tag="serial", tag_field="kind"):
    """What one read of a serial port returned."""

    time: float  # of arrival, in seconds since 1970
    source: str
    data: bytes


class MqttEvent(msgspec.Struct, frozen=True, gc=False, tag="mqtt", tag_field="kind"):
    """One message from a broker."""

    time: float  # of arrival, in seconds since 1970
    source: str
    topic: str
    payload: bytes


Event = SerialEvent | MqttEvent


class _Header(msgspec.Struct):
    radiofix_recording: int


_EVENTS: msgspec.json.Decoder[Event] = msgspec.json.Decoder(Event)


def is_recording(head: bytes) -> bool:
    """Whether a file that starts with these bytes (32 are enough) is a recording."""
    return head.startswith(_MAGIC)


class RecordingWriter:
    """Writes each event as it comes. Flushing and closing the file are the caller's."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        file.write(msgspec.json.encode(_Header(VERSION)) + b"\n")

    def write(self, event: Event) -> None:
        line = msgspec.json.encode(event) + b"\n"
        if len(line) > MAX_EVENT_BYTES:
            raise InputError(f"a message from {event.source} is too large to record")
        self._file.write(line)


def read_recording(file: IO[bytes], name: str = "the recording") -> Iterator[Event]:
    """The events in the order written. A last event that a crash cut short is left out."""
    try:
        version = msgspec.json.decode(file.readline(MAX_EVENT_BYTES), type=_Header).radiofix_recording
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not a recording: make one with radiofix record") from error
    refuse_newer(f"{name}: recording", version, VERSION, InputError)
    for number, line in enumerate(iter(lambda: file.readline(MAX_EVENT_BYTES), b""), start=2):
        if line.isspace():
            continue
        try:
            event = _EVENTS.decode(line)
        except (ValueError, RecursionError) as error:
            if not line.endswith(b"\n") and len(line) < MAX_EVENT_BYTES:
                return
            raise InputError(f"{name}, line {number}: damaged event ({error}): delete that line") from error
        yield event
