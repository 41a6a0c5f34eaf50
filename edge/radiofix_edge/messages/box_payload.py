"""The uplinks of an mDot Box's factory firmware. Other devices send the same bytes with other meanings."""

import math
import struct

from radiofix_edge.frame import Reading, Truth
from radiofix_edge.messages.fields import usable_readings
from radiofix_edge.messages.truth import MIN_SATELLITES, gps_fix

DOWNLINK = "downlink"  # the receiver of every level that a dot measured itself

_SURVEY_GPS = struct.Struct(">xbxii")  # temperature, latitude, longitude
_SURVEY_MARK, _LINK_CHECK, _DOWNLINK, _SATELLITES, _LATITUDE, _LONGITUDE = 0x1D, 0x1A, 0x1B, 0x19, 0x15, 0x16
_SURVEY_FIELDS = {
    _LINK_CHECK: struct.Struct(">hbb"),  # gateways, margin, transmit power
    _DOWNLINK: struct.Struct(">hb"),  # RSSI, SNR
    _SATELLITES: struct.Struct(">B"),  # the count in the high four bits
    _LATITUDE: struct.Struct(">bBH"),  # degrees, minutes, ten-thousandths of a minute
    _LONGITUDE: struct.Struct(">hBH"),
}


def read_box_payload(payload: bytes) -> tuple[Truth | None, tuple[Reading, ...]]:
    """The position and the downlink level, where present. A LoRa Demo payload has neither."""
    if payload[0] == _SURVEY_MARK:
        return _read_survey(payload)
    size = _SURVEY_GPS.size
    if len(payload) >= size and payload[0] == payload[2] == 0 and not any(payload[size:]):
        _, latitude, longitude = _SURVEY_GPS.unpack_from(payload)
        return box_fix(latitude * 90 / 2**31, longitude * 180 / 2**31), ()
    return None, ()


def box_fix(latitude: float, longitude: float) -> Truth | None:
    """The firmware keeps the sign in the whole degrees, so below one degree the hemisphere is unknown."""
    return gps_fix(latitude, longitude) if abs(latitude) >= 1 and abs(longitude) >= 1 else None


def _read_survey(payload: bytes) -> tuple[Truth | None, tuple[Reading, ...]]:
    fields: dict[int, tuple[int, ...]] = {}
    at = 1
    # Fields carry no length, so an unknown tag ends the reading.
    while at < len(payload) and (layout := _SURVEY_FIELDS.get(payload[at])):
        if at + layout.size >= len(payload):
            break
        fields[payload[at]] = layout.unpack_from(payload, at + 1)
        at += 1 + layout.size
    truth = None
    if (
        fields.keys() >= {_SATELLITES, _LATITUDE, _LONGITUDE}
        and fields[_SATELLITES][0] >> 4 >= MIN_SATELLITES
    ):
        truth = box_fix(_degrees(*fields[_LATITUDE]), _degrees(*fields[_LONGITUDE]))
    rssi, snr = fields.get(_DOWNLINK, (0, 0))
    return truth, usable_readings([(DOWNLINK, float(rssi), float(snr), None)])


def _degrees(whole: int, minutes: int, fraction: int) -> float:
    return math.copysign(abs(whole) + (minutes + fraction / 10_000) / 60, whole)
