"""One client id at one broker, kept connected from the event loop."""

import asyncio
import logging
import ssl
from collections.abc import Callable, Sequence
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.enums import MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from radiofix_edge.errors import SettingsError
from radiofix_edge.limits import MAX_MESSAGE_BYTES
from radiofix_gateway.settings import BrokerSettings
from radiofix_gateway.sources.mqtt.client import MQTT5, MQTT311, Clients
from radiofix_gateway.sources.mqtt.connection import (
    BURST_MESSAGES,
    ClosedOnRefusalError,
    Connection,
    Incoming,
    Terms,
)
from radiofix_gateway.sources.mqtt.topics import Message

log = logging.getLogger(__name__)

KEEPALIVE = 30  # seconds
FIRST_RETRY, LAST_RETRY = 0.2, 3.0  # seconds between attempts, doubling
# Above the largest message that decodes, so a near miss is counted. The broker drops larger ones.
MAX_PACKET_BYTES = 4 * MAX_MESSAGE_BYTES
# That a broker may send ahead, so that a backlog comes in full batches.
_MAX_UNACKNOWLEDGED = 4 * BURST_MESSAGES
_USUAL_IN_FLIGHT, _MOST_IN_FLIGHT = 20, 100  # messages of ours; the first is Mosquitto's limit
_FOR_EVER = 0xFFFF_FFFF  # as a session's expiry
_STEADY = 10.0  # seconds that a connection must last before the retries start from the first again
_ACCEPT_PATIENCE = 5.0  # seconds; some brokers meet MQTT 5 with silence
_LOGIN_REFUSALS = (134, 135)  # bad user name or password; not authorised
_UNSUPPORTED_VERSION, _NO_RETAIN, _NO_SUCH_QOS = 132, 154, 155
_CLOCK_FAULTS = (9, 10)  # OpenSSL's "not yet valid" and "expired", which mend once a Pi learns the time


class _RefusedError(ConnectionError):
    def __init__(self, reason: ReasonCode) -> None:
        super().__init__(f"refused ({reason})")
        self.reason = reason


class _OtherTermsError(ConnectionError):
    """The broker may take a client that asks differently."""


def _ignore(*_: Any) -> None:
    pass


