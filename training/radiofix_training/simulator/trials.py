"""What a model makes of simulated tags that are stolen, lower their power, or stand still."""

from dataclasses import replace
from typing import NamedTuple

import msgspec
import numpy as np

from radiofix_edge.answer import Position
from radiofix_edge.frame import Frame
from radiofix_edge.locator import Locator
from radiofix_edge.model import Model
from radiofix_edge.scoring import true_points
from radiofix_edge.site import Floats
from radiofix_edge.zones.placing import Area
from radiofix_edge.zones.rules import Rules
from radiofix_edge.zones.watch import ZoneWatch
from radiofix_edge.zones.zones import Zones
from radiofix_training.simulator.movement import Track, beyond, parked, wander
from radiofix_training.simulator.presets import CARRIED_HEIGHT
from radiofix_training.simulator.traffic import TEST_START, SimulatedSite

LOW_POWER = ("ADR bit set", "ADR bit unknown", "power stated", "a quiet device at SF9")
_INTERVAL = 900.0  # seconds
_STAY = 24  # frames
_GAIN_SPREAD = 2.0  # dB
_LOWERED = -12.0  # dB


class Theft(NamedTuple):
    has_left: bool
    is_placed_outside: bool
    is_within_radius95: bool


def thefts(site: SimulatedSite, model: Model, distance: float, tags: int = 60) -> list[Theft]:
    """Each tag stands inside and then that far out. It counts if it is heard three times there."""
    results = []
    for number in range(tags):
        home = _parked_tag(site, number, 6)
        # Far away a server would slow it down, and it needs that to be heard.
        slower = home.spreading_factor if distance < 1000 else 12
        away = replace(
            home,
            points=parked(beyond(_size(site), distance, CARRIED_HEIGHT, site.rng), 12),
            spreading_factor=slower,
        )
        before, after = list(site.frames(home)), list(site.frames(away, TEST_START + 6 * _INTERVAL))[:3]
        events, positions = _watched(site, model, before + after)
        if len(after) == 3 and "enter" in events:
            place = _places(site, positions[-1:])[0]
            is_held = bool(_errors(site, after[-1:], positions[-1:])[0] <= positions[-1].radius95)
            results.append(
                Theft(events[-1] == "leave", bool((place != place.clip(0, _size(site))).any()), is_held)
            )
    return results


def false_alarms(site: SimulatedSite, model: Model, tags: int = 100) -> list[bool]:
    """Whether each parked tag raises `leave`."""
    stays = (list(site.frames(_parked_tag(site, number, _STAY))) for number in range(tags))
    return ["leave" in _watched(site, model, stay)[0] for stay in stays]


def false_alarms_on_moving(site: SimulatedSite, model: Model, tags: int = 100) -> list[bool]:
    """Whether each tag raises `leave` after it is parked elsewhere within the fence."""
    alarms = []
    for number in range(tags):
        home = _parked_tag(site, number, 6)
        moved = replace(home, points=_parked_tag(site, number, 6).points)
        frames = [*site.frames(home), *site.frames(moved, TEST_START + 6 * _INTERVAL)]
        alarms.append("leave" in _watched(site, model, frames)[0])
    return alarms


def low_power(site: SimulatedSite, model: Model, case: str, tags: int = 30) -> tuple[float, float, float]:
    """The mean error at -12 dB and at full power, and the share of the former within radius95."""
    errors: dict[float, list[float]] = {_LOWERED: [], 0.0: []}
    held: list[bool] = []
    for number in range(tags):
        points = wander(_size(site), CARRIED_HEIGHT, _STAY, 150, site.rng)
        for gain, found in errors.items():
            track = Track(f"tag-{number}", points, _INTERVAL, 9 if case == LOW_POWER[3] else 7, gain)
            adr = {LOW_POWER[0]: True, LOW_POWER[1]: None}.get(case, False)
            power = 14 + gain if case == LOW_POWER[2] else None
            frames = [msgspec.structs.replace(frame, adr=adr, power=power) for frame in site.frames(track)]
            positions = _positions(Locator(model), frames)
            found += (missed := _errors(site, frames, positions)).tolist()
            held += (missed <= [each.radius95 for each in positions]).tolist() if gain else []
    return float(np.mean(errors[_LOWERED])), float(np.mean(errors[0.0])), float(np.mean(held))


