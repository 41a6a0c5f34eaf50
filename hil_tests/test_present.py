"""Every outlet shows the newest truth, across late frames and restarts; history; forgetting."""

import json
import time
from urllib.request import urlopen

import pytest

from hil_tests.harness.brokers import free_port
from hil_tests.harness.models import model_id
from hil_tests.harness.processes import radiofix, wait_for
from hil_tests.harness.yard import SIDES, crossings, resited, stay, write_zones


class Site:
    def __init__(self, rig, *flags, broker=None, model=None, env=None):
        self.rig, self.port, self.state = rig, free_port(), rig.folder / "state"
        self.broker, self.zones = broker or rig.broker(), write_zones(rig.folder / "zones.geojson")
        self.observer = rig.observer(self.broker.url, topics=["#"])
        flags = "--mqtt", self.broker.url, "--http", self.port, "--state", self.state, *flags
        self.service = rig.service(*flags, model=model, env=env)

    def get(self, path):
        with urlopen(f"http://127.0.0.1:{self.port}{path}") as response:
            return json.load(response)

    def shown(self, path="/positions.geojson"):
        return [each["properties"] for each in self.get(path)["features"]]

    def retained(self):
        newcomer = self.rig.observer(self.broker.url, topics=["#"])
        newcomer.send([{}], "end")
        wait_for(lambda: any(each.topic == "end" for each in newcomer.heard), "the retained messages")
        return {
            each.topic: each.body for each in newcomer.heard if each.retained and "services" not in each.topic
        }


def frame(side, counter, age, device="van", **more):
    return {
        "device": device,
        "counter": counter,
        "time": round(time.time()) - age,
        "readings": SIDES[side],
        **more,
    }


def test_a_late_frame_is_answered_and_kept_and_moves_nothing_back(rig):
    site = Site(rig, "--zones", rig.folder / "zones.geojson", "--home-assistant", "--owntracks")
    site.observer.send(frame("west", 100 + n, 21_600 - 60 * n, name="trailer 17") for n in range(3))
    site.observer.answers(3)
    site.get("/status")
    before = site.retained()
    site.observer.send(frame("east", n + 50, 40_000 - 60 * n) for n in range(15))
    assert [each.get("late", False) for each in site.observer.answers(18)] == [False] * 3 + [True] * 15

    assert site.retained() == before
    assert before["owntracks/radiofix/van/info"]["name"] == "trailer 17"
    assert (
        before["homeassistant/device_tracker/radiofix_van/position/config"]["device"]["name"] == "trailer 17"
    )
    assert [each["counter"] for each in site.observer.bodies("current")] == [100, 101, 102]
    assert [each["counter"] for each in site.shown("/history.geojson?device=VAN")] == [
        *range(50, 65),
        100,
        101,
        102,
    ]
    since = time.time() - 30_000
    assert len(site.shown(f"/history.geojson?device=trailer%2017&since={since}")) == 3

    for _ in range(2):  # before and after a restart
        (shown,) = site.shown()
        assert (shown["counter"], shown["name"], shown["zones"]) == (102, "trailer 17", ["west"])
        assert shown["age"] == pytest.approx(21_480, abs=120)
        assert crossings(site.get("/map/live")["events"]) == ["enter west"]
        assert site.service.stop() == 0
        site.service.start()
    site.observer.send([frame("east", 70, 35_000)])
    assert site.observer.answers(19)[-1]["late"]
    rows = radiofix(
        "history", "--state", site.state, "--device", "van", "--format", "csv"
    ).stdout.splitlines()
    assert len(rows) >= 1 + 18
    assert {path.stat().st_mode & 0o077 for path in site.state.iterdir()} == {0}


def test_history_can_be_turned_off(rig):
    site = Site(rig)
    site.observer.send(stay("van", "west"))
    site.observer.answers(4)
    assert site.service.stop() == 0
    site.service.command += ["--history", "0"]
    (site.state / "history.csv").write_text("the user's own")
    site.service.start()
    assert site.shown() == []
    assert [path.name for path in site.state.glob("history*")] == ["history.csv"]


