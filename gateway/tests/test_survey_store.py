"""Opening a database, and the interface that the service uses."""

import resource
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest
from alembic.script import ScriptDirectory
from sqlalchemy import inspect, update

from hil_tests.harness.postgres import PASSWORD
from hil_tests.harness.processes import RADIOFIX
from radiofix_edge.frame import Frame, Reading, Truth
from radiofix_edge.messages.frame_json import encode_frame
from radiofix_gateway.survey import schema
from radiofix_gateway.survey.database import MIGRATIONS, Database, migrate
from radiofix_gateway.survey.errors import SurveyError
from radiofix_gateway.survey.marks import Mark, marked
from radiofix_gateway.survey.store import Selection, SurveyStore

HEARD = (Reading("north", -80.0),)
WRITER = """
import itertools, sys
from radiofix_edge.frame import Frame
from radiofix_gateway.survey.store import SurveyStore
store = SurveyStore(sys.argv[1], create=True)
for batch in itertools.count():
    store.add((Frame((), "cart", None, batch * 10 + n), 1.0) for n in range(10))
    print(batch, flush=True)
"""


def arrivals(start, count, device="cart"):
    return [
        (Frame(HEARD, device, 1e9 + n, n, 7, Truth(x=1.0, y=2.0)), 0.0) for n in range(start, start + count)
    ]


def write_survey(path, count):
    path.write_bytes(b"\n".join(encode_frame(frame) for frame, _ in arrivals(0, count, "van")))
    return path


