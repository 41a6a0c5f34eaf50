"""What waits on disk: answers for a broker that is away, and uplinks inside a busy merge window.

A healthy, quiet service writes neither.
"""

import logging
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from radiofix_edge.errors import RadiofixError
from radiofix_gateway.sources.mqtt.topics import Message

log = logging.getLogger(__name__)

# A commit is a plain append to the log, which outlives kill -9; flushing each would wear out an SD card.
# Small pages keep that append small. The exclusive lock spares the shared-memory file.
_NEW_FILE = "PRAGMA page_size = 1024; PRAGMA auto_vacuum = FULL;"
_SET_UP = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    PRAGMA journal_size_limit = 2000000;
    PRAGMA cache_size = -256;
"""
_TABLES = """
    CREATE TABLE IF NOT EXISTS answers (id INTEGER PRIMARY KEY, topic TEXT, payload BLOB, retain INTEGER);
    CREATE TABLE IF NOT EXISTS parked (id INTEGER PRIMARY KEY, source TEXT, topic TEXT, payload BLOB, time);
"""
_PAGE_BYTES = 1024
_TRIM_SHARE = 20  # a full spool drops a twentieth of its answers at a time


def open_database(path: Path, tables: str, version: int = 0) -> sqlite3.Connection:
    """A database in the state folder. One that is damaged is set aside, and a newer one is refused."""
    try:
        return _open(path, tables, version)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname not in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
            raise RadiofixError(f"{path}: {error}; the state folder needs a writable disk") from error
        # Nobody is there to mend a gateway after a power cut, and new frames matter more than old.
        aside = path.replace(path.with_suffix(".damaged"))
        log.error("damaged %s set aside: file=%s cause=%s", path.stem, aside, error)
        return _open(path, tables, version)


def _open(path: Path, tables: str, version: int) -> sqlite3.Connection:
    path.touch(0o600)
    db = sqlite3.connect(path)
    try:
        # Opening one that exists writes nothing, so the service starts on a full disk too.
        first = "" if path.stat().st_size else f"{_NEW_FILE} PRAGMA user_version = {version};"
        db.executescript(f"PRAGMA locking_mode = EXCLUSIVE; {first}")
        [(found,)] = db.execute("PRAGMA user_version")
        if found > version:
            raise RadiofixError(
                f"{path}: format {found} is newer than this radiofix reads ({version}); upgrade radiofix"
            )
        db.executescript(_SET_UP + tables)
    except BaseException:
        db.close()
        raise
    return db


class Parked(NamedTuple):
    id: int
    source: str
    topic: str
    payload: bytes
    time: float  # of arrival


class Spool:
    """Methods that write return False, and log why, if the disk refuses."""

    def __init__(self, path: Path, max_bytes: float) -> None:
        self._path = path
        self._max_pages = max_bytes / _PAGE_BYTES
        self._db = open_database(path, _TABLES)
        self.last_parked = self._number("SELECT max(id) FROM parked")
        # Answers have rising ids without gaps. The spool is empty when first > last.
        self.first: int = self._number("SELECT min(id) FROM answers") or 1
        self.last: int = self._number("SELECT max(id) FROM answers")

    def __len__(self) -> int:
        return self.last - self.first + 1

    def append(self, first_id: int, messages: Sequence[Message]) -> bool:
        rows = ((first_id + index, *message) for index, message in enumerate(messages))
        if not self._write("INSERT OR REPLACE INTO answers VALUES (?, ?, ?, ?)", rows):
            return False
        if not self:
            self.first = first_id
        self.last = first_id + len(messages) - 1
        while self and self._number("PRAGMA page_count") > self._max_pages:
            if not self.remove_through(self.first + len(self) // _TRIM_SHARE):
                break
        return True

    def after(self, last_id: int, count: int) -> list[tuple[int, Message]]:
        query = "SELECT * FROM answers WHERE id > ? ORDER BY id LIMIT ?"
        rows = self._db.execute(query, (last_id, count))
        return [(id_, Message(topic, payload, bool(retain))) for id_, topic, payload, retain in rows]

    def remove_through(self, last_id: int) -> bool:
        self.first = min(last_id, self.last) + 1
        return self._write("DELETE FROM answers WHERE id <= ?", [(last_id,)])

    def park(self, uplinks: Iterable[Parked]) -> bool:
        return self._write("INSERT OR REPLACE INTO parked VALUES (?, ?, ?, ?, ?)", uplinks)

    def parked(self) -> list[Parked]:
        return [Parked(*row) for row in self._db.execute("SELECT * FROM parked ORDER BY id")]

    def unpark(self, ids: Iterable[int]) -> bool:
        return self._write("DELETE FROM parked WHERE id = ?", ((id_,) for id_ in ids))

    def close(self) -> None:
        self._db.close()

    def _number(self, query: str) -> int:
        with closing(self._db.execute(query)) as cursor:
            return cursor.fetchone()[0] or 0

    def _write(self, statement: str, rows: Iterable[Sequence[Any]]) -> bool:
        try:
            with self._db:
                self._db.executemany(statement, rows)
        except sqlite3.OperationalError as error:
            log.error("cannot write the spool; free some disk space: file=%s cause=%s", self._path, error)
            return False
        return True
