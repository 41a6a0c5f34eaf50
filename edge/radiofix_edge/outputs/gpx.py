"""Positions as GPX 1.1: a track for each device, and a waypoint for each frame that has none."""

import re
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from html import escape
from itertools import groupby
from operator import itemgetter
from typing import BinaryIO

from radiofix_edge.answer import NoFix, Position
from radiofix_edge.errors import SettingsError
from radiofix_edge.frame import UNKNOWN_DEVICE
from radiofix_edge.outputs.zoned import ZonedPosition
from radiofix_edge.site import Site

_START = b"""<?xml version="1.0" encoding="UTF-8"?>
<gpx version="1.1" creator="radiofix" xmlns="http://www.topografix.com/GPX/1/1">
"""
_NOT_XML = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


@contextmanager
def gpx_tracks(file: BinaryIO, site: Site) -> Iterator[Callable[[Sequence[Position | NoFix]], None]]:
    """Devices take turns in a file and a track must be whole, so its points wait on disk until the end."""
    if site.origin is None:
        raise SettingsError("GPX needs degrees and this site is in metres; use CSV, or train with --origin")
    with closing(sqlite3.connect("")) as waiting:  # a private temporary file
        waiting.execute("CREATE TABLE points (key, device, point)")

        def write(messages: Sequence[Position | NoFix]) -> None:
            fixes = [each for each in messages if isinstance(each, Position) and each.latitude is not None]
            file.writelines(_point("wpt", fix) for fix in fixes if fix.device == UNKNOWN_DEVICE)
            tracked = (fix for fix in fixes if fix.device != UNKNOWN_DEVICE)
            rows = ((fix.device.casefold(), fix.name or fix.device, _point("trkpt", fix)) for fix in tracked)
            waiting.executemany("INSERT INTO points VALUES (?, ?, ?)", rows)

        file.write(_START)
        try:
            yield write
        finally:
            rows = waiting.execute("SELECT * FROM points ORDER BY key, rowid")
            for _, track in groupby(rows, itemgetter(0)):
                for number, (_, device, point) in enumerate(track):
                    if number == 0:
                        file.write(f"<trk><name>{_text(device)}</name><trkseg>\n".encode())
                    file.write(point)
                file.write(b"</trkseg></trk>\n")
            file.write(b"</gpx>\n")


def _point(tag: str, fix: Position) -> bytes:
    notes = [f"radius68 {fix.radius68} m", f"radius95 {fix.radius95} m"]
    if fix.floor is not None:
        notes.append(f"floor {fix.floor}")
    if isinstance(fix, ZonedPosition):
        notes += [*(f"in {zone}" for zone in fix.zones), *map(str, fix.events)]
    time = f"<time>{fix.time}</time>" if fix.time else ""
    place = f'lat="{fix.latitude:.7f}" lon="{fix.longitude:.7f}"'
    return f"<{tag} {place}>{time}<desc>{_text(', '.join(notes))}</desc></{tag}>\n".encode()


def _text(text: str) -> str:
    return escape(_NOT_XML.sub("\ufffd", text), quote=False)
