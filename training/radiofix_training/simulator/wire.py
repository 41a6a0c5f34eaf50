"""Simulated frames as the messages that real equipment would send."""

import base64
import struct
import zlib
from collections.abc import Callable, Iterator, Sequence

import msgspec

from radiofix_edge.errors import SettingsError
from radiofix_edge.files.recording import Event, MqttEvent, SerialEvent
from radiofix_edge.frame import Frame, Reading
from radiofix_edge.messages.frame_json import encode_frame
from radiofix_edge.times import format_time

_SOURCE = "simulated"
_APPLICATION = "00000000-0000-4000-8000-000000000001"
_FREQUENCY = 868_100_000  # Hz
_PAYLOAD = base64.b64encode(b"simulated").decode()
_UNCONFIRMED_UP, _ADR = 0x40, 0x80
_COPY_GAP = 0.01  # seconds between two gateways' copies of an uplink


def _address(frame: Frame) -> int:
    return zlib.crc32((frame.device or "").encode()) >> 7


def _dashed(eui: str) -> str:
    return bytes.fromhex(eui).hex("-")


def _chirpstack_reception(heard: Reading) -> dict[str, object]:
    location = heard.latitude and {"latitude": heard.latitude, "longitude": heard.longitude}
    fields = {"gatewayId": heard.receiver, "rssi": int(heard.rssi), "snr": heard.snr, "location": location}
    return {key: value for key, value in fields.items() if value}  # ChirpStack leaves zero values out


def _chirpstack(frame: Frame, time: float) -> Iterator[Event]:
    modulation = {"lora": {"bandwidth": 125_000, "spreadingFactor": frame.spreading_factor}}
    event = {
        "time": format_time(time).replace("Z", "+00:00"),
        "deviceInfo": {
            "applicationId": _APPLICATION,
            "deviceName": frame.name or frame.device,
            "devEui": frame.device,
        },
        "devAddr": f"{_address(frame):08x}",
        "fCnt": frame.counter,
        "fPort": 1,
        "data": _PAYLOAD,
        "adr": bool(frame.adr),
        "rxInfo": list(map(_chirpstack_reception, frame.readings)),
        "txInfo": {"frequency": _FREQUENCY, "modulation": modulation},
    }
    yield MqttEvent(
        time,
        _SOURCE,
        f"application/{_APPLICATION}/device/{frame.device}/event/up",
        msgspec.json.encode(event),
    )


def _conduit(frame: Frame, time: float) -> Iterator[Event]:
    device, counter = _dashed(frame.device or ""), frame.counter or 0
    for number, heard in enumerate(frame.readings):
        body = {
            "tmst": round(time * 1e6) % 2**32,
            "freq": _FREQUENCY / 1e6,
            "modu": "LORA",
            "datr": f"SF{frame.spreading_factor}BW125",
            "rssi": int(heard.rssi),
            "lsnr": heard.snr,
            "mhdr": struct.pack(
                "<BIBH", _UNCONFIRMED_UP, _address(frame), _ADR * bool(frame.adr), counter % 2**16
            ).hex(),
            "port": 1,
            "data": _PAYLOAD,
            "seqn": counter,
            "fcnt": counter,
            "deveui": device,
            "gweui": _dashed(heard.receiver),
            "time": format_time(time).replace("Z", "000Z"),
        }
        yield MqttEvent(time + number * _COPY_GAP, _SOURCE, f"lora/{device}/up", msgspec.json.encode(body))


def _frame_json(frame: Frame, time: float) -> Iterator[Event]:
    yield MqttEvent(time, _SOURCE, "radiofix/frames", encode_frame(frame))


def _serial(frame: Frame, time: float) -> Iterator[Event]:
    yield SerialEvent(time, _SOURCE, encode_frame(frame) + b"\r\n")


_LORA_ROUTES = {"chirpstack", "conduit"}
_ROUTES: dict[str, Callable[[Frame, float], Iterator[Event]]] = {
    "chirpstack": _chirpstack,
    "conduit": _conduit,
    "frames": _frame_json,
    "serial": _serial,
}


def recorded_events(frames: Sequence[Frame], routes: Sequence[str]) -> list[Event]:
    """The traffic in time order, without the truth. Devices take the routes in turn."""
    is_lora = all(frame.spreading_factor for frame in frames)
    if not is_lora and _LORA_ROUTES.intersection(routes):
        raise SettingsError("this site has no LoRa uplinks: use --via frames or --via serial")
    routes = routes or ["chirpstack" if is_lora else "frames"]
    devices = sorted({frame.device or "" for frame in frames})
    senders = {device: _ROUTES[routes[number % len(routes)]] for number, device in enumerate(devices)}
    traffic = [
        message
        for frame in frames
        for message in senders[frame.device or ""](
            msgspec.structs.replace(frame, truth=None), frame.time or 0
        )
    ]
    return sorted(traffic, key=lambda message: message.time)
