"""What scripts/measure/fuzz has found, each cut down to its cause."""

import io
import json
import zipfile
from pathlib import Path

import msgspec
import numpy as np
import pytest
from click.testing import CliRunner

from radiofix.cli import main
from radiofix_edge.mdot.box import read_survey_row
from radiofix_edge.model import Model, pack_model
from radiofix_edge.zones.polygons import Polygons

STORED = Path(__file__).parents[2] / "tests/stored/release-1"


@pytest.mark.parametrize(
    ("place", "value"),
    [
        ("site.floors", [0]),
        ("inputs.channels", ["unheard of"]),
        ("inputs.channels", ["level"]),
        ("inputs.knots", 2**31),
        ("inputs.scales", []),
        ("inputs.scales", [{"network": "lora", "low": -1e308, "high": 0}]),
        ("inputs.scales", [{"network": "lora", "low": -90, "high": -90}]),
        ("softness", 0),
        ("radius95.factor", 1e308),
        ("motion.speed", 1e308),
        ("motion.gate", 0),
        ("motion.heading_time", 0),
    ],
)
def test_a_manifest_that_cannot_work_is_refused_although_its_checksum_matches(tmp_path, place, value):
    model, path = Model.load(STORED / "models/versions/8acbcfd5.tflite"), tmp_path / "edited.tflite"
    manifest = json.loads(msgspec.json.encode(model.manifest))
    part, _, key = place.rpartition(".")
    (manifest[part] if part else manifest)[key] = value
    flatbuffer = model.data[: zipfile.ZipFile(io.BytesIO(model.data)).infolist()[0].header_offset]
    path.write_bytes(pack_model(flatbuffer, manifest, model.tables))

    arguments = ["locate", str(path), str(STORED / "frames.jsonl")]
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)

    assert (result.exit_code, result.stdout) == (1, "")
    assert result.stderr.endswith("train the model again\n")


def test_a_box_row_with_a_garbled_year_has_no_time():
    frame = read_survey_row(b"L1,S,8,51 17 26.000 N,4 16 55.000 E,12,09:30:00 03/04/0226,2,18,91,6.5,0,14")
    assert (frame.time, frame.readings[0].rssi) == (None, -91)


@pytest.mark.filterwarnings("error")
def test_an_edge_that_is_all_but_level_does_not_overflow():
    polygons = Polygons([[np.array([[14.0, 1e-320], [0, 13], [0.5, 0]])]])
    inside = polygons.contain(np.array([0]), np.array([[3.0, 13.0]]), np.array([[3.0, 12.0]]))
    assert inside.tolist() == [[True, False]]
