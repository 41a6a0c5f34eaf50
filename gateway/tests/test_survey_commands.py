"""`survey stats`, `delete` and `mark`."""

import json
import os
import pty
import signal
import subprocess
import time

import pytest

import radiofix
from hil_tests.harness.processes import RADIOFIX, Process
from radiofix_edge.frame import Frame, Reading, Truth
from radiofix_gateway.survey.marks import marked
from radiofix_gateway.survey.store import Selection, SurveyStore

HEARD = (Reading("north", -80.0),)
NOON = 1799150400.0  # 2027-01-05T12:00:00Z


@pytest.fixture
def store(db):
    with SurveyStore(db, create=True) as store:
        yield store


def add(store, frames):
    store.add((frame, NOON + number) for number, frame in enumerate(frames))


def test_stats_name_the_gap_and_the_thin_cell(cli, db, store):
    assert json.loads(cli("survey", "stats", "--db", db, "--json").stdout)["frames"] == 0
    counts = {(column, row): 12 for column in range(5) for row in range(4)} | {(1, 1): 0, (4, 3): 1}
    places = [
        Truth(x=10.0 * c + 2, y=10.0 * r + 2, floor=1) for (c, r), n in counts.items() for _ in range(n)
    ]
    places += [Truth(x=1e6, y=0.0, floor=1), Truth(51.2, 4.4, floor="roof"), None]
    add(
        store,
        [Frame(HEARD, "cart", truth=place) for place in places]
        + [Frame(HEARD, "CART"), Frame((), "\x1b[2J")],
    )
    stats = json.loads(cli("survey", "stats", "--db", db, "--json", "--cell", 10).stdout)
    assert (stats["frames"], stats["with_position"], stats["first"]) == (222, 219, "2027-01-05T12:00:00.000Z")
    assert (stats["devices"]["cart"], stats["receivers"]) == (221, {"north": 221})
    assert stats["floors"] == {"1": 218, "roof": 1}
    grid = stats["grids"][0]
    assert grid["strays"] == 1
    assert grid["counts"] == [[counts[column, row] for column in range(5)] for row in (3, 2, 1, 0)]
    assert [(spot["centre"], spot["frames"]) for spot in grid["thinnest"]] == [
        ({"x": 15, "y": 15}, 0),
        ({"x": 45, "y": 35}, 1),
    ]
    assert stats["grids"][1]["lower_left"] == {"latitude": 51.2, "longitude": 4.4}
    text = cli("survey", "stats", "--db", db).stdout
    assert "Thin at 15,15: 0 frames" in text
    assert "\\x1b[2J" in text
    cli("survey", "stats", "--db", db, "--cell", 0.01, fails="raise it")


def test_delete_takes_only_what_is_chosen_and_agreed(cli, db, store):
    add(store, [Frame(HEARD, device) for device in ["cart", "van"] * 5])
    delete = ("survey", "delete", "--db", db)
    cli(*delete, "--yes", fails="choose frames")
    cli(*delete, "--all", "--device", "van", "--yes", fails="--all alone")
    cli(*delete, "--device", "cart", fails="would delete 5 of 10 frames")
    cli(*delete, "--before", "01/02/2027", "--yes", fails="--before: ")
    assert cli(*delete, "--device", "", "--yes").stdout == "0 frames deleted\n"
    period = ("--since", "2027-01-05T12:00:02Z", "--before", "2027-01-05 13:00:06+01:00")
    assert cli(*delete, "--device", "CART", *period, "--yes").stdout == "2 frames deleted\n"
    assert [frame.time - NOON for frame in store.frames()] == [0, 1, 3, 5, 6, 7, 8, 9]
    assert cli(*delete, "--all", "--yes").stdout == "8 frames deleted\n"


PLACES = {
    "gate": Truth(51.2, 4.4),
    "pier": Truth(51.201, 4.4),  # 111 m north of the gate
    "date line": Truth(-16.8, -179.999),
    "hall": Truth(x=51.2, y=4.4, floor=1),
    "loft": Truth(x=50.0, y=5.0, floor="Roof"),
    "shed": Truth(x=-3.0, y=-4.0, floor=1),
    "nowhere": None,
}


def zone(name, kind, coordinates, **properties):
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "properties": {"name": name, **properties}, "geometry": geometry}


