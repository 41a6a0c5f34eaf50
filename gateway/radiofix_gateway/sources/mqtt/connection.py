"""A paho client, driven by the event loop."""

import asyncio
import math
import socket
from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec
from paho.mqtt.client import Client, DisconnectFlags, MQTTMessage
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from radiofix_gateway.sources.mqtt.client import tcp_socket
from radiofix_gateway.sources.mqtt.topics import Message

BURST_MESSAGES = 256  # of a backlog, before `on_read`, so that they are located as one batch
_BURST_BYTES = 1 << 20
_MAX_FILTERS = 8  # in one packet; AWS IoT closes the connection at more
_PUBLISH_OVERHEAD = 10  # bytes of a packet beside its topic and payload, at most
_PATIENCE = 2.0  # seconds that a stop waits for the broker
# Linux's. The first sends one turn's packets together. The second is for Mosquitto, which holds a small
# packet until TCP has acknowledged the one before, as Linux would do only after 40 ms.
_CORK, _QUICK_ACK = (getattr(socket, name, None) for name in ("TCP_CORK", "TCP_QUICKACK"))

OnReply = Callable[[ReasonCode], None]


class ClosedOnRefusalError(ConnectionError):
    """As Mosquitto 2.0.11 does. The broker is well, and takes a new connection at once."""


class Incoming(msgspec.Struct, frozen=True, gc=False):
    topic: str
    payload: bytes
    packet_id: int  # 0 at QoS 0, which takes no acknowledgement
    retained: bool
    redelivered: bool


class Terms(NamedTuple):
    """What a broker says of itself on accepting a client. One that speaks only 3.1.1 says nothing."""

    in_flight: int | None = None
    packet_bytes: float = math.inf
    qos: int = 2
    retains: bool = True

    @classmethod
    def of(cls, stated: Properties | None) -> "Terms":
        return cls(
            getattr(stated, "ReceiveMaximum", None),
            getattr(stated, "MaximumPacketSize", math.inf),
            getattr(stated, "MaximumQoS", 2),
            bool(getattr(stated, "RetainAvailable", True)),
        )


