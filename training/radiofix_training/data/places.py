"""Tells which frames are of one place: a surveyed spot, or where a device was parked."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from radiofix_edge.model.features import Indices
from radiofix_edge.site import Floats
from radiofix_training.data.survey import Survey

_GRIDS = 2000, 500, 125  # cells along the site
_LEAST_CROWD = 12  # frames
_CORE, _FRINGE, _SURROUNDINGS = 1.5, 2.5, 4.5  # cells
_COMPACT = 0.7  # the share of the surroundings' frames that a crowd's core holds; a road's holds a third
_MOST_PEAKS = 10_000
_SPOT_FRAMES = 3


class Places(NamedTuple):
    of_frame: Indices
    sizes: Indices  # frames at each place

    @property
    def crowds(self) -> Indices:
        """For each frame, how many its place has."""
        return self.sizes[self.of_frame]

    @property
    def are_spots(self) -> bool:
        """Whether the survey was made standing, and not on the move."""
        return bool(np.mean(self.sizes >= _SPOT_FRAMES) > 0.7)


def find_places(survey: Survey) -> Places:
    """A parked GPS wanders, so a crowd of frames close together is one place too."""
    exact = np.column_stack([survey.points, survey.floors])
    spots, of_frame, sizes = np.unique(exact, axis=0, return_inverse=True, return_counts=True)
    labels, length = np.arange(len(spots)), site_length(spots)
    for cells in _GRIDS if length else ():
        loose = np.flatnonzero(labels < len(spots))
        points = np.column_stack([spots[:, :2] / length * cells, spots[:, -1] * 2 * _SURROUNDINGS])
        crowds = _crowds(points[loose], sizes[loose])
        labels[loose[crowds >= 0]] = max(int(labels.max()) + 1, len(spots)) + crowds[crowds >= 0]
    of_frame = np.unique(labels, return_inverse=True)[1][of_frame.ravel()]
    return Places(of_frame, np.bincount(of_frame))


def site_length(points: Floats) -> float:
    """In metres, without the few farthest."""
    return float(np.ptp(np.quantile(points[:, :2], [0.005, 0.995], axis=0), axis=0).max())


def _crowds(points: Floats, frames: Indices) -> Indices:
    """A number for each point's crowd, or -1. The points are in cells."""
    cells, cell = np.unique(np.floor(points), axis=0, return_inverse=True)
    counts, tree = np.bincount(cell.ravel(), frames.astype(float)), KDTree(cells)
    crowds, busy = np.full(len(cells), -1), np.flatnonzero(counts >= _LEAST_CROWD / 4)
    for peak in busy[np.argsort(-counts[busy], kind="stable")][:_MOST_PEAKS]:
        if crowds[peak] < 0:
            around = np.array(tree.query_ball_point(cells[peak], _SURROUNDINGS))
            distances = np.linalg.norm(cells[around] - cells[peak], axis=1)
            if counts[around[distances <= _CORE]].sum() >= max(_LEAST_CROWD, _COMPACT * counts[around].sum()):
                crowds[around[distances <= _FRINGE]] = peak
    return np.asarray(crowds[cell.ravel()])
