"""Fits the physical model to a survey."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from radiofix_edge.model.area import Heard
from radiofix_edge.model.features import Array
from radiofix_edge.site import Floats
from radiofix_training.data.dataset import Dataset
from radiofix_training.data.receivers import trusted_points
from radiofix_training.radio_map.anchors import Cells, cluster
from radiofix_training.radio_map.propagation import (
    Belief,
    Propagation,
    Tally,
    first_guess,
    fit_propagation,
    tally_of,
    usual_thresholds,
)

_PATCHES = 128  # that the frames are pooled in
_FLOOR_GAPS = 3.0, 1.0, 9.0  # scales that a floor may be worth in path loss


class Physical(NamedTuple):
    model: Propagation
    patches: Array
    tally: Tally  # of the patches
    spacing: float  # metres between them
    floor_gap: float  # metres

    def in_metres(self, places: Array) -> Floats:
        """The x, y and height that the model goes by."""
        return _in_metres(places, self.floor_gap)


def fit_physical(dataset: Dataset, heard: Heard, cells: Cells, uses_snr: bool) -> Physical:
    patch, patches = cluster(dataset, cells.places, cells.counts, _PATCHES)
    whereabouts = sparse.csr_array((cells.weights, (np.arange(len(cells.of_frame)), patch[cells.of_frame])))
    sums = tally_of(heard, len(dataset.inputs.receivers), whereabouts, patches.astype(float))

    def fitted(floor_gap: float) -> Physical:
        tally = sums._replace(places=_in_metres(patches, floor_gap))
        spacing = max(usual_gap(tally.places), dataset.scale / 4)
        belief, thinned = _belief(dataset, tally, usual_thresholds(heard, tally)), tally.thinned()
        start = first_guess(thinned, belief, max(spacing, dataset.scale) / 2, uses_snr)
        return Physical(fit_propagation(thinned, belief, start), patches, tally, spacing, floor_gap)

    gaps = _FLOOR_GAPS if patches[:, 3].any() else _FLOOR_GAPS[:1]
    return min((fitted(gap * dataset.scale) for gap in gaps), key=lambda each: each.model.scatter)


def _in_metres(places: Array, floor_gap: float) -> Floats:
    return np.column_stack([places[:, :2], places[:, 2] + places[:, 3] * floor_gap]).astype(float)


def usual_gap(points: Floats) -> float:
    return float(np.median(KDTree(points).query(points, 2)[0][:, 1])) if len(points) > 1 else 0.0


def _belief(dataset: Dataset, tally: Tally, thresholds: Floats) -> Belief:
    """A receiver stands where it says, or else about where it hears best."""
    places = tally.loudest_places()
    doubts = np.full(len(places), np.ptp(tally.places, axis=0).max() / 3 + dataset.scale)
    stated = trusted_points(dataset.survey.site, dataset.inputs.receivers) - dataset.centre
    is_stated = ~np.isnan(stated[:, 0])
    places[is_stated, :2], doubts[is_stated] = stated[is_stated], dataset.scale
    return Belief(places, doubts, thresholds)
