"""Names that mean something to a broker, a terminal, a spreadsheet or a parser stay text in every outlet."""

import csv
import io
import json
import re
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest

from hil_tests.harness.brokers import free_port
from hil_tests.harness.faults import FAULT_AT_COUNTER_13
from hil_tests.harness.pages import fetch
from hil_tests.harness.processes import radiofix, wait_for
from hil_tests.harness.rig import Rig, need_mosquitto
from hil_tests.harness.traffic import lines
from hil_tests.harness.yard import stay, write_zones

NAMES = [
    *("a/b", "a+b", "a#b", "a%2Fb", "+", "#", "/", "$SYS", "../up"),
    *(
        "<img src=x onerror=alert(1)>",
        "]]>&amp;",
        "{{ 7 * 7 }}",
        "%s %(x)d",
        "back\\slash",
        "'; DROP TABLE x--",
    ),
    *("=1+1", "+1+1", "-1+1", "@SUM(A1)", 'a",=1+1,"', "a;=1+1", "'=1"),
    *(
        "two\nlines",
        "car\rreturn",
        "a\ttab",
        "nul\0",
        "\x1b[2J",
        "c1\x9b2J",
        "a\u2028b",
        "\uffff",
        "Kärcher 🚚",
    ),
]
ZONE = '=1 "west"\n<b>/#\\'
FRAMES = [stay(name, "west")[0] | {"truth": {"latitude": 51.29, "longitude": 4.28}} for name in NAMES]


class Outlets(NamedTuple):
    heard: list
    log: str
    geojson: dict
    metrics: str

    def under(self, pattern):
        """The body under each name that the topics give in the pattern's group."""
        matches = [(re.fullmatch(pattern, heard.topic), heard.body) for heard in self.heard]
        return {unquote(match[1]): body for match, body in matches if match}


@pytest.fixture(scope="module")
def outlets(request, tmp_path_factory):
    if request.config.getoption("--board-mqtt", None):
        pytest.skip("starts its own service, so it cannot test the board")
    need_mosquitto()  # which drops a client that publishes to a forbidden topic
    folder, port = tmp_path_factory.mktemp("names"), free_port()
    with Rig(folder, request.getfixturevalue("yard_model")) as rig:
        broker = rig.broker()
        topics = ["radiofix/devices/#", "radiofix/services/#", "homeassistant/#", "owntracks/#"]
        observer = rig.observer(broker.url, topics=topics)
        flags = "--zones", write_zones(folder / "zones.geojson", west=ZONE), "--home-assistant", "--owntracks"
        # A fault gives the one log line that names a device.
        service = rig.service(
            "--mqtt", broker.url, "--http", port, *flags, env=rig.inject(FAULT_AT_COUNTER_13)
        )
        observer.status(state="online")

        observer.send([*FRAMES, FRAMES[0] | {"device": "%s\nforged \x1b[2J", "counter": 13}])
        observer.send([{"%s\nforged \x1b[2J": 1}], "lora/%s\u2028forged/up")

        observer.status(positions=len(NAMES), failed=1, rejected=1)
        wait_for(lambda: len(observer.bodies("zone")) == len(NAMES), "an event for each name")
        geojson, metrics = json.loads(fetch(port, "/positions.geojson")), fetch(port, "/metrics")
        observer.final_status(service)
        return Outlets(observer.heard[:], service.log, geojson, metrics)


@pytest.fixture
def frames_file(tmp_path):
    (tmp_path / "frames.jsonl").write_bytes(lines(FRAMES))
    return tmp_path / "frames.jsonl"


def output(rig, *arguments):
    """Untouched by newline translation."""
    command = rig.command(*arguments)
    assert command.wait() == 0, command.log
    return command.log_file.read_bytes().decode()


def located(rig, frames_file, form, start, end):
    zones = write_zones(rig.folder / "zones.geojson", west=ZONE)
    text = output(rig, "locate", rig.model, frames_file, "--zones", zones, "--format", form)
    return text[text.index(start) : text.rindex(end) + len(end)]


