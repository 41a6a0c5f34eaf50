"""Chooses the places that a model scores."""

import warnings
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree
from sklearn.cluster import KMeans

from radiofix_edge.model.features import Array, Indices
from radiofix_training.data.dataset import Dataset

_CELL = 0.25  # scales
_MAX_CELLS = 6000
_CROWD = 12  # frames
_NEIGHBOURS = 4  # towards which places are invented
_INVENTED = 4  # places for each anchor
_SPREAD = 0.5  # of the gap to the second neighbour, by which they stray at most
_INVENTED_SHARE = 0.1  # of the anchors, even where the survey has a place for each


class Cells(NamedTuple):
    """Frames pooled on a fine grid."""

    of_frame: Indices
    places: Array  # the mean of each cell's frames
    counts: Indices

    @property
    def weights(self) -> Array:
        """Of each frame. A crowded cell counts as the root of its frames, since they share their errors."""
        return np.asarray((self.counts**-0.5)[self.of_frame], np.float32)

    @property
    def pooling(self) -> sparse.csr_array:
        """(cells, frames)"""
        return sparse.csr_array((self.weights, (self.of_frame, np.arange(len(self.of_frame)))))


def cells_of(dataset: Dataset, rows: Indices) -> Cells:
    """Where devices were parked, each place has cells of its own."""
    groups = dataset.groups
    crowds = np.where(groups.crowds[rows] >= _CROWD, groups.of_frame[rows], -1)
    is_few = len(np.unique(crowds)) < _MAX_CELLS // 8
    return _pool(dataset.places[rows], dataset.scale, crowds if is_few else 0)


def _pool(places: Array, scale: float, crowds: Indices | int = 0) -> Cells:
    side = _CELL * scale
    while True:
        grid = np.floor(places / np.array([side, side, side, 1])).astype(np.int64)
        grid = np.column_stack([grid, np.broadcast_to(crowds, len(grid))])
        _, cell, counts = np.unique(grid, axis=0, return_inverse=True, return_counts=True)
        if len(counts) <= _MAX_CELLS:
            return Cells(cell.ravel(), _means(places, cell.ravel(), np.ones(len(places))), counts)
        side *= 1.3


def choose_anchors(dataset: Dataset, cells: Cells, most: int) -> Array:
    """In spatial order. They are denser where the survey was, and fill the gaps between sparse spots."""
    room = most - round(most * _INVENTED_SHARE * (dataset.split.kind == "spots"))
    _, places = cluster(dataset, cells.places, cells.counts, room)
    if len(places) < room or room < most:
        invented = _around(dataset, places, _INVENTED * most)
        if len(invented):
            invented = _pool(invented, dataset.scale).places
            _, invented = cluster(dataset, invented, np.ones(len(invented)), most - len(places))
            places = np.concatenate([places, invented])
    return np.asarray(places[KDTree(dataset.in_space(places), leafsize=1).indices], np.float32)


def cluster(
    dataset: Dataset, places: Array, counts: np.ndarray, most: int, rough: bool = False
) -> tuple[Indices, Array]:
    """Each place's group, and at most that many groups' means."""
    if len(places) <= most:
        return np.arange(len(places)), places
    clusters = KMeans(
        most,
        init="random" if rough else "k-means++",
        n_init=1,
        max_iter=5 if rough else 20,
        random_state=dataset.seed,
    )
    with warnings.catch_warnings(action="ignore"):  # of empty clusters, which are dropped
        labels = clusters.fit_predict(
            dataset.floors_apart(places).astype(float), sample_weight=np.sqrt(counts)
        )
    groups = np.unique(labels, return_inverse=True)[1]
    means = _means(places, groups, counts)
    means[:, 3] = means[:, 3].round()
    return groups, means


def _around(dataset: Dataset, places: Array, count: int) -> Array:
    """At most that many places between those and a little beyond them, on the same floors."""
    space, rng = dataset.floors_apart(places), np.random.default_rng(0)
    tree = KDTree(space)
    distances, neighbours = tree.query(space, [*range(1, min(_NEIGHBOURS + 1, len(places)) + 1)])
    distances = np.where(places[neighbours, 3] == places[:, 3:], distances, 0)
    gaps = distances[:, :3].max(axis=1)
    gaps = np.minimum(gaps, 3 * np.median(gaps))
    starts = np.arange(count) % len(places)
    ranks = rng.integers(neighbours.shape[1], size=count)
    is_near = (distances[starts, ranks] > 0) & (distances[starts, ranks] < 3 * gaps[starts])
    ends = np.where(is_near, neighbours[starts, ranks], starts)
    found = places[starts] + rng.uniform(0, 0.5, (count, 1)) * (places[ends] - places[starts])
    found[:, :2] += rng.normal(size=(count, 2)) * (_SPREAD * gaps[starts] * rng.random(count))[:, None]
    return np.asarray(
        found[tree.query(dataset.floors_apart(found))[0] > _CELL * dataset.scale / 2], np.float32
    )


def _means(places: Array, groups: Indices, weights: np.ndarray) -> Array:
    sums = np.column_stack([np.bincount(groups, column * weights) for column in places.T])
    return np.asarray(sums / np.bincount(groups, weights)[:, None], np.float32)
