"""Each fault that a gateway meets, counting frames in and answers out."""

import signal
from collections import Counter

import pytest

from hil_tests.harness.brokers import MOSQUITTO
from hil_tests.harness.faults import FAULT_AT_COUNTER_13
from hil_tests.harness.processes import wait_for
from hil_tests.harness.rig import need_mosquitto
from hil_tests.harness.traffic import conduit_copies, counters, frame, lines

CONDUIT_TOPIC = "lora/02-cc-00-00-00-00-00-aa/up"


def online(rig, *flags, broker=None, env=None):
    broker = broker or rig.broker()
    observer = rig.observer(broker.url)
    service = rig.service("--mqtt", broker.url, "--state", rig.folder / "kept", *flags, env=env)
    observer.status(state="online")
    return broker, observer, service


def wait_for_all(observer, count):
    wait_for(lambda: len(set(counters(observer.answers()))) >= count, f"an answer to each of {count} frames")


def kept_bytes(rig):
    return sum(path.stat().st_size for path in (rig.folder / "kept").iterdir())


@pytest.mark.parametrize("brokers", [1, 2])
def test_kill_9_in_mid_stream_loses_no_uplink(rig, brokers):
    need_mosquitto()
    source = rig.broker()
    _, observer, service = online(
        rig, *(["--mqtt", source.url] * (brokers - 1)), broker=source if brokers == 1 else None
    )
    sender = rig.observer(source.url, topics=["nothing"])
    service.wait_for_log(f"connected: broker={source.address}")

    service.signal(signal.SIGSTOP)
    sender.send(frame(number) for number in range(2000))
    service.signal(signal.SIGCONT)
    observer.answers(50)
    service.kill()
    observer.status(state="offline")
    sender.send(frame(number) for number in range(2000, 2200))
    service.start()

    wait_for_all(observer, 2200)
    assert len(observer.statuses) == 1
    seen = set()
    for answer in observer.answers():
        assert answer["counter"] not in seen or answer["redelivered"]
        seen.add(answer["counter"])


def test_a_merge_window_neither_stalls_the_broker_nor_loses_copies_to_kill_9(rig):
    need_mosquitto()
    _, observer, service = online(rig, "--merge-window", 30)

    observer.send((copy for number in range(100) for copy in conduit_copies(number)), CONDUIT_TOPIC)
    observer.send([frame(100)])
    assert counters(observer.answers(1)) == [100], "far more than the broker's 20 in flight came through"
    service.kill()
    service.start()
    observer.send([frame(101)])
    observer.answers(1)
    wait_for(lambda: 101 in counters(observer.answers()), "the redelivered copies to have come")
    observer.final_status(service)

    merged = [
        (answer["counter"], answer["receivers"]) for answer in observer.answers() if answer["counter"] < 100
    ]
    assert sorted(merged) == [(number, 3) for number in range(100)]
    service.start()
    observer.status(state="online")
    assert observer.final_status(service)["frames"] == 0


def test_sigterm_answers_the_work_in_hand_once(rig):
    _, observer, service = online(rig, "--merge-window", 30)
    observer.send([*conduit_copies(1), frame(2)], CONDUIT_TOPIC)
    observer.answers(1)

    assert observer.final_status(service)["frames"] == 2

    service.start()
    observer.status(state="online")
    observer.send([frame(3)])
    assert counters(observer.answers(3)) == [2, 1, 3]


def test_answers_wait_on_disk_for_an_absent_broker_and_arrive_in_order(rig):
    need_mosquitto()
    broker, port = rig.broker(), rig.plug()
    observer = rig.observer(broker.url)
    broker.stop()
    service = rig.service("--mqtt", broker.url, "--serial", port.path, "--state", rig.folder / "kept")

    port.write(lines(frame(number) for number in range(2500)) + b"{broken\n")
    service.wait_for_log("rejected: ")
    port.write(b"{broken\n")  # read only once the batch before it is stored
    service.wait_for_log("rejected: ", 2)
    service.kill()
    service.start()
    port.write(lines(frame(number) for number in range(2500, 2600)))
    broker.start()
    assert counters(observer.answers(2600)) == [*range(2600)]

    observer.status(spooled=0, frames=100)
    broker.stop()
    port.write(lines(frame(number) for number in range(2600, 2700)))
    broker.start()
    wait_for_all(observer, 2700)
    assert list(dict.fromkeys(counters(observer.answers()))) == [*range(2700)]
    assert {
        path.stat().st_mode & 0o077 for path in [rig.folder / "kept", *(rig.folder / "kept").iterdir()]
    } == {0}


