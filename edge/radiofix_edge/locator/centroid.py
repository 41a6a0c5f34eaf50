"""Positions without a model: the middle of the receivers that heard a frame, each weighted by its level."""

import math
import statistics
from collections.abc import Sequence

import numpy as np

from radiofix_edge.answer import Answer, Belief
from radiofix_edge.frame import Frame
from radiofix_edge.locator import messages
from radiofix_edge.locator.tracking import SIGMAS68, Estimate
from radiofix_edge.model.features import Array, Indices
from radiofix_edge.site import Floats, Site
from radiofix_edge.timeline import Timing

MODEL_ID = "centroid"
NO_PLACED_RECEIVER = "there is no model, and no receiver says where it stands"

_FALL = 10.0  # dB in which a receiver's pull falls tenfold
_STRAY = 6.0  # times the usual distance from the others, past which a receiver's stated place is left out
_RADIUS68, _RADIUS95 = 0.7, 1.4  # of the receivers' distance from the position, root mean square
_LEVEL_AT_ONE_METRE, _SLOPE = -25.0, 28.0  # dBm, and dB a decade: a town's path loss
_RANGE68, _RANGE95 = 1.0, 2.5  # of the distance which that gives
_ENOUGH = 3  # places; with fewer, the device may be on any side of them

Heard = tuple[float, float, float]  # a receiver's x and y in metres, and its level in dBm


def weighted_centroid(heard: Sequence[Heard], fall: float = _FALL) -> Estimate:
    if len(heard) >= _ENOUGH:
        middle = statistics.median(each[0] for each in heard), statistics.median(each[1] for each in heard)
        distances = [math.dist(each[:2], middle) for each in heard]
        reach = max(_STRAY * statistics.median(distances), _range(min(each[2] for each in heard)) * _STRAY)
        heard = [each for each, distance in zip(heard, distances, strict=True) if distance <= reach]
    loudest = max(level for _, _, level in heard)
    pulls = [10 ** ((level - loudest) / fall) for _, _, level in heard]
    x, y = (
        sum(pull * each[axis] for pull, each in zip(pulls, heard, strict=True)) / sum(pulls)
        for axis in (0, 1)
    )
    spread = math.sqrt(sum(math.dist(each[:2], (x, y)) ** 2 for each in heard) / len(heard))
    # Receivers on one mast, or in a huddle far away, say no more than one does.
    is_surrounded = len({each[:2] for each in heard}) >= _ENOUGH and spread > _range(loudest) / 4
    unsure = 0.0 if is_surrounded else _range(loudest)
    return Estimate(
        x, y, 0.0, max(_RADIUS68 * spread, _RANGE68 * unsure), max(_RADIUS95 * spread, _RANGE95 * unsure)
    )


def weighted_centroids(
    points: Floats, frame: Indices, receiver: Indices, level: Array, frames: int, fall: float = _FALL
) -> Floats:
    """The x and y of each of `frames`, from their links in frame order. NaN if no receiver has a point."""
    centroids, is_placed = np.full((frames, 2), np.nan), ~np.isnan(points[receiver, 0])
    heard = np.column_stack([points[receiver, :2], level])[is_placed]
    for row, own in enumerate(np.split(heard, frame[is_placed].searchsorted(np.arange(1, frames)))):
        if len(own):
            centroids[row] = weighted_centroid(list(map(tuple, own.tolist())), fall)[:2]
    return centroids


def _range(level: float) -> float:
    return float(10 ** ((_LEVEL_AT_ONE_METRE - level) / _SLOPE))


def is_placeable(frame: Frame) -> bool:
    return any(reading.latitude is not None for reading in frame.readings)


def locate_by_centroid(frame: Frame, site: Site | None = None, timing: Timing | None = None) -> Answer:
    """From the coordinates in the frame. With a `site`, it gives a belief in that site's metres too."""
    timing = timing or Timing(time=frame.time, name=frame.name)
    placed = [each for each in frame.readings if each.latitude is not None and each.longitude is not None]
    if not placed:
        return Answer(messages.no_fix(frame, timing, NO_PLACED_RECEIVER, 0, MODEL_ID), None, timing)
    own = site_around(frame)
    points = own.to_metres(*np.array([(each.latitude, each.longitude) for each in placed], float).T).tolist()
    estimate = weighted_centroid([(x, y, each.rssi) for (x, y), each in zip(points, placed, strict=True)])
    position = messages.position(frame, timing, own, estimate, len(placed), MODEL_ID)
    if site is None:
        return Answer(position, None, timing)
    point = site.to_metres(*np.array([[position.latitude], [position.longitude]], float))
    return Answer(
        position,
        Belief(point, np.ones(1, np.float32), np.zeros(1, np.intp), estimate.radius68 / SIGMAS68),
        timing,
    )


def site_around(frame: Frame) -> Site:
    """Metres from the loudest receiver of a frame that `is_placeable`."""
    loudest = max((each for each in frame.readings if each.latitude is not None), key=lambda each: each.rssi)
    return Site(planar=False, origin=(loudest.latitude or 0.0, loudest.longitude or 0.0))
