"""Holds frames out in the way that most resembles use, so that validation errors are honest."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from radiofix_edge.model.features import Indices
from radiofix_edge.site import Floats
from radiofix_training.data.survey import Survey

PARTS = 5  # each fold holds one part out
_MIN_GROUPS = 10
_SPOT_FRAMES = 3  # at one exact position
_BLOCKS = 20  # stretches that an unbroken run is cut into
_GUARD = 10  # frames at each cut, which are too like those beyond it to be scored
_TRACK_BREAK = 20  # usual gaps, of silence that ends a track
_DAYS_FOR_DATES = 7
_DAY = 86_400.0


class Fold(NamedTuple):
    fit: Indices
    held: Indices  # in the order in which to locate them


class Split(NamedTuple):
    description: str
    folds: list[Fold]
    kind: Literal["spots", "tracks", "periods", "random"]


def split_survey(survey: Survey, rng: np.random.Generator) -> Split:
    times, devices = survey.times, survey.devices
    timed = not np.isnan(times).any()
    order = np.lexsort((times, devices)) if timed else np.argsort(devices, kind="stable")

    places = np.column_stack([survey.points, survey.floors])
    _, spots, sizes = np.unique(places, axis=0, return_inverse=True, return_counts=True)
    spots = spots.ravel()
    standing = bool(np.mean(sizes[spots] >= _SPOT_FRAMES) > 0.9)
    if standing and len(sizes) >= 2 * _MIN_GROUPS:
        return Split("whole spots", _folds(order, _deal(spots[order], rng)), "spots")
    if standing:  # with so few spots, a user asks at which of them a device is
        order = order[np.argsort(spots[order], kind="stable")]
        parts, clear = _stretches(spots[order], PARTS)
        return Split("a stretch of each spot's frames", _folds(order, PARTS - 1 - parts, clear), "spots")

    if _follows_a_path(survey.points[order]) or (timed and devices.min() >= 0):
        tracks = _tracks(times[order], devices[order])
        lengths = np.bincount(tracks)
        if len(lengths) >= _MIN_GROUPS and lengths.max() <= len(survey) / PARTS:
            return Split("whole tracks", _folds(order, _deal(tracks, rng)), "tracks")
        if not (timed and np.ptp(times) > _DAYS_FOR_DATES * _DAY):
            blocks, clear = _stretches(np.zeros(len(survey), np.intp), _BLOCKS)
            return Split("whole stretches of the route", _folds(order, _deal(blocks, rng), clear), "tracks")
    if timed and np.ptp(times) > 0:
        order = np.argsort(times, kind="stable")
        parts, clear = _stretches(np.zeros(len(survey), np.intp), PARTS)
        return Split("the latest periods", _folds(order, PARTS - 1 - parts, clear), "periods")
    parts = _deal(spots[order], rng)
    return Split("random frames, as the survey has no tracks, spots or times", _folds(order, parts), "random")


def _follows_a_path(points: Floats) -> bool:
    steps = np.linalg.norm(np.diff(points, axis=0), axis=1)
    leaps = np.linalg.norm(points - np.random.default_rng(0).permutation(points), axis=1)
    return bool(steps.mean() < 0.4 * leaps.mean())


def _tracks(times: Floats, devices: Indices) -> Indices:
    gaps = np.diff(times)
    usual = np.median(gaps[gaps > 0]) if (gaps > 0).any() else np.inf
    breaks = (np.diff(devices) != 0) | (gaps > max(_TRACK_BREAK * usual, 600))
    return np.concatenate([[0], breaks.cumsum()])


def _stretches(runs: Indices, count: int) -> tuple[Indices, NDArray[np.bool_]]:
    """Cuts each sorted run. Gives each frame's stretch, and whether it is clear of the cuts."""
    lengths = np.bincount(runs)[runs]
    place = (np.arange(len(runs)) - np.searchsorted(runs, runs) + 0.5) / lengths * count
    from_cut = np.abs(place - place.round().clip(1, count - 1)) * lengths / count  # in frames
    return place.astype(np.intp), from_cut >= np.minimum(_GUARD, lengths // (5 * count))


def _deal(groups: Indices, rng: np.random.Generator) -> Indices:
    """Each frame's part; a group stays whole, and the parts are about equal."""
    sizes = np.bincount(groups)
    parts, filled = np.zeros(len(sizes), np.intp), np.zeros(PARTS)
    for group in rng.permutation(len(sizes)):
        parts[group] = filled.argmin()
        filled[parts[group]] += sizes[group]
    return np.asarray(parts[groups])


def _folds(order: Indices, parts: Indices, clear: NDArray[np.bool_] | bool = True) -> list[Fold]:
    folds = [Fold(np.sort(order[parts != part]), order[(parts == part) & clear]) for part in range(PARTS)]
    return [fold for fold in folds if len(fold.held) and len(fold.fit)]
