"""The limits of docs/limits.md, at their figure and one past it, under caps on memory and time."""

import json
import signal

import pytest

from hil_tests.harness.brokers import free_port
from hil_tests.harness.caps import capped
from hil_tests.harness.phone import ask
from hil_tests.harness.processes import wait_for
from hil_tests.harness.rig import need_mosquitto
from hil_tests.harness.traffic import READINGS, conduit_copies, counters, frame, lines
from hil_tests.harness.yard import crossings, stay, write_zones

MIB = 1 << 20


def padded(body, size):
    text = json.dumps(body).encode()
    return text[:-1] + b" " * (size - len(text)) + text[-1:]


def nested(levels):
    return [nested(levels - 1)] if levels else 0


def crowded(counter, readings):
    strangers = [{"receiver": f"ap{number}", "rssi": -90} for number in range(readings - len(READINGS))]
    return frame(counter, readings=[*READINGS, *strangers])


def messages_around_the_limits():
    """Even counters are at a limit, and odd ones just past it."""
    for past in (0, 1):
        yield padded(frame(past), MIB + past)
        for body in (
            frame(2 + past, note=nested(99 + past)),
            crowded(4 + past, 4096 + past),
            frame(6 + past, "\N{DELIVERY TRUCK}" * (256 + past)),
            frame(8 + past, readings=[*READINGS, {"receiver": "r" * (256 + past), "rssi": -90}]),
        ):
            yield json.dumps(body).encode()


TAKEN = [0, 2, 4, 6, 8]
CAUSES = ["over 1048576", "over 100 levels", "4097 readings", "over 256 characters"]


def online(rig, *flags):
    need_mosquitto()
    broker = rig.broker()
    observer = rig.observer(broker.url)
    service = capped(rig.service("--mqtt", broker.url, *flags))
    observer.status(state="online")
    return observer, service


def finished(rig, *arguments):
    command = capped(rig.command(*arguments))
    status = command.wait()
    assert "Traceback" not in command.log
    return status, command.log


def printed(log):
    return [json.loads(line) for line in log.splitlines() if line.startswith("{")]


@pytest.mark.parametrize("way", ["mqtt", "serial"])
def test_a_message_at_a_limit_is_answered_and_one_past_it_is_counted(rig, way):
    port = rig.plug()
    observer, service = online(rig, "--serial", port.path)
    before = service.peak_memory
    far_past = [b'{"note":' + b"[" * (MIB - 8), padded(frame(11), 2 * MIB), padded(frame(13), 30 * MIB)]
    messages = [*messages_around_the_limits(), *far_past, json.dumps(frame(100)).encode()]

    if way == "mqtt":
        observer.send(messages)
    else:
        port.write(b"\r\n".join([*messages, b""]))

    answers = observer.answers(6)
    assert counters(answers) == [*TAKEN, 100]
    assert all("latitude" in answer for answer in answers)
    assert service.peak_memory - before < 25e6
    status = observer.final_status(service)
    rejected = 7 if way == "mqtt" else 8  # the broker keeps the largest from the service
    assert (status["frames"], status["rejected"], status["failed"]) == (6, rejected, 0)
    assert [cause for cause in [*CAUSES, "fault in radiofix"] if cause in service.log] == CAUSES


def test_a_request_at_a_limit_is_answered_and_one_past_it_is_refused(rig):
    port = free_port()
    capped(rig.service("--http", port))

    def scan(size, **fields):
        names = [reading["receiver"] for reading in crowded(0, size)["readings"]]
        levels = [round(reading["rssi"]) for reading in crowded(0, size)["readings"]]
        points = [{"macAddress": n, "signalStrength": s} for n, s in zip(names, levels, strict=True)]
        return {"wifiAccessPoints": points, **fields}

    def statuses(past):
        bodies = padded(scan(3), MIB + past), scan(3, note=nested(99 + past)), scan(4096 + past)
        named = ask(port, scan(3), f"/v1/geolocate?device={'d' * (256 + past)}")
        return [*(ask(port, body)[0] for body in bodies), named[0]]

    assert statuses(past=1) == [413, 400, 400, 400]
    assert statuses(past=0) == [200] * 4
    _, status = ask(port, None, "/status")
    assert (status["positions"], status["rejected"]) == (4, 4)