class Connection:
    """One TCP connection. Packet ids, and so acknowledgements, mean nothing beyond it."""

    def __init__(
        self,
        client: Client,
        on_message: Callable[["Connection", Incoming], None],
        on_read: Callable[[], None],
    ) -> None:
        """`client` has sent its CONNECT. `on_read` follows each burst of messages and replies."""
        self.client, self._on_message, self._on_read = client, on_message, on_read
        self.terms = Terms()
        self._loop = asyncio.get_running_loop()
        self.ended: asyncio.Future[OSError] = self._loop.create_future()
        self._stream: Any = client.socket()
        self._tcp = tcp_socket(self._stream)  # paho closes its own handle whenever it sees fit
        self.is_open, self._is_blocked, self._is_paused = True, False, False
        self._refused_at = -math.inf
        self._awaited: dict[int, Callable[[Any], None]] = {}  # by packet id
        # paho's callbacks only gather, so that nothing of ours runs inside its locks.
        self._messages: list[Incoming] = []
        self._replies: list[tuple[int, Any]] = []
        client.manual_ack_set(True)
        client.on_message = lambda _client, _data, message: self._messages.append(_incoming(message))
        client.on_publish = self._published
        client.on_subscribe = lambda _client, _data, packet_id, reasons, _: self._replies.append(
            (packet_id, reasons)
        )
        client.on_disconnect = self._disconnected
        # With this set paho only queues its packets, so that all of one turn leave together.
        client.on_socket_register_write = self._flush_soon
        self._loop.add_reader(self._tcp, self._read)

    def publish(self, message: Message, on_reply: OnReply, qos: int = 1) -> None:
        """Within the broker's terms. paho holds back what is over the in-flight limit."""
        terms = self.terms
        if len(message.topic.encode()) + len(message.payload) + _PUBLISH_OVERHEAD > terms.packet_bytes:
            too_large = ReasonCode(PacketTypes.DISCONNECT, "Packet too large")
            self._loop.call_soon(on_reply, too_large)
            self._loop.call_soon(self._on_read)
            return
        sent = self.client.publish(
            message.topic, message.payload, min(qos, terms.qos), message.retain and terms.retains
        )
        self._awaited[sent.mid] = on_reply

    def acknowledge(self, packet_id: int) -> None:
        if packet_id:
            self.client.ack(packet_id, 1)

    async def subscribe(self, topics: list[str], qos: int = 1) -> list[str]:
        """Returns those that the broker refused. Raises OSError if the connection ends first."""
        refused = []
        for part in _parts(topics):
            _, packet_id = self.client.subscribe([(topic, qos) for topic in part])
            reply: asyncio.Future[list[ReasonCode]] = self._loop.create_future()
            self._awaited[packet_id or 0] = reply.set_result
            reasons = await self.result(reply)
            refused += [topic for topic, reason in zip(part, reasons, strict=False) if reason.is_failure]
        return refused

    def unsubscribe(self, topics: list[str]) -> None:
        for part in _parts(topics):
            self.client.unsubscribe(part)

    async def result(self, reply: asyncio.Future[Any]) -> Any:
        """Raises OSError if the connection ends first."""
        await asyncio.wait([reply, self.ended], return_when=asyncio.FIRST_COMPLETED)
        if reply.done():
            return reply.result()
        raise self.ended.result()

    async def deliver(self, message: Message) -> None:
        """Publish, and wait a moment for the broker to confirm it."""
        replies: list[ReasonCode] = []
        self.publish(message, replies.append)
        await self.wait_until(lambda: bool(replies))

    async def wait_until(self, condition: Callable[[], bool]) -> None:
        """Gives up after a moment, or when the connection ends."""
        deadline = self._loop.time() + _PATIENCE
        while self.is_open and not condition() and self._loop.time() < deadline:
            await asyncio.sleep(0.005)

    def pause(self, is_paused: bool) -> None:
        """While it is paused, messages stay with the broker."""
        if self.is_open and is_paused != self._is_paused:
            self._is_paused = is_paused
            if is_paused:
                self._loop.remove_reader(self._tcp)
            else:
                self._loop.add_reader(self._tcp, self._read)
                self._read_decrypted()

    def flush(self) -> None:
        if not (self.is_open and self.client.want_write()):
            return
        self._set_option(_CORK, 1)
        self.client.loop_write()
        self._set_option(_CORK, 0)
        if self.is_open and self._is_blocked != self.client.want_write():
            self._is_blocked = not self._is_blocked
            if self._is_blocked:
                self._loop.add_writer(self._tcp, self.flush)
            else:
                self._loop.remove_writer(self._tcp)

    def end(self, cause: OSError) -> None:
        if self.is_open:
            self.is_open = False
            self.ended.set_result(cause)
            self._loop.remove_reader(self._tcp)
            self._loop.remove_writer(self._tcp)
            self._tcp.close()
            self._stream.close()

    def disconnect(self) -> None:
        """Leave without the broker sending the last will."""
        self.client.disconnect()
        self.flush()
        self.end(ConnectionError("stopped"))

    def _flush_soon(self, *_: object) -> None:
        self._loop.call_soon(self.flush)

    def _published(
        self, _client: Client, _data: Any, packet_id: int, reason: ReasonCode, _properties: Any
    ) -> None:
        self._replies.append((packet_id, reason))
        if reason.is_failure:
            self._refused_at = self._loop.time()
        if not self.terms.qos:  # paho then replies on sending, and no read follows
            self._loop.call_soon(self._read)

    def _disconnected(
        self, _client: Client, _data: Any, flags: DisconnectFlags, reason: ReasonCode, _properties: Any
    ) -> None:
        if self._loop.time() - self._refused_at < _PATIENCE:
            self.end(ClosedOnRefusalError("the broker refused a message, and closed the connection"))
        elif flags.is_disconnect_packet_from_server:
            self.end(ConnectionError(f"the broker closed the connection ({reason})"))
        elif reason == "Keep alive timeout":
            self.end(ConnectionError("the broker stopped answering"))
        else:
            self.end(ConnectionError("the broker closed the connection, or does not speak MQTT"))

    def _read(self) -> None:
        messages, replies, size = self._messages, self._replies, 0
        while self.is_open and len(messages) < BURST_MESSAGES and size < _BURST_BYTES:
            had, had_replies = len(messages), len(replies)
            self.client.loop_read()
            if len(messages) > had:
                size += len(messages[-1].payload)
            elif len(replies) == had_replies:
                break
        self._messages, self._replies = [], []
        if self.client.want_write():
            self.flush()  # what paho held back, so that the broker works on it meanwhile
        else:
            self._set_option(_QUICK_ACK, 1)
        for packet_id, reason in replies:
            if on_reply := self._awaited.pop(packet_id, None):
                on_reply(reason)
        for message in messages:
            self._on_message(self, message)
        self._on_read()
        self.flush()
        self._read_decrypted()

    def _read_decrypted(self) -> None:
        """TLS may hold bytes that the socket no longer shows."""
        if (
            self.is_open
            and not self._is_paused
            and hasattr(self._stream, "pending")
            and self._stream.pending()
        ):
            self._loop.call_soon(self._read)

    def _set_option(self, option: int | None, value: int) -> None:
        if option and self.is_open:
            self._tcp.setsockopt(socket.IPPROTO_TCP, option, value)


def _parts(topics: list[str]) -> list[list[str]]:
    return [topics[start : start + _MAX_FILTERS] for start in range(0, len(topics), _MAX_FILTERS)]


def _incoming(message: MQTTMessage) -> Incoming:
    try:
        topic = message.topic
    except UnicodeDecodeError:  # old brokers pass these on, and the message must be acknowledged
        topic = ""
    return Incoming(topic, bytes(message.payload), message.mid, message.retain, message.dup)
