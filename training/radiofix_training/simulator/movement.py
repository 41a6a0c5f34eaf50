"""Where simulated devices go."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from radiofix_edge.site import Floats


@dataclass(frozen=True)
class Track:
    device: str
    points: Floats  # (frames, 3) in metres
    interval: float  # seconds between frames
    spreading_factor: int | None = None
    gain: float = 0.0  # dB by which it is louder than the usual device
    adr: bool = False  # the network server may lower its power


def along(corners: Floats, distances: ArrayLike) -> Floats:
    """The points at those distances along a line through the corners."""
    reached = np.concatenate([[0], np.linalg.norm(np.diff(corners, axis=0), axis=1).cumsum()])
    return np.stack([np.interp(np.asarray(distances, float), reached, axis) for axis in corners.T], axis=1)


def wander(
    size: tuple[float, float], height: float, frames: int, step: float, rng: np.random.Generator
) -> Floats:
    """From one random place in a rectangle to the next, about `step` metres a frame."""
    distances = (step * rng.uniform(0.6, 1.4, frames)).cumsum()
    corners = [rng.uniform(0, size)]
    length = 0.0
    while length <= distances[-1]:
        corners.append(rng.uniform(0, size))
        length += float(np.linalg.norm(corners[-1] - corners[-2]))
    return at_height(along(np.array(corners), distances), height)


def parked(place: ArrayLike, frames: int) -> Floats:
    return np.tile(np.asarray(place, float), (frames, 1))


def beyond(size: tuple[float, float], distance: float, height: float, rng: np.random.Generator) -> Floats:
    """A random place that far outside a rectangle."""
    turn = rng.uniform(0, 2 * np.pi)
    half, way = np.array(size) / 2, np.array([np.cos(turn), np.sin(turn)])
    far = half + way * (distance + np.hypot(*size))
    edge = far.clip(0, size)
    return np.array([*(edge + (far - edge) * distance / np.linalg.norm(far - edge)), height])


def at_height(points: Floats, height: float) -> Floats:
    return np.column_stack([points, np.full(len(points), height)])
