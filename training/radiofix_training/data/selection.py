"""Narrows a survey to some networks, or to its most informative receivers."""

import dataclasses
import warnings
from collections.abc import Callable, Collection, Mapping

import numpy as np
from msgspec.structs import replace
from scipy.special import rel_entr
from sklearn.cluster import KMeans

from radiofix_edge.errors import InputError
from radiofix_edge.frame import Reading
from radiofix_edge.model.features import Features, Indices
from radiofix_edge.site import Floats
from radiofix_training.data.inputs import choose_inputs
from radiofix_training.data.survey import MIN_FRAMES, Survey

_REGIONS, _REGION_FRAMES = 200, 20  # at most, and at least on average
_LEVELS = 6  # bands, beside not heard
_DOUBT = 3.0  # frames' worth of belief that a region is like the whole site
_SOME_EVIDENCE = 0.1  # nats; the smaller, the more a region that nothing covers yet counts


def only_networks(survey: Survey, networks: Collection[str]) -> Survey:
    seen = {reading.network for frame in survey.frames for reading in frame.readings}
    if not seen & set(networks):
        named = ", ".join(sorted(filter(None, seen)))
        found = f"only of {named}; name those in" if named else "as none says its network; add that, or drop"
        raise InputError(f"the survey has no reading of {' or '.join(networks)}, {found} --networks")
    return _narrowed(survey, lambda reading: reading.network in networks, "--networks")


def only_informative(survey: Survey, count: int, aliases: Mapping[str, str]) -> Survey:
    """Takes one receiver after another, each time the one that adds most where least is known.

    Ranking each by itself would take every name of one access point and leave whole wings uncovered.
    """
    features = Features(choose_inputs(survey.frames, aliases))
    if count >= len(features.inputs.receivers):
        return survey
    regions = _regions(survey)
    sizes = np.bincount(regions)
    evidence = _evidence(features, survey, regions, sizes)
    known = np.full(len(sizes), _SOME_EVIDENCE)
    chosen: set[int] = set()
    for _ in range(count):
        worth = np.log(known + evidence) @ sizes
        worth[list(chosen)] = -np.inf
        best = int(worth.argmax())
        chosen.add(best)
        known += evidence[best]
    return _narrowed(survey, lambda reading: features.column(reading.receiver) in chosen, "--receivers")


def _regions(survey: Survey) -> Indices:
    places = np.column_stack([survey.points, survey.floors * survey.extent])
    clusters = KMeans(min(max(len(survey) // _REGION_FRAMES, 2), _REGIONS), n_init=1, random_state=0)
    with warnings.catch_warnings(action="ignore"):  # of fewer spots than regions
        return np.asarray(clusters.fit_predict(places), np.intp)


def _evidence(features: Features, survey: Survey, regions: Indices, sizes: Indices) -> Floats:
    """(receivers, regions): the nats by which a receiver's levels in a region differ from the site's."""
    links = features.links(survey.frames)
    bands = 1 + np.minimum(features.level(links) * _LEVELS, _LEVELS - 1).astype(np.intp)
    counts = np.zeros((len(features.low), len(sizes), _LEVELS + 1))
    np.add.at(counts, (links.receiver, regions[links.frame], bands), 1)
    counts[:, :, 0] = sizes - counts.sum(axis=2)
    overall = counts.sum(axis=1, keepdims=True) / len(survey)
    local = (counts + _DOUBT * overall) / (sizes[:, None] + _DOUBT)
    heard = 1 - local[:, :, 0]  # silence alone gives no fix
    return np.asarray(rel_entr(local, overall).sum(axis=2) * np.sqrt(np.maximum(heard, 0)))


def _narrowed(survey: Survey, wanted: Callable[[Reading], bool], flag: str) -> Survey:
    frames = [replace(frame, readings=tuple(filter(wanted, frame.readings))) for frame in survey.frames]
    survey = dataclasses.replace(survey, frames=frames).take(np.array([bool(f.readings) for f in frames]))
    if len(survey) < MIN_FRAMES:
        raise InputError(f"{flag} leaves {len(survey)} frames, and training needs {MIN_FRAMES}; keep more")
    return survey
