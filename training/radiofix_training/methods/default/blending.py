"""Invents frames between surveyed ones, so that a network learns the ground and not the samples."""

import numpy as np
from scipy.spatial import KDTree

from radiofix_edge.model.features import Array, Indices, Links
from radiofix_training.data.dataset import Dataset
from radiofix_training.data.links import keep_links, take_frames
from radiofix_training.radio_map.anchors import Cells

_REACH = 1.0  # scales; the standard deviation, on each axis, of the way to a partner
_BLENDED = 0.8  # the share of frames


class Blender:
    def __init__(self, dataset: Dataset, links: Links, places: Array, cells: Cells) -> None:
        self._dataset, self._links, self._places, self._cells = dataset, links, places, cells
        self._tree = KDTree(dataset.floors_apart(cells.places))
        self._by_cell = np.argsort(cells.of_frame, kind="stable")
        self._cell_starts = cells.counts.cumsum() - cells.counts

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Links, Array]:
        first = rng.integers(self._links.frames, size=count)
        second = self._partners(first, rng)
        share = (rng.random(count) * (rng.random(count) < _BLENDED)).astype(np.float32)  # of the second
        places = self._places[first] + share[:, None] * (self._places[second] - self._places[first])
        return _mix(take_frames(self._links, first), take_frames(self._links, second), share, rng), places

    def _partners(self, rows: Indices, rng: np.random.Generator) -> Indices:
        targets = self._dataset.floors_apart(self._places[rows])
        targets[:, :2] += rng.normal(0, _REACH * self._dataset.scale, (len(rows), 2))
        _, cells = self._tree.query(targets)
        return np.asarray(self._by_cell[self._cell_starts[cells] + rng.integers(self._cells.counts[cells])])


def _mix(first: Links, second: Links, share: Array, rng: np.random.Generator) -> Links:
    """Levels are interpolated. A link that one frame lacks is heard by chance."""
    receivers = int(max(first.receiver.max(initial=0), second.receiver.max(initial=0))) + 1
    keys = np.concatenate([each.frame * receivers + each.receiver for each in (first, second)])
    keys, link = np.unique(keys, return_inverse=True)
    weights = np.concatenate([1 - share[first.frame], share[second.frame]])
    chance = np.bincount(link, weights)

    def mean(*values: Array) -> Array:
        return np.asarray(np.bincount(link, weights * np.concatenate(values)) / (chance + 1e-12), np.float32)

    readings = keys // receivers, keys % receivers, mean(first.rssi, second.rssi), mean(first.snr, second.snr)
    spreading_factor = np.where(share < 0.5, first.spreading_factor, second.spreading_factor)
    return keep_links(Links(first.frames, *readings, spreading_factor), rng.random(len(keys)) < chance)
