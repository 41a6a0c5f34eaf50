"""All that differs between SQLite and PostgreSQL: connecting, locking, bulk loading and error codes."""

import errno
import os
import re
import sqlite3
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Insert, QueuePool, Table, create_engine, make_url
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import ArgumentError, OperationalError

from radiofix_edge.errors import needs_extra
from radiofix_gateway.settings import URL_ATTEMPT
from radiofix_gateway.survey.errors import SurveyError, SurveyUnavailableError

_URL_FORM = "postgresql://USER:PASSWORD@HOST/DATABASE"
_BUSY = "another program has kept it locked; try again when that has finished"
_CACHE_KIB = 4096
_KEPT_LOG_BYTES = 8 << 20  # the write-ahead log shrinks to this after a large import
_LOCK_WAIT = 0.25  # seconds inside SQLite, where Ctrl-C is not heard
_REFUSAL = re.compile("authentication failed|no password|pg_hba|does not exist|permission denied")
_ADVISORY_LOCK = int.from_bytes(b"radiofix")


class Sqlite:
    clock = "(julianday('now') - 2440587.5) * 86400"
    is_shared = False  # whether other programs' tables may stand beside ours

    def __init__(self, path: Path, create: bool, patience: float) -> None:
        self.name = str(path)
        self.path: Path | None = path
        self._patience = patience
        try:
            if path.is_dir():
                raise SurveyError(f"{path}: this is a folder; give --db a file, such as {path / 'survey.db'}")
            if create:
                with suppress(FileExistsError):  # SQLite gives its log files the same mode
                    os.close(os.open(path.resolve(), os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
            if not path.is_file():
                raise SurveyError(
                    f"{path}: there is no such database file; check --db, or make one with "
                    "`radiofix survey import`"
                )
        except OSError as error:
            kind = SurveyUnavailableError if error.errno == errno.ENOSPC else SurveyError
            raise kind(f"{path}: cannot make or open the database: {error.strerror}") from None
        self._uri = f"{path.resolve().as_uri()}?mode=rw"
        self.engine = create_engine("sqlite://", creator=self._connect, poolclass=QueuePool)

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self._uri, timeout=10, isolation_level=None, check_same_thread=False, uri=True
        )
        connection.executescript(
            f"PRAGMA synchronous = FULL; PRAGMA main.secure_delete = ON; PRAGMA temp_store = FILE;"
            f"PRAGMA cache_size = -{_CACHE_KIB}; PRAGMA journal_size_limit = {_KEPT_LOG_BYTES};"
        )
        return connection

    def prepare(self, connection: Connection) -> None:
        """With a write-ahead log, readers and the writer do not wait for each other."""
        self._patiently(connection, "PRAGMA journal_mode = WAL")

    def lock(self, connection: Connection) -> None:
        self._patiently(connection, "BEGIN IMMEDIATE")

    def insert_new(self, table: Table) -> Insert:
        return sqlite.insert(table).on_conflict_do_nothing()

    def load(self, connection: Connection, table: str, columns: list[str], rows: Iterable[Any]) -> None:
        driver: Any = connection.connection.dbapi_connection
        connection.exec_driver_sql("BEGIN")
        places = ", ".join("?" * len(columns))
        driver.executemany(f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({places})", rows)

    def scrub(self, connection: Connection) -> None:
        """Rewrite the file, since pages keep stale copies of rows that moved, and then empty the log."""
        self._patiently(connection, "VACUUM")
        self._patiently(connection, "PRAGMA wal_checkpoint(TRUNCATE)", lambda result: not result.scalar())

    def cause(self, error: BaseException) -> str:
        room = "free some room there, and in TMPDIR"
        causes = {
            sqlite3.SQLITE_FULL: f"the disk is full; {room}",
            sqlite3.SQLITE_IOERR: f"the disk is full or failing ({error}); {room}",
            sqlite3.SQLITE_BUSY: _BUSY,
            sqlite3.SQLITE_NOTADB: "not a SQLite database; check --db",
            sqlite3.SQLITE_CORRUPT: "the file is damaged; restore a backup, or try sqlite3's .recover",
            sqlite3.SQLITE_READONLY: "this user may not write to the file or its folder; run as its owner",
            sqlite3.SQLITE_CANTOPEN: "this user may not open the file or write beside it; run as its owner",
        }
        return causes.get(_primary_code(error), str(error))

    def may_pass(self, error: BaseException) -> bool:
        return _primary_code(error) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_BUSY)

    def _patiently(
        self, connection: Connection, statement: str, succeeded: Callable[[Any], bool] = lambda result: True
    ) -> None:
        deadline = time.monotonic() + self._patience
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {_LOCK_WAIT * 1000:.0f}").close()
        try:
            while True:
                try:
                    with connection.exec_driver_sql(statement) as result:
                        if succeeded(result):
                            return
                except OperationalError as error:
                    if _primary_code(error.orig) != sqlite3.SQLITE_BUSY:
                        raise
                if time.monotonic() > deadline:
                    raise SurveyUnavailableError(f"{self.name}: {_BUSY}")
                time.sleep(_LOCK_WAIT / 2)  # others' turn
        finally:
            connection.exec_driver_sql("PRAGMA busy_timeout = 10000").close()


def _primary_code(error: BaseException | None) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


class Postgres:
    clock = "CAST(extract(epoch FROM clock_timestamp()) AS float8)"
    is_shared = True
    path = None

    def __init__(self, url: URL, patience: float) -> None:
        self.name = str(URL.create("postgresql", url.username, None, url.host, url.port, url.database))
        self._patience = patience
        with needs_extra("postgres", "PostgreSQL"):
            import psycopg  # noqa: F401
        # A server that vanishes must end in an error, not in a wait of a quarter of an hour.
        defaults = {"connect_timeout": "10", "tcp_user_timeout": "60000", "keepalives_idle": "60"}
        url = url.set(drivername="postgresql+psycopg", query={**defaults, **url.query})
        self.engine = create_engine(url, pool_pre_ping=True, client_encoding="utf8")

    def prepare(self, connection: Connection) -> None:
        """The server needs no setting up."""

    def lock(self, connection: Connection) -> None:
        connection.exec_driver_sql(f"SET LOCAL lock_timeout = {max(self._patience * 1000, 1):.0f}")
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_ADVISORY_LOCK})")

    def insert_new(self, table: Table) -> Insert:
        from sqlalchemy.dialects import postgresql  # slow to import

        return postgresql.insert(table).on_conflict_do_nothing()

    def load(self, connection: Connection, table: str, columns: list[str], rows: Iterable[Any]) -> None:
        driver: Any = connection.connection.dbapi_connection
        with driver.cursor().copy(f"COPY {table} ({', '.join(columns)}) FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)

    def scrub(self, connection: Connection) -> None:
        """Frees the rows' room for reuse. The server's log and backups are its administrator's."""
        connection.execution_options(isolation_level="AUTOCOMMIT").exec_driver_sql(
            "VACUUM radiofix_frames, radiofix_traffic"
        )

    def cause(self, error: BaseException) -> str:
        causes = {"53100": "the server's disk is full; free some room there", "55P03": _BUSY}
        said = " ".join(str(error).partition("\n")[0].split())  # further lines may quote rows
        return causes.get(getattr(error, "sqlstate", ""), f"{said}; check the server and the URL")

    def may_pass(self, error: BaseException) -> bool:
        """By its words, since a failure to connect carries no code."""
        return not _REFUSAL.search(str(error))


def backend_for(location: str, create: bool, patience: float) -> Sqlite | Postgres:
    """No error repeats a URL as it was typed, since a slip can put its password anywhere."""
    if not URL_ATTEMPT.match(location):
        return Sqlite(Path(location).expanduser(), create, patience)
    try:
        url = make_url(location.strip())
        kind = url.get_backend_name()
        if kind == "sqlite" and url.database and not url.host:
            return Sqlite(Path(url.database), create, patience)
        if kind in ("postgresql", "postgres") and location.count("@") <= bool(url.username):
            return Postgres(url, patience)
    except (ArgumentError, ValueError):
        pass
    raise SurveyError(
        f"the database URL cannot be used: give a path, or {_URL_FORM} with any @ in the password as %40"
    )
