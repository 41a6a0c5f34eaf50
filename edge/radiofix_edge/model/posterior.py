"""From a network's output to a place and its spread. Training and the gateway both call this."""

from typing import NamedTuple

import numpy as np

from radiofix_edge.model.features import Array, Indices

SAMPLES = 128
_QUANTILES = (np.arange(SAMPLES) + 0.5) / SAMPLES
_WEIGHT_STEPS = 1 << 24  # whole weights add up exactly, so an answer does not depend on its batch
_EXPONENTS = np.float32(-1), np.float32(np.inf)  # a weight under 1 is none; tiny ones are slow to work out
_ITERATIONS = 6
_BAND68, _BAND95 = slice(77, 97), slice(116, 127)  # ranks of the samples; a band is steadier than one rank
_sum = np.add.reduce  # without the wrapper, which a lone frame would notice


class Posterior(NamedTuple):
    """A row per frame, in the site's metres."""

    points: Array  # (frames, 3)
    floors: Indices
    spread68: Array
    spread95: Array
    anchors: Indices  # the likeliest
    samples: Array  # (4, frames, samples): x, y, z and floor index of equally likely places


def decode_scores(scores: Array, anchors: Array, softness: float) -> Posterior:
    """The place with the least expected error, which is the posterior's geometric median.

    `anchors` is (4, anchors). `scores` is overwritten.
    """
    likeliest = scores.argmax(axis=1)
    samples = anchors.take(_draw(scores, likeliest), axis=1)
    has_height, has_floors = bool(anchors[2].any()), bool(anchors[3].any())
    places = samples[: 2 + has_height]
    median = _geometric_median(places, np.float32(softness**2))
    distances = np.sqrt(np.sort(_squared_distances(places, median), axis=1))
    near, far = (_sum(distances[:, band], 1) / (band.stop - band.start) for band in (_BAND68, _BAND95))
    points = np.zeros((len(scores), 3), samples.dtype)
    points[:, : len(median)] = median[:, :, 0].T
    floors = _commonest(samples[3].astype(np.intp)) if has_floors else np.zeros(len(scores), np.intp)
    return Posterior(points, floors, near, far, likeliest, samples)


def decode_points(outputs: Array, anchors: Array) -> Posterior:
    """For a network that gives x, y, z and a floor index, and says nothing of its spread."""
    samples = outputs.T[:, :, None].copy()
    samples[3] = np.rint(samples[3]).clip(0, anchors[3].max())
    other_floor = np.where(anchors[3] == samples[3], 0, np.inf)
    nearest = (_squared_distances(anchors[:3, None], samples[:3]) + other_floor).argmin(axis=1)
    no_spread = np.zeros(len(outputs), np.float32)
    return Posterior(outputs[:, :3], samples[3, :, 0].astype(np.intp), no_spread, no_spread, nearest, samples)


def _draw(scores: Array, likeliest: Indices) -> Indices:
    """Evenly spaced quantiles of each posterior, which cover it well as the anchors are in spatial order."""
    frames, anchors = scores.shape
    rows = np.arange(frames)
    scores -= (scores[rows, likeliest] - np.float32(np.log(_WEIGHT_STEPS)))[:, None]
    weights = np.exp(scores.clip(*_EXPONENTS, scores), scores)
    running = weights.astype(np.int64).ravel()
    np.add.accumulate(running, out=running)
    ends = running[anchors - 1 :: anchors]
    starts = np.concatenate([[0], ends[:-1]])
    marks = starts[:, None] + ((ends - starts)[:, None] * _QUANTILES).astype(np.int64)
    return np.asarray(running.searchsorted(marks, side="right") - (rows * anchors)[:, None])


def _geometric_median(places: Array, squared_softness: np.float32) -> Array:
    """Weiszfeld's iteration from the median of each axis. `places` is (axes, frames, samples)."""
    points = np.sort(places, axis=2)[:, :, SAMPLES // 2, None]
    weighted = np.empty((len(places) + 1, *places.shape[1:]), places.dtype)  # the pulls too, for one sum
    pulled, pulls = weighted[:-1], weighted[-1]
    for _ in range(_ITERATIONS):
        distances = _squared_distances(places, points)
        distances += squared_softness
        np.reciprocal(np.sqrt(distances, distances), pulls)
        np.multiply(places, pulls, pulled)
        sums = _sum(weighted, 2, keepdims=True)
        points = sums[:-1] / sums[-1]
    return points


def _squared_distances(places: Array, points: Array) -> Array:
    offsets = places - points
    offsets *= offsets
    squares: Array = _sum(offsets)
    return squares


def _commonest(floors: Indices) -> Indices:
    frames, count = len(floors), int(floors.max()) + 1
    votes = np.bincount((floors + np.arange(frames)[:, None] * count).ravel(), minlength=frames * count)
    return np.asarray(votes.reshape(frames, count).argmax(axis=1))
