"""The frames that a simulated site's devices give."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from radiofix_edge.errors import SettingsError
from radiofix_edge.frame import Frame, Reading, Truth
from radiofix_edge.locator.power import FASTEST
from radiofix_edge.model.features import demodulation_floor
from radiofix_edge.site import Floats, Site
from radiofix_training.simulator.movement import Track, along, beyond, parked
from radiofix_training.simulator.presets import CARRIED_HEIGHT, PRESETS, tag
from radiofix_training.simulator.radio import FLOOR_HEIGHT, Channel

_SURVEY_START = datetime(2026, 3, 2, 8, tzinfo=UTC).timestamp()
TEST_START = _SURVEY_START + 24 * 3600
_PAUSE = 120.0  # seconds between the tracks of a survey
_ADR_FRAMES = 5  # between a server's decisions
_ADR_MARGIN, _ADR_STEP, _ADR_LOWEST = 10.0, 2.0, -14.0  # dB


class Simulation(NamedTuple):
    survey: list[Frame]
    test: list[Frame]


class SimulatedSite:
    """One draw of a preset's shadowing, through which any track can be sent."""

    def __init__(self, preset: str, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.scenario = scenario = PRESETS[preset](self.rng)
        self._channels = [Channel(network, scenario.obstacles, self.rng) for network in scenario.networks]
        self._sent: Counter[str] = Counter()
        self._lowered: defaultdict[str, float] = defaultdict(float)  # dB, by ADR

    def survey(self, tracks: list[Track]) -> list[Frame]:
        """One track after another."""
        frames: list[Frame] = []
        start = _SURVEY_START
        for track in tracks:
            frames += self.frames(track, start)
            start += len(track.points) * track.interval + _PAUSE
        return frames

    def frames(self, track: Track, start: float = TEST_START) -> Iterator[Frame]:
        """A packet that nothing heard gives none, and leaves a gap in the counter."""
        truths, is_lora = _truths(self.scenario.site, track.points), track.spreading_factor is not None
        for step, readings in enumerate(self._readings(track)):
            self._sent[track.device] += 1
            if readings:
                time = round(start + step * track.interval, 3)
                counter, adr = (self._sent[track.device], track.adr) if is_lora else (None, None)
                yield Frame(
                    tuple(readings), track.device, time, counter, track.spreading_factor, truths[step], adr
                )

    def _readings(self, track: Track) -> Iterator[list[Reading]]:
        if not (track.adr and track.spreading_factor == FASTEST):
            yield from self._measured(track, track.points, track.gain)
            return
        for start in range(0, len(track.points), _ADR_FRAMES):
            heard = self._measured(
                track, track.points[start : start + _ADR_FRAMES], track.gain + self._lowered[track.device]
            )
            yield from heard
            best = max(
                (each.snr for frame in heard for each in frame if each.snr is not None), default=-math.inf
            )
            spare = max(
                best - float(demodulation_floor(np.array(FASTEST, float))) - _ADR_MARGIN, _ADR_LOWEST * 2
            )
            wanted = self._lowered[track.device] - _ADR_STEP * (spare // 3)  # a step for each 3 dB
            self._lowered[track.device] = min(max(wanted, _ADR_LOWEST), 0.0)

    def _measured(self, track: Track, points: Floats, gain: float) -> list[list[Reading]]:
        heard: list[list[Reading]] = [[] for _ in points]
        spreading_factors, site = np.full(len(heard), float(track.spreading_factor or 0)), self.scenario.site
        for channel in self._channels:
            network = channel.network
            says_where = network.kind == "lora" and site.origin is not None
            places = (
                site.to_degrees(network.places).round(7).tolist() if says_where else [()] * len(network.names)
            )
            rssi, snr = channel.measure(points, spreading_factors, self.rng, gain)
            for step, station in np.argwhere(~np.isnan(rssi)).tolist():
                level, ratio = float(rssi[step, station]), float(snr[step, station]) + 0.0  # no minus zero
                heard[step].append(
                    Reading(
                        network.names[station],
                        level,
                        None if math.isnan(ratio) else ratio,
                        network.kind,
                        *places[station],
                    )
                )
        return heard


def simulate_site(
    preset: str, seed: int, theft: bool = False, adr: bool = False, gain_spread: float = 0.0
) -> Simulation:
    """Frames in time order. `gain_spread` is the standard deviation of the devices' gains, in dB."""
    site, extras = SimulatedSite(preset, seed), np.random.default_rng([seed, 1])
    surveyed, tested = (
        site.scenario.survey,
        [*site.scenario.test, *([_stolen(site, extras)] if theft else [])],
    )
    gains = {
        name: extras.normal(0, gain_spread)
        for name in dict.fromkeys(each.device for each in surveyed + tested)
    }
    survey = site.survey([replace(track, gain=gains[track.device]) for track in surveyed])
    test = [
        frame
        for number, track in enumerate(tested)
        for frame in site.frames(
            replace(track, gain=gains[track.device], adr=adr),
            TEST_START + track.interval * number / len(tested),
        )
    ]
    return Simulation(survey, sorted(test, key=lambda frame: frame.time or 0))


def _stolen(site: SimulatedSite, rng: np.random.Generator) -> Track:
    """It stands for a fifth of the time, and is then taken two lengths of the site beyond the fence."""
    size, like = site.scenario.size, site.scenario.test[1]
    if size is None:
        raise SettingsError("this site has no fence: use --theft with the yard or a building")
    home = np.array([*(np.array(size) * rng.uniform(0.3, 0.7, 2)), CARRIED_HEIGHT])
    away, standing = beyond(size, 2 * max(size), CARRIED_HEIGHT, rng), len(like.points) // 5
    way = along(
        np.array([home, away]), np.linspace(0, np.linalg.norm(away - home), len(like.points) - standing)
    )
    return replace(
        like, device=tag(len(site.scenario.test)), points=np.concatenate([parked(home, standing), way])
    )


def _truths(site: Site, points: Floats) -> list[Truth]:
    if site.planar:
        return [Truth(x=x, y=y, floor=int(z // FLOOR_HEIGHT)) for x, y, z in points.round(2).tolist()]
    return [Truth(*degrees) for degrees in site.to_degrees(points).round(7).tolist()]
