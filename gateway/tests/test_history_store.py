import asyncio
import math
import os
import sqlite3
import time
from contextlib import closing

import pytest

from radiofix_edge.answer import Position
from radiofix_edge.errors import RadiofixError
from radiofix_edge.times import format_time
from radiofix_gateway.delivery.database import StateDatabase
from radiofix_gateway.history.keeper import History
from radiofix_gateway.history.store import DAY, Batch, HistoryStore, fields_of, key_of

EVER = -math.inf, math.inf


@pytest.fixture
def store(tmp_path):
    with closing(HistoryStore(tmp_path / "history.sqlite", writable=True)) as store:
        yield store


def add(store, day, device, times, **fields):
    fixes = [
        Position(
            device=device,
            time=format_time(at),
            x=1.5,
            y=2.0,
            radius68=1,
            radius95=2,
            receivers=3,
            model="m",
            **fields,
        )
        for at in times
    ]
    rows = [(key_of(device), at, fields_of(fix), 0) for at, fix in zip(times, fixes, strict=True)]
    store.add(day, Batch.of(rows, rows[-1:], []))
    return fixes


def test_positions_come_back_whole_once_and_in_time_order(store):
    name = '\'); DROP TABLE positions; -- "ü"'
    newer = add(store, 1, "Tag", [1.8e9 + 30.25, 1.8e9 + 40], name=name, floor="roof")
    add(store, 1, "other", [1.8e9 + 35])
    late = add(store, 2, "Tag", [1.8e9 + 10], late=True, name=name)
    add(store, 2, "Tag", [1.8e9 + 40], name=name, floor="roof")
    assert list(store.positions("tag", *EVER)) == list(store.positions(name, *EVER)) == late + newer
    assert list(store.positions("TAG", 1.8e9 + 30.25, 1.8e9 + 40)) == newer[:1]
    assert len(list(store.positions(None, *EVER))) == 4


def test_old_days_go_and_the_file_keeps_to_its_size(store, tmp_path):
    for day in range(30):
        store.trim(day - 7, 2e6)
        add(store, day, "tag", [day * 86_400.0 + n for n in range(10 if day < 10 else 10_000)])
        if day == 9:
            assert len(list(store.positions(None, *EVER))) == 80
    store.forget("nobody")  # which moves the log into the file
    assert (tmp_path / "history.sqlite").stat().st_size < 4e6
    assert list(store.positions(None, *EVER))[-1].time == format_time(29 * 86_400.0 + 9999)


def test_a_forgotten_device_leaves_no_trace(store, tmp_path):
    add(store, 1, "secret-tag", list(map(float, range(3000))))
    kept = add(store, 1, "other", [5.0])
    assert store.forget("SECRET-tag") == 3000
    assert list(store.positions(None, *EVER)) == kept
    assert not any(b"secret-tag" in path.read_bytes() for path in tmp_path.iterdir())
    assert {path.stat().st_mode & 0o077 for path in tmp_path.iterdir()} == {0}


def test_a_newer_history_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "history.sqlite")) as db:
        db.execute("PRAGMA user_version = 2")
    with pytest.raises(RadiofixError, match="format 2 is newer"):
        HistoryStore(tmp_path / "history.sqlite", writable=True)


@pytest.mark.parametrize("page", [0, 2, 5, 20, 40])
def test_a_state_file_with_a_zeroed_page_opens_with_what_can_be_read(tmp_path, page):
    path, table = (
        tmp_path / "spool.sqlite",
        "CREATE TABLE IF NOT EXISTS t (id INTEGER PRIMARY KEY, body BLOB);",
    )
    with closing(StateDatabase(path, table)) as database:
        database.write([("INSERT INTO t VALUES (?, ?)", [(n, bytes(100)) for n in range(500)])])
    with path.open("r+b") as file:
        os.pwrite(file.fileno(), bytes(1024), page * 1024)
    with closing(StateDatabase(path, table)) as database:
        assert len(database.rows("SELECT * FROM t")) >= (480 if page > 2 else 0)
        assert database.write([("INSERT INTO t VALUES (?, ?)", [(900, b"")])])
    assert path.with_suffix(".damaged").exists()


def test_a_name_finds_every_device_that_has_it_in_any_case(store):
    fixes = add(store, 1, "a", [5.0], name="Anhänger") + add(store, 1, "b", [6.0], name="Anhänger")
    add(store, 1, "c", [7.0], name="a")
    assert list(store.positions("ANHÄNGER", *EVER)) == fixes
    assert store.ids_of("a") == ["a"]


def test_all_that_has_expired_goes_though_no_frame_comes(store, tmp_path):
    add(store, 1, "tag", list(map(float, range(45_000))))
    (damaged := tmp_path / "history.damaged").touch()
    os.utime(damaged, (DAY, DAY))

    async def idle():
        with closing(History(tmp_path / "history.sqlite", 7, 1e9)) as history:
            for _ in range(3):
                await history.flush()

    asyncio.run(idle())
    assert not list(store.positions(None, *EVER))
    assert not damaged.exists()


def test_a_zeroed_page_costs_the_history_only_that_page(tmp_path):
    with closing(HistoryStore(path := tmp_path / "history.sqlite", writable=True)) as store:
        add(store, int(time.time() / DAY), "tag", list(map(float, range(3000))))
    with path.open("r+b") as file:
        os.pwrite(file.fileno(), bytes(4096), 30 * 4096)

    async def read():
        with closing(History(path, 7, 1e9)) as history:
            return await history.read(lambda store: (len([*store.positions(None, *EVER)]), store.latest()))

    count, latest = asyncio.run(read())
    assert 2900 < count < 3000
    assert len(latest) == 1
