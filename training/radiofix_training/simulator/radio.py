"""What a site does to a signal between a device and each fixed station."""

from dataclasses import dataclass, field

import numpy as np

from radiofix_edge.model.features import demodulation_floor
from radiofix_edge.site import Floats

FLOOR_HEIGHT = 3.5  # metres
_LORA_NOISE = -117.0  # dBm: thermal noise in 125 kHz, and a noise figure of 6 dB
_HIGHEST_SNR = 12.0  # dB; a LoRa demodulator's estimate levels off about here
_SHADOW_WAVES = 48  # enough for their sum to be close to Gaussian


@dataclass(frozen=True)
class Network:
    """The fixed stations of one radio network, and how their links behave."""

    kind: str  # one of NETWORKS
    names: list[str]
    places: Floats  # (stations, 3) in metres
    level_at_one_metre: float  # dBm
    exponent: float  # of path loss
    shadowing: float  # dB, standard deviation over places
    shadow_size: float  # metres over which shadowing stays alike
    rice_factor: float  # direct over scattered power; 0 is Rayleigh fading
    sensitivity: float = -100.0  # dBm; LoRa's follows from the spreading factor instead
    loss: float = 0.02  # share of audible packets that one station misses
    outage: float = 0.0  # share of frames without this network
    most_reported: int | None = None  # a phone lists only its strongest cells


@dataclass(frozen=True)
class Obstacles:
    walls: Floats = field(default_factory=lambda: np.empty((0, 2, 2)))  # (walls, 2 ends, x and y)
    wall_loss: float = 0.0  # dB each
    floor_loss: float = 0.0  # dB each

    def loss(self, points: Floats, stations: Floats) -> Floats:
        """dB lost between each point and each station."""
        start, end = points[:, None, :2], stations[None, :, :2]
        floors = np.abs(points[:, None, 2] // FLOOR_HEIGHT - stations[None, :, 2] // FLOOR_HEIGHT)
        total: Floats = floors * self.floor_loss
        for first, second in self.walls:
            ends_apart = _side(first, second, start) * _side(first, second, end) < 0
            total += self.wall_loss * (
                ends_apart & (_side(start, end, first) * _side(start, end, second) < 0)
            )
        return total


def _side(start: Floats, end: Floats, point: Floats) -> Floats:
    """Positive where the point lies left of the line."""
    along, across = end - start, point - start
    return along[..., 0] * across[..., 1] - along[..., 1] * across[..., 0]


class Channel:
    """One network on one site. The shadowing is drawn once, so a survey and a later visit share it."""

    def __init__(self, network: Network, obstacles: Obstacles, rng: np.random.Generator) -> None:
        self.network = network
        self._obstacles = obstacles
        # Cosines with Cauchy-distributed wave numbers sum to a field whose correlation falls
        # as exp(-distance / shadow_size), which is Gudmundson's model.
        shape = (len(network.names), _SHADOW_WAVES)
        spread = np.abs(rng.normal(size=(*shape, 1))) * network.shadow_size
        self._waves = rng.normal(size=(*shape, 3)) / spread
        self._phases = rng.uniform(0, 2 * np.pi, shape)

    def shadowing(self, points: Floats) -> Floats:
        """dB at each point, for each station."""
        sums = [
            np.cos((points @ waves.T + phases).astype(np.float32)).sum(axis=1, dtype=float)
            for waves, phases in zip(self._waves, self._phases, strict=True)
        ]
        shadows: Floats = np.stack(sums, axis=1) * self.network.shadowing * np.sqrt(2 / _SHADOW_WAVES)
        return shadows

    def mean_levels(self, points: Floats) -> Floats:
        """dBm at each point, for each station, before fading."""
        network = self.network
        distance = np.linalg.norm(points[:, None] - network.places[None], axis=2)
        levels: Floats = network.level_at_one_metre - 10 * network.exponent * np.log10(
            np.maximum(distance, 1)
        )
        return levels + self.shadowing(points) - self._obstacles.loss(points, network.places)

    def measure(
        self, points: Floats, spreading_factors: Floats, rng: np.random.Generator, gain: float = 0.0
    ) -> tuple[Floats, Floats]:
        """The RSSI and SNR of one packet from each point, at each station. NaN is not reported."""
        network = self.network
        signal = self.mean_levels(points) + gain
        scattered = rng.normal(size=(2, *signal.shape)) * np.sqrt(0.5)
        power = (np.sqrt(network.rice_factor) + scattered[0]) ** 2 + scattered[1] ** 2
        signal += 10 * np.log10(power / (network.rice_factor + 1))
        if network.kind == "lora":
            heard = signal - _LORA_NOISE >= demodulation_floor(spreading_factors)[:, None]
            rssi = 10 * np.log10(10 ** (signal / 10) + 10 ** (_LORA_NOISE / 10))  # a gateway measures both
            ratio = -10 * np.log10(10 ** ((_LORA_NOISE - signal) / 10) + 10 ** (-_HIGHEST_SNR / 10))
            snr = np.round((ratio + rng.normal(0, 0.5, signal.shape)) * 4) / 4
        else:
            heard, rssi, snr = signal >= network.sensitivity, signal, np.full(signal.shape, np.nan)
        heard &= rng.random(signal.shape) >= network.loss
        heard &= rng.random((len(points), 1)) >= network.outage
        if network.most_reported:
            heard &= np.where(heard, -signal, np.inf).argsort().argsort() < network.most_reported
        return np.where(heard, np.minimum(np.round(rssi), -1), np.nan), snr
