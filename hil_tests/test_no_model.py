"""The service without a model, and a theft seen by one with."""

from pathlib import Path

from playwright.sync_api import expect

from hil_tests.harness.brokers import free_port
from hil_tests.harness.browser import chromium
from hil_tests.harness.processes import PATIENCE, radiofix, wait_for
from hil_tests.harness.traffic import errors, frame, read_lines
from radiofix_gateway.demo import show


def test_uplinks_get_positions_from_their_gateways_coordinates(rig, yard):
    broker, port = rig.broker(), free_port()
    observer = rig.observer(broker.url)
    rig.bare_service("--mqtt", broker.url, "--http", port)
    observer.send([frame(1)])
    assert "no receiver says where it stands" in observer.answers(1)[0]["reason"]

    radiofix("replay", yard / "recording.jsonl", "--mqtt", broker.url, "--speed", "0")
    answers = observer.answers(361)[1:]

    assert {each["model"] for each in answers} == {"centroid"}
    assert sum(errors(answers, read_lines(yard / "test.jsonl"))) / len(answers) < 140
    with chromium() as browser:
        page = browser.new_page()
        page.goto(f"http://127.0.0.1:{port}/")
        expect(page.get_by_text(answers[0]["device"]).first).to_be_visible(timeout=PATIENCE * 1000)


def test_only_the_stolen_tag_leaves_the_yard(rig):
    radiofix("simulate", "--theft", "-o", rig.folder / "theft")
    broker, zones = rig.broker(), Path(show.__file__).with_name("zones.geojson")
    observer, frames = rig.observer(broker.url), read_lines(rig.folder / "theft" / "test.jsonl")
    rig.service("--mqtt", broker.url, "--zones", zones)

    observer.send(frames)
    last = {each["device"]: each for each in observer.answers(len(frames))}

    def left():
        events = observer.bodies("zone")
        return {each["device"] for each in events if (each["event"], each["zone"]) == ("leave", "yard")}

    wait_for(left, "a tag to leave the yard")
    assert left() == {device for device, each in last.items() if each["outside"] > 0.5} == {max(last)}
