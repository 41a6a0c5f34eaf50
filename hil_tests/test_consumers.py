"""What other programs read: the documented messages, Home Assistant, OwnTracks, GeoJSON and metrics."""

import json
import re
import sys
from pathlib import Path
from typing import NamedTuple

import jsonschema
import pytest
from jinja2.sandbox import ImmutableSandboxedEnvironment

from hil_tests.harness.brokers import free_port
from hil_tests.harness.pages import fetch
from hil_tests.harness.processes import Process, wait_for
from hil_tests.harness.rig import Rig
from hil_tests.harness.traffic import READINGS
from hil_tests.harness.yard import resited, stay, write_zones
from radiofix_gateway.schemas import schemas

DOCS = Path(__file__).parent.parent / "docs"
VAN = "Van/{{ 1 }}"
ZONE = 'east "B"'


class Day(NamedTuple):
    heard: list
    printed: str
    geojson: dict
    metrics: str

    def bodies(self, pattern):
        return [heard.body for heard in self.heard if re.fullmatch(pattern, heard.topic)]


@pytest.fixture(scope="module")
def day(request, tmp_path_factory):
    """A van drives from west to east and falls silent, the zones break, and then the service is killed."""
    if request.config.getoption("--board-mqtt", None):
        pytest.skip("starts its own service, so it cannot test the board")
    folder, port = tmp_path_factory.mktemp("day"), free_port()
    with Rig(folder, request.getfixturevalue("yard_model")) as rig:
        broker = rig.broker()
        observer = rig.observer(broker.url, topics=["radiofix/#", "homeassistant/#", "owntracks/#"])
        zones = write_zones(folder / "zones.geojson", east=ZONE)
        flags = "--zones", zones, "--zone-silence", "1", "--home-assistant", "--owntracks", "--http", port
        service = rig.service("--mqtt", broker.url, *flags)
        observer.send(stay(VAN, "west"))

        [code] = re.findall(r"```python\n(.*?)```", (DOCS / "messages.md").read_text(), re.DOTALL)
        assert len(code.splitlines()) <= 10
        command = [sys.executable, "-uc", code.replace("1883", str(broker.port))]
        subscriber = Process(command, folder / "subscriber.log").start()
        rig.callback(subscriber.kill)
        subscriber.wait_for_log(VAN)  # retained, so it has subscribed

        observer.send([{"readings": READINGS}, {"readings": []}, *stay(VAN, "east", 1)])
        subscriber.wait_for_log(f"enter {ZONE}")
        wait_for(lambda: any(body["zones"] == [ZONE] for body in observer.bodies("presence")), "the silence")
        geojson, metrics = json.loads(fetch(port, "/positions.geojson")), fetch(port, "/metrics")
        zones.write_text("{")
        wait_for(lambda: any("/health/" in each.topic for each in observer.heard[:]), "a health event")
        service.kill()
        observer.status(state="offline")
        return Day(observer.heard[:], subscriber.log, geojson, metrics)


def render(template, body):
    """As Home Assistant does."""
    return ImmutableSandboxedEnvironment().from_string(template).render(value_json=body)


def test_the_schemas_in_the_docs_are_current():
    stored = {path.name: json.loads(path.read_text()) for path in (DOCS / "schemas").iterdir()}
    assert stored == schemas(), "run: python -m radiofix_gateway.schemas docs/schemas"


@pytest.mark.parametrize("name", schemas())
def test_published_messages_fit_their_schema_and_the_reference(day, name):
    schema, reference = schemas()[name], (DOCS / "messages.md").read_text()
    for definition in schema["$defs"].values():
        definition["additionalProperties"] = False
        assert not [key for key in definition["properties"] if f"`{key}`" not in reference]
    bodies = day.bodies("radiofix/(.*/{0}|{0}/.*)".format(name.removesuffix(".json")))
    assert bodies
    for body in bodies:
        jsonschema.validate(body, schema)


def test_the_documented_subscriber_prints_positions_and_events(day):
    assert re.search(rf"^{re.escape(VAN)} 51\.29\d* 4\.28\d*", day.printed, re.MULTILINE)
    assert f"\n{VAN} leave west 51.29" in day.printed


