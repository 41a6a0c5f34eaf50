"""Maps the whole area: the physical model everywhere, refined by the survey where it has been."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree
from scipy.stats import qmc

from radiofix_edge.model.area import AreaTables, encode_area, strongest_links
from radiofix_edge.model.features import Array, Indices
from radiofix_edge.model.manifest import Area
from radiofix_edge.site import Floats
from radiofix_training.data.dataset import Dataset
from radiofix_training.data.links import has_snr, take_frames
from radiofix_training.data.receivers import trusted_points
from radiofix_training.radio_map.anchors import cluster, pool
from radiofix_training.radio_map.propagation import (
    Belief,
    Tally,
    first_guess,
    fit_propagation,
    refined,
    tally_of,
    usual_thresholds,
)

_INSIDE, _OUTSIDE = 128, 128  # places; finer maps told the two apart no better
_REACH = 5.0  # lengths of the survey, beyond it
_CROWDING = 1.5  # of places outside towards the survey, beside an even spread over the logarithm of distance
_NEAR = 0.25  # lengths of the survey from which a place outside gets less likely
_FALL = 1.5  # and by what power
_FLOOR_GAP = 3.0  # scales that a floor is worth in path loss
_UNSEEN = 1.1  # how much more new frames scatter than those that the map was made of
_LEAST_SCATTER = 2.0  # dB


class Mapped(NamedTuple):
    area: Area
    tables: AreaTables


def map_area(dataset: Dataset, rows: Indices) -> Mapped:
    """From those frames. The map's settings are the usual ones, until it is calibrated."""
    links, cells = take_frames(dataset.links, rows), pool(dataset.places[rows], dataset.scale)
    patch, inside = cluster(dataset, cells.places, cells.counts, _INSIDE)
    uses_snr, frames = has_snr(links), np.arange(links.frames)
    # A crowded cell counts as the root of its frames, since frames from one place share their errors.
    whereabouts = sparse.csr_array((cells.counts[cells.of_frame] ** -0.5, (frames, patch[cells.of_frame])))
    heard = strongest_links(links, uses_snr)
    tally = tally_of(heard, len(dataset.inputs.receivers), whereabouts, _in_space(dataset, inside))
    spacing = max(_usual_gap(tally.places), dataset.scale / 4)

    belief, thinned = _belief(dataset, tally, usual_thresholds(heard, tally)), tally.thinned()
    start = first_guess(thinned, belief, max(spacing, dataset.scale) / 2, uses_snr)
    model = fit_propagation(thinned, belief, start)

    outside, prior = _outside(dataset, cells.places, inside)
    places = np.concatenate([inside, outside])
    levels, chances = refined(model, tally, _in_space(dataset, places), spacing)
    scatter = max(_UNSEEN * tally.scatter(levels[:, : len(inside)]), _LEAST_SCATTER)
    factors = links.spreading_factor[~np.isnan(links.spreading_factor)]
    area = Area(
        surveyed=len(inside),
        uses_snr=uses_snr,
        spreading_factor=float(factors.mean()) if len(factors) else None,
        scatter_inside=scatter,
        scatter_outside=max(model.scatter, scatter),
    )
    places = np.column_stack([places, [*np.full(len(inside), -np.log(len(inside))), *prior]]).astype(
        np.float32
    )
    return Mapped(area, AreaTables(places, encode_area(levels, chances)))


def _in_space(dataset: Dataset, places: Array) -> Floats:
    heights = places[:, 2] + places[:, 3] * _FLOOR_GAP * dataset.scale
    return np.column_stack([places[:, :2], heights]).astype(float)


def _usual_gap(points: Floats) -> float:
    return float(np.median(KDTree(points).query(points, 2)[0][:, 1])) if len(points) > 1 else 0.0


def _belief(dataset: Dataset, tally: Tally, thresholds: Floats) -> Belief:
    """A receiver stands where it says, or else about where it hears best."""
    places = tally.loudest_places()
    doubts = np.full(len(places), np.ptp(tally.places, axis=0).max() / 3 + dataset.scale)
    stated = trusted_points(dataset.survey.site, dataset.inputs.receivers) - dataset.centre
    is_stated = ~np.isnan(stated[:, 0])
    places[is_stated, :2], doubts[is_stated] = stated[is_stated], dataset.scale
    return Belief(places, doubts, thresholds)


def _outside(dataset: Dataset, surveyed: Array, inside: Array) -> tuple[Array, Floats]:
    """Places clear of surveyed ground, gaps in it included, and the log-probability of each."""
    plan = np.unique(surveyed[:, :2], axis=0).astype(float)
    length = max(float(np.ptp(plan, axis=0).max()), dataset.scale)
    margin = max(min(2 * dataset.scale, length / 10), length / 25, _usual_gap(plan))
    start, turn, far = qmc.Halton(3, seed=0).random(64 * _OUTSIDE).T
    distances = margin * (_REACH * length / margin) ** far**_CROWDING
    places = inside[(start * len(inside)).astype(int)]
    places[:, :2] += distances[:, None] * np.column_stack(
        [np.cos(2 * np.pi * turn), np.sin(2 * np.pi * turn)]
    )
    clear = KDTree(plan).query(places[:, :2])[0]
    chosen = np.flatnonzero(clear >= np.maximum(margin, 0.6 * distances))[:_OUTSIDE]
    chosen = chosen[KDTree(places[chosen, :2], leafsize=1).indices]  # in spatial order
    prior = (1 + clear[chosen] / (_NEAR * length)) ** -_FALL
    return places[chosen], np.log(prior / prior.sum())
