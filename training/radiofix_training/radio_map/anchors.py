"""Chooses the places that a model scores."""

import warnings
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from sklearn.cluster import KMeans

from radiofix_edge.model.features import Array, Indices
from radiofix_training.data.dataset import Dataset

_CELL = 0.25  # scales
_MAX_CELLS = 8000
_NEIGHBOURS = 6
_BETWEEN = (0.25, 0.5)  # shares of the way to a neighbour
_GAP_WEIGHT = 0.3  # of a place between surveyed ones, beside one with a single frame


class Cells(NamedTuple):
    """Frames pooled on a fine grid."""

    of_frame: Indices
    places: Array  # the mean of each cell's frames
    counts: Indices


def pool(places: Array, scale: float) -> Cells:
    side = _CELL * scale
    while True:
        grid = np.floor(places / np.array([side, side, side, 1])).astype(np.int64)
        _, cell, counts = np.unique(grid, axis=0, return_inverse=True, return_counts=True)
        if len(counts) <= _MAX_CELLS:
            return Cells(cell.ravel(), _means(places, cell.ravel(), np.ones(len(places))), counts)
        side *= 1.3


def choose_anchors(dataset: Dataset, cells: Cells, most: int) -> Array:
    """In spatial order. They are denser where the survey was, and fill the gaps between sparse spots."""
    places, counts = cells.places, cells.counts.astype(float)
    if 1 < len(places) < most or (dataset.split.kind == "spots" and len(places) > 1):
        gaps = _gaps(dataset, places)
        places, counts = (
            np.concatenate([places, gaps]),
            np.concatenate([counts, np.full(len(gaps), _GAP_WEIGHT)]),
        )
    _, places = cluster(dataset, places, counts, most)
    return np.asarray(places[KDTree(dataset.in_space(places), leafsize=1).indices], np.float32)


def cluster(dataset: Dataset, places: Array, counts: np.ndarray, most: int) -> tuple[Indices, Array]:
    """Each place's group, and at most that many groups' means."""
    if len(places) <= most:
        return np.arange(len(places)), places
    clusters = KMeans(most, n_init=1, max_iter=20, random_state=dataset.seed)
    with warnings.catch_warnings(action="ignore"):  # of empty clusters, which are dropped
        labels = clusters.fit_predict(
            dataset.floors_apart(places).astype(float), sample_weight=np.sqrt(counts)
        )
    groups = np.unique(labels, return_inverse=True)[1]
    means = _means(places, groups, counts)
    means[:, 3] = means[:, 3].round()
    return groups, means


def _gaps(dataset: Dataset, places: Array) -> Array:
    space = dataset.floors_apart(places)
    tree = KDTree(space)
    distances, neighbours = (found[:, 1:] for found in tree.query(space, min(_NEIGHBOURS + 1, len(places))))
    starts, ranks = np.nonzero(distances <= max(2.5 * np.median(distances[:, 0]), 2 * dataset.scale))
    ends = neighbours[starts, ranks]
    starts, ends = (rows[places[starts, 3] == places[ends, 3]] for rows in (starts, ends))
    between = np.concatenate([places[starts] + share * (places[ends] - places[starts]) for share in _BETWEEN])
    between = between[tree.query(dataset.floors_apart(between))[0] > _CELL * dataset.scale / 2]
    return pool(between, dataset.scale).places if len(between) else between


def _means(places: Array, groups: Indices, weights: np.ndarray) -> Array:
    sums = np.column_stack([np.bincount(groups, column * weights) for column in places.T])
    return np.asarray(sums / np.bincount(groups, weights)[:, None], np.float32)
