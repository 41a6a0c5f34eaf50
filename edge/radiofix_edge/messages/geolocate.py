"""A phone's scans, in the geolocate and geosubmit bodies of Ichnaea's API."""

import msgspec

from radiofix_edge.frame import Frame, Truth
from radiofix_edge.messages.fields import Reception, clock_time, strongest, usable_readings
from radiofix_edge.messages.origin import Origin
from radiofix_edge.messages.truth import MAX_ACCURACY, gps_fix
from radiofix_edge.messages.uplink import Uplink


class _Station(msgspec.Struct, gc=False, rename="camel"):
    mac_address: str | None = None
    signal_strength: float | None = None
    signal_to_noise_ratio: float | None = None
    ssid: str | None = None

    def reception(self) -> Reception:
        return self.mac_address, self.signal_strength, self.signal_to_noise_ratio or None, None


class _Cell(msgspec.Struct, gc=False, rename="camel"):
    mobile_country_code: int | str | None = None
    mobile_network_code: int | str | None = None  # officially digits, such as "01"
    location_area_code: int | None = None
    cell_id: int | None = None
    signal_strength: float | None = None

    def reception(self) -> Reception:
        codes = (self.mobile_country_code, self.mobile_network_code, self.location_area_code, self.cell_id)
        parts = list(map(str, codes))
        # Android reports the parts that it does not know of a neighbour cell as -1 or 2^31 - 1.
        known = all(part.isdecimal() and part != "2147483647" for part in parts)
        return "-".join(parts) if known else None, self.signal_strength, None, None


class _Position(msgspec.Struct, gc=False):
    latitude: float | None = None
    longitude: float | None = None
    accuracy: float | None = None
    source: str | None = None

    def truth(self) -> Truth | None:
        # A fused position may itself have been worked out from these access points.
        if self.source == "fused" or (self.accuracy or 0) > MAX_ACCURACY:
            return None
        return gps_fix(self.latitude, self.longitude)


class _Scan(msgspec.Struct, gc=False, rename="camel"):
    wifi_access_points: list[_Station] | None = None
    cell_towers: list[_Cell] | None = None
    bluetooth_beacons: list[_Station] | None = None
    timestamp: float | None = None
    position: _Position | None = None


class _Submission(msgspec.Struct, gc=False):
    items: list[_Scan]


_SCANS = msgspec.json.Decoder(_Scan, strict=False)
_SUBMISSIONS = msgspec.json.Decoder(_Submission, strict=False)


def is_private(ssid: str | None) -> bool:
    """Whether a Wi-Fi network is hidden, or its owner has opted out of mapping."""
    return ssid is not None and (not ssid.strip("\0") or ssid.lower().endswith("_nomap"))


def decode_request(payload: bytes, origin: Origin) -> list[Uplink]:
    return [_uplink(_SCANS.decode(payload))]


def decode_submission(payload: bytes, origin: Origin) -> list[Uplink]:
    return [_uplink(scan) for scan in _SUBMISSIONS.decode(payload).items]


def _uplink(scan: _Scan) -> Uplink:
    public = (point for point in scan.wifi_access_points or () if not is_private(point.ssid))
    readings = strongest(
        usable_readings((point.reception() for point in public), "wifi")
        + usable_readings((cell.reception() for cell in scan.cell_towers or ()), "cell")
        + usable_readings((beacon.reception() for beacon in scan.bluetooth_beacons or ()), "ble")
    )
    truth = scan.position.truth() if scan.position else None
    return Uplink(Frame(readings, time=clock_time(scan.timestamp), truth=truth))
