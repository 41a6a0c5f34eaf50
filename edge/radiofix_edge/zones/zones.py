"""A site's zones, and the probability that a device is inside each."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Self

import numpy as np

from radiofix_edge.answer import Belief
from radiofix_edge.model import Model
from radiofix_edge.model.features import Indices
from radiofix_edge.site import Floats
from radiofix_edge.zones.drawing import Drawing
from radiofix_edge.zones.placing import Area, place
from radiofix_edge.zones.polygons import Polygons

Chances = dict[str, float]  # by zone; one that is left out has none

ANY_FLOOR = -1
_NOWHERE = [
    np.array([[0, 0], [1, 0], [0, 1]]) + 1e12
]  # the one polygon of a site whose zones were all deleted
_DRAWS = 128  # places that stand for a belief
_BELIEFS_AT_ONCE = 64
_PAIRS_AT_ONCE = 512  # of a belief and a polygon near it
_WORTH_NAMING = 0.2  # of the chance of being in no zone; and the least chance of a zone within another
_GOLDEN = (5**0.5 - 1) / 2


class Zones:
    def __init__(self, areas: Sequence[Area], in_degrees: bool = False) -> None:
        self.in_degrees = in_degrees  # as they were drawn
        numbers = {name: number for number, name in enumerate(dict.fromkeys(area.name for area in areas))}
        self.names = list(numbers)
        self.areas = sorted(areas, key=lambda area: numbers[area.name])
        self._zone = np.array([numbers[area.name] for area in self.areas], np.intp)
        self._floor = np.array([ANY_FLOOR if area.floor is None else area.floor for area in self.areas])
        self._polygons = Polygons([area.rings for area in self.areas] or [_NOWHERE])
        self._boxes = {name: np.full(4, np.inf) for name in numbers}  # west, south, -east, -north
        for area, low, high in zip(self.areas, self._polygons.low, self._polygons.high, strict=False):
            self._boxes[area.name] = np.minimum(self._boxes[area.name], [*low, *-high])

    @classmethod
    def on_site(cls, drawing: Drawing, model: Model, note: Callable[[str], None]) -> Self:
        if not drawing.shapes:
            return cls([], not model.manifest.site.planar)
        surveyed = model.tables.anchors[:, :2] + np.array(model.manifest.centre)
        return cls(*place(drawing, model.manifest.site, surveyed, note))

    def chances(self, beliefs: Sequence[Belief]) -> list[Chances]:
        """The share of each belief that lies in each zone. It does not depend on the other beliefs."""
        chances = []
        for start in range(0, len(beliefs), _BELIEFS_AT_ONCE):
            chances += self._shares(*_draw(beliefs[start : start + _BELIEFS_AT_ONCE]))
        return chances

    def has(self, name: str) -> bool:
        return name in self._boxes

    def likeliest(self, chances: Chances) -> str | None:
        """None if the device is far likelier in none. A room goes before the building round it."""
        ranked = sorted(chances, key=chances.__getitem__, reverse=True)
        if not ranked or chances[best := ranked[0]] < _WORTH_NAMING * (1 - sum(chances.values())):
            return None
        for name in ranked[1:]:
            if chances[name] < _WORTH_NAMING:
                break
            margins = self._boxes[name] - self._boxes[best]
            if margins.min() >= 0 and margins.any():
                best = name
        return best

    def containing(self, points: Floats, floors: Indices) -> list[set[str]]:
        """The zones that each exact point lies in. Its floor is an index, or ANY_FLOOR."""
        return [set(shares) for shares in self._shares(points[:, :1], points[:, 1:2], floors[:, None])]

    def _shares(self, x: Floats, y: Floats, floors: Indices) -> list[Chances]:
        """Each row has equally likely places."""
        (west, south), (east, north) = self._polygons.low.T, self._polygons.high.T
        near = (x.max(axis=1)[:, None] >= west) & (x.min(axis=1)[:, None] <= east)
        near &= (y.max(axis=1)[:, None] >= south) & (y.min(axis=1)[:, None] <= north)
        rows, areas = near.nonzero()
        inside = np.empty((len(rows), x.shape[1]), bool)
        for start in range(0, len(rows), _PAIRS_AT_ONCE):
            part = slice(start, start + _PAIRS_AT_ONCE)
            row, area = rows[part], areas[part]
            inside[part] = self._polygons.contain(area, x[row], y[row])
            if (wanted := self._floor[area, None]).max() != ANY_FLOOR:
                inside[part] &= (floors[row] == wanted) | (wanted == ANY_FLOOR) | (floors[row] == ANY_FLOOR)
        hit = inside.any(axis=1)
        rows, zones, inside = rows[hit], self._zone[areas[hit]], inside[hit]
        if len(self.names) < len(self.areas) and len(rows):  # a zone's areas may overlap
            _, firsts = np.unique(rows * len(self.names) + zones, return_index=True)
            rows, zones, inside = rows[firsts], zones[firsts], np.logical_or.reduceat(inside, firsts)
        shares: list[Chances] = [{} for _ in x]
        for number, zone, count in zip(
            rows.tolist(), zones.tolist(), inside.sum(axis=1).tolist(), strict=True
        ):
            shares[number][self.names[zone]] = count / x.shape[1]
        return shares


def _draw(beliefs: Sequence[Belief]) -> tuple[Floats, Floats, Indices]:
    """The x, y and floor of places that follow each belief, with no random numbers."""
    quantiles, spiral = _pattern()
    places = np.empty((len(beliefs), _DRAWS, 2))
    floors = np.empty((len(beliefs), _DRAWS), np.intp)
    for row, belief in enumerate(beliefs):
        blobs = belief.weights.cumsum()[:-1].searchsorted(quantiles)
        places[row], floors[row] = belief.points.take(blobs, axis=0)[:, :2], belief.floors.take(blobs)
    blurs = np.array([belief.blur for belief in beliefs])[:, None]
    return places[:, :, 0] + blurs * spiral[0], places[:, :, 1] + blurs * spiral[1], floors


@cache
def _pattern() -> tuple[Floats, Floats]:
    """Even quantiles, and a sunflower of steps that follows a round Gaussian.

    The steps are dealt out of order, so that any run of neighbouring blobs gets near and far ones.
    """
    quantiles = (np.arange(_DRAWS) + 0.5) / _DRAWS
    ranks = np.arange(_DRAWS) * 53 % _DRAWS  # 53/128 is near the square root of 2, less 1
    radii, angles = np.sqrt(-2 * np.log1p(-quantiles[ranks])), 2 * np.pi * _GOLDEN * ranks
    return quantiles, radii * np.array([np.cos(angles), np.sin(angles)])