def test_home_assistant_gets_a_tracker_and_the_zones_once(day):
    [tracker] = day.bodies(r"homeassistant/device_tracker/[\w-]+/position/config")
    fix = day.bodies(re.escape(tracker["json_attributes_topic"]))[-1]
    attributes = json.loads(render(tracker["json_attributes_template"], fix))
    assert (attributes["latitude"], attributes["gps_accuracy"]) == (fix["latitude"], fix["radius68"])
    states = [
        render(tracker["availability_template"], body) for body in day.bodies(tracker["availability_topic"])
    ]
    assert (states[0], states[-1]) == ("online", "offline")

    [sensor] = day.bodies(r"homeassistant/sensor/[\w-]+/zones/config")
    assert sensor["device"] == tracker["device"]
    assert sensor["unique_id"] != tracker["unique_id"]
    places = [render(sensor["value_template"], body) for body in day.bodies(re.escape(sensor["state_topic"]))]
    assert places == ["west", ZONE]
    assert render(sensor["value_template"], {"zones": []}) == "outside"


def test_owntracks_gets_locations_and_transitions(day):
    locations, fix = day.bodies("owntracks/radiofix/[^/]+"), day.bodies("radiofix/devices/Van.*/position")[-1]
    assert len(locations) == 8  # none for the frame without a device
    assert locations[-1] == {
        "_type": "location",
        "tid": VAN[-2:],
        "tst": stay(VAN, "east", 1)[-1]["time"],
        "lat": fix["latitude"],
        "lon": fix["longitude"],
        "acc": round(fix["radius68"]),
        "inregions": [ZONE],
    }
    events = [(body["_type"], body["event"], body["desc"]) for body in day.bodies("owntracks/.*/event")]
    assert events == [
        ("transition", *each) for each in (("enter", "west"), ("leave", "west"), ("enter", ZONE))
    ]


def test_current_positions_are_geojson(day):
    fix = day.bodies("radiofix/devices/Van.*/position")[-1]
    [van] = [feature for feature in day.geojson["features"] if feature["properties"]["device"] == VAN]
    assert van["geometry"] == {"type": "Point", "coordinates": [fix["longitude"], fix["latitude"]]}
    assert (van["properties"]["zones"], van["properties"]["silent"]) == ([ZONE], True)


def test_metrics_count_and_name_no_device(day):
    lines = day.metrics.splitlines()
    assert {"radiofix_positions_total 9.0", "radiofix_no_fixes_total 1.0", "radiofix_silent_devices 1.0"} < {
        *lines
    }
    assert r'radiofix_zone_devices{zone="east \"B\""} 1.0' in lines
    assert "Van" not in day.metrics


def test_two_spellings_of_a_name_are_one_device(rig):
    broker = rig.broker()
    observer = rig.observer(broker.url, topics=["radiofix/devices/#", "homeassistant/#", "owntracks/#"])
    zones = write_zones(rig.folder / "zones.geojson")
    rig.service("--mqtt", broker.url, "--zones", zones, "--home-assistant", "--owntracks")
    spellings = ["Tag", "tag", "Tag", "TAG"]
    observer.send([each | {"device": name} for each, name in zip(stay("", "west"), spellings, strict=True)])

    def heard(pattern):
        return [each for each in observer.heard if re.fullmatch(pattern, each.topic)]

    wait_for(lambda: len(heard("owntracks/radiofix/tag")) == 4 and heard(".*/zone"), "one friend's places")
    trackers = [each.body for each in heard("homeassistant/device_tracker/radiofix_tag/position/config")]
    assert [each["json_attributes_topic"] for each in trackers] == [
        each.topic for each in heard("radiofix/.*/current") if each.body
    ]
    assert [each.topic for each in heard(".*/zone")] == ["radiofix/devices/Tag/zone"]


def test_a_site_in_metres_gives_home_assistant_sensors_and_refuses_owntracks(rig):
    model = resited(rig.model, rig.folder / "indoor.tflite", planar=True, origin=None)
    broker = rig.broker()
    refused = rig.service("--mqtt", broker.url, "--owntracks", model=model, wait=False)
    assert refused.wait() == 1
    assert "train it with --origin" in refused.log

    observer = rig.observer(broker.url, topics=["radiofix/devices/#", "homeassistant/#"])
    rig.service("--mqtt", broker.url, "--home-assistant", model=model)
    observer.send(stay("cart", "west")[:1])
    [fix] = observer.answers(1)

    def sensors():
        return [each for each in observer.bodies("config") if "/devices/" in each["state_topic"]]

    wait_for(lambda: len(sensors()) == 2, "two sensors")
    states = [float(render(sensor["value_template"], fix)) for sensor in sensors()]
    assert states == [fix["x"], fix["y"]]
