"""What happens to a gateway of the simulated yard after the survey."""

from collections.abc import Callable, Iterable

import numpy as np
from msgspec.structs import replace

from radiofix_edge.frame import Frame, Reading
from radiofix_training.simulator.traffic import SimulatedSite
from radiofix_training.simulator.trials import later_pass

_MOVE = np.array([200.0, 158.0])  # metres; 255 in all
_DAY = 86_400


def traffic(site: SimulatedSite, tags: int, day: int = 0) -> list[Frame]:
    """Sixty frames of each tag, in time order, starting that many days after the test's."""
    frames = (replace(frame, time=(frame.time or 0) + day * _DAY) for frame in later_pass(site, tags))
    return sorted(frames, key=lambda frame: frame.time or 0)


def move_gateway(site: SimulatedSite, number: int) -> str:
    """Towards the middle of the yard, or away from it. Gives its name."""
    network = site.scenario.networks[0]
    network.places[number, :2] += np.where(network.places[number, :2] < 2 * _MOVE, _MOVE, -_MOVE)
    return network.names[number]


def with_readings(frames: Iterable[Frame], change: Callable[[Reading], Reading | None]) -> list[Frame]:
    changed = (replace(frame, readings=tuple(filter(None, map(change, frame.readings)))) for frame in frames)
    return [frame for frame in changed if frame.readings]


def without_places(frames: Iterable[Frame]) -> list[Frame]:
    return with_readings(frames, lambda each: replace(each, latitude=None, longitude=None))


def without_gateway(frames: Iterable[Frame], name: str) -> list[Frame]:
    return with_readings(frames, lambda each: None if each.receiver == name else each)


def with_loss(frames: Iterable[Frame], name: str, decibels: float) -> list[Frame]:
    """As from a damaged antenna cable."""

    def weaker(each: Reading) -> Reading:
        snr = None if each.snr is None else each.snr - decibels
        return replace(each, rssi=each.rssi - decibels, snr=snr) if each.receiver == name else each

    return with_readings(frames, weaker)
