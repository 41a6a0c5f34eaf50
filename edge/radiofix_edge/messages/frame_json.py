"""radiofix's own frame JSON, in both directions."""

import difflib
import math
import reprlib
from collections.abc import Mapping
from datetime import datetime
from functools import lru_cache
from typing import Annotated, Any

import msgspec

from radiofix_edge.errors import InputError
from radiofix_edge.frame import NETWORKS, Frame, Reading, Truth
from radiofix_edge.limits import WEAKEST_RSSI
from radiofix_edge.messages.fields import (
    NETWORK_NAMES,
    NOT_HEARD,
    checked_name,
    given_name,
    optional_name,
    stated_place,
    stated_power,
    stated_snr,
    stated_spreading_factor,
    strongest,
)
from radiofix_edge.messages.origin import NO_ORIGIN, Origin
from radiofix_edge.messages.uplink import Uplink
from radiofix_edge.times import as_datetime, format_time, parse_time

_NOT_HEARD = (None, *NOT_HEARD)
_MAX_KEY_LENGTH = 32  # characters; a longer key is no slip of the finger

# Keys that other tools use for our fields. Ignoring one would lose its value unnoticed.
_OTHER_WORDS = {
    "time": ("timestamp", "ts", "t", "date", "datetime"),
    "device": ("deveui", "dev", "id", "deviceid", "devicename"),
    "counter": ("fcnt", "seq", "seqn"),
    "spreading_factor": ("sf",),
    "truth": ("latitude", "longitude", "lat", "lon", "lng", "x", "y", "z", "floor", "position", "location"),
    "snr": ("lsnr", "lorasnr"),
    "network": ("net", "type"),
    "latitude": ("lat",),
    "longitude": ("lon", "lng", "long"),
    "floor": ("level", "storey"),
}


class _Reading(msgspec.Struct, gc=False, forbid_unknown_fields=True, omit_defaults=True):
    receiver: str | int
    rssi: float | None
    snr: float | None = None
    network: str | None = None
    latitude: Any = None
    longitude: Any = None


class _Truth(Truth, frozen=True, gc=False, forbid_unknown_fields=True):
    pass


