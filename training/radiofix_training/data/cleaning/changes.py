"""Finds receivers that were down, or stood elsewhere, for a part of the survey.

Such a receiver's levels at one place agree within that part and within the rest, and not between the two.
"""

import dataclasses
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import KDTree

from radiofix_edge.frame import Frame, Reading
from radiofix_edge.model.features import Features, Indices, Links
from radiofix_edge.model.manifest import Inputs
from radiofix_edge.site import Floats
from radiofix_edge.times import format_time
from radiofix_training.data.places import find_places, site_length
from radiofix_training.data.survey import Note, Survey

_BLOCKS = 40  # that the survey is cut into, in the order in which it was made
_LEAST_BLOCKS = 4  # a shorter part does little harm, and can differ by chance
_SAMPLE, _NEIGHBOURS, _PARTNERS = 5000, 24, 4
_REACH = 0.08  # of the site's length, within which frames are compared
_LEAST_SHARE = 0.02  # of the links; a receiver with fewer does little harm
_LEAST_PAIRS = 40
# How many times more the levels must differ between the parts than within them, beside the other receivers'.
# Where all change at once, it is the device or the day that differs, and the model should know both.
_CONTRAST = 2.3
_CHANCE = 100  # pairs at which chance adds as much again to the contrast
_DOWN = 0.02  # the share of its usual links under which a receiver was down
_MOSTLY = 0.75  # of the survey; one that is silent for longer is no help anyway
_RESTLESS = 0.2  # of the receivers
_STAND_INS = 5  # nearest frames, which a mended reading is drawn from
_LINK = 0.15  # on the level's scale: what being heard at all counts for


class _Change(NamedTuple):
    receiver: int
    frames: Indices  # whose readings by it are not to be trusted, in order
    was_down: bool


def mend_changes(survey: Survey, inputs: Inputs, links: Links, note: Note) -> Survey:
    """In the untrusted part, the receiver is given what it heard nearby in the rest of the survey."""
    features, rng = Features(inputs), np.random.default_rng(0)
    levels = sparse.csc_array(
        (features.level(links) + _LINK, (links.frame, links.receiver)), (len(survey), len(inputs.receivers))
    )
    space = np.column_stack([survey.points, survey.floors * survey.extent])
    frames, crowds = list(survey.frames), find_places(survey).crowds
    reach = _REACH * site_length(survey.points)
    for receiver, rows, was_down in _changes(survey, levels, space, crowds, rng):
        rest = np.setdiff1d(np.arange(len(survey)), rows)
        rest = rest[rng.random(len(rest)) * crowds[rest] < _STAND_INS]
        ranks = [*range(1, min(_STAND_INS, len(rest)) + 1)]
        distances, near = KDTree(space[rest]).query(space[rows], ranks)
        drawn = np.arange(len(rows)), rng.integers(np.maximum((distances <= reach).sum(axis=1), 1))
        is_near = distances[drawn] <= reach
        for row, other in zip(rows[is_near], rest[near[drawn][is_near]], strict=True):
            kept = [each for each in frames[row].readings if features.column(each.receiver) != receiver]
            borrowed = _readings_by(survey.frames[other], features, receiver)
            frames[row] = replace(frames[row], readings=tuple(kept + borrowed) or frames[row].readings)
        first, last = (survey.frames[row].time for row in rows[[0, -1]])
        when = f" between {format_time(first)} and {format_time(last)}" if first and last else ""
        note(
            f"Receiver {inputs.receivers[receiver].name!r} was {'down' if was_down else 'moved or changed'} "
            f"for {len(rows):,} frames{when}. There it is given what it heard nearby at other times."
        )
    return dataclasses.replace(survey, frames=frames)


def _readings_by(frame: Frame, features: Features, receiver: int) -> list[Reading]:
    return [each for each in frame.readings if features.column(each.receiver) == receiver]


