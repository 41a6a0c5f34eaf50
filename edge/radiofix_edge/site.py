"""A site's coordinate frame: flat metres inside, degrees or the survey's own metres outside."""

import math
from functools import cached_property
from typing import TypeVar

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from radiofix_edge.names import floor_key

EARTH_RADIUS = 6_371_008.8  # metres, the IUGG mean
_METRES_PER_DEGREE = math.radians(EARTH_RADIUS)

Floats = NDArray[np.float64]
_Number = TypeVar("_Number", float, Floats)


class Site(msgspec.Struct, frozen=True, omit_defaults=True, dict=True):
    planar: bool  # surveyed as x and y rather than in degrees
    origin: tuple[float, float] | None = None  # latitude and longitude of x = y = 0
    bearing: float = 0.0  # degrees clockwise from north to the y axis
    has_height: bool = False
    floors: tuple[int | str, ...] = ()

    def to_metres(self, latitude: ArrayLike, longitude: ArrayLike) -> Floats:
        """The x and y of each place, along the last axis."""
        origin_latitude, origin_longitude, east_scale, cos, sin = self._anchoring
        north = (np.asarray(latitude, float) - origin_latitude) * _METRES_PER_DEGREE
        east = _wrap(np.asarray(longitude, float) - origin_longitude) * east_scale
        return np.stack([east * cos - north * sin, east * sin + north * cos], axis=-1)

    def to_degrees(self, points: ArrayLike) -> Floats:
        """The latitude and longitude of each point, along the last axis."""
        metres = np.asarray(points, float)
        return np.stack(self.point_in_degrees(metres[..., 0], metres[..., 1]), axis=-1)

    def point_in_degrees(self, x: _Number, y: _Number) -> tuple[_Number, _Number]:
        origin_latitude, origin_longitude, east_scale, cos, sin = self._anchoring
        east, north = x * cos + y * sin, y * cos - x * sin
        return origin_latitude + north / _METRES_PER_DEGREE, _wrap(origin_longitude + east / east_scale)

    def floor_number(self, floor: int | str | None) -> int | None:
        """Its index in `floors`, however it is spelled."""
        return None if floor is None else self._floor_numbers.get(floor_key(floor))

    @cached_property
    def _floor_numbers(self) -> dict[str, int]:
        return {floor_key(floor): number for number, floor in enumerate(self.floors)}

    @cached_property
    def _anchoring(self) -> tuple[float, float, float, float, float]:
        """The origin, the metres in a degree of longitude there, and the bearing's cosine and sine."""
        if self.origin is None:
            raise ValueError("a site without an origin has no degrees")
        latitude, longitude = self.origin
        east_scale = _METRES_PER_DEGREE * math.cos(math.radians(latitude))
        turn = math.radians(self.bearing)
        return latitude, longitude, east_scale, math.cos(turn), math.sin(turn)


def great_circle(first: ArrayLike, second: ArrayLike) -> Floats:
    """Metres between places given as latitude and longitude along the last axis."""
    start, end = np.radians(np.asarray(first, float)), np.radians(np.asarray(second, float))
    half_sines = np.sin((end - start) / 2) ** 2
    haversine = half_sines[..., 0] + np.cos(start[..., 0]) * np.cos(end[..., 0]) * half_sines[..., 1]
    return np.asarray(2 * EARTH_RADIUS * np.arcsin(np.sqrt(np.minimum(haversine, 1))))


def _wrap(longitude: _Number) -> _Number:
    return (longitude + 180) % 360 - 180
