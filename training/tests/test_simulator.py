from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from radiofix.cli import main
from radiofix_edge.files.options import ReadOptions
from radiofix_edge.files.reader import read_frames
from radiofix_training.simulator.radio import Channel, Network, Obstacles
from radiofix_training.simulator.traffic import simulate_site

MAST = Network("lora", ["mast"], np.array([[0.0, 0.0, 1.0]]), -30, 3, 0, 50, rice_factor=1e9, loss=0)


def channel(obstacles=None, **changes):
    return Channel(replace(MAST, **changes), obstacles or Obstacles(), np.random.default_rng(0))


def test_distance_walls_and_floors_weaken_a_signal():
    obstacles = Obstacles(np.array([[[5.0, -1.0], [5.0, 1.0]]]), wall_loss=6, floor_loss=15)
    points = np.array([[0, 10, 1], [0, 100, 1], [10, 0, 1], [0, 0, 11]], float)
    assert channel(obstacles).mean_levels(points)[:, 0] == pytest.approx([-60, -90, -66, -105])


def test_shadowing_has_its_spread_and_decays_with_distance():
    many = channel(names=list(map(str, range(3000))), shadowing=6)
    shadows = many.shadowing(np.array([[0, 0, 1], [5, 0, 1], [0, 50, 1], [500, 0, 1]], float))
    assert shadows.std(axis=1) == pytest.approx(6, abs=0.3)
    assert np.corrcoef(shadows)[0] == pytest.approx(np.exp([0, -0.1, -1, -10]), abs=0.06)


def test_a_higher_spreading_factor_is_heard_below_the_noise():
    points = np.tile([0, 10 ** (100 / 30), 1], (2, 1))  # where the signal is -130 dBm
    rssi, snr = channel().measure(points, np.array([7.0, 12.0]), np.random.default_rng(0))
    assert np.isnan(rssi[0, 0])
    assert (rssi[1, 0], snr[1, 0]) == (-117, pytest.approx(-13, abs=1.5))


def test_packets_fade_and_get_lost():
    points = np.tile([0.0, 10, 1], (5000, 1))
    rssi, _ = channel(rice_factor=0, loss=0.2).measure(points, np.full(5000, 7.0), np.random.default_rng(0))
    assert np.isnan(rssi).mean() == pytest.approx(0.2, abs=0.02)
    assert np.nanstd(rssi) == pytest.approx(5.57, abs=0.3)  # of Rayleigh fading in dB


def test_the_seed_decides_everything():
    assert simulate_site("yard", 1) == simulate_site("yard", 1) != simulate_site("yard", 2)


def test_the_campus_has_the_shape_of_its_study():
    survey, test = simulate_site("campus", 0)
    names = {(reading.network, reading.receiver) for frame in survey + test for reading in frame.readings}
    assert [sum(network == kind for network, _ in names) for kind in ("cell", "wifi")] == [59, 582]
    assert len(survey) + len(test) == 4525
    without_wifi = [all(reading.network != "wifi" for reading in frame.readings) for frame in survey]
    assert np.mean(without_wifi) == pytest.approx(0.04, abs=0.015)


def test_the_building_is_weaker_without_line_of_sight():
    medians = []
    for preset in ("building", "building-los"):
        survey, _ = simulate_site(preset, 0)
        assert {frame.truth.floor for frame in survey} == {0, 1, 2}
        medians.append(np.median([reading.rssi for frame in survey for reading in frame.readings]))
    assert medians[0] < medians[1] - 15


@pytest.mark.parametrize("routes", ["chirpstack", "conduit", "frames", "serial", "chirpstack conduit serial"])
def test_the_recording_carries_the_test_frames_without_their_truth(tmp_path, routes):
    flags = [word for route in routes.split() for word in ("--via", route)]
    assert CliRunner().invoke(main, ["simulate", "-o", str(tmp_path), *flags]).exit_code == 0
    test, recorded = (
        list(read_frames(tmp_path / name, ReadOptions(), print)) for name in ("test.jsonl", "recording.jsonl")
    )

    def contents(frames):
        levels = [{(each.receiver, each.rssi, each.snr, each.network) for each in f.readings} for f in frames]
        return [(f.device, f.counter, round(f.time, 2), f.spreading_factor, f.adr) for f in frames], levels

    assert contents(recorded) == contents(test)
    assert all(frame.readings[0].latitude for frame in recorded) == ("conduit" not in routes)
    assert all(frame.truth for frame in test)
    assert not any(frame.truth for frame in recorded)


def test_a_scan_cannot_travel_as_a_lora_uplink(tmp_path):
    arguments = ["simulate", "-o", str(tmp_path), "--preset", "campus", "--via", "conduit"]
    assert "use --via frames or --via serial" in CliRunner().invoke(main, arguments).stderr


def test_simulate_writes_over_its_own_files_and_no_others(tmp_path):
    def simulate(seed):
        return CliRunner().invoke(main, ["simulate", "-o", str(tmp_path), "--seed", seed])

    assert [simulate(seed).exit_code for seed in "01"] == [0, 0]
    (tmp_path / "survey.jsonl").write_text("a real survey")
    assert "may be real" in simulate("1").stderr
    assert (tmp_path / "survey.jsonl").read_text() == "a real survey"
