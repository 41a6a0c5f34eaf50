"""Recordings in, positions out, judged against the truth."""

import json

import pytest

from hil_tests.harness.own_replay import Replay
from hil_tests.harness.processes import radiofix, wait_for
from hil_tests.harness.traffic import RECORDINGS, counters, errors, frame, lines, read_lines


@pytest.fixture(scope="module")
def replay(pytestconfig):
    return Replay(pytestconfig.getoption)


@pytest.mark.any_site
def test_a_recording_gives_each_frame_one_position_near_its_truth(replay, site, request):
    answers = replay.play(site)

    figures, faults = replay.judge(answers)
    request.node.user_properties.append(("figures", figures))
    if faults:
        pytest.fail("; ".join(faults), pytrace=False)
    assert {answer["model"] for answer in answers} == {site.observer.status(state="online")["model"]}


def test_three_conduits_on_three_brokers_give_one_position_an_uplink(rig):
    brokers = [rig.broker() for _ in range(3)]
    flags = [flag for broker in brokers for flag in ("--mqtt", broker.url)]
    observer = rig.observer(brokers[0].url)
    service = rig.service(*flags, "--merge-window", 2)
    observer.status(brokers={broker.address: True for broker in brokers})
    truths = read_lines(RECORDINGS / "three-conduits.truth.jsonl")

    radiofix("replay", RECORDINGS / "three-conduits.jsonl", "--speed", 0, *flags)

    observer.answers(len(truths))
    status = observer.final_status(service)
    assert errors(observer.answers(), truths).mean() < 100
    heard_by = {(answer["device"], answer["counter"]): answer["receivers"] for answer in observer.answers()}
    assert heard_by == {(truth["device"], truth["counter"]): len(truth["readings"]) for truth in truths}
    assert status["merged_copies"] == sum(heard_by.values()) - len(truths)


def test_what_was_recorded_replays_byte_for_byte(rig):
    broker, port, first = rig.broker(), rig.plug(), rig.folder / "first.jsonl"
    recorder = rig.command("record", "-o", first, "--mqtt", broker.url, "--serial", port.path)
    recorder.wait_for_log("connected: ")
    noise = bytes(range(256)) + b"\n"
    rig.observer(broker.url).send([frame(1), b"\xff\x00 not text"])
    port.write(noise + lines([frame(2)]))
    wait_for(lambda: first.read_bytes().count(b"\n") >= 4, "three events")
    assert recorder.stop() == 0
    assert first.stat().st_mode & 0o077 == 0

    second, pty = rig.folder / "second.jsonl", rig.folder / "replayed"
    recorder = rig.command("record", "-o", second, "--mqtt", broker.url, "--serial", pty)
    recorder.wait_for_log("connected: ")
    radiofix("replay", first, "--mqtt", broker.url, "--pty", pty)
    assert recorder.stop() == 0

    def contents(path):
        return sorted(event.get("payload") or event["data"] for event in read_lines(path)[1:])

    assert contents(second) == contents(first)
    decoded = radiofix("decode", second).stdout.splitlines()
    assert sorted(counters(map(json.loads, decoded))) == [1, 2]
    assert "already exists" in radiofix("record", "-o", first, "--mqtt", broker.url, check=False).stderr


def test_antwerp_through_mqtt_gives_the_answers_of_locate(shared, rig, pytestconfig):
    folder, model = shared / "datasets" / "antwerp-lorawan", pytestconfig.getoption("--antwerp-model")
    if not model:
        model = rig.folder / "antwerp.tflite"
        radiofix("train", folder / "train.csv.gz", "-o", model, "--quick")
    decoded = map(json.loads, radiofix("decode", folder / "test.csv.gz").stdout.splitlines())
    truths = [each | {"device": "unknown", "counter": number} for number, each in enumerate(decoded)]
    broker = rig.broker()
    observer = rig.observer(broker.url)
    rig.service("--mqtt", broker.url, model=model)

    observer.send({"counter": truth["counter"], "readings": truth["readings"]} for truth in truths)

    metres = errors(observer.answers(len(truths)), truths)
    assert len(metres) >= 0.99 * len(truths)
    print(f"mean error through MQTT: {metres.mean():.1f} m")
    assert metres.mean() <= 270
    offline = map(
        json.loads, radiofix("locate", model, folder / "test.csv.gz", "--no-tracking").stdout.splitlines()
    )
    expected = [answer.get("latitude") for answer in offline]
    assert [answer.get("latitude") for answer in observer.answers()] == pytest.approx(expected, abs=1e-5)
