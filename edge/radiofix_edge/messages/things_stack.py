"""Uplinks of The Things Stack v3, with the gateways that reach it through Packet Broker."""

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
from radiofix_edge.messages.origin import Origin
from radiofix_edge.messages.truth import truth_in_json
from radiofix_edge.messages.uplink import Packet, Uplink


class _GatewayIds(msgspec.Struct, frozen=True, gc=False):
    gateway_id: str | None = None
    eui: str | None = None


class _PacketBroker(msgspec.Struct, frozen=True, gc=False):
    forwarder_gateway_eui: str | None = None
    forwarder_gateway_id: str | None = None


class _Rx(msgspec.Struct, gc=False):
    gateway_ids: _GatewayIds = _GatewayIds()
    packet_broker: _PacketBroker = _PacketBroker()
    rssi: float | None = None
    channel_rssi: float | None = None
    snr: float | None = 0.0  # zeros are left out
    location: Location | None = None

    def gateway(self) -> str | None:
        if self.gateway_ids.gateway_id == "packetbroker":  # the id that all foreign gateways share
            return self.packet_broker.forwarder_gateway_eui or self.packet_broker.forwarder_gateway_id
        return self.gateway_ids.eui or self.gateway_ids.gateway_id


class _Lora(msgspec.Struct, frozen=True, gc=False):
    spreading_factor: int | None = None


class _DataRate(msgspec.Struct, frozen=True, gc=False):
    lora: _Lora = _Lora()
    fsk: object = None


class _Settings(msgspec.Struct, frozen=True, gc=False):
    data_rate: _DataRate = _DataRate()
    frequency: int | None = None  # sent as a string


class _UplinkMessage(msgspec.Struct, gc=False):
    rx_metadata: list[_Rx] = []
    settings: _Settings = _Settings()
    f_cnt: Counter = 0
    frm_payload: str | None = None
    received_at: str | None = None
    # `locations` is never read: it is typed into the registry, or may be left from an earlier uplink.
    decoded_payload: msgspec.Raw = msgspec.Raw()


class _DeviceIds(msgspec.Struct, gc=False):
    device_id: str | None = None
    dev_eui: str = ""
    dev_addr: str = ""


class _Message(msgspec.Struct, gc=False):
    end_device_ids: _DeviceIds
    uplink_message: _UplinkMessage | None = None
    received_at: str | None = None
    simulated: bool = False


class _Stored(msgspec.Struct, gc=False):
    result: _Message


_DECODER = msgspec.json.Decoder(_Message, strict=False)
_STORED = msgspec.json.Decoder(_Stored, strict=False)


def decode(payload: bytes, origin: Origin) -> list[Uplink]:
    return _uplinks(_DECODER.decode(payload), origin)


def decode_stored(payload: bytes, origin: Origin) -> list[Uplink]:
    """One line of a download from the Storage Integration."""
    return _uplinks(_STORED.decode(payload).result, origin)


def _uplinks(message: _Message, origin: Origin) -> list[Uplink]:
    ids, up = message.end_device_ids, message.uplink_message
    if up is None or message.simulated:
        return []
    rate = up.settings.data_rate
    has_snr = rate.fsk is None
    address, content = optional_name(ids.dev_addr.lower()), from_base64(up.frm_payload)
    eui = ids.dev_eui if ids.dev_eui.strip("0") else None  # ABP devices can share a DevEUI of zeros
    device = optional_name(eui or ids.device_id) or address
    frame = Frame(
        usable_readings(
            [
                (rx.gateway(), rx.rssi or rx.channel_rssi, rx.snr if has_snr else None, rx.location)
                for rx in up.rx_metadata
            ]
        ),
        device,
        clock_time(message.received_at, up.received_at),
        up.f_cnt,
        spreading_factor(rate.lora.spreading_factor),
        truth_in_json(up.decoded_payload),
        name=given_name(ids.device_id, device),
    )
    packet = Packet(address, up.settings.frequency, content)
    return [Uplink(origin.with_box_payload(frame, content), True, False, packet)]