def formulas(text):
    """The cells that a spreadsheet would run, whichever mark it takes to part columns."""
    rows = (row for mark in ",;\t" for row in csv.reader(io.StringIO(text, newline=""), delimiter=mark))
    return [cell for row in rows for cell in row if re.match(r"\s*([=@]|[-+]\d+\+)", cell)]


@pytest.mark.parametrize("kind", ["position", "zone", "inside"])
def test_a_name_is_one_level_of_a_topic(outlets, kind):
    bodies = outlets.under(f"radiofix/devices/([^/]+)/{kind}")
    assert {name: body["device"] for name, body in bodies.items()} == {name: name for name in NAMES}
    assert "no connection" not in outlets.log


def test_owntracks_has_a_topic_for_each_name(outlets):
    folded = [name.casefold() for name in NAMES]
    assert [*outlets.under("owntracks/radiofix/([^/]+)")] == folded
    events = outlets.under("owntracks/radiofix/([^/]+)/event")
    assert {name: body["desc"] for name, body in events.items()} == dict.fromkeys(folded, ZONE)


def test_home_assistant_has_a_device_for_each_name_and_none_in_a_template(outlets):
    trackers = outlets.under("homeassistant/device_tracker/([a-z0-9_-]+)/position/config").values()
    assert [tracker["device"]["name"] for tracker in trackers] == NAMES
    assert len({tracker["unique_id"] for tracker in trackers}) == len(NAMES)
    assert len({tracker["json_attributes_template"] for tracker in trackers}) == 1


def test_a_name_neither_starts_a_log_line_nor_drives_a_terminal(outlets):
    forged = [line for line in outlets.log.splitlines() if "forged" in line]
    assert len(forged) == 2
    assert all(re.match(r"\d{4}-\d\d-\d\d ", line) and line.isprintable() for line in forged)


def test_http_gives_names_back_and_keeps_metrics_whole(outlets):
    assert sorted(each["properties"]["device"] for each in outlets.geojson["features"]) == sorted(NAMES)
    sample = r'# (TYPE|HELP) \w+ [\w \']+|\w+(\{(\w+="([^"\\]|\\["\\n])*",?)+\})? \d+\.\d+'
    assert [line for line in outlets.metrics.splitlines() if not re.fullmatch(sample, line)] == []
    assert rf'radiofix_zone_devices{{zone="=1 \"west\"\n<b>/#\\"}} {len(NAMES)}' in outlets.metrics


def test_csv_holds_no_formula(rig, frames_file):
    text = located(rig, frames_file, "csv", "device,", "\n")
    rows = [row for row in csv.DictReader(io.StringIO(text, newline="")) if row["model"]]
    assert [row["device"].replace("'", "") for row in rows] == [name.replace("'", "") for name in NAMES]
    assert formulas(text) == []


def test_gpx_stays_well_formed(rig, frames_file):
    document = ElementTree.fromstring(located(rig, frames_file, "gpx", "<?xml", "</gpx>"))
    allowed = [re.sub("[\0\r\x1b\uffff]", "\ufffd", name) for name in NAMES]
    assert sorted(name.text for name in document.findall("{*}trk/{*}name")) == sorted(allowed)
    assert all(ZONE in note.text for note in document.findall(".//{*}desc"))


def test_geojson_gives_names_back(rig, frames_file):
    features = json.loads(located(rig, frames_file, "geojson", '{"type"', "]}"))["features"]
    assert [feature["properties"]["device"] for feature in features] == NAMES


def test_the_database_gives_names_back_through_a_table_with_no_formula(rig, db):
    need_mosquitto()
    broker, table = rig.broker(), rig.folder / "survey.csv"
    observer = rig.observer(broker.url)
    rig.collector(db, "--mqtt", broker.url)
    observer.status(state="online")

    observer.send(FRAMES)

    observer.status(stored=len(NAMES))
    radiofix("survey", "export", "--db", db, "-o", table)
    assert formulas(table.read_bytes().decode()) == []
    decoded = radiofix("decode", table).stdout.split("\n")[:-1]
    assert sorted(json.loads(line)["device"] for line in decoded) == sorted(NAMES)
    assert all(line.isprintable() for line in output(rig, "survey", "stats", "--db", db).split("\n"))
