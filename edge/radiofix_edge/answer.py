"""What locating a frame gives: a position or a no-fix, and the belief behind a position."""

from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from radiofix_edge.timeline import Timing


class Position(msgspec.Struct, gc=False, omit_defaults=True, kw_only=True):
    """Where a device is. The truth lies within each radius, in metres, that share of the time."""

    device: str
    name: str | None = None
    time: str | None = None
    counter: int | None = None
    latitude: float | None = None
    longitude: float | None = None
    x: float | None = None
    y: float | None = None
    z: float | None = None
    floor: int | str | None = None
    floor_probability: float | None = None
    radius68: float
    radius95: float
    outside: float | None = None  # the probability of being beyond surveyed ground, where the model can tell
    likeliest_zone: str | None = None
    receivers: int
    model: str
    late: bool = False  # the device has sent a newer frame


class NoFix(msgspec.Struct, gc=False, omit_defaults=True, kw_only=True):
    """Why a frame has no position."""

    device: str
    name: str | None = None
    time: str | None = None
    counter: int | None = None
    reason: str
    receivers: int
    model: str
    late: bool = False  # the device has sent a newer frame


class Belief(NamedTuple):
    """The likeliest places, as a mixture of round Gaussian blobs in the site's metres."""

    points: NDArray[np.float64]  # (places, 2 or 3)
    weights: NDArray[np.float32]  # (places,), summing to 1
    floors: NDArray[np.intp]  # (places,), indices into `Site.floors`; all 0 on a site without floors
    blur: float  # metres, the standard deviation of each blob


class Answer(NamedTuple):
    message: Position | NoFix
    belief: Belief | None = None  # only for a position, and only when asked for
    timing: Timing = Timing()
