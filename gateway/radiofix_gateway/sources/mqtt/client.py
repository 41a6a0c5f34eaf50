"""Making paho clients: the login, TLS, and socket reads and writes in bulk."""

import io
import socket
import ssl
from collections.abc import Callable
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from radiofix_edge.errors import SettingsError
from radiofix_gateway.settings import BrokerSettings
from radiofix_gateway.sources.mqtt.packets import (
    NOT_MQTT,
    Incoming,
    PacketReader,
    puback_packet,
    publish_packet,
)
from radiofix_gateway.sources.mqtt.topics import Message

READ_BYTES = 65_536  # one turn's input, which bounds a batch; above a TLS record, so none is left half read
_NOT_READY = BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError
_PINGRESP = b"\xd0\x00"


class Credentials:
    """A broker's login and certificates, read once so that a mistake stops the start."""

    def __init__(self, broker: BrokerSettings) -> None:
        self._login = broker.login()
        self._tls = _tls_context(broker) if broker.tls else None

    def apply(self, client: Client) -> None:
        client.username_pw_set(*self._login)
        if self._tls:
            client.tls_set_context(self._tls)


class BufferedClient(Client):
    """A client for an event loop, which calls `receive` and `flush` when the socket is ready.

    paho spends more on a message than locating it takes, and holds one of up to 256 MB in memory. So
    messages and their acknowledgements pass it by. It still connects, subscribes and keeps alive, through
    its two socket calls, which are replaced here.
    """

    def __init__(self, client_id: str, persistent: bool) -> None:
        super().__init__(
            CallbackAPIVersion.VERSION2, client_id, clean_session=not persistent, reconnect_on_failure=False
        )
        self.outgoing = bytearray()
        self.unconfirmed: set[int] = set()  # of the ids that `send` returned
        self._reader = PacketReader()
        self._for_paho = io.BytesIO()
        self._has_heard = False

    @property
    def has_output(self) -> bool:
        return bool(self.outgoing) or self.want_write()

    def send(self, message: Message) -> int:
        """Queue it at QoS 1, and return its packet id."""
        packet_id = self._mid_generate()  # subscriptions draw on the same ids
        self.unconfirmed.add(packet_id)
        self.outgoing += publish_packet(message, packet_id)
        return packet_id

    def receive(
        self,
        sock: socket.socket,
        on_message: Callable[[Incoming], None],
        on_delivered: Callable[[int], None],
    ) -> None:
        """Run the callbacks for what has arrived. Raises OSError once the connection has ended."""
        data, has_ended = _read_ready(sock)
        for packet in self._reader.feed(data):
            if isinstance(packet, Incoming):
                on_message(packet)
            elif isinstance(packet, bytes):
                self._pass_on(packet)
            elif packet in self.unconfirmed:
                self.unconfirmed.remove(packet)
                on_delivered(packet)
            else:
                self._pass_on(puback_packet(packet))
        self._has_heard |= bool(data)
        if has_ended:
            raise ConnectionError("the broker closed the connection")

    def keep_alive(self) -> None:
        """Call every few seconds. Any traffic counts as the reply to a ping, which a backlog can hold up."""
        if self._has_heard and self.is_connected():
            self._pass_on(_PINGRESP)
        self._has_heard = False
        self.loop_misc()

    def flush(self, sock: socket.socket) -> None:
        """Send as much as the socket takes."""
        if self.want_write():
            self.loop_write()
        try:
            while self.outgoing:
                del self.outgoing[: sock.send(self.outgoing)]
        except _NOT_READY:
            pass

    def _pass_on(self, packet: bytes) -> None:
        self._for_paho = io.BytesIO(packet)
        if self.loop_read():
            raise ConnectionError(NOT_MQTT)

    def _sock_send(self, buf: Any) -> int:
        self.outgoing += buf
        return len(buf)

    def _sock_recv(self, bufsize: int) -> bytes:
        if data := self._for_paho.read(bufsize):
            return data
        raise BlockingIOError


def _read_ready(sock: socket.socket) -> tuple[bytes, bool]:
    """One turn's input, and whether the connection has ended."""
    chunks, size = [], 0
    try:
        while size < READ_BYTES and (chunk := sock.recv(READ_BYTES)):
            chunks.append(chunk)
            size += len(chunk)
        has_ended = size < READ_BYTES  # an empty read
    except _NOT_READY:
        has_ended = False
    except OSError:
        if not chunks:
            raise
        has_ended = True
    return b"".join(chunks), has_ended


def no_delay(sock: Any) -> None:
    """Without this a small packet waits up to 40 ms for the one before to be acknowledged."""
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def _tls_context(broker: BrokerSettings) -> ssl.SSLContext:
    def refuse_passphrase() -> str:
        raise SettingsError(f"{broker.key_file or broker.cert_file}: remove the key's passphrase")

    for path in filter(None, (broker.ca_file, broker.cert_file, broker.key_file)):
        path.open().close()  # the ssl module's errors do not name the file
    try:
        context = ssl.create_default_context(cafile=broker.ca_file)
    except ssl.SSLError as error:
        raise SettingsError(f"{broker.ca_file}: holds no certificate; give the CA's PEM file") from error
    try:
        if broker.cert_file:
            context.load_cert_chain(broker.cert_file, broker.key_file, refuse_passphrase)
    except ssl.SSLError as error:
        raise SettingsError(
            f"{broker.cert_file}: not a PEM certificate with its key; give the matching key_file"
        ) from error
    return context
