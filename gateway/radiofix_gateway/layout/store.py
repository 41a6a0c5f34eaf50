"""The layout's file and pictures, in the state folder."""

import hashlib
import logging
import struct
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec.structs import replace

from radiofix_edge.atomic import atomic_write
from radiofix_edge.errors import InputError, refuse_newer
from radiofix_edge.frame import Truth
from radiofix_edge.names import floor_key, name_key

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
MAX_PICTURE_BYTES, MAX_PICTURE_SIDE = 8 << 20, 4096  # the latter in pixels
MAX_PLANS, MAX_RECEIVERS, MAX_NAMES = 100, 3000, 20_000
_PNG = struct.Struct(">16sII")  # the signature with the first chunk's head, the width and the height
_PNG_START = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"

Coordinate = Annotated[float, msgspec.Meta(ge=-1e8, le=1e8)]
Point = tuple[Coordinate, Coordinate]
Floor = int | Annotated[str, msgspec.Meta(min_length=1, max_length=64)] | None


class Plan(msgspec.Struct, frozen=True):
    corners: tuple[Point, Point, Point]  # top left, top right and bottom left
    in_degrees: bool  # longitude and latitude, or else x and y
    floor: Floor = None
    picture: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]*$")] = ""  # its checksum


class _Version(msgspec.Struct, frozen=True):
    version: int


class Layout(_Version, frozen=True):
    plans: tuple[Plan, ...] = ()
    receivers: dict[str, Truth] = {}  # by `name_key`, as are the names
    names: dict[str, str] = {}

    @property
    def receivers_on_one_floor(self) -> set[str]:
        """None at all on a site of several floors, which traffic cannot tell apart."""
        return set(self.receivers) if len(self.plans) < 2 else set()


class LayoutStore:
    """Each change is on disk when it returns."""

    def __init__(self, state: Path) -> None:
        self._file, self._pictures = state / "layout.json", state / "plans"
        self.layout = Layout(FORMAT_VERSION)
        if self._file.exists():
            try:
                content = self._file.read_bytes()
                found = msgspec.json.decode(content, type=_Version).version
                refuse_newer(f"{self._file}: layout", found, FORMAT_VERSION)
                self.layout = msgspec.json.decode(content, type=Layout)
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                aside = self._file.replace(self._file.with_suffix(".broken"))
                log.error("the layout is damaged, and was set aside: file=%s cause=%s", aside, error)

    def picture_file(self, plan: Plan) -> Path:
        return self._pictures / f"{plan.picture}.png"

    def set_plan(self, plan: Plan, picture: bytes) -> None:
        """In place of that floor's."""
        _check_picture(picture)
        _check_corners(plan)
        others = self._other_plans(plan.floor)
        _check_room(len(others), MAX_PLANS, "plans")
        if any(each.in_degrees != plan.in_degrees for each in others):
            way = "scaled in metres" if plan.in_degrees else "placed on the globe"
            raise InputError(f"the other floors' plans are {way}; do this one alike, or remove them")
        if any((each.floor is None) != (plan.floor is None) for each in others):
            raise InputError("with several plans each needs its floor; remove the one that has none")
        plan = replace(plan, picture=hashlib.sha256(picture).hexdigest()[:16])
        self._pictures.mkdir(0o700, exist_ok=True)
        with atomic_write(self.picture_file(plan), 0o600) as file:
            file.write(picture)
        self._save(plans=(*others, plan))

    def remove_plan(self, floor: Floor) -> None:
        self._save(plans=self._other_plans(floor))

    def set_receiver(self, receiver: str, place: Truth | None) -> None:
        receivers = {name: each for name, each in self.layout.receivers.items() if name != name_key(receiver)}
        _check_room(len(receivers), MAX_RECEIVERS, "placed receivers")
        self._save(receivers=receivers | ({name_key(receiver): place} if place else {}))

    def set_name(self, device: str, name: str | None) -> None:
        names = {each: its for each, its in self.layout.names.items() if each != name_key(device)}
        _check_room(len(names), MAX_NAMES, "names")
        if (names := names | ({name_key(device): name} if name else {})) != self.layout.names:
            self._save(names=names)

    def _other_plans(self, floor: Floor) -> tuple[Plan, ...]:
        return tuple(each for each in self.layout.plans if not same_floor(each.floor, floor))

    def _save(self, **changes: object) -> None:
        layout, before = replace(self.layout, **changes), self.layout
        with atomic_write(self._file, 0o600) as file:
            file.write(msgspec.json.encode(layout))
        self.layout = layout
        for unused in {*map(self.picture_file, before.plans)} - {*map(self.picture_file, layout.plans)}:
            unused.unlink(missing_ok=True)


def same_floor(first: Floor, second: Floor) -> bool:
    return first is second if first is None or second is None else floor_key(first) == floor_key(second)


def _check_picture(picture: bytes) -> None:
    """The page turns whatever it is given into a PNG, which cannot hold script."""
    start, width, height = _PNG.unpack_from(picture.ljust(_PNG.size))
    if start != _PNG_START:
        raise InputError("the picture is not a PNG")
    if not (0 < width <= MAX_PICTURE_SIDE and 0 < height <= MAX_PICTURE_SIDE):
        raise InputError(
            f"the picture has {width} by {height} pixels, and may have {MAX_PICTURE_SIDE} a side"
        )


def _check_corners(plan: Plan) -> None:
    (left, top), (right_x, right_y), (low_x, low_y) = plan.corners
    if (right_x - left) * (low_y - top) == (right_y - top) * (low_x - left):
        raise InputError("the plan has no area; choose two different points")
    if plan.in_degrees and not all(abs(east) <= 180 and abs(north) < 85 for east, north in plan.corners):
        raise InputError("the plan's corners are not longitudes and latitudes")


def _check_room(count: int, most: int, what: str) -> None:
    if count >= most:
        raise InputError(f"a site may have {most:,} {what}; remove some")
