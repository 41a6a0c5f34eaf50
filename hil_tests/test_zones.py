"""Zone events from the running service, across restarts and faults."""

import json
import signal
import sqlite3
import time
from contextlib import closing

import pytest

from hil_tests.harness.models import model_id, variant
from hil_tests.harness.processes import wait_for
from hil_tests.harness.rig import need_mosquitto
from hil_tests.harness.traffic import lines
from hil_tests.harness.yard import crossings, resited, stay, write_zones
from radiofix_edge.times import format_time

THERE = ["enter west", "leave west", "enter east"]


@pytest.fixture
def zones(rig):
    return write_zones(rig.folder / "zones.geojson")


def start(rig, zones, *flags, **options):
    broker = rig.broker()
    observer = rig.observer(broker.url)
    flags = "--mqtt", broker.url, "--zones", zones, "--state", rig.folder / "state", *flags
    return broker, observer, rig.service(*flags, **options)


def events(observer, count, kind="zone"):
    wait_for(lambda: len(observer.bodies(kind)) >= count, lambda: f"{count} of {observer.bodies(kind)}")
    return observer.bodies(kind)


def test_state_outlives_a_restart_and_a_new_model(rig, zones):
    model = rig.folder / "site.tflite"
    model.write_bytes(rig.model.read_bytes())
    _, observer, service = start(rig, zones, "--model-poll", "0.1", model=model)
    observer.send(stay("van/1", "west"))
    observer.answers(4)
    assert service.stop() == 0
    service.start()
    observer.send(stay("van/1", "west", 1))
    variant(rig.model, rig.folder / "new").replace(model)
    observer.status(model=model_id(model))
    observer.send(stay("van/1", "west", 2) + stay("van/1", "east", 3))
    observer.answers(16)

    assert observer.final_status(service)["zone_events"] == 2
    assert crossings(events(observer, 3)) == THERE
    last = next(heard for heard in reversed(observer.heard) if heard.topic.endswith("/zone"))
    assert last.topic == "radiofix/devices/van%2F1/zone"
    assert last.body["longitude"] > 4.2843


def test_kills_in_a_flood_neither_repeat_nor_lose_an_event(rig, zones):
    need_mosquitto()
    _, observer, service = start(rig, zones)
    devices, visits = [f"van-{number}" for number in range(25)], 16
    expected = ["enter west", *["leave west", "enter east", "leave east", "enter west"] * visits]
    expected = expected[: 2 * visits - 1]
    for visit in range(visits):
        for device in devices:
            for frame in stay(device, ("west", "east")[visit % 2], visit):
                observer.publish("radiofix/frames", frame)
        if visit % 4 == 1:  # as soon as this visit's events begin to flow
            before = len(devices) * (2 * visit - 1)
            while len(observer.bodies("zone")) <= before:
                assert service.running
                time.sleep(0.001)
            service.kill()
            service.start(wait=False)
    events(observer, len(devices) * len(expected))
    observer.final_status(service)

    for device in devices:
        assert crossings(e for e in observer.bodies("zone") if e["device"] == device) == expected


def crash_at(rig, method, call):
    """An environment in which the service dies at that call of the method."""
    return rig.inject(f"""
        import itertools, os
        from radiofix_gateway.delivery.event_sender import EventSender
        real, calls = EventSender.{method}, itertools.count(1)
        def dying(*arguments):
            return os.kill(os.getpid(), 9) if next(calls) == {call} else real(*arguments)
        EventSender.{method} = dying
    """)


def there_with_a_crash(observer, service):
    observer.send(stay("van", "west"))
    events(observer, 1)
    observer.send(stay("van", "east", 1))
    assert service.wait() == -signal.SIGKILL
    del service.env["PYTHONPATH"]
    service.start()
    observer.send(stay("bus", "west"))
    wait_for(lambda: any(event["device"] == "bus" for event in observer.bodies("zone")), "the last event")
    assert observer.final_status(service)["events_waiting"] == 0
    return observer.bodies("zone")[:-1]


