"""What the sources deliver, on its way through the intake: counted, logged, and given a receipt."""

import logging
import time
from collections.abc import Callable
from typing import NamedTuple, cast

from radiofix_edge.errors import InputError
from radiofix_edge.frame import Frame
from radiofix_edge.intake import Intake
from radiofix_edge.intake.merge import Merged
from radiofix_edge.mdot.stream import Decoded
from radiofix_gateway.delivery.receipts import Receipt, Receipts
from radiofix_gateway.settings import BrokerSettings
from radiofix_gateway.sources.mqtt.connection import Connection, Incoming
from radiofix_gateway.status import Counters

log = logging.getLogger(__name__)


class Batch(NamedTuple):
    arrivals: list[tuple[Frame, float]]  # each frame as it was decoded, and when it came by the wall clock
    redelivered: set[int]  # indices of those that may have been answered before
    receipts: list[Receipt]  # one for each copy, also of copies that gave no frame


class Inbox:
    def __init__(self, intake: Intake, receipts: Receipts, counters: Counters) -> None:
        self.intake, self._receipts, self._counters = intake, receipts, counters
        self.is_closing = False
        self.signals: dict[str, Callable[[Incoming], None]] = {}  # by topic, for what is no uplink
        self._finished: list[Merged] = []

    def resume(self) -> None:
        """Take the messages that an earlier run had parked."""
        for receipt in self._receipts.left_parked():
            receipt.unanswered = 1  # so that it is unparked even if it holds no uplink
            self._finished.append(Merged(None, (receipt,)))
            self._add_message(receipt)

    def from_broker(
        self, broker: BrokerSettings, label: str, connection: Connection, message: Incoming
    ) -> None:
        topic, packet_id = message.topic, message.packet_id
        if self.is_closing and packet_id:
            return  # unacknowledged, so the broker keeps it for the next start
        receipt = Receipt(time.time(), label, topic, message.payload, message.redelivered, packet_id)
        if signal := self.signals.get(topic):
            signal(message)
        elif message.retained:
            self._counters.messages += 1
            self._counters.ignored += 1
            log.warning("retained message ignored, since it may be old: topic=%s", topic)
        else:
            self._counters.messages += 1
            self._add_message(receipt)
        if packet_id:
            self._receipts.owe(connection, receipt, broker.max_unacknowledged)

    def from_port(self, port: str, decode: Callable[[], Decoded]) -> None:
        self._add(decode, Receipt(time.time(), port))

    def take(self) -> Batch:
        """The frames whose wait for copies is over, which at a stop is all of them."""
        finished, self._finished = self._finished, []
        finished += self.intake.due() if self.is_closing else self.intake.due(time.monotonic())
        batch = Batch([], set(), [])
        for merged in finished:
            receipts = cast(tuple[Receipt, ...], merged.receipts)
            batch.receipts.extend(receipts)
            if merged.frame:
                if receipts[0].redelivered:
                    batch.redelivered.add(len(batch.arrivals))
                batch.arrivals.append((merged.frame, receipts[0].time))
        return batch

    def _add_message(self, receipt: Receipt) -> None:
        self._add(lambda: self.intake.decode(receipt.source, receipt.topic, receipt.payload), receipt)

    def _add(self, decode: Callable[[], Decoded], receipt: Receipt) -> None:
        """Whatever goes wrong in `decode` costs that input alone."""
        try:
            decoded = decode()
        except Exception as error:  # else the broker would bring the same message to every restart
            decoded = [InputError(f"a fault in radiofix, please report it: {error!r}")]
        now = time.monotonic()
        for item in decoded:
            if isinstance(item, InputError):
                self._counters.rejected += 1
                log.warning(
                    "rejected: cause=%s source=%s topic=%s", item, receipt.source, receipt.topic or "-"
                )
            else:
                receipt.unanswered += 1
                self._finished += self.intake.add(item, now, receipt)
