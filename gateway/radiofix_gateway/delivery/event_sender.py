"""Hands each stored event to the broker once, also across a crash.

A crash between the broker's receipt and its reply leaves open whether an event arrived. So a lasting session
reads our own events back, and the broker keeps them for it while we are down. An event is sent again only
when that session has been emptied without it. Where reading back is not possible, it is marked `redelivered`.

Events leave on a session that does not last: a broker would take a new event for the repeat of a half-sent
one that had the same packet id before the crash.
"""

import asyncio
import logging
import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import msgspec
from paho.mqtt.reasoncodes import ReasonCode

from radiofix_gateway.delivery.events import KINDS, Sent, Waiting
from radiofix_gateway.delivery.queue import DurableQueue
from radiofix_gateway.sources.mqtt.connection import Connection, Incoming
from radiofix_gateway.sources.mqtt.session import LAST_RETRY, Session
from radiofix_gateway.sources.mqtt.topics import every_device

log = logging.getLogger(__name__)

READ_BACK_TOPICS = [every_device(kind) for kind in KINDS]
_BATCH = 100  # events under way at once
_TRANSIT = 1.0  # seconds that an event may take through the broker
_READER_PATIENCE = LAST_RETRY + 2  # seconds that a new connection waits for the reader's
_RETRY = 10.0  # seconds between offers of a refused event
_UNREAD = (
    "events are not read back, so the broker discards them or forbids reading them; check its access list"
)


class _Identified(msgspec.Struct):
    id: str


