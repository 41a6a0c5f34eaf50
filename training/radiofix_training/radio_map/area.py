"""Maps the whole area: the physical model everywhere, refined by the survey where it has been."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.stats import qmc

from radiofix_edge.model.area import AreaTables, encode_area, strongest_links
from radiofix_edge.model.features import Array, Indices
from radiofix_edge.model.manifest import Area
from radiofix_edge.site import Floats
from radiofix_training.data.dataset import Dataset
from radiofix_training.data.links import has_snr
from radiofix_training.radio_map.anchors import cells_of
from radiofix_training.radio_map.physical import fit_physical, usual_gap
from radiofix_training.radio_map.propagation import (
    refined,
)

_OUTSIDE = 128  # places; finer maps told the two apart no better
_REACH = 5.0  # lengths of the survey, beyond it
_CROWDING = 1.5  # of places outside towards the survey, beside an even spread over the logarithm of distance
_NEAR = 0.25  # lengths of the survey from which a place outside gets less likely
_FALL = 1.5  # and by what power
_UNSEEN = 1.1  # how much more new frames scatter than those that the map was made of
_LEAST_SCATTER = 2.0  # dB


class Mapped(NamedTuple):
    area: Area
    tables: AreaTables


def map_area(dataset: Dataset, rows: Indices) -> Mapped:
    """From those frames. The map's settings are the usual ones, until it is calibrated."""
    links, cells = dataset.links.take(rows), cells_of(dataset, rows)
    uses_snr = has_snr(links)
    physical = fit_physical(dataset, strongest_links(links, uses_snr), cells, uses_snr)
    model, inside, tally, spacing, _ = physical
    outside, prior = _outside(dataset, cells.places, inside)
    places = np.concatenate([inside, outside])
    levels, chances = refined(model, tally, physical.in_metres(places), spacing)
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


def _outside(dataset: Dataset, surveyed: Array, inside: Array) -> tuple[Array, Floats]:
    """Places clear of surveyed ground, gaps in it included, and the log-probability of each."""
    plan = np.unique(surveyed[:, :2], axis=0).astype(float)
    length = max(float(np.ptp(plan, axis=0).max()), dataset.scale)
    margin = max(min(2 * dataset.scale, length / 10), length / 25, usual_gap(plan))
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
