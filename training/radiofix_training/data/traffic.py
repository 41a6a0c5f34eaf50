"""Frames with and without true positions, on a site whose receivers' places are known."""

import random
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from radiofix_edge.frame import Frame, Truth
from radiofix_edge.model.features import Features, Links
from radiofix_edge.model.manifest import Inputs
from radiofix_edge.names import name_key
from radiofix_edge.scoring import true_points
from radiofix_edge.site import Floats, Site
from radiofix_training.data.inputs import choose_inputs
from radiofix_training.data.levelling import highest_power, stated_offsets
from radiofix_training.data.moves import frames_before_moves
from radiofix_training.data.receivers import checked_places, trusted_points, with_places
from radiofix_training.data.survey import Note, is_placed, site_of

MIN_RECEIVERS = 3  # at different places
_STRAY = 30  # times as far from the middle as receivers usually stand
ENOUGH_TRAFFIC = 100  # frames
_MAX_TRAFFIC = 5000  # frames; the few numbers that are learnt need no more


class Traffic(NamedTuple):
    site: Site
    inputs: Inputs
    links: Links
    truth: Floats  # each frame's x and y, or NaN
    power: float | None

    @property
    def points(self) -> Floats:
        """Of the receivers, or NaN."""
        return trusted_points(self.site, self.inputs.receivers)


class Sorter:
    """Passes frames on, and keeps an even sample of those without a true position."""

    def __init__(self, seed: int) -> None:
        self._kept: list[tuple[int, Frame]] = []
        self.unplaced = 0
        self._random = random.Random(seed)

    @property
    def sample(self) -> list[Frame]:
        """In the order given."""
        return [frame for _, frame in sorted(self._kept, key=lambda each: each[0])]

    def placed(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        for frame in frames:
            if is_placed(frame):
                yield frame
                continue
            self.unplaced += 1
            if len(self._kept) < _MAX_TRAFFIC:
                self._kept.append((self.unplaced, frame))
            elif (slot := self._random.randrange(self.unplaced)) < _MAX_TRAFFIC:
                self._kept[slot] = self.unplaced, frame


def make_traffic(
    frames: list[Frame],
    given: Mapping[str, Truth],
    aliases: Mapping[str, str],
    origin: tuple[float, float] | None,
    bearing: float,
    note: Note,
) -> Traffic | None:
    """None unless enough of the receivers that were heard have a place. Heights and floors are left out."""
    if not (frames := [frame for frame in _since_moves(frames, note) if frame.readings]):
        return None
    inputs = with_places(choose_inputs(frames, aliases), given)
    places = [each.place for each in inputs.receivers if each.place]
    if len(set(places)) < MIN_RECEIVERS:
        return None
    truths = [frame.truth if is_placed(frame) else None for frame in frames]
    if origin is None and any(truth and truth.latitude is None for truth in truths) and places[0].x is None:
        return None  # a survey in metres, and nothing to say where the receivers' degrees lie in it
    flat = [Truth(each.latitude, each.longitude, each.x, each.y) for each in [*places, *filter(None, truths)]]
    site, links = site_of(flat, origin, bearing), Features(inputs).links(frames)
    truth = true_points(site, truths)
    stated = true_points(site, places)
    reach = np.linalg.norm(stated - (middle := np.median(stated, axis=0)), axis=1)
    if (is_stray := np.linalg.norm(truth - middle, axis=1) > _STRAY * np.quantile(reach, 0.75)).any():
        note(f"True positions left out: {is_stray.sum():,} that are far from every receiver.")
        truth[is_stray] = np.nan
    inputs = checked_places(site, inputs, links, truth, note)
    if (power := highest_power(frames)) is not None:
        links = links.louder(-stated_offsets(frames))
    traffic = Traffic(site, inputs, links, truth, power)
    return (
        traffic
        if len(np.unique(traffic.points[~np.isnan(traffic.points[:, 0])], axis=0)) >= MIN_RECEIVERS
        else None
    )


def _since_moves(frames: list[Frame], note: Note) -> list[Frame]:
    """The frames from after the last move or, if those are few, all without the outdated readings."""
    moves = {name: set(rows) for name, rows in frames_before_moves(frames).items()}
    for name, rows in moves.items():
        note(f"Receiver {name!r} has moved. What it heard in {len(rows):,} earlier frames is left out.")
    if not moves:
        return frames
    old = max(moves.values(), key=len)
    keeps_old = len(frames) - len(old) < ENOUGH_TRAFFIC
    return [
        replace(
            frame,
            readings=tuple(
                each for each in frame.readings if row not in moves.get(name_key(each.receiver), ())
            ),
        )
        for row, frame in enumerate(frames)
        if keeps_old or row not in old or is_placed(frame)
    ]
