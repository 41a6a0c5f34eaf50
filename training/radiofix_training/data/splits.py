"""Holds frames out in the way that most resembles use, so that validation errors are honest."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from radiofix_edge.model.features import Indices
from radiofix_edge.site import Floats
from radiofix_training.data.places import Places
from radiofix_training.data.survey import Survey

PARTS = 5  # each fold holds one part out
_FEW_PLACES, _PARTS_OF_FEW = 150, 10  # a small survey cannot spare a fifth
_MIN_GROUPS = 10
_BLOCKS = 20  # stretches that an unbroken run is cut into
_GUARD = 10  # frames at each cut, which are too like those beyond it to be scored
_TRACK_BREAK = 20  # usual gaps, of silence that ends a track
_DAYS_FOR_DATES = 7
_DAY = 86_400.0
_NONE = np.zeros(0, np.intp)


class Fold(NamedTuple):
    fit: Indices
    held: Indices  # in the order in which to locate them
    off_the_road: Indices = _NONE  # held out too, but too far from the fitted frames to be scored


class Split(NamedTuple):
    description: str
    folds: list[Fold]
    kind: Literal["spots", "tracks", "periods", "random"]


def split_survey(survey: Survey, places: Places, rng: np.random.Generator) -> Split:
    """Sizes count places and not frames, so that parked devices do not decide."""
    times, devices = survey.times, survey.devices
    timed = not np.isnan(times).any()
    order = np.lexsort((times, devices)) if timed else np.argsort(devices, kind="stable")
    weights = 1 / places.crowds

    if not places.are_spots and len(places.sizes) >= _FEW_PLACES:
        moving = order[np.sort(np.unique(places.of_frame[order], return_index=True)[1])]
        if follows_a_path(survey.points[moving]) or (timed and devices.min() >= 0):
            tracks = _tracks(times[order], devices[order])
            lengths = np.bincount(tracks, weights[order])
            if (lengths > 1).sum() >= _MIN_GROUPS and lengths.max() <= lengths.sum() / PARTS:
                return Split("whole tracks", _folds(order, _deal(tracks, lengths, PARTS, rng)), "tracks")
            if not (timed and np.ptp(times) > _DAYS_FOR_DATES * _DAY):
                blocks, clear = _stretches(weights[order], _BLOCKS)
                parts = _deal(blocks, np.bincount(blocks, weights[order]), PARTS, rng)
                return Split("whole stretches of the route", _folds(order, parts, clear), "tracks")
        if timed and np.ptp(times) > 0:
            order = np.argsort(times, kind="stable")
            parts, clear = _stretches(weights[order], PARTS)
            return Split("whole periods", _folds(order, PARTS - 1 - parts, clear), "periods")
    count = PARTS if len(places.sizes) >= _FEW_PLACES else _PARTS_OF_FEW
    if places.are_spots or count == _PARTS_OF_FEW:
        parts = _deal(places.of_frame[order], np.ones(len(places.sizes)), count, rng)
        return Split("whole places", _folds(order, parts), "spots")
    spots = np.unique(np.column_stack([survey.points, survey.floors]), axis=0, return_inverse=True)[1].ravel()
    parts = _deal(spots[order], np.bincount(spots, weights), count, rng)
    return Split("random frames, as the survey has no tracks, spots or times", _folds(order, parts), "random")


def follows_a_path(points: Floats) -> bool:
    steps = np.linalg.norm(np.diff(points, axis=0), axis=1)
    leaps = np.linalg.norm(points - np.random.default_rng(0).permutation(points), axis=1)
    return bool(steps.mean() < 0.4 * leaps.mean())


def _tracks(times: Floats, devices: Indices) -> Indices:
    gaps = np.diff(times)
    usual = np.median(gaps[gaps > 0]) if (gaps > 0).any() else np.inf
    breaks = (np.diff(devices) != 0) | (gaps > max(_TRACK_BREAK * usual, 600))
    return np.concatenate([[0], breaks.cumsum()])


def _stretches(weights: Floats, count: int) -> tuple[Indices, NDArray[np.bool_]]:
    """Cuts the frames into equal runs. Gives each frame's run, and whether it is clear of the cuts."""
    total = weights.sum()
    place = (weights.cumsum() - weights / 2) / total * count
    from_cut = np.abs(place - place.round().clip(1, count - 1)) * total / count  # in places
    return place.astype(np.intp), from_cut >= min(_GUARD, total // (5 * count))


def _deal(groups: Indices, sizes: Floats | Indices, count: int, rng: np.random.Generator) -> Indices:
    """Each frame's part; a group stays whole, and the parts are about equal."""
    parts, filled = np.zeros(len(sizes), np.intp), np.zeros(count)
    for group in rng.permutation(len(sizes)):
        parts[group] = filled.argmin()
        filled[parts[group]] += sizes[group]
    return np.asarray(parts[groups])


def _folds(order: Indices, parts: Indices, clear: NDArray[np.bool_] | bool = True) -> list[Fold]:
    folds = [Fold(np.sort(order[parts != part]), order[(parts == part) & clear]) for part in np.unique(parts)]
    return [fold for fold in folds if len(fold.held) and len(fold.fit)]
