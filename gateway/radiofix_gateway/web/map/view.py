"""The map's coordinates: longitude and latitude over the globe, or x and y over a plain sheet."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from radiofix_edge.answer import Position
from radiofix_edge.frame import Reading, Truth
from radiofix_edge.site import Site

_DEGREE_DIGITS, _METRE_DIGITS = 7, 2  # both a centimetre

Point = list[float]


class View(NamedTuple):
    site: Site
    geographic: bool

    def of_position(self, fix: Position) -> tuple[float, float]:
        across, up = (fix.longitude, fix.latitude) if self.geographic else (fix.x, fix.y)
        assert across is not None
        assert up is not None
        return across, up

    def of_place(self, place: Truth | Position | Reading) -> Point | None:
        """None if it is in other coordinates, which this site cannot convert."""
        x, y = getattr(place, "x", None), getattr(place, "y", None)
        if place.latitude is not None and place.longitude is not None and (self.geographic or x is None):
            return self.of_points([[place.longitude, place.latitude]], True).pop()
        return None if x is None or y is None else self.of_points([[x, y]], False).pop()

    def of_points(self, points: Sequence[Sequence[float]], in_degrees: bool) -> list[Point | None]:
        """Of longitudes and latitudes, or of x and y."""
        if in_degrees == self.geographic:
            return [list(each) for each in points]
        if not (self.site.planar and self.site.origin):
            return [None] * len(points)
        return [*self.of_metres(self.site.to_metres(*np.array(points).T[::-1]) if in_degrees else points)]

    def of_metres(self, points: ArrayLike) -> list[Point]:
        metres = np.asarray(points, float)[:, :2]
        if self.geographic:
            return list(self.site.to_degrees(metres)[:, ::-1].round(_DEGREE_DIGITS).tolist())
        return list(metres.round(_METRE_DIGITS).tolist())


def view_of(site: Site, has_tiles: bool) -> View:
    """A site in metres keeps its own axes, so that its plan is upright, unless it has to lie on tiles."""
    return View(site, not site.planar or (has_tiles and site.origin is not None))
