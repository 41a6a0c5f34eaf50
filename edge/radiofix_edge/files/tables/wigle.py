"""WiGLE's CSV export, which has a row for each sighting and no scan number."""

import re
from contextlib import suppress
from datetime import datetime, timedelta

from radiofix_edge.errors import InputError
from radiofix_edge.files.tables.cells import STRONGEST_LEVEL, WEAKEST_LEVEL
from radiofix_edge.files.tables.long import network_in
from radiofix_edge.files.tables.table import NumberedRows, Table
from radiofix_edge.messages.geolocate import is_private

SIGNATURE = b"WigleWifi-"
_COLUMNS = (
    "FirstSeen",
    "Type",
    "MAC",
    "RSSI",
    "CurrentLatitude",
    "CurrentLongitude",
    "SSID",
    "AccuracyMeters",
)
_LONG_HEADER = ["time", "network", "receiver", "rssi", "latitude", "longitude"]
_CELL = re.compile(r"([0-9]{3})([0-9]{2,3})_([0-9]+)_([0-9]+)")
_SCAN_LENGTH = timedelta(seconds=1)  # times are whole seconds, so one scan can straddle two
_WORST_ACCURACY = 100.0  # metres; a vaguer position came from the networks, not from GPS


def as_long_table(export: Table) -> Table:
    """The sightings that may be used, with one time for all those of a scan."""
    headers = [header.strip().lower() for header in export.header]
    if missing := [name for name in _COLUMNS if name.lower() not in headers]:
        raise InputError(f"this WiGLE file has no column {missing[0]}; export it again from the app")
    indices = [headers.index(name.lower()) for name in _COLUMNS]

    def rows(after: int) -> NumberedRows:
        scan: tuple[datetime, str, str] | None = None
        for line, row in export.rows(after - export.header_line):
            time, kind, receiver, level, latitude, longitude, ssid, accuracy = (
                row[i].strip() for i in indices
            )
            network = network_in(kind)
            if network is None or (network == "wifi" and is_private(ssid)):
                continue
            if network == "cell":
                if not (cell := _CELL.fullmatch(receiver)):
                    continue
                receiver = "-".join(cell.groups())
            with suppress(ValueError):  # the table reader explains what is wrong with a number or a time
                if not WEAKEST_LEVEL < float(level) < STRONGEST_LEVEL:  # Android's marks for an unknown level
                    continue
                seen = datetime.fromisoformat(time).replace(tzinfo=None)
                if scan is None or scan[1:] != (latitude, longitude) or abs(seen - scan[0]) > _SCAN_LENGTH:
                    scan = (seen, latitude, longitude)
                time = scan[0].isoformat()
                if float(accuracy) > _WORST_ACCURACY:
                    latitude = longitude = ""
            yield line, [time, network, receiver, level, latitude, longitude]

    return Table(_LONG_HEADER, export.header_line, export.delimiter, rows, frames_part_by_place=True)
