"""A queue on disk for each target, and sending from it in order, at least once."""

import asyncio
import hashlib
import logging
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from radiofix_gateway.alerts.targets import Notify, RefusedError, Target, Traccar, UndeliveredError, Webhook
from radiofix_gateway.delivery.database import StateDatabase, Step
from radiofix_gateway.delivery.queue import DurableQueue, Table
from radiofix_gateway.outlets.record import Record
from radiofix_gateway.settings import Settings
from radiofix_gateway.status import Counters

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
MAX_WAITING = 20_000  # for each target; about 8 MB
_FIRST_RETRY, _LAST_RETRY = 0.5, 30.0  # seconds, doubling
_IN_MEMORY = 200  # positions that may wait for a healthy target without a write
_TARGETS = "CREATE TABLE IF NOT EXISTS targets (name TEXT PRIMARY KEY);"  # the tables of the last start


class Sender:
    def __init__(
        self, target: Target, database: StateDatabase, table: Table[bytes], counters: Counters
    ) -> None:
        self._target, self._counters = target, counters
        self.queue = DurableQueue(database, table, self._dropped, max_entries=MAX_WAITING)
        self._woken = asyncio.Event()
        self.problem: str | None = None

    def add(self, bodies: Iterable[bytes], must_keep: bool) -> None:
        self.queue.add(bodies)
        if must_keep or len(self.queue.unsaved) > _IN_MEMORY:
            self.queue.save()
        self._woken.set()

    async def run(self) -> None:
        delay = _FIRST_RETRY
        try:
            while True:
                while not (due := self.queue.after(0, 1)):
                    self._woken.clear()
                    await self._woken.wait()
                if await self._send(*due[0]):
                    delay = _FIRST_RETRY
                else:
                    self.queue.save()
                    await asyncio.sleep(delay)
                    delay = min(2 * delay, _LAST_RETRY)
        finally:
            await self._target.close()

    async def _send(self, number: int, body: bytes) -> bool:
        """Whether it is done with."""
        try:
            await self._target.send(body)
            self.problem = None
        except (RefusedError, UndeliveredError) as error:
            self.problem = f"{self._target.label}: {error}"
            if isinstance(error, UndeliveredError):
                log.warning(
                    "alert not delivered, trying again: target=%s cause=%s", self._target.label, error
                )
                return False
            self._counters.alerts_dropped += 1
            log.error("alert refused: target=%s cause=%s", self._target.label, error)
        self.queue.remove(number)
        self.queue.save_changes()
        return True

    def _dropped(self, count: int) -> None:
        self._counters.alerts_dropped += count
        log.error("too many alerts wait, oldest dropped: target=%s count=%d", self._target.label, count)


class Alerts:
    """Keep each sender's `run` running."""

    def __init__(self, path: Path, settings: Settings, counters: Counters) -> None:
        kinds = (Webhook, settings.webhook), (Notify, settings.notify), (Traccar, settings.traccar)
        targets: dict[str, Target] = {
            _table_name(kind, url): kind(url) for kind, urls in kinds for url in urls
        }
        tables = {name: Table(name, ("body BLOB",), bytes, lambda body: (body,)) for name in targets}
        self._database = StateDatabase(
            path, _TARGETS + "".join(each.definition for each in tables.values()), FORMAT_VERSION
        )
        _hand_over(self._database, set(targets), counters)
        self.senders = [Sender(targets[name], self._database, tables[name], counters) for name in targets]
        pairs = list(zip(self.senders, targets.values(), strict=True))
        self._of_positions = [sender for sender, target in pairs if isinstance(target, Traccar)]
        self._of_events = [sender for sender in self.senders if sender not in self._of_positions]

    @property
    def problem(self) -> str | None:
        return next((sender.problem for sender in self.senders if sender.problem), None)

    @property
    def waiting(self) -> int:
        return sum(len(sender.queue) for sender in self.senders)

    def add_events(self, events: Sequence[msgspec.Struct]) -> None:
        for sender in self._of_events if events else ():
            sender.add(map(msgspec.json.encode, events), must_keep=True)

    def add_positions(self, records: Sequence[Record]) -> tuple[()]:
        """An outlet."""
        for sender in self._of_positions:
            fixes = (record.named_position for record in records)
            sender.add(
                (msgspec.json.encode(fix) for fix in fixes if fix and fix.latitude is not None),
                must_keep=False,
            )
        return ()

    def forget(self, device: str) -> None:
        for queue in (sender.queue for sender in self.senders):
            for number, body in queue.after(0, len(queue)):
                if msgspec.json.decode(body).get("device", "").casefold() == device.casefold():
                    queue.remove(number)
            queue.save_changes()
        self._database.scrub()

    def save(self) -> None:
        for sender in self.senders:
            sender.queue.save()

    def close(self) -> None:
        self.save()
        self._database.close()


def _hand_over(database: StateDatabase, tables: set[str], counters: Counters) -> None:
    """What waits for a URL that was mended goes to the new one. For any other that is gone, it is dropped."""
    before = {name for (name,) in database.rows("SELECT name FROM targets")}
    if before == tables:
        return
    steps: list[Step] = [("DELETE FROM targets", [()]), ("INSERT INTO targets VALUES (?)", zip(tables))]
    stored = {name for (name,) in database.rows("SELECT name FROM sqlite_schema WHERE type = 'table'")}
    for old in stored - tables - {"targets"}:
        kind = old.partition("_")[0]
        gone, new = (
            [name for name in each if name.startswith(kind)] for each in (before - tables, tables - before)
        )
        if gone == [old] and len(new) == 1:
            steps.append((f"INSERT INTO {new[0]} (body) SELECT body FROM {old} ORDER BY id", [()]))
        elif count := database.number(f"SELECT count(*) FROM {old}"):
            counters.alerts_dropped += count
            log.error("alerts dropped, as their target is no longer given: kind=%s count=%d", kind, count)
        steps.append((f"DELETE FROM {old}", [()]))
    database.write(steps)


def _table_name(kind: type, url: str) -> str:
    return f"{kind.__name__.lower()}_{hashlib.sha256(url.encode()).hexdigest()[:16]}"
