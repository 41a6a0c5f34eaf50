"""Where a model's receivers stand, from the model file alone."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from radiofix_edge.model import Model
from radiofix_edge.model.expectations import decode_expectations
from radiofix_edge.site import Floats
from radiofix_training.data.receivers import trusted_points

_FALL = 1.0  # dB in which an anchor's pull falls tenfold; steep, or every estimate drifts to the middle


class Stations(NamedTuple):
    """A row for each receiver. NaN where nothing is stated and the survey heard it too seldom to tell."""

    points: Floats  # x and y: the stated place if that is trusted, or else the estimate
    is_stated: NDArray[np.bool_]
    loudest: Floats  # x, y, z and floor index of where the survey heard it loudest, which is the estimate


def site_anchors(model: Model) -> Floats:
    """Rows of x and y in the site's metres, z and floor index."""
    anchors = model.tables.anchors.astype(float)
    anchors[:, :2] += model.manifest.centre
    return anchors


def find_stations(model: Model) -> Stations:
    anchors, receivers = site_anchors(model), model.manifest.inputs.receivers
    loudest = np.full((len(receivers), 4), np.nan)
    for column, place in enumerate(loudest):
        chances, levels = decode_expectations(model.tables.expectations[:, column])
        if not np.isnan(levels).all():
            pulls = np.nan_to_num(chances * 10 ** ((levels - np.nanmax(levels)) / _FALL))
            floor = np.bincount(anchors[:, 3].astype(np.intp), pulls).argmax()
            place[:] = *np.average(anchors[:, :3], axis=0, weights=pulls * (anchors[:, 3] == floor)), floor
    stated = trusted_points(model.manifest.site, receivers)
    is_stated = ~np.isnan(stated[:, 0])
    return Stations(np.where(is_stated[:, None], stated, loudest[:, :2]), is_stated, loudest)
