"""Gathers the service's positions and events, and writes them in batches away from the event loop."""

import asyncio
import logging
import math
import sqlite3
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

import msgspec

from radiofix_edge.answer import Position
from radiofix_edge.zones.events import Event
from radiofix_gateway.background import in_background
from radiofix_gateway.delivery.database import is_damage, set_aside
from radiofix_gateway.history.store import DAY, Batch, HistoryStore, Row, fields_of, key_of, number_of
from radiofix_gateway.outlets.record import Record

log = logging.getLogger(__name__)

_INTERVAL = 10.0  # seconds between writes, which spares an SD card
_FULL_BATCH, _MOST_WAITING = 2000, 50_000  # positions
_TRIM_INTERVAL = 3600.0  # seconds, while nothing is added

Result = TypeVar("Result")


class History:
    """An outlet. Keep `run` running, and await `flush` at a stop."""

    def __init__(self, path: Path, days: float, max_bytes: float) -> None:
        self._path, self._days, self._max_bytes = path, days, max_bytes
        self._positions: list[Row] = []
        self._latest: dict[str, Row | None] = {}  # None for a device that has made room
        self._events: list[Event] = []
        self._is_full, self._turn = asyncio.Event(), asyncio.Lock()
        self._trimmed = -math.inf
        self.problem: str | None = None
        self._store: HistoryStore | None = None

    def restored(self, events: int) -> tuple[list[tuple[float, Position]], list[Event]]:
        """Each device's last position, and that many of the newest events. Call it before `run`."""
        try:
            return self._mending(lambda store: (store.latest(), store.events(events)))
        except (sqlite3.DatabaseError, msgspec.DecodeError) as error:
            self._fail(error)
            return [], []

    def __call__(self, records: Sequence[Record]) -> tuple[()]:
        for record in records:
            if evicted := record.answer.timing.forgotten:
                self._latest[key_of(evicted)] = None
            if (fix := record.named_position) and (moment := record.answer.timing.time) is not None:
                row = key_of(fix.device), moment, fields_of(fix), number_of(record.frame)
                self._positions.append(row)
                if not fix.late:
                    self._latest[row[0]] = row
        if len(self._positions) >= _FULL_BATCH:
            del self._positions[:-_MOST_WAITING]
            self._is_full.set()
        return ()

    def add_events(self, events: Sequence[Event]) -> None:
        self._events += events

    async def run(self) -> None:
        while True:
            await asyncio.shield(self.flush())  # a stop must not free the turn while the thread writes
            with suppress(TimeoutError):
                async with asyncio.timeout(_INTERVAL):
                    await (asyncio.Event() if self.problem else self._is_full).wait()

    async def flush(self) -> None:
        async with self._turn:
            self._is_full.clear()
            positions, latest, events = self._positions, self._latest, self._events
            if not (positions or latest or events) and time.monotonic() < self._trimmed + _TRIM_INTERVAL:
                return
            self._positions, self._latest, self._events = [], {}, []
            evicted = [key for key, row in latest.items() if row is None]
            batch = Batch.of(positions, [row for row in latest.values() if row], events, evicted)
            try:
                await in_background(partial(self._mending, partial(self._write, batch)))
                self.problem = None
            except sqlite3.DatabaseError as error:
                self._positions, self._latest = positions + self._positions, latest | self._latest
                self._events = (events + self._events)[-_MOST_WAITING:]
                self._fail(error)

    async def read(self, reading: Callable[[HistoryStore], Result]) -> Result:
        """With all that has come so far, on a connection of its own."""

        def work() -> Result:
            with closing(HistoryStore(self._path)) as store:
                return reading(store)

        await asyncio.shield(self.flush())
        try:
            return await in_background(work)
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
        return await asyncio.shield(self._in_turn(reading))

    async def forget(self, device: str) -> bool:
        """False if the disk refuses."""
        await self.flush()
        try:
            await asyncio.shield(self._in_turn(lambda store: store.forget(device)))
        except sqlite3.DatabaseError as error:
            self._fail(error)
        return self.problem is None

    def close(self) -> None:
        if self._store:
            self._store.close()
            self._store = None

    def _opened(self) -> HistoryStore:
        self._store = self._store or HistoryStore(self._path, writable=True)
        return self._store

    async def _in_turn(self, work: Callable[[HistoryStore], Result]) -> Result:
        async with self._turn:
            return await in_background(partial(self._mending, work))

    def _mending(self, work: Callable[[HistoryStore], Result]) -> Result:
        """If it meets damage, it is done again on what can be read."""
        try:
            return work(self._opened())
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            self.close()
            damaged = set_aside(self._path, error)
        self._opened().salvage(damaged)
        return work(self._opened())

    def _write(self, batch: Batch, store: HistoryStore) -> None:
        now = time.time()
        is_trimmed = store.trim(int(now / DAY - self._days), self._max_bytes)
        store.add(int(now / DAY), batch)
        self._trimmed = time.monotonic() if is_trimmed else -math.inf
        for file in self._path.parent.glob(f"{self._path.stem}.damaged*"):  # its positions expire too
            with suppress(OSError):
                if file.stat().st_mtime < now - self._days * DAY:
                    file.unlink()

    def _fail(self, error: Exception) -> None:
        """Positions matter more than their history, so the service carries on."""
        self.close()
        self._trimmed = -math.inf  # so that the next turn tries again
        if isinstance(error, sqlite3.DatabaseError) and not is_damage(error):
            self.problem = f"cannot write the history ({error}); free some disk space"
            log.error("history not written: file=%s cause=%s", self._path, error)
        else:
            set_aside(self._path, error)
