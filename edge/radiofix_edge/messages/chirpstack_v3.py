"""ChirpStack v3 and LoRa Server in JSON: application events and Gateway Bridge frames."""

import re
from typing import Any

import msgspec

from radiofix_edge.frame import Frame
from radiofix_edge.messages.fields import (
    Counter,
    Location,
    Reception,
    clock_time,
    from_base64,
    given_name,
    optional_name,
    spreading_factor,
    usable_readings,
)
from radiofix_edge.messages.lorawan import overheard
from radiofix_edge.messages.origin import Origin
from radiofix_edge.messages.truth import truth_in_json
from radiofix_edge.messages.uplink import Packet, Uplink

_BASE64_ID = re.compile(r"[A-Za-z0-9+/]{11}=|[A-Za-z0-9+/]{6}==")  # of an EUI, of a DevAddr
_NAMES = {
    "gateway_id": "gatewayID",
    "snr": "loRaSNR",
    "crc_status": "crcStatus",
    "lora": "loRaModulationInfo",
    "data_rate": "dataRate",
    "spreading_factor": "spreadingFactor",
    "spread_factor": "spreadFactor",
    "dev_eui": "devEUI",
    "dev_addr": "devAddr",
    "device_name": "deviceName",
    "rx_info": "rxInfo",
    "tx_info": "txInfo",
    "f_cnt": "fCnt",
    "published_at": "publishedAt",
    "object_json": "objectJSON",
    "phy_payload": "phyPayload",
}


class _Rx(msgspec.Struct, gc=False, rename=_NAMES):
    gateway_id: str | None = None
    mac: str | None = None  # the gateway, in the oldest releases
    rssi: float | None = None
    snr: float | None = None
    time: str | None = None
    crc_status: str | None = None
    location: Location | None = None
    latitude: float | None = None  # in the oldest releases
    longitude: float | None = None

    def reception(self) -> Reception:
        return (
            _hex_id(self.gateway_id or self.mac),
            self.rssi,
            self.snr,
            self.location or Location(self.latitude, self.longitude),
        )


class _Rate(msgspec.Struct, frozen=True, gc=False, rename=_NAMES):
    spreading_factor: int | None = None
    spread_factor: int | None = None


class _Tx(msgspec.Struct, frozen=True, gc=False, rename=_NAMES):
    frequency: int | None = None
    adr: bool | None = None  # in the oldest releases
    lora: _Rate | None = None
    data_rate: _Rate | None = None

    def spreading(self) -> int | None:
        rate = self.lora or self.data_rate or _Rate()
        return spreading_factor(rate.spreading_factor or rate.spread_factor)


class _Event(msgspec.Struct, gc=False, rename=_NAMES):
    dev_eui: str
    device_name: Any = None
    dev_addr: str | None = None
    rx_info: list[_Rx] | None = None
    tx_info: _Tx = _Tx()
    f_cnt: Counter | None = None  # v3 writes zeros, so only a join event lacks it
    adr: bool | None = None
    published_at: str | None = None
    data: str | None = None
    object: msgspec.Raw = msgspec.Raw()
    object_json: str | None = None


class _GatewayFrame(msgspec.Struct, gc=False, rename=_NAMES):
    phy_payload: str
    rx_info: _Rx
    tx_info: _Tx = _Tx()


_EVENTS = msgspec.json.Decoder(_Event, strict=False)
_GATEWAY_FRAMES = msgspec.json.Decoder(_GatewayFrame, strict=False)


def decode_event(payload: bytes, origin: Origin) -> list[Uplink]:
    event = _EVENTS.decode(payload)
    if not event.rx_info or event.f_cnt is None:
        return []
    address, content = _hex_id(event.dev_addr), from_base64(event.data)
    device = _hex_id(event.dev_eui) or address
    frame = Frame(
        usable_readings([rx.reception() for rx in event.rx_info]),
        device,
        clock_time(event.published_at, *(rx.time for rx in event.rx_info)),
        event.f_cnt,
        event.tx_info.spreading(),
        truth_in_json(event.object_json.encode() if event.object_json else event.object),
        event.tx_info.adr if event.adr is None else event.adr,
        name=given_name(event.device_name, device),
    )
    packet = Packet(address, event.tx_info.frequency, content)
    return [Uplink(origin.with_box_payload(frame, content), True, False, packet)]


def decode_gateway_frame(payload: bytes, origin: Origin) -> list[Uplink]:
    body = _GATEWAY_FRAMES.decode(payload)
    if body.rx_info.crc_status == "BAD_CRC":
        return []
    return overheard(
        from_base64(body.phy_payload),
        [body.rx_info.reception()],
        time=clock_time(body.rx_info.time),
        spreading_factor=body.tx_info.spreading(),
        frequency=body.tx_info.frequency,
    )


def _hex_id(text: str | None) -> str | None:
    """The `json` marshaler writes identifiers in base64, and `json_v3` in hex."""
    if text and _BASE64_ID.fullmatch(text) and (identifier := from_base64(text)):
        return identifier.hex()
    return optional_name(text)
