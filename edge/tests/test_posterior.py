import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import softmax

from radiofix_edge.frame import Frame, Reading
from radiofix_edge.model.features import Features
from radiofix_edge.model.manifest import Inputs, Receiver, Scale
from radiofix_edge.model.posterior import decode_scores


def line_of_anchors(count):
    anchors = np.zeros((4, count), np.float32)
    anchors[0] = np.arange(count)
    return anchors


def test_a_far_minority_is_outvoted_but_widens_radius95():
    scores = np.full((1, 1000), -50, np.float32)
    scores[0, [100, 900]] = np.log([0.8, 0.2])
    posterior = decode_scores(scores, line_of_anchors(1000), softness=0.1)
    assert posterior.points[0, 0] == pytest.approx(100, abs=0.5)
    assert posterior.spread68[0] < 1
    assert posterior.spread95[0] == pytest.approx(800, abs=1)


def test_the_place_has_nearly_the_least_expected_error():
    rng = np.random.default_rng(3)
    anchors = np.zeros((4, 400), np.float32)
    anchors[:2] = np.indices((20, 20)).reshape(2, -1)
    scores = rng.normal(0, 3, (20, 400)).astype(np.float32)
    points = decode_scores(scores.copy(), anchors, softness=0.1).points
    for weights, point in zip(softmax(scores, axis=1), points, strict=True):

        def expected(place, weights=weights):
            return weights @ np.hypot(anchors[0] - place[0], anchors[1] - place[1])

        assert expected(point) < 1.02 * minimize(expected, [10, 10], method="Nelder-Mead").fun


def test_the_floor_is_the_one_with_most_weight_not_the_best_anchors():
    anchors = line_of_anchors(4)
    anchors[3] = 0, 1, 1, 1
    assert decode_scores(np.log([[0.4, 0.2, 0.2, 0.2]], dtype=np.float32), anchors, 1).floors[0] == 1


def features_of(*channels):
    receivers = Receiver("a", 1, "lora"), Receiver("b", 1, "wifi")
    return Features(Inputs(receivers, (Scale("lora", -120, -80), Scale("wifi", -90, -30)), channels, knots=3))


def test_each_network_has_its_own_scale_and_a_receivers_stronger_reading_counts():
    features = features_of("level")
    frame = Frame((Reading("a", -110), Reading("A", -100), Reading("b", -60), Reading("stranger", -1)))
    assert features(features.links([frame, Frame(())])).tolist() == [[0.5, 0.5], [0, 0]]


def test_absent_snr_and_spreading_factor_give_zeros():
    features = features_of("snr", "spreading", "power_bins")
    frames = [Frame((Reading("a", -100),)), Frame((Reading("a", -100, -5),), spreading_factor=12)]
    bare, full = features(features.links(frames))
    assert not bare.any()
    assert full[[0, 2]].tolist() == [0.5, 1]
    assert full[features.blocks["power_bins"]].sum() == pytest.approx(1)


def test_less_power_lowers_rssi_above_the_noise_and_snr_below_it():
    frame = Frame((Reading("a", -118, -15), Reading("b", -60)))
    quieter = features_of("level").links([frame]).louder(np.array([-3.0]))
    assert quieter.rssi == pytest.approx([-118, -63], abs=0.1)
    assert quieter.snr[0] == -18
