"""A MultiTech Conduit's `up` and `packet_recv` messages, and those of its Node-RED lora-in node."""

import re
from typing import Annotated

import msgspec

from radiofix_edge.errors import InputError
from radiofix_edge.frame import Frame
from radiofix_edge.messages.fields import Counter, clock_time, from_base64, optional_name, usable_readings
from radiofix_edge.messages.lorawan import HEADER_BYTES, address_and_counter, adr_bit
from radiofix_edge.messages.origin import Origin
from radiofix_edge.messages.semtech import Rxpk
from radiofix_edge.messages.uplink import Packet, Uplink

_EUI = re.compile(r"[0-9a-f]{2}(?:[-:]?[0-9a-f]{2}){7}", re.IGNORECASE)
_Bytes = list[Annotated[int, msgspec.Meta(ge=0, le=255)]]


class _Buffer(msgspec.Struct, gc=False):
    data: _Bytes | None = None


class _Message(Rxpk, gc=False):
    deveui: str | None = None
    gweui: str | None = None
    devaddr: str | None = None
    mhdr: str | None = None  # the first eight bytes of the radio frame, in hex
    fcnt: Counter | None = None
    seqn: Counter | None = None
    adr: bool | None = None
    timestamp: str | float | None = None  # `time`, before 2018
    data_format: str | None = msgspec.field(default=None, name="data-format")
    # Node-RED's additions. A payload that is text went through UTF-8, which destroys binary data.
    eui: str | None = None
    topic: str | None = None
    payload: _Bytes | _Buffer | str | None = None


_DECODER = msgspec.json.Decoder(_Message, strict=False)


def decode(payload: bytes, origin: Origin) -> list[Uplink]:
    body = _DECODER.decode(payload)
    *path, event = (origin.topic or body.topic or "").split("/")
    device = optional_name((body.deveui or body.eui or "").replace("-", "").lower())
    from_server = device or body.mhdr or body.seqn is not None or body.fcnt is not None
    if event == "packet_recv" or not (from_server or event == "up"):
        return _packet_recv(body, path, device, origin)
    if device is None and path and _EUI.fullmatch(path[-1]):
        device = optional_name(path[-1])
    header = _from_hex(body.mhdr) or b""
    address, low_counter = address_and_counter(header) if len(header) >= HEADER_BYTES else (None, None)
    address = optional_name(body.devaddr and body.devaddr.lower()) or address
    readings = usable_readings(body.receptions(body.gweui or origin.source))
    if not readings:
        raise InputError(f"a Conduit uplink with rssi {body.rssi}: expected a level in dBm, below 0")
    content = _content(body)
    frame = Frame(
        readings,
        device or address,
        clock_time(body.time, body.timestamp),
        _counter(body, low_counter),
        body.spreading_factor(),
        adr=adr_bit(header) if len(header) >= HEADER_BYTES else body.adr,
    )
    packet = Packet(address, body.frequency(), content, body.tmst)
    return [Uplink(origin.with_box_payload(frame, content), False, False, packet)]


def _packet_recv(body: _Message, path: list[str], device: str | None, origin: Origin) -> list[Uplink]:
    """Unconfirmed: taken to be one `rxpk` on lora/DEVEUI/packet_recv or lora/DEVEUI/GWEUI/packet_recv."""
    euis = [optional_name(segment) for segment in path if _EUI.fullmatch(segment)]
    gateway = optional_name(body.gweui)
    unclaimed = [eui for eui in euis if eui not in (device, gateway)]
    if device is None and unclaimed:
        device = unclaimed.pop(0)
    if gateway is None and unclaimed:
        gateway = unclaimed.pop()
    return body.as_overheard(gateway or origin.source, device)


def _counter(body: _Message, low_counter: int | None) -> int | None:
    """Either field may be the one that grows past 16 bits. Where they disagree, the radio header decides."""
    counters = [counter for counter in (body.fcnt, body.seqn) if counter is not None]
    confirmed = [counter for counter in counters if counter & 0xFFFF == low_counter]
    return max(confirmed or counters, default=low_counter)


def _content(body: _Message) -> bytes | None:
    listed = body.payload.data if isinstance(body.payload, _Buffer) else body.payload
    if isinstance(listed, list):
        return bytes(listed)
    return _from_hex(body.data) if body.data_format == "hexadecimal" else from_base64(body.data)


def _from_hex(text: str | None) -> bytes | None:
    try:
        return None if text is None else bytes.fromhex(text)
    except ValueError:
        return None