@pytest.mark.parametrize("fatal_step", ["_publish", "_replied", "_read_back"])
def test_a_crash_at_any_step_of_sending_neither_repeats_nor_marks_an_event(rig, zones, fatal_step):
    need_mosquitto()
    broker, observer, service = start(rig, zones, env=crash_at(rig, fatal_step, 2))
    exact = rig.observer(broker.url, qos=2)
    sent = there_with_a_crash(observer, service)
    assert crossings(sent) == THERE
    assert len({event["id"] for event in sent}) == 3
    assert not any("redelivered" in event for event in sent)
    assert {heard.qos for heard in exact.heard if heard.topic.endswith("/zone")} == {2}


def test_an_event_that_a_broken_connection_swallowed_is_sent_again_unmarked(rig, zones):
    need_mosquitto()
    broker = rig.broker()
    observer, relay = rig.observer(broker.url), rig.relay(broker)
    rig.service("--mqtt", relay.url, "--zones", zones)
    observer.send(stay("van", "west"))
    events(observer, 1)
    relay.break_at = b'"event":"leave"'
    observer.send(stay("van", "east", 1))
    assert crossings(events(observer, 3)) == THERE
    assert relay.break_at is None
    assert not any("redelivered" in event for event in observer.bodies("zone"))


def guarded(rig, *rules):
    """A broker where the observer may do anything, and the service what the rules say."""
    (rig.folder / "acl").write_text("\n".join([*rules, "user observer", "topic #"]) + "\n")
    broker = rig.broker("allow_anonymous true", f"acl_file {rig.folder / 'acl'}")
    return broker, rig.observer(broker.url, username="observer")


def test_where_reading_back_is_forbidden_every_repeat_is_marked_and_keeps_its_id(rig, zones):
    broker, observer = guarded(rig, "topic read radiofix/frames", "topic write radiofix/#")
    service = rig.service("--mqtt", broker.url, "--zones", zones, env=crash_at(rig, "_replied", 3))
    sent = there_with_a_crash(observer, service)

    first = {}
    for event in sent:
        assert event.get("redelivered") or event["id"] not in first
        assert first.setdefault(event["id"], event) | {"redelivered": True} == event | {"redelivered": True}
    assert crossings(first.values()) == THERE
    assert len(sent) > 3
    assert "not read back" in observer.status(state="offline")["delivery_problem"]


def test_events_that_the_broker_discards_wait_and_hold_up_no_others(rig, zones):
    rules = "topic radiofix/frames", "topic radiofix/services/#", "topic radiofix/devices/+/position"
    broker, observer = guarded(rig, *rules, "topic radiofix/devices/bus/#")
    service = rig.service("--mqtt", broker.url, "--zones", zones)
    observer.send(stay("van", "west") + stay("van", "east", 1) + stay("bus", "west"))

    assert [event["device"] for event in events(observer, 1)] == ["bus"]
    assert "Not authorized" in observer.status(zone_events=4, events_waiting=3)["delivery_problem"]

    (rig.folder / "acl").write_text("topic #\nuser observer\ntopic #\n")
    broker.signal(signal.SIGHUP)
    assert crossings(events(observer, 4)[1:]) == THERE
    assert observer.final_status(service)["delivery_problem"] is None


@pytest.mark.parametrize("setting", ["max_inflight_messages 5", "max_inflight_messages 1", "max_qos 1"])
def test_a_burst_of_events_keeps_within_the_brokers_limits(rig, zones, setting):
    broker = rig.broker("allow_anonymous true", setting)
    observer = rig.observer(broker.url)
    service = rig.service("--mqtt", broker.url, "--zones", zones)
    devices = [f"van-{number}" for number in range(60)]
    observer.send([[frame for device in devices for frame in stay(device, "west") + stay(device, "east", 1)]])

    events(observer, 3 * len(devices))
    assert observer.final_status(service)["delivery_problem"] is None
    assert not any("redelivered" in event for event in observer.bodies("zone"))
    for device in devices:
        assert crossings(event for event in observer.bodies("zone") if event["device"] == device) == THERE


