"""Learns gains and path loss from frames whose places are not known.

It starts from the weighted centroid, and then in turn fits the physical model to where the frames seem to be,
and places the frames by that model. A frame with a true position stays there.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial import ConvexHull, KDTree
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.cluster import KMeans

from radiofix_edge.locator.centroid import weighted_centroids
from radiofix_edge.model.area import SURE, Heard, strongest_links
from radiofix_edge.model.features import Indices, Links
from radiofix_edge.site import Floats
from radiofix_training.radio_map.propagation import (
    Belief,
    chances,
    first_guess,
    fit_propagation,
    refined,
    tally_of,
    usual_thresholds,
)

# Distances are in spacings: the usual way from a receiver to its neighbours.
SOFTNESS = 0.3
ANCHORS = 1400
_ROUNDS = 4
_CENTROID_FALL = 7.0  # dB in which a receiver's pull falls tenfold
_START = 1.2  # how far from its centroid a frame is taken to be, at first
_BRAKE = 2.0  # and in later rounds, or the frames and the path loss could drift off together
_JITTER = 0.7  # how far anchors lie from the centroids
_FRINGE = 0.4  # beyond the receivers' outline, from which a place gets less likely
_NEAR_FIELD = 0.06
_REFINED = 0.3  # round a frame with a true position
_GAIN_DOUBT, _SLOPE_DOUBT = 6.0, 3.0  # dB by which receivers differ
_LEAST_SCATTER = 5.0  # dB; frames that were placed to fit seem to scatter less than they do
_TRAFFIC_WORTH, _TRUTH_WORTH = 400, 5.0  # frames that all traffic counts as, and that each with truth does
_TRUST = 4.8  # a frame counts as at most this many links, times the root of their usual number
_HEARING = 0.5  # the weight of who heard a frame, beside how loudly
_TAILS = 6  # Student's degrees of freedom
_FREAK = 0.003  # the chance of being heard anywhere


class Calibration(NamedTuple):
    anchors: Floats  # (anchors, 2), in spatial order
    levels: Floats  # (receivers, anchors), in dBm
    chances: Floats  # of being heard
    prior: Floats  # (anchors,), log-probabilities
    scatter: float  # dB
    trust: float  # the share of a frame's evidence that counts
    spacing: float  # metres between receivers

    def evidence(self, levels: Floats, receivers: Indices) -> Floats:
        """(links, anchors): what a link of that level adds to each anchor's score."""
        chance = self.chances[receivers] + _FREAK
        misfit = (levels[:, None] - self.levels[receivers]) / self.scatter
        return self.trust * (
            _HEARING * np.log(chance / (1 - chance)) - (_TAILS + 1) / 2 * np.log1p(misfit**2 / _TAILS)
        )

    @property
    def bias(self) -> Floats:
        """Each anchor's score without a link."""
        return np.asarray(self.prior + self.trust * _HEARING * np.log1p(-self.chances - _FREAK).sum(axis=0))

    def scores(self, heard: Heard, frames: int) -> Floats:
        pairs, link = np.unique(
            np.column_stack([heard.level.round(), heard.receiver]), axis=0, return_inverse=True
        )
        counts = sparse.csr_array((np.ones(len(link)), (heard.frame, link.ravel())), (frames, len(pairs)))
        return np.asarray(counts @ self.evidence(pairs[:, 0], pairs[:, 1].astype(int)) + self.bias)


