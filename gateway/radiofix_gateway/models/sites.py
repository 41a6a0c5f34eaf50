"""Whether two models are of one site."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from radiofix_edge.model import Model
from radiofix_edge.model.features import Features
from radiofix_edge.site import Floats, great_circle

_FAR = 5000.0  # metres between the nearest places of two models
_LEAST_SHARED = 1 / 3  # of what one model's receivers hear
_MOST_PLACES = 500
_UNIQUE_LENGTH = 12  # characters of a MAC address; a shorter name may be used anywhere
_TELLING = 10  # receivers, from which two patterns of who hears can be compared
_NEAREST, _CANDIDATES = 20, 10  # places that are compared, each with this many, as they may be on any floor
_LEAST_ALIKE = 0.5  # correlation


def site_difference(active: Model, new: Model) -> str | None:
    """What shows that `new` is of another site than `active`, or None.

    Names such as "gw1" are used on many sites, so the ground is compared too, wherever that can be done.
    """
    first, second = active.manifest.site, new.manifest.site
    apart = None
    if first.origin is not None and second.origin is not None:
        apart = _apart(_ground_in_degrees(active), _ground_in_degrees(new))
    elif len(here := _whereabouts(active)) and len(there := _whereabouts(new)):
        apart = _apart(here, there)
    if apart is not None and apart > _FAR:
        return f"they lie {apart / 1000:,.0f} km apart"
    if first.planar and second.planar and None in (first.origin, second.origin):
        gap = np.linalg.norm(_ground(active)[:, None] - _ground(new), axis=-1).min()
        if gap > _FAR:
            return f"their x and y lie {gap / 1000:,.0f} km apart"
    shared = max(_share_known(active, new), _share_known(new, active))
    if not shared:
        return "they have no receiver in common"
    # Where they are known to lie together, most receivers may have been replaced, as access points are.
    if apart is None and shared < _LEAST_SHARED:
        return f"the receivers that they have in common give only {shared:.0%} of the readings"
    if first.origin is not None and second.origin is not None and _likeness(active, new) < _LEAST_ALIKE:
        return "their receivers have the same names, but are heard at other places"
    return None


def _likeness(active: Model, new: Model) -> float:
    """How well the two agree, where they meet, on which receivers hear. 1 where that cannot be told."""
    features = Features(new.manifest.inputs)
    common = [
        (column, other)
        for column, each in enumerate(active.manifest.inputs.receivers)
        if len(each.name) < _UNIQUE_LENGTH and (other := features.column(each.name)) is not None
    ]
    if len(common) < _TELLING:
        return 1.0
    here, there = (
        _thinned(model.tables.expectations)[:, columns, 0]
        for model, columns in zip((active, new), np.transpose(common), strict=True)
    )
    apart = great_circle(_ground_in_degrees(active)[:, None], _ground_in_degrees(new))
    likeness = []
    for row in apart.min(axis=1).argsort()[:_NEAREST]:
        with np.errstate(invalid="ignore"):  # where all hear alike
            correlations = np.corrcoef(here[row], there[apart[row].argsort()[:_CANDIDATES]])[0, 1:]
        likeness.append(np.where(np.isnan(correlations), 1, correlations).max())
    return float(np.median(likeness))


def _share_known(model: Model, other: Model) -> float:
    """The share of `model`'s surveyed readings that are from receivers which `other` knows."""
    inputs, features = model.manifest.inputs, Features(other.manifest.inputs)
    own = Features(inputs)
    names = [*(each.name for each in inputs.receivers), *inputs.aliases]
    known = {own.column(name) for name in names if features.column(name) is not None}
    shares = [each.share for each in inputs.receivers]
    return sum(share for column, share in enumerate(shares) if column in known) / (sum(shares) or 1)


def _ground(model: Model) -> Floats:
    """The x and y of places all over the site."""
    anchors = model.tables.anchors
    return np.asarray(_thinned(anchors[:, :2].astype(float)) + model.manifest.centre)


def _ground_in_degrees(model: Model) -> Floats:
    return model.manifest.site.to_degrees(_ground(model))


def _whereabouts(model: Model) -> Floats:
    """All the degrees that a model holds. One in x and y may have its receivers'."""
    places = [each.place for each in model.manifest.inputs.receivers if not each.distrusted]
    stated = [(each.latitude, each.longitude) for each in places if each and each.latitude is not None]
    degrees = _thinned(np.array(stated, float).reshape(-1, 2))
    return degrees if model.manifest.site.origin is None else np.vstack([degrees, _ground_in_degrees(model)])


def _thinned(places: NDArray[Any]) -> NDArray[Any]:
    return places[:: len(places) // _MOST_PLACES + 1]


def _apart(here: Floats, there: Floats) -> float:
    return float(great_circle(here[:, None], there).min())
