"""The clear-text header of a LoRaWAN radio frame, as a gateway hears it."""

from collections.abc import Iterable

from radiofix_edge.frame import Frame
from radiofix_edge.messages.fields import Reception, usable_readings
from radiofix_edge.messages.uplink import Packet, Uplink

HEADER_BYTES = 8  # MHDR, DevAddr, FCtrl, FCnt

_TYPE_AND_RESERVED_BITS = 0xFC  # the two version bits vary in real traffic
_JOIN_REQUEST = 0x00
_DATA_UP = (0x40, 0x80)  # unconfirmed, confirmed
_JOIN_REQUEST_BYTES = 23
_MIC_BYTES = 4
_ADR = 0x80  # in FCtrl


def address_and_counter(header: bytes) -> tuple[str, int]:
    """The DevAddr and the low 16 bits of the counter, both sent little-endian."""
    return header[4:0:-1].hex(), int.from_bytes(header[6:8], "little")


def adr_bit(header: bytes) -> bool:
    return bool(header[5] & _ADR)


def overheard(
    radio_frame: bytes | None,
    receptions: Iterable[Reception],
    *,
    time: float | None,
    spreading_factor: int | None,
    frequency: int | None,
    ticks: int | None = None,
    device: str | None = None,
) -> list[Uplink]:
    """One gateway's copy of an uplink or a join request, or nothing for any other packet."""
    if not radio_frame or len(radio_frame) < HEADER_BYTES:
        return []
    kind = radio_frame[0] & _TYPE_AND_RESERVED_BITS
    options_bytes = radio_frame[5] & 0x0F
    if kind in _DATA_UP and len(radio_frame) >= HEADER_BYTES + options_bytes + _MIC_BYTES:
        address, counter = address_and_counter(radio_frame)
        device, adr = device or address, adr_bit(radio_frame)
    elif kind == _JOIN_REQUEST and len(radio_frame) == _JOIN_REQUEST_BYTES:
        address, counter, adr, device = None, None, None, radio_frame[16:8:-1].hex()
    else:
        return []
    frame = Frame(usable_readings(receptions), device, time, counter, spreading_factor, adr=adr)
    return [Uplink(frame, False, True, Packet(address, frequency, radio_frame, ticks))]