class EventSender:
    """Keep `run` running, and call `wake` when the queue has grown."""

    def __init__(self, queue: DurableQueue[Waiting], writer: Session, reader: Session, qos: int) -> None:
        self._queue, self._writer, self._reader, self._qos = queue, writer, reader, qos
        # All that may have arrived, from before the reader connects.
        self._under_way = {number: event for number, event in queue.after(0, len(queue)) if event.sent}
        self._reads_back: bool | None = None  # on the reader's present connection; None until it shows
        self._messages_read = 0
        self._unacknowledged: list[tuple[Connection, int]] = []
        # The first refused event of each topic. Its later ones wait too, to keep their order.
        self._refused: dict[str, tuple[int, ReasonCode]] = {}
        self._retry_at = 0.0
        self._suspects: set[int] = set()  # events that the broker may refuse
        self._woken, self._is_needed = asyncio.Event(), asyncio.Event()
        if queue:
            self._is_needed.set()
        writer.on_change = self._woken.set
        reader.on_message, reader.on_read, reader.on_change = (
            self._read_back,
            self._settle,
            self._reader_changed,
        )

    @property
    def problem(self) -> str | None:
        for _, reason in self._refused.values():
            return f"the broker refuses events ({reason}), so they wait; check its access list and limits"
        return _UNREAD if self._reads_back is False or self._reader.refused_topics else None

    async def once_needed(self, session: Session) -> None:
        """Runs one of its sessions from the first event on, which spares most brokers two clients."""
        await self._is_needed.wait()
        await session.run()

    def wake(self) -> None:
        self._is_needed.set()
        self._woken.set()

    async def run(self) -> None:
        while True:
            await self._until(lambda: self._queue and self._writer.connection)
            await self._until(lambda: self._reader.subscribed, _READER_PATIENCE)
            if connection := self._writer.connection:
                await self._resolve_doubts()
                await self._send_through(connection)
                self._suspects |= self._under_way.keys()  # one of them may have cost the connection

    async def _resolve_doubts(self) -> None:
        """Of the events that were under way when a connection ended."""
        is_emptied = await self._catch_up()
        for number, event in self._under_way.items():
            if not (is_emptied and event.sent == Sent.WATCHED):
                event = event.marked_redelivered()
            self._queue.replace(number, event._replace(sent=Sent.NO))
        self._suspects = {number for number in self._suspects if number in self._under_way}
        self._under_way.clear()

    async def _send_through(self, connection: Connection) -> None:
        """Until the connection ends."""
        clock, passed = asyncio.get_running_loop().time, 0
        while connection.is_open:
            retried = None
            if self._refused and clock() >= self._retry_at:
                self._retry_at, retried = clock() + _RETRY, next(iter(self._refused))
                self._suspects.add(number := self._refused.pop(retried)[0])
                passed = min(passed, number - 1)
            # Only MQTT 5 tells the in-flight limit, past which a broker drops QoS 2 without a word.
            is_known = self._writer.has_reason_codes and not (self._is_watching and self._reads_back is None)
            if batch := self._queue.after(passed, _BATCH if is_known and not self._suspects else 1):
                passed = batch[-1][0]
                await self._send(connection, {n: e for n, e in batch if e.message.topic not in self._refused})
                self._suspects = {number for number in self._suspects if number > passed}
                await asyncio.sleep(0)  # passing over a long queue must not hold up the frames
            else:
                passed, self._suspects = self._queue.last, set()
                pause = self._retry_at - clock() if self._refused else math.inf
                await self._until(partial(self._has_more, connection, passed), pause)
            if retried and retried not in self._refused:  # so the others may be allowed now too
                self._retry_at = 0.0

    def _has_more(self, connection: Connection, passed: int) -> bool:
        return not connection.is_open or self._queue.last > passed

    async def _send(self, connection: Connection, events: dict[int, Waiting]) -> None:
        """paho does not pass on a refusal at QoS 2, so QoS 1 settles what may have been one."""
        has_reasons = self._writer.has_reason_codes
        qos = 1 if has_reasons and self._suspects & events.keys() else min(self._qos, connection.terms.qos)
        if not await self._publish(connection, events, qos):
            return
        if qos == 2 and has_reasons:
            again = {number: event.marked_redelivered() for number, event in self._under_way.items()}
            if not await self._publish(connection, again, 1):
                return
        log.warning("%s: broker=%s", _UNREAD, self._reader.label)
        self._reads_back = False
        self._count_as_arrived()

    async def _publish(self, connection: Connection, events: dict[int, Waiting], qos: int) -> bool:
        """Whether the broker has confirmed some that the reader should have been given, and was not."""
        sent = Sent.WATCHED if self._is_watching and self._reads_back else Sent.UNWATCHED
        self._under_way = {number: event._replace(sent=sent) for number, event in events.items()}
        for number, event in self._under_way.items():
            self._queue.replace(number, event)
        self._queue.save_changes()
        replies: dict[int, ReasonCode] = {}
        for number, event in events.items():
            connection.publish(event.message, partial(self._replied, replies, number), qos)
        await self._until(lambda: len(replies) == len(events) or not connection.is_open)
        for number, reason in replies.items():
            if reason.is_failure and number in self._under_way:
                self._hold(number, self._under_way.pop(number), reason)
        if len(replies) < len(events):
            return False
        if self._reads_back is not False and await self._catch_up() and self._under_way:
            return True
        self._count_as_arrived()
        return False

    def _replied(self, replies: dict[int, ReasonCode], number: int, reason: ReasonCode) -> None:
        replies[number] = reason
        self._woken.set()

    def _hold(self, number: int, event: Waiting, reason: ReasonCode) -> None:
        self._refused.setdefault(event.message.topic, (number, reason))
        self._retry_at = asyncio.get_running_loop().time() + _RETRY
        self._queue.replace(number, event._replace(sent=Sent.NO))
        log.error("event refused by the broker: cause=%s topic=%s", reason, event.message.topic)

    def _count_as_arrived(self) -> None:
        while self._under_way:
            self._queue.remove(self._under_way.popitem()[0])
        self._queue.save_changes()

    @property
    def _is_watching(self) -> bool:
        return self._reader.subscribed and not self._reader.refused_topics

    async def _catch_up(self) -> bool:
        """Wait for the events under way. False if some may still be with the broker, unread."""
        connection = self._reader.connection
        if not (connection and self._is_watching):
            return False
        await self._until(lambda: not self._under_way, _TRANSIT)
        with suppress(OSError):
            while self._under_way:
                before = self._messages_read
                # This changes nothing, but its reply follows what was queued.
                await connection.subscribe(READ_BACK_TOPICS)
                if self._messages_read == before:
                    break
            return True
        return False

    def _read_back(self, connection: Connection, message: Incoming) -> None:
        self._messages_read += 1
        self._unacknowledged.append((connection, message.packet_id))
        with suppress(ValueError, RecursionError):  # anyone may publish there
            arrived = msgspec.json.decode(message.payload, type=_Identified).id
            if number := next(
                (number for number, event in self._under_way.items() if event.id == arrived), 0
            ):
                del self._under_way[number]
                self._queue.remove(number)
                self._reads_back = True

    def _settle(self) -> None:
        """The disk first: the broker forgets what is acknowledged."""
        self._queue.save_changes()
        for connection, packet_id in self._unacknowledged:
            connection.acknowledge(packet_id)
        self._unacknowledged.clear()
        self._woken.set()

    def _reader_changed(self) -> None:
        if not self._reader.subscribed:
            self._reads_back = None
        elif not self._reader.was_resumed:
            for number, event in self._under_way.items():
                self._under_way[number] = event._replace(sent=Sent.UNWATCHED)
                self._queue.replace(number, self._under_way[number])
        self._settle()

    async def _until(self, condition: Callable[[], object], seconds: float = math.inf) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(None if seconds == math.inf else seconds):
                while not condition():
                    self._woken.clear()
                    await self._woken.wait()