@pytest.mark.parametrize("is_running", [True, False])
def test_one_command_forgets_a_device_everywhere(rig, is_running):
    site = Site(rig, "--zones", rig.folder / "zones.geojson", "--home-assistant", "--owntracks")
    site.observer.send(stay("Secret-Van", "west") + stay("bus", "east"))
    site.observer.status(positions=8, events_waiting=0)
    if not is_running:
        assert site.service.stop() == 0
    radiofix("forget", "secret-van", "--state", site.state)
    if not is_running:
        site.service.start()
        site.service.wait_for_log("was forgotten")

    wait_for(lambda: "secret" not in str(site.retained()).lower(), "its topics to be cleared")
    assert "radiofix/devices/bus/position" in site.retained()
    assert {each["device"] for each in site.shown() + site.shown("/history.geojson")} == {"bus"}
    assert "secret" not in str(site.get("/map/live")).lower()
    assert site.service.stop() == 0
    assert not [path.name for path in site.state.iterdir() if b"secret-van" in path.read_bytes().lower()]


def test_discovery_is_renewed_when_home_assistant_or_the_broker_restarts(rig):
    site = Site(rig, "--home-assistant")
    site.observer.send(stay("van", "west"))
    site.observer.answers(4)
    site.observer.publish("homeassistant/status", b"online")
    wait_for(lambda: len(site.observer.bodies("position/config")) == 2, "the second discovery")
    site.broker.kill()
    site.broker.start()
    wait_for(lambda: "radiofix/devices/van/current" in site.retained(), "the position again")
    assert "homeassistant/device_tracker/radiofix_van/position/config" in site.retained()
    site.service.wait_for_log("has lost the session")


def test_silence_and_unplaced_need_no_zones(rig):
    site = Site(rig, "--zone-silence", "1")
    unknown = [{"receiver": "nobody", "rssi": -90}]
    site.observer.send(frame("west", n, 0) | {"readings": unknown} for n in (1, 2, 5))
    wait_for(lambda: len(site.observer.bodies("presence")) == 2, "two events")
    assert [each["event"] for each in site.observer.bodies("presence")] == ["unplaced", "silent"]
    assert site.get("/status")["missed_frames"] == 2


def test_a_broken_zones_file_outlasts_a_model_swap_and_stops_no_start(rig):
    model = resited(rig.model, rig.folder / "site.tflite")
    site = Site(rig, "--zones", rig.folder / "zones.geojson", "--model-poll", "0.1", model=model)
    site.zones.write_text("{")
    site.service.wait_for_log("zones not taken")
    resited(rig.model, rig.folder / "new", bearing=1e-6).replace(model)
    assert "not valid JSON" in site.observer.status(model=model_id(model))["zone_problem"]
    assert site.service.stop() == 0
    site.service.start()
    site.observer.send(stay("van", "west"))
    assert crossings(wait_for(lambda: site.observer.bodies("zone"), "an event")) == ["enter west"]
    assert "not valid JSON" in site.get("/status")["zone_problem"]


def test_zones_in_degrees_are_not_read_as_a_new_models_metres(rig):
    model = resited(rig.model, rig.folder / "site.tflite")
    ring = [[0, 0], [9, 0], [9, 60], [0, 60], [0, 0]]  # either way it covers a part of the site
    feature = {
        "type": "Feature",
        "properties": {"name": "wide"},
        "geometry": {"type": "Polygon", "coordinates": [ring]},
    }
    (zones := rig.folder / "wide.geojson").write_text(json.dumps(feature))
    site = Site(rig, "--zones", zones, "--model-poll", "0.1", model=model)
    resited(rig.model, rig.folder / "new", planar=True, origin=None).replace(model)
    assert "in degrees" in site.observer.status(model=model_id(model))["zone_problem"]
    assert site.service.stop() == 0
    site.service.start()
    assert "in degrees" in site.get("/status")["zone_problem"]


def test_a_broker_that_discards_publishing_is_named(rig):
    (rig.folder / "acl").write_text("topic read #\n")
    site = Site(rig, broker=rig.broker("allow_anonymous true", f"acl_file {rig.folder / 'acl'}"))
    assert "access list" in wait_for(lambda: site.get("/status")["delivery_problem"], "the problem")
    doctor = rig.command("doctor", "--mqtt", site.broker.url, "--seconds", "0")
    assert doctor.wait() == 1
    assert "FAIL  publish" in doctor.log


@pytest.mark.parametrize(
    ("setting", "said"),
    [
        ("retain_available false", "retains nothing"),
        ("max_qos 0", "allows only QoS 0"),
        ("max_queued_messages 1000", "kept 1,000 of 3,000"),
    ],
)
def test_a_limited_broker_is_served_and_doctor_names_its_limit(rig, setting, said):
    broker = rig.broker("allow_anonymous true", setting)
    observer = rig.observer(broker.url)
    rig.service("--mqtt", broker.url)
    for each in stay("van", "west"):
        observer.publish("radiofix/frames", each, qos=0)
    observer.answers(4)
    doctor = rig.command("doctor", "--mqtt", broker.url, "--seconds", "0")
    assert doctor.wait() == 0
    assert said in doctor.log


