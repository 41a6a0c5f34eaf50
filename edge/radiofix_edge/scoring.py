"""How far positions are from the truth."""

from collections.abc import Sequence

import numpy as np

from radiofix_edge.answer import Position
from radiofix_edge.frame import Truth
from radiofix_edge.site import Floats, Site, great_circle


def true_points(site: Site, truths: Sequence[Truth | Position | None]) -> Floats:
    """Each truth in the site's metres, with NaN for what it does not say."""
    fields = [
        (None,) * 5 if truth is None else (truth.x, truth.y, truth.z, truth.latitude, truth.longitude)
        for truth in truths
    ]
    table = np.array(fields, float).reshape(-1, 5)
    if site.origin is not None:
        converted = np.isnan(table[:, 0]) if site.planar else slice(None)
        table[converted, :2] = site.to_metres(table[converted, 3], table[converted, 4])
    return table[:, : 3 if site.has_height else 2]


def position_errors(site: Site, truth: Floats, positions: Sequence[Position | None]) -> Floats:
    """Metres from `true_points`. NaN where either is missing."""
    found = true_points(site, positions)
    if not site.planar:
        return great_circle(site.to_degrees(found), site.to_degrees(truth))
    offsets = found - truth
    offsets[:, 2:] = np.nan_to_num(offsets[:, 2:])  # a truth without a height is scored on the plan
    return np.asarray(np.linalg.norm(offsets, axis=1))
