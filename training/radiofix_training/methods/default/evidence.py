"""The radio map's kinds of evidence for each anchor. Each is linear in the inputs, and counts in nats."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from radiofix_edge.model.features import FLOORS, Array, Features, Links, demodulation_floor, signal_excess
from radiofix_training.radio_map.smoothing import Layer, Levels, knot_levels

_RARE = 0.001  # the chance of hearing a receiver where the survey never did
_SURE = 0.97  # the most that one is counted on
_LEAST_SCATTER = 1.5  # dB
_TAILS = 12  # Student's degrees of freedom
_LEAST_DENSITY = 0.01
_FADE = 7.0  # dB
_MOST_GAIN = 2.0  # fades
_COSINE = 10.0  # nats between a frame's own pattern and an unrelated one


class Evidence(NamedTuple):
    kind: str
    # For each channel that it reads: (receivers, anchors), or (receivers, knots, anchors) for a binned one.
    # A binned channel takes the former too, where the level does not matter.
    weights: dict[str, Array]
    bias: Array | float = 0.0  # (anchors,)
    is_loud: bool = False  # each link counts in proportion to its level


def evidence_of(features: Features, layer: Layer) -> Iterator[Evidence]:
    knots, span = knot_levels(features)[:, None], features.span[:, None, None]
    heard, missed = np.log(layer.chance + _RARE), np.log(1 - np.minimum(layer.chance, _SURE))
    yield Evidence("heard", {"level_bins": heard})
    yield Evidence("heard loudly", {"level_bins": heard}, is_loud=True)
    # This one does not care how many hear the frame, which changes with the data rate.
    yield Evidence("share", {"level_bins": heard - np.log(layer.chance.sum(axis=0) + np.float32(0.1))})
    yield Evidence("missed", {"level_bins": -missed}, missed.sum(axis=0))
    yield Evidence("visits", {}, np.log(layer.mass + 0.02))
    for channel, pattern in layer.patterns.items():
        yield Evidence(channel, {channel: _COSINE * pattern / (np.linalg.norm(pattern, axis=0) + 1e-9)})

    def likelihoods(levels: Levels) -> dict[str, Array]:
        variance = levels.variance[:, None] + (_LEAST_SCATTER / span) ** 2
        student = _student(knots - levels.mean[:, None], variance) - np.log(variance) / 2
        return {"level": student, "density": np.log(levels.density + _LEAST_DENSITY)}

    if layer.levels["level_bins"].density.ndim:  # the physical model has only what follows
        of_level = likelihoods(layer.levels["level_bins"])
        for kind, weights in of_level.items():
            yield Evidence(kind, {"level_bins": weights})
            yield Evidence(f"loud {kind}", {"level_bins": weights}, is_loud=True)
        if "power_bins" in layer.levels:  # a link without SNR is judged the same way, by its RSSI
            for kind, weights in likelihoods(layer.levels["power_bins"]).items():
                yield Evidence(f"power {kind}", {"power_bins": weights, "bare_bins": of_level[kind]})
    excess = (knots - (layer.path_loss + layer.shadowing)[:, None]) * span  # dB
    path = _student(excess, np.float32(layer.scatter**2))
    yield Evidence("path", {"level_bins": path})
    yield Evidence("loud path", {"level_bins": path}, is_loud=True)
    yield Evidence("square", {"level_bins": excess**2 * np.float32(-0.5 / layer.scatter**2)})
    # A fade takes many decibels off a level, and adds only a few.
    fades = np.minimum(excess / np.float32(_FADE), _MOST_GAIN)
    fades -= np.exp(fades)
    yield Evidence("fade", {"level_bins": fades})
    yield Evidence("loud fade", {"level_bins": fades}, is_loud=True)


def _student(misses: NDArray[np.floating], variance: NDArray[np.floating] | np.floating) -> Array:
    return np.asarray(-(_TAILS + 1) / 2 * np.log(1 + misses**2 / (_TAILS * variance)), np.float32)


def silence_of(features: Features, layer: Layer, links: Links) -> Evidence:
    """A receiver's silence says less, the more SNR the frame needed. `links` are the survey's."""
    noise = float(np.nanmedian(links.rssi - signal_excess(links.snr) - links.snr))  # dBm
    usual = float(np.nanmean(demodulation_floor(links.spreading_factor)))
    power = layer.levels["power_bins"]
    snr, span = features.power_in_decibels(power.mean) - noise, features.power_span[:, None]
    spread = np.sqrt(power.variance * span**2 + _LEAST_SCATTER**2)
    audible = [ndtr((snr - floor) / spread) + 1e-3 for floor in (usual, *FLOORS)]
    chances = np.minimum(layer.chance[:, None] * np.stack(audible[1:], axis=1) / audible[0][:, None], _SURE)
    return Evidence("silence", {"silence": np.log1p(-chances).astype(np.float32)})
