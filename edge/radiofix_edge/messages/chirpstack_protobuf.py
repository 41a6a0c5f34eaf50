"""ChirpStack v4 in protobuf, through its official package. Importing this needs the `protobuf` extra."""

from typing import Any

from chirpstack_api.gw.gw_pb2 import BAD_CRC, UplinkFrame
from chirpstack_api.integration.integration_pb2 import UplinkEvent
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import DecodeError

from radiofix_edge.errors import InputError
from radiofix_edge.frame import Frame
from radiofix_edge.messages.fields import (
    Location,
    Reception,
    clock_time,
    given_name,
    optional_name,
    spreading_factor,
    usable_readings,
)
from radiofix_edge.messages.lorawan import overheard
from radiofix_edge.messages.origin import Origin
from radiofix_edge.messages.truth import truth_in
from radiofix_edge.messages.uplink import Packet, Uplink


def decode(payload: bytes, origin: Origin) -> list[Uplink]:
    """Protobuf does not name its type, so a message is what it parses as with its identifiers in place."""
    event = _parse(UplinkEvent, payload)
    if event is not None and event.device_info.dev_eui:
        return _event(event, origin) if event.rx_info else []
    frame = _parse(UplinkFrame, payload)
    if frame is not None and frame.rx_info.gateway_id:
        return _gateway_frame(frame)
    raise InputError("neither JSON nor a ChirpStack v4 uplink in protobuf: set ChirpStack v3 to send JSON")


def _parse(message_type: Any, payload: bytes) -> Any:
    try:
        return message_type.FromString(payload)
    except DecodeError:
        return None


def _event(event: Any, origin: Origin) -> list[Uplink]:
    tx = event.tx_info
    device = optional_name(event.device_info.dev_eui)
    frame = Frame(
        usable_readings([_reception(rx, tx) for rx in event.rx_info]),
        device,
        clock_time(_seconds(event.rx_info[0].ns_time), _seconds(event.time)),
        event.f_cnt,
        spreading_factor(tx.modulation.lora.spreading_factor),
        truth_in(_decoded_payload(event)),
        event.adr,
        name=given_name(event.device_info.device_name, device),
    )
    packet = Packet(optional_name(event.dev_addr), tx.frequency or None, event.data or None)
    return [Uplink(origin.with_box_payload(frame, event.data), True, False, packet)]


def _decoded_payload(event: Any) -> Any:
    try:
        return MessageToDict(event.object) if event.HasField("object") else None
    except ValueError:  # a codec's NaN, which has no JSON form
        return None


def _gateway_frame(frame: Any) -> list[Uplink]:
    rx, tx = frame.rx_info, frame.tx_info
    if rx.crc_status == BAD_CRC:
        return []
    return overheard(
        frame.phy_payload,
        [_reception(rx, tx)],
        time=clock_time(_seconds(rx.gw_time)),
        spreading_factor=spreading_factor(tx.modulation.lora.spreading_factor),
        frequency=tx.frequency or None,
    )


def _reception(rx: Any, tx: Any) -> Reception:
    # The SNR is a 32-bit float, which would turn 9.2 into 9.199999809.
    snr = None if tx.modulation.HasField("fsk") else round(rx.snr, 3)
    return rx.gateway_id, float(rx.rssi), snr, Location(rx.location.latitude, rx.location.longitude)


def _seconds(timestamp: Any) -> float:
    return float(timestamp.seconds + timestamp.nanos // 1000 / 1e6)
