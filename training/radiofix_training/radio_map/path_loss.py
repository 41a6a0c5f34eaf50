"""Fits each receiver's level as a fall with distance from some point, which helps where a survey is thin."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from radiofix_edge.model.features import TOP_LEVEL, Array
from radiofix_edge.site import Floats

_SITES = 400  # anchors that are tried as each receiver's place
_NEAR_FIELD = 0.45  # scales, within which the level stops rising
_DOUBT = 2.0  # frames' worth of belief in a flat level


class PathLoss(NamedTuple):
    at_anchors: Array  # (receivers, anchors), on the receivers' scales
    residuals: sparse.csr_array  # (receivers, cells), weighted sums of what it leaves unexplained


def fit_path_loss(heard: sparse.sparray, levels: sparse.sparray, cells: Array, anchors: Array) -> PathLoss:
    """`heard` and `levels` are weighted sums for each receiver and cell. Places are in scales."""
    inside = anchors[:: max(len(anchors) // _SITES, 1)]
    centre = inside.mean(axis=0)
    sites = np.concatenate([inside, centre + (inside[::4] - centre) * [2, 2, 1, 1]])  # some stand outside

    def remoteness(places: Array) -> Floats:
        return np.asarray(np.log(cdist(places, sites, "sqeuclidean") + _NEAR_FIELD**2))

    from_cells = remoteness(cells)
    count = heard.sum(axis=1, dtype=float)[:, None] + 1e-9
    mean_level, mean_remoteness = levels.sum(axis=1, dtype=float)[:, None] / count, heard @ from_cells / count
    covariance = levels @ from_cells - count * mean_level * mean_remoteness
    slopes = np.minimum(covariance / (heard @ from_cells**2 - count * mean_remoteness**2 + _DOUBT), 0)
    site = (slopes * covariance).argmax(axis=1)
    best = np.arange(len(site)), site
    slope = slopes[best]
    intercept = mean_level[:, 0] - slope * mean_remoteness[best]

    pairs = sparse.coo_array(heard)
    at_pairs = intercept[pairs.row] + slope[pairs.row] * from_cells[pairs.col, site[pairs.row]]
    explained = sparse.csr_array(
        (pairs.data * at_pairs.clip(0, TOP_LEVEL), (pairs.row, pairs.col)), heard.shape
    )
    at_anchors = (intercept + slope * remoteness(anchors)[:, site]).T.clip(0, TOP_LEVEL)
    return PathLoss(np.ascontiguousarray(at_anchors, np.float32), (levels - explained).astype(np.float32))
