"""Finds true positions that are not true, by what their frames sound like."""

import numpy as np
from numpy.typing import NDArray

from radiofix_edge.frame import Frame
from radiofix_edge.model.features import Indices, Links
from radiofix_edge.model.manifest import Inputs
from radiofix_edge.site import Floats
from radiofix_training.data.neighbours import Neighbours
from radiofix_training.data.places import find_places
from radiofix_training.data.survey import MIN_FRAMES, Survey

_LEAST_SPOTS = 5
_GAP = 2.0  # times as far from the middle as the last frame before it, beyond which one is suspect
_OUT_OF_REACH = 300_000.0  # metres beyond the rest
_NEARLY_ZERO = 0.5  # degrees; there is only sea
_AREA = 4.0  # radii of the site, within which suspects are judged together
_OWN_SOUND = 1.1
_LIKE = 0.99  # the share of the site's frames that have a neighbour as alike as a stray's must be
_SAMPLE, _REFERENCES = 1000, 10_000
_STAY = 3  # frames at one position
_RUNS = 60  # that the survey is cut into
_LEAST_MOVING = 30  # frames
_JUDGED = 40  # frames of each place
_FAR, _SCATTERED = 2.0, 1.2  # usual errors, by which a stuck place's frames miss it and each other
_LEAP = 2.5  # times a long step


def stray_fixes(survey: Survey, inputs: Inputs, links: Links) -> NDArray[np.bool_]:
    """Those beyond a wide gap round the site, that yet sound like frames on it."""
    spots, firsts, spot = np.unique(survey.points, axis=0, return_index=True, return_inverse=True)
    # Fixes at nearly 0,0 differ from each other, so they can outnumber the site's.
    is_real = np.array([not _is_at_zero(survey.frames[first]) for first in firsts.tolist()], bool)
    real = spots[is_real] if is_real.sum() >= _LEAST_SPOTS else spots
    reach = np.linalg.norm(spots - np.median(real, axis=0), axis=1)
    ranked = np.sort(reach)[max(len(real) // 2, _LEAST_SPOTS - 1) :]
    is_stray = np.zeros(len(survey), bool)
    if not len(gaps := np.flatnonzero(ranked[1:] > _GAP * ranked[:-1])):
        return is_stray
    edge, rng = ranked[gaps[0]], np.random.default_rng(0)
    suspects, known = np.flatnonzero(reach[spot.ravel()] > edge), rng.permutation(firsts[reach <= edge])
    search, known = Neighbours(inputs, links), known[:_REFERENCES]
    usual = np.quantile(search.nearest(known, known[:_SAMPLE], 2)[0][:, 1], _LIKE)
    unlikeness = search.nearest(known, suspects, 1)[0][:, 0]
    is_shared = np.isin(links.receiver, links.take(known).receiver)
    shares_receivers = np.bincount(links.frame, is_shared, len(survey)) > 0
    areas = np.unique(np.floor(survey.points[suspects] / (_AREA * edge)), axis=0, return_inverse=True)[
        1
    ].ravel()
    for own in np.split(np.argsort(areas, kind="stable"), np.bincount(areas).cumsum()[:-1]):
        rows, from_the_site = suspects[own], np.median(unlikeness[own])
        if reach[spot.ravel()[rows[0]]] > edge + _OUT_OF_REACH:
            is_stray[rows] = shares_receivers[rows].mean() > 0.5 or len(rows) < MIN_FRAMES
        elif from_the_site <= usual:  # unless they sound still more like each other, as at a second depot
            among = np.median(search.nearest(rows, rows[:_SAMPLE], 2)[0][:, 1]) if len(rows) > 1 else np.inf
            is_stray[rows] = from_the_site <= _OWN_SOUND * among
    return is_stray


def _is_at_zero(frame: Frame) -> bool:
    truth = frame.truth
    if truth is None or truth.latitude is None or truth.longitude is None:
        return False
    return max(abs(truth.latitude), abs(truth.longitude)) < _NEARLY_ZERO


def stuck_fixes(survey: Survey, inputs: Inputs, links: Links) -> NDArray[np.bool_]:
    """Frames of one place that the moving frames put in many. A parked device's are put in one."""
    places, is_stuck = find_places(survey), np.zeros(len(survey), bool)
    moving, rng = np.flatnonzero(places.crowds < _STAY), np.random.default_rng(0)
    if places.are_spots or len(moving) < _LEAST_MOVING or len(moving) == len(survey):
        return is_stuck
    search, known, points = Neighbours(inputs, links), rng.permutation(moving)[:_REFERENCES], survey.points
    order = np.lexsort((np.nan_to_num(survey.times), survey.devices))
    # By runs, since a frame's neighbours in time would flatter.
    is_held = (np.argsort(order) * _RUNS // len(order) % 3 == 0)[known]
    if is_held.all() or not is_held.any():
        is_held = np.arange(len(known)) % 3 == 0
    held = known[is_held][:_SAMPLE]
    usual = _mean_way(np.median(points[search.nearest(known[~is_held], held, 5)[1]], axis=1), points[held])

    steps = np.linalg.norm(np.diff(points[order], axis=0), axis=1)
    leap = _LEAP * np.quantile(steps[steps > 0], 0.8)
    by_place = np.argsort(places.of_frame[order], kind="stable")
    stays = [ranks for ranks in np.split(by_place, places.sizes.cumsum()[:-1]) if len(ranks) >= _STAY]
    judged = [order[ranks[np.unique(np.linspace(0, len(ranks) - 1, _JUDGED).astype(int))]] for ranks in stays]
    seeming = np.median(points[search.nearest(known, np.concatenate(judged), 5)[1]], axis=1)
    for ranks, own in zip(stays, np.split(seeming, np.cumsum([len(each) for each in judged])), strict=False):
        place = points[order[ranks[0]]]
        is_scattered = (
            _mean_way(own, place) > _FAR * usual and _mean_way(own, own.mean(axis=0)) > _SCATTERED * usual
        )
        if is_scattered or _ends_in_a_leap(survey, order, ranks, own, leap):
            is_stuck[order[ranks]] = True
    return is_stuck


def _ends_in_a_leap(survey: Survey, order: Indices, ranks: Indices, seeming: Floats, leap: float) -> bool:
    """Whether the next fix is far off, and the stay's last frames sound to be on their way there."""
    if ranks[-1] + 1 == len(order):
        return False
    here, there = (survey.points[order[ranks[-1] + ahead]] for ahead in (0, 1))
    first, last = seeming[: max(len(seeming) // 4, 1)], seeming[-max(len(seeming) // 4, 1) :]
    return bool(
        np.linalg.norm(there - here) > leap
        and _mean_way(last, there) < min(_mean_way(last, here), _mean_way(first, there))
    )


def _mean_way(points: Floats, place: Floats) -> float:
    return float(np.linalg.norm(points - place, axis=1).mean())
