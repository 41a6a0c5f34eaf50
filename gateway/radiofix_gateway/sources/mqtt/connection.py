"""A paho client's socket, driven by the event loop."""

import asyncio
import socket
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import cast

from radiofix_gateway.sources.mqtt.client import BufferedClient, no_delay
from radiofix_gateway.sources.mqtt.packets import Incoming, puback_packet
from radiofix_gateway.sources.mqtt.topics import Message

_DISCONNECT = b"\xe0\x00"  # paho's own would close the socket before the buffer is sent
_PATIENCE = 2.0  # seconds that a stop waits for the broker


class Connection:
    """One TCP connection. Packet ids, and so acknowledgements, mean nothing beyond it."""

    def __init__(
        self,
        client: BufferedClient,
        on_message: Callable[["Connection", Incoming], None],
        on_delivered: Callable[[int], None],
        on_read: Callable[[], None],
    ) -> None:
        self.client = client
        self._on_message, self._on_delivered, self._on_read = partial(on_message, self), on_delivered, on_read
        self._loop = asyncio.get_running_loop()
        self.ended: asyncio.Future[OSError] = self._loop.create_future()
        self._socket = cast(socket.socket, client.socket())
        no_delay(self._socket)
        self._descriptor = self._socket.fileno()
        self._blocked = False
        # paho closes its socket by itself after a protocol fault or a missed keep-alive.
        client.on_socket_close = lambda *_: self.end(ConnectionError("the broker stopped answering"))
        # With this set paho only queues its packets, so that all of one turn leave in one write.
        client.on_socket_register_write = self._flush_soon
        self._loop.add_reader(self._descriptor, self._read)

    def publish(self, message: Message) -> int:
        """Returns the packet id."""
        if not self.client.outgoing:
            self._flush_soon()
        return self.client.send(message)

    def acknowledge(self, packet_id: int) -> None:
        if not self.client.outgoing:
            self._flush_soon()
        self.client.outgoing += puback_packet(packet_id)

    async def deliver(self, message: Message) -> None:
        """Publish, and wait a moment for the broker to confirm it."""
        if not self.ended.done():
            packet_id = self.publish(message)
            await self.wait_until(lambda: packet_id not in self.client.unconfirmed)

    async def wait_until(self, condition: Callable[[], bool]) -> None:
        """Gives up after a moment, or when the connection ends."""
        deadline = self._loop.time() + _PATIENCE
        while not (self.ended.done() or condition()) and self._loop.time() < deadline:
            await asyncio.sleep(0.005)

    def flush(self) -> None:
        if self.ended.done() or not self.client.has_output:
            return
        try:
            self.client.flush(self._socket)
        except OSError as error:
            self.end(error)
            return
        if self._blocked != self.client.has_output:
            self._blocked = not self._blocked
            if self._blocked:
                self._loop.add_writer(self._descriptor, self.flush)
            else:
                self._loop.remove_writer(self._descriptor)

    def end(self, cause: OSError) -> None:
        if not self.ended.done():
            self.ended.set_result(cause)
            self._loop.remove_reader(self._descriptor)
            self._loop.remove_writer(self._descriptor)
            self._socket.close()

    def disconnect(self) -> None:
        """Leave without the broker sending the last will."""
        self.flush()
        if not self.client.has_output:
            with suppress(OSError):
                self._socket.send(_DISCONNECT)
        self.end(ConnectionError("stopped"))

    def _flush_soon(self, *_: object) -> None:
        self._loop.call_soon(self.flush)

    def _read(self) -> None:
        try:
            self.client.receive(self._socket, self._on_message, self._on_delivered)
            # Mosquitto holds a small packet until TCP has acknowledged the one before, which Linux
            # would put off for 40 ms.
            if hasattr(socket, "TCP_QUICKACK"):
                self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        except OSError as error:
            self.end(error)
        self._on_read()
        self.flush()
