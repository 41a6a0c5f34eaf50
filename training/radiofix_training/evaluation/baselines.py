"""What a model has to beat: nearest neighbours, the weighted centroid and the survey's centre."""

from collections.abc import Sequence

import numpy as np
from sklearn.neighbors import NearestNeighbors

from radiofix_edge.frame import Frame
from radiofix_edge.locator.centroid import weighted_centroids
from radiofix_edge.model.features import Features
from radiofix_edge.model.manifest import Inputs
from radiofix_edge.names import name_key
from radiofix_edge.scoring import true_points
from radiofix_edge.site import Floats, Site
from radiofix_training.data.survey import Survey

NEIGHBOUR_COUNTS = (3, 5, 11, 21)
_IDENTICAL = 1e-12  # in place of a distance of 0, so that exact matches share all the weight


def centre_of(survey: Survey) -> Floats:
    return np.asarray(survey.points.mean(axis=0))


def centroids(site: Site, inputs: Inputs, frames: Sequence[Frame]) -> Floats:
    """The service's answer without a model: a point per frame, or NaN, at the receivers' mean height."""
    places = true_points(site, [each.place for each in inputs.receivers])
    links = Features(inputs).links(frames)
    points = weighted_centroids(places, links.frame, links.receiver, links.rssi, links.frames)
    heights = np.where(np.isnan(points[:, 0]), np.nan, np.nan_to_num(places[:, -1]).mean())
    return np.column_stack([points, heights])[:, : places.shape[1]]


class Knn:
    """Neighbours by the Sorensen distance, each weighted by its inverse.

    Levels run from 0 for not heard to 1 for 0 dBm. `powed` raises them to the power e.
    """

    def __init__(self, survey: Survey, powed: bool) -> None:
        readings = [reading for frame in survey.frames for reading in frame.readings]
        names = sorted({name_key(reading.receiver) for reading in readings})
        self._columns = {name: column for column, name in enumerate(names)}
        self._floor = min(reading.rssi for reading in readings) - 1
        self._power = np.e if powed else 1.0
        self._points = survey.points
        levels = self.levels(survey.frames)
        self._index = NearestNeighbors(metric="braycurtis", algorithm="brute").fit(levels)
        self.size = levels.nbytes + survey.points.nbytes  # bytes

    def locate(self, frames: Sequence[Frame], counts: Sequence[int] = NEIGHBOUR_COUNTS) -> dict[int, Floats]:
        """For each count of neighbours, a point per frame in the site's metres; NaN for no fix."""
        levels = self.levels(frames)
        distances, rows = self._index.kneighbors(levels, min(max(counts), len(self._points)))
        weights = 1 / np.maximum(distances, _IDENTICAL)[:, :, None]
        weights[~levels.any(axis=1)] = np.nan
        pulls = self._points[rows] * weights
        return {count: pulls[:, :count].sum(axis=1) / weights[:, :count].sum(axis=1) for count in counts}

    def levels(self, frames: Sequence[Frame]) -> Floats:
        levels = np.zeros((len(frames), len(self._columns)))
        for row, frame in zip(levels, frames, strict=True):
            for reading in frame.readings:
                column = self._columns.get(name_key(reading.receiver))
                if column is not None:
                    row[column] = max(row[column], 1 - reading.rssi / self._floor)
        return np.asarray(levels**self._power)
