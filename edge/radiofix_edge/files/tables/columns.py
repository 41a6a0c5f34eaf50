"""What a table's headers say that its columns hold."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from radiofix_edge.errors import InputError
from radiofix_edge.files.options import ReadOptions
from radiofix_edge.limits import MAX_NAME_LENGTH

# For each role, the headers that name it, the surest first.
_ROLE_NAMES = {
    "latitude": "latitude lat gpslatitude gpslat",
    "longitude": "longitude lon lng long gpslongitude gpslon gpslng",
    "x": "x posx xpos xcoord xcoordinate easting",
    "y": "y posy ypos ycoord ycoordinate northing",
    "z": "z posz zpos zcoord zcoordinate",
    "floor": "floor floorid storey",
    "device": "device deveui deviceeui deviceid devicename",
    "time": "time timestamp datetime rxtime receivedat timeutc utc epoch unixtime",
    "date": "date",
    "counter": "counter fcnt framecounter",
    "sf": "sf spreadingfactor",
    "adr": "adr",
    "power": "power txpower transmitpower",
    "receiver": "receiver receiverid gateway gatewayid gatewayeui gweui bssid mac",
    "rssi": "rssi rss signalstrength",
    "snr": "snr lsnr",
    "network": "network",
}
_ROLES = {
    name: (role, rank) for role, names in _ROLE_NAMES.items() for rank, name in enumerate(names.split())
}
_READING_ROLES = ("receiver", "rssi", "snr", "network")
# Columns whose numbers can pass for levels.
_OTHER_DATA = re.compile(
    r"unnamed\d*|index|id|row|[hvp]?dop|(gps)?alt(itude)?|height|elevation|depth|accuracy|speed|heading"
    r"|bearing|temp(erature)?[cf]?|humidity|batt(ery)?(level)?|noise(floor)?|esp|margin|offset"
    r"|(user|phone|space|building|room|point)id|relativeposition|notes?|comments?|remarks?|label"
    r"|(min|max|mean|avg|average|best)rssi|rssi(min|max|mean|avg)|total|sum|mean|average"
)
_UNIT = re.compile(r"\s*[(\[](dbm?|m|metres|meters|deg|degrees|°|m?s|utc|wgs ?84|%|°?[cf])[)\]]$", re.I)
_MEASURE = re.compile(r"(l?snr|rssi)[\s_.:/-]+(.+)|(.+?)[\s_.:/-]+[(\[]?(l?snr|rssi)[)\]]?", re.I)
_NOT_A_WORD = re.compile(r"[\W_]+")
QUOTES = "'\"‘’“”"  # noqa: RUF001


def unquote(cell: str) -> str:
    return cell.strip().strip(QUOTES).strip()


def _header_key(header: str) -> str:
    return _NOT_A_WORD.sub("", _UNIT.sub("", unquote(header))).casefold()


@lru_cache(4096)
def role_of(header: str) -> str | None:
    return _ROLES.get(_header_key(header), (None,))[0]


def split_measure(header: str) -> tuple[str, bool]:
    """The receiver that a wide table's header names, and whether the column is its SNR."""
    name = _UNIT.sub("", unquote(header))
    if match := _MEASURE.fullmatch(name):
        return match[2] or match[3], (match[1] or match[4]).lower() != "rssi"
    return name, False


@dataclass(frozen=True)
class Columns:
    headers: list[str]
    roles: dict[str, int]
    candidates: list[int]  # columns that may be a wide table's receivers

    @property
    def is_long(self) -> bool:
        return "receiver" in self.roles

    def describe(self, role: str) -> str:
        header = self.headers[self.roles[role]]
        return role if header.casefold() == role else f"{role} from '{header}'"


def name_columns(header_row: Sequence[str], options: ReadOptions) -> Columns:
    headers = [unquote(header) for header in header_row]
    for number, header in enumerate(headers, 1):
        if len(header) > MAX_NAME_LENGTH:
            raise InputError(
                f"the header of column {number} is over {MAX_NAME_LENGTH} characters; shorten it"
            )
    keys = [_header_key(header) for header in headers]
    roles = _named_by_flags(keys, options)
    taken = {*roles.values(), *(_find(keys, "--ignore", header) for header in options.ignore)}
    known = sorted((_ROLES[key][1], index) for index, key in enumerate(keys) if key in _ROLES)
    for _, index in known:
        if index not in taken:
            roles.setdefault(_ROLES[keys[index]][0], index)
    if "time" not in roles and "date" in roles:
        roles["time"] = roles.pop("date")
    if "receiver" not in roles or "rssi" not in roles:
        for role in _READING_ROLES:
            roles.pop(role, None)
    _settle_coordinates(roles, headers, planar=options.x is not None)
    candidates = [
        index
        for index, key in enumerate(keys)
        if key and index not in taken and not _OTHER_DATA.fullmatch(key)
        if key not in _ROLES or _ROLES[key][0] == "rssi"  # a survey of a single link
    ]
    return Columns(headers, roles, candidates)


def _named_by_flags(keys: list[str], options: ReadOptions) -> dict[str, int]:
    if options.x is None and options.y is None:
        return {}
    if options.x is None or options.y is None:
        raise InputError("--x and --y go together; give both")
    return {"x": _find(keys, "--x", options.x), "y": _find(keys, "--y", options.y)}


def _find(keys: list[str], flag: str, header: str) -> int:
    if _header_key(header) not in keys:
        raise InputError(f"there is no column '{header}'; check the spelling after {flag}")
    return keys.index(_header_key(header))


def _settle_coordinates(roles: dict[str, int], headers: list[str], planar: bool) -> None:
    """Keep one pair of coordinates: degrees, unless flags ask for metres."""
    pairs = [("x", "y"), ("latitude", "longitude")] if planar else [("latitude", "longitude"), ("x", "y")]
    chosen = next((pair for pair in pairs if all(role in roles for role in pair)), ())
    for pair in pairs:
        for role, partner in (pair, pair[::-1]):
            if role in roles and not chosen:
                raise InputError(
                    f"there is a column '{headers[roles[role]]}' but none for {partner}; "
                    f"call it '{partner}', or name planar columns with --x and --y"
                )
            if pair != chosen:
                roles.pop(role, None)
    if "x" not in roles:
        roles.pop("z", None)
