"""Puts a drawing on a site: works out its units, and gives each shape in the site's metres."""

import re
import reprlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from radiofix_edge.errors import InputError
from radiofix_edge.site import Floats, Site
from radiofix_edge.zones.drawing import Drawing, Shape

# WGS 84, and the European, American and Australian datums that stay within two metres of it.
_DEGREES = re.compile(r"(?:CRS:?84h?|\b(?:4326|4979|4258|4269|4283|7844))$", re.IGNORECASE)
_WEB_MERCATOR = re.compile(r"\b(?:3857|900913)$")
_MERCATOR_RADIUS = 6_378_137.0  # metres
_FAR = 100_000.0  # metres from the surveyed area
_SMALLEST = 0.1  # metres across; a polygon in degrees, read as metres, is smaller
_CIRCLE = np.exp(2j * np.pi * np.arange(96) / 96)  # within 0.06% of the radius


class Area(NamedTuple):
    name: str
    floor: int | None  # index into `Site.floors`; None for every floor
    rings: list[Floats]  # the outline and then its holes, in the site's metres


def place(
    drawing: Drawing, site: Site, surveyed: Floats, note: Callable[[str], None]
) -> tuple[list[Area], bool]:
    """Also says whether the drawing was read as degrees, which `surveyed`, its places' x and y, tells."""
    bounds = surveyed.min(axis=0), surveyed.max(axis=0)

    def distance(points: Floats) -> float:
        """From the box round the points to the box round the survey."""
        gaps = np.maximum(bounds[0] - points.max(axis=0), points.min(axis=0) - bounds[1])
        return float(np.hypot(*np.maximum(gaps, 0)))

    def from_degrees(points: Floats) -> Floats:
        if is_mercator(drawing):
            x, y = points.T / _MERCATOR_RADIUS
            points = np.degrees(np.column_stack([x, np.arctan(np.sinh(y))]))
        if (np.abs(points) > (360, 90)).any():
            raise InputError("the coordinates are not longitude and latitude; save the file in EPSG:4326")
        return site.to_metres(points[:, 1], points[:, 0])

    def lands_near(corners: Floats) -> bool:
        """Most of them, since one x and y can match the site's degrees by chance."""
        try:
            return bool(np.median([distance(corner[None]) for corner in from_degrees(corners)]) < _FAR)
        except InputError:
            return False

    corners = np.array([shape.rings[0][0] for shape in drawing.shapes])
    in_degrees = site.origin is not None and (not site.planar or lands_near(corners))
    areas = []
    where = ""
    try:
        if not site.planar:
            _check_crs(drawing.crs)
            if not lands_near(corners) and lands_near(corners[:, ::-1]):
                raise InputError("latitude and longitude are swapped; GeoJSON has the longitude first")
        for shape in drawing.shapes:
            where = f"{shape.place}: "
            rings = [from_degrees(ring) for ring in shape.rings] if in_degrees else shape.rings
            areas.append(Area(shape.name, _floor(shape, site), _outline(shape, rings, site)))
    except InputError as error:
        raise InputError(f"{drawing.source}: {where}{error}") from None

    distances = np.array([distance(area.rings[0]) for area in areas])
    if distances.min() > _FAR:
        raise InputError(
            f"{drawing.source}: the nearest zone is {distances.min() / 1000:,.0f} km from the surveyed area; "
            f"draw the zones on this model's site, in {_units(site)}"
        )
    reached = {area.name for area, away in zip(areas, distances, strict=True) if away == 0}
    if beyond := sorted({area.name for area in areas} - reached):
        names = reprlib.repr(beyond)[1:-1]
        note(f"{drawing.source}: outside the surveyed area, where positions are vague: {names}")
    return areas, in_degrees


def is_mercator(drawing: Drawing) -> bool:
    return bool(_WEB_MERCATOR.search(drawing.crs or ""))


def outline_in(shape: Shape, site: Site, in_degrees: bool) -> list[Floats]:
    """In the site's metres, for showing it where no model can check it. Empty if it cannot be so."""
    rings = [site.to_metres(ring[:, 1], ring[:, 0]) for ring in shape.rings] if in_degrees else shape.rings
    try:
        return _outline(shape, rings, site)
    except InputError:
        return []


def _check_crs(crs: str | None) -> None:
    if crs and not (_DEGREES.search(crs) or _WEB_MERCATOR.search(crs)):
        raise InputError(f"the CRS is {crs[:80]!r} and the site is in degrees; save the file in EPSG:4326")


def _outline(shape: Shape, rings: list[Floats], site: Site) -> list[Floats]:
    if shape.radius is not None:
        return [rings[0] + shape.radius * np.column_stack([_CIRCLE.real, _CIRCLE.imag])]
    if np.ptp(rings[0], axis=0).max() < _SMALLEST:
        raise InputError(f"the polygon is under {_SMALLEST} m across; draw it in {_units(site)}")
    return rings


def _units(site: Site) -> str:
    if site.origin is None:
        return "the survey's x and y (for degrees, train with --origin)"
    return "degrees or the survey's x and y" if site.planar else "degrees"


def _floor(shape: Shape, site: Site) -> int | None:
    if shape.floor is None:
        return None
    if not site.floors:
        raise InputError("it has a floor and the model has none; survey the floors, or remove it")
    if (number := site.floor_number(shape.floor)) is None:
        known = ", ".join(map(repr, site.floors))
        raise InputError(f"the floor {reprlib.repr(shape.floor)} was not surveyed; use one of {known}")
    return number
