"""Replaces what a receiver heard while it was down, or before it was changed."""

import dataclasses
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy.spatial import KDTree

from radiofix_edge.frame import Frame, Reading
from radiofix_edge.model.features import Features, Indices
from radiofix_edge.site import Floats
from radiofix_edge.times import format_time
from radiofix_training.data.places import find_places, site_length
from radiofix_training.data.survey import Note, Survey

REACH = 0.08  # of the site's length, within which frames are alike
_STAND_INS = 5  # nearest frames, which a mended reading is drawn from
_ENOUGH = 20  # frames that it heard since, to learn a changed receiver from


class Change(NamedTuple):
    receiver: int
    frames: Indices  # whose readings by it are not to be trusted, in order
    was_down: bool


def mend(survey: Survey, features: Features, changes: Collection[Change], note: Note) -> Survey:
    """In the untrusted part, the receiver is given what it heard nearby in the rest of the survey."""
    if not changes:
        return survey
    frames, crowds, rng = list(survey.frames), find_places(survey).crowds, np.random.default_rng(0)
    for change in changes:
        name, rows = features.inputs.receivers[change.receiver].name, change.frames
        rest = np.setdiff1d(np.arange(len(survey)), rows)
        rest = rest[rng.random(len(rest)) * crowds[rest] < _STAND_INS]
        heard = {row: _readings_by(survey.frames[row], features, change.receiver) for row in rest.tolist()}
        if sum(map(bool, heard.values())) < _ENOUGH:
            borrowed: dict[int, list[Reading]] = {row: [] for row in range(len(survey))}
            note(f"Receiver {name!r} is left out: it has changed, and too few places were surveyed since.")
        else:
            pairs = _stand_ins(survey, change, heard, rng)
            borrowed = {row: heard[other] for row, other in pairs}
            first, last = (survey.frames[row].time for row in rows[[0, -1]])
            when = f" between {format_time(first)} and {format_time(last)}" if first and last else ""
            note(
                f"Receiver {name!r} was {'down' if change.was_down else 'moved or changed'} for "
                f"{len(rows):,} frames{when}. There it is given what it heard nearby at other times."
            )
        for row, readings in borrowed.items():
            kept = [
                each for each in frames[row].readings if features.column(each.receiver) != change.receiver
            ]
            frames[row] = replace(frames[row], readings=tuple(kept + readings))
    return dataclasses.replace(survey, frames=frames).take(np.array([bool(each.readings) for each in frames]))


def space_of(survey: Survey) -> Floats:
    """Points in which other floors are far away."""
    return np.column_stack([survey.points, survey.floors * survey.extent])


def _stand_ins(
    survey: Survey, change: Change, heard: dict[int, list[Reading]], rng: np.random.Generator
) -> list[tuple[int, int]]:
    """Each untrusted row, with a trusted one near it, or else one as far from the receiver."""
    space, rows, rest = space_of(survey), change.frames, np.array(list(heard))
    ranks, reach = [*range(1, _STAND_INS + 1)], REACH * site_length(survey.points)
    distances, near = KDTree(space[rest]).query(space[rows], ranks)
    drawn = np.arange(len(rows)), rng.integers(np.maximum((distances <= reach).sum(axis=1), 1))
    others, is_near = rest[near[drawn]], distances[drawn] <= reach
    if change.was_down:
        return list(zip(rows[is_near].tolist(), others[is_near].tolist(), strict=True))
    ranges = np.linalg.norm(space - _place(survey, space, heard), axis=1)[:, None]
    alike = KDTree(ranges[rest]).query(ranges[rows], ranks)[1][
        drawn[0], rng.integers(_STAND_INS, size=len(rows))
    ]
    return list(zip(rows.tolist(), np.where(is_near, others, rest[alike]).tolist(), strict=True))


def _place(survey: Survey, space: Floats, heard: dict[int, list[Reading]]) -> Floats:
    """Of the receiver: where it says that it stands, or else amid the frames that it hears best."""
    loudest = sorted((row for row in heard if heard[row]), key=lambda row: -heard[row][0].rssi)[:_STAND_INS]
    place, reading = space[loudest].mean(axis=0), heard[loudest[0]][0]
    if survey.site.origin and reading.latitude is not None and reading.longitude is not None:
        place[:2] = survey.site.to_metres(reading.latitude, reading.longitude)
    return np.asarray(place)


def _readings_by(frame: Frame, features: Features, receiver: int) -> list[Reading]:
    return [each for each in frame.readings if features.column(each.receiver) == receiver]
