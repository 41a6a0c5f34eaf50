"""Finds receivers that were down, or stood elsewhere, for a part of the survey.

Such a receiver's levels at one place agree within that part and within the rest, and not between the two.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import KDTree

from radiofix_edge.model.features import Features, Indices, Links
from radiofix_edge.names import name_key
from radiofix_edge.site import Floats
from radiofix_training.data.cleaning.mending import REACH, Change, space_of
from radiofix_training.data.moves import frames_before_moves
from radiofix_training.data.places import find_places, site_length
from radiofix_training.data.survey import Survey

_BLOCKS = 40  # that the survey is cut into, in the order in which it was made
_LEAST_BLOCKS = 4  # a shorter part does little harm, and can differ by chance
_SAMPLE, _NEIGHBOURS, _PARTNERS = 5000, 24, 4
_LEAST_SHARE = 0.02  # of the links; a receiver with fewer does little harm
_LEAST_PAIRS, _PAIRS_A_FRAME = 40, 1.2  # pairs that share a frame are no new evidence
# How many times more the levels must differ between the parts than within them, beside the other receivers'.
# Where all change at once, it is the device or the day that differs, and the model should know both.
_CONTRAST = 2.3
_CHANCE = 100  # pairs at which chance adds as much again to the contrast
_DOWN = 0.02  # the share of its usual links under which a receiver was down
_MOSTLY = 0.75  # of the survey; one that is silent for longer is no help anyway
_RESTLESS = 0.2  # of the receivers
_LINK = 0.15  # on the level's scale: what being heard at all counts for


def known_changes(survey: Survey, features: Features, changed: Mapping[str, float]) -> list[Change]:
    """Of receivers that report a new place, and of those `changed` at the times given."""
    old = frames_before_moves(survey.frames)
    for name, time in changed.items():
        old.setdefault(name_key(name), np.flatnonzero(~(survey.times >= time)).tolist())
    found = ((features.column(name), rows) for name, rows in old.items() if rows)
    return [Change(column, np.array(rows), False) for column, rows in found if column is not None]


def find_changes(survey: Survey, features: Features, links: Links) -> list[Change]:
    """By the levels."""
    levels = sparse.csc_array(
        (features.level(links) + _LINK, (links.frame, links.receiver)), (len(survey), len(features.low))
    )
    return _changes(survey, levels, space_of(survey), find_places(survey).crowds, np.random.default_rng(0))


def _changes(
    survey: Survey, levels: sparse.csc_array, space: Floats, crowds: Indices, rng: np.random.Generator
) -> list[Change]:
    times = survey.times
    order = np.arange(len(survey)) if np.isnan(times).any() else np.argsort(times, kind="stable")
    worth, blocks = 1 / crowds, np.empty(len(survey), np.intp)
    blocks[order] = (worth[order].cumsum() - worth[order] / 2) / worth.sum() * _BLOCKS
    sample = np.argsort(rng.random(len(survey)) / worth)[: min(_SAMPLE, max(round(worth.sum()), 2))]
    first, second = _pairs(space, blocks, sample, REACH * site_length(survey.points))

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

    smaller_part = np.minimum(ends - starts, _BLOCKS - (ends - starts)) * len(sample) / _BLOCKS  # frames
    contrasts, gains, pairs = np.ones((3, len(judged), len(starts)))
    for number, receiver in enumerate(judged):
        own = levels[:, [receiver]].toarray()[:, 0]
        squares, counts = sums((own[first] - own[second]) ** 2), sums(1.0 * (own[first] + own[second] > 0))
        sizes = np.array([counts[1], counts[0] + counts[2]])
        between, usual = np.array([squares[1], squares[0] + squares[2]]) / np.maximum(sizes, 1) + 1e-6
        overall = squares.sum(axis=0) / np.maximum(counts.sum(axis=0), 1) + 1e-6
        pairs[number] = np.minimum(sizes.min(axis=0), _PAIRS_A_FRAME * smaller_part)
        contrasts[number] = np.where(pairs[number] >= _LEAST_PAIRS, between / usual, 1)
        gains[number] = sizes[0] * np.log(overall / between) + sizes[1] * np.log(overall / usual)

    changes = []
    for number, receiver in enumerate(judged):
        others = np.maximum(np.median(np.delete(contrasts, number, 0), axis=0), 1) if len(judged) > 1 else 1
        is_clear = contrasts[number] > _CONTRAST * others * (1 + (_CHANCE / (pairs[number] + 1)) ** 2)
        if is_clear.any():
            is_in = within[np.where(is_clear, gains[number], -np.inf).argmax()][blocks[order]] > 0
            rows, was_down = _untrusted(levels[:, [receiver]].toarray()[order, 0] > 0, is_in)
            changes.append(Change(int(receiver), order[rows], was_down))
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
