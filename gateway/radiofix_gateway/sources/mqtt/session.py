"""One broker, kept connected from the event loop. No thread lives on that could die unnoticed."""

import asyncio
import logging
import ssl
from collections.abc import Callable, Sequence
from typing import Any

from paho.mqtt.reasoncodes import ReasonCode

from radiofix_edge.errors import SettingsError
from radiofix_gateway.settings import BrokerSettings
from radiofix_gateway.sources.mqtt.client import BufferedClient, Credentials
from radiofix_gateway.sources.mqtt.connection import Connection
from radiofix_gateway.sources.mqtt.packets import Incoming
from radiofix_gateway.sources.mqtt.topics import Message

log = logging.getLogger(__name__)

KEEPALIVE = 30  # seconds
FIRST_RETRY, LAST_RETRY = 0.2, 3.0  # seconds between attempts, doubling
_STEADY = 10.0  # seconds that a connection must last before the retries start from the first again
_LOGIN_REFUSALS = (134, 135)  # bad user name or password; not authorised
_CLOCK_FAULTS = (9, 10)  # OpenSSL's "not yet valid" and "expired", which mend once a Pi learns the time


def _ignore(*_: Any) -> None:
    pass


class Link:
    """Set the callbacks, then keep `run` running."""

    def __init__(
        self,
        broker: BrokerSettings,
        client_id: str,
        topics: Sequence[str],
        *,
        dropped_topics: Sequence[str] = (),
        persistent: bool = False,
        essential: bool = True,
    ) -> None:
        """A refused login or certificate on the first attempt ends `run` if the link is `essential`."""
        self.broker = broker
        self.label = broker.label
        self._credentials = Credentials(broker)
        self._client_id, self._persistent, self._essential = client_id, persistent, essential
        self._topics, self._dropped_topics = topics, dropped_topics
        self._refusal: ReasonCode | None = None
        self.connection: Connection | None = None  # from the broker's acceptance on
        self.subscribed = False
        self.cause = ""  # of the last failure
        self.refused_topics: list[str] = []
        self.tried = asyncio.Event()  # the first attempt has succeeded or failed
        self.will: Callable[[], Message] | None = None
        self.on_message: Callable[[Connection, Incoming], None] = _ignore
        self.on_delivered: Callable[[int], None] = _ignore  # with the id that `publish` returned
        self.on_read: Callable[[], None] = _ignore  # after each burst of those two
        self.on_change: Callable[[], None] = _ignore  # subscribed, or lost

    async def run(self) -> None:
        clock = asyncio.get_running_loop().time
        delay = FIRST_RETRY
        while True:
            started = clock()
            try:
                error = await self._stay_connected()
            except OSError as failure:
                error = failure
            cause, is_mistake = self._explain(error)
            if is_mistake and self._essential and not self.tried.is_set():
                raise SettingsError(f"broker {self.label}: {cause}")
            if self.subscribed and clock() - started < _STEADY:
                cause += "; if this repeats, check that no other client has this name"
            if self.subscribed or cause != self.cause:
                log.warning("no connection: broker=%s client=%s cause=%s", self.label, self._client_id, cause)
            if self.subscribed and clock() - started >= _STEADY:
                delay = FIRST_RETRY
            self.connection, self.subscribed, self.cause = None, False, cause
            self.tried.set()
            self.on_change()
            await asyncio.sleep(delay)
            delay = min(2 * delay, LAST_RETRY)

    async def _stay_connected(self) -> OSError:
        # A new client each time: the old one would send its unacknowledged messages again, out of turn.
        client = BufferedClient(self._client_id, self._persistent)
        self._credentials.apply(client)
        self._refusal = None
        if self.will:
            will = self.will()
            client.will_set(will.topic, will.payload, 1, will.retain)
        # Looking up the name and the TLS handshake block.
        await asyncio.to_thread(client.connect, self.broker.host, self.broker.port, KEEPALIVE)
        connection = Connection(client, self.on_message, self.on_delivered, self.on_read)
        client.on_connect = lambda _c, _u, _flags, reason, _p: self._accepted(connection, reason)
        client.on_subscribe = lambda _c, _u, _mid, reasons, _p: self._subscribed(reasons)
        try:
            while not connection.ended.done():
                client.keep_alive()
                connection.flush()
                await asyncio.wait([connection.ended], timeout=KEEPALIVE / 6)
            return connection.ended.result()
        finally:
            connection.end(ConnectionError("stopped"))

    def _accepted(self, connection: Connection, reason: ReasonCode) -> None:
        if reason.is_failure:
            self._refusal = reason
            return
        self.connection = connection
        if self._dropped_topics:
            connection.client.unsubscribe(list(self._dropped_topics))
        if self._topics:
            connection.client.subscribe([(topic, 1) for topic in self._topics])
        else:
            self._subscribed([])

    def _subscribed(self, reasons: list[ReasonCode]) -> None:
        refused = [topic for topic, reason in zip(self._topics, reasons, strict=False) if reason.is_failure]
        self.refused_topics = refused
        if refused:
            log.warning("subscription refused: broker=%s topics=%s", self.label, ",".join(refused))
        log.info("connected: broker=%s client=%s", self.label, self._client_id)
        self.subscribed = True
        self.tried.set()
        asyncio.get_running_loop().call_soon(self.on_change)  # once out of paho's callback

    def _explain(self, error: OSError) -> tuple[str, bool]:
        """The cause and its cure, and whether it is a mistake in the settings."""
        if self._refusal is not None:
            if self._refusal.value in _LOGIN_REFUSALS:
                return f"login refused ({self._refusal}); check the user name and the password", True
            return f"refused ({self._refusal})", False
        if isinstance(error, ssl.SSLCertVerificationError):
            cause = f"certificate not trusted ({error.verify_message})"
            if error.verify_code in _CLOCK_FAULTS:
                return f"{cause}; check this machine's clock", False
            return f"{cause}; give its CA with --ca-file, and the host name that it carries", True
        if isinstance(error, ssl.SSLError):
            return f"TLS failed ({error.reason}); check the port and the client certificate", False
        return error.strerror or str(error), False
