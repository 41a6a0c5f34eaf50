"""Looking back in time, and at the model's versions, in Chromium."""

import csv
import datetime
from xml.etree import ElementTree

from playwright.sync_api import expect

from hil_tests.harness.models import model_id, variant
from hil_tests.harness.processes import radiofix
from hil_tests.harness.screen import both_sizes, start, visit
from hil_tests.harness.traffic import RECORDINGS, read_lines
from hil_tests.harness.yard import SIDES, write_zones

NOW = datetime.datetime.now(datetime.UTC)
ZONE = datetime.timezone(datetime.timedelta(hours=12 - NOW.hour))  # where it is about noon
MIDNIGHT = NOW.astimezone(ZONE).replace(hour=0, minute=0, second=0, microsecond=0)


def trailer(hours, side):
    """Four frames, from that many hours after midnight."""
    times = (MIDNIGHT + datetime.timedelta(hours=hours, minutes=minute) for minute in range(4))
    named = {"device": "70B3D57ED0000017", "name": "trailer 17", "readings": SIDES[side]}
    return [named | {"time": time.isoformat()} for time in times]


@both_sizes
def test_where_a_trailer_was_last_night(rig, browser, size):
    observer, _, port = start(rig, "--zones", write_zones(rig.folder / "zones.geojson"))
    for hours, side in ((-9, "west"), (-5, "west"), (-4, "east"), (6, "east"), (10, "west")):
        observer.send(trailer(hours, side))
    observer.answers(20)

    with visit(browser, port, size=size, timezone_id=f"Etc/GMT{NOW.hour - 12:+}", locale="en-GB") as screen:
        screen.touch(screen.row("#devices", "trailer 17"))
        screen.press("Last night")
        expect(screen["#past-summary"]).to_contain_text("12 positions")
        expect(screen["#past-summary"]).to_contain_text("in east")
        expect(screen["#past-step"]).to_contain_text("06:03:00 · east")
        expect(screen["#past-events bdi"]).to_have_text(["left west", "entered east"])
        screen.look_at("last-night")

        screen.touch(screen.row("#past-events", "entered east"))
        expect(screen["#past-step"]).to_contain_text(" 20:0")
        screen["#scrub"].press("Home")
        expect(screen["#past-step"]).to_contain_text("19:00:00 · west")
        saved = {}
        for form in ("csv", "gpx"):
            with screen.page.expect_download() as download:
                screen.touch(screen[f"#export-{form}"])
            assert download.value.suggested_filename == f"trailer 17.{form}"
            saved[form] = download.value.path().read_text()
        assert [row["name"] for row in csv.DictReader(saved["csv"].splitlines())] == ["trailer 17"] * 12
        assert len(ElementTree.fromstring(saved["gpx"]).findall(".//{*}trkpt")) == 12

        screen.page.reload()
        expect(screen["#past-summary"]).to_contain_text("12 positions")
        screen.press("Other")
        screen["[name=since]"].fill(f"{MIDNIGHT:%F}T07:00")
        screen.press("Show")
        expect(screen["#past-summary"]).to_contain_text("08:00: no position. This is the last one")
        expect(screen["#past-step"]).to_contain_text("06:03:00 · east")
        screen.look_at("own-period")
        screen.press("Now")
        expect(screen["#facts"]).to_contain_text("west")


@both_sizes
def test_the_live_error_a_moved_receiver_and_a_rollback(rig, browser, size):
    models, second = rig.folder / "models", variant(rig.model, rig.folder / "second.tflite")
    for model in (rig.model, second):
        radiofix("models", "publish", model, "--dir", models)
    observer, _, port = start(rig, model=models)
    frames = read_lines(RECORDINGS / "yard.truth.jsonl")
    moved = frames[0]["readings"][0]["receiver"]
    for each in frames:
        for reading in each["readings"]:
            if reading["receiver"] == moved:
                reading |= {"latitude": 51.2915, "longitude": 4.2865}
    observer.send(frames)

    with visit(browser, port, size=size) as screen:
        expect(screen["#errors"]).to_contain_text(f"in {len(frames)} frames")
        expect(screen["#receiver-health li"].first).to_contain_text(moved)
        expect(screen["#receiver-count"]).to_have_text("5, 1 to look at")
        screen["#versions"].scroll_into_view_if_needed()
        screen.look_at("health")
        screen.touch(screen["#devices button"].first)
        screen.look_at("card")
        screen.press("Close")
        screen.press("Roll back")
        screen.answer()
        expect(screen["#versions bdi"]).to_have_text(["Version 2", "Version 1, active"])
        observer.status(model=model_id(rig.model))
