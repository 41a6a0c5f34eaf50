"""The errors of two plain answers that need only the model file. Neither learns from the frames' truth."""

from typing import NamedTuple

import numpy as np

from radiofix_edge.locator.centroid import weighted_centroids
from radiofix_edge.model import Model
from radiofix_edge.model.features import Links
from radiofix_edge.model.manifest import Errors
from radiofix_edge.site import Floats, great_circle
from radiofix_training.distances import error_statistics
from radiofix_training.evaluation.report.stations import Stations
from radiofix_training.evaluation.scores import Scores


class Contender(NamedTuple):
    name: str
    errors: Floats  # of each frame for which the model has a fix
    figures: Errors


class Comparison(NamedTuple):
    model: Contender
    centroid: Contender
    centre: Contender

    @property
    def baseline(self) -> Contender:
        """The one that is harder to beat."""
        return min(self.centroid, self.centre, key=lambda each: each.figures.mean)

    @property
    def ratio(self) -> float:
        """Of the model's mean error to that baseline's."""
        least = 0.001  # metres; a baseline can be exact, as for a tag at the centre
        return max(self.model.figures.mean, least) / max(self.baseline.figures.mean, least)


class Baselines:
    """Keeps two numbers for each frame."""

    def __init__(self, model: Model, stations: Stations) -> None:
        self._site, self._stations = model.manifest.site, stations
        self._centre = np.array([*model.manifest.centre, model.tables.anchors[:, 2].mean()])
        self._errors = [np.zeros((2, 0))]

    def add(self, links: Links, truth: Floats) -> None:
        stations, centre = self._stations, np.tile(self._centre, (links.frames, 1))
        plan = weighted_centroids(stations.points, links.frame, links.receiver, links.rssi, links.frames)
        centroid = np.column_stack([plan, np.full(links.frames, np.nan)])
        # The height of devices that the strongest receiver hears well, as its own may be that of a mast.
        strongest = links.strongest(links.rssi, 1)
        centroid[links.frame[strongest], 2] = stations.loudest[links.receiver[strongest], 2]
        centroid = np.where(np.isnan(centroid), centre, centroid)
        self._errors.append(np.array([self._misses(centroid, truth), self._misses(centre, truth)]))

    def beside(self, scores: Scores) -> Comparison:
        """`scores` are of the frames that were added, in the same order."""
        names = "This model", "Weighted centroid", "Always the centre"
        errors = np.vstack([scores.errors, np.hstack(self._errors)])[:, scores.fixed]
        return Comparison(*map(Contender, names, errors, map(error_statistics, errors)))

    def _misses(self, points: Floats, truth: Floats) -> Floats:
        """As `position_errors` measures the model's."""
        if not self._site.planar:
            return great_circle(self._site.to_degrees(points), self._site.to_degrees(truth))
        return np.asarray(np.linalg.norm(np.nan_to_num(points[:, : truth.shape[1]] - truth), axis=1))