class Session:
    """Set the callbacks, then keep `run` running. It speaks MQTT 5, or 3.1.1 to a broker that does not."""

    def __init__(
        self,
        broker: BrokerSettings,
        client_id: str,
        topics: Sequence[str] = (),
        *,
        dropped_topics: Sequence[str] = (),
        lasting: bool = False,
        essential: bool = True,
    ) -> None:
        """A refused login or certificate on the first attempt ends `run` if the session is `essential`."""
        self.broker = broker
        self.label = broker.label
        self._clients = Clients(broker)
        self._client_id, self._lasting, self._essential = client_id, lasting, essential
        self.topics, self._dropped_topics = list(topics), list(dropped_topics)
        self.signal_topics: list[str] = []  # read too, and not missed if the broker refuses them
        self.is_known = False  # the broker should have a session of ours
        self._will_qos, self._will_retains = 1, True
        self._protocol = MQTT5
        # One that listens publishes no more than a status, and is not worth connecting again for.
        self._in_flight = 1 if topics else _USUAL_IN_FLIGHT
        self._connection: Connection | None = None
        self.subscribed = False
        self.was_resumed = False  # the broker had kept the session, with what came for it meanwhile
        self.cause = ""  # of the last failure
        self.refused_topics: list[str] = []
        self.tried = asyncio.Event()  # the first attempt has succeeded or failed
        self.will: Callable[[], Message] | None = None
        self.on_message: Callable[[Connection, Incoming], None] = _ignore
        self.on_read: Callable[[], None] = _ignore  # after each burst of messages and replies
        self.on_change: Callable[[], None] = _ignore  # subscribed, or lost

    @property
    def connection(self) -> Connection | None:
        """From the broker's acceptance until it ends."""
        return self._connection if self._connection and self._connection.is_open else None

    @property
    def is_listening(self) -> bool:
        """Whether any of its topics can arrive."""
        return self.subscribed and not 0 < len(self.topics) == len(self.refused_topics)

    @property
    def has_reason_codes(self) -> bool:
        return self._protocol == MQTT5

    async def run(self) -> None:
        clock = asyncio.get_running_loop().time
        delay = FIRST_RETRY
        while True:
            started = clock()
            error = await self._attempt()
            cause, is_mistake = _explain(error)
            if is_mistake and self._essential and not self.tried.is_set():
                raise SettingsError(f"broker {self.label}: {cause}")
            was_refusal = isinstance(error, ClosedOnRefusalError)
            is_steady = self.subscribed and (was_refusal or clock() - started >= _STEADY)
            if self.subscribed and not is_steady:
                cause += "; if this repeats, check that no other client has this name"
            if self.subscribed or cause != self.cause:
                log.warning("no connection: broker=%s client=%s cause=%s", self.label, self._client_id, cause)
            if is_steady:
                delay = FIRST_RETRY
            self.subscribed, self.cause = False, cause
            self.tried.set()
            self.on_change()
            await asyncio.sleep(0 if was_refusal else delay)
            delay = min(2 * delay, LAST_RETRY)

    async def _attempt(self) -> OSError:
        """Why the connection could not be made, or has ended."""
        self._protocol = MQTT5
        while True:
            try:
                return await self._stay_connected()
            except _OtherTermsError:
                continue
            except OSError as error:
                return error

    async def _stay_connected(self) -> OSError:
        # A new client each time: the old one would send its unconfirmed messages again, out of turn.
        client = self._clients.new(self._client_id, self._protocol, self._lasting)
        client.max_inflight_messages = self._in_flight
        if self.will:
            will = self.will()
            client.will_set(will.topic, will.payload, self._will_qos, will.retain and self._will_retains)
        await asyncio.to_thread(self._connect, client, self._protocol)  # the name and the handshakes block
        connection = Connection(client, self.on_message, self.on_read)
        keeping_alive = asyncio.create_task(_keep_alive(connection))
        try:
            await self._be_accepted(connection)
            self._connection = connection
            connection.unsubscribe(self._dropped_topics)
            self.refused_topics = await connection.subscribe(self.topics)
            await connection.subscribe(self.signal_topics, qos=0)  # none is worth queueing
            if self.refused_topics:
                log.warning(
                    "subscription refused: broker=%s topics=%s", self.label, ",".join(self.refused_topics)
                )
            version = "5" if self._protocol == MQTT5 else "3.1.1"
            log.info("connected: broker=%s client=%s mqtt=%s", self.label, self._client_id, version)
            self.subscribed = True
            self.tried.set()
            asyncio.get_running_loop().call_soon(self.on_change)  # its errors are not the connection's
            return await asyncio.shield(connection.ended)
        finally:
            keeping_alive.cancel()
            connection.end(ConnectionError("stopped"))

    def _connect(self, client: Client, protocol: MQTTProtocolVersion) -> None:
        if protocol == MQTT311:
            client.connect(self.broker.host, self.broker.port, KEEPALIVE)
            return
        asked = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        asked.MaximumPacketSize, asked.ReceiveMaximum = MAX_PACKET_BYTES, _MAX_UNACKNOWLEDGED
        if self._lasting:
            asked.SessionExpiryInterval = _FOR_EVER
        client.connect(
            self.broker.host, self.broker.port, KEEPALIVE, clean_start=not self._lasting, properties=asked
        )

    async def _be_accepted(self, connection: Connection) -> None:
        reply: asyncio.Future[tuple[Any, ...]] = asyncio.get_running_loop().create_future()
        connection.client.on_connect = lambda _client, _data, *answer: reply.set_result(answer)
        connection.flush()
        try:
            async with asyncio.timeout(_ACCEPT_PATIENCE if self._protocol == MQTT5 else None):
                flags, reason, properties = await connection.result(reply)
        except OSError:
            if self._protocol == MQTT311:
                raise
            reason = None
        if self._protocol == MQTT5 and (reason is None or reason.value == _UNSUPPORTED_VERSION):
            self._protocol = MQTT311
            raise _OtherTermsError
        if reason.value == _NO_RETAIN and self._will_retains:
            self._will_retains = False
            raise _OtherTermsError
        if reason.value == _NO_SUCH_QOS and self._will_qos:
            self._will_qos = 0
            raise _OtherTermsError
        if reason.is_failure:
            raise _RefusedError(reason)
        self.was_resumed, connection.terms = flags.session_present, Terms.of(properties)
        if self.will and not connection.terms.retains:
            log.warning(
                "the broker retains nothing, so a new subscriber sees no last position: broker=%s", self.label
            )
        if self._lasting and self.is_known and not self.was_resumed:
            log.warning(
                "the broker has lost the session, and any uplinks that waited in it; "
                "set persistence true there: broker=%s client=%s",
                self.label,
                self._client_id,
            )
        self.is_known = True
        limit = min(connection.terms.in_flight or self._in_flight, _MOST_IN_FLIGHT)
        if not self.topics and limit != self._in_flight:  # paho takes its limit only before it connects
            self._in_flight = limit
            connection.disconnect()
            raise _OtherTermsError


async def _keep_alive(connection: Connection) -> None:
    while connection.is_open:
        connection.client.loop_misc()
        await asyncio.sleep(min(connection.client.keepalive or KEEPALIVE, KEEPALIVE) / 6)


def _explain(error: OSError) -> tuple[str, bool]:
    """The cause and its cure, and whether it is a mistake in the settings."""
    if isinstance(error, _RefusedError) and error.reason.value in _LOGIN_REFUSALS:
        return f"login refused ({error.reason}); check the user name and the password", True
    if isinstance(error, ssl.SSLCertVerificationError):
        cause = f"certificate not trusted ({error.verify_message})"
        if error.verify_code in _CLOCK_FAULTS:
            return f"{cause}; check this machine's clock", False
        return f"{cause}; give its CA with --ca-file, and the host name that it carries", True
    if isinstance(error, ssl.SSLError):
        return f"TLS failed ({error.reason}); check the port and the client certificate", False
    return error.strerror or str(error), False