def test_a_broker_that_is_down_at_the_start_is_found_and_its_queue_answered(rig):
    need_mosquitto()
    broker, observer, service = online(rig)
    observer.final_status(service)
    observer.send(frame(number) for number in range(100))
    broker.stop()

    service.start()
    service.wait_for_log("no connection")
    broker.start()
    observer.status(state="online")
    observer.send(frame(number) for number in range(100, 200))

    assert counters(observer.answers(200)) == [*range(200)]
    assert observer.final_status(service)["frames"] == 200


def test_a_port_that_vanishes_costs_only_its_unfinished_line_and_no_uplink(rig):
    port = rig.plug()
    _, observer, service = online(rig, "--serial", port.path)

    for turn in (1, 2):
        port.write(lines(frame(number) for number in range(turn * 1000, turn * 1000 + 200)))
        observer.answers(turn * 250 - 50)
        port.write(b"{broken\n" + lines([frame(0)])[:-20])
        service.wait_for_log("rejected: ", turn * 2 - 1)  # so the half line after it has been read too
        rig.unplug()
        service.wait_for_log("unplugged", turn)
        observer.send(frame(number) for number in range(turn * 1000 + 200, turn * 1000 + 250))
        observer.answers(turn * 250)
        port = rig.plug()
        service.wait_for_log("opened: ", turn + 1)

    status = observer.final_status(service)
    assert counters(observer.answers()) == [*range(1000, 1250), *range(2000, 2250)]
    assert (status["frames"], status["rejected"]) == (500, 4)


def test_a_full_spool_keeps_the_newest_answers_and_counts_the_rest(rig):
    need_mosquitto()
    broker, port, config = rig.broker(), rig.plug(), rig.folder / "site.toml"
    config.write_text("spool_megabytes = 0.1\n")
    observer = rig.observer(broker.url)
    broker.stop()
    service = rig.service("--config", config, "--mqtt", broker.url, "--serial", port.path)

    port.write(lines(frame(number) for number in range(1500)) + b"{broken\n")
    service.wait_for_log("rejected: ")
    broker.start()

    dropped = observer.status(frames=1500)["answers_dropped"]
    assert 1000 < dropped < 1400
    assert counters(observer.answers(1500 - dropped)) == [*range(dropped, 1500)]


def test_answers_reach_the_disk_when_the_broker_hangs(rig):
    need_mosquitto()
    port = rig.plug()
    broker, observer, service = online(rig, "--serial", port.path)
    before = kept_bytes(rig)

    broker.signal(signal.SIGSTOP)
    port.write(lines(frame(number) for number in range(10)))
    wait_for(lambda: kept_bytes(rig) > before, "the spool to grow")
    service.signal(signal.SIGTERM)
    broker.kill()
    assert service.wait() == 0
    observer = rig.observer(broker.start().url)
    service.start()

    assert counters(observer.answers(10)) == [*range(10)]


def test_a_restarted_broker_that_forgot_its_sessions_is_subscribed_to_again(rig):
    broker, observer, _ = online(rig)

    broker.kill()
    observer = rig.observer(broker.start().url)
    observer.status(state="online")
    observer.send([frame(1)])

    assert counters(observer.answers(1)) == [1]


def test_a_healthy_service_writes_nothing_to_its_spool(rig):
    _, observer, service = online(rig)
    observer.status(publishing=True)

    def files():
        return {
            path: (path.stat().st_mtime_ns, path.stat().st_size)
            for path in (rig.folder / "kept").glob("spool*")
        }

    before, backlog = files(), 5000 if MOSQUITTO else 100
    service.signal(signal.SIGSTOP)  # so that the frames come as one backlog
    observer.send(frame(number) for number in range(backlog))
    service.signal(signal.SIGCONT)
    observer.answers(backlog)
    observer.send(conduit_copies(0), CONDUIT_TOPIC)
    observer.answers(backlog + 1)

    assert files() == before != {}


