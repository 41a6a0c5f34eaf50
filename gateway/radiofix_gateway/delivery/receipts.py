"""Acknowledging each uplink only once it can no longer be lost.

That is when its answer is with the broker or in the spool, and a survey frame is on disk. An uplink that
waits in a merge window has no answer yet, and a broker stops sending while too many are unacknowledged, so
then the waiting ones are parked on disk and acknowledged early.
"""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec

from radiofix_gateway.delivery.database import StateDatabase
from radiofix_gateway.delivery.queue import DurableQueue, Table
from radiofix_gateway.sources.mqtt.connection import Connection


class Parked(NamedTuple):
    source: str
    topic: str
    payload: bytes
    time: float  # of arrival


class Progress(NamedTuple):
    """A number in the queue of answers, and one in that of survey frames."""

    answer: int = 0
    collected: int = 0


_NOTHING = Progress()
PARKED = Table("parked", ("source TEXT", "topic TEXT", "payload BLOB", "time"), Parked)


class Receipt(msgspec.Struct, eq=False, gc=False):
    """One message's way through the service."""

    time: float  # of arrival, by the wall clock
    source: str = ""
    topic: str = ""
    payload: bytes = b""
    redelivered: bool = False
    packet_id: int = 0
    unanswered: int = 0  # its uplinks that are still to be located
    caused: Progress = _NOTHING  # the last entries that it led to
    parked_number: int = 0


@dataclass(slots=True)
class _Owed:
    limit: int
    receipts: deque[Receipt] = field(default_factory=deque)
    merging: list[Receipt] = field(default_factory=list)  # those of them that may have to be parked


class Receipts:
    def __init__(self, spool: StateDatabase, safe: Callable[[], Progress]) -> None:
        """`safe` says up to where nothing can be lost any more."""
        self._parked, self._safe = DurableQueue(spool, PARKED), safe
        self._owed: dict[Connection, _Owed] = {}
        self._answered_parked: deque[Receipt] = deque()

    def left_parked(self) -> list[Receipt]:
        """The messages that an earlier run had acknowledged and not answered."""
        return [
            Receipt(time, source, topic, payload, redelivered=True, parked_number=number)
            for number, (source, topic, payload, time) in self._parked.after(0, len(self._parked))
        ]

    def owe(self, connection: Connection, receipt: Receipt, limit: int) -> None:
        """Acknowledge in due course. `limit` is how many may be outstanding on the connection."""
        if connection not in self._owed:
            self._owed[connection] = _Owed(limit)
        self._owed[connection].receipts.append(receipt)
        self._owed[connection].merging.append(receipt)

    def answered(self, receipts: Iterable[Receipt], caused: Progress) -> None:
        """One uplink of each is done with."""
        for receipt in receipts:
            receipt.unanswered -= 1
            receipt.caused = caused
            if receipt.parked_number and not receipt.unanswered:
                self._answered_parked.append(receipt)

    def settle(self) -> None:
        """Acknowledge what can be, in order of arrival as MQTT requires."""
        safe = self._safe()
        for connection, owed in list(self._owed.items()):
            if not connection.is_open:  # the broker will send these again
                del self._owed[connection]
                continue
            owed.merging = [receipt for receipt in owed.merging if receipt.unanswered]
            _acknowledge(connection, owed.receipts, safe)
            if len(owed.receipts) >= owed.limit and owed.merging and self._park(owed.merging):
                owed.merging = []
                _acknowledge(connection, owed.receipts, safe)
        while self._answered_parked and _is_safe(self._answered_parked[0], safe):
            self._parked.remove(self._answered_parked.popleft().parked_number)
        self._parked.save_changes()

    def _park(self, receipts: list[Receipt]) -> bool:
        numbered = list(enumerate(receipts, self._parked.last + 1))
        self._parked.add(Parked(each.source, each.topic, each.payload, each.time) for each in receipts)
        is_saved = self._parked.save()
        for number, receipt in numbered:
            if is_saved:
                receipt.parked_number, receipt.payload = number, b""
            else:
                self._parked.remove(number)
        return is_saved


def _acknowledge(connection: Connection, receipts: deque[Receipt], safe: Progress) -> None:
    while receipts and (receipts[0].parked_number or _is_safe(receipts[0], safe)):
        connection.acknowledge(receipts.popleft().packet_id)


def _is_safe(receipt: Receipt, safe: Progress) -> bool:
    answer, collected = receipt.caused
    return not receipt.unanswered and answer <= safe.answer and collected <= safe.collected
