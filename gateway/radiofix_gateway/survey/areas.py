"""Which stored frames were surveyed in an area."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from radiofix_edge.errors import InputError, SettingsError
from radiofix_edge.frame import Truth
from radiofix_edge.names import floor_key, name_key
from radiofix_edge.site import Floats, Site, great_circle
from radiofix_edge.zones.drawing import Drawing, read_drawing
from radiofix_edge.zones.placing import place
from radiofix_edge.zones.polygons import Polygons
from radiofix_gateway.survey.marking import typed_place
from radiofix_gateway.wording import printable

Chosen = NDArray[np.bool_]


class Places(NamedTuple):
    """A row for each frame. What its truth does not say is NaN."""

    ids: NDArray[np.int64]
    degrees: Floats
    metres: Floats
    floors: NDArray[np.int64]  # into `floor_names`, or -1
    floor_names: tuple[str, ...]

    @classmethod
    def of(cls, truths: Iterable[tuple[int, Truth]]) -> Self:
        names: dict[str, int] = {}

        def row(number: int, truth: Truth) -> tuple[float | None, ...]:
            floor = -1 if truth.floor is None else names.setdefault(floor_key(truth.floor), len(names))
            return number, floor, truth.latitude, truth.longitude, truth.x, truth.y

        table = np.fromiter((cell for each in truths for cell in row(*each)), float).reshape(-1, 6)
        ids, floors = table[:, :2].astype(np.int64).T
        return cls(ids, table[:, 2:4], table[:, 4:], floors, tuple(names))

    def on_floor(self, floor: str) -> Chosen:
        key = floor_key(floor)
        return np.isin(self.floors, [number for number, name in enumerate(self.floor_names) if name == key])

    def like(self, typed: Truth) -> tuple[Floats, Floats]:
        """The frames' places, and the typed one, in the units in which it was typed."""
        planar = typed.x is not None
        points, others = (self.metres, self.degrees) if planar else (self.degrees, self.metres)
        if np.isnan(points).all() and not np.isnan(others).all():
            units, flag = ("degrees", "--degrees LAT,LON") if planar else ("x and y", "--at X,Y")
            raise SettingsError(f"these frames were surveyed in {units}; give the place as {flag}")
        return points, np.array((typed.x, typed.y) if planar else (typed.latitude, typed.longitude), float)


class Area:
    """A circle, a box or a zone, a floor, or both, as `survey delete` takes them."""

    def __init__(
        self,
        at: str | None,
        degrees: str | None,
        to: str | None,
        radius: float | None,
        zones: Path | None,
        zone: str | None,
        floor: str | None,
    ) -> None:
        self._floor, self._radius = floor, radius
        self._place = self._corner = self._drawing = None
        if (zones is None) != (zone is None):
            raise SettingsError("give --zones FILE.geojson and --zone NAME together")
        if (at, degrees, to, radius) != (None,) * 4:
            if zones:
                raise SettingsError("give one area: a zone, or a place with --radius or --to")
            self._place = typed_place(at, degrees, None)
            if (to is None) == (radius is None):
                raise SettingsError("give the place either --radius METRES, or --to and the opposite corner")
            if to is not None:
                self._corner = _opposite(to, self._place)
            if self._place.z is not None or (self._corner and self._corner.z is not None):
                raise SettingsError("an area has no height; give X,Y, and perhaps --floor")
        elif zones and zone is not None:
            self._drawing = _one_zone(read_drawing(zones, lambda _: None), zone)

    def ids_in(self, places: Places) -> list[int]:
        chosen = np.ones(len(places.ids), bool) if self._floor is None else places.on_floor(self._floor)
        if self._drawing:
            chosen &= _in_zone(places, self._drawing)
        elif self._place and self._corner:
            chosen &= _in_box(places, self._place, self._corner)
        elif self._place and self._radius:
            points, centre = places.like(self._place)
            planar = self._place.x is not None
            away = np.hypot(*(points - centre).T) if planar else great_circle(points, centre)
            chosen &= away <= self._radius
        return list(map(int, places.ids[chosen]))


def _opposite(text: str, corner: Truth) -> Truth:
    try:
        return typed_place(None, text, None) if corner.x is None else typed_place(text, None, None)
    except SettingsError:
        units = "LAT,LON" if corner.x is None else "X,Y"
        raise SettingsError(f"--to {text!r} is not a corner; give {units}, with decimal points") from None


def _in_box(places: Places, first: Truth, second: Truth) -> Chosen:
    points, corner = places.like(first)
    offsets, diagonal = points - corner, places.like(second)[1] - corner
    if first.x is None:  # the short way round the globe
        for each in (offsets, diagonal):
            each[..., 1] -= 360 * np.round(each[..., 1] / 360)
    return np.asarray(((offsets >= diagonal.clip(max=0)) & (offsets <= diagonal.clip(min=0))).all(axis=1))


def _one_zone(drawing: Drawing, name: str) -> Drawing:
    shapes = [each for each in drawing.shapes if each.name == name]
    if not (shapes := shapes or [each for each in drawing.shapes if name_key(each.name) == name_key(name)]):
        names = printable(", ".join(dict.fromkeys(each.name for each in drawing.shapes)))
        raise SettingsError(f"{drawing.source}: there is no zone {name!r}; it has {names[:200]}")
    return drawing._replace(shapes=shapes)


def _in_zone(places: Places, drawing: Drawing) -> Chosen:
    """A drawing does not say its units. It is in degrees if that puts it near most frames in degrees."""
    has_metres = not np.isnan(places.metres).all()
    if len(known := places.degrees[~np.isnan(places.degrees[:, 0])]):
        latitude, longitude = np.quantile(known, 0.5, axis=0, method="lower").tolist()
        site = Site(planar=False, origin=(latitude, longitude), floors=places.floor_names)
        points = site.to_metres(*places.degrees.T)
        try:
            return _inside(drawing, site, points, np.zeros((1, 2)) if has_metres else points, places)
        except InputError:
            if not has_metres:
                raise
    if not has_metres:
        return np.zeros(len(places.ids), bool)
    return _inside(
        drawing, Site(planar=True, floors=places.floor_names), places.metres, places.metres, places
    )


def _inside(drawing: Drawing, site: Site, points: Floats, near: Floats, places: Places) -> Chosen:
    areas, _ = place(drawing, site, near[~np.isnan(near[:, 0])], lambda _: None)
    polygons, chosen = Polygons([area.rings for area in areas]), np.zeros(len(points), bool)
    for number, area in enumerate(areas):
        inside = polygons.contain(np.array([number]), points[None, :, 0], points[None, :, 1])[0]
        chosen |= inside if area.floor is None else inside & (places.floors == area.floor)
    return chosen
