"""Sets the tracker: from the held-out tracks where there are any, and from the kind of site otherwise."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from radiofix_edge.locator.tracking import Estimate, Track
from radiofix_edge.model.manifest import Motion
from radiofix_edge.site import Floats
from radiofix_training.data.dataset import Dataset

# The shares of held-out errors that the radii hold: more than their names say, since live use is rougher.
HELD68, HELD95 = 0.70, 0.965

_WALKING = {"speed": 0.65, "heading_time": 7.0, "lead": 0.8}  # root mean square, pauses included
_DRIVING = {"speed": 10.0, "heading_time": 20.0, "lead": 0.0}
_INDOOR_SCALE, _INDOOR_EXTENT = 15.0, 200.0  # metres
_LEAST_STEPS = 200  # between held-out fixes, for a fit
_MAX_FIXES = 6000
_FACTORS = (2.5, 1.6, 1.25)  # by which a setting is tried up and down, in each round
_WORTH_A_CHANGE = 0.998  # of the usual error
_PERSISTENCES = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0, 1.3, 1.7, 2.5, 4.0)


class Step(NamedTuple):
    time: float
    fix: Estimate
    truth: tuple[float, ...]
    weight: float  # in the stated error


Tracks = Sequence[Sequence[Step]]


def assumed_motion(dataset: Dataset, mean_error: float, speed: float | None) -> Motion:
    survey = dataset.survey
    return usual_motion(bool(survey.site.floors), dataset.scale, survey.extent, mean_error, speed)


def usual_motion(
    has_floors: bool, scale: float, extent: float, mean_error: float, speed: float | None
) -> Motion:
    indoors = has_floors or scale < _INDOOR_SCALE or extent < _INDOOR_EXTENT
    pace = _WALKING if indoors else _DRIVING
    motion = Motion(
        **pace,
        noise_share=0.45,
        noise_floor=0.45 * mean_error,
        gate=4.0,
        persistence68=0.6,
        persistence95=0.8,
    )
    return replace(motion, speed=speed or motion.speed)


def can_fit(dataset: Dataset, tracks: Tracks) -> bool:
    return dataset.split.kind != "spots" and sum(len(track) - 1 for track in tracks) >= _LEAST_STEPS


def fit_motion(motion: Motion, tracks: Tracks, keep_speed: bool) -> Motion:
    """A search of one setting at a time, for the least usual error."""
    tracks = _some(tracks)
    gaps = [after.time - before.time for track in tracks for before, after in itertools.pairwise(track)]
    names = ["speed"] * (not keep_speed) + ["gate", "heading_time", "noise_share", "noise_floor"]
    best = _usual_error(motion, tracks)
    for factor in _FACTORS:
        for name, direction in itertools.product([*names, "lead"], (1, -1)):
            for _ in range(4):
                if name == "lead":
                    value = max(motion.lead + direction * (factor - 1) * float(np.median(gaps)) / 3, 0.0)
                else:
                    value = getattr(motion, name) * factor**direction
                changed = replace(motion, **{name: value})
                error = _usual_error(changed, tracks)
                if error > best * _WORTH_A_CHANGE:
                    break
                motion, best = changed, error
    return motion


def _usual_error(motion: Motion, tracks: Tracks) -> float:
    """By roots, or a track that was lost altogether would decide."""
    return float(np.sqrt(tracked_errors(motion, tracks)[0]).mean() ** 2)


def fit_persistence(motion: Motion, tracks: Tracks, held68: float, held95: float) -> Motion:
    """The least correlation of successive errors at which the tracked radii hold those shares."""
    tracks = _some(tracks)
    needed68 = needed95 = _PERSISTENCES[-1]
    for persistence in reversed(_PERSISTENCES):
        changed = replace(motion, persistence68=persistence, persistence95=persistence)
        errors, radius68, radius95 = tracked_errors(changed, tracks)
        needed68 = persistence if np.mean(errors <= radius68) >= held68 else needed68
        needed95 = persistence if np.mean(errors <= radius95) >= held95 else needed95
    return replace(motion, persistence68=needed68, persistence95=needed95)


def tracked_errors(motion: Motion, tracks: Tracks) -> tuple[Floats, Floats, Floats]:
    """Each fix's error and its two radii."""
    estimates = []
    for first, *rest in tracks:
        track = Track(motion, first.time, first.fix)
        estimates += [first.fix, *(track.update(motion, step.time, step.fix) for step in rest)]
    table, truth = np.array(estimates), np.array([step.truth for steps in tracks for step in steps])
    return np.linalg.norm(table[:, : truth.shape[1]] - truth, axis=1), table[:, 3], table[:, 4]


def stated_error(motion: Motion, tracks: Tracks) -> float | None:
    weights = [step.weight for track in tracks for step in track]
    return float(np.average(tracked_errors(motion, tracks)[0], weights=weights)) if any(weights) else None


def _some(tracks: Tracks) -> Tracks:
    share = min(_MAX_FIXES / sum(map(len, tracks)), 1)
    return [track[: max(round(len(track) * share), 2)] for track in tracks]