def test_a_file_has_the_same_limits_on_its_messages(rig):
    path = rig.folder / "frames.jsonl"
    path.write_bytes(lines([frame(100)]) + b"\n".join(messages_around_the_limits()))

    status, log = finished(rig, "locate", rig.model, path)

    assert (status, counters(printed(log))) == (1, [100, *TAKEN])
    assert "line 7: a message of 1048577 bytes" in log
    assert "5 unreadable" in log


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (lambda past: "title\n" * (49 + past) + "north,x,y\n-90,1,2\n", "no header row"),
        (lambda past: f"{'n' * (256 + past)},x,y\n-90,1,2\n", "256"),
        (lambda past: "north,x,y,note\n" + "-90,1,2,".ljust(4 * MIB - 2 + past, "a") + "\n", "4,194,304"),
    ],
    ids=["titles", "header", "line"],
)
def test_a_table_at_a_limit_is_read_and_one_past_it_is_refused(rig, table, cause):
    path = rig.folder / "survey.csv"
    path.write_text(table(0))
    status, log = finished(rig, "decode", path)
    assert (status, len(printed(log))) == (0, 1)

    path.write_text(table(1))
    status, log = finished(rig, "decode", path)
    assert (status, printed(log)) == (1, [])
    assert cause in log.splitlines()[-1]


def test_the_device_after_the_last_makes_the_longest_silent_one_start_afresh(rig):
    observer, service = online(rig, "--zones", write_zones(rig.folder / "zones.geojson"))
    # Frames that heard nothing take a device's place at the least cost.
    others = [{"device": f"other-{number}", "readings": []} for number in range(20_000 - 1)]
    [forgotten, kept] = (stay(name, "west", frames=2) for name in ("forgotten", "kept"))

    observer.send([forgotten[0], kept[0], *(others[at : at + 500] for at in range(0, len(others), 500))])
    observer.send([kept[1], forgotten[1]])

    answers = observer.answers(20_003)
    status = observer.final_status(service)
    assert (len(answers), status["frames"], status["answers_dropped"]) == (20_003, 20_003, 0)
    wait_for(lambda: len(observer.bodies("zone")) >= status["zone_events"], "the events")
    assert crossings(observer.bodies("zone")) == ["enter west"] * 3
    assert [event["device"] for event in observer.bodies("zone")] == ["forgotten", "kept", "forgotten"]


def test_a_frame_past_those_that_may_wait_for_copies_sends_the_first_out_early(rig):
    observer, service = online(rig, "--merge-window", 30)
    copies = [conduit_copies(number, f"02cc{number:012x}")[0] for number in range(4097)]
    many = [conduit_copies(5000)[0] | {"gweui": f"02aa{number:012x}"} for number in range(64)]

    observer.send([many[:63], frame(6000), many[63], frame(6001)])
    observer.send([copies[:4096], frame(6002), copies[4096], frame(6003)])

    assert counters(observer.answers(6))[:6] == [6000, 5000, 6001, 6002, 0, 6003]
    assert observer.final_status(service)["frames"] == 4102
    service.start()  # for the answers that a busy machine left in the spool
    wanted = {*range(4097), 5000, *range(6000, 6004)}
    wait_for(lambda: set(counters(observer.answers())) == wanted, "every frame's answer")


def test_a_backlog_of_100_mb_stays_at_the_broker(rig):
    observer, service = online(rig)
    before = service.peak_memory

    service.signal(signal.SIGSTOP)
    observer.send(padded(frame(number), 100_000) for number in range(1000))
    service.signal(signal.SIGCONT)

    assert counters(observer.answers(1000)) == [*range(1000)]
    assert service.peak_memory - before < 20e6