def _changes(
    survey: Survey, levels: sparse.csc_array, space: Floats, crowds: Indices, rng: np.random.Generator
) -> list[_Change]:
    times = survey.times
    order = np.arange(len(survey)) if np.isnan(times).any() else np.argsort(times, kind="stable")
    worth, blocks = 1 / crowds, np.empty(len(survey), np.intp)
    blocks[order] = (worth[order].cumsum() - worth[order] / 2) / worth.sum() * _BLOCKS
    sample = np.argsort(rng.random(len(survey)) / worth)[: min(_SAMPLE, max(round(worth.sum()), 2))]
    first, second = _pairs(space, blocks, sample, _REACH * site_length(survey.points))

    heard = (levels[sample] > 0).sum(axis=0)
    judged = np.flatnonzero(heard >= _LEAST_SHARE * heard.sum())
    starts, ends = np.triu_indices(_BLOCKS + 1, 1)
    is_long = (ends - starts >= _LEAST_BLOCKS) & (ends - starts <= _BLOCKS - _LEAST_BLOCKS)
    starts, ends = starts[is_long], ends[is_long]
    within = ((np.arange(_BLOCKS) >= starts[:, None]) & (np.arange(_BLOCKS) < ends[:, None])).astype(float)

    def sums(values: Floats) -> Floats:
        """For each span of blocks: over the pairs within it, those that straddle its ends, and the rest."""
        table = np.bincount(blocks[first] * _BLOCKS + blocks[second], values, _BLOCKS**2).reshape(_BLOCKS, -1)
        inner, outer = (np.einsum("sb,sb->s", side @ table, side) for side in (within, 1 - within))
        return np.array([inner, table.sum() - inner - outer, outer])

    contrasts, gains, pairs = np.ones((3, len(judged), len(starts)))
    for number, receiver in enumerate(judged):
        own = levels[:, [receiver]].toarray()[:, 0]
        squares, counts = sums((own[first] - own[second]) ** 2), sums(1.0 * (own[first] + own[second] > 0))
        sizes = np.array([counts[1], counts[0] + counts[2]])
        between, usual = np.array([squares[1], squares[0] + squares[2]]) / np.maximum(sizes, 1) + 1e-6
        overall = squares.sum(axis=0) / np.maximum(counts.sum(axis=0), 1) + 1e-6
        pairs[number] = sizes.min(axis=0)
        contrasts[number] = np.where(pairs[number] >= _LEAST_PAIRS, between / usual, 1)
        gains[number] = sizes[0] * np.log(overall / between) + sizes[1] * np.log(overall / usual)

    changes = []
    for number, receiver in enumerate(judged):
        others = np.maximum(np.median(np.delete(contrasts, number, 0), axis=0), 1) if len(judged) > 1 else 1
        is_clear = contrasts[number] > _CONTRAST * others * (1 + (_CHANCE / (pairs[number] + 1)) ** 2)
        if is_clear.any():
            is_in = within[np.where(is_clear, gains[number], -np.inf).argmax()][blocks[order]] > 0
            rows, was_down = _untrusted(levels[:, [receiver]].toarray()[order, 0] > 0, is_in)
            changes.append(_Change(int(receiver), order[rows], was_down))
    if len(changes) > max(_RESTLESS * len(judged), 2):  # then that is how the site is, and will be
        return []
    return [each for each in changes if not each.was_down or len(each.frames) < _MOSTLY * len(survey)]


def _pairs(space: Floats, blocks: Indices, sample: Indices, near: float) -> tuple[Indices, Indices]:
    """Frames that were made close together, at different times."""
    distances, found = KDTree(space[sample]).query(space[sample], min(_NEIGHBOURS, len(sample)))
    is_other = (blocks[sample[found]] != blocks[sample, None]) & (distances <= near)
    own, ranks = np.nonzero(is_other & (is_other.cumsum(axis=1) <= _PARTNERS))
    return sample[own], sample[found[own, ranks]]


def _untrusted(is_heard: NDArray[np.bool_], is_in: NDArray[np.bool_]) -> tuple[Indices, bool]:
    """The side on which the receiver was silent, and whether there is one; else the older side."""
    for side in (is_in, ~is_in):
        # A span's ends are those of blocks, so the silence is sought from its middle outwards.
        runs = np.cumsum(is_heard)
        silences = np.bincount(runs[~is_heard & side], minlength=runs[-1] + 1) >= side.sum() / 5
        is_silent = ~is_heard & silences[runs]
        if (is_silent & side).sum() > 0.7 * side.sum() or is_heard[side].mean() < _DOWN * is_heard[
            ~side
        ].mean():
            return np.flatnonzero(is_silent | (side & ~is_heard)), True
    return np.flatnonzero(~is_in if is_in[-1] else is_in), False
