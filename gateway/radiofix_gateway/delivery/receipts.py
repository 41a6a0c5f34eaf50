"""Acknowledging each uplink only once it can no longer be lost.

That is when its answer is with the broker or in the spool, and a survey frame is on disk. An uplink that
waits in a merge window has no answer yet, and a broker stops sending while too many are unacknowledged, so
then the waiting ones are parked on disk and acknowledged early.
"""

import itertools
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from radiofix_gateway.delivery.database import Parked, Spool
from radiofix_gateway.delivery.outbox import Outbox
from radiofix_gateway.sources.mqtt.connection import Connection


@dataclass(slots=True, eq=False)
class Receipt:
    """One message's way through the service."""

    time: float  # of arrival, by the wall clock
    source: str = ""
    topic: str = ""
    payload: bytes = b""
    redelivered: bool = False
    packet_id: int = 0
    unanswered: int = 0  # its uplinks that are still to be located
    answer: int = 0  # the outbox's number for the last message that it caused
    collected: int = 0  # the collector's number for the last frame that it caused
    parked_id: int = 0


@dataclass(slots=True)
class _Owed:
    limit: int
    receipts: deque[Receipt] = field(default_factory=deque)


class Receipts:
    def __init__(self, outbox: Outbox, spool: Spool, collected: Callable[[], int]) -> None:
        """`collected` gives the collector's number up to which frames may be acknowledged."""
        self._outbox, self._spool, self._collected = outbox, spool, collected
        self._owed: dict[Connection, _Owed] = {}
        self._answered_parked: deque[Receipt] = deque()
        self._parked_ids = itertools.count(spool.last_parked + 1)

    def owe(self, connection: Connection, receipt: Receipt, limit: int) -> None:
        """Acknowledge in due course. `limit` is how many may be outstanding on the connection."""
        if connection not in self._owed:
            self._owed[connection] = _Owed(limit)
        self._owed[connection].receipts.append(receipt)

    def answered(self, receipts: Iterable[Receipt], collected: int = 0) -> None:
        """One uplink of each is done with, and what it caused is in the outbox and the collector."""
        for receipt in receipts:
            receipt.unanswered -= 1
            receipt.answer, receipt.collected = self._outbox.last, max(collected, receipt.collected)
            if receipt.parked_id and not receipt.unanswered:
                self._answered_parked.append(receipt)

    def settle(self) -> None:
        """Acknowledge what can be, in order of arrival as MQTT requires."""
        for connection, owed in list(self._owed.items()):
            if connection.ended.done():  # the broker will send these again
                del self._owed[connection]
                continue
            self._acknowledge(connection, owed.receipts)
            if len(owed.receipts) >= owed.limit and self._park(owed.receipts):
                self._acknowledge(connection, owed.receipts)
        done = []
        while self._answered_parked and self._is_safe(self._answered_parked[0]):
            done.append(self._answered_parked.popleft().parked_id)
        if done:
            self._spool.unpark(done)

    def _acknowledge(self, connection: Connection, receipts: deque[Receipt]) -> None:
        while receipts and (receipts[0].parked_id or self._is_safe(receipts[0])):
            connection.acknowledge(receipts.popleft().packet_id)

    def _is_safe(self, receipt: Receipt) -> bool:
        if receipt.unanswered or receipt.answer > self._outbox.safe:
            return False
        return not receipt.collected or receipt.collected <= self._collected()

    def _park(self, receipts: Iterable[Receipt]) -> bool:
        waiting = {next(self._parked_ids): r for r in receipts if r.unanswered and not r.parked_id}
        rows = [Parked(id_, r.source, r.topic, r.payload, r.time) for id_, r in waiting.items()]
        if not (rows and self._spool.park(rows)):
            return False
        for id_, receipt in waiting.items():
            receipt.parked_id, receipt.payload = id_, b""
        return True
