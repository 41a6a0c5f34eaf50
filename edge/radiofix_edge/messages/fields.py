"""The limits and the checks that all formats share."""

import binascii
import reprlib
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Annotated

import msgspec

from radiofix_edge.errors import InputError
from radiofix_edge.frame import NETWORKS, Reading
from radiofix_edge.limits import MAX_NAME_LENGTH, MAX_READINGS, WEAKEST_RSSI
from radiofix_edge.names import canonical_name, name_key
from radiofix_edge.times import parse_time

NOT_HEARD = (-200.0, 100.0)  # what surveys write in place of a level
MAX_SNR = 100  # dB either way
SPREADING_FACTORS = range(5, 13)

NETWORK_NAMES = {name: name for name in NETWORKS} | {
    "lorawan": "lora",
    "wi-fi": "wifi",
    "wlan": "wifi",
    "bt": "ble",
    "bluetooth": "ble",
    **dict.fromkeys(["cellular", "gsm", "cdma", "wcdma", "umts", "lte", "nr"], "cell"),
}

_POWERS = -30, 36  # dBm
_CLOCK_SET_AFTER = 946_684_800  # the year 2000; a gateway that has never had the time starts in 1970

Counter = Annotated[int, msgspec.Meta(ge=0, lt=2**32)]


class Location(msgspec.Struct, frozen=True, gc=False):
    """A gateway's, as network servers give it."""

    latitude: float | None = None
    longitude: float | None = None


# The receiver's name, RSSI, SNR and place, as far as a message gives them.
Reception = tuple[str | None, float | None, float | None, Location | None]


@lru_cache(8192)
def checked_name(name: str) -> str:
    """The canonical spelling of a device or receiver, which may be empty."""
    if len(name) > MAX_NAME_LENGTH:
        raise InputError(f"the name {reprlib.repr(name)} is over {MAX_NAME_LENGTH} characters: shorten it")
    try:
        name.encode()
    except UnicodeEncodeError as error:
        raise InputError(f"the name {name!a} is not valid Unicode: rename it") from error
    return canonical_name(name)


def optional_name(name: str | None) -> str | None:
    return (checked_name(name) or None) if name else None


def strongest(readings: Sequence[Reading]) -> tuple[Reading, ...]:
    """One reading for each receiver: that of its best antenna."""
    if len(readings) > MAX_READINGS:
        raise InputError(f"{len(readings)} readings in one frame: keep the strongest {MAX_READINGS}")
    best: dict[str, Reading] = {}
    for reading in readings:
        key = name_key(reading.receiver)
        if key not in best or reading.rssi > best[key].rssi:
            best[key] = reading
    return tuple(best.values())


def usable_readings(receptions: Iterable[Reception], network: str = "lora") -> tuple[Reading, ...]:
    """Leave out anonymous receivers and impossible levels, so that one faulty gateway costs only itself."""
    return strongest(
        [
            Reading(
                receiver,
                rssi,
                snr if snr is not None and -MAX_SNR < snr < MAX_SNR else None,
                network,
                *(stated_place(place.latitude, place.longitude) if place else ()),
            )
            for name, rssi, snr, place in receptions
            if name and rssi is not None and WEAKEST_RSSI < rssi < 0 and (receiver := checked_name(name))
        ]
    )


def stated_place(latitude: float | None, longitude: float | None) -> tuple[float, float] | tuple[()]:
    """Nothing for a place that was never set, which servers give as zeros, or that is not on the globe."""
    if latitude and longitude and -90 <= latitude <= 90 and -180 <= longitude <= 180:
        return latitude, longitude
    return ()


def stated_power(value: object) -> float | None:
    """Nothing for what cannot be dBm, since users have keys and columns of this name for other things."""
    if isinstance(value, int | float) and not isinstance(value, bool) and _POWERS[0] <= value <= _POWERS[1]:
        return float(value)
    return None


def clock_time(*candidates: str | float | None) -> float | None:
    """The first of these times that comes from a clock that was set."""
    for candidate in candidates:
        try:
            if candidate and (seconds := parse_time(candidate)) > _CLOCK_SET_AFTER:
                return seconds
        except InputError:
            continue
    return None


def spreading_factor(value: int | None) -> int | None:
    return value if value is not None and value in SPREADING_FACTORS else None


def stated_spreading_factor(value: int | None) -> int | None:
    """As a user gives it, in a frame or a table. Servers write 0 for a packet that is not LoRa."""
    if value and value not in SPREADING_FACTORS:
        raise InputError(f"{value} is not a spreading factor: give 5 to 12, or leave it out")
    return value or None


def stated_snr(value: float | None) -> float | None:
    """As a user gives it, in a frame or a table."""
    if value is None or -MAX_SNR < value < MAX_SNR:
        return value
    if value in NOT_HEARD:
        return None
    raise InputError(
        f"snr {value:g} is out of range: give dB, between -{MAX_SNR} and {MAX_SNR}, or leave it out"
    )


def from_base64(text: str | None) -> bytes | None:
    """None where the text is damaged: the levels beside a payload are good without it."""
    try:
        return None if text is None else binascii.a2b_base64(text + "==")
    except ValueError:
        return None


def given_name(name: object, device: str | None) -> str | None:
    """What people call a device. A bad one is passed over, since the levels are good without it."""
    return _given_name(name, device) if isinstance(name, str) and device else None


@lru_cache(8192)
def _given_name(name: str, device: str) -> str | None:
    name = name.strip()[:MAX_NAME_LENGTH].encode(errors="replace").decode()
    return name if name and name_key(name.removeprefix("eui-")) != name_key(device) else None
