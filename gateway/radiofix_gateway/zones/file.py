"""The zones file, which people and the map's editor may both write, and the copy of the last good one."""

import hashlib
import logging
import stat
from contextlib import suppress
from pathlib import Path

from radiofix_edge.atomic import atomic_write
from radiofix_edge.zones.drawing import Drawing, drawing_bytes, parse_drawing, read_drawing
from radiofix_gateway.settings import Settings

log = logging.getLogger(__name__)

NO_ZONES = b'{"type": "FeatureCollection", "features": []}\n'
_IN_DEGREES = {b"degrees": True, b"metres": False}


class ZonesFile:
    """Without `--zones` it is one in the state folder, which exists once a zone has been drawn."""

    def __init__(self, settings: Settings, state: Path) -> None:
        self.path = settings.zones or state / "drawn-zones.geojson"
        self.is_drawn = settings.zones is None
        self._may_be_empty = self.is_drawn or bool(settings.http)
        self._kept, self._units = state / "kept-zones.geojson", state / "kept-zones.units"
        self._stamp: tuple[int, ...] | None = self._file_stamp()

    @property
    def is_yet_to_be_drawn(self) -> bool:
        if self.path.exists():
            return False
        return self.is_drawn or (self._may_be_empty and self.path.parent.is_dir() and not self._kept.exists())

    @property
    def kept_in_degrees(self) -> bool | None:
        """How the kept zones were read."""
        return _IN_DEGREES.get(_content(self._units))

    def content(self) -> tuple[bytes, str]:
        """With its HTTP entity tag."""
        data = drawing_bytes(self.path) if self.path.exists() else NO_ZONES
        return data, hashlib.sha256(data).hexdigest()[:32]

    def read(self) -> Drawing:
        return read_drawing(self.path, note, self._may_be_empty)

    def parse(self, data: bytes) -> Drawing:
        return parse_drawing(data, "the zones", note, may_be_empty=True)

    def kept(self) -> Drawing | None:
        return read_drawing(self._kept, note, may_be_empty=True) if self._kept.exists() else None

    def is_kept(self, drawing: Drawing) -> bool:
        return drawing.text == _content(self._kept)

    def write(self, drawing: Drawing) -> None:
        target = self.path.resolve()
        with atomic_write(target, stat.S_IMODE(target.stat().st_mode) if target.exists() else 0o600) as file:
            file.write(drawing.text)
        self._stamp = self._file_stamp()

    def keep(self, drawing: Drawing, in_degrees: bool | None) -> None:
        units = next((name for name, each in _IN_DEGREES.items() if each == in_degrees), b"")
        with suppress(OSError):  # a full disk must not cost the zones
            for path, content in ((self._kept, drawing.text), (self._units, units)):
                if _content(path) != content:
                    with atomic_write(path, 0o600) as file:
                        file.write(content)

    def has_changed(self) -> bool:
        """Since the last call."""
        before, self._stamp = self._stamp, self._file_stamp()
        return before != self._stamp

    def look_again(self) -> None:
        self._stamp = None

    def _file_stamp(self) -> tuple[int, ...]:
        with suppress(OSError):
            status = self.path.stat()
            return status.st_ino, status.st_mtime_ns, status.st_size
        return ()


def note(text: str) -> None:
    log.warning("zones: %s", text)


def _content(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b""