def test_delete_takes_an_area(cli, db, store, tmp_path):
    zones = tmp_path / "zones.geojson"
    square = [[[40, 0], [60, 0], [60, 9], [40, 9]]]
    drawn = [zone("Quay", "Point", [4.4, 51.201], radius=20), zone("up", "Polygon", square, floor="roof")]
    zones.write_text(json.dumps(drawn))
    delete = ("survey", "delete", "--db", db)
    for flags, expected in {
        "--degrees 51.2,4.4 --radius 110": {"gate"},
        "--degrees 51.2,4.4 --radius 112": {"gate", "pier"},
        "--degrees 51.2,4.4 --radius 112 --device pier": {"pier"},
        "--degrees 52,4 --to 51.2005,5": {"pier"},
        "--degrees -17,179.9 --to -16,-179.9": {"date line"},
        "--at 0,0 --radius 5": {"shed"},
        "--at 60,0 --to -3,9": {"hall", "loft"},
        "--at 60,0 --to -3,9 --floor 01": {"hall"},
        "--floor roof": {"loft"},
        "--floor 7": set(),
        f"--zones {zones} --zone quay": {"pier"},
        f"--zones {zones} --zone up": {"loft"},
    }.items():
        add(store, [Frame(HEARD, device, truth=truth) for device, truth in PLACES.items()])
        assert cli(*delete, *flags.split(), "--yes").stdout.startswith(f"{len(expected)} frame")
        assert PLACES.keys() - {frame.device for frame in store.frames()} == expected, flags

    store.delete(Selection(("hall", "loft", "shed")))
    for flags, cause in {
        "--degrees 51.2,4.4 --radius 200": "would delete 2 of 4 frames",
        "--at 51.2,4.4 --radius 200 --yes": "surveyed in degrees",
        "--degrees 51.2,4.4 --yes": "either --radius",
        "--radius 5 --yes": "give the place",
        "--degrees 51.2,4.4 --to 91,0 --yes": "--to '91,0'",
        "--floor 1 --all --yes": "--all alone",
        f"--zones {zones} --yes": "--zone NAME",
        f"--zones {zones} --zone down --yes": "it has Quay, up",
        f"--zones {zones} --zone up --yes": "feature 2",
    }.items():
        cli(*delete, *flags.split(), fails=cause)
    assert store.count(Selection()) == 4
    store.delete(Selection())
    assert cli(*delete, "--zones", zones, "--zone", "up").stdout == "0 frames deleted\n"


def test_export_takes_a_period(cli, db, store, tmp_path):
    add(store, [Frame(HEARD, counter=counter) for counter in range(5)])
    export = ("survey", "export", "--db", db, "--since", NOON + 1, "--before", "2027-01-05 12:00:03", "-o")
    for name in ("part.csv", "part.jsonl.gz"):
        cli(*export, tmp_path / name)
        assert [frame.counter for frame in radiofix.read(tmp_path / name)] == [1, 2]
    assert [json.loads(line)["counter"] for line in cli(*export, "-").stdout.splitlines()] == [1, 2]


def test_delete_asks_in_a_terminal(tmp_path):
    path = str(tmp_path / "survey.db")
    with SurveyStore(path, create=True) as store:
        add(store, [Frame(HEARD)])
        keyboard, terminal = pty.openpty()
        for answer, left in [(b"\n", 1), (b"y\n", 0)]:
            os.write(keyboard, answer)
            subprocess.run([RADIOFIX, "survey", "delete", "--db", path, "--all"], stdin=terminal)
            assert store.count(Selection()) == left
        os.close(keyboard)
        os.close(terminal)


def test_deleted_frames_leave_no_trace_while_the_service_runs(cli, tmp_path):
    def traces():  # in another process, as closing the file here would drop SQLite's locks
        return subprocess.run(["grep", "-rl", "private-person", tmp_path], capture_output=True).stdout

    with SurveyStore(str(tmp_path / "survey.db"), create=True) as service:
        add(service, [Frame(HEARD, device) for device in ["private-person", "van"] * 2000])
        service.marks.end(service.marks.start("private-person", Truth(x=1.0, y=2.0), 60))
        assert traces()
        cli("survey", "delete", "--db", service.name, "--device", "private-person", "--yes")
        assert not traces()
        assert service.count(Selection()) == 2000


def test_mark_counts_what_is_collected_and_ends_on_ctrl_c(db, store, tmp_path):
    def collect(device):
        now = time.time()
        frame = marked(Frame(HEARD, device), now, store.marks.recent())
        store.add([(frame, now)])
        return frame.truth

    flags = ["--db", db, "--device", "Cart", "--at", "-1.5,2", "--floor", "3", "--seconds", 600]
    command = Process([RADIOFIX, "survey", "mark", *flags], tmp_path / "log").start()
    try:
        command.wait_for_log("Cart: 0 frames")
        assert collect("van") is None
        for shown in ("1 frame,", "2 frames,"):
            assert collect("cart") == Truth(x=-1.5, y=2, floor=3)
            command.wait_for_log(shown)
        command.signal(signal.SIGINT)
        assert command.wait() == 0
    finally:
        command.kill()
    assert command.log.endswith("2 frames collected\n")
    assert collect("cart") is None


def test_a_mark_that_collects_nothing_says_so(db, store):
    flags = ["--db", db, "--device", "cart", "--degrees", "51.2,4.4", "--seconds", "0.1"]
    result = subprocess.run([RADIOFIX, "survey", "mark", *flags], capture_output=True, text=True)
    assert (result.returncode, "no frame of 'cart' was stored" in result.stderr) == (1, True)
    assert [mark.truth for mark in store.marks.recent()] == [Truth(51.2, 4.4)]


@pytest.mark.parametrize(
    "place", ["", "--at 1", "--at 1,5,2,5", "--at nan,1", "--degrees 120,4", "--at 1,2 --degrees 1,2"]
)
def test_mark_refuses_what_is_no_place(cli, place):
    cli("survey", "mark", "--db", "unused.db", "--device", "a", "--seconds", 1, *place.split(), fails="--at")
