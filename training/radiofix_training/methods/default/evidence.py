"""The radio map's kinds of evidence for each anchor. Each is linear in the inputs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from radiofix_edge.model.features import Array, Features
from radiofix_training.radio_map.smoothing import Layer, Levels, knot_levels

_RARE = 0.003  # the chance of hearing a receiver where the survey never did
_SURE = 0.97  # the most that one is counted on
_LEAST_SCATTER = 2.0  # dB
_TAILS = 6  # Student's degrees of freedom
_LEAST_DENSITY = 0.01
_FADE = 7.0  # dB
_MOST_GAIN = 2.0  # fades


class Evidence(NamedTuple):
    weights: dict[str, Array]  # for each channel that it reads: (the channel's inputs, anchors)
    bias: Array | float = 0.0  # (anchors,)


def evidence_of(features: Features, layers: list[Layer]) -> Iterator[Evidence]:
    knots = knot_levels(features)[:, None]
    least_variance = ((_LEAST_SCATTER / features.span) ** 2)[:, None, None]

    def binned(weights: NDArray[np.floating]) -> Array:
        receivers, _, anchors = weights.shape
        return np.asarray(np.broadcast_to(weights, (receivers, len(knots), anchors)).reshape(-1, anchors))

    def likelihoods(levels: Levels) -> list[Array]:
        squares = (knots - levels.mean[:, None]) ** 2
        variance = levels.variance[:, None] + least_variance
        student = -np.log(variance) / 2 - (_TAILS + 1) / 2 * np.log(1 + squares / (_TAILS * variance))
        return [binned(-squares), binned(student), binned(np.log(levels.density + _LEAST_DENSITY))]

    for layer in layers:
        heard = np.log(layer.chance + _RARE)[:, None]
        missed = np.log(1 - np.minimum(layer.chance, _SURE))[:, None]
        yield Evidence({"level_bins": binned(heard)})
        yield Evidence({"level_bins": binned(heard * knots)})  # a strong link where none is expected
        yield Evidence({"level_bins": binned(-missed)}, missed.sum(axis=(0, 1)))
        of_level = likelihoods(layer.levels["level_bins"])
        yield from (Evidence({"level_bins": weights}) for weights in of_level)
        if "power_bins" in layer.levels:  # a link without SNR is judged the same way, by its RSSI
            for power, level in zip(likelihoods(layer.levels["power_bins"]), of_level, strict=True):
                yield Evidence({"power_bins": power, "bare_bins": level})
        excess = knots - (layer.path_loss + layer.shadowing)[:, None]
        yield Evidence({"level_bins": binned(-(excess**2))})
        # A fade takes many decibels off a level, and adds only a few.
        excess = np.minimum(excess * features.span[:, None, None] / np.float32(_FADE), _MOST_GAIN)
        yield Evidence({"level_bins": binned(excess - np.exp(excess))})
        for channel, pattern in layer.patterns.items():  # a cosine
            yield Evidence({channel: pattern / (np.linalg.norm(pattern, axis=0) + np.float32(1e-9))})
        yield Evidence({}, np.log(layer.mass + 0.02))  # where devices go
