"""Tells the message formats apart and hands each message to its decoder."""

import codecs
import re
import textwrap
from collections.abc import Callable, Collection
from itertools import islice

import msgspec

from radiofix_edge.errors import InputError, RadiofixError, needs_extra
from radiofix_edge.limits import MAX_MESSAGE_BYTES, MAX_NESTING
from radiofix_edge.messages import (
    chirpstack_v3,
    chirpstack_v4,
    conduit,
    frame_json,
    geolocate,
    semtech,
    things_stack,
)
from radiofix_edge.messages.nesting import is_too_deep
from radiofix_edge.messages.origin import NO_ORIGIN, Origin
from radiofix_edge.messages.uplink import Uplink
from radiofix_edge.names import name_key

UPLINK_TOPICS = (
    "radiofix/frames",
    "lora/+/up",  # a Conduit's own broker; firmware decides which of the two forms it uses
    "lora/+/+/up",
    "lorawan/+/+/up",  # App Connect 1.0
    "lorawan/+/+/+/up",  # App Connect 1.1
    "application/+/device/+/event/up",  # ChirpStack
    "application/+/device/+/rx",  # early ChirpStack v3
    "application/+/node/+/rx",  # LoRa Server
    "v3/+/devices/+/up",  # The Things Stack
)
GATEWAY_TOPICS = (
    "gateway/+/event/up",
    "+/gateway/+/event/up",  # behind a region, such as eu868
    "lora/+/packet_recv",
    "lora/+/+/packet_recv",
)

# The servers' other events share those topic trees, and some have bodies that resemble an uplink.
_OTHER_EVENT = re.compile(
    r"(?:^|/)lora(?:wan)?/(?:[^/]+/){0,3}(?:join\w*|moved|init|close|down\w*|clear|packet_sent|geolocation)$"
    r"|(?:^|/)(?:application/[^/]+/device|gateway)/[0-9a-f]{16}/(?:event/(?!up$)|state/|command/)"
)
_PROTOBUF_START = (b"\x0a", b"\x12", b"\x1a")  # the tags of fields 1 to 3
_NOT_TEXT = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_KEYS_EXAMINED = 32  # of a message in no known format
_MAX_CAUSE_LENGTH = 200  # characters
_TOO_DEEP = f"the message is nested over {MAX_NESTING} levels deep: flatten it"
_WELL_FORMED = "give one whole JSON message, with straight double quotes, no trailing comma and no NaN"


class _Keys(msgspec.Struct, gc=False):
    """The top-level keys that mark each format. Their values are skipped, not parsed."""

    readings: msgspec.Raw = msgspec.Raw()
    device_info: msgspec.Raw = msgspec.field(default=msgspec.Raw(), name="deviceInfo")
    end_device_ids: msgspec.Raw = msgspec.Raw()
    dev_eui: msgspec.Raw = msgspec.field(default=msgspec.Raw(), name="devEUI")
    phy_payload: msgspec.Raw = msgspec.field(default=msgspec.Raw(), name="phyPayload")
    rx_info: msgspec.Raw = msgspec.field(default=msgspec.Raw(), name="rxInfo")
    rxpk: msgspec.Raw = msgspec.Raw()
    rssi: msgspec.Raw = msgspec.Raw()
    rsig: msgspec.Raw = msgspec.Raw()
    items: msgspec.Raw = msgspec.Raw()
    result: msgspec.Raw = msgspec.Raw()


_Decode = Callable[[bytes, Origin], list[Uplink]]
_OUTLINE: msgspec.json.Decoder[_Keys | list[msgspec.Raw]] = msgspec.json.Decoder(_Keys | list[msgspec.Raw])
_ALL_KEYS = msgspec.json.Decoder(dict[str, msgspec.Raw])
_CONDUIT_KEY = re.compile(rb'"(?:tmst|datr|lsnr|mhdr|deveui|gweui|seqn)"')
_V3_RX_KEY = re.compile(rb'"(?:gatewayID|loRaSNR|mac)"')
_SCAN_KEYS = {"wifiAccessPoints", "cellTowers", "bluetoothBeacons", "considerIp"}
# Of a Conduit's join and start-up events, and of gateways' statistics.
_EVENT_KEYS = {"deveui", "gweui", "gateways_euis", "gatewayId", "gatewayID", "stat", "txpk"}


