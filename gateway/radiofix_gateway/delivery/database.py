"""A SQLite file in the state folder."""

import logging
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import Any

from radiofix_edge.errors import RadiofixError, refuse_newer

log = logging.getLogger(__name__)

# A commit is a plain append to the log, which outlives kill -9; flushing each would wear out an SD card.
# Small pages keep that append small. The exclusive lock spares the shared-memory file.
_PAGE_BYTES = 1024
_NEW_FILE = f"PRAGMA page_size = {_PAGE_BYTES}; PRAGMA auto_vacuum = FULL;"
_SET_UP = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    PRAGMA journal_size_limit = 2000000;
    PRAGMA cache_size = -256;
    PRAGMA secure_delete = FAST;
"""
_SALVAGED_AT_ONCE = 10_000  # rows

Step = tuple[str, Iterable[Sequence[Any]]]  # a statement, and the values for each time that it runs


class StateDatabase:
    def __init__(self, path: Path, tables: str, version: int = 0) -> None:
        """A damaged file is set aside, and what can be read of it is kept. A newer one is refused."""
        self.path = path
        try:
            self._db = _open(path, tables, version)
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise RadiofixError(f"{path}: {error}; the state folder needs a writable disk") from error
            # Nobody is there to mend a gateway after a power cut, and new frames matter more than old.
            aside = set_aside(path, error)
            self._db = _open(path, tables, version)
            with suppress(sqlite3.OperationalError):  # the service starts on a full disk too
                salvage(aside, self._db)

    @property
    def size(self) -> int:
        """In bytes."""
        return self.number("PRAGMA page_count") * _PAGE_BYTES

    def rows(self, query: str, *values: object) -> list[Any]:
        return self._db.execute(query, values).fetchall()

    def number(self, query: str, *values: object) -> int:
        """The one that the query gives, or 0 for NULL."""
        return int(self.rows(query, *values)[0][0] or 0)

    def write(self, steps: Iterable[Step]) -> bool:
        """All or nothing. Returns False, and logs why, if the disk refuses."""
        try:
            with self._db:
                for statement, rows in steps:
                    self._db.executemany(statement, rows)
        except sqlite3.OperationalError as error:
            log.error("cannot write the state; free some disk space: file=%s cause=%s", self.path, error)
            return False
        return True

    def scrub(self) -> None:
        """Leave no trace of deleted rows in the log."""
        with suppress(sqlite3.OperationalError):
            self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self._db.close()


def is_damage(error: sqlite3.DatabaseError) -> bool:
    # Python's own errors, such as of text that is not UTF-8, have no name.
    return getattr(error, "sqlite_errorname", "SQLITE_CORRUPT").startswith(
        ("SQLITE_CORRUPT", "SQLITE_NOTADB")
    )


def set_aside(path: Path, cause: Exception) -> Path:
    aside = path.replace(path.with_suffix(".damaged"))
    with suppress(FileNotFoundError):
        Path(f"{path}-wal").replace(f"{aside}-wal")
    log.error("damaged %s set aside: file=%s cause=%s", path.stem, aside, cause)
    return aside


def salvage(damaged: Path, db: sqlite3.Connection) -> None:
    """Copies what can be read of the tables that `db` has."""
    tables = db.execute("SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY name").fetchall()
    with closing(sqlite3.connect(damaged)) as old:
        for (table,) in tables:
            rows = _readable(old, table)
            while some := list(islice(rows, _SALVAGED_AT_ONCE)):
                with db:
                    db.executemany(f"REPLACE INTO {table} VALUES (?{', ?' * (len(some[0]) - 1)})", some)


def delete_set_aside(folder: Path) -> None:
    """A device cannot be picked out of a damaged file."""
    for file in [*folder.glob("*.damaged"), *folder.glob("*.damaged-*")]:
        file.unlink()


def _readable(damaged: sqlite3.Connection, table: str) -> Iterator[Any]:
    """From both ends, up to the damage."""
    for direction in ("ASC", "DESC"):
        with suppress(sqlite3.DatabaseError):
            yield from damaged.execute(f"SELECT * FROM {table} ORDER BY 1 {direction}")
            return


def _open(path: Path, tables: str, version: int) -> sqlite3.Connection:
    path.touch(0o600)
    db = sqlite3.connect(path)
    try:
        # Opening one that exists writes nothing, so the service starts on a full disk too.
        first = "" if path.stat().st_size else f"{_NEW_FILE} PRAGMA user_version = {version};"
        db.executescript(f"PRAGMA locking_mode = EXCLUSIVE; {first}")
        [(found,)] = db.execute("PRAGMA user_version")
        refuse_newer(f"{path}: state", found, version)
        db.executescript(_SET_UP + tables)
        if (verdict := db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(" ".join(verdict.split()))
    except BaseException:
        db.close()
        raise
    return db
