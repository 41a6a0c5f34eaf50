"""Which points lie in which polygons, at a cost that hardly grows with their detail.

A point is inside if a ray to its right crosses an odd number of edges. Each polygon is cut into
horizontal bands that list their edges, so a ray is tested against its own band's only.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from radiofix_edge.model.features import Indices
from radiofix_edge.site import Floats

_BANDS_PER_EDGE = 2  # that an edge spans on average, which keeps the index linear in size
_LEVEL = 1e-100  # metres; the slope of an edge that climbs less could overflow
_TESTS_AT_ONCE = 1 << 15  # of a ray against an edge; the arrays stay in the processor's cache


class Polygons:
    def __init__(self, polygons: Sequence[Sequence[Floats]]) -> None:
        """Each polygon is its outline and then its holes. A ring need not repeat its first corner."""
        self.low = np.array([rings[0].min(axis=0) for rings in polygons])
        self.high = np.array([rings[0].max(axis=0) for rings in polygons])
        owner = np.repeat(np.arange(len(polygons)), [sum(map(len, rings)) for rings in polygons])
        starts = np.concatenate([ring for rings in polygons for ring in rings])
        ends = np.concatenate([np.roll(ring, -1, axis=0) for rings in polygons for ring in rings])
        slanted = np.abs(starts[:, 1] - ends[:, 1]) > _LEVEL
        owner, (x0, y0), (x1, y1) = owner[slanted], starts[slanted].T, ends[slanted].T
        lines = np.column_stack([x0, y0, y1, (x1 - x0) / (y1 - y0)])

        edges, climb = (np.bincount(owner, weights, len(polygons)) for weights in (None, np.abs(y1 - y0)))
        self._bands_per_metre = _BANDS_PER_EDGE * edges / np.maximum(climb, 1e-9)
        bands = ((self.high - self.low)[:, 1] * self._bands_per_metre).astype(np.intp) + 1
        self._first_band = bands.cumsum() - bands
        lowest, highest = (
            self._band(owner, y.clip(self.low[owner, 1], self.high[owner, 1]))  # a hole may stick out
            for y in (np.minimum(y0, y1), np.maximum(y0, y1))
        )
        edge, band = _spread(lowest, highest - lowest + 1)
        self._listed = lines[edge[band.argsort(kind="stable")]]
        self._band_size = np.bincount(band, minlength=bands.sum())
        self._band_start = self._band_size.cumsum() - self._band_size

    def contain(self, polygons: Indices, x: Floats, y: Floats) -> NDArray[np.bool_]:
        """`x` and `y` have a row of points for each entry of `polygons`."""
        low, high = self.low[polygons].T[:, :, None], self.high[polygons].T[:, :, None]
        inside = (x >= low[0]) & (x <= high[0]) & (y >= low[1]) & (y <= high[1])
        boxed = np.flatnonzero(inside)
        x, y = x.take(boxed), y.take(boxed)
        band = self._band(polygons.take(boxed // inside.shape[1]), y)
        odd = np.empty(len(band), bool)
        step = _TESTS_AT_ONCE // self._band_size[band].max(initial=1) + 1
        for start in range(0, len(band), step):
            part = slice(start, start + step)
            odd[part] = self._crossings(band[part], x[part], y[part]) & 1
        inside.put(boxed, odd)
        return np.asarray(inside)

    def _crossings(self, band: Indices, x: Floats, y: Floats) -> Indices:
        point, entry = _spread(self._band_start[band], self._band_size[band])
        x0, y0, y1, slope = self._listed.take(entry, axis=0).T
        x, y = x.take(point), y.take(point)
        crosses = ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * slope)
        return np.bincount(point.compress(crosses), minlength=len(band))

    def _band(self, polygons: Indices, y: Floats) -> Indices:
        above = (y - self.low[:, 1][polygons]) * self._bands_per_metre[polygons]
        return np.asarray(self._first_band[polygons] + above.astype(np.intp))


def _spread(starts: Indices, lengths: Indices) -> tuple[Indices, Indices]:
    """Every member of every range: the range's number, and the member."""
    owners = np.arange(len(starts)).repeat(lengths)
    return owners, np.arange(len(owners)) + (starts - lengths.cumsum() + lengths)[owners]