class _Frame(msgspec.Struct, gc=False, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    device: str | int | None = None
    time: str | float | None = None
    counter: Annotated[int, msgspec.Meta(ge=0, le=2**53)] | None = None
    spreading_factor: int | None = None
    readings: list[_Reading]
    truth: _Truth | None = None
    adr: Any = None
    power: Any = None
    name: Any = None


# A key that resembles one of these is the user's own, such as "addr" or "tower".
_EXTRAS = {
    (_Frame, "adr"),
    (_Frame, "power"),
    (_Frame, "name"),
    (_Reading, "latitude"),
    (_Reading, "longitude"),
}
_DECODER = msgspec.json.Decoder(_Frame)


def encode_frame(frame: Frame) -> bytes:
    """One line of JSON, without the line end. Times keep their microseconds."""
    fields = {
        "device": frame.device,
        "name": frame.name,
        "time": None if frame.time is None else _exact_time(frame.time),
        "counter": frame.counter,
        "spreading_factor": frame.spreading_factor,
        "adr": frame.adr,
        "power": frame.power,
        "readings": frame.readings,
        "truth": frame.truth,
    }
    return msgspec.json.encode({key: value for key, value in fields.items() if value is not None})


def _exact_time(seconds: float) -> str | datetime:
    return format_time(seconds) if round(seconds, 3) == seconds else as_datetime(seconds)


def decode(payload: bytes, origin: Origin) -> list[Uplink]:
    try:
        body = _DECODER.decode(payload)
    except msgspec.ValidationError:
        body = msgspec.convert(_respell_frame(msgspec.json.decode(payload)), _Frame, strict=False)
    device = None if body.device is None else optional_name(str(body.device))
    frame = Frame(
        strongest([_reading(entry) for entry in body.readings if entry.rssi not in _NOT_HEARD]),
        device,
        None if body.time is None or body.time == "" else parse_time(body.time),
        body.counter,
        stated_spreading_factor(body.spreading_factor),
        body.truth and _truth(body.truth),
        bool(body.adr) if body.adr in (True, False) else None,
        None if body.power is None else stated_power(_number(body.power)),
        name=given_name(body.name, device),
    )
    return [Uplink(frame)]


def checked_frame(made: Frame | Mapping[str, Any]) -> Frame:
    """A frame that a program made, under the rules of frame JSON. NaN counts as absent."""
    try:
        return decode(_ENCODER.encode(made), NO_ORIGIN)[0].frame
    except (msgspec.ValidationError, TypeError, UnicodeError) as error:
        raise InputError(f"{error}: correct that field") from None


def _plain_value(value: Any) -> Any:
    """Of NumPy's and pandas' numbers and times."""
    if isinstance(value, datetime):
        return value.isoformat()
    if hasattr(value, "item"):
        return value.item()
    raise TypeError(f"a frame cannot hold a {type(value).__name__}")


_ENCODER = msgspec.json.Encoder(enc_hook=_plain_value)


def _reading(entry: _Reading) -> Reading:
    receiver, rssi, network = checked_name(str(entry.receiver)), entry.rssi, entry.network
    if not receiver:
        raise InputError("a reading has an empty receiver: give it a name")
    if rssi is None or not WEAKEST_RSSI < rssi <= 0:
        raise InputError(f"rssi {rssi} of {receiver!r} is not a level: give dBm, from {WEAKEST_RSSI} to 0")
    if network is not None and network not in NETWORKS:
        plain = _plain(network)
        network = NETWORK_NAMES.get(plain)
        if plain and network is None:
            raise InputError(f"unknown network {reprlib.repr(entry.network)}: use {', '.join(NETWORKS)}")
    place = () if entry.latitude is None else stated_place(_number(entry.latitude), _number(entry.longitude))
    return Reading(receiver, rssi, stated_snr(entry.snr), network, *place)


def _number(value: Any) -> float | None:
    """None for anything else, as users may have a key of the same name for something of their own."""
    try:
        return msgspec.convert(value, float, strict=False)
    except msgspec.ValidationError:
        return None


def _truth(given: _Truth) -> Truth | None:
    latitude, longitude, x, y = given.latitude, given.longitude, given.x, given.y
    if (latitude is None) != (longitude is None) or (x is None) != (y is None):
        raise InputError("truth has half a position: give latitude and longitude, or x and y")
    if latitude is not None and longitude is not None:
        if not (abs(latitude) <= 90 and abs(longitude) <= 180):
            raise InputError(f"truth {latitude}, {longitude} is not in degrees: give metres as x and y")
        if latitude == longitude == 0:  # what a GPS reports before it has a fix
            latitude = longitude = None
    if not math.isfinite((x or 0) + (y or 0) + (given.z or 0)):
        raise InputError("truth has a coordinate that is not a number: give metres")
    truth = Truth(latitude, longitude, x, y, given.z, given.floor)
    return None if truth == Truth() else truth


def is_readings_key(key: str) -> bool:
    """Whether a message with this key is meant as a frame, however it is spelled."""
    return len(key) <= _MAX_KEY_LENGTH and _meant(key, ("readings",)) is not None


def _respell_frame(body: Any) -> Any:
    body = _respell(body, _Frame)
    if isinstance(body.get("readings"), list):
        body["readings"] = [_respell(entry, _Reading) for entry in body["readings"]]
    body["truth"] = _respell(body.get("truth"), _Truth)
    return body


def _respell(body: Any, shape: type[msgspec.Struct]) -> Any:
    """Accept keys in any case, refuse those that look like a slip, and drop the user's own additions."""
    if not isinstance(body, dict):
        return body
    respelled: dict[str, Any] = {}
    slips = {}
    for key, value in body.items():
        field = _meant(key, shape.__struct_fields__) if len(key) <= _MAX_KEY_LENGTH else None
        if field is None:
            continue
        if _plain(key) != _plain(field):
            if (shape, field) not in _EXTRAS:
                slips[field] = key
        elif respelled.setdefault(field, value) is not value:
            raise InputError(f"the key {field!r} is there twice, once as {key!r}: keep one")
    for field, key in slips.items():
        if field not in respelled:
            raise InputError(f"unknown key {key!r}: its value belongs under {field!r}")
    return respelled


@lru_cache(1024)
def _meant(key: str, fields: tuple[str, ...]) -> str | None:
    plain = _plain(key)
    for field in fields:
        if plain in _OTHER_WORDS.get(field, ()) or sorted(plain) == sorted(_plain(field)):
            return field
    return next(iter(difflib.get_close_matches(plain, fields, n=1, cutoff=0.65)), None)


def _plain(word: str) -> str:
    return "".join(filter(str.isalnum, word.casefold()))
