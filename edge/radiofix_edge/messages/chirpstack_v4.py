"""ChirpStack v4 in JSON: application events, and the frames of its Gateway Bridge and MQTT Forwarder."""

import msgspec

from radiofix_edge.frame import Frame
from radiofix_edge.messages.fields import (
    Counter,
    Location,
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


class _Rx(msgspec.Struct, gc=False, rename="camel"):
    gateway_id: str | None = None
    rssi: float | None = None
    snr: float | None = 0.0  # ChirpStack leaves out zeros
    ns_time: str | None = None
    location: Location | None = None


class _GatewayRx(_Rx, gc=False, rename="camel"):
    gw_time: str | None = None
    time: str | None = None  # gwTime, before 4.6
    crc_status: str | int | None = None


class _Lora(msgspec.Struct, frozen=True, gc=False, rename="camel"):
    spreading_factor: int | None = None


class _Modulation(msgspec.Struct, frozen=True, gc=False):
    lora: _Lora | None = None
    fsk: object = None


class _Tx(msgspec.Struct, frozen=True, gc=False):
    frequency: int | None = None
    modulation: _Modulation = _Modulation()


class _Device(msgspec.Struct, gc=False, rename="camel"):
    dev_eui: str | None = None
    device_name: object = None


class _Event(msgspec.Struct, gc=False, rename="camel"):
    device_info: _Device
    rx_info: list[_Rx] = []
    tx_info: _Tx = _Tx()
    time: str | None = None
    dev_addr: str = ""
    f_cnt: Counter = 0
    adr: bool = False
    data: str | None = None
    object: msgspec.Raw = msgspec.Raw()


class _GatewayFrame(msgspec.Struct, gc=False, rename="camel"):
    phy_payload: str
    rx_info: _GatewayRx
    tx_info: _Tx = _Tx()


_EVENTS = msgspec.json.Decoder(_Event, strict=False)
_GATEWAY_FRAMES = msgspec.json.Decoder(_GatewayFrame, strict=False)


def decode_event(payload: bytes, origin: Origin) -> list[Uplink]:
    event = _EVENTS.decode(payload)
    if not event.rx_info:
        return []
    lora, fsk = _lora_or_fsk(event.tx_info)
    address, content = optional_name(event.dev_addr.lower()), from_base64(event.data)
    device = optional_name(event.device_info.dev_eui or origin.segment_after("device")) or address
    frame = Frame(
        usable_readings(
            [(rx.gateway_id, rx.rssi, None if fsk else rx.snr, rx.location) for rx in event.rx_info]
        ),
        device,
        clock_time(event.rx_info[0].ns_time, event.time),  # the event's own time can be a gateway's
        event.f_cnt,
        lora,
        truth_in_json(event.object),
        event.adr,
        name=given_name(event.device_info.device_name, device),
    )
    packet = Packet(address, event.tx_info.frequency, content)
    return [Uplink(origin.with_box_payload(frame, content), True, False, packet)]


def decode_gateway_frame(payload: bytes, origin: Origin) -> list[Uplink]:
    body = _GATEWAY_FRAMES.decode(payload)
    rx = body.rx_info
    if rx.crc_status in ("BAD_CRC", 1):
        return []
    lora, fsk = _lora_or_fsk(body.tx_info)
    return overheard(
        from_base64(body.phy_payload),
        [(rx.gateway_id or origin.segment_after("gateway"), rx.rssi, None if fsk else rx.snr, rx.location)],
        time=clock_time(rx.gw_time, rx.time),
        spreading_factor=lora,
        frequency=body.tx_info.frequency,
    )


def _lora_or_fsk(tx: _Tx) -> tuple[int | None, bool]:
    """The spreading factor, and whether the modulation is one without an SNR."""
    lora = tx.modulation.lora
    return spreading_factor(lora.spreading_factor if lora else None), tx.modulation.fsk is not None
