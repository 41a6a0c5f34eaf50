"""`run --db`: what is stored, and that neither a crash nor a sick database loses a frame or a position."""

import gzip
import json
import resource
import signal
import sqlite3
from contextlib import closing

import pytest

from hil_tests.harness.brokers import free_port
from hil_tests.harness.phone import ask
from hil_tests.harness.processes import radiofix, wait_for
from hil_tests.harness.rig import need_mosquitto
from hil_tests.harness.traffic import counters, frame, lines
from radiofix_edge.frame import Truth
from radiofix_gateway.survey.store import SurveyStore

PLACE = {"latitude": 51.2, "longitude": 4.4}
SUBMIT = "/v2/geosubmit?key=test"


def surveyed(start, stop):
    return [frame(counter, truth=PLACE) for counter in range(start, stop)]


def stored(db):
    with SurveyStore(str(db)) as store:
        return list(store.frames())


def stored_counters(db):
    return sorted(each.counter for each in stored(db))


def scan(second, **fields):
    point = {"macAddress": "02:00:00:00:00:01", "signalStrength": -60}
    return {"timestamp": (1_799_000_000 + second) * 1000, "wifiAccessPoints": [point], **fields}


def fill_disk(service, full=True):
    """No file of the service may grow past 16 KiB. Unlike a small file system, this needs no root."""
    limit = 16_384 if full else resource.RLIM_INFINITY
    resource.prlimit(service.popen.pid, resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))


@pytest.fixture
def broker(rig):
    need_mosquitto()
    return rig.broker()


@pytest.fixture
def observer(rig, broker):
    return rig.observer(broker.url)


def test_every_source_is_collected_without_a_model(rig, broker, observer, db):
    port, terminal = free_port(), rig.plug()
    service = rig.collector(db, "--mqtt", broker.url, "--serial", rig.folder / "tty", "--http", port)
    observer.status(state="online", model=None)

    observer.send([frame(1, truth=PLACE), frame(2), frame(1, truth=PLACE)])
    terminal.write(lines([frame(3, truth={"x": 1, "y": 2})]))
    items = [scan(1, position=PLACE), scan(2), scan(3, position=PLACE | {"source": "fused"})]
    body = json.dumps({"items": items}).encode()
    assert ask(port, body, f"{SUBMIT}&device=phone") == (200, {})
    assert [each.time for each in stored(db) if each.device == "phone"] == [1_799_000_001]
    assert ask(port, gzip.compress(body), f"{SUBMIT}&device=phone", {"Content-Encoding": "gzip"})[0] == 200
    assert ask(port, b'{"items": 5}', SUBMIT)[0] == 400
    assert ask(port, scan(4))[0] == 503

    wait_for(lambda: len(stored(db)) == 3, "three frames")
    status = observer.final_status(service)
    assert (status["frames"], status["stored"], status["rejected"]) == (4, 3, 1)
    assert sorted(each.counter or 0 for each in stored(db)) == [0, 1, 3]
    assert all(each.time for each in stored(db))
    assert not observer.answers()


def test_a_mark_places_its_device_while_it_holds(rig, broker, observer):
    db = rig.folder / "site.db"
    service = rig.service("--db", db, "--mqtt", broker.url)
    observer.send([frame(0)])
    observer.answers(1)

    place = "--at", "12.5,3", "--floor", 2
    mark = rig.command("survey", "mark", "--db", db, "--device", "TAG", *place, "--seconds", 600)
    mark.wait_for_log("0 frames")
    observer.send([frame(1), frame(2, "other"), frame(3, truth=PLACE)])
    mark.wait_for_log("2 frames")
    assert mark.stop() == 0
    observer.send([frame(4)])

    assert counters(observer.answers(5)) == [0, 1, 2, 3, 4]
    observer.final_status(service)
    assert {each.counter: each.truth for each in stored(db)} == dict.fromkeys(
        (1, 3), Truth(x=12.5, y=3, floor=2)
    )


