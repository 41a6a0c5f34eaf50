"""Whether a new model is clearly better than the active one, on frames that neither was fitted to."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.stats import t as student

from radiofix_edge.frame import Frame
from radiofix_edge.locator import Locator
from radiofix_edge.model import Model
from radiofix_edge.model.manifest import PHYSICAL
from radiofix_edge.scoring import true_points
from radiofix_training.data.places import find_places, site_length
from radiofix_training.data.survey import Survey
from radiofix_training.distances import metres
from radiofix_training.evaluation.scores import Scores, score

_BLOCKS, _EVERY = 24, 4  # the recent frames are cut into blocks, and every fourth is held out
_RECENT = 2000  # places
_LEAST_PLACES = 6
_LEAST_GAIN, _SURE_GAIN, _SURE = 0.05, 0.02, 0.95  # of the active error: as measured, and that sure
_STRAY = 10.0  # times the usual large error; where both err that much, the truth is wrong
_NO_FIX = 2.0  # times the usual large error, which a frame without a position counts as
_LEAST_HELD, _FLOORS_PRICE = 0.85, 0.05  # the share within radius95, and of right floors that may be lost
_COVERED, _NEAR = 0.75, 0.12  # that share of the active ground must be within this much of its length


class Verdict(NamedTuple):
    is_better: bool
    text: str


def held_out(recent: Survey) -> NDArray[np.bool_]:
    """Stretches all through the newest frames, which are in time order. A place lies on one side only."""
    places = find_places(recent)
    newer = (1 / places.crowds)[::-1].cumsum()[::-1] - 0.5 / places.crowds
    blocks = (newer / min(len(places.sizes), _RECENT) * _BLOCKS).astype(int)
    last_rows = np.zeros(len(places.sizes), np.intp)
    last_rows[places.of_frame] = np.arange(len(recent))
    return np.asarray(((blocks % _EVERY == 1) & (blocks < _BLOCKS))[last_rows[places.of_frame]])


def contest(
    active: Model, new: Model, frames: Sequence[Frame], is_held: Sequence[bool], aliases: Mapping[str, str]
) -> Verdict:
    """Both see all the frames, so that they discount receivers as the service would."""
    old, fresh = (_scores(model, frames, is_held, aliases) for model in (active, new))
    if active.manifest.method == PHYSICAL and fresh.fixed.any() and not len(old):
        return Verdict(True, "it is the first model in the survey's own coordinates")
    if not fresh.fixed.any() or len(old) != len(fresh):
        return Verdict(False, "the two models do not give their positions in the same coordinates")
    errors = np.array([old.errors, fresh.errors])
    large = float(np.nanquantile(errors, 0.9))
    errors = np.nan_to_num(errors, nan=_NO_FIX * large)
    is_sound = errors.min(axis=0) <= _STRAY * large
    # Frames that are closer together than the error share much of it, and count as one.
    squares = np.floor(fresh.truth[:, :2] / max(float(np.median(errors)), 0.01))
    place = np.unique(np.column_stack([squares, fresh.floors])[is_sound], axis=0, return_inverse=True)[
        1
    ].ravel()

    def by_place(values: NDArray[np.floating] | NDArray[np.bool_]) -> NDArray[np.floating]:
        return np.bincount(place, 1.0 * values[is_sound]) / np.bincount(place)

    before, after = by_place(errors[0]), by_place(errors[1])
    held_before, held = (by_place(each.errors <= each.radius95).mean() for each in (old, fresh))
    figures = (
        f"on {is_sound.sum():,} recent frames of {len(before):,} places, the new model errs "
        f"{metres(after.mean())} and the active one {metres(before.mean())}"
    )
    if len(before) < _LEAST_PLACES:
        return Verdict(False, f"{figures}, and it takes {_LEAST_PLACES} places to tell")
    gain, doubt = (before - after).mean(), (before - after).std(ddof=1) / len(before) ** 0.5
    margin = student.ppf(_SURE, len(before) - 1) * doubt
    if gain <= max(_LEAST_GAIN * before.mean(), _SURE_GAIN * before.mean() + margin):
        return Verdict(False, f"{figures}, which is not clearly better")
    if held < min(_LEAST_HELD, held_before):
        return Verdict(False, f"{figures}, but its radius95 holds only {held:.0%}")
    if (fresh.floor_accuracy() or 0) < (old.floor_accuracy() or 0) - _FLOORS_PRICE:
        return Verdict(False, f"{figures}, but it gets the floor wrong more often")
    return Verdict(True, figures)


def lost_ground(active: Model, frames: Sequence[Frame]) -> str | None:
    """Says so if a model of those frames would know much less of the site than the active one."""
    site, anchors = active.manifest.site, active.tables.anchors
    ground = anchors[:, :2] + np.array(active.manifest.centre)
    points = true_points(site, [frame.truth for frame in frames])[:, :2]
    floors = np.array(
        [site.floor_number(frame.truth.floor if frame.truth else None) or 0 for frame in frames]
    )
    length = site_length(ground)
    surveyed = np.column_stack([points, floors * length])[~np.isnan(points[:, 0])]
    share = 0.0
    if len(surveyed):
        distances = KDTree(surveyed).query(np.column_stack([ground, anchors[:, 3] * length]))[0]
        share = float(np.mean(distances <= _NEAR * length))
    if share >= _COVERED:
        return None
    return (
        f"the database covers {share:.0%} of the active model's ground; "
        "add that model's survey with `radiofix survey import`"
    )


def _scores(
    model: Model, frames: Sequence[Frame], is_held: Sequence[bool], aliases: Mapping[str, str]
) -> Scores:
    answers = Locator(model, tracking=False, aliases=aliases).locate(frames)
    return score(model.manifest.site, list(compress(frames, is_held)), list(compress(answers, is_held)))
