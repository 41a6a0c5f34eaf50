"""Moves what has come in through the pipeline, and acknowledges it once it cannot be lost."""

import math
import time
from collections.abc import Callable, Sequence
from functools import partial

from radiofix_edge.intake import Intake
from radiofix_edge.mdot.stream import Decoded
from radiofix_gateway.alarm import Alarm
from radiofix_gateway.delivery.database import StateDatabase
from radiofix_gateway.delivery.outbox import Outbox
from radiofix_gateway.delivery.receipts import Progress, Receipts
from radiofix_gateway.service.inbox import Inbox
from radiofix_gateway.service.pipeline import Pipeline
from radiofix_gateway.sources.mqtt.connection import BURST_MESSAGES
from radiofix_gateway.sources.mqtt.session import Session
from radiofix_gateway.status import Counters

_BACKLOG_MEMORY = 3.0  # seconds


class Flow:
    def __init__(
        self,
        brokers: Sequence[Session],
        intake: Intake,
        pipeline: Pipeline,
        outbox: Outbox,
        spool: StateDatabase,
        counters: Counters,
    ) -> None:
        self._brokers, self._pipeline, self._outbox = brokers, pipeline, outbox
        self._receipts = Receipts(spool, self._safe)
        self.inbox = Inbox(intake, self._receipts, counters)
        self._merge_alarm = Alarm(self.turn)
        self._backlog_seen = -math.inf
        for session in brokers:
            session.on_message = partial(self.inbox.from_broker, session.broker, session.label)
            session.on_read = self.turn

    @property
    def has_backlog(self) -> bool:
        return self._outbox.is_behind or time.monotonic() - self._backlog_seen < _BACKLOG_MEMORY

    def turn(self) -> None:
        """Answer all that is ready, as one batch. It follows every read, so a lone frame never waits."""
        arrivals, redelivered, receipts = self.inbox.take()
        if len(receipts) >= BURST_MESSAGES // 2:
            self._backlog_seen = time.monotonic()
        self._pipeline.take(arrivals, redelivered)
        self._receipts.answered(receipts, self._newest())
        self._merge_alarm.set(self.inbox.intake.merger.next_deadline)
        self.settle()

    def from_port(self, port: str, decode: Callable[[], Decoded]) -> None:
        self.inbox.from_port(port, decode)
        self.turn()

    def settle(self) -> None:
        """After the broker or the survey database has taken something."""
        self._outbox.advance()
        is_behind = self._outbox.is_behind
        if not is_behind:  # or each few answers would cost a packet of acknowledgements
            self._receipts.settle()
        for session in self._brokers:
            if connection := session.connection:
                connection.pause(is_behind)

    def _newest(self) -> Progress:
        collector = self._pipeline.collector
        return Progress(self._outbox.queue.last, collector.queue.last if collector else 0)

    def _safe(self) -> Progress:
        collector, collected = self._pipeline.collector, 0
        if collector:
            # With no room anywhere, unacknowledged frames would stop the broker and with it the positions.
            is_given_up = collector.is_stuck and self._pipeline.locator
            collected = collector.queue.last if is_given_up else collector.queue.safe
        return Progress(self._outbox.queue.safe, collected)
