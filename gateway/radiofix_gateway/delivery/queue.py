"""The one durable queue. It holds answers, parked uplinks, survey frames and events."""

import itertools
import math
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from radiofix_gateway.delivery.database import StateDatabase, Step

MAX_IN_MEMORY = 10_000  # entries; reached only when the disk refuses
_TRIM_SHARE = 20  # a full file drops a twentieth of its entries at a time

Entry = TypeVar("Entry")


class Table(NamedTuple, Generic[Entry]):
    """How one kind of entry is stored."""

    name: str
    columns: tuple[str, ...]
    unpack: Callable[..., Entry]  # from a value for each column
    pack: Callable[[Any], Sequence[Any]] = tuple

    @property
    def definition(self) -> str:
        return f"CREATE TABLE IF NOT EXISTS {self.name} (id INTEGER PRIMARY KEY, {', '.join(self.columns)});"


class DurableQueue(Generic[Entry]):
    """Entries are numbered in turn, and stay in memory until `save`. One removed by then costs no write.

    Past a limit the oldest are dropped, and `on_drop` is told how many.
    """

    def __init__(
        self,
        database: StateDatabase,
        table: Table[Entry],
        on_drop: Callable[[int], None] = lambda count: None,
        *,
        max_bytes: float = math.inf,
        max_entries: float = math.inf,
    ) -> None:
        self._database, self._table, self._on_drop = database, table, on_drop
        self._max_bytes, self._max_entries = max_bytes, max_entries
        self.unsaved: OrderedDict[int, Entry] = OrderedDict()  # all newer than the saved ones
        self._changes: dict[int, Entry | None] = {}  # to saved entries, until the next write
        self.saved = database.number(f"SELECT count(*) FROM {table.name}")
        self.last = database.number(f"SELECT max(id) FROM {table.name}")  # the number of the newest entry
        self.is_refused = False  # the disk would not take the unsaved entries

    def __len__(self) -> int:
        return self.saved + len(self.unsaved)

    @property
    def safe(self) -> int:
        """Every entry up to this number is on disk, or removed."""
        return next(iter(self.unsaved), self.last + 1) - 1

    def add(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            self.last += 1
            self.unsaved[self.last] = entry
        if self.is_refused:
            self._drop([*itertools.islice(self.unsaved, max(len(self.unsaved) - MAX_IN_MEMORY, 0))])

    def after(self, number: int, count: int) -> list[tuple[int, Entry]]:
        """The oldest entries with a higher number."""
        found: list[tuple[int, Entry]] = []
        query = f"SELECT * FROM {self._table.name} WHERE id > ? ORDER BY id LIMIT ?"
        while self.saved and number < self.safe and len(found) < count:
            if not (rows := self._database.rows(query, number, count - len(found))):
                break
            for number, *values in rows:
                entry = self._changes[number] if number in self._changes else self._unpacked(number, values)
                found += [] if entry is None else [(number, entry)]
        # Senders ask for the newest few of many.
        newer = [*itertools.takewhile(lambda item: item[0] > number, reversed(self.unsaved.items()))]
        return found + newer[::-1][: count - len(found)]

    def replace(self, number: int, entry: Entry) -> None:
        if number in self.unsaved:
            self.unsaved[number] = entry
        elif self._is_saved(number):
            self._changes[number] = entry

    def remove(self, number: int) -> None:
        """One that has gone already is passed over."""
        if self.unsaved.pop(number, None) is None and self._is_saved(number):
            self._changes[number] = None
            self.saved -= 1
        if not self.unsaved:
            self.is_refused = False

    def save_changes(self) -> None:
        """Write what became of the saved entries, and leave the new ones in memory."""
        if self._changes:
            self._write({})

    def save(self, *with_them: Step) -> bool:
        """Write everything in one transaction with these further steps. False if the disk refuses."""
        if not (self.unsaved or self._changes or with_them):
            return True
        self.is_refused = not self._write(self.unsaved, *with_them)
        if self.is_refused:
            return False
        self.saved += len(self.unsaved)
        self.unsaved.clear()
        while self.saved and not self._changes and (excess := self._excess()):
            self._drop([number for number, _ in self.after(0, excess)])
            self.save_changes()
        return True

    def _unpacked(self, number: int, values: list[Any]) -> Entry | None:
        try:
            return self._table.unpack(*values)
        except ValueError:  # damage within one row, which SQLite cannot see
            self._drop([number])
            return None

    def _excess(self) -> int:
        if self._database.size > self._max_bytes:
            return self.saved // _TRIM_SHARE + 1
        return int(max(self.saved - self._max_entries, 0))

    def _drop(self, numbers: list[int]) -> None:
        for number in numbers:
            self.remove(number)
        if numbers:
            self._on_drop(len(numbers))

    def _is_saved(self, number: int) -> bool:
        if number in self._changes:
            return self._changes[number] is not None
        return bool(
            self.saved and self._database.rows(f"SELECT 1 FROM {self._table.name} WHERE id = ?", number)
        )

    def _write(self, new: dict[int, Entry], *with_them: Step) -> bool:
        name, columns, _, pack = self._table
        entries = itertools.chain(self._changes.items(), new.items())
        gone = ((number,) for number, entry in self._changes.items() if entry is None)
        kept = ((number, *pack(entry)) for number, entry in entries if entry is not None)
        steps = (
            (f"DELETE FROM {name} WHERE id = ?", gone),
            (f"REPLACE INTO {name} VALUES (?{', ?' * len(columns)})", kept),
        )
        if not self._database.write([*steps, *with_them]):
            return False
        self._changes.clear()
        return True
