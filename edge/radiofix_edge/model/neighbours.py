"""A second opinion, from the surveyed frames that sound most alike.

It is worse than the network's, but errs differently, above all on other phones and off the surveyed roads.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from radiofix_edge.model.features import TOP_LEVEL, Array, Features, Indices, Links

_LINKS = 48  # a frame's strongest
_COUNT = 11
_REACH = 0.7  # of the posterior's wider spread; the opinion is heard no farther off


class NeighbourTables(NamedTuple):
    places: Array  # (frames, 3), from the centre
    strengths: NDArray[np.uint8]  # (receivers, frames)


def strengths_of(features: Features, links: Links) -> tuple[Indices, Indices, NDArray[np.uint8]]:
    """Frames, receivers and a byte for each link that counts. Strong links count for much more."""
    order = links.strongest(links.rssi, _LINKS)
    strengths = np.ceil(255 * (features.level(links)[order] / TOP_LEVEL) ** np.e).clip(1, 255)
    return links.frame[order], links.receiver[order], strengths.astype(np.uint8)


class Neighbours:
    def __init__(self, features: Features, tables: NeighbourTables) -> None:
        self._features, self._tables = features, tables
        self._totals = tables.strengths.sum(axis=0, dtype=np.float32)
        # A row of each byte: NumPy's minimum is several times faster on two rows than on a row and a number.
        self._filled = np.arange(256, dtype=np.uint8)[:, None].repeat(len(tables.places), axis=1)

    def ways(self, links: Links, points: Array, spreads: Array) -> Array:
        """From each frame's point towards its neighbours by the Sorensen distance."""
        frames, receivers, strengths = strengths_of(self._features, links)
        (places, table), ways = self._tables, np.zeros_like(points)
        ends, count = np.searchsorted(frames, np.arange(links.frames + 1)), min(_COUNT, len(places))
        for frame in np.flatnonzero(np.diff(ends)):
            own = slice(ends[frame], ends[frame + 1])
            least = self._filled[strengths[own]]
            shared = np.minimum(least, table[receivers[own]], out=least).sum(axis=0, dtype=np.uint16)
            likeness = shared / (self._totals + strengths[own].sum(dtype=np.float32))  # 0.5 is the same
            # Partitioning is slow among thousands of zeros, so the best of each of `count` parts sets a bar.
            bar = likeness[: len(places) // count * count].reshape(-1, count).T.copy().max(axis=1).min()
            likely = np.flatnonzero(likeness >= bar)
            nearest = likely[np.argpartition(likeness[likely], -count)[-count:]]
            if (weights := likeness[nearest] / (0.505 - likeness[nearest])).any():
                ways[frame] = weights @ places[nearest] / weights.sum() - points[frame]
        lengths = np.linalg.norm(ways, axis=1) + 1e-9
        return np.asarray(ways * np.minimum(_REACH * spreads / lengths, 1)[:, None])
