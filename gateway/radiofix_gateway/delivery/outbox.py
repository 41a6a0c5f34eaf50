"""Answers on their way to the broker: in order, at least once, and on disk only when they have to wait."""

import logging
from collections.abc import Iterable
from functools import partial

from paho.mqtt.reasoncodes import ReasonCode

from radiofix_gateway.delivery.database import StateDatabase
from radiofix_gateway.delivery.queue import DurableQueue, Table
from radiofix_gateway.sources.mqtt.connection import BURST_MESSAGES, Connection
from radiofix_gateway.sources.mqtt.session import Session
from radiofix_gateway.sources.mqtt.topics import Message, is_of_device
from radiofix_gateway.status import Counters

log = logging.getLogger(__name__)

ANSWERS = Table(
    "answers",
    ("topic TEXT", "payload BLOB", "retain INTEGER"),
    lambda topic, payload, retain: Message(topic, payload, bool(retain)),
)
MAX_UNCONFIRMED = 2000  # above two bursts' messages, so that a healthy flow never touches the disk
# Messages that go singly after a break. A broker that closes on a refusal loses a batch's replies.
_SINGLY = 50
_QUOTA_EXCEEDED = 151


class Outbox:
    def __init__(
        self, session: Session | None, spool: StateDatabase, max_bytes: float, counters: Counters
    ) -> None:
        self._session, self._spool, self._counters = session, spool, counters
        self.queue = DurableQueue(spool, ANSWERS, self._dropped, max_bytes=max_bytes)
        self._connection: Connection | None = None
        self._sent = 0  # the last number handed to this connection
        self._unconfirmed = 0  # how many await a reply
        self._stall_mark = self._singly = 0
        self._refused_topic: str | None = None
        self.problem: str | None = None

    @property
    def is_behind(self) -> bool:
        """Whether more uplinks should wait a moment, rather than send their answers by way of the disk."""
        return (
            len(self.queue.unsaved) >= BURST_MESSAGES and bool(self._connection) and not self.queue.is_refused
        )

    def send(self, messages: Iterable[Message]) -> None:
        if self._session:
            self.queue.add(messages)
            self.advance()

    def advance(self) -> None:
        """Forget what was delivered, send what fits, and save what has to wait."""
        queue, connection = self.queue, self._session.connection if self._session else None
        if connection is not self._connection:
            if self._unconfirmed or self.problem:
                self._singly = _SINGLY
            self._connection, self._sent, self._unconfirmed = connection, 0, 0
        window = 1 if self._singly else MAX_UNCONFIRMED
        if connection and self._sent < queue.last and self._unconfirmed <= window // 2:
            for number, message in queue.after(self._sent, window - self._unconfirmed):
                self._sent, self._unconfirmed = number, self._unconfirmed + 1
                connection.publish(message, partial(self._replied, connection, number, message.topic))
        if queue.unsaved and self._sent < queue.last:
            queue.save()
        queue.save_changes()

    def forget(self, device: str) -> None:
        """Its answers that still wait for the broker."""
        for number, message in self.queue.after(self._sent, len(self.queue)):
            if is_of_device(message.topic, device):
                self.queue.remove(number)
        self.queue.save_changes()
        self._spool.scrub()

    def save_if_stalled(self) -> None:
        """Call now and then. A broker can hang long before its connection is known to be dead."""
        if self.queue.safe < self._stall_mark:
            self.queue.save()
        self._stall_mark = self.queue.last

    def _replied(self, connection: Connection, number: int, topic: str, reason: ReasonCode) -> None:
        if connection is self._connection:
            self._unconfirmed -= 1
            self._singly -= bool(self._singly)
        if reason.value == _QUOTA_EXCEEDED:  # it passes, and the next connection starts from this message
            connection.end(ConnectionError(f"the broker takes no more for now ({reason})"))
            return
        if reason.is_failure:
            # Not kept, or one forbidden topic would hold up all the others for ever.
            self._counters.answers_dropped += 1
            self._refused_topic = topic
            self.problem = f"the broker refuses answers ({reason}); check its access list and limits"
            log.error("answer refused by the broker: cause=%s topic=%s", reason, topic)
        elif topic == self._refused_topic:
            self._refused_topic = self.problem = None
        self.queue.remove(number)

    def _dropped(self, count: int) -> None:
        self._counters.answers_dropped += count
        log.error("spool full, oldest answers dropped: count=%d", count)