@contextmanager
def room_for(size):
    """No file of this process can grow past `size` bytes."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def layout(connection):
    inspector, tables = inspect(connection), (schema.frames.name, schema.marks.name)
    if connection.dialect.name == "sqlite":
        query = f"SELECT sql FROM sqlite_master WHERE tbl_name IN {tables} ORDER BY name"
        return connection.exec_driver_sql(query).all()
    parts = inspector.get_columns, inspector.get_pk_constraint, inspector.get_indexes
    return [repr(part(table)) for table in tables for part in parts]


def test_migrations_make_the_schema_and_a_newer_one_is_refused(cli, db):
    assert ScriptDirectory(str(MIGRATIONS)).get_current_head() == str(schema.REVISION)
    with closing(Database(db, True, 5)) as database, database.changing() as connection:
        made = layout(connection)
        migrate(connection)  # Alembic takes it for current, or it would fail to make the tables again
        schema.metadata.drop_all(connection)
        migrate(connection)
        assert layout(connection) == made
        connection.execute(update(schema.revisions).values(version_num=schema.REVISION + 1))
    cli("survey", "stats", "--db", db, fails="upgrade radiofix")


def test_other_files_are_refused_and_left_alone(cli, tmp_path):
    survey = write_survey(tmp_path / "a.jsonl", 3)
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE invoices (total)")
    for path, cause in [(tmp_path / "other.db", "another program's"), (survey, "not a SQLite database")]:
        before = path.read_bytes()
        cli("survey", "import", survey, "--db", path, fails=cause)
        assert path.read_bytes() == before
    cli("survey", "import", survey, "--db", tmp_path / "no/folder.db", fails="cannot make")
    cli("survey", "import", survey, "--db", tmp_path, fails="is a folder")


def test_only_import_creates_a_database(cli, db, tmp_path):
    for command in ["stats", "export -o -", "delete --all --yes", "mark --device a --at 1,2 --seconds 1"]:
        cli("survey", *command.split(), "--db", db, fails="radiofix survey import")
    cli("survey", "import", tmp_path / "typo.csv", "--db", db, fails="typo.csv")
    assert not list(tmp_path.iterdir())


def test_a_sqlite_database_is_private(tmp_path):
    with SurveyStore(f"sqlite:///{tmp_path}/odd #name.db", create=True) as store:
        store.add(arrivals(0, 1))
        assert [path.stat().st_mode & 0o777 for path in tmp_path.iterdir()] == [0o600] * 3


def test_no_message_has_the_password(cli, postgres, monkeypatch):
    url = postgres.new_database()
    for location, cause in [
        (url, "holds no survey"),
        (url.replace(PASSWORD, f"{PASSWORD}2"), "authentication failed"),
        (url.replace(f":{PASSWORD}", "") + f"_gone?password={PASSWORD}", "does not exist"),
        (url.replace(PASSWORD, f"a@{PASSWORD}"), "%40"),
        (url.replace("://", ":/"), "cannot be used"),
        (url.replace("@", ""), "cannot be used"),
        (url.replace("postgresql", "mysql"), "cannot be used"),
        (url.removeprefix("postgresql://"), "cannot be used"),
        (f"dbname=survey password={PASSWORD}", "cannot be used"),
    ]:
        assert PASSWORD not in cli("survey", "stats", "--db", location, fails=cause).output
    monkeypatch.setitem(sys.modules, "psycopg", None)
    cli("survey", "stats", "--db", url, fails="needs the 'postgres' extra")


def test_redelivered_frames_are_stored_once(db):
    counted, bare = Frame(HEARD, "dot", counter=5), Frame(HEARD, "dot")
    with SurveyStore(db, create=True) as store:
        assert store.add([]) == 0
        assert store.add(arrivals(0, 3) + arrivals(0, 1)) == 3
        assert store.add(arrivals(1, 3)) == 1
        assert store.add([(counted, 10.0), (bare, 10.0)]) == 2
        assert store.add([(counted, 20.0), (bare, 20.0)]) == 1
        assert [frame.time for frame in store.frames(Selection(("DOT",)))] == [10, 10, 20]


def test_kill_loses_no_frame_that_was_added(db):
    with subprocess.Popen([sys.executable, "-c", WRITER, db], stdout=subprocess.PIPE) as writer:
        confirmed = [writer.stdout.readline() for _ in range(30)]
        writer.kill()
        confirmed += writer.stdout.readlines()
    with SurveyStore(db) as store:
        counters = [frame.counter for frame in store.frames()]
    assert counters in (list(range(10 * len(confirmed))), list(range(10 * len(confirmed) + 10)))


def test_a_thread_adds_while_other_processes_import_and_read(db, tmp_path):
    survey = write_survey(tmp_path / "a.jsonl", 5000)
    commands = [["import", survey], ["import", survey], ["stats"], ["export", "-o", tmp_path / "out.csv"]]
    with SurveyStore(db, create=True) as store, ThreadPoolExecutor(1) as worker:
        others = [subprocess.Popen([RADIOFIX, "survey", *command, "--db", db]) for command in commands]
        added = 0
        while any(other.poll() is None for other in others):
            added += worker.submit(store.add, arrivals(added, 5)).result()
            time.sleep(0.01)
        assert [other.returncode for other in others] == [0] * 4
        assert store.count(Selection()) == 5000 + added > 5000


def test_several_processes_may_create_one_database(db, tmp_path):
    command = [RADIOFIX, "survey", "import", write_survey(tmp_path / "a.jsonl", 5), "--db", db]
    others = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    assert sorted(other.communicate()[0][:1] for other in others) == ["0", "0", "5"]


def test_a_reader_blocks_nobody_and_a_writer_is_waited_for_only_so_long(db):
    with SurveyStore(db, create=True, patience=0.1) as store, closing(Database(db, False, 5)) as other:
        store.add(arrivals(0, 1200))
        with closing(store.frames()) as reading:
            next(reading)
            assert store.add(arrivals(1200, 1)) == 1
            assert len(list(reading)) == 1199
        with other.changing(), pytest.raises(SurveyError, match="locked"):
            store.add(arrivals(2000, 1))
        assert store.add(arrivals(2000, 1)) == 1


def test_a_full_disk_leaves_the_database_whole(cli, tmp_path):
    path, survey = tmp_path / "survey.db", write_survey(tmp_path / "a.jsonl", 5000)
    with SurveyStore(str(path), create=True) as store:
        store.add(arrivals(0, 2000))
        cli("survey", "export", "--db", path, "-o", tmp_path / "out.csv")
        earlier = (tmp_path / "out.csv").read_bytes()
        with room_for(path.with_name("survey.db-wal").stat().st_size + 20_000):
            with pytest.raises(SurveyError, match="disk is full"):
                store.add(arrivals(2000, 2000))
            cli("survey", "import", survey, "--db", path, fails="disk is full")
        with room_for(100_000):
            cli("survey", "export", "--db", path, "-o", tmp_path / "out.csv", fails="out.csv: File too large")
        assert (tmp_path / "out.csv").read_bytes() == earlier
        assert store.count(Selection()) == 2000
        assert store.add(arrivals(2000, 2000)) == 2000
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_the_store_outlives_a_restart_of_the_server(postgres):
    with SurveyStore(postgres.new_database(), create=True) as store:
        postgres.stop()
        try:
            with pytest.raises(SurveyError, match="check the server"):
                store.add(arrivals(0, 1))
        finally:
            postgres.start()
        assert store.add(arrivals(0, 1)) == 1


def test_a_mark_holds_for_its_device_and_its_time(db):
    here, there = Truth(x=1.0, y=2.0, floor=3), Truth(51.2, 4.4, floor="attic")
    with SurveyStore(db, create=True) as store:

        def place(device, arrived):
            return marked(Frame(HEARD, device), arrived, store.marks.recent()).truth

        store.marks.start("00-80-00-00-00-00-FE-36", here, 600)
        store.marks.start("Cart", here, 600)
        second = store.marks.start("cart", there, 300)
        now = time.time()
        assert place("008000000000fe36", now + 60) == here
        assert [place("CART", now + later) for later in (-100, 60, 400)] == [None, there, None]
        assert place("van", now + 60) is place(None, now + 60) is None
        store.marks.end(second)
        assert place("cart", now + 60) is None


def test_a_mark_labels_a_frame_by_when_it_was_sent():
    now, here, own = 1.8e9, Truth(x=1.0, y=2.0), Truth(x=9.0, y=9.0)
    marks = [Mark(1, "tag", here, now - 30, now + 30)]
    found = [
        marked(Frame((), "tag", time, truth=own), now, marks).truth for time in (None, now - 2, now - 3600)
    ]
    assert found == [here, here, own]
