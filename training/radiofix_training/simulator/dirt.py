"""What goes wrong in real surveys, done to a clean simulated one of the yard."""

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from radiofix_edge.frame import Frame, Truth
from radiofix_training.simulator.movement import Track, parked
from radiofix_training.simulator.presets import CARRIED_HEIGHT
from radiofix_training.simulator.traffic import SimulatedSite

_PARKED = 5  # trackers
_STUCK_EVERY = 100  # frames


def _strays(site: SimulatedSite, frames: list[Frame]) -> list[Frame]:
    """A lost sign, a placeholder, nearly 0,0, and a fix some kilometres off, in turn."""
    frames = list(frames)
    for number, row in enumerate(range(7, len(frames), 60)):
        truth = frames[row].truth
        assert truth
        latitude, longitude = truth.latitude or 0, truth.longitude or 0
        wrong = (latitude, -longitude), (24.35, 24.35), (1e-4 * number, 2e-4), (latitude + 0.03, longitude)
        frames[row] = replace(frames[row], truth=Truth(*wrong[number % len(wrong)]))
    return frames


def _stuck(run: int, site: SimulatedSite, frames: list[Frame]) -> list[Frame]:
    return [
        replace(frame, truth=frames[row - row % _STUCK_EVERY].truth) if row % _STUCK_EVERY < run else frame
        for row, frame in enumerate(frames)
    ]


def _parked(share: float, jitter: float, site: SimulatedSite, frames: list[Frame]) -> list[Frame]:
    assert site.scenario.size
    count, more = round(len(frames) * share / (1 - share) / _PARKED), []
    for number in range(_PARKED):
        place = *site.rng.uniform(0, site.scenario.size), CARRIED_HEIGHT
        for frame in site.frames(Track(f"parked-{number}", parked(place, count), 60, 7), frames[0].time or 0):
            fix = site.scenario.site.to_degrees(place[:2] + site.rng.normal(0, jitter, 2))
            more.append(replace(frame, truth=Truth(*fix.round(7).tolist())))
    return sorted(frames + more, key=lambda frame: frame.time or 0)


def _twice(site: SimulatedSite, frames: list[Frame]) -> list[Frame]:
    return [replace(frame, time=None, counter=None, device=None) for frame in frames] * 2


def _down(site: SimulatedSite, frames: list[Frame]) -> list[Frame]:
    """The middle gateway, for two fifths of the survey."""
    name, span = site.scenario.networks[0].names[-1], range(len(frames) // 4, len(frames) * 13 // 20)
    return [
        replace(
            frame, readings=tuple(each for each in frame.readings if row not in span or each.receiver != name)
        )
        for row, frame in enumerate(frames)
    ]


def _moved(site: SimulatedSite, frames: list[Frame]) -> list[Frame]:
    """The middle gateway stood 250 m away for the first two fifths."""
    places, tracks = site.scenario.networks[0].places, site.scenario.survey
    places[-1, :2] += 200, 150
    before = site.survey(tracks[: len(tracks) * 2 // 5])
    places[-1, :2] -= 200, 150
    return before + [frame for frame in frames if (frame.time or 0) > (before[-1].time or 0)]


DIRT: dict[str, Callable[[SimulatedSite, list[Frame]], list[Frame]]] = {
    "stray fixes": _strays,
    "GPS stuck for 10 frames in 100": partial(_stuck, 10),
    "GPS stuck for 30 frames in 100": partial(_stuck, 30),
    "75% parked": partial(_parked, 0.75, 0.0),
    "90% parked, 3 m of jitter": partial(_parked, 0.9, 3.0),
    "twice, with no times": _twice,
    "newest first": lambda _, frames: frames[::-1],
    "a gateway down": _down,
    "a gateway moved": _moved,
}
