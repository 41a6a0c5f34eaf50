"""A few typical frames for each anchor. They keep what an average loses, such as a door's two sides."""

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from radiofix_edge.model.features import Array
from radiofix_training.data.dataset import Dataset

CHANNEL = "strength"
_FRAMES = 32  # near an anchor, which its exemplars are means of
_REACH = 0.6  # scales from which a frame counts for less
_BLUR = 0.15  # scales; it breaks ties between frames of one spot


def find_exemplars(
    dataset: Dataset, rows: sparse.csr_array, places: Array, anchors: Array, count: int
) -> Array:
    """(count, receivers, anchors), each of unit length. `rows` has the CHANNEL of the frames at `places`."""
    rng, points, targets = dataset.rng(), dataset.in_scales(places), dataset.in_scales(anchors)
    ranks = [*range(1, min(_FRAMES, len(points)) + 1)]
    _, nearest = KDTree(points + rng.normal(0, _BLUR, points.shape)).query(targets, ranks)
    squares = ((points[nearest] - targets[:, None]) ** 2).sum(axis=2)
    weights = (1 + (squares - squares.min(axis=1, keepdims=True)) / _REACH**2) ** -2
    exemplars = np.zeros((len(anchors), count, rows.shape[1]), np.float32)
    for own, frames, worth in zip(exemplars, nearest, weights, strict=True):
        near = rows[frames].toarray()
        own[:] = (_groups(near @ near.T, worth, count) * worth) @ near
    exemplars /= np.linalg.norm(exemplars, axis=2, keepdims=True) + np.float32(1e-9)
    return exemplars.transpose(1, 2, 0)


def _groups(likeness: Array, worth: Array, count: int) -> Array:
    """(count, frames): which belong together. Each head is the frame that speaks best for those left out."""
    heads, best = [], np.zeros(len(worth), np.float32)
    for _ in range(count):
        heads.append((np.maximum(likeness - best, 0) @ worth).argmax())
        best = np.maximum(best, likeness[heads[-1]])
    return np.asarray(likeness[heads].argmax(axis=0) == np.arange(count)[:, None], np.float32)
