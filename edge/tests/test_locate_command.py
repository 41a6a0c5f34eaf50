import csv
import io
import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from radiofix.cli import main
from radiofix_edge.answer import Position
from radiofix_edge.errors import SettingsError
from radiofix_edge.outputs.geojson import feature
from radiofix_edge.outputs.writers import WRITERS, Layout
from radiofix_edge.site import Site

GPX = {"": "http://www.topografix.com/GPX/1/1"}
HOSTILE = '=1+1,"<b>&]]>é'


@pytest.fixture
def locate(yard_model):
    def locate(frames, *flags):
        lines = "".join(f"{frame if isinstance(frame, str) else json.dumps(frame)}\n" for frame in frames)
        arguments = ["locate", str(yard_model), "-", *map(str, flags)]
        return CliRunner().invoke(main, arguments, input=lines, catch_exceptions=False)

    return locate


@pytest.fixture
def frames(yard):
    return [json.loads(line) for line in (yard / "test.jsonl").read_text().splitlines()]


@pytest.fixture
def mixed(frames):
    """A hostile name, another device, a no-fix, a frame with no device, and the first device again."""
    unheard = {"device": "lost", "readings": [{"receiver": "stranger", "rssi": -90}]}
    named = {"device": HOSTILE}
    return [frames[0] | named, frames[1], unheard, {"readings": frames[2]["readings"]}, frames[6] | named]


def records(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_zones_add_to_each_line_and_change_nothing_else(locate, frames, tmp_path):
    ring = [[4.284, 51.28], [4.3, 51.28], [4.3, 51.3], [4.284, 51.3]]
    east = {"properties": {"name": "east"}, "geometry": {"type": "Polygon", "coordinates": [ring]}}
    (tmp_path / "z.geojson").write_text(json.dumps(east))
    zoned, inside, seen = records(locate(frames, "--zones", tmp_path / "z.geojson")), {}, set()
    for line in zoned:
        for event in line.pop("events", []):
            assert inside.get(line["device"], False) == (event["event"] == "leave")
            inside[line["device"]] = event["event"] == "enter"
            seen.add((event["event"], event["zone"]))
        assert line.pop("likeliest_zone", "east") == "east"
        assert line.pop("zones", []) == ["east"] * inside.get(line["device"], False) or "reason" in line
    assert seen == {("enter", "east"), ("leave", "east")}
    assert zoned == records(locate(frames))
    assert len(zoned) == len(frames)


def test_csv_has_a_row_for_each_frame_and_no_formula(locate, mixed):
    rows = list(
        csv.DictReader(io.StringIO(locate(mixed, "--format", "csv").stdout_bytes.decode("utf-8-sig")))
    )
    expected = records(locate(mixed))
    assert [row["latitude"] for row in rows] == [str(line.get("latitude", "")) for line in expected]
    assert (rows[0]["device"], rows[0]["time"]) == (f"'{HOSTILE}", expected[0]["time"])
    assert rows[2]["reason"] == expected[2]["reason"]


def test_geojson_has_the_longitude_first(locate, mixed):
    features, first = (
        json.loads(locate(mixed, "--format", "geojson").stdout)["features"],
        records(locate(mixed))[0],
    )
    assert features[0]["geometry"]["coordinates"] == [first.pop("longitude"), first.pop("latitude")]
    assert features[0]["properties"] == first
    assert [each["geometry"] is None for each in features] == [False, False, True, False, False]


def test_gpx_has_a_whole_track_for_each_device(locate, mixed):
    root = ElementTree.fromstring(locate(mixed, "--format", "gpx").stdout_bytes)
    tracks = {trk.findtext("name", "", GPX): trk.findall(".//trkpt", GPX) for trk in root.findall("trk", GPX)}
    assert {name: len(points) for name, points in tracks.items()} == {HOSTILE: 2, mixed[1]["device"]: 1}
    assert float(tracks[HOSTILE][1].get("lat")) == records(locate(mixed))[4]["latitude"]
    assert root[0].tag.endswith("wpt")


def test_a_site_in_metres():
    fix = Position(device="a", x=-1.5, y=2, floor="+1", radius68=1, radius95=2, receivers=3, model="m")
    layout, file = Layout(Site(planar=True, floors=("+1",)), False), io.BytesIO()
    with WRITERS["csv"](file, layout) as write:
        write([fix])
    assert file.getvalue().splitlines()[1] == b"a,,,-1.5,2,'+1,1,2,3,m,,,,,"
    assert feature(fix)["geometry"]["coordinates"] == [-1.5, 2]
    with pytest.raises(SettingsError, match="--origin"), WRITERS["gpx"](file, layout):
        pass


def test_a_fault_in_the_file_still_ends_the_document(locate, frames):
    result = locate([*frames[:3], '{"readings": 5}'], "--format", "geojson")
    assert (result.exit_code, len(json.loads(result.stdout)["features"])) == (1, 3)
    assert "line 4" in result.stderr
    assert json.loads(locate([], "--format", "geojson").stdout)["features"] == []


@pytest.mark.parametrize(
    ("flags", "cause"),
    [(["--zones", "no.geojson"], "cannot read the zones"), (["--zone-dwell", 5], "need --zones")],
)
def test_bad_zone_flags(locate, frames, flags, cause):
    result = locate(frames[:1], *flags)
    assert (result.exit_code, result.stdout) == (1, "")
    assert cause in result.stderr


@pytest.mark.timeout(120, func_only=True)
def test_a_slow_pipe_is_answered_line_by_line(yard_model, frames):
    command = [sys.executable, "-m", "radiofix", "locate", yard_model, "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        for frame in frames[:3]:
            print(json.dumps(frame), file=process.stdin, flush=True)
            assert json.loads(process.stdout.readline())["device"] == frame["device"]


def test_a_speed_that_is_not_a_number_is_refused(locate, frames):
    result = locate(frames[:12], "--speed", "nan")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "not a number" in result.stderr