@pytest.mark.parametrize("qos", [1, 2])
def test_events_wait_on_disk_for_an_absent_broker(rig, zones, qos):
    need_mosquitto()
    port, config = rig.plug(), rig.folder / "site.toml"
    config.write_text(f"zone_qos = {qos}\n")
    broker, observer, service = start(rig, zones, "--serial", rig.folder / "tty", "--config", config)
    broker.stop()
    service.wait_for_log("no connection", 4)
    port.write(lines(stay("van", "west") + stay("van", "east", 1)))
    log = rig.folder / "state/zones.sqlite-wal"
    service.wait_for(lambda: b'"event":"enter","zone":"east"' in log.read_bytes(), "the last event on disk")
    service.kill()
    broker.start()
    service.start()
    events(observer, 3)
    assert observer.final_status(service)["events_waiting"] == 0
    assert crossings(observer.bodies("zone")) == THERE


def test_a_silent_device_has_not_left(rig, zones):
    _, observer, _ = start(rig, zones, "--zone-silence", "1")
    observer.send(stay("van", "west"))
    events(observer, 1, "presence")
    observer.send(stay("van", "west", 1))
    silent, heard, *_ = events(observer, 2, "presence")
    assert (silent["event"], silent["zones"], heard["event"]) == ("silent", ["west"], "heard")
    assert crossings(observer.bodies("zone")) == ["enter west"]


def test_no_device_is_silent_while_the_service_cannot_hear(rig, zones):
    need_mosquitto()
    broker, observer, service = start(rig, zones)
    observer.send(stay("van", "west"))
    events(observer, 1)
    assert service.stop() == 0
    broker.stop()
    service.command += ["--zone-silence", "0.1"]
    service.start()
    time.sleep(2.5)  # past its second look for silent devices
    back = format_time(time.time())
    broker.start()
    assert events(observer, 1, "presence")[0]["time"] > back


def test_zones_rest_under_a_model_of_another_site(rig, zones):
    model = resited(rig.model, rig.folder / "site.tflite")
    _, observer, _ = start(rig, zones, "--model-poll", "0.1", model=model)
    observer.send(stay("van", "west"))
    events(observer, 1)
    for visit, (site, has_problem) in enumerate([({"origin": (0.0, 0.0)}, True), ({}, False)], 1):
        resited(rig.model, rig.folder / "new", **site).replace(model)
        assert bool(observer.status(model=model_id(model))["zone_problem"]) == has_problem
        observer.send(stay("van", "east", visit))
        observer.answers(4 + 4 * visit)
    assert crossings(events(observer, 3)) == THERE


def test_a_parked_device_writes_nothing(rig, zones):
    _, observer, _ = start(rig, zones)
    observer.send(stay("van", "west"))
    observer.status(positions=4, zone_events=1, events_waiting=0)
    log = rig.folder / "state/zones.sqlite-wal"
    before = log.read_bytes()
    observer.send(frame for visit in range(1, 50) for frame in stay("van", "west", visit))
    observer.answers(200)
    assert log.read_bytes() == before


def test_edited_zones_are_taken_and_broken_ones_are_not(rig, zones):
    _, observer, service = start(rig, zones)
    zones.write_text("{")
    service.wait_for_log("zones not taken")
    observer.send(stay("van", "west"))
    assert "not valid JSON" in observer.status(positions=4)["zone_problem"]
    write_zones(zones, west="depot")
    service.wait_for_log("new zones")
    observer.send(stay("van", "west", 1))
    assert crossings(events(observer, 2)) == ["enter west", "enter depot"]


def test_without_a_broker_events_are_printed(rig, zones):
    port = rig.plug()
    service = rig.service("--serial", rig.folder / "tty", "--zones", zones)
    port.write(lines(stay("van", "west") + stay("van", "east", 1)))
    service.wait_for_log('"zone":"east"')
    assert crossings(json.loads(line) for line in service.log.splitlines() if '"event"' in line) == THERE


def test_newer_state_and_zones_of_another_site_stop_the_start(rig, zones):
    state = rig.folder / "state"
    state.mkdir()
    with closing(sqlite3.connect(state / "zones.sqlite")) as db:
        db.execute("PRAGMA user_version = 2")
    newer = rig.service("--http", "0", "--zones", zones, "--state", state, wait=False)
    assert newer.wait() == 1
    assert "format 2 is newer" in newer.log

    zones.write_text(zones.read_text().replace("51.", "31."))
    elsewhere = rig.service("--http", "0", "--zones", zones, wait=False)
    assert elsewhere.wait() == 1
    assert "km from the surveyed area" in elsewhere.log.splitlines()[-1]
