"""Makes a model file of the self-calibrated physical model."""

import keras
import numpy as np
from msgspec.structs import replace

from radiofix_edge.model import Tables
from radiofix_edge.model.expectations import encode_expectations
from radiofix_edge.model.features import Features
from radiofix_edge.model.manifest import PHYSICAL, Manifest, Radius
from radiofix_training.data.disturbance import disturb
from radiofix_training.data.traffic import Traffic
from radiofix_training.export.motion import usual_motion
from radiofix_training.methods.candidate import Candidate
from radiofix_training.methods.layers import dense, levelled
from radiofix_training.methods.physical.self_calibration import ANCHORS, SOFTNESS, self_calibrate
from radiofix_training.radio_map.smoothing import knot_levels

_BINNED_INPUTS, _KNOTS = 3000, (6, 24)
_LEAST_ANCHORS, _ANCHOR_BYTES = 50, 32
_EXAMPLES = 1500
# Without truth nothing can size the circles, so these factors are those that held on public surveys.
_RADIUS68, _RADIUS95 = 0.95, 1.1
_PAD = 0.1  # spacings


def physical_candidate(traffic: Traffic, speed: float | None, seed: int, room: float) -> Candidate:
    """Its weights and tables take about `room` bytes at most."""
    receivers, rng = len(traffic.inputs.receivers), np.random.default_rng(seed)
    knots = int(np.clip(min(_BINNED_INPUTS, room / ANCHORS) // receivers, *_KNOTS))
    count = int(np.clip(room / (receivers * (knots + 2) + _ANCHOR_BYTES), _LEAST_ANCHORS, ANCHORS))
    calibration = self_calibrate(traffic.points, traffic.links, traffic.truth, seed, count)
    features = Features(replace(traffic.inputs, channels=("level_bins",), knots=knots))
    levels = features.low[:, None] + features.span[:, None] * knot_levels(features)
    kernel = calibration.evidence(levels.ravel().astype(float), np.arange(receivers).repeat(knots)).astype(
        np.float32
    )

    drawn = traffic.links.take(rng.integers(traffic.links.frames, size=_EXAMPLES))
    examples = features(disturb(drawn, 2 * rng.random(_EXAMPLES, np.float32), rng))
    inputs = keras.Input(examples.shape[1:])
    network = keras.Model(
        inputs, dense(inputs, *levelled(kernel, calibration.bias.astype(np.float32), examples))
    )

    x, y = np.median(calibration.anchors, axis=0).round().tolist()
    anchors = np.zeros((len(calibration.anchors), 4), np.float32)
    anchors[:, :2] = calibration.anchors - [x, y]
    spacing, extent = (
        calibration.spacing,
        float(np.hypot(*np.ptp(np.quantile(anchors[:, :2], [0.1, 0.9], axis=0), axis=0))),
    )
    manifest = Manifest(
        method=PHYSICAL,
        site=traffic.site,
        inputs=features.inputs,
        centre=(x, y),
        softness=SOFTNESS * spacing,
        radius68=Radius(_RADIUS68, _PAD * spacing),
        radius95=Radius(_RADIUS95, _PAD * spacing),
        motion=usual_motion(False, spacing / 3, extent, spacing / 2, speed),
        power=traffic.power,
        averages_standing=True,
    )
    expectations = encode_expectations(
        np.maximum(calibration.chances.T, 1e-4, dtype=np.float32), calibration.levels.T.astype(np.float32)
    )
    return Candidate(network, examples, manifest, Tables(anchors, expectations))
