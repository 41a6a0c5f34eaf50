"""Answers on their way to the broker: in order, at least once, and on disk only when they have to wait."""

import itertools
import logging
from collections import OrderedDict, deque

from radiofix_gateway.counters import Counters
from radiofix_gateway.delivery.database import Spool
from radiofix_gateway.sources.mqtt.connection import Connection
from radiofix_gateway.sources.mqtt.session import Link
from radiofix_gateway.sources.mqtt.topics import Message

log = logging.getLogger(__name__)

MAX_IN_FLIGHT = 2000  # above one turn's frames, so that a healthy flow never touches the disk
MAX_IN_MEMORY = 10_000  # reached only when the disk refuses too


class Outbox:
    """Messages are numbered in turn. The oldest undelivered ones are in the spool, the rest in memory."""

    def __init__(self, link: Link | None, spool: Spool, counters: Counters) -> None:
        self._link, self._spool, self._counters = link, spool, counters
        self._connection: Connection | None = None
        self._in_flight: OrderedDict[int, int] = OrderedDict()  # packet id -> number
        self._unsaved: deque[Message] = deque()
        self._sent = spool.first - 1  # the last number handed to this connection
        self._stall_mark = 0
        self.last = spool.last  # the number of the newest message
        if link:
            link.on_delivered = self._delivered

    def __len__(self) -> int:
        return len(self._spool) + len(self._unsaved)

    @property
    def safe(self) -> int:
        """Every message up to this number is with the broker or on disk."""
        return self.last - len(self._unsaved)

    def add(self, messages: list[Message]) -> None:
        self._unsaved += messages
        self.last += len(messages)

    def advance(self) -> None:
        """Forget what was delivered, send what fits, and save what has to wait."""
        self._forget_delivered()
        connection = self._link.connection if self._link else None
        if connection and connection.ended.done():
            connection = None
        if connection is not self._connection:
            self._connection = connection
            self._in_flight.clear()
            self._sent = self.last - len(self)
        if connection and self._sent < self.last:
            self._send(connection)
        if self._sent < self.last:
            self.save()

    def save_if_stalled(self) -> None:
        """Call now and then. A broker can hang long before its connection is known to be dead."""
        if self.safe < self._stall_mark:
            self.save()
        self._stall_mark = self.last

    def save(self) -> None:
        if not self._unsaved:
            return
        waiting = len(self)
        if self._spool.append(self.safe + 1, self._unsaved):
            self._unsaved.clear()
        elif len(self._unsaved) > MAX_IN_MEMORY:
            self._spool.remove_through(self._spool.last)
            while len(self._unsaved) > MAX_IN_MEMORY:
                self._unsaved.popleft()
        if dropped := waiting - len(self):
            self._counters.answers_dropped += dropped
            self._sent = max(self._sent, self.last - len(self))
            log.error("spool full, oldest answers dropped: count=%d", dropped)

    def _delivered(self, packet_id: int) -> None:
        self._in_flight.pop(packet_id, None)

    def _forget_delivered(self) -> None:
        delivered = next(iter(self._in_flight.values())) - 1 if self._in_flight else self._sent
        if self._spool and delivered >= self._spool.first:
            self._spool.remove_through(delivered)
        for _ in range(delivered - self.safe):
            self._unsaved.popleft()

    def _send(self, connection: Connection) -> None:
        room = MAX_IN_FLIGHT - len(self._in_flight)
        if self._sent < self.safe:
            due = self._spool.after(self._sent, room)
        else:
            start = self._sent - self.safe
            due = list(enumerate(itertools.islice(self._unsaved, start, start + room), self._sent + 1))
        for number, message in due:
            self._in_flight[connection.publish(message)] = self._sent = number