def self_calibrate(
    points: Floats, links: Links, truth: Floats, seed: int, size: int = ANCHORS
) -> Calibration:
    """`points` has each receiver's x and y, and `truth` each frame's. NaN is not known."""
    heard, rng = strongest_links(links, False), np.random.default_rng(seed)
    is_placed, is_known = ~np.isnan(points[:, 0]), ~np.isnan(truth[:, 0])
    centroids = weighted_centroids(points, *heard, links.frames, _CENTROID_FALL)
    spacing = _spacing(points, heard.receiver)
    centroids[is_known] = truth[is_known]
    is_usable = ~np.isnan(centroids[:, 0])
    anchors = _anchors(centroids[is_usable], spacing, size, rng)
    near = -cdist(np.nan_to_num(centroids), anchors, "sqeuclidean") / (2 * spacing**2) * is_usable[:, None]
    whereabouts = softmax(near / _START**2, axis=1)
    worth = np.where(is_known, _TRUTH_WORTH, is_usable * min(_TRAFFIC_WORTH / links.frames, 1))[:, None]
    pinned = near[is_known].argmax(axis=1)[:, None] == np.arange(len(anchors))
    trust = min(_TRUST / np.sqrt(len(heard.frame) / links.frames), 1.0)

    prior = -np.log1p((_beyond_hull(anchors, points[is_placed]) / (_FRINGE * spacing)) ** 2)
    whereabouts[is_known] = pinned
    tally = tally_of(heard, len(points), whereabouts * worth, anchors)
    places = np.where(is_placed[:, None], points, tally.loudest_places())
    doubts = np.where(is_placed, spacing / 100, spacing)
    belief = Belief(places, doubts, usual_thresholds(heard, tally), _GAIN_DOUBT, _SLOPE_DOUBT)
    model = first_guess(tally, belief, _NEAR_FIELD * spacing, uses_snr=False)
    for _ in range(_ROUNDS):
        model = fit_propagation(tally, belief, model, 4)
        margins = model.margins(anchors)
        calibration = Calibration(
            anchors,
            model.levels(margins),
            chances(margins),
            prior,
            max(model.scatter, _LEAST_SCATTER),
            trust,
            spacing,
        )
        whereabouts = softmax(calibration.scores(heard, links.frames) + near / _BRAKE**2, axis=1)
        whereabouts[is_known] = pinned
        tally = tally_of(heard, len(points), whereabouts * worth, anchors)
    if is_known.any():
        is_surveyed = is_known[heard.frame]
        surveyed = Heard(
            is_known.cumsum()[heard.frame[is_surveyed]] - 1,
            heard.receiver[is_surveyed],
            heard.level[is_surveyed],
        )
        tally = tally_of(
            surveyed, len(points), sparse.eye_array(int(is_known.sum()), format="csr"), truth[is_known]
        )
        levels, hearing = refined(model, tally, anchors, _REFINED * spacing)
        calibration = calibration._replace(levels=levels, chances=np.minimum(hearing, SURE))
    return calibration


def _spacing(points: Floats, receivers: Indices) -> float:
    """The usual distance between a receiver that is heard and the next. `receivers` has each link's."""
    receiver = receivers[~np.isnan(points[receivers, 0])]
    sites = np.unique(points[np.unique(receiver)], axis=0)  # three or more
    gaps = KDTree(sites).query(points[receiver], 3)[0][:, 1:].mean(axis=1)
    return float(np.median(gaps))


def _anchors(centroids: Floats, spacing: float, count: int, rng: np.random.Generator) -> Floats:
    """Where the traffic seems to be, and some way round it: a centroid leans to the middle of the site."""
    drawn = centroids[rng.integers(len(centroids), size=10 * count)]
    drawn += rng.standard_t(4, drawn.shape) * _JITTER * spacing
    anchors = KMeans(count, n_init=1, max_iter=5, init="random", random_state=0).fit(drawn).cluster_centers_
    return np.asarray(anchors[KDTree(anchors, leafsize=1).indices])


def _beyond_hull(anchors: Floats, points: Floats) -> Floats:
    """About how far each anchor lies outside the receivers' outline."""
    sides = ConvexHull(points, qhull_options="QJ").equations  # joggled, as they may stand in a line
    return np.asarray(np.maximum(anchors @ sides[:, :2].T + sides[:, 2], 0).max(axis=1))