def test_kill_9_loses_no_acknowledged_frame(rig, broker, observer, db):
    service = rig.collector(db, "--mqtt", broker.url)
    with SurveyStore(db) as store:
        for turn in range(3):
            service.signal(signal.SIGSTOP)
            observer.send(surveyed(turn * 600, turn * 600 + 600))
            before = store.newest()
            service.signal(signal.SIGCONT)
            wait_for(lambda before=before: store.newest() > before, "the first commit")
            service.kill()
            service.start()

    wait_for(lambda: len(stored(db)) >= 1800, "every frame")
    observer.final_status(service)
    assert stored_counters(db) == list(range(1800))


def test_a_locked_database_holds_up_no_position_and_its_backlog_outlives_kill_9(rig, broker, observer):
    db, port = rig.folder / "site.db", free_port()
    service = rig.service("--db", db, "--mqtt", broker.url, "--http", port)
    with closing(sqlite3.connect(db, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        observer.send([*surveyed(0, 200), frame(200)])
        assert counters(observer.answers(201)) == list(range(201))
        assert ask(port, {"items": [scan(1, position=PLACE)]}, SUBMIT)[0] == 503
        service.wait_for_log("kept it locked")
        observer.status(unstored=200, stored=0)
        service.kill()

    service.start()
    observer.status(stored=200, unstored=0, database_problem=None)
    assert stored_counters(db) == list(range(200))


def test_a_full_disk_is_named_and_positions_keep_flowing(rig, broker, observer):
    db = rig.folder / "site.db"
    service = rig.service("--db", db, "--mqtt", broker.url)
    observer.send(surveyed(0, 50))
    observer.status(stored=50)

    fill_disk(service)
    observer.send(surveyed(50, 500))
    assert counters(observer.answers(500)) == list(range(500))
    service.wait_for_log(f"{db}: the disk is full")
    assert "the disk is full" in observer.status(unstored=450)["database_problem"]
    with closing(sqlite3.connect(db)) as other:
        assert other.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert stored_counters(db) == list(range(50))

    fill_disk(service, full=False)
    observer.status(stored=500, unstored=0, survey_dropped=0, database_problem=None)
    assert stored_counters(db) == list(range(500))
    assert "Traceback" not in service.log


def test_the_service_starts_on_a_full_disk(rig, broker, observer):
    service = rig.service("--db", rig.folder / "site.db", "--mqtt", broker.url)
    service.stop()
    service.env |= rig.inject(
        f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2048, {resource.RLIM_INFINITY}))"
    )
    service.start()
    observer.send(surveyed(0, 50))
    observer.answers(50)
    fill_disk(service, full=False)
    observer.status(stored=50)


def test_without_a_model_a_full_disk_leaves_frames_with_the_broker(rig, broker, observer):
    db = rig.folder / "site.db"
    service = rig.collector(db, "--mqtt", broker.url)
    fill_disk(service)
    observer.send(surveyed(0, 300))
    service.wait_for_log("cannot write the state")
    service.kill()

    service.start()
    wait_for(lambda: len(stored(db)) >= 300, "every frame")
    assert stored_counters(db) == list(range(300))


def test_the_service_starts_and_locates_while_postgresql_is_away(rig, broker, observer, postgres):
    url = postgres.new_database()
    postgres.stop()
    try:
        service = rig.service("--db", url, "--mqtt", broker.url)
        observer.send(surveyed(0, 100))
        observer.answers(100)
        assert observer.status(unstored=100)["database_problem"]
    finally:
        postgres.start()
    observer.status(stored=100, unstored=0, database_problem=None)
    assert "test-only-secret" not in service.log + str(observer.heard)

    refused = radiofix(
        "run", "--db", url.replace("test-only", "wrong"), "--http", 0, *own_state(rig), check=False
    )
    assert "authentication failed" in refused.stderr
    assert "wrong-secret" not in refused.stderr


def own_state(rig):
    return "--state", rig.folder / "other"


def test_a_wrong_path_stops_the_start(rig):
    db = rig.folder / "no" / "site.db"
    result = radiofix("run", "--model", rig.model, "--db", db, "--http", 0, *own_state(rig), check=False)
    assert result.returncode == 1
    assert f"{db}: cannot make or open the database" in result.stderr


def test_without_a_database_none_is_loaded_and_submissions_are_refused(rig):
    port = free_port()
    service = rig.service("--http", port, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert ask(port, {"items": [scan(1, position=PLACE)]}, SUBMIT)[0] == 501
    assert "aiohttp" in service.log
    assert "sqlalchemy" not in service.log