class MessageDecoder:
    """Decodes the messages of one source, whatever their format.

    `source` names a gateway that does not name itself. `boxes` are the devices whose payloads are read
    as an mDot Box's.
    """

    def __init__(self, source: str, boxes: Collection[str] = ()) -> None:
        self._source = source
        self._boxes = frozenset(map(name_key, boxes))

    def decode(self, payload: bytes, topic: str | None = None) -> list[Uplink]:
        """The uplinks in a message, none if it is no measurement. Anything bad is an `InputError`."""
        if not payload or (topic and not topic.endswith("/up") and _OTHER_EVENT.search(topic)):
            return []
        return decode_as(_decode, payload, Origin(self._source, self._boxes, topic or ""))


def decode_as(decode: _Decode, payload: bytes, origin: Origin = NO_ORIGIN) -> list[Uplink]:
    """Run one format's decoder within the limits. Anything bad is an `InputError`."""
    if len(payload) > MAX_MESSAGE_BYTES:
        raise InputError(f"a message of {len(payload)} bytes is over {MAX_MESSAGE_BYTES}: split it")
    if is_too_deep(payload) and not _NOT_TEXT.search(payload):  # in protobuf, brackets are just bytes
        raise InputError(_TOO_DEEP)
    try:
        return decode(payload.removeprefix(codecs.BOM_UTF8), origin)
    except InputError:
        raise
    except RadiofixError as error:  # a missing extra must not stop the other formats
        raise InputError(str(error)) from error
    except RecursionError as error:
        raise InputError(_TOO_DEEP) from error
    except UnicodeError as error:
        raise InputError("the message is not valid UTF-8: send or save it as UTF-8") from error
    except msgspec.DecodeError as error:
        cause = textwrap.shorten(str(error), _MAX_CAUSE_LENGTH)
        is_json = isinstance(error, msgspec.ValidationError)
        cure = "correct that field" if is_json else _WELL_FORMED
        raise InputError(f"{cause}: {cure}") from error


def _decode(payload: bytes, origin: Origin) -> list[Uplink]:
    try:
        outline = _OUTLINE.decode(payload)
    except (msgspec.DecodeError, UnicodeError):
        if datagram := semtech.PUSH_DATA.match(payload):
            return semtech.decode(payload[datagram.end() :], Origin(datagram[1].hex(), origin.boxes))
        if not (payload.startswith(_PROTOBUF_START) and _NOT_TEXT.search(payload)):
            raise
        with needs_extra("protobuf", "a protobuf message"):
            from radiofix_edge.messages import chirpstack_protobuf
        return chirpstack_protobuf.decode(payload, origin)
    if isinstance(outline, _Keys):
        return _recognise(outline, payload)(payload, origin)
    uplinks = []
    for item in map(bytes, outline):
        keys = _OUTLINE.decode(item)
        if not isinstance(keys, _Keys):
            raise InputError("an array inside an array: list the messages in one")
        uplinks += _recognise(keys, item)(item, origin)
    return uplinks


def _recognise(keys: _Keys, payload: bytes) -> _Decode:
    if keys.readings:
        return frame_json.decode
    if keys.device_info:
        return chirpstack_v4.decode_event
    if keys.end_device_ids:
        return things_stack.decode
    if (keys.rssi or keys.rsig) and _CONDUIT_KEY.search(payload):
        return conduit.decode
    if keys.phy_payload and keys.rx_info:
        is_v3 = _V3_RX_KEY.search(memoryview(keys.rx_info))
        return chirpstack_v3.decode_gateway_frame if is_v3 else chirpstack_v4.decode_gateway_frame
    if keys.dev_eui:
        return chirpstack_v3.decode_event
    if keys.rxpk:
        return semtech.decode
    if keys.items:
        return geolocate.decode_submission
    if keys.result and b'"end_device_ids"' in payload:
        return things_stack.decode_stored
    return _recognise_rare(list(islice(_ALL_KEYS.decode(payload), _KEYS_EXAMINED)))


def _recognise_rare(names: list[str]) -> _Decode:
    if _SCAN_KEYS.intersection(names):
        return geolocate.decode_request
    if any(map(frame_json.is_readings_key, names)):
        return frame_json.decode
    if _EVENT_KEYS.intersection(names):
        return lambda payload, origin: []
    found = textwrap.shorten(", ".join(map(repr, names)), _MAX_CAUSE_LENGTH // 2) or "none"
    raise InputError(f"not a known message format (keys: {found}): a frame needs 'readings'")