def test_clock_steps_and_absurd_dates_cost_no_position(rig):
    offset = rig.folder / "offset"
    offset.symlink_to("0")
    clock = (
        f"import os, time; real = time.time; time.time = lambda: real() + float(os.readlink({str(offset)!r}))"
    )
    _, observer, _ = online(rig, "--merge-window", 0.2, env=rig.inject(clock))

    for number, step in enumerate([-1.5e9, 2e9, 0]):
        observer.send([conduit_copies(number)[0]], CONDUIT_TOPIC)
        (rig.folder / "next").symlink_to(str(step))
        (rig.folder / "next").replace(offset)  # while the copy waits in its window
        observer.answers(number + 1)
    dates = ["1970-01-01T00:00:05.000Z", "2099-12-31T00:00:00.000Z", "2026-03-03T08:00:00.000Z"]
    observer.send(frame(3 + number, time=date) for number, date in enumerate(dates))

    answers = observer.answers(6)
    assert counters(answers) == [*range(6)]
    assert all("latitude" in answer for answer in answers)
    assert len({answer["time"][:3] for answer in answers[:3]}) > 1, "the clock did step"


def test_a_frame_that_trips_a_fault_costs_only_itself(rig):
    _, observer, service = online(rig, env=rig.inject(FAULT_AT_COUNTER_13))

    observer.send([[frame(number) for number in range(20)]])

    assert counters(observer.answers(19)) == [number for number in range(20) if number != 13]
    assert observer.final_status(service)["failed"] == 1


def test_a_part_that_dies_ends_the_service_and_the_restart_loses_nothing(rig):
    need_mosquitto()
    source = """
        from radiofix_gateway.delivery.receipts import Receipts
        def owe(*_):
            raise MemoryError
        Receipts.owe = owe
    """
    _, observer, service = online(rig, env=rig.inject(source))

    observer.send(frame(number) for number in range(5))

    assert service.wait() == 1
    observer.status(state="offline")
    service.env = {}
    service.start()
    wait_for_all(observer, 5)


def test_a_thread_that_dies_is_replaced_and_costs_no_frame(rig):
    source = """
        import itertools
        from radiofix_gateway.models import sources
        real, looks = sources.model_source, itertools.count()
        def model_source(*arguments):
            source = real(*arguments)
            changed = source.changed
            def dying():
                if 0 < next(looks) < 4:
                    raise MemoryError
                return changed()
            source.changed = dying
            return source
        sources.model_source = model_source
    """
    _, observer, service = online(rig, "--model-poll", 0.1, env=rig.inject(source))
    service.wait_for_log("MemoryError")

    observer.send(frame(number) for number in range(5))

    observer.status(frames=5, model_problem=None)
    assert counters(observer.answers(5)) == [*range(5)]


def test_two_services_share_neither_a_name_nor_a_folder(rig):
    broker = rig.broker()
    observer = rig.observer(broker.url)
    services = [rig.service("--mqtt", broker.url) for _ in range(2)]
    wait_for(lambda: len(observer.statuses) == 2, "two statuses")

    observer.send(frame(number) for number in range(5))

    assert Counter(counters(observer.answers(10))) == dict.fromkeys(range(5), 2)
    assert all("no connection" not in service.log for service in services)
    first, _ = sorted((rig.folder / "state" / "radiofix").iterdir())
    third = rig.service("--mqtt", broker.url, "--state", first, wait=False)
    assert third.wait() == 1
    assert "give each its own --state" in third.log


def test_a_huge_message_and_a_flood_cost_neither_memory_nor_log_space(rig):
    need_mosquitto()
    _, observer, service = online(rig)
    before = service.peak_memory

    observer.send([b" " * 60_000_000, b" " * 2_000_000, *[b"{"] * 500])  # the broker keeps the first from it
    for number in range(3000):
        observer.publish("radiofix/frames", frame(number, f"tag-{number % 50}"), qos=0)

    assert counters(observer.answers(3000)) == [*range(3000)]
    assert service.peak_memory - before < 30e6
    assert observer.final_status(service)["rejected"] == 501
    assert service.log.count("gap in the counter") == 10  # each tag skips 49 at a time
    assert len([line for line in service.log.splitlines() if "gap in the counter" not in line]) < 20


def test_a_topic_that_is_no_longer_wanted_leaves_the_lasting_session(rig):
    broker, observer, service = online(rig, "--topic", "old", "--topic", "new")
    observer.final_status(service)
    online(rig, "--topic", "new", broker=broker)

    observer.send([frame(1)], "old")
    observer.send([frame(2)], "new")

    assert counters(observer.answers(1)) == [2]
