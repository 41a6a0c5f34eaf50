"""The one type that every source yields."""

import msgspec

NETWORKS = ("lora", "wifi", "cell", "ble", "sigfox")
UNKNOWN_DEVICE = "unknown"


class Reading(msgspec.Struct, frozen=True, gc=False, omit_defaults=True):
    """The level of one radio link."""

    receiver: str  # spelled by `canonical_name`
    rssi: float  # dBm
    snr: float | None = None  # dB
    network: str | None = None  # one of NETWORKS
    latitude: float | None = None  # where the receiver says that it stands
    longitude: float | None = None


class Truth(msgspec.Struct, frozen=True, gc=False, omit_defaults=True):
    """Where the device really was: degrees, or the site's own metres."""

    latitude: float | None = None
    longitude: float | None = None
    x: float | None = None
    y: float | None = None
    z: float | None = None
    floor: int | str | None = None


class Frame(msgspec.Struct, frozen=True, gc=False, omit_defaults=True):
    """One transmission and everything that heard it, or one scan and everything it heard."""

    readings: tuple[Reading, ...]
    device: str | None = None  # spelled by `canonical_name`
    time: float | None = None  # seconds since 1970, UTC
    counter: int | None = None
    spreading_factor: int | None = None
    truth: Truth | None = None
    adr: bool | None = None  # the LoRaWAN bit by which a device lets the server lower its power
    power: float | None = None  # dBm, where the transmit power is stated
    name: str | None = None  # what people call the device
