"""Making paho clients: the login, TLS and WebSockets."""

import socket
import ssl
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion

from radiofix_edge.errors import SettingsError
from radiofix_gateway.settings import BrokerSettings

MQTT5, MQTT311 = MQTTProtocolVersion.MQTTv5, MQTTProtocolVersion.MQTTv311


class Clients:
    """Those of one broker. Its login and certificates are read once, so that a mistake stops the start."""

    def __init__(self, broker: BrokerSettings) -> None:
        self._login = broker.login()
        self._tls = _tls_context(broker) if broker.tls else None
        self._websocket_path = broker.websocket_path

    def new(self, client_id: str, protocol: MQTTProtocolVersion = MQTT311, lasting: bool = False) -> Client:
        """MQTT 5 asks for a lasting session only when it connects."""
        client = Client(
            CallbackAPIVersion.VERSION2,
            client_id,
            clean_session=None if protocol == MQTT5 else not lasting,
            protocol=protocol,
            transport="websockets" if self._websocket_path else "tcp",
        )
        client.username_pw_set(*self._login)
        if self._tls:
            client.tls_set_context(self._tls)
        if self._websocket_path:
            client.ws_set_options(self._websocket_path)
        client.on_socket_open = lambda _client, _data, stream: _no_delay(stream)
        return client


def tcp_socket(stream: Any) -> socket.socket:
    """A second handle on the TCP socket under a client's TLS or WebSocket. Close it."""
    return socket.socket(fileno=socket.dup(stream.fileno()))


def _no_delay(stream: Any) -> None:
    """Without this a small packet waits up to 40 ms for the one before to be acknowledged."""
    with tcp_socket(stream) as tcp:
        tcp.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def _tls_context(broker: BrokerSettings) -> ssl.SSLContext:
    def refuse_passphrase() -> str:
        raise SettingsError(f"{broker.key_file or broker.cert_file}: remove the key's passphrase")

    for path in filter(None, (broker.ca_file, broker.cert_file, broker.key_file)):
        path.open().close()  # the ssl module's errors do not name the file
    try:
        context = ssl.create_default_context(cafile=broker.ca_file)
    except ssl.SSLError as error:
        raise SettingsError(f"{broker.ca_file}: holds no certificate; give the CA's PEM file") from error
    if broker.ca_file:  # Python 3.13 would refuse a CA without key usage, as Mosquitto's own recipe makes it
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    try:
        if broker.cert_file:
            context.load_cert_chain(broker.cert_file, broker.key_file, refuse_passphrase)
    except ssl.SSLError as error:
        raise SettingsError(
            f"{broker.cert_file}: not a PEM certificate with its key; give the matching key_file"
        ) from error
    return context