def standing(site: SimulatedSite, model: Model, tags: int = 60) -> tuple[float, float, float, float]:
    """The error and the jumps as shares of single frames', the share within radius95, and of moves shown.

    A move is of a third of the site's length. It shows if the second position after it is within radius95.
    """
    errors, jumps, held, shown = np.zeros(2), np.zeros(2), list[bool](), list[bool]()
    for number in range(tags):
        first, second = (_parked_tag(site, number, frames) for frames in (_STAY, 2))
        while np.linalg.norm(second.points[0] - first.points[0]) < max(_size(site)) / 3:
            second = replace(first, points=_parked_tag(site, number, 2).points)
        stay = list(site.frames(first))
        frames = stay + list(
            site.frames(replace(first, points=second.points), TEST_START + _STAY * _INTERVAL)
        )
        for index, tracking in enumerate((False, True)):
            positions = _positions(Locator(model, tracking=tracking), frames)
            missed = _errors(site, frames, positions)
            errors[index] += missed[: len(stay)].sum()
            jumps[index] += np.linalg.norm(
                np.diff(_places(site, positions[: len(stay)]), axis=0), axis=1
            ).sum()
        *within, _, is_shown = (missed <= [each.radius95 for each in positions]).tolist()
        held, shown = held + within, [*shown, is_shown]
    return errors[1] / errors[0], jumps[1] / jumps[0], float(np.mean(held)), float(np.mean(shown))


def later_pass(site: SimulatedSite, tags: int = 25) -> list[Frame]:
    """Of tags that cross the whole site."""
    paths = (wander(_size(site), CARRIED_HEIGHT, 60, max(_size(site)) / 10, site.rng) for _ in range(tags))
    tracks = (Track(f"tag-{n}", path, _INTERVAL, (7, 9)[n % 2]) for n, path in enumerate(paths))
    return [frame for track in tracks for frame in site.frames(track)]


def _size(site: SimulatedSite) -> tuple[float, float]:
    assert site.scenario.size
    return site.scenario.size


def _parked_tag(site: SimulatedSite, number: int, frames: int) -> Track:
    """Anywhere within the fence. Of three tags, one has ADR at SF7."""
    place = *site.rng.uniform(0, _size(site)), CARRIED_HEIGHT
    spreading_factor, gain = (7, 7, 9)[number % 3], site.rng.normal(0, _GAIN_SPREAD)
    return Track(
        f"tag-{site.rng.integers(2**32)}",
        parked(place, frames),
        _INTERVAL,
        spreading_factor,
        gain,
        adr=number % 3 == 0,
    )


def _watched(site: SimulatedSite, model: Model, frames: list[Frame]) -> tuple[list[str], list[Position]]:
    """The events of a zone along the fence."""
    own, fence = model.manifest.site, np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]]) * _size(site)
    if not own.planar:
        fence = own.to_metres(*site.scenario.site.to_degrees(fence).T)
    answers = Locator(model).locate(frames, beliefs=True)
    verdicts = ZoneWatch(Zones([Area("site", None, [fence])]), Rules()).observe(frames, answers)
    positions = [each.message for each in answers if isinstance(each.message, Position)]
    return [event.event for verdict in verdicts for event in verdict.events], positions


def _positions(locator: Locator, frames: list[Frame]) -> list[Position]:
    return [each.message for each in locator.locate(frames) if isinstance(each.message, Position)]


def _places(site: SimulatedSite, positions: list[Position]) -> Floats:
    if site.scenario.site.planar:
        return np.array([(each.x, each.y) for each in positions], float)
    return site.scenario.site.to_metres(
        *np.array([(each.latitude, each.longitude) for each in positions], float).T
    )


def _errors(site: SimulatedSite, frames: list[Frame], positions: list[Position]) -> Floats:
    truth = true_points(site.scenario.site, [frame.truth for frame in frames])
    return np.asarray(np.linalg.norm(_places(site, positions) - truth, axis=1))
