"""Reads a GeoJSON file of zones, as geojson.io and QGIS save it. The units are settled later, by the site."""

import json
import math
import re
import reprlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from radiofix_edge.errors import InputError
from radiofix_edge.limits import MAX_NESTING
from radiofix_edge.messages.nesting import is_too_deep
from radiofix_edge.site import Floats

MAX_BYTES = 32 << 20
MAX_SHAPES = 10_000
MAX_CORNERS = 500_000
MAX_NAME = 200  # characters
_MAX_COORDINATE = 1e8  # above any map projection's metres
_METRES = re.compile(r"\s*(\d+(?:\.\d*|,\d{1,2})?)\s*(?:m|met(?:re|er)s?)?\s*", re.IGNORECASE)


class Shape(NamedTuple):
    """A polygon with its holes, or a circle. Shapes of one name make one zone."""

    name: str
    floor: str | None
    rings: list[Floats]  # (corners, 2) each; a circle has one ring of one point
    radius: float | None  # metres
    place: str  # in the file, for error messages


class Drawing(NamedTuple):
    source: str
    shapes: list[Shape]
    crs: str | None
    text: bytes = b""  # of the file


def read_drawing(path: Path, note: Callable[[str], None], may_be_empty: bool = False) -> Drawing:
    return parse_drawing(drawing_bytes(path), str(path), note, may_be_empty)


def drawing_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot read the zones: {error.strerror}") from None


def parse_drawing(data: bytes, source: str, note: Callable[[str], None], may_be_empty: bool) -> Drawing:
    try:
        document = _parse(data)
        shapes = _shapes(document, lambda text: note(f"{source}: {text}"))
        if not (shapes or may_be_empty):
            raise InputError("has no zones; draw a polygon, or a point with a radius, and give it a name")
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    crs = _members(_members(document.get("crs")).get("properties"))
    return Drawing(source, shapes, str(crs.get("name") or crs.get("code") or "") or None, data)


def _parse(data: bytes) -> dict[str, Any]:
    if len(data) > MAX_BYTES:
        raise InputError(f"larger than the {MAX_BYTES >> 20} MB that zones may be; simplify the shapes")
    if is_too_deep(data):
        raise InputError(f"nested over {MAX_NESTING} levels deep; save the zones as plain GeoJSON")
    try:
        document = json.loads(data)
    except json.JSONDecodeError as error:
        raise InputError(
            f"line {error.lineno}: this is not valid JSON ({error.msg}); save the zones as GeoJSON"
        ) from None
    except ValueError:
        raise InputError("this is not JSON in UTF-8; save the zones as GeoJSON") from None
    return {"features": document} if isinstance(document, list) else _members(document)


def _shapes(document: dict[str, Any], note: Callable[[str], None]) -> list[Shape]:
    features = [document] if "geometry" in document else document.get("features")
    if not isinstance(features, list):
        raise InputError("has no features; save the zones as a GeoJSON FeatureCollection, each with a name")
    shapes: list[Shape] = []
    empty: list[int] = []
    corners = 0
    for number, feature in enumerate(map(_members, features), 1):
        if feature.get("geometry", True) is None:  # QGIS keeps a row whose shape was deleted
            empty.append(number)
            continue
        for shape in _feature_shapes(feature, f"feature {number}"):
            shapes.append(shape)
            corners += sum(map(len, shape.rings))
            if len(shapes) > MAX_SHAPES or corners > MAX_CORNERS:
                raise InputError(
                    f"{shape.place}: zones may have {MAX_SHAPES:,} shapes and {MAX_CORNERS:,} corners "
                    "in all; simplify them"
                )
    if empty:
        note(f"features with no shape are passed over: {reprlib.repr(empty)[1:-1]}")
    return shapes


def _feature_shapes(feature: dict[str, Any], place: str) -> Iterator[Shape]:
    properties = _members(feature.get("properties"))
    name = _text(properties.get("name"))
    if name is None or len(name) > MAX_NAME:
        raise InputError(f"{place}: give it a property called name, of 1 to {MAX_NAME} characters")
    place += f" ({name!r})"
    floor = properties.get("floor")
    try:
        if isinstance(floor, list | dict | bool):
            raise InputError("floor must be one number or name; repeat the feature for each floor")
        for rings, is_point in _outlines(_members(feature.get("geometry"))):
            yield Shape(name, _text(floor), rings, _radius(properties) if is_point else None, place)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def _outlines(geometry: dict[str, Any]) -> Iterator[tuple[list[Floats], bool]]:
    """Each polygon's rings or each point, and whether it is a point."""
    kind, coordinates = str(geometry.get("type")).lower(), geometry.get("coordinates")
    if kind == "geometrycollection":
        for member in _filled(geometry.get("geometries")):
            yield from _outlines(_members(member))
    elif kind in ("point", "multipoint"):
        for point in _points([coordinates] if kind == "point" else coordinates):
            yield [point[None]], True
    elif kind in ("polygon", "multipolygon"):
        for polygon in [coordinates] if kind == "polygon" else _filled(coordinates):
            rings = [_points(ring) for ring in _filled(polygon)]
            if np.linalg.matrix_rank(rings[0] - rings[0][0]) < 2:
                raise InputError("the polygon has no area; give it three corners that are not in line")
            yield rings, False
    else:
        raise InputError(
            f"a geometry of type {reprlib.repr(geometry.get('type'))} has no inside; "
            "draw a polygon, or a point with a radius"
        )


def _points(positions: object) -> Floats:
    try:
        points = np.array([position[:2] for position in _filled(positions)], float)
    except (TypeError, ValueError, KeyError, OverflowError):
        points = np.empty(0)
    if points.shape[1:] != (2,) or not (np.abs(points) < _MAX_COORDINATE).all():
        raise InputError("the coordinates are not pairs of numbers, nested as GeoJSON has them for this type")
    return points


def _radius(properties: dict[str, Any]) -> float:
    given = properties.get("radius")
    if given is None:
        raise InputError("a point needs a property called radius, in metres; add one or delete the point")
    match = _METRES.fullmatch(str(given))
    radius = float(match[1].replace(",", ".")) if match else math.nan
    if not 0 < radius < _MAX_COORDINATE:
        raise InputError(f"the radius {reprlib.repr(given)} is not a number of metres above 0")
    return radius


def _filled(value: object) -> list[Any]:
    if not isinstance(value, list) or not value:
        raise InputError("the geometry is empty, or not nested as GeoJSON has it for this type")
    return value


def _members(value: object) -> dict[str, Any]:
    """An object's members by lower-case name, since a layer that was a shapefile has NAME."""
    if not isinstance(value, dict):
        return {}
    members = {key.strip().lower(): member for key, member in value.items()}
    return members | {key: member for key, member in value.items() if member is not None}


def _text(value: object) -> str | None:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return None
    return str(value).strip().encode(errors="replace").decode() or None  # JSON can hold half a character
