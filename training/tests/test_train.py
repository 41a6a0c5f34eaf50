"""`radiofix train` with the default method, as a user runs it."""

import json
import subprocess
import sys

import numpy as np
import pytest

from radiofix_edge.model import Model

STATIONS = np.array([(0, 0), (40, 0), (0, 30), (40, 30), (20, 15)])
EASTING, NORTHING = 500_000, 5_600_000  # as in UTM, where float32 has steps of half a metre


def radiofix(*arguments):
    command = [sys.executable, "-m", "radiofix", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def write_table(path, rows, seed, stations=5):
    """A simulated building of two floors, whose second floor alone has the last station."""
    rng = np.random.default_rng(seed)
    points, floors = rng.uniform(0, [40, 30], (rows, 2)), rng.integers(2, size=rows)
    levels = -40 - 25 * np.log10(1 + np.linalg.norm(points[:, None] - STATIONS, axis=2))
    levels += rng.normal(0, 2, levels.shape) - 25 * (floors[:, None] != [0, 0, 0, 0, 1])
    table = np.column_stack([points + np.array([EASTING, NORTHING]), floors, levels[:, :stations].round()])
    header = ",".join(["x", "y", "floor", *(f"gateway {number}" for number in range(stations))])
    np.savetxt(path, table, "%.10g", ",", header=header, comments="")
    return path


def test_the_same_seed_gives_the_same_file(yard, yard_model, tmp_path):
    result = radiofix("train", yard / "survey.jsonl", "--quick", "-o", tmp_path / "again.tflite")
    assert (tmp_path / "again.tflite").read_bytes() == yard_model.read_bytes()
    assert "Validation split: whole tracks" in result.stderr
    assert "Validation error of the int8 model" in result.stdout


def test_int8_costs_under_two_percent(yard_model):
    validation = Model.load(yard_model).manifest.validation
    assert validation.errors.mean != round(validation.float_mean, 3)
    assert validation.errors.mean == pytest.approx(validation.float_mean, rel=0.02)


def test_a_small_survey_with_default_settings_gives_floors_and_radii_that_hold(tmp_path):
    model, test = tmp_path / "site.tflite", write_table(tmp_path / "test.csv", 1000, seed=2)
    trained = radiofix("train", write_table(tmp_path / "survey.csv", 400, seed=1), "-o", model)
    assert trained.returncode == 0, trained.stderr
    figures = json.loads(radiofix("evaluate", model, test, "--json").stdout)
    assert figures["fixes"] >= 990
    assert figures["mean"] < 3.6
    assert figures["floor_accuracy"] > 0.99
    assert 0.62 < figures["coverage68"] < 0.8
    assert 0.92 < figures["coverage95"] < 0.995


def test_a_single_link_trains_with_a_plain_warning(tmp_path):
    survey, model = write_table(tmp_path / "survey.csv", 200, seed=1, stations=1), tmp_path / "site.tflite"
    assert "single link" in radiofix("train", survey, "--quick", "-o", model).stdout
    figures = json.loads(
        radiofix("evaluate", model, write_table(survey, 500, 2, stations=1), "--json").stdout
    )
    assert figures["coverage95"] > 0.88


@pytest.mark.parametrize(
    ("rows", "flags", "cause"),
    [
        (5, [], "has 5 usable frames and needs 20"),
        (50, ["-o", "no/such/folder/site.tflite"], "a folder that exists"),
        (50, ["--origin", "north"], "latitude and longitude in degrees"),
        (50, ["--alias", "new"], "NEW=OLD"),
    ],
)
def test_a_mistake_gets_one_line_and_keeps_the_old_model(tmp_path, rows, flags, cause):
    model = tmp_path / "site.tflite"
    model.write_bytes(b"old")
    result = radiofix("train", write_table(tmp_path / "survey.csv", rows, seed=1), "-o", model, *flags)
    assert result.returncode
    assert cause in result.stderr.splitlines()[-1]
    assert "Traceback" not in result.stderr
    assert model.read_bytes() == b"old"


def test_the_survey_is_never_overwritten(tmp_path):
    survey = write_table(tmp_path / "survey.csv", 50, seed=1)
    assert "the survey itself" in radiofix("train", survey, "-o", survey).stderr
    assert survey.read_text().startswith("x,y")
