"""Where the receivers are said to stand, and whether what they hear bears that out."""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from radiofix_edge.frame import Truth
from radiofix_edge.model.features import Links
from radiofix_edge.model.manifest import Inputs, Receiver
from radiofix_edge.names import name_key
from radiofix_edge.scoring import true_points
from radiofix_edge.site import Floats, Site
from radiofix_training.data.survey import Note
from radiofix_training.distances import metres

_ENOUGH = 3  # frames, to judge a receiver by
_TOO_FAR = 4.0  # times as far from its frames as receivers usually are
_NEIGHBOURS = 3  # the strongest other receivers, which stand for a frame's place


def with_places(inputs: Inputs, given: Mapping[str, Truth]) -> Inputs:
    """`given`, by `name_key`, overrules what the uplinks said."""
    receivers = (replace(each, place=given.get(name_key(each.name), each.place)) for each in inputs.receivers)
    return replace(inputs, receivers=tuple(receivers))


def trusted_points(site: Site, receivers: Sequence[Receiver]) -> Floats:
    """The x and y of each receiver, or NaN."""
    return true_points(site, [None if each.distrusted else each.place for each in receivers])[:, :2]


def checked_places(site: Site, inputs: Inputs, links: Links, truth: Floats, note: Note) -> Inputs:
    """With each receiver distrusted whose place is far from the frames that it hears best.

    `truth` has each frame's x and y, or NaN, where the other receivers that heard it say where it was.
    """
    points, receivers = trusted_points(site, inputs.receivers), list(inputs.receivers)
    while np.isfinite(distances := _distances(points, links, truth)).sum() > 2:
        worst = int(np.nanargmax(distances))
        usual = float(np.nanquantile(np.delete(distances, worst), 0.75))
        if distances[worst] <= _TOO_FAR * usual:
            break
        note(
            f"Receiver {receivers[worst].name!r} is said to stand {metres(distances[worst])} "
            f"from the frames that it hears best, and most others within {metres(usual)}. "
            "Its place is not trusted; check it."
        )
        receivers[worst], points[worst] = replace(receivers[worst], distrusted=True), np.nan
    return replace(inputs, receivers=tuple(receivers))


def _distances(points: Floats, links: Links, truth: Floats) -> Floats:
    """From each placed receiver to the stronger half of its frames. NaN where that cannot be told."""
    is_placed = ~np.isnan(points[links.receiver, 0])
    frame, receiver, rssi = links.frame[is_placed], links.receiver[is_placed], links.rssi[is_placed]
    order = np.lexsort((-rssi, frame))
    frame, receiver, rssi = frame[order], receiver[order], rssi[order]
    rank = np.arange(len(frame)) - np.searchsorted(frame, frame)
    best = np.full((links.frames, _NEIGHBOURS + 1), -1)
    is_best = rank <= _NEIGHBOURS
    best[frame[is_best], rank[is_best]] = receiver[is_best]
    others = best[frame]
    apart = np.linalg.norm(points[others] - points[receiver, None], axis=2)
    apart = np.where((others < 0) | (others == receiver[:, None]), np.inf, apart).min(axis=1)
    apart = np.where(
        np.isnan(truth[frame, 0]), apart, np.linalg.norm(truth[frame] - points[receiver], axis=1)
    )
    distances = np.full(len(points), np.nan)
    for each in np.unique(receiver):
        own = (receiver == each) & np.isfinite(apart)
        if own.sum() >= _ENOUGH:
            distances[each] = np.median(apart[own][rssi[own] >= np.median(rssi[own])])
    return distances
