"""LoRa, Wi-Fi, cellular and BLE readings in one frame, on a simulated site."""

import numpy as np
import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from radiofix.cli import main
from radiofix_edge.frame import Frame, Reading, Truth
from radiofix_edge.locator import Locator
from radiofix_edge.messages.frame_json import encode_frame
from radiofix_edge.model import Model
from radiofix_training.evaluation.scores import score

SIDE = 100  # metres; the centre scores 38
LOUDEST = {"lora": -75, "wifi": -20, "cell": -55, "ble": -45}  # dBm at a metre


def visit(count, seed):
    stations = np.random.default_rng(0).uniform(0, SIDE, (len(LOUDEST), 4, 2))
    rng, frames = np.random.default_rng(seed), []
    for place in rng.uniform(0, SIDE, (count, 2)):
        losses = 20 * np.log10(1 + np.linalg.norm(stations - place, axis=2)) + rng.normal(0, 2, (4, 4))
        readings = (
            Reading(f"{network} {number}", round(loudest - float(loss)), network=network)
            for (network, loudest), row in zip(LOUDEST.items(), losses, strict=True)
            for number, loss in enumerate(row)
        )
        frames.append(Frame(tuple(readings), truth=Truth(x=float(place[0]), y=float(place[1]))))
    return frames


def train(folder, *flags):
    (folder / "survey.jsonl").write_bytes(b"\n".join(map(encode_frame, visit(600, 1))))
    arguments = ["train", str(folder / "survey.jsonl"), "-o", str(folder / "model"), "--quick", *flags]
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 0, result.output
    return Model.load(folder / "model")


@pytest.fixture(scope="module", params=["default", "rnn"])
def model(request, tmp_path_factory):
    return train(tmp_path_factory.mktemp("mixed"), "--method", request.param)


def test_each_network_has_its_own_scale(model):
    middles = {scale.network: (scale.low + scale.high) / 2 for scale in model.manifest.inputs.scales}
    assert middles == pytest.approx({name: loudest - 29 for name, loudest in LOUDEST.items()}, abs=6)


@pytest.mark.parametrize("absent", [None, *LOUDEST])
def test_frames_are_located_when_a_network_is_absent(model, absent):
    frames = [
        replace(frame, readings=tuple(reading for reading in frame.readings if reading.network != absent))
        for frame in visit(200, 2)
    ]
    scores = score(model.manifest.site, frames, Locator(model).locate(frames))
    assert scores.fixed.mean() > 0.97
    assert np.nanmean(scores.errors) < (15 if absent else 10)


def test_the_default_method_keeps_the_chosen_networks_and_receivers(tmp_path):
    receivers = train(tmp_path, "--networks", "WiFi, ble", "--receivers", "5").manifest.inputs.receivers
    assert len(receivers) == 5
    assert {receiver.network for receiver in receivers} == {"wifi", "ble"}
