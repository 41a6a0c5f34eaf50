"""Brokers of other kinds: MQTT 5 and 3.1.1, WebSockets, and their limits."""

import itertools
import re

import pytest
import trustme

from hil_tests.harness.brokers import free_port, is_listening
from hil_tests.harness.processes import radiofix, wait_for
from hil_tests.harness.traffic import RECORDINGS, counters, frame, lines
from hil_tests.harness.yard import crossings, stay, write_zones

OPEN = "allow_anonymous true"


def test_mosquitto_is_spoken_to_in_mqtt_5_and_asked_for_eight_filters_at_a_time(rig):
    broker = rig.broker(OPEN, "log_type all")
    observer = rig.observer(broker.url)
    topics = [flag for number in range(19) for flag in ("--topic", f"site/{number}")]
    service = rig.service("--mqtt", broker.url, "--name", "north", *topics)
    observer.status(state="online")
    observer.send([frame(1)], "site/18")
    observer.answers(1)
    observer.final_status(service)
    rig.service("--mqtt", broker.url, "--name", "north", "--topic", "other")
    wait_for(lambda: broker.log.count("UNSUBSCRIBE from north") == 3, "the old topics to be dropped")

    assert "as north (p5, c0" in broker.log
    is_filter = [
        bool(re.search(r"\tsite/", line)) for line in broker.log.splitlines() if " north " not in line
    ]
    assert [len([*run]) for is_run, run in itertools.groupby(is_filter) if is_run] == [8, 8, 3] * 2


def test_a_broker_without_mqtt_5_gets_positions_and_events_in_3_1_1(rig):
    broker = rig.embedded_broker()
    observer = rig.observer(broker.url)
    service = rig.service("--mqtt", broker.url, "--zones", write_zones(rig.folder / "zones.geojson"))
    observer.status(state="online")

    observer.send(stay("van", "west") + stay("van", "east", 1))

    observer.status(positions=8, zone_events=3, events_waiting=0, delivery_problem=None)
    assert crossings(observer.bodies("zone")) == ["enter west", "leave west", "enter east"]
    assert service.log.count("mqtt=3.1.1") == 4
    assert "no connection" not in service.log


@pytest.mark.parametrize("scheme", ["ws", "wss"])
def test_websockets_carry_a_replay_and_a_backlog(rig, scheme):
    port, settings, flags = free_port(), [], []
    if scheme == "wss":
        authority = trustme.CA()
        authority.cert_pem.write_to_path(rig.folder / "ca.pem")
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
            rig.folder / "both.pem"
        )
        settings = [f"{key} {rig.folder / 'both.pem'}" for key in ("certfile", "keyfile")]
        flags = ["--ca-file", rig.folder / "ca.pem"]
    broker = rig.broker(
        OPEN, f"listener {port} 127.0.0.1", "protocol websockets", "socket_domain ipv4", *settings
    )
    broker.wait_for(lambda: is_listening(port), "the WebSocket listener")
    observer, url = rig.observer(broker.url), f"{scheme}://127.0.0.1:{port}/mqtt?token=hush"
    service = rig.service("--mqtt", url, *flags)
    observer.status(state="online")

    observer.send([b" " * 200_000, *(frame(number) for number in range(600))])
    assert counters(observer.answers(600)) == [*range(600)]
    radiofix("replay", RECORDINGS / "yard.jsonl", "--mqtt", url, *flags, "--speed", 0)
    observer.answers(650)  # ten more of its frames are serial

    observer.final_status(service)
    assert "hush" not in service.log + repr(observer.heard)


def test_an_answer_over_the_brokers_packet_size_costs_only_itself(rig):
    broker, port = rig.broker(OPEN, "max_packet_size 1500"), rig.plug()
    observer = rig.observer(broker.url)
    service = rig.service("--mqtt", broker.url, "--serial", port.path)
    observer.status(state="online")

    port.write(lines([frame(1, "🚚" * 250), frame(2)]))

    assert counters(observer.answers(1)) == [2]
    assert "Packet too large" in observer.status(answers_dropped=1)["delivery_problem"]
    assert "no connection" not in service.log


def test_messages_over_our_packet_size_do_not_stall_the_session(rig):
    broker = rig.broker(OPEN)
    observer = rig.observer(broker.url)
    service = rig.service("--mqtt", broker.url)
    observer.status(state="online")

    observer.send([*[b" " * 5_000_000] * 25, frame(1)])

    assert counters(observer.answers(1)) == [1]
    assert "no connection" not in service.log


def test_forbidden_answers_are_named_and_hold_up_no_others(rig):
    (rig.folder / "acl").write_text("topic radiofix/frames\ntopic radiofix/services/#\ntopic +/+/bus/#\n")
    broker = rig.broker(OPEN, f"acl_file {rig.folder / 'acl'}")
    observer = rig.observer(broker.url)
    service = rig.service("--mqtt", broker.url)
    observer.status(state="online")

    observer.send(frame(number, device) for number in range(200) for device in (f"van-{number}", "bus"))

    assert counters(observer.answers(200)) == [*range(200)]
    assert "Not authorized" in observer.final_status(service)["delivery_problem"]
    assert "answer refused by the broker" in service.log


def test_a_forbidden_status_costs_no_uplink(rig):
    (rig.folder / "acl").write_text("topic radiofix/frames\ntopic radiofix/devices/#\n")
    broker = rig.broker(OPEN, f"acl_file {rig.folder / 'acl'}")
    observer = rig.observer(broker.url)
    service = rig.service("--mqtt", broker.url)

    for number in range(3):
        observer.send([frame(number)])
        observer.answers(number + 1)

    assert service.log.count("no connection") <= 1