def test_invented_names_leave_bounded_topics_and_evict_no_real_device(rig):
    env = rig.inject("from radiofix_edge import timeline; timeline.MAX_DEVICES = 20")
    site = Site(rig, env=env)
    site.observer.send([*stay("van", "west"), *(stay(f"invented-{n}", "east")[0] for n in range(200))])
    site.observer.answers(204)
    wait_for(lambda: len(site.retained()) == 20, "the older topics to be cleared")
    assert "radiofix/devices/van/position" in site.retained()
    assert len(site.shown()) == 20


def test_a_service_whose_every_subscription_is_refused_is_not_online(rig):
    source = """
        from radiofix_gateway.sources.mqtt.connection import Connection
        async def refused(self, topics, qos=1):  # Mosquitto's access list never refuses one
            return topics
        Connection.subscribe = refused
    """
    site = Site(rig, env=rig.inject(source))
    status = site.observer.status(state="offline", publishing=True)
    assert "refuses every subscription" in status["delivery_problem"]
    assert not any(status["brokers"].values())


def test_invented_names_come_back_with_no_restart_and_evict_no_real_device_after_it(rig):
    env = rig.inject("from radiofix_edge import timeline; timeline.MAX_DEVICES = 20")
    site = Site(rig, "--home-assistant", env=env)
    site.observer.send(frame("west", n, 9000 - 60 * n) for n in range(4))
    site.observer.send(frame("east", 1, 0, f"invented-{n}") for n in range(100))
    site.observer.answers(104)
    assert site.service.stop() == 0
    site.service.start()
    assert len(site.shown()) == 20
    site.observer.send(frame("east", 1, 0, f"more-{n}") for n in range(30))
    site.observer.answers(134)
    wait_for(lambda: str([*site.retained()]).count("/position") == 2 * 20, "the older topics to be cleared")
    assert "radiofix/devices/van/position" in site.retained()


def test_frames_of_one_second_without_counters_are_all_in_the_history_once(rig):
    site, first = Site(rig), frame("west", None, 5)
    frames = [first | {"readings": [each | {"rssi": -90 - n} for each in SIDES["west"]]} for n in range(3)]
    site.observer.send([*frames, frames[-1]])
    site.observer.answers(4)
    assert len(site.shown("/history.geojson")) == 3


def test_a_device_is_forgotten_by_its_name_in_every_spelling_and_file(rig):
    site = Site(rig)
    site.observer.send(
        frame("west", n, 9 - n, each, name="trailer 17") for n, each in enumerate(["Van", "vAN"])
    )
    site.observer.send(frame("west", 1, 0, each, name="twin") for each in "ab")
    site.observer.answers(4)
    site.get("/history.geojson")
    for name in ("history.damaged", "alerts.sqlite"):
        (site.state / name).write_text("van")
    twins = rig.command("forget", "twin", "--state", site.state)
    assert (twins.wait(), "a, b" in twins.log) == (1, True)
    assert "No history has" in radiofix("forget", "trailer 71", "--state", site.state).stderr
    radiofix("forget", "Trailer 17", "--state", site.state)
    wait_for(lambda: "van" not in str(site.retained()).lower(), "its topics to be cleared")
    assert {each["device"] for each in site.shown("/history.geojson")} == {"a", "b"}
    assert not {"history.damaged", "alerts.sqlite"} & {path.name for path in site.state.iterdir()}


def test_answers_that_wait_for_the_broker_are_forgotten_without_a_trace(rig):
    port, state = free_port(), rig.folder / "state"
    away, near = rig.broker(), rig.broker()
    observer = rig.observer(near.url)
    rig.service("--mqtt", away.url, "--mqtt", near.url, "--http", port, "--state", state)
    away.kill()
    observer.send(frame("west", n, 9 - n, name="secret trailer") for n in range(4))
    wait_for(lambda: b"secret" in (state / "spool.sqlite-wal").read_bytes(), "the answers to be spooled")
    radiofix("forget", "van", "--state", state)
    assert not [path.name for path in state.iterdir() if b"secret" in path.read_bytes()]
